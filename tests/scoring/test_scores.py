import itertools
import random
from dataclasses import astuple, replace

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlreport import MDP, dp, envs, scoring, td
from rlreport.errors import InputError
from tests.dp.oracle import linear_program, models
from tests.learning.tasks import model, treadmill

LEFT, DOWN, RIGHT = 0, 1, 2


@st.composite
def tasks(draw, most_states=7):
    """A sparse model with loops, ends and goals, with or without chance, and a generator."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, width = draw(st.integers(1, most_states)), draw(st.integers(1, 3))
    sizes = rng.integers(1, width + 1, 2 * n)
    m = sizes.sum()
    probability = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes])
    ended, start = rng.random(m) < 0.2, rng.dirichlet(np.ones(n)) * (rng.random(n) < 0.5)
    start[0] += 1 - start.sum() + 1e-15
    outcomes = probability, rng.integers(n, size=m), rng.integers(-2, 3, m), ended
    goal = ended & (rng.random(m) < 0.5)
    return MDP(n, 2, np.append(0, sizes.cumsum()), *outcomes, start, goal), rng


def by_matrices(mdp, policy, limit):
    """The score from a power of one dense matrix, whose last two columns gather the totals."""
    n = mdp.n_states
    step, ends = np.diag([0.0] * n + [1, 1]), np.zeros(n)
    for state, action in np.ndindex(n, mdp.n_actions):
        pair = state * mdp.n_actions + action
        for j in range(*mdp.offsets[pair : pair + 2]):
            p = policy[state, action] * mdp.probability[j]
            step[state, mdp.successor[j]] += p * ~mdp.ended[j]
            step[state, n:] += p * mdp.goal[j], p * mdp.reward[j]
            ends[state] += p * mdp.ended[j]
    trapped = np.linalg.matrix_power(np.eye(n) + step[:n, :n], n) @ ends == 0
    last = np.append(mdp.start, [0, 0]) @ np.linalg.matrix_power(step, limit)
    return last[n], last[n + 1], last[:n] @ trapped, last[:n].sum()


@given(tasks(), st.sampled_from([1, 2, 3, 7, 64, 201, 100_003]))
def test_scores_match_dense_matrices(task, limit):
    mdp, rng = task
    policies = rng.integers(2, size=(6, mdp.n_states)).repeat(2, axis=0)
    expected = [by_matrices(mdp, np.eye(2)[policy], limit) for policy in policies]
    found = np.transpose(astuple(scoring.score_each(mdp, policies, limit)))
    assert found == pytest.approx(np.array(expected), rel=1e-8, abs=1e-8)
    mixed = rng.dirichlet([5, 5], mdp.n_states)
    found = astuple(scoring.score(mdp, mixed, limit))
    assert found == pytest.approx(by_matrices(mdp, mixed, limit), rel=1e-8, abs=1e-8)


@given(tasks())
def test_no_limit_is_the_limit_of_long_limits(task):
    mdp, rng = task
    for policy in rng.integers(2, size=(3, mdp.n_states)):
        success, total, looping, _ = by_matrices(mdp, np.eye(2)[policy], 10**7)
        found = scoring.score(mdp, policy, None)
        assert (found.success, found.looping) == pytest.approx((success, looping), abs=1e-7)
        if np.isinf(found.expected_return):
            assert total * np.sign(found.expected_return) > 100
        elif np.isnan(found.expected_return):
            assert looping > 0
        else:
            assert found.expected_return == pytest.approx(total, abs=1e-7)


@pytest.mark.parametrize(
    ("P", "R", "total"),
    [
        ([[0, 1], [1, 0]], [3, -1], np.inf),
        ([[0, 1], [1, 0]], [1, -3], -np.inf),
        ([[0, 1], [1, 0]], [1, -1], np.nan),
        ([[0.9, 0.1], [1, 0]], [1, -5], np.inf),
        ([[1, 0], [0, 1]], [1, -5], np.nan),
        ([[0, 1], [0, 1]], [6, 0], 3),
    ],
)
def test_the_return_of_a_loop(P, R, total):
    found = scoring.score(MDP.from_arrays([P], R), [0, 0], None)
    assert astuple(found) == pytest.approx((np.nan, total, 1, 0), nan_ok=True)


def test_a_huge_limit_is_skipped_through_even_when_the_chain_is_periodic():
    P = [[0, 0.5, 0.5, 0], [0, 0, 0, 1], [0, 0, 0, 1], [1, 0, 0, 0]]
    mdp = MDP.from_arrays([P], [1, 0, 0, 0], start=0)
    assert scoring.score(mdp, [0] * 4, 3 * 10**14 + 1).expected_return == 10**14 + 1
    assert scoring.score(treadmill(), [0], 10**15).expected_return == 10**15
    assert scoring.optimum(model("Taxi-v4"), 10**15).expected_return == pytest.approx(7.93)


@given(tasks(most_states=3))
def test_the_optimum_is_the_best_of_all_plans(task):
    mdp, limit = task[0], 3
    rows = list(itertools.product(range(2), repeat=mdp.n_states))
    pairs = np.repeat(np.arange(2 * mdp.n_states), np.diff(mdp.offsets))
    plans = np.zeros((1, mdp.n_states, 2))  # [plan, state, (return, success)]
    for _ in range(limit):
        terms = np.c_[mdp.reward, mdp.goal] + plans[:, mdp.successor] * ~mdp.ended[:, None]
        q = np.einsum("jp,j,kjx->kpx", np.eye(2 * mdp.n_states)[pairs], mdp.probability, terms)
        plans = np.concatenate([q[:, 2 * np.arange(mdp.n_states) + row] for row in rows])
    returns, successes = (mdp.start @ plans).T
    best = scoring.optimum(mdp, limit)
    assert best.expected_return == pytest.approx(returns.max())
    assert best.success == pytest.approx(successes[returns > returns.max() - 1e-11].max(), abs=1e-9)


@pytest.mark.parametrize(
    ("name", "limit", "success", "total"),
    [
        ("Taxi-v4", 200, 1, 7.93),
        ("Taxi-v4", None, 1, 7.93),
        ("CliffWalking-v1", 200, 1, -13),
        ("CliffWalking-v1", 12, 0, -12),
        ("CliffWalking-v1", 13, 1, -13),
        ("FrozenLake-v1", 100, 0.744190, 0.744190),
        ("FrozenLake-v1", None, 0.823529, 0.823529),
        ("Blackjack-v1", 100, np.nan, -0.043113),
        ("Blackjack-v1", None, np.nan, -0.043113),
    ],
)
def test_known_optima(name, limit, success, total):
    best = astuple(scoring.optimum(model(name), limit))
    assert best[:2] == pytest.approx((success, total), abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("limit", [10, None])
@pytest.mark.parametrize("rows", [["HSG"], ["GSH"], ["HSFFG"]])
def test_equal_returns_go_to_success(rows, limit):
    assert scoring.optimum(envs.frozen_lake(rows, rewards=(0, 0, 0)), limit).success == 1


def test_an_optimum_that_is_not_finite():
    walled = envs.frozen_lake(["SH", "HG"], holes="restart")
    assert scoring.optimum(walled, None).expected_return == -np.inf
    assert scoring.optimum(treadmill(), None).expected_return == np.inf


def test_a_loop_that_cannot_be_reached_does_not_count():
    mdp = MDP.from_arrays([np.eye(3)[[1, 1, 2]]], [4, 0, 1], start=0, terminal=[1])
    assert scoring.optimum(mdp, None).expected_return == 4


def test_whether_the_goal_can_be_reached():
    assert scoring.goal_reachable(envs.frozen_lake(["SF", "HG"]))
    assert not scoring.goal_reachable(envs.frozen_lake(["SHF", "HFG"]))
    assert not scoring.goal_reachable(treadmill())


def test_a_random_walk_on_the_gridworld():
    grid = replace(envs.gridworld(), start=np.eye(16)[3])
    for limit in (None, 10**9):
        assert scoring.random_policy(grid, limit).expected_return == pytest.approx(-22)


def test_a_long_path_with_and_without_a_limit():
    lake, policy = envs.frozen_lake(["S" + "F" * 99_998 + "G"]), np.full(100_000, RIGHT)
    for limit in (None, 99_999):
        assert astuple(scoring.score(lake, policy, limit)) == pytest.approx((1, 100 - 99_998, 0, 0))
    assert astuple(scoring.score(lake, policy, 99_998)) == (0, -99_998, 0, 1)


def test_a_policy_may_have_a_row_for_each_observation():
    cards, stick_on_20 = envs.blackjack(start=(13, 2, 1)), np.arange(704) // 22 < 20
    assert scoring.score(cards, stick_on_20, 50).expected_return == pytest.approx(-0.277204, 1e-5)
    each = scoring.score_each(cards, [stick_on_20], 50)
    assert each.expected_return == pytest.approx([-0.277204], 1e-5)


def test_estimates_through_step_agree_with_the_exact_score():
    lake = model("FrozenLake-v1")
    policies = [np.full(16, DOWN), np.full(16, DOWN), dp.solve(lake, 0.9).policy]
    found = scoring.estimate(gymnasium.make("FrozenLake-v1"), policies, 800, 30)
    exact = scoring.score_each(lake, policies, 30)
    assert found.expected_return == pytest.approx(exact.expected_return, abs=0.05)
    assert np.isnan([found.success, found.looping]).all()


def test_estimates_do_not_replay_the_training_episodes():
    taxi, south = gymnasium.make("Taxi-v4"), np.zeros(500, int)
    td.predict(taxi, south, 1.0, episodes=1, max_steps=1, seed=4)
    trained_on = taxi.unwrapped.np_random_seed
    scoring.estimate(taxi, [south], 1, 1, seed=4)
    assert taxi.unwrapped.np_random_seed != trained_on


@pytest.mark.parametrize("limit", [5, None])
def test_no_policies_give_no_scores(limit):
    assert scoring.score_each(treadmill(), np.empty((0, 1), int), limit).looping.shape == (0,)


def test_bad_input_is_named():
    lake = envs.frozen_lake(["SFG"])
    with pytest.raises(InputError, match=r"policies\[1\]\[2\] is 4"):
        scoring.score_each(lake, np.array([[0, 0, 0], [0, 0, 4]]), 5)
    with pytest.raises(InputError, match="table of actions"):
        scoring.score_each(lake, [0, 0, 0], 5)
    with pytest.raises(InputError, match="max_steps"):
        scoring.score(lake, [LEFT] * 3, 0)
    with pytest.raises(InputError, match="needs an MDP"):
        scoring.optimum(gymnasium.make("Taxi-v4"), 5)


TWO_STATES = [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]], [[5, 10], [-1, -np.inf]]


def test_scores_leave_out_actions_that_are_not_available():
    mdp = MDP.from_arrays(*TWO_STATES, start=0)
    assert scoring.random_policy(mdp, 2).expected_return == 7.5 + 0.25 * 7.5 - 0.75
    assert scoring.optimum(mdp, 2).expected_return == 5 + 0.5 * 10 - 0.5
    for score, policy in (scoring.score, [0, 1]), (scoring.score_each, np.array([[0, 1]])):
        with pytest.raises(InputError, match="not available: state 1, action 1"):
            score(mdp, policy, 2)


@given(models)
def test_the_optimum_with_no_limit_is_the_linear_programs(mdp):
    if (best := linear_program(mdp, 1.0)) is not None:
        assert scoring.optimum(mdp, None).expected_return == pytest.approx(best.mean(), abs=1e-8)


def test_a_large_penalty_does_not_tilt_the_optimum_towards_the_goal():
    goal = [True, False, False]
    mdp = MDP(1, 3, range(4), [1] * 3, [0] * 3, [1, 1.5, -1e9], [True] * 3, [1], goal)
    for limit in 5, None:
        assert astuple(scoring.optimum(mdp, limit))[:2] == (0, 1.5)


def test_the_random_policy_on_the_lake():
    found = scoring.random_policy(model("FrozenLake-v1"), 100)
    assert found.success == pytest.approx(0.013940, abs=5e-7)


def test_a_policy_as_students_hold_it():
    cards, table = envs.blackjack(start=(13, 2, 1)), np.indices((32, 11, 2))[0] < 20
    as_dict = {seen: int(hit) for seen, hit in np.ndenumerate(table)}
    for policy in table, as_dict, lambda seen: int(seen[0] < 20):
        assert scoring.score(cards, policy, 50).expected_return == pytest.approx(-0.277204, 1e-5)


class Noisy(gymnasium.Env):
    """Pays a draw from every generator within reach, or 100 for the action that it forbids."""

    def __init__(self):
        self.observation_space = gymnasium.spaces.Discrete(1)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.info = {"action_mask": np.array([0, 1], np.int8)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, self.info

    def step(self, action):
        self.steps += 1
        noise = random.random() + np.random.rand() + self.np_random.random()  # noqa: NPY002
        reward = 1 + (noise + self.action_space.sample()) / 100 if action else 100
        return 0, reward, False, self.steps == 3, self.info


@pytest.mark.parametrize("policy", [[0], [1], [[0.5, 0.5]]])
def test_an_estimate_is_repeatable_and_obeys_masks_and_truncation(policy):
    first, again, other = (scoring.estimate(Noisy(), [policy], 5, 50, seed) for seed in (1, 1, 2))
    assert first.expected_return == again.expected_return != other.expected_return
    assert 3 < first.expected_return[0] < 3.12
    assert first.unfinished[0] == 1


CORRIDOR = envs.frozen_lake(["SFG"])


@pytest.mark.parametrize(
    "agent",
    [
        lambda state: random.randrange(4) if random.random() < 0.1 else RIGHT,
        lambda state: LEFT if np.random.rand() < 1e-6 else RIGHT,  # noqa: NPY002
        lambda state, own=np.random.default_rng(0): own.choice([DOWN, RIGHT]),  # noqa: B008
    ],
)
def test_a_function_that_draws_its_action_is_not_scored_on_one_draw(agent):
    for call in scoring.score, lambda *given: scoring.estimate(*given, 10):
        with pytest.raises(InputError, match="chooses at random in state 0"):
            call(CORRIDOR, agent, 10)


def test_an_agent_whose_exploration_is_off_is_scored():
    found = scoring.score(CORRIDOR, lambda state: LEFT if random.random() < 0 else RIGHT, 10)
    assert found.expected_return == 99


@pytest.mark.parametrize(
    "q", [np.zeros((3, 4)), {0: [1, 2, 3, 4], 1: [0, 0, 9, 0]}, lambda state: {0: -1.0, 2: 5.0}]
)
def test_a_q_table_is_told_that_it_is_no_policy(q):
    for call in scoring.score, lambda *given: scoring.estimate(*given, 10):
        with pytest.raises(InputError, match="If this is a Q-table"):
            call(CORRIDOR, q, 10)


@pytest.mark.parametrize("env", [CORRIDOR, envs.as_gymnasium(CORRIDOR)])
@pytest.mark.parametrize(
    "policy", [[2, 2, 2], np.eye(4)[[2, 2, 2]], [[2, 2, 2]], {0: 2, 1: 2}, lambda state: RIGHT]
)
def test_estimate_takes_what_score_takes_and_lists_of_them(env, policy):
    assert scoring.estimate(env, policy, 2, 10).expected_return == 99
    assert scoring.estimate(env, [policy, [0] * 3], 2, 10).expected_return.tolist() == [99, -10]
