"""Turn a task's rules, or a table `P[state][action]`, into flat arrays of outcomes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport.errors import InputError
from rlreport.mdp import names
from rlreport.mdp.arrays import SUM_TOLERANCE, check_all_used
from rlreport.mdp.draws import Draws, first_by_chance
from rlreport.mdp.layout import Grid, Layout, Line
from rlreport.mdp.search import FORM, Search
from rlreport.support import validation

_SEVERAL = list | set | range | np.ndarray | Iterator
"""Types that hold several states. A tuple is one state."""


def from_rules(
    outcomes: Any, start: Any, actions: Any, goal: Any, layout: Any, max_states: int
) -> dict[str, Any]:
    """The fields of the `MDP` that these rules describe."""
    if not callable(outcomes):
        raise InputError(
            f"outcomes must be a function of (state, action) that yields {FORM}; "
            "for a table P[state][action], use MDP.from_table"
        )
    if _is_vector(start) and not _is_list_of_numbered_states(start):
        raise InputError(
            f"start is {start!r:.100}, which looks like probabilities, but the rules put the "
            "states in no order; give a dict, {state: probability}"
        )
    chances = _start(start)
    search = Search(chances, validation.count("max_states", max_states))
    by_state = callable(actions) and not np.iterable(actions)  # An Enum is both, and is a list.
    listed = [] if by_state else _actions(actions)

    def actions_in(state: Any) -> list[Any]:
        return _actions(actions(state), state) if by_state else listed

    def all_outcomes(state: Any) -> list[Any]:
        return [(action, list(map(tuple, outcomes(state, action)))) for action in actions_in(state)]

    draws = Draws()
    with draws.watching():
        search.run(outcomes, actions_in, chances)
    if (place := first_by_chance(all_outcomes, search.live, draws)) is not None:
        raise InputError(
            f"the rules give state {search.live[place]!r} outcomes that can change from call to "
            f"call, so a model would keep one draw for ever. List every outcome as {FORM}; for a "
            "task that is itself random, draw its numbers before the rules are called"
        )
    listed = listed or _sorted(search.actions)
    return _fields(search, _sorted(search.states), listed, chances, goal, layout)


def from_table(P: Any, start: Any, goal: Any, layout: Any) -> dict[str, Any]:
    """The fields of the `MDP` that this table describes."""
    table = {state: _as_dict(f"P[{state!r}]", row) for state, row in _as_dict("P", P).items()}
    acting = [state for state, row in table.items() if row]
    if not acting:
        raise InputError(f"P must list, for some state and action, outcomes {FORM}")
    search = Search(table, validation.MAX_STATES)
    search.run(lambda s, a: table[s][a], lambda state: table.get(state, ()), acting)
    states = _sorted(search.states)
    if start is None:
        # A state that outcomes enter, but only to end the episode, is terminal.
        successor, ended = np.array(search.successor), np.array(search.ended, dtype=bool)
        terminal = set(np.setdiff1d(successor[ended], successor[~ended]).tolist())
        start = [state for state in acting if search.states[state] not in terminal] or acting
    elif _is_vector(start):
        start = _read_vector(_listed("start", start), list(table), states)
    return _fields(search, states, _sorted(search.actions), _start(start), goal, layout)


def from_numbered_table(P: Any, states: Sequence[Any], actions: Sequence[Any]) -> dict[str, Any]:
    """The outcomes in `P`, for states and actions whose numbers are already fixed."""

    def listed(state: Any, action: Any) -> Any:
        try:
            return P[state][action]
        except LookupError:
            return ()

    def actions_in(state: Any) -> list[Any]:
        return [action for action in actions if len(listed(state, action))]

    if not (acting := [state for state in states if actions_in(state)]):
        raise InputError(f"P[{states[0]!r}][{actions[0]!r}] must list outcomes {FORM}")
    search = Search(states, validation.MAX_STATES)
    search.actions = {action: number for number, action in enumerate(actions)}
    search.run(listed, actions_in, acting)
    if len(search.states) > len(states):
        stray = list(search.states)[len(states)]
        raise InputError(f"P has the next state {stray!r}, which is not in the observation space")
    return _renumbered(search, np.arange(len(states)), np.arange(len(actions)))[0]


def _is_vector(start: Any) -> bool:
    """Whether `start` may have been meant as a probability for each state."""
    start = start.tolist() if isinstance(start, np.ndarray) else start
    if not isinstance(start, list) or len(start) < 2:
        return False
    if not all(isinstance(x, Real) and -SUM_TOLERANCE <= float(x) <= 1 for x in start):
        return False
    return len(set(start)) < len(start) or abs(sum(start) - 1) <= SUM_TOLERANCE


def _is_list_of_numbered_states(start: Any) -> bool:
    return all(isinstance(x, Integral) for x in start) and len(set(start)) == len(start)


def _read_vector(start: list[Any], rows: list[Any], states: list[Any]) -> dict[Any, float]:
    """The start that numbers from 0 to 1 stand for, if there is only one that they can."""
    is_numbered = states == list(range(len(states)))
    orders = [states, sorted(rows)] if is_numbered else [rows, states]
    readings = [dict(zip(o, start, strict=True)) for o in orders if len(o) == len(start)]
    same_type = any(isinstance(state, float) for state in states) and len(set(start)) == len(start)
    if (same_type or _is_list_of_numbered_states(start)) and set(start) <= set(states):
        readings.append(_start(start))
    if not readings:
        raise InputError(f"start has {len(start)} probabilities for {len(states)} states")
    first, *others = map(_start, readings)
    for other in others:
        if other != first:
            raise InputError(
                f"start may mean {first!r:.100} or {other!r:.100}; give the one that you mean, "
                "as a dict"
            )
    return first


def _as_dict(name: str, part: Any) -> Mapping[Any, Any]:
    if isinstance(part, Mapping):
        return part
    if isinstance(part, list | tuple):
        return dict(enumerate(part))
    raise InputError(
        f"{name} must be a dict or a list, so that P[state][action] lists {FORM}, "
        f"not {type(part).__name__}; for matrices, use MDP.from_arrays"
    )


def _sorted(found: Iterable[Any]) -> list[Any]:
    listed = list(found)
    return [listed[at] for at in names.in_order(listed)]


def _actions(actions: Any, state: Any = ...) -> list[Any]:
    where = "" if state is ... else f" of state {state!r}"
    if isinstance(actions, np.ndarray):
        actions = actions.tolist()
    if isinstance(actions, str | bytes):
        raise InputError(f"the actions{where} must be a list, such as [{actions!r}], not one text")
    try:
        listed = _sorted(actions) if isinstance(actions, set | frozenset) else list(actions)
        is_repeated = len(set(listed)) < len(listed)
    except TypeError:
        raise InputError(
            f"the actions{where} must be a list of hashable values, such as range(4) or "
            f"[(0, 1), (1, 0)], not {actions!r}"
        ) from None
    if is_repeated:
        raise InputError(f"the actions{where} name one action twice: {listed!r:.200}")
    return listed


def _start(start: Any) -> dict[Any, float]:
    """The probability of each state in which an episode can start."""
    if isinstance(start, Mapping):
        chances = {s: validation.finite(f"start[{s!r}]", chance) for s, chance in start.items()}
    else:
        states = _listed("start", start)
        chances = dict.fromkeys(states, 0.0)
        for state in states:
            chances[state] += 1 / len(states)
    if not any(chances.values()):
        raise InputError("start names no state")
    return {state: chance for state, chance in chances.items() if not -SUM_TOLERANCE <= chance <= 0}


def _listed(name: str, states: Any) -> list[Any]:
    if isinstance(states, np.ndarray):
        states = states.tolist()
    listed = list(states) if isinstance(states, _SEVERAL) else [states]
    try:
        hash(tuple(listed))
    except TypeError:
        raise InputError(f"{name} must name hashable states, such as numbers or tuples") from None
    return listed


def _fields(
    search: Search,
    states: list[Any],
    actions: list[Any],
    start: dict[Any, float],
    goal: Any,
    layout: Any,
) -> dict[str, Any]:
    validation.table_size(len(states), len(actions))
    number = {state: at for at, state in enumerate(states)}
    column = {action: at for at, action in enumerate(actions)}
    fields, is_terminal = _renumbered(
        search,
        np.array([number[state] for state in search.states]),
        np.array([column[action] for action in search.actions]),
    )
    pair = np.repeat(np.arange(len(states) * len(actions)), np.diff(fields["offsets"]))
    is_taken = ~is_terminal[pair // len(actions)] & (fields["reward"] != -np.inf)
    check_all_used(actions, pair[is_taken] % len(actions))
    fields["start"] = np.zeros(len(states))
    for state, chance in start.items():
        if state not in number:
            raise InputError(f"start names {state!r}, which is not a state")
        fields["start"][number[state]] = chance
    marks = np.where(is_terminal, "X", "")
    if 2 * len(start) <= len(states):  # A task that starts almost anywhere has no start to mark.
        marks[fields["start"] > 0] = "S"
    if goal is not None:
        is_goal = _goals(goal, states)
        outside = np.repeat(~is_goal, np.diff(fields["offsets"][:: len(actions)]))
        fields["goal"] = is_goal[fields["successor"]] & outside
        if (unended := fields["goal"] & ~fields["ended"]).any():
            raise InputError(
                f"an outcome enters the goal {states[fields['successor'][unended.argmax()]]!r} "
                "with ended=False, but reaching a goal must end the episode"
            )
        marks[is_goal] = "G"
    return fields | {
        "state_names": tuple(states),
        "action_names": tuple(actions),
        "layout": _layout(layout, states, actions, marks),
    }


def _renumbered(
    search: Search, row_of: NDArray[Any], column_of: NDArray[Any]
) -> tuple[dict[str, Any], NDArray[np.bool_]]:
    """The outcomes that were found, by their final numbers, and which states are terminal."""
    state, action, end = np.array(search.pairs).reshape(-1, 3).T
    pair = np.repeat(row_of[state] * len(column_of) + column_of[action], np.diff(end, prepend=0))
    is_terminal = np.ones(len(row_of), dtype=bool)
    is_terminal[row_of[state]] = False
    successor = row_of[np.array(search.successor)]
    columns = search.probability, successor, search.reward, search.ended
    return by_pair(pair, *columns, is_terminal, len(column_of)), is_terminal


def by_pair(
    pair: Any,
    probability: Any,
    successor: Any,
    reward: Any,
    ended: Any,
    is_terminal: NDArray[np.bool_],
    n_actions: int,
) -> dict[str, Any]:
    """Outcomes sorted by pair, as an `MDP` holds them. In a terminal state, any action ends."""
    idle = np.flatnonzero(np.repeat(is_terminal, n_actions))
    pair = np.concatenate([pair, idle])
    order = np.argsort(pair, kind="stable")
    counts = np.bincount(pair, minlength=len(is_terminal) * n_actions)
    return {
        "n_states": len(is_terminal),
        "n_actions": n_actions,
        "offsets": np.append(0, np.cumsum(counts)),
        "probability": np.append(probability, np.ones(len(idle)))[order],
        "successor": np.append(successor, idle // n_actions)[order],
        "reward": np.append(reward, np.zeros(len(idle)))[order],
        "ended": np.append(np.array(ended, dtype=bool), np.ones(len(idle), dtype=bool))[order],
    }


def _goals(goal: Callable[[Any], bool] | Any, states: list[Any]) -> NDArray[np.bool_]:
    """Whether each state is a goal. A name that is no state is refused, as a likely slip."""
    if callable(goal):
        return np.array([bool(goal(state)) for state in states])
    known, named = set(states), _listed("goal", goal)
    if (
        isinstance(goal, list | np.ndarray)
        and not known.issuperset(named)
        and tuple(named) in known
    ):
        named = [tuple(named)]  # TOML and JSON write (0, 3) as a list.
    elif isinstance(goal, tuple | frozenset) and goal not in known and known.issuperset(goal):
        named = list(goal)
    if strays := [name for name in named if name not in known]:
        raise InputError(
            f"goal names {strays[0]!r}, which is not a state: they are such as {states[-1]!r}. If "
            "it may be out of reach, give goal as a function that tells whether a state is one"
        )
    goals = set(named)
    return np.array([state in goals for state in states])


def _layout(layout: Any, states: Sequence[Any], actions: list[Any], marks: Any) -> Layout | None:
    if layout is None or isinstance(layout, Layout):
        return layout
    if isinstance(layout, str):
        layout = (
            Line() if validation.choice("layout", layout, ("grid", "line")) == "line" else Grid()
        )
    elif callable(layout):
        layout = Grid(place=layout)
    elif not isinstance(layout, Grid | Line):
        raise InputError(
            'layout must be "grid", "line", a Grid, a Line or a function that gives a state\'s '
            f"(row, column), not {layout!r}"
        )
    return layout.arrange(states, actions, marks)
