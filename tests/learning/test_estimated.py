import numpy as np
import pytest

from rlreport import dp, envs, estimated, scoring
from tests.learning.tasks import Script, bandit, model, random_mdp, treadmill

A, B = 0, 1


def test_the_plan_solves_the_counts():
    # Sutton and Barto's example 6.4: Monte Carlo makes A 0, and the counts make it 3/4.
    script = Script([A, 0, B, 0], *[[B, 1]] * 6, [B, 0])
    assert estimated.control(script, 1.0, episodes=8).values == pytest.approx([0.75, 0.75])


def test_outcomes_that_end_are_counted_apart_from_those_that_go_on():
    run = estimated.control(Script([A, 1, A, 1, A, 4]), 1.0, episodes=1)
    assert run.values[A] == pytest.approx(2 / (1 - 2 / 3))


def test_each_action_is_tried_once_before_any_twice():
    run = estimated.control(bandit(5, 1, 2, 3), 1.0, epsilon=0, episodes=10)
    assert run.visits[0].tolist() == [7, 1, 1, 1]


def test_a_pair_never_tried_is_worth_the_initial_value():
    run = estimated.control(Script([A, 1, B, 1, B, 1]), 0.5, initial=6, steps=1)
    assert run.values.tolist() == [1 + 0.5 * 6, 6]


def test_it_converges_to_the_exact_values():
    mdp = random_mdp(3)
    run = estimated.control(mdp, 0.9, epsilon=0.5, steps=1e6)
    assert run.q == pytest.approx(dp.solve(mdp, 0.9).q, abs=0.03)


@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [("Taxi-v4", 1, 7.93), ("CliffWalking-v1", 1, -13), ("CliffWalking-v1", 0.99, -12.247898)],
)
def test_a_task_without_chance_is_solved_exactly(name, gamma, value):
    mdp = model(name)
    assert estimated.control(mdp, gamma, steps=1e5).values @ mdp.start == pytest.approx(value)


def test_a_slippery_lake_at_gamma_1():
    lake = model("FrozenLake-v1")
    run = estimated.control(lake, 1.0, steps=300_000)
    assert scoring.score(lake, run.policy, None).success == pytest.approx(0.823529, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_tied_values_do_not_make_it_walk_into_a_wall(seed):
    lake = envs.frozen_lake(["SFFG"], rewards=(1, 0, 0))
    run = estimated.control(lake, 1.0, steps=1000, checkpoints=range(500, 1001, 50), seed=seed)
    assert (scoring.score_each(lake, run.checkpoints.policies, 10).success == 1).all()


@pytest.mark.parametrize("reward", [1, -1])
def test_counts_with_no_finite_value_are_planned_over_the_step_limit(reward):
    run = estimated.control(treadmill(reward), 1.0, steps=500, max_steps=20)
    assert run.values[0] == 20 * reward


def test_checkpoints_show_the_latest_plan():
    marks = [99, 100, 149, 150]
    run = estimated.control(random_mdp(0), 0.9, steps=400, checkpoints=marks, history=True)
    q = run.checkpoints.q
    assert q[0].any() and not np.array_equal(q[0], q[1]) and np.array_equal(q[1], q[2])
    assert np.array_equal(q[3], estimated.control(random_mdp(0), 0.9, steps=150).q)
