"""Keep every value that a table has held, whatever kind of array, list or dict it is."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from rlreport.mdp import Floats, Ints
from rlreport.usercode.variables import Variable

Key = tuple[Any, ...]
"""A state, an action or a place in a table, as a flat tuple: `Q[(3, 5)][1]` is at `(3, 5, 1)`."""

_TIMES = 2**24
"""More than the steps of any run, so that an entry and a time fit into one number."""


def as_key(value: Any) -> Key:
    """A number, a text or any nesting of them, as a flat tuple."""
    if type(value) is int:
        return (value,)
    if isinstance(value, np.ndarray | np.generic):
        return tuple(np.ravel(value).tolist())
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return tuple(chain.from_iterable(map(as_key, value)))
    return (value if value.__hash__ else repr(value),)


class History:
    """The changes to the table in one variable. Its entries are numbered from 0.

    Time counts steps: the table at time `t` is as it was just before step `t`. An entry that a dict
    does not have yet is NaN.

    Attributes:
        names: What the code calls the table.
        shape: The shape of an array or of nested lists. `None` for a dict.
        keys: The key of each entry of a dict.
        values: The entries at the last look.
        since: The time of the first look.
        until: The time of the last look.
        is_open: False once the variable has gone, has stopped being a table, or has started again.
    """

    def __init__(self, variable: Variable, time: int) -> None:
        self.variable, self.names = variable, [variable.name]
        self.table = variable.get()
        self.shape: tuple[int, ...] | None = None
        self.keys: list[Key] = []
        self.since = self.until = time
        self.is_open = True
        self._numbers: dict[Key, int] = {}
        self._order, self._rows = np.zeros(0, int), 0
        self._changes: list[tuple[int, Ints, Floats, Floats]] = []
        self.values = np.zeros(0)
        try:
            self.values = self._read(self.table)
        except (TypeError, ValueError, AttributeError):
            self.is_open = False
        self.first_values = self.values

    @property
    def has_changed(self) -> bool:
        """Whether any entry has changed or been added."""
        return bool(self._changes)

    def look(self, time: int) -> None:
        """Note what has changed since the last look."""
        table, old = self.variable.get(), self.values
        try:
            new = self._read(table)
        except (TypeError, ValueError, AttributeError):
            self.is_open = False
            return
        if len(new) > len(old):
            old = np.append(old, np.full(len(new) - len(old), np.nan))
        changed = (new != old).nonzero()[0]
        if len(changed) > 1:
            changed = changed[~(np.isnan(new[changed]) & np.isnan(old[changed]))]
        if len(changed) > 1 and self.has_changed and self._starts_again(table, new, changed):
            self.is_open = False
            return
        if len(changed):
            self._changes.append((time, changed, old[changed], new[changed]))
        self.table, self.values, self.until = table, new, time

    def as_one_change(self) -> "History":
        """The history of a table that was empty at time 0, and was filled in at this one's time."""
        place: list[Any] = [{} if self.shape is None else np.full(self.shape, np.nan)]
        history = History(Variable(place, 0, self.variable.name), 0)
        place[0] = self.table
        history.look(self.until)
        return history

    def entry(self, key: Key) -> int:
        """The number of the entry at a key, or -1."""
        if self.shape is None:
            return self._numbers.get(key, -1)
        number = 0 if len(key) == len(self.shape) else -1
        for index, length in zip(key, self.shape, strict=False):
            if number < 0 or not isinstance(index, int) or not 0 <= index < length:
                return -1
            number = number * length + index
        return number

    def key(self, entry: int) -> Key:
        """The key of an entry."""
        if self.shape is None:
            return self.keys[entry]
        return tuple(map(int, np.unravel_index(entry, self.shape)))

    def indices(self, axis: int) -> list[Any]:
        """All that the first or the last part of a key can be."""
        if self.shape is None:
            return list(dict.fromkeys(key[axis] for key in self.keys))
        return list(range(self.shape[axis]))

    @cached_property
    def changes(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The time, the entry, the old value and the new value of every change, in order."""
        times, entries, old, new = zip(*self._changes, strict=True)
        every_time = np.repeat(times, [len(changed) for changed in entries])
        return every_time, np.concatenate(entries), np.concatenate(old), np.concatenate(new)

    def at(self, entries: Ints, times: Ints) -> Floats:
        """The values of some entries at some times. Entry -1 is NaN."""
        moments, values = self._sorted
        found = np.searchsorted(moments, entries * _TIMES + times, side="right") - 1
        return np.where(entries < 0, np.nan, values[found])

    @cached_property
    def _sorted(self) -> tuple[Ints, Floats]:
        times, entries, _, new = self.changes
        first = np.full(len(self.values), np.nan)
        first[: len(self.first_values)] = self.first_values
        moments = np.append(np.arange(len(first)) * _TIMES, entries * _TIMES + times)
        order = np.argsort(moments, kind="stable")
        return moments[order], np.append(first, new)[order]

    def _starts_again(self, table: Any, new: Floats, changed: Ints) -> bool:
        """Whether the variable now holds the table of another run."""
        if self.shape is None and np.isnan(new[changed]).any():
            return True
        is_new = table is not self.table and len(changed) > 0.8 * len(new) and bool(self.shape)
        return is_new or np.array_equal(new, self.first_values)

    def _read(self, table: Any) -> Floats:
        if type(table).__name__ == "DataFrame":
            rows = zip(table.index, table.to_numpy(float).tolist(), strict=True)
            table = {state: dict(zip(table.columns, row, strict=True)) for state, row in rows}
        elif isinstance(table, list) and table and isinstance(table[0], dict):
            table = dict(enumerate(table))
        if not isinstance(table, dict):
            array = np.array(table, float)
            if array.shape != (self.shape or array.shape) or not array.ndim or not array.size:
                raise ValueError
            self.shape = array.shape
            return array.ravel()

        flat = _numbers_in(table)
        if len(flat) != len(self._order) or table is not self.table:
            added = list(_keys_in(islice(table.items(), self._rows, None)))
            if table is not self.table or len(self._order) + len(added) != len(flat):
                self._order, added = np.zeros(0, int), list(_keys_in(table.items()))
            self.keys += [key for key in added if key not in self._numbers]
            numbers = [self._numbers.setdefault(key, len(self._numbers)) for key in added]
            self._order, self._rows = np.append(self._order, np.array(numbers, int)), len(table)
        values = np.full(len(self.keys), np.nan)
        values[self._order] = flat
        return values


def _numbers_in(table: dict[Any, Any]) -> Floats:
    first = next(iter(table.values()), 0)
    if isinstance(first, dict):
        return np.fromiter(chain.from_iterable(map(dict.values, table.values())), float)
    if isinstance(first, list | np.ndarray):
        return np.array(list(table.values()), float).ravel()
    return np.fromiter(table.values(), float, len(table))


def _keys_in(items: Any) -> Iterator[Key]:
    for key, row in items:
        state = as_key(key)
        if isinstance(row, dict):
            yield from (state + as_key(action) for action in row)
        else:
            yield from (state + index for index in np.ndindex(np.shape(row)))
