"""`from_gymnasium` gives a table only if it is what the environment does."""

import pickle
import random
import secrets
import threading
from contextlib import suppress
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs import toy_text

from rlreport import envs
from rlreport.errors import ModelUnavailableError


def lake(**options):
    return gym.make("FrozenLake-v1", **options)


def taxi(**options):
    return gym.make("Taxi-v4", **options)


def cliff():
    return gym.make("CliffWalking-v1")


class Meddle(gym.Wrapper):
    """Lets `change(self, state, action)` replace parts of each step's result."""

    def __init__(self, env, change=lambda *_: {}):
        super().__init__(env)
        self.change, self.episodes = change, 0

    def reset(self, **kwargs):
        self.episodes, self.steps = self.episodes + 1, 0
        return self.env.reset(**kwargs)

    def step(self, action):
        state, self.steps = getattr(self.unwrapped, "s", None), self.steps + 1
        names = ("seen", "reward", "ended", "cut", "info")
        result = dict(zip(names, self.env.step(action), strict=True))
        return tuple((result | (self.change(self, state, action) or {})).values())


def bonus(env, when):
    return Meddle(env, lambda *args: when(*args) and {"reward": 0.5})


class Corridor(gym.Env):
    """A user's own class: four cells, whose `step` never reads its table."""

    def __init__(self, claimed=0.8, real=lambda cell: 0.8, start=lambda rng: 0, first=0, cut=None):
        self.observation_space = spaces.Discrete(4, start=first)
        self.action_space = spaces.Discrete(2, start=first)
        self.real, self.start, self.first, self.cut = real, start, first, cut
        self.P = {
            first + cell: {
                first: [(1.0, first, -1, False)],
                first + 1: [
                    (1 - claimed, first + cell, -1, False),
                    (claimed, first + min(cell + 1, 3), -1, cell >= 2),
                ],
            }
            for cell in range(4)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps = int(self.start(self.np_random)), 0
        return self.first + self.cell, {}

    def step(self, action):
        self.steps += 1
        forward = self.np_random.random() < self.real(self.cell)
        self.cell = 0 if action == self.first else self.cell + forward
        return self.first + self.cell, -1, self.cell == 3, self.steps == self.cut, {}


class ElsewhereLake(toy_text.FrozenLakeEnv):
    def reset(self, **kwargs):
        super().reset(**kwargs)
        self.s = 2
        return 2, {}


class PickyTaxi(toy_text.TaxiEnv):
    def reset(self, **kwargs):
        while (result := super().reset(**kwargs))[0] == 1:
            kwargs = {}
        return result


class ThawingLake(toy_text.FrozenLakeEnv):
    resets = 0

    def reset(self, **kwargs):
        self.resets += 1
        if self.resets == 50:
            self.P = toy_text.FrozenLakeEnv(success_rate=0.334).P
        return super().reset(**kwargs)


class WetterTaxi(toy_text.TaxiEnv):
    def __init__(self):
        super().__init__(is_rainy=True)
        self.real = toy_text.TaxiEnv(is_rainy=True, rainy_probability=0.77).P

    def step(self, action):
        claimed, self.P = self.P, self.real
        result = super().step(action)
        self.P = claimed
        return result


def patched():
    env = lake()
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(3 - action)
    return env


def edited_corridor():
    env = Corridor()
    env.P[2][0] = [(1.0, 1, -1, False)]
    return env


OWN = np.random.default_rng(0)

UNFAITHFUL = {
    "fickle": (lambda: taxi(fickle_passenger=True, fickle_probability=1e-9), "fickle_passenger"),
    "rewards": (lambda: wrappers.TransformReward(taxi(), lambda r: r / 10), "TransformReward"),
    "clipped": (lambda: wrappers.ClipReward(cliff(), -10, 10), "reward -10"),
    "observations": (
        lambda: wrappers.TransformObservation(lake(), lambda s: s ^ 6 * (s in (9, 15)), None),
        "`step` gave",
    ),
    "fewer states": (
        lambda: wrappers.TransformObservation(lake(), lambda s: s // 4, spaces.Discrete(4)),
        "changes the states",
    ),
    "actions": (lambda: wrappers.TransformAction(cliff(), lambda a: 3 - a, None), "`step` gave"),
    "sticky": (lambda: wrappers.StickyAction(lake(), 0.001), "`step` gave"),
    "ends": (lambda: Meddle(cliff(), lambda _, s, a: {"ended": (s, a) == (36, 1)}), "ended"),
    "cuts": (lambda: Meddle(cliff(), lambda _, s, a: {"cut": s == 5}), "truncated"),
    "one pair": (lambda: bonus(taxi(), lambda _, s, a: (s, a) == (499, 4)), "state 499, action 4"),
    "a far pair": (
        lambda: bonus(lake(desc=envs.random_map(24, seed=1)), lambda _, s, a: s == 574),
        "state 574",
    ),
    "rare": (lambda: bonus(cliff(), lambda w, *_: w.np_random.random() < 1e-9), "reward 0.5"),
    "rare integer": (lambda: bonus(cliff(), lambda w, *_: not w.np_random.integers(10**9)), "0.5"),
    "Python's rare": (lambda: bonus(lake(), lambda *_: random.random() < 1e-9), "reward 0.5"),
    "NumPy's rare": (lambda: bonus(lake(), lambda *_: np.random.rand() > 0.99999), "0.5"),  # noqa: NPY002
    "its own rare": (lambda: bonus(lake(), lambda *_: OWN.binomial(1, 1e-5)), "reward 0.5"),
    "two rare": (lambda: bonus(lake(), lambda *_: max(OWN.random(2)) < 1e-6), "reward 0.5"),
    "unseeded": (lambda: bonus(lake(), lambda *_: random.Random().random() < 0), "be followed"),
    "the system's": (lambda: bonus(lake(), lambda *_: secrets.randbelow(2) < 0), "be followed"),
    "the last step": (lambda: bonus(lake(), lambda w, *_: w.steps == 100), "at step 100"),
    "a late step": (lambda: bonus(cliff(), lambda w, *_: w.steps > 5000), "at step 5,001"),
    "late episodes": (lambda: bonus(cliff(), lambda w, *_: w.episodes > 3000), "reward 0.5"),
    "start": (ElsewhereLake, "`reset` gave state 2"),
    "one start of 300": (PickyTaxi, "`reset` gave state 1 in 0.0%"),
    "unknown start": (lambda: Corridor(start=lambda _: random.random() < 0.3), "initial_state"),
    "probabilities": (WetterTaxi, "the table"),
    "one probability": (lambda: Corridor(real=lambda cell: 0.8 - 0.06 * (cell == 1)), "state 1"),
    "changing table": (ThawingLake, "changes as it runs"),
    "edited table": (edited_corridor, "state 2, action 0"),
    "patched step": (patched, "`step` gave"),
    "blackjack": (lambda: wrappers.ClipReward(gym.make("Blackjack-v1"), 0, 1), "reward 0"),
    "no table": (envs.cartpole, "no table"),
    "bad table": (lambda: lake(success_rate=2), "probability"),
    "failing step": (lambda: Meddle(cliff(), lambda *_: 1 / 0), "ZeroDivisionError"),
}


@pytest.mark.parametrize(("make", "reason"), UNFAITHFUL.values(), ids=UNFAITHFUL)
def test_a_table_that_is_not_the_environment_is_refused(make, reason):
    with pytest.raises(ModelUnavailableError, match=reason):
        envs.from_gymnasium(make())


def test_patches_to_gymnasium_itself_are_noticed(monkeypatch):
    monkeypatch.setattr(toy_text.CliffWalkingEnv, "step", lambda *_: (0, 1, False, False, {}))
    monkeypatch.setattr(toy_text.blackjack, "deck", [*range(1, 11), 11])
    for env in (cliff(), gym.make("Blackjack-v1")):
        with pytest.raises(ModelUnavailableError):
            envs.from_gymnasium(env)


@pytest.mark.parametrize(
    ("make", "wrap"),
    [
        (lake, Meddle),
        (lake, lambda env: wrappers.ClipReward(env, 0, 1)),
        (lake, lambda env: bonus(env, lambda *_: random.random() <= 0 or OWN.random() <= 0)),
        (cliff, wrappers.Autoreset),
        (lambda: taxi(is_rainy=True), Meddle),
        (lambda: gym.make("Blackjack-v1", sab=False, natural=True), Meddle),
        (taxi, wrappers.RecordEpisodeStatistics),
        (taxi, lambda _: taxi(fickle_passenger=True, fickle_probability=0)),
    ],
)
def test_harmless_wrappers_leave_the_model_as_it_is(make, wrap):
    plain, wrapped = envs.from_gymnasium(make()), envs.from_gymnasium(wrap(make()))
    assert (wrapped.digest, wrapped.max_steps) == (plain.digest, plain.max_steps)
    assert wrapped.layout.kind == plain.layout.kind


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (lambda rng: 1, [0, 1, 0, 0]),
        (lambda rng: rng.integers(3), [1 / 3, 1 / 3, 1 / 3, 0]),
        (lambda rng: rng.integers(2) + 0 * rng.integers(5), [0.5, 0.5, 0, 0]),
        (lambda rng: random.choice([0, 2]), [0.5, 0, 0.5, 0]),
        (lambda rng: rng.choice(3, p=[0.501, 0.0001, 0.4989]), [0.501, 0.0001, 0.4989, 0]),
    ],
)
def test_the_start_of_a_class_that_states_none_is_found(start, expected):
    mdp = envs.from_gymnasium(Corridor(start=start))
    assert mdp.start == pytest.approx(expected, abs=1e-12)
    assert (mdp.goal, mdp.layout, mdp.max_steps) == (None, None, None)


def test_a_class_with_offsets_a_stated_start_and_its_own_limit():
    env = Corridor(first=5, cut=30, start=lambda _: random.random() < 0.3)
    env.initial_state_distrib = [0.7, 0.3, 0, 0]
    env.lock = threading.Lock()
    mdp = envs.from_gymnasium(env)
    assert (mdp.max_steps, mdp.start.tolist()) == (30, [0.7, 0.3, 0, 0])
    assert mdp.successor[:6].tolist() == [0, 0, 1, 0, 1, 2]


def test_a_wrapper_may_bring_its_own_table_keyed_by_tuples():
    grid = spaces.Tuple([spaces.Discrete(4)] * 2)
    env = wrappers.TransformObservation(lake(), lambda s: divmod(s, 4), grid)
    env.P = {
        divmod(s, 4): {a: [(p, divmod(to, 4), r, end) for p, to, r, end in row[a]] for a in row}
        for s, row in env.unwrapped.P.items()
    }
    assert np.array_equal(envs.from_gymnasium(env).successor, envs.from_gymnasium(lake()).successor)


def test_an_edit_that_the_stock_step_follows_is_the_model():
    env = cliff()
    env.unwrapped.P[0][0] = [(1.0, 47, 7, True)]
    mdp = envs.from_gymnasium(env)
    assert (mdp.successor[0], mdp.reward[0], mdp.goal[0]) == (47, 7, True)
    env.unwrapped.P[35][2] = [(1.0, 47, -1, False)]
    assert envs.from_gymnasium(env).goal is None


@pytest.mark.parametrize("change", [lambda *_: {}, lambda w, *_: w.steps == 50 and {"reward": 3}])
def test_the_environment_and_all_random_states_are_left_alone(change):
    env = wrappers.RecordEpisodeStatistics(Meddle(lake(), change))
    env.reset(seed=3)
    env.step(3)
    twin = deepcopy(env)
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    with suppress(ModelUnavailableError):
        envs.from_gymnasium(env)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002
    assert (env.episode_count, env.env.episodes, list(env.return_queue)) == (0, 1, [])
    assert [env.step(3)[:4] for _ in range(99)] == [twin.step(3)[:4] for _ in range(99)]


@pytest.mark.parametrize("mode", ["human", "ansi_list"])
def test_nothing_is_rendered(monkeypatch, mode):
    monkeypatch.setattr(toy_text.CliffWalkingEnv, "render", lambda _: pytest.fail("rendered"))
    assert envs.from_gymnasium(Meddle(gym.make("CliffWalking-v1", render_mode=mode))).layout


def test_the_verdict_is_the_same_every_time():
    reasons = set()
    for _ in range(2):
        with pytest.raises(ModelUnavailableError) as refusal:
            envs.from_gymnasium(Corridor(claimed=0.7))
        reasons.add(str(refusal.value))
    assert len(reasons) == 1
