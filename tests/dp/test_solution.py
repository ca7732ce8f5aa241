"""Counts, residuals and histories, and the checks on arguments."""

import tracemalloc
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rlreport import dp, envs
from rlreport.errors import InputError

LAKE = envs.frozen_lake(["SFFF", "FFFH", "FFFF", "HFFG"], slippery=True)
STEPS = replace(LAKE, reward=np.ones_like(LAKE.reward))


def backup(mdp, values, state, action, gamma):
    total, pair = 0.0, state * mdp.n_actions + action
    for i in range(mdp.offsets[pair], mdp.offsets[pair + 1]):
        future = 0.0 if mdp.ended[i] else values[mdp.successor[i]]
        total += mdp.probability[i] * (mdp.reward[i] + gamma * future)
    return total


@pytest.mark.parametrize("gamma", [0.8, 1.0])
@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("theta", [1e-3, None])
def test_a_reader_can_replay_every_sweep(gamma, in_place, theta):
    settings = {"tol": 1e-3, "theta": theta, "in_place": in_place}
    found = dp.value_iteration(LAKE, gamma, **settings, record=True, history=True)
    frames, values = found.history.values, np.zeros(16)
    for frame, policy in zip(frames, found.history.policies, strict=True):
        assert_allclose(frame, values, rtol=0, atol=0 if theta else 1e-12)
        assert_array_equal(policy, dp.improve(LAKE, frame, gamma))
        seen = values if in_place else values.copy()
        for state in range(16):
            values[state] = max(backup(LAKE, seen, state, action, gamma) for action in range(4))
    assert_array_equal(found.residuals, abs(np.diff(frames, axis=0)).max(axis=1))
    assert found.sweeps == found.iterations == found.backups / 64 == len(frames) - 1
    assert found.sweeps == dp.value_iteration(LAKE, gamma, **settings).sweeps
    if theta:
        assert found.residuals[-1] < theta <= found.residuals[-2]
        assert_array_equal(found.values, frames[-1])


@pytest.mark.parametrize("gamma", [0.95, 1.0])
@pytest.mark.parametrize("mdp", [LAKE, replace(LAKE, reward=LAKE.goal)], ids=["costs", "stock"])
def test_each_round_of_policy_iteration_is_a_better_policy_with_its_values(mdp, gamma):
    found = dp.policy_iteration(mdp, gamma, record=True, history=True)
    frames = found.history
    assert len(frames.values) == found.iterations > 1
    assert len(found.residuals) == found.sweeps
    assert found.backups == 16 * found.sweeps + 48 * found.iterations
    assert np.diff(frames.values, axis=0).min() > -1e-8
    last, final = (found.q[np.arange(16), policy] for policy in (frames.policies[-1], found.policy))
    assert abs(last - final).max() <= 1e-13
    for policy, values in zip(frames.policies, frames.values, strict=True):
        # At gamma 1, tol is the threshold, and the length of an episode multiplies it.
        error = 1e-8 if gamma < 1 else 1e-8 * dp.evaluate(STEPS, policy, 1 - 1e-6).max()
        assert abs(dp.evaluate(mdp, policy, gamma) - values).max() <= error


def test_policy_evaluation_counts_the_pairs_that_the_policy_uses():
    for policy, pairs in ([1] * 16, 16), ([[0.5, 0.5, 0, 0]] * 16, 32):
        found = dp.policy_evaluation(LAKE, policy, 0.9)
        assert (found.backups, found.iterations) == (pairs * found.sweeps, 0)
        assert_array_equal(found.q, dp.action_values(LAKE, found.values, 0.9))


def test_nothing_is_kept_unless_asked_for():
    found = dp.value_iteration(LAKE, 0.9)
    assert found.residuals is None and found.history is None


def test_memory_does_not_grow_with_the_horizon():
    forest = envs.forest(2000)
    dp.backward_induction(forest, 1.0, 1)
    tracemalloc.start()
    dp.backward_induction(forest, 1.0, 2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2000 * 8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dp.solve(LAKE, 1.5), "gamma must be in"),
        (lambda: dp.solve(LAKE, float("nan")), "gamma must be a finite"),
        (lambda: dp.solve(LAKE, 0.9, tol=0), "tol must be above 0"),
        (lambda: dp.solve(gymnasium.make("Taxi-v4"), 0.9), "envs.from_gymnasium"),
        (lambda: dp.solve(replace(LAKE, reward=LAKE.reward * 1e300), 0.9), "reward of size"),
        (lambda: dp.value_iteration(LAKE, 0.9, theta=-1), "theta must be above 0"),
        (lambda: dp.policy_iteration(LAKE, 0.9, max_sweeps=0), "max_sweeps must be"),
        (lambda: dp.evaluate(LAKE, [4] * 16, 0.9), r"policy\[0\] is 4"),
        (lambda: dp.evaluate(LAKE, [0] * 16, 0.9, horizon=2.5), "horizon must be a whole"),
        (lambda: dp.improve(LAKE, [0] * 15, 0.9), "values has shape"),
        (lambda: dp.action_values(LAKE, [0] * 15 + [np.nan], 0.9), r"values\[15\] is nan"),
        (lambda: dp.backward_induction(LAKE, 1, 10**9, history=True), "past the limit"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
