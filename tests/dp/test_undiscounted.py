"""What only gamma 1 brings: loops, rests and episodes that barely end."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rlreport import MDP, dp, envs
from rlreport.errors import ConvergenceError
from tests.dp.oracle import earned, end, go, linear_program, model


@pytest.fixture(params=[dp.solve, dp.policy_iteration, dp.value_iteration])
def solver(request):
    return request.param


GRAB_THEN_PAY = model([[go(0), go(1, 1)], [end(-2), end(-2)]])


@pytest.mark.parametrize(
    ("mdp", "values"),
    [
        (model([[end(-1), go(0)]]), [0]),
        (model([[end(-1), go(1)], [go(0), end(-1)], [go(0, -3), end(-4)]]), [0, 0, -3]),
        (MDP.from_arrays([[[0.5, 0.5], [0, 1]]], [[2], [0]]), [4, 0]),
        (GRAB_THEN_PAY, [0, -2]),
        (model([[go(1, 1), end(-5)], [go(0, -1), end(-5)]]), [-4, -5]),
        (model([[go(1, 1), go(0)], [go(0, -1), go(0, -1)]]), [0, -1]),
        (model([[[(0.1, 0, 9, False), (0.9, 0, -1, False)], end(-1)]]), [0]),
    ],
    ids=[
        "staying beats ending",
        "a loop of two beats ending",
        "absorbing with no end flag",
        "a reward that must be paid back",
        "a loop that breaks even has no total",
        "rest beside such a loop",
        "a fair bet for ever",
    ],
)
def test_loops(solver, mdp, values):
    best = solver(mdp, 1.0)
    assert_allclose(best.values, values, atol=1e-12)
    assert_allclose(dp.evaluate(mdp, best.policy, 1.0), values, atol=1e-12)


@pytest.mark.parametrize(
    "table",
    [
        [[end(-1e9), go(0, 1e-6)]],
        [[end(1e9), go(0, 1e-6)]],
        [[go(1, 1e9), go(0, 1e-6)], [go(0, -2e9), end()]],
        [[end(-1e9), go(1, 2e-7)], [end(-1e9), go(0, -1e-7)]],
        [[go(2, 1e9), go(1, 2e-7)], [go(2, 1e9), go(0, -1e-7)], [end(), go(2)]],
    ],
    ids=["a costly end", "a rich end", "within a larger loop", "on balance", "a rich way out"],
)
def test_a_small_gain_is_not_lost_beside_large_rewards(solver, table):
    with pytest.raises(ConvergenceError, match="gain reward for ever"):
        solver(model(table), 1.0)


def test_a_small_loss_beside_a_large_one_is_not_taken_for_a_rest(solver):
    best = solver(model([[go(0, -1e-6), end(-1e9)]]), 1.0)
    assert (best.values[0], best.policy[0]) == (-1e9, 1)


def test_sweeps_that_settle_on_a_value_that_nobody_earns_are_refused():
    with pytest.raises(ConvergenceError, match="no greedy policy earns: from state 0"):
        dp.value_iteration(GRAB_THEN_PAY, 1.0, theta=1e-9)


@pytest.mark.parametrize("evaluation", [dp.evaluate, dp.policy_evaluation])
def test_a_policy_that_pays_for_ever_has_no_value(evaluation):
    with pytest.raises(ConvergenceError, match="state 0, the policy collects rewards for ever"):
        evaluation(envs.frozen_lake(["SFG"]), [0, 2, 0], 1.0)


def test_a_policy_that_idles_for_ever_is_worth_0():
    lake = envs.frozen_lake(["SFG"], rewards=(1, 0, 0))
    assert dp.evaluate(lake, [0, 2, 0], 1.0).tolist() == [0, 1, 0]


def test_a_walled_in_cell_leaves_by_a_hole(solver):
    rows = ["SFG", "HHH", "HFH"]
    assert solver(envs.frozen_lake(rows), 1.0).values[7] == -10
    assert solver(envs.frozen_lake(rows, holes="restart"), 1.0).values[7] == -10 + 99


def test_restarting_holes_with_the_goal_out_of_reach_cost_for_ever(solver):
    with pytest.raises(ConvergenceError, match="state 0, every policy"):
        solver(envs.frozen_lake(["SH", "HG"], holes="restart"), 1.0)


@pytest.mark.parametrize("holes", ["end", "restart"])
@pytest.mark.parametrize("rewards", [(1, 0, 0), (100, -10, -1)])
def test_slippery_lakes(solver, holes, rewards):
    lake = envs.frozen_lake(envs.random_map(14, seed=1), True, rewards, holes)
    if solver is dp.policy_iteration and holes == "restart":
        # The default first policy takes so long to finish that a million sweeps cannot evaluate it.
        solver = partial(solver, first_policy=dp.solve(lake, 0.999).policy)
    best = solver(lake, 1.0)
    assert_allclose(best.values, linear_program(lake, 1.0), rtol=1e-10, atol=1e-8)
    assert_allclose(earned(lake, best.policy, 1.0), best.values, rtol=1e-9, atol=1e-8)


def corridor(length, *chances):
    """A step costs 1 and goes forwards with the action's chance; otherwise back."""

    def step(state, chance):
        onwards = (chance, (state + 1) % length, -1, state == length - 1)
        return [onwards, (1 - chance, max(state - 1, 0), -1, False)]

    return model([[step(state, chance) for chance in chances] for state in range(length)])


def test_a_long_random_walk_takes_the_known_time():
    assert dp.evaluate(corridor(3000, 0.5), [0] * 3000, 1.0)[0] == pytest.approx(-3000 * 3001)


def test_a_first_policy_that_almost_never_ends_is_replaced():
    # Action 0 is the likelier to move on, but otherwise it goes back to the start.
    def risky(state):
        return [(0.6, (state + 1) % 200, -1, state == 199), (0.4, 0, -1, False)]

    def slow(state):
        return [(0.5, (state + 1) % 200, -1, state == 199), (0.5, state, -1, False)]

    mdp = model([[risky(state), slow(state)] for state in range(200)])
    assert_allclose(dp.policy_iteration(mdp, 1.0).values, linear_program(mdp, 1.0))


def test_episodes_too_long_for_float64_are_refused(solver):
    with pytest.raises(ConvergenceError, match="float64"):
        solver(corridor(60, 0.2), 1.0)


def test_a_goal_that_is_certain_but_remote_is_not_taken_for_0():
    walk = corridor(60, 0.2)
    mdp = MDP(
        60, 1, walk.offsets, walk.probability, walk.successor, walk.ended, walk.ended, walk.start
    )
    with pytest.raises(ConvergenceError, match="float64"):
        dp.evaluate(mdp, np.zeros(60), 1.0)


@pytest.mark.parametrize("mdp", [envs.gambler(), envs.gambler(0.25, 300), envs.gridworld()])
@pytest.mark.parametrize("theta", [None, 1e-15])
def test_the_first_of_tied_actions_is_taken(solver, mdp, theta):
    found = solver(mdp, 1.0) if solver is dp.solve else solver(mdp, 1.0, theta=theta)
    q = dp.action_values(mdp, linear_program(mdp, 1.0), 1.0)
    first = (q >= q.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1)
    assert found.policy.tolist() == first.tolist()


def test_policy_iteration_ends_on_the_first_of_tied_actions_at_any_gamma():
    mdp = model([[end(1), end(1)], [go(0), go(0)]])
    assert dp.policy_iteration(mdp, 0.9, first_policy=[1, 1]).policy.tolist() == [0, 0]


def test_only_states_whose_first_action_never_ends_take_another(solver):
    mdp = model([[go(0), end(1), end(1)], [go(2), go(2), end(1)], [end(1), end(1), go(0)]])
    assert solver(mdp, 1.0).policy.tolist() == [1, 0, 0]


@pytest.mark.parametrize("theta", [None, 1e-16])
def test_a_tie_does_not_go_to_an_action_that_wanders(solver, theta):
    """With the first of its tied actions, the 8x8 lake is crossed in 200 steps one time in 40."""
    lake = envs.from_gymnasium(envs.make("FrozenLake8x8-v1"))
    found = solver(lake, 1.0) if solver is dp.solve else solver(lake, 1.0, theta=theta)
    straight = dp.improve(lake, found.values, 1.0)
    ours, heading = (dp.evaluate(lake, policy, 1.0, 200)[0] for policy in (found.policy, straight))
    assert ours >= heading > 1 / 10
