"""Bins, masks, options for `reset`, approximate models and the old API."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rlreport import envs
from rlreport.envs.gym.spaces import Finite
from rlreport.errors import InputError, ModelUnavailableError


class Ladder(gym.Env):
    """Action 0 climbs. The table lists action 1, a jump to the top, but the mask forbids it."""

    def __init__(self, rungs=30, mask=lambda rung: [1, 0], cut=None):
        self.observation_space, self.action_space = spaces.Discrete(rungs + 1), spaces.Discrete(2)
        self.mask, self.cut = mask, cut
        self.P = {
            rung: {0: [(1, min(rung + 1, rungs), -1, rung + 1 >= rungs)], 1: [(1, rungs, 9, True)]}
            for rung in range(rungs + 1)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung, self.steps = (options or {}).get("rung", 0), 0
        return self.rung, self.info()

    def step(self, action):
        assert self.allowed[action]
        _, self.rung, reward, ended = self.P[self.rung][action][0]
        self.steps += 1
        return self.rung, reward, ended, self.steps == self.cut, self.info()

    def info(self):
        self.allowed = self.mask(self.rung)
        return {"action_mask": np.array(self.allowed, np.int8)}


def test_a_mask_restricts_the_table_and_is_never_disobeyed():
    def make():
        return Ladder(mask=lambda rung: [1, rung == 20])

    for mdp in (envs.from_gymnasium(make()), envs.sample_model(make(), 1000)):
        assert np.flatnonzero(mdp.available[:30, 1]).tolist() == [20]


def test_a_mask_that_is_not_a_function_of_the_state_is_refused():
    env = Ladder()
    env.mask = lambda rung: [1, env.np_random.random() < 0.5]
    with pytest.raises(ModelUnavailableError, match="differs from one visit"):
        envs.from_gymnasium(env)


def test_a_key_left_out_of_the_table_must_agree_with_the_mask():
    env = Ladder(3)
    for row in env.P.values():
        del row[1]
    assert not envs.from_gymnasium(env).available[:, 1].any()
    env.mask = lambda rung: [1, 1]
    with pytest.raises(ModelUnavailableError, match="which the table lacks"):
        envs.from_gymnasium(env)


def test_taxis_mask_is_advice_unless_asked():
    taxi = gym.make("Taxi-v4")
    info = taxi.reset(seed=0)[1]
    assert Finite(taxi).mask(info) is None
    assert envs.from_gymnasium(taxi).available.all()
    strict = envs.with_action_mask(taxi)
    assert np.array_equal(Finite(strict).mask(info), info["action_mask"])
    mdp = envs.from_gymnasium(strict)
    assert np.array_equal(mdp.available, list(map(taxi.unwrapped.action_mask, range(500))))
    assert not Finite(gym.make("Taxi-v4")).uses_mask
    assert not Finite(envs.with_action_mask(Ladder(), obey=False)).uses_mask


def test_options_for_reset_move_the_start_of_the_model():
    env = Ladder(3)
    env.initial_state_distrib = [1, 0, 0, 0]
    assert envs.from_gymnasium(envs.with_reset_options(env, {"rung": 2})).start[2] == 1


def test_an_environments_own_truncation_is_found():
    assert envs.from_gymnasium(Ladder(cut=3, mask=lambda _: [1, 1])).max_steps == 3
    assert envs.step_limit(Ladder(3000, cut=2000)) == 2000
    assert envs.step_limit(Ladder()) is None


def test_bins_are_gymnasiums_and_hold_what_is_past_the_bounds():
    car = gym.make("MountainCar-v0")
    ours, theirs = envs.discretise(car, (7, 5)), gym.wrappers.DiscretizeObservation(car, (7, 5))
    car.observation_space.seed(0)
    for _ in range(200):
        point = car.observation_space.sample()
        assert ours.observation(point) == theirs.observation(point)
    narrow = envs.discretise(car, 3, low=0, high=(1, 1))
    assert [narrow.observation(point) for point in ([-5, -5], [0.5, 9])] == [0, 5]


@pytest.mark.parametrize(
    ("id", "options", "message"),
    [
        ("Taxi-v4", {"bins": 3}, "for a Box"),
        ("CartPole-v1", {"bins": (3, 3)}, "one number or 4"),
        ("CartPole-v1", {"bins": 3, "high": np.inf}, "unbounded"),
        ("CartPole-v1", {"bins": 3, "low": 1, "high": 0}, "below high"),
        ("CartPole-v1", {"bins": 1000}, "past the limit"),
    ],
)
def test_bad_bins(id, options, message):
    with pytest.raises(InputError, match=message):
        envs.discretise(gym.make(id), **options)


def test_a_task_declares_that_its_limit_is_success():
    assert Finite(envs.cartpole()).limit_is_success
    env = Ladder()
    assert not Finite(env).limit_is_success
    env.metadata = {"limit_is_success": True}
    assert Finite(gym.wrappers.TimeLimit(env, 5)).limit_is_success


def test_a_sampled_model_nears_the_true_one_and_repeats():
    def table(mdp):
        P = np.zeros((mdp.available.size, mdp.n_states))
        pair = np.repeat(range(len(P)), np.diff(mdp.offsets))
        np.add.at(P, (pair, mdp.successor), mdp.probability * (1 + mdp.reward))
        return P

    env = gym.make("FrozenLake-v1", desc=["SF", "HG"])
    sampled = envs.sample_model(env, 20_000, seed=3)
    assert table(sampled) == pytest.approx(table(envs.from_gymnasium(env)), abs=0.08)
    assert (sampled.max_steps, sampled.start.tolist()) == (100, [1, 0, 0, 0])
    digests = [envs.sample_model(env, 200, seed).digest for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_a_sampled_model_has_no_free_end_where_sampling_stopped():
    mdp = envs.sample_model(gym.make("CliffWalking-v1"), 60)
    assert not mdp.ended[np.repeat(mdp.reachable, np.diff(mdp.offsets[::4]))].any()
    with pytest.raises(InputError, match="too few"):
        envs.sample_model(Ladder(), 5)


def test_an_approximate_table_is_taken_only_when_declared():
    env = gym.wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.2)
    with pytest.raises(ModelUnavailableError):
        envs.from_gymnasium(env)
    assert envs.from_gymnasium(env, audit=False).digest == envs.from_gymnasium(env.env).digest


class OldReset(Ladder):
    def reset(self):
        return 0


class OldResult(Ladder):
    def reset(self, seed=None, options=None):
        return 0


class OldStep(Ladder):
    def step(self, action):
        return 0, 0.0, True, {}


class OldBase:
    reset = step = None


@pytest.mark.parametrize("old", [OldReset, OldResult, OldStep, OldBase])
def test_the_old_api_is_told_what_to_change(old):
    with pytest.raises(InputError, match="old `gym` package"):
        envs.from_gymnasium(old())
