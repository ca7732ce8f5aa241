"""The tasks and learners with which the project's own report tests its reasons."""

import gymnasium
import numpy as np
import pytest

from report import boxes, tasks
from rlreport import MDP, dp, envs, montecarlo, scoring


@pytest.mark.parametrize(
    ("changed", "name", "pairs"),
    [
        (tasks.cliff(fall=-1), "CliffWalking-v1", {(-1, -1), (-100, -1)}),
        (tasks.taxi(illegal=-2, delivery=200), "Taxi-v4", {(-1, -1), (-10, -2), (20, 200)}),
    ],
)
def test_a_changed_task_differs_in_its_rewards_alone(changed, name, pairs):
    original = envs.from_gymnasium(gymnasium.make(name))
    assert set(zip(original.reward, changed.reward, strict=True)) == pairs
    for column in ("successor", "ended", "goal", "start"):
        assert np.array_equal(getattr(original, column), getattr(changed, column))


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("distance", [4, 8, 12, 16, 24])
def test_a_near_goal_is_about_as_far_as_it_says(distance, seed):
    lake = tasks.near_goal(distance, seed)
    steps = 101 - dp.solve(lake, 1.0).values[0]
    assert distance <= steps <= distance + 6


def test_a_lake_that_slips_two_times_in_three_is_gymnasium_s():
    theirs = envs.from_gymnasium(gymnasium.make("FrozenLake-v1", map_name="8x8"))
    policy = tasks.plan_for_some_slips(theirs)
    ours = scoring.score(tasks.slipping_lake(2 / 3), policy, 200)
    assert ours.success == pytest.approx(scoring.score(theirs, policy, 200).success)


@pytest.mark.parametrize(
    ("copy", "original", "options"),
    [
        (boxes.weighted, montecarlo.control, {"visits": "first"}),
        (boxes.weighted, montecarlo.control, {"visits": "every"}),
        (boxes.off_policy, montecarlo.off_policy_control, {}),
    ],
)
def test_with_no_change_a_copy_learns_as_the_original_does(copy, original, options):
    lake = envs.frozen_lake(["SFF", "FHF", "FFG"], slippery=True)
    settings = {"gamma": 0.9, "epsilon": 0.5, "episodes": 200, **options}
    assert copy(lake, **settings).q == pytest.approx(original(lake, **settings).q)


LOOP = MDP.from_table({0: {0: [(1.0, 0, 1, False)]}}, start=0)
"""One state and one action, which pays 1 and never ends."""


def test_a_cut_has_its_cost():
    assert boxes.off_policy(LOOP, 0.5, cut_cost=8, episodes=1, max_steps=1).q[0, 0] == 1 - 0.5 * 8


def test_returns_have_the_weights_that_the_settings_give():
    """Each step pays 1 and ends with chance one half, so an episode's return is its length."""
    coin = MDP.from_table({0: {0: [(0.5, 0, 1, True), (0.5, 0, 1, False)]}}, start=0)
    settings = {"gamma": 1.0, "episodes": 20, "checkpoints": range(1, 21)}
    recent = boxes.weighted(coin, recency=1, **settings)
    steps = recent.checkpoints.steps
    lengths = np.diff(steps, prepend=0)
    assert recent.q[0, 0] == pytest.approx(np.average(lengths, weights=steps))
    shared = boxes.weighted(coin, visits="shared", **settings)
    assert shared.q[0, 0] == pytest.approx(np.mean((lengths + 1) / 2))
