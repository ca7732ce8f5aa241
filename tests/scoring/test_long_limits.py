"""A limit of a billion steps gives the right result quickly, or a short error."""

from dataclasses import astuple

import numpy as np
import pytest

from rlreport import MDP, dp, envs, scoring
from rlreport.dp.engine import long_horizons
from rlreport.errors import InputError
from tests.dp.oracle import end, go, model

BILLION = 10**9


def test_a_walled_in_start_pays_for_every_step():
    walled = envs.frozen_lake(["SFH", "FFH", "HHG"], holes="restart")
    assert scoring.optimum(walled, BILLION).expected_return == pytest.approx(-BILLION, rel=1e-12)
    assert dp.backward_induction(walled, 1.0, BILLION).values[0] == pytest.approx(-BILLION, 1e-12)


@pytest.mark.parametrize("length", [2, 7, 11])
def test_a_cycle_that_pays_once_a_round(length):
    cycle = model([[go((s + 1) % length, s == 0), end()] for s in range(length)])
    rounds = -(-BILLION // length)
    assert dp.backward_induction(cycle, 1.0, BILLION).values[0] == rounds
    assert dp.evaluate(cycle, [0] * length, 1.0, horizon=BILLION)[0] == rounds


def test_growth_at_the_gain_of_the_best_policy():
    forest = envs.forest(3)  # Waiting is best. It leaves the forest old 81% of the time, for 4.
    assert scoring.optimum(forest, BILLION).expected_return == pytest.approx(3.24e9, rel=1e-8)


@pytest.mark.parametrize("chance", [1e-9, 1e-12])
def test_an_end_too_rare_to_wait_for(chance):
    mdp = model([[[(1 - chance, 0, -1, False), (chance, 0, -1, True)]]])
    ends = -np.expm1(BILLION * np.log1p(-chance))
    found = scoring.score(mdp, [0], BILLION)
    assert (found.expected_return, found.unfinished) == pytest.approx((-ends / chance, 1 - ends))
    assert dp.evaluate(mdp, [0], 1.0, horizon=BILLION)[0] == pytest.approx(-ends / chance)


def test_a_slow_chain_with_a_goal_a_hole_and_a_trap():
    rare = 1e-7
    P = [[1 - 4 * rare, rare, rare, 2 * rare], *np.eye(4)[1:]]
    plain = MDP.from_arrays([P], [[1], [0], [0], [0]], start=0, terminal=[1, 2])
    fields = plain.offsets, plain.probability, plain.successor, plain.reward, plain.ended
    mdp = MDP(4, 1, *fields, plain.start, goal=plain.ended & (plain.successor == 1))
    assert astuple(scoring.score(mdp, [0] * 4, BILLION)) == pytest.approx((0.25, 2.5e6, 0.5, 0.5))


@pytest.mark.parametrize(
    "table",
    [[[go(0, -1), end(-1e8)]], [[[(1 - 1e-9, 0, -1, False), (1e-9, 0, -1, True)]]]],
    ids=["a late change of plan", "a slow leak"],
)
@pytest.mark.parametrize("record", [False, True])
def test_growth_that_will_not_last_is_not_extrapolated(monkeypatch, table, record):
    monkeypatch.setattr(long_horizons, "TRIAL_WORK", 6 * 10**7)
    with pytest.raises(InputError, match=r"1,000,000,000 steps is too long.*at most 9,99"):
        dp.backward_induction(model(table), 1.0, BILLION, record=record)


def test_a_chain_too_large_to_square_is_skipped_through(monkeypatch):
    monkeypatch.setattr(long_horizons, "MAX_DENSE", 0)
    values = dp.evaluate(envs.forest(3), [0, 0, 0], 1.0, horizon=BILLION)
    assert values == pytest.approx(3.24e9, rel=1e-8)


def test_the_limit_decides_the_gamblers_score():
    gambler = envs.gambler(heads=0.55)
    timid = dp.solve(gambler, 1.0).policy
    within, without = (scoring.score(gambler, timid, limit) for limit in (1000, None))
    assert without.unfinished == 0
    assert 0.05 < without.success - within.success <= within.unfinished
    assert astuple(scoring.score(gambler, timid, BILLION)) == pytest.approx(astuple(without))
