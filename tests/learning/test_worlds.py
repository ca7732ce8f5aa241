"""The compiled sampler, the path through `step`, and that the two agree."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlreport import MDP, envs, montecarlo, scoring, td
from rlreport.envs.gym.spaces import Finite
from rlreport.errors import InputError
from rlreport.learning import DEFAULT_MAX_STEPS, learner, random_action
from rlreport.learning.simulated import tabulate
from tests.learning.tasks import LEARNERS, STEPPERS, Script, model


@given(st.lists(st.integers(1, 1000) | st.just(1), min_size=1, max_size=30))
def test_alias_tables_hold_the_probabilities(weights):
    n, p = len(weights), np.array(weights) / sum(weights)
    mdp = MDP(1, 1, [0, n], p, [0] * n, range(n), [True] * n, [1])
    slots = tabulate(mdp).slots[:n]
    keep = slots["keep"] / 2**32  # A draw has 32 bits, which is all that it can resolve.
    assert (keep + np.bincount(slots["alias"], 1 - keep, n)) / n == pytest.approx(p, abs=2**-32)


@learner("a tally of transitions")
def tally(env, Q, counts):
    while env.running():
        S, over = env.reset(), False
        while not over:
            A = random_action(env, S)
            S2, _, ended, over = env.step(A)
            counts[S * env.n_actions + A, S2, int(ended)] += 1
            S = S2


def transitions(env, steps, max_steps):
    """How often a uniform policy saw each (pair, next state, ended)."""
    counts = np.zeros((env.n_states * env.n_actions, env.n_states, 2), np.int32)
    tally(env, counts=counts, steps=steps, max_steps=max_steps)
    return Counter({key: counts[key] for key in zip(*counts.nonzero(), strict=True)})


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {"success_rate": 0.6}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {"is_rainy": True}),
        ("Blackjack-v1", {}),
    ],
)
def test_the_sampler_draws_what_step_draws(name, options):
    ours = transitions(model(name, **options), 1_000_000, 50)
    env, rng, theirs = gymnasium.make(name, **options), np.random.default_rng(0), Counter()
    finite, over = Finite(env), True
    env.reset(seed=0)
    for t, action in enumerate(rng.integers(finite.n_actions, size=15_000)):
        if over or t % 50 == 0:
            state = finite.state(env.reset()[0])
        observation, _, over, _, _ = env.step(int(action))
        pair, state = state * finite.n_actions + action, finite.state(observation)
        theirs[pair, state, over] += 1

    def by_pair(counts):  # Where an episode ends, the last observation does not matter.
        rows = {}
        for (pair, successor, ended), count in counts.items():
            rows.setdefault(int(pair), Counter())[-1 if ended else int(successor)] += count
        return rows

    ours, statistic, freedom = by_pair(ours), 0.0, 0
    for pair, seen in by_pair(theirs).items():
        if (row := ours.get(pair, Counter())).total() >= max(300, 20 * seen.total()):
            assert set(seen) <= set(row)
            expected = np.array(list(row.values())) * seen.total() / row.total()
            statistic += ((np.array([seen[key] for key in row]) - expected) ** 2 / expected).sum()
            freedom += len(row) - 1
    assert freedom > 50 and stats.chi2.sf(statistic, freedom) > 1e-3


@pytest.mark.parametrize("name", ["CliffWalking-v1", "FrozenLake-v1", "Taxi-v4", "Blackjack-v1"])
@pytest.mark.parametrize("learn", [montecarlo.control, td.q_learning])
def test_both_paths_learn_alike_in_distribution(name, learn):
    def observed(env, seeds):  # A model repeats some rows for Blackjack's naturals.
        runs = [learn(env, 0.9, epsilon=0.3, steps=600, max_steps=30, seed=s) for s in seeds]
        return [(r.q[:704].sum(), r.episodes, np.count_nonzero(r.visits[:704])) for r in runs]

    compiled, stepped = observed(model(name), range(300)), observed(gymnasium.make(name), range(30))
    assert stats.mannwhitneyu(compiled, stepped).pvalue[[0, 2]].min() > 1e-3
    assert np.mean(compiled, axis=0)[1] == pytest.approx(np.mean(stepped, axis=0)[1], rel=0.05)


@pytest.mark.parametrize("name", STEPPERS)
def test_both_paths_are_the_same_where_nothing_is_left_to_chance(name):
    envs_ = model("CliffWalking-v1"), gymnasium.make("CliffWalking-v1")
    compiled, stepped = (LEARNERS[name](env, 0.9, steps=2000, max_steps=90) for env in envs_)
    assert (compiled.q == stepped.q).all() and compiled.cut == stepped.cut


class Corridor(gymnasium.Env):
    """Walk from 0 to 3 with actions -1 and 1, seeing each place as `show` has it."""

    def __init__(self, space, show):
        self.observation_space, self.show = space, show
        self.action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.show(0), {}

    def step(self, action):
        self.place = max(self.place + action, 0)
        return self.show(self.place), np.float32(-1), np.bool_(self.place == 3), False, {}


@pytest.mark.parametrize(
    ("space", "show"),
    [
        (spaces.Discrete(4, start=10), lambda x: x + 10),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]), lambda x: divmod(x, 2)),
        (spaces.MultiDiscrete([2, 2], start=[5, 0]), lambda x: np.array([5 + x // 2, x % 2])),
    ],
)
def test_a_users_own_class(space, show):
    run = td.q_learning(Corridor(space, show), 1.0, alpha=1, episodes=50)
    assert run.values.tolist() == [-3, -2, -1, 0] and run.policy[:3].tolist() == [2, 2, 2]


def test_a_wrapper_is_what_the_learner_meets():
    env = wrappers.TransformReward(gymnasium.make("CliffWalking-v1"), lambda reward: 2 * reward)
    assert td.q_learning(env, 1.0, alpha=1, episodes=150).values[36] == -26


def test_a_fickle_taxi_is_learned_through_step():
    run = montecarlo.control(gymnasium.make("Taxi-v4", fickle_passenger=True), 1.0, episodes=5)
    assert run.episodes == 5 and run.q.min() < 0


def test_cartpole_is_balanced_for_longer_than_by_chance():
    env = envs.cartpole()
    run = montecarlo.control(env, 0.99, epsilon=0.2, steps=20_000)
    by_chance = montecarlo.control(env, 1.0, epsilon=1, episodes=50).steps / 50
    assert scoring.estimate(env, [run.policy], 10, None).expected_return[0] > 3 * by_chance


def test_limits_through_step():
    def steps(name, **settings):
        env = gymnasium.make(name)
        return td.predict(env, np.zeros(env.observation_space.n), 1.0, episodes=2, **settings).steps

    assert steps("Taxi-v4") == 400 and steps("Taxi-v4", max_steps=7) == 14
    assert steps("CliffWalking-v1") == 2 * DEFAULT_MAX_STEPS
    with pytest.raises(InputError, match=r"cuts episodes at 200.*max_episode_steps=500"):
        steps("Taxi-v4", max_steps=500)


def test_an_environments_own_truncation_is_a_cut():
    class Tired(Script):
        def step(self, action):
            return 0, 1.0, False, True, {}

    run = td.q_learning(Tired([0], [0]), 1.0, alpha=1, episodes=2)
    assert (run.cut, run.q[0, 0]) == (1, 2)


@pytest.mark.parametrize(
    ("episode", "message"),
    [
        ([0, np.nan], "finite reward.*nan"),
        ([0, -np.inf], "finite reward.*inf"),
        ([0, None], "finite reward.*None"),
        ([0, 1, 2, 1], "observation 2"),
        ([-1, 1], "observation -1"),
    ],
)
def test_a_faulty_environment_is_named(episode, message):
    with pytest.raises(InputError, match=message):
        montecarlo.control(Script(episode), 1.0, episodes=1)


def test_the_old_gym_interface_is_named():
    env = Script([0, 1])
    env.step = lambda action: (0, 1.0, True, {})
    with pytest.raises(InputError, match="terminated, truncated"):
        td.sarsa(env, 1.0, episodes=1)
    env.reset = lambda seed: 0
    with pytest.raises(InputError, match=r"reset must return \(observation, info\)"):
        td.sarsa(env, 1.0, episodes=1)


def test_a_continuous_space_gets_advice():
    with pytest.raises(InputError, match="discretise"):
        td.sarsa(gymnasium.make("CartPole-v1"), 1.0, episodes=1)
