"""Line up the steps that a learner took with the entries of one of its tables."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from rlreport.checking.history import History, Key
from rlreport.checking.watching import Step
from rlreport.mdp import Bools, Floats, Ints


class Layout(NamedTuple):
    """Where a table keeps each state and action.

    Attributes:
        row: The entries of a state: one for each action in Q, and a single one in V.
        column: The position of an action in a row, or -1.
        is_inferred: Whether it was worked out from the changes, since the keys are not the states.
    """

    row: Callable[[Key], list[int]]
    column: Callable[[Key], int]
    is_inferred: bool = False


class Experience:
    """The steps from which one table learned, as arrays with an item for each step.

    Attributes:
        rows: The entries of the step's state. -1 stands for one that the table does not have.
        entries: The entry that the step should change.
        last: Whether it is the last step of its episode.
        episode_ends: The time at which its episode is over.
    """

    def __init__(self, history: History, steps: list[Step], layout: Layout) -> None:
        self.history, self.steps, self.layout = history, steps, layout
        self.times, self.episodes = self.each("time"), self.each("episode")
        self.rows = np.array([layout.row(step.state) for step in steps])
        self.columns = np.array([layout.column(step.action) for step in steps])
        found = self.rows[np.arange(len(steps)), self.columns]
        self.entries = np.where(self.columns < 0, -1, found)
        self.last: Bools = np.append(np.diff(self.episodes) != 0, True)
        self.first: Bools = np.roll(self.last, 1)
        self.episode_ends = self.times[self.last][np.cumsum(self.first) - 1] + 1

    def each(self, attribute: str) -> Any:
        """An attribute of every step."""
        return np.array([getattr(step, attribute) for step in self.steps])

    @property
    def is_q(self) -> bool:
        """Whether the table has a value for each action."""
        return self.rows.shape[1] > 1

    @cached_property
    def next_rows(self) -> Ints:
        """The entries of the state that each step led to."""
        return np.array([self.layout.row(step.next_state) for step in self.steps])

    @cached_property
    def rewards(self) -> list[Floats]:
        """The rewards that were given, and then each other reading that a variable shows."""
        given = self.each("reward")
        readings = [given]
        for name in self.steps[0].rewards:
            held = np.array([step.rewards.get(name, step.reward) for step in self.steps])
            # After an episode's last step, the variable may have been cleared for the next.
            for reading in (held, np.where(self.last, given, held)):
                if not any(np.array_equal(reading, other) for other in readings):
                    readings.append(reading)
        return readings

    @cached_property
    def epsilons(self) -> list[tuple[str, Floats]]:
        """The name of each variable that may be epsilon, and its value at each step."""
        series = [
            (name.split()[0], np.array([step.epsilons.get(name, np.nan) for step in self.steps]))
            for name in self.steps[len(self.steps) // 2].epsilons
        ]
        known = [(name, values, ~np.isnan(values)) for name, values in series]
        return [(n, np.interp(self.times, self.times[ok], v[ok])) for n, v, ok in known]

    @cached_property
    def hits(self) -> float:
        """The share of the changes that are at an entry which the same episode visited."""
        times, entries, old, _ = self.history.changes
        steps = np.searchsorted(self.times, times) - 1
        size = len(self.history.values) + 1
        visited = np.isin(
            self.episodes[steps] * size + entries, self.episodes * size + self.entries
        )
        counted = visited | ~np.isnan(old)
        return float(visited.sum() / max(counted.sum(), 1))

    @cached_property
    def due(self) -> Ints:
        """When each step's update is made: at once, a step late, or after the episode."""
        times, entries, _, _ = self.history.changes
        size = len(self.history.values) + 1
        options = [self.times + 1, np.minimum(self.times + 2, self.episode_ends), self.episode_ends]
        found = [
            np.isin(times * size + entries, due * size + self.entries).sum() for due in options
        ]
        return options[int(np.argmax(np.array(found) >= 0.98 * max(found)))]  # type: ignore[no-any-return]


def line_up(history: History, steps: list[Step], every_episode: bool = False) -> Experience | None:
    """The experience behind a table, or `None` if its entries are not states or actions.

    Episodes in which the table did not change are tests of the policy, and are left out unless
    `every_episode` is true.
    """
    times, _, old, new = history.changes
    # To look up a key of a defaultdict adds an entry, which is no learning.
    added = Counter(new[np.isnan(old)].tolist()).most_common(1)
    is_update = ~np.isnan(old) | (new != (added[0][0] if added and added[0][1] > 1 else 0))
    learning = {steps[time - 1].episode for time in set(times[is_update].tolist()) if time}
    watched = steps[history.since : history.until]
    steps = [step for step in watched if every_episode or step.episode in learning]
    if len(steps) < 10:
        return None
    plain = [Experience(history, steps, layout) for layout in _plain_layouts(history, steps[-1])]
    best = max(plain, key=lambda experience: experience.hits, default=None)
    if (best is None or best.hits < 0.9) and (layout := _inferred_layout(history, steps)):
        inferred = Experience(history, steps, layout)
        # A table that has a row for each state is not taken for one that groups states.
        has_rows = best is not None and (best.entries >= 0).all()
        groups = len(np.unique(inferred.rows[:, 0])) < len({step.state for step in steps}) / 2
        if inferred.hits > 0.9 and not (has_rows and groups):
            return inferred
    return best if best and (best.entries >= 0).mean() > 0.5 else None


def count_so_far(items: Ints) -> Ints:
    """For each item, how often it has come up until then, itself included."""
    order = np.argsort(items, kind="stable")
    counts = np.empty(len(items), int)
    counts[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order]) + 1
    return counts


def _layout(history: History, key: Callable[[Key, Any], Key], actions: dict[Key, Any]) -> Layout:
    columns = list(dict.fromkeys(actions.values()))
    position = {action: columns.index(part) for action, part in actions.items()}
    return Layout(
        cache(lambda state: [history.entry(key(state, column)) for column in columns]),
        lambda action: position.get(action, -1),
    )


def _plain_layouts(history: History, step: Step) -> list[Layout]:
    """`V[state]`, or `Q[state, action]` and `Q[action, state]`, if the keys have that length."""
    extra = len(history.key(0)) - len(step.state)
    if extra == 0:
        return [Layout(cache(lambda state: [history.entry(state)]), lambda action: 0)]
    if extra != len(step.action) or (history.shape and extra > 1):
        return []
    if extra > 1:
        actions = {key[-extra:]: key[-extra:] for key in history.keys}
        return [_layout(history, lambda state, action: state + action, actions)]
    last, first = ({(part,): part for part in history.indices(axis)} for axis in (-1, 0))
    layouts = [
        _layout(history, lambda state, action: (*state, action), last),
        _layout(history, lambda state, action: (action, *state), first),
    ]
    return [layout for layout, n in zip(layouts, (last, first), strict=True) if 1 < len(n) <= 64]


def _inferred_layout(history: History, steps: list[Step]) -> Layout | None:
    """The layout that the changes show, where one entry changed right after one step."""
    times, entries, old, _ = history.changes
    times, entries = times[~np.isnan(old)], entries[~np.isnan(old)]
    by_time = {step.time + 1: step for step in steps}
    alone = np.bincount(times)[times] == 1 if len(times) else np.zeros(0, bool)
    pairs = zip(times[alone].tolist(), entries[alone].tolist(), strict=True)
    key_of = cache(history.key)
    seen = [(by_time[time], key_of(entry)) for time, entry in pairs if time in by_time]
    if len(seen) < 10:
        return None
    actions = _most_common([(step.action, key[-1]) for step, key in seen])
    is_q = np.mean([actions[step.action] == key[-1] for step, key in seen]) > 0.9
    is_q &= len(set(actions.values())) > 1
    states = _most_common([(step.state, key[:-1] if is_q else key) for step, key in seen])
    if not is_q:
        return Layout(lambda state: [history.entry(states.get(state, ()))], lambda action: 0, True)
    actions |= {("untried", part): part for part in history.indices(-1)}
    layout = _layout(history, lambda state, action: (*states.get(state, [None]), action), actions)
    return layout._replace(is_inferred=True)


def _most_common(pairs: list[tuple[Key, Any]]) -> dict[Key, Any]:
    partners: dict[Key, Counter[Any]] = defaultdict(Counter)
    for key, partner in pairs:
        partners[key][partner] += 1
    return {key: max(counts, key=counts.__getitem__) for key, counts in partners.items()}
