"""The textbook planners count and record what the book's boxes would."""

import inspect
import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rlreport import dp, envs
from rlreport.dp import boxes
from rlreport.errors import ConvergenceError, InputError
from tests.dp.oracle import end, go, matrices, model

LAKE = envs.frozen_lake(["SFFF", "FFFH", "FFFF", "HFFG"], slippery=True)


@pytest.mark.parametrize(("gamma", "sweeps"), [(0.9, 171), (0.99, 1766)])
def test_value_iteration_on_the_forest(gamma, sweeps):
    assert dp.value_iteration(envs.forest(5), gamma, theta=1e-8).sweeps == sweeps


@pytest.mark.parametrize("planner", [dp.value_iteration, dp.policy_iteration])
@pytest.mark.parametrize("gamma", [0.9, 0.99])
def test_tol_only_sets_the_threshold(planner, gamma):
    by_tol = planner(envs.forest(5), gamma, tol=1e-6)
    by_theta = planner(envs.forest(5), gamma, theta=1e-6 * (1 - gamma) / (2 * gamma))
    assert by_tol.sweeps == by_theta.sweeps
    assert_array_equal(by_tol.values, by_theta.values)


@pytest.mark.parametrize(
    ("name", "options", "backups"),
    [
        ("CliffWalking-v1", {}, 92_000),
        ("Taxi-v4", {}, 997_000),
        ("FrozenLake-v1", {"map_name": "8x8"}, 118_000),
    ],
)
def test_the_backups_of_policy_iteration(name, options, backups):
    mdp = envs.from_gymnasium(gymnasium.make(name, **options))
    assert round(dp.policy_iteration(mdp, 0.99, theta=1e-8).backups, -3) == backups


def test_a_reader_can_replay_policy_iteration():
    moves, rewards = matrices(LAKE)
    moves, rewards = moves.toarray().reshape(16, 4, 16), rewards.reshape(16, 4)
    policy, values, changes, policies = np.full(16, 3), np.zeros(16), [], []
    while not policies or (policy != policies[-1]).any():
        policies.append(policy)
        while True:
            before = values.copy()
            for s, a in enumerate(policy):
                values[s] = rewards[s, a] + 0.9 * moves[s, a] @ values
            changes.append(abs(values - before).max())
            if changes[-1] < 1e-4:
                break
        q = (rewards + 0.9 * moves @ values).round(11)
        changes.append(abs(q.max(axis=1) - values).max())
        policy = np.where(q[range(16), policy] == q.max(axis=1), policy, q.argmax(axis=1))
    found = dp.policy_iteration(
        LAKE, 0.9, theta=1e-4, first_policy=[3] * 16, record=True, history=True
    )
    assert_array_equal(found.history.policies, policies)
    assert_allclose(found.residuals, changes, rtol=0, atol=1e-10)
    assert_allclose(found.values, values)


def test_the_first_policy_is_checked_and_left_as_it_was():
    first = np.zeros(16, np.int32)
    assert dp.policy_iteration(LAKE, 0.9, first_policy=first).policy.any()
    assert not first.any()
    with pytest.raises(InputError, match="one action for each state"):
        dp.policy_iteration(LAKE, 0.9, first_policy=np.full((16, 4), 0.25))
    with pytest.raises(ConvergenceError, match="state 0, first_policy collects rewards for ever"):
        dp.policy_iteration(envs.frozen_lake(["SFG"]), 1.0, first_policy=lambda state: 0)


def test_policy_iteration_with_theta_does_not_overlook_a_free_loop():
    with pytest.raises(ConvergenceError, match="at no cost"):
        dp.policy_iteration(model([[end(-1), go(0)]]), 1.0, theta=1e-9, first_policy=[0])


def test_only_available_pairs_are_counted():
    found = dp.value_iteration(model([[go(1), end(1)], [[], end(2)]]), 0.9)
    assert found.backups == 3 * found.sweeps


@pytest.mark.parametrize("name", ["value_iteration", "policy_iteration", "policy_evaluation"])
def test_each_box_can_be_shown(name):
    box, backup = inspect.unwrap(getattr(boxes, name)), inspect.unwrap(boxes.expected_update)
    assert box.__name__ == name
    assert f"{backup.__name__}(" in inspect.getsource(box)


def test_everything_runs_uncompiled_with_the_same_results():
    script = """
from rlreport import dp, envs, scoring
from rlreport.dp.engine.backups import Bellman
from rlreport.dp.engine.factors import Factors
from rlreport.dp.engine.packed import Window
from rlreport.mdp.policy import uniform
for slippery in True, False:
    lake = envs.frozen_lake(["SFF", "FHF", "FFG"], slippery, holes="restart")
    for gamma in 0.8, 1.0:
        for planner in dp.solve, dp.value_iteration, dp.policy_iteration:
            print((best := planner(lake, gamma, 1e-3)).values.tolist(), best.policy, best.sweeps)
    print(dp.policy_evaluation(lake, uniform(lake), 0.8).values.tolist())
    for limit in 20, None:
        print(scoring.score(lake, best.policy, limit), scoring.optimum(lake, limit))
print(dp.solve(envs.forest(5), 0.9).values.tolist())
print(dp.solve(envs.frozen_lake(["S" + "F" * 1100 + "G"]), 0.5).values[-3:].tolist())
table = Window(Bellman(lake, 0.9)).table(best.policy)
print(Factors(table).solve(table.reward).tolist())
"""
    command = [sys.executable, "-W", "error", "-c", script]
    compiled, plain = (
        subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": off}, text=True)
        for off in "01"
    )
    assert compiled == plain


def test_policy_iteration_does_not_start_from_a_policy_that_takes_ages_to_end():
    lake = envs.frozen_lake(envs.random_map(12, seed=1), slippery=True, holes="restart")
    found = dp.policy_iteration(lake, 1.0, max_sweeps=20_000)
    assert found.values == pytest.approx(dp.solve(lake, 1.0).values)
