"""Models from rules and from bare tables."""

import itertools
import json
import os
import pickle
import random
from dataclasses import dataclass, replace
from enum import Enum

import gymnasium as gym
import numpy as np
import pytest

from rlreport import MDP, envs
from rlreport.errors import InputError
from rlreport.mdp import Grid, Line


def walk(place, step):
    yield 1.0, place + step, -1, abs(place + step) == 3


def listed(mdp, state, action):
    pair = mdp.states.index(state) * mdp.n_actions + mdp.actions.index(action)
    return [
        (mdp.probability[at], mdp.states[mdp.successor[at]], mdp.reward[at], mdp.ended[at])
        for at in range(mdp.offsets[pair], mdp.offsets[pair + 1])
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_model_lists_just_what_the_rules_say(seed):
    rng = np.random.default_rng(seed)
    names = [(letter, number) for letter in "zam" for number in (2, 1)]
    rules = {
        (state, action): [
            (chance, names[rng.integers(6)], rng.normal(), rng.random() < 0.2)
            for chance in rng.dirichlet(np.ones(rng.integers(1, 4)))
        ]
        for state in names
        for action in rng.permutation([-1, 5, 0])[: rng.integers(1, 4)].tolist()
    }
    mdp = MDP.from_outcomes(
        lambda *pair: rules[pair], names[0], lambda s: [a for at, a in rules if at == s]
    )
    assert list(mdp.states) == sorted(mdp.states)
    assert mdp.start[mdp.states.index(names[0])] == 1
    for state in itertools.compress(mdp.states, mdp.reachable):
        for action in mdp.actions:
            assert listed(mdp, state, action) == rules.get((state, action), [])


@pytest.mark.parametrize(
    ("start", "expected"),
    [(1, {1: 1}), ([0, 1], {0: 0.5, 1: 0.5}), ({0: 0.25, 2: 0.75, 9: 0}, {0: 0.25, 2: 0.75})],
)
def test_starts(start, expected):
    mdp = MDP.from_outcomes(walk, start, [1, -1])
    assert {s: p for s, p in zip(mdp.states, mdp.start, strict=True) if p} == expected
    assert (mdp.states, mdp.actions) == (tuple(range(-3, 4)), (1, -1))


@pytest.mark.parametrize("goal", [3, [3], (3,), frozenset([3]), lambda place: place > 2])
def test_a_goal_and_a_line(goal):
    mdp = MDP.from_outcomes(walk, 0, [1, -1], goal, Line("Place"), max_steps=9)
    assert [mdp.states[to] for to in mdp.successor[mdp.goal]] == [3]
    assert mdp.layout.marks.ravel().tolist() == ["X", "", "", "S", "", "", "G"]
    assert (mdp.layout.kind, mdp.layout.columns[0], mdp.max_steps) == ("line", "-3", 9)


def test_a_grid_by_a_function_and_with_panels():
    folded = MDP.from_outcomes(walk, 0, [1, -1], layout=lambda x: divmod(x, 2) if x else None)
    assert folded.layout.cells.tolist() == [[[-1, 0], [1, 2], [-1, 4], [5, 6]]]
    layout = Grid(panels="Sign", place=lambda x: (0, abs(x), x < 0))
    signed = MDP.from_outcomes(walk, 0, [1, -1], layout=layout).layout
    assert signed.panels == ("Sign False", "Sign True")
    assert signed.cells.tolist() == [[[3, 4, 5, 6]], [[-1, 2, 1, 0]]]


def test_numbers_stay_in_order_beside_a_state_of_another_type():
    mdp = MDP.from_outcomes(
        lambda x, step: [(1, x + step, 0, False) if abs(x + step) < 2 else (1, "off", 0, True)],
        start=0,
        actions=[1, -1],
    )
    assert mdp.states == (-1, 0, 1, "off")


def test_impossible_outcomes_lead_to_no_state():
    mdp = MDP.from_outcomes(lambda s, a: [(0, s + 1, 0, False), (1, s, 0, False)], 0, ["stay"])
    assert mdp.n_states == 1


@dataclass(frozen=True)
class Door:
    is_open: bool


Push = Enum("Push", "HARD SOFT")


def test_names_of_any_kind_are_kept_and_can_be_made_plain():
    mdp = MDP.from_outcomes(lambda _, a: [(1, Door(a is Push.HARD), 0, False)], Door(False), Push)
    assert (mdp.states, mdp.actions) == ((Door(False), Door(True)), (Push.HARD, Push.SOFT))
    assert mdp.with_plain_names().actions == ("HARD", "SOFT")
    grid = envs.gridworld()
    saved = json.loads(json.dumps(grid.with_plain_names().state_names))
    assert replace(grid, state_names=saved).states == grid.states
    assert pickle.loads(pickle.dumps(grid)).states == grid.states


@pytest.mark.parametrize(
    ("outcomes", "start", "message"),
    [
        (lambda s, a: [(1, s + 1, 0, False)], 0, "more than 2,000 states"),
        (lambda s, a: [(1, (*s, "history"), 0, False)], (), "larger states"),
        (lambda s, a: [(1, (s, s), 0, False)], (), "larger states"),
        (lambda s, a: [(1, s * 10**9, 0, False)], 1, "larger states"),
        (lambda s, a: ((0.5**n, 0, 0, False) for n in itertools.count(1)), 0, "6,000 outcomes"),
    ],
)
def test_rules_that_never_stop_are_refused(outcomes, start, message):
    with pytest.raises(InputError, match=message):
        MDP.from_outcomes(outcomes, start, ["go"], max_states=2000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcomes": lambda s, a: (1.0, s, 0, False)}, "each outcome of state 0, action 1"),
        ({"outcomes": lambda s, a: [(1.0, s, 0)]}, r"got \(1.0, 0, 0\)"),
        ({"outcomes": lambda s, a: [(1.0, [s], 0, True)]}, "hashable"),
        ({"outcomes": lambda s, a: [(1.0, s, False, -1)]}, "ended True or False"),
        ({"outcomes": lambda s, a: None}, "must be yielded"),
        ({"outcomes": lambda s, a: []}, "state 0 has no available action"),
        ({"outcomes": lambda s, a: [(0.9, "x", 0, True)]}, "state 0, action 1 sum to 0.9"),
        ({"outcomes": {}}, "from_table"),
        ({"actions": 2}, "must be a list"),
        ({"actions": [1, 1]}, "twice"),
        ({"actions": "left"}, "not one text"),
        ({"actions": lambda s: "up"}, "of state 0 must be a list"),
        ({"outcomes": lambda s, a: [(1, s, 0, True)] * (a > 0)}, "action -1 is not available in"),
        ({"outcomes": lambda s, a: [(a > 0, 9, 0, True)]}, "action -1 is not available in"),
        ({"start": [0, 0, 1]}, "looks like probabilities"),
        ({"start": np.array([0.5, 0.5])}, "looks like probabilities"),
        ({"goal": 4}, "goal names 4, which is not a state"),
        ({"goal": [3, "3"]}, "goal names '3'"),
        ({"goal": (3, 4)}, r"goal names \(3, 4\)"),
        ({"actions": lambda s: [] if s == 2 else [1]}, "state 2 has no actions"),
        ({"start": []}, "start names no state"),
        ({"start": {0: 0.5}}, "sum to 1"),
        ({"goal": 2}, "must end the episode"),
        ({"layout": "grid"}, r"\(row, column\)"),
        ({"layout": lambda s: (0, 0)}, "puts both"),
        ({"layout": lambda s: (s * 10**6, s * 10**6)}, "past the limit"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_bad_rules_name_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        MDP.from_outcomes(**({"outcomes": walk, "start": 0, "actions": [1, -1]} | change))


def test_an_error_in_the_rules_is_their_own_and_names_the_pair():
    with pytest.raises(ZeroDivisionError) as caught:
        MDP.from_outcomes(lambda s, a: [(1, s - 1, 1 / s, False)], 2, ["down"])
    assert "state 0, action 'down'" in caught.value.__notes__[0]


def test_a_bare_table_is_the_model_of_its_environment():
    env = gym.make("FrozenLake-v1")
    table, lake = env.unwrapped.P, envs.frozen_lake("SFFF\nFHFH\nFFFH\nHFFG", True, (1, 0, 0))
    as_lists = [list(row.values()) for row in table.values()]
    assert MDP.from_table(table, start=0, goal=15).digest == lake.digest
    assert MDP.from_table(as_lists, env.unwrapped.initial_state_distrib, 15).digest == lake.digest
    assert np.flatnonzero(MDP.from_table(table).start == 0).tolist() == [5, 7, 11, 12, 15]
    for given in (table, as_lists):
        with pytest.raises(InputError, match="from_table"):
            MDP.from_arrays(given, None)


def test_a_table_may_leave_out_actions_and_terminal_states():
    P = {"a": {"go": [(1, "b", 1, False)]}, "b": {"stop": [(1, "c", 2, True)], "go": []}}
    mdp = MDP.from_table(P, "a")
    assert (mdp.states, mdp.actions) == (("a", "b", "c"), ("go", "stop"))
    assert mdp.available[:2].tolist() == [[True, False], [False, True]]
    with pytest.raises(InputError, match="'d', which is not a state"):
        MDP.from_table(P, "d")
    with pytest.raises(InputError, match="state 'b' has no actions"):
        MDP.from_table({"a": P["a"]})


def bets(*states):
    return {state: {0: [(1, state, 1, True)]} for state in states}


@pytest.mark.parametrize(
    ("states", "start", "expected"),
    [
        ((0, 1, 2, 3), [0, 0, 1, 0], {2: 1}),
        ((2, 1, 0), np.array([1, 0, 0]), {0: 1}),
        ((0, 1, 2), [0, 1], {0: 0.5, 1: 0.5}),
        ((0, 1), [0.0, 1.0], {1: 1}),
        ((5, 6, 7), [0, 1, 0], {6: 1}),
        ("ab", [0.9, 0.1], {"a": 0.9, "b": 0.1}),
        ("ba", [0.5, 0.5], {"a": 0.5, "b": 0.5}),
        ("abc", [0.9, 0.1, 1 - 0.9 - 0.1], {"a": 0.9, "b": 0.1}),
    ],
)
def test_a_start_that_can_mean_one_thing(states, start, expected):
    mdp = MDP.from_table(bets(*states), start)
    assert {s: p for s, p in zip(mdp.states, mdp.start, strict=True) if p} == expected


@pytest.mark.parametrize(
    ("states", "start"), [("ba", [0.9, 0.1]), ((0, 1), [1, 0]), ((0.25, 0.75), [0.25, 0.75])]
)
def test_a_start_that_can_mean_two_is_refused(states, start):
    with pytest.raises(InputError, match=r"start may mean \{.*\} or \{.*\}"):
        MDP.from_table(bets(*states), start)


@pytest.mark.parametrize("start", [[0, 1, 1], [0.0, 1.0, 1.0], np.array([True, False, True])])
def test_flags_for_the_starts_are_not_read_as_names(start):
    with pytest.raises(InputError, match="start"):
        MDP.from_table(bets(0, 1, 2), start)


@pytest.mark.parametrize("goal", [(0, 1), [0, 1], np.array([0, 1]), {(0, 1)}, ((0, 1), (1, 1))])
def test_a_cell_as_a_goal_however_it_is_written(goal):
    mdp = MDP.from_outcomes(lambda s, a: [(1, (a, 1), 0, True)], (0, 0), [0, 1], goal)
    assert mdp.goal[0]
    assert mdp.goal[1] == (len(goal) == 2 and isinstance(goal[0], tuple))


def test_a_goal_out_of_reach_is_given_as_a_function():
    assert not MDP.from_outcomes(walk, 0, [1, -1], lambda place: place == 9).goal.any()
    assert not envs.gambler(heads=0).goal.any()


def test_a_probability_that_rounding_takes_below_0_is_0():
    chances = [0.9, 0.1, 1 - 0.9 - 0.1]
    outcomes = [(chance, state, 0, True) for state, chance in enumerate(chances)]
    assert MDP.from_outcomes(lambda s, a: outcomes, 0, ["go"]).n_states == 2
    mdp = MDP.from_arrays([[chances] * 3], [0, 0, 0], start=chances)
    assert (mdp.start.tolist(), mdp.probability.tolist()) == ([0.9, 0.1, 0], [0.9, 0.1] * 3)
    with pytest.raises(InputError, match="must be 0 or more"):
        MDP.from_arrays([[[1.001, -0.001]] * 2], [0, 0])


@pytest.mark.parametrize(
    "draw",
    [
        lambda: random.random() < 0.5,
        lambda: random.random() < 1e-8,
        lambda: np.random.rand() > 0.99999,  # noqa: NPY002
        lambda own=np.random.default_rng(0): own.binomial(1, 1e-5),  # noqa: B008
        lambda own=random.Random(0): own.randrange(10**6) == 0,  # noqa: B008
        lambda own=np.random.Generator(np.random.Philox(0)): own.random() < 1e-9,  # noqa: B008
        lambda: np.random.default_rng().random() < 1e-9,
        lambda: random.SystemRandom().random() < 1e-9,
        lambda: os.urandom(1)[0],
    ],
)
def test_rules_that_draw_an_outcome_are_refused(draw):
    with pytest.raises(InputError, match="state 2 outcomes that can change from call to call"):
        MDP.from_outcomes(lambda s, a: [(1, s + 1, draw() if s == 2 else 0, s == 4)], 0, ["go"])


def test_one_draw_in_a_large_model_is_found():
    def outcomes(state, action):
        yield 1, state + 1, state == 777 and random.random() < 1e-6, state == 2000

    with pytest.raises(InputError, match="state 777"):
        MDP.from_outcomes(outcomes, 0, ["go"])


def test_rules_may_draw_if_their_outcomes_stay_the_same():
    rng, prizes = np.random.default_rng(0), {}

    def outcomes(state, action):
        prize = prizes.setdefault(state, rng.random())
        yield 1, state + 1, prize + np.random.default_rng(state).integers(1), state == 2

    rewards = MDP.from_outcomes(outcomes, 0, ["go"]).reward[:3]
    assert [*rewards, rng.random()] == np.random.default_rng(0).random(4).tolist()


@pytest.mark.parametrize("n_actions", [2, 3])
@pytest.mark.parametrize(("axes", "order"), [("sas", (1, 0, 2)), ("ssa", (1, 2, 0))])
def test_arrays_with_their_axes_in_another_order(axes, order, n_actions):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet([1, 1, 1], (n_actions, 3)), rng.random((n_actions, 3, 3))
    moved = P.transpose(order), R.transpose(order)
    assert MDP.from_arrays(*moved, axes=axes).digest == MDP.from_arrays(P, R).digest
    if (axes, n_actions) != ("sas", 3):
        with pytest.raises(InputError, match=f'give axes = "{axes}"'):
            MDP.from_arrays(*moved)


def test_an_action_that_no_state_has_is_refused_in_a_table_and_in_arrays():
    with pytest.raises(InputError, match="action 'stay' is not available in any state"):
        MDP.from_table({0: {"go": [(1, 1, 0, True)], "stay": []}})
    for P, R in ([np.eye(2), np.zeros((2, 2))], [0, 0]), ([np.eye(2)] * 2, [[0, -np.inf]] * 2):
        with pytest.raises(InputError, match="action 1 is not available in any state"):
            MDP.from_arrays(P, R, terminal=[1])
