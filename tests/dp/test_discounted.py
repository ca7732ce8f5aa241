"""Models large or awkward enough to reach each shortcut, held to their true residual."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.models import FAMILIES, chain, random_sparse, restarting_lake
from rlreport import MDP, dp, envs
from rlreport.dp.engine import backups, discounted
from rlreport.dp.engine.backups import Bellman
from rlreport.dp.solution import Work
from rlreport.errors import ConvergenceError
from tests.dp.oracle import end, go, model, residual


def synchronous(mdp, gamma):
    return dp.value_iteration(mdp, gamma, in_place=False)


def in_place(mdp, gamma):
    return dp.value_iteration(mdp, gamma, in_place=True)


@pytest.fixture(params=[dp.solve, dp.policy_iteration, in_place, synchronous])
def solver(request):
    return request.param


def assert_proven(mdp, gamma, found, tol=1e-8):
    assert residual(mdp, found.values, gamma) / (1 - gamma) <= found.bound <= tol
    assert_allclose(dp.evaluate(mdp, found.policy, gamma), found.values, rtol=0, atol=1.2 * tol)


@pytest.mark.parametrize("gamma", [0.9, 0.999])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(solver, family, gamma):
    mdp = FAMILIES[family](5000 if solver is dp.solve else 100)
    assert_proven(mdp, gamma, solver(mdp, gamma))


@pytest.mark.parametrize(
    "family", ["lake, holes end", "shuffled lake, holes end", "shuffled chain"]
)
def test_states_far_from_any_reward_are_skipped_however_they_are_numbered(family):
    mdp = FAMILIES[family](40_000)
    assert dp.solve(mdp, 0.9).backups < 15 * mdp.n_states * mdp.n_actions


def test_a_model_that_mixes_fast_takes_few_sweeps_whatever_the_discount():
    assert dp.solve(random_sparse(2000), 0.999).sweeps < 100


def test_a_well_connected_model_with_rare_ends():
    mdp = random_sparse(3000)
    mdp = replace(mdp, ended=np.random.default_rng(0).random(len(mdp.ended)) < 0.001)
    assert_proven(mdp, 0.999, dp.solve(mdp, 0.999))


@pytest.mark.parametrize("family", [random_sparse, chain, restarting_lake])
def test_huge_values_come_with_the_bound_that_float64_can_prove(solver, family):
    mdp = family(100)
    huge = replace(mdp, reward=mdp.reward * 1e6)
    found = solver(huge, 0.999)
    assert found.bound > 1e-8
    assert_proven(huge, 0.999, found, tol=1e-11 * abs(found.values).max())


def test_a_huge_penalty_on_an_unused_action_costs_no_precision(solver):
    mdp = model([[go(1, 1), go(0, -1e12)], [go(0, 0), end(-1e12)]])
    found = solver(mdp, 0.99)
    assert found.bound <= 1e-8
    assert found.values[0] == pytest.approx(1 / (1 - 0.99**2), abs=1e-8)


@pytest.mark.parametrize("scale", [1, 7.3, 1e6])
def test_rounding_cannot_keep_a_periodic_chain_going(solver, scale):
    found = solver(model([[go(1, scale)], [go(2, -scale / 3)], [go(0, scale / 7)]]), 0.999)
    exact = scale * (1 - 0.999 / 3 + 0.999**2 / 7) / (1 - 0.999**3)
    assert abs(found.values[0] - exact) <= found.bound <= 1e-8 * scale


def test_a_discount_too_near_1_to_prove_anything_is_refused():
    with pytest.raises(ConvergenceError, match="float64"):
        dp.solve(envs.forest(5), 1 - 1e-14)


def test_policy_iteration_finishes_what_the_stages_leave(monkeypatch):
    monkeypatch.setattr(discounted, "MAX_STAGES", 1)
    assert_proven(chain(3000), 0.99, dp.solve(chain(3000), 0.99))


def test_threads_do_not_change_the_result(monkeypatch):
    mdp = random_sparse(1001)
    alone = dp.solve(mdp, 0.99)
    monkeypatch.setattr(backups, "LEAST_PER_THREAD", 100)
    monkeypatch.setattr(backups, "thread_count", lambda: 3)
    assert len(Bellman(mdp, 0.99).in_threads(str)) == 3
    shared = dp.solve(mdp, 0.99)
    assert (shared.q == alone.q).all() and shared.sweeps == alone.sweeps


@pytest.mark.parametrize("gamma", [0.0, 0.9, 1.0])
@pytest.mark.parametrize("ended", [True, False])
def test_a_fair_bet_is_worth_0(solver, gamma, ended):
    mdp = model([[[(0.5, 0, 1, ended), (0.5, 0, -1, ended)]]])
    assert solver(mdp, gamma).values[0] == dp.evaluate(mdp, [0], gamma)[0] == 0


@pytest.mark.parametrize("stake", [1e6, 1e12])
@pytest.mark.parametrize("gamma", [0.9999, 1.0])
def test_a_large_stake_does_not_make_a_fair_bet_unsolvable(solver, gamma, stake):
    mdp = model([[[(0.5, 0, stake, False), (0.5, 0, -stake, False)]]])
    assert solver(mdp, gamma).values[0] == dp.evaluate(mdp, [0], gamma)[0] == 0


@pytest.mark.parametrize("seed", range(4))
def test_errors_of_evaluation_do_not_make_tied_policies_cycle(seed):
    # A ring with many closed loops of equal value, each evaluated with an error of its own.
    rng, shape = np.random.default_rng(seed), (3000, 2, 2)
    successor = (np.arange(3000)[:, None, None] + rng.integers(-1, 2, shape)).ravel() % 3000
    probability = rng.dirichlet([1, 1], shape[:2]).ravel()
    reward = rng.normal(size=12_000) * (rng.random(12_000) < 0.05) - 1
    never, start = np.zeros(12_000, dtype=bool), np.arange(3000) == 0
    mdp = MDP(3000, 2, range(0, 12_001, 2), probability, successor, reward, never, start)
    found = discounted.iterate_policies(Bellman(mdp, 0.9999), 1e-8, np.zeros(3000), Work(20_000))
    assert_proven(mdp, 0.9999, found, tol=1e-6)
