"""Sparse Gaussian elimination of a policy's equations, $(I - W) v = r$.

SciPy's would do, but it calls BLAS, and so its last digits depend on the processor. They would
then decide between tied actions. Only the order of elimination comes from SciPy.
"""

import heapq
from typing import Any

import numpy as np

from rlreport.dp.engine.packed import Packed
from rlreport.mdp import Floats, Ints
from rlreport.support.compiled import compiled, kernel

_CHUNK = 10**9
"""How many multiplications are made before Python gets a chance to notice Ctrl-C."""

_DIAGONAL = 1 + 2**-50
"""The nudge keeps a pivot from rounding to 0 where an end is all but out of reach."""


class Factors:
    """The factors $L U$ of $I - W$, with the states in an order that keeps them sparse.

    They are stored row by row: row `i` of $L$ lies at `bounds[2 i]:bounds[2 i + 1]`, and row `i`
    of $U$ follows it. The diagonal of $I - W$ dominates, so it is always a safe pivot.

    Attributes:
        weight: The weights of the table that was factorised.
    """

    def __init__(self, table: Packed):
        n, self.weight = len(table.reward), table.weight
        self._place = _elimination_order(table)
        self._order = np.argsort(self._place)
        self._bounds, self._pivots = np.zeros(2 * n + 1, np.int64), np.empty(n)
        room = 4 * (n + int(table.offsets[-1]))
        self._columns, self._entries = np.empty(room, np.uint32), np.empty(room)
        row, seen_in, done = np.zeros(n), np.full(n, -1), 0
        while done < n:
            if self._bounds[2 * done] + n > len(self._entries):
                self._columns = np.resize(self._columns, 2 * len(self._columns))
                self._entries = np.resize(self._entries, 2 * len(self._entries))
            done = _eliminate(table, self._order, self._place, *self._factors, row, seen_in, done)

    def solve(self, rewards: Floats) -> Floats:
        """The values that these rewards give."""
        values = rewards[self._order]
        _substitute(*self._factors, values)
        return values[self._place]

    @property
    def _factors(self) -> tuple[Any, ...]:
        return self._bounds, self._columns, self._entries, self._pivots


def _elimination_order(table: Packed) -> Ints:
    """Each state's place in SuperLU's COLAMD order, which depends only on which entries exist."""
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import spilu

    n = len(table.reward)
    pattern = csc_array(table.pattern(), shape=(n, n)) + 1e12 * eye_array(n, format="csc")
    # An incomplete factorisation that drops every entry is SciPy's cheapest way to the order.
    return spilu(pattern, drop_tol=0.5, relax=1, panel_size=1).perm_c.astype(np.int64)


@compiled(nogil=True, error_model="numpy")
def _eliminate(
    table: Packed, order: Ints, place: Ints,
    bounds: Ints, columns: Ints, entries: Floats, pivots: Floats,
    row: Floats, seen_in: Ints, first: int,
) -> int:  # fmt: skip
    """Factorise rows from `first` on, while there is room and time. Returns the next row.

    Row `i` is worked on in `row`, where `seen_in[j] == i` marks the columns that are in use.
    """
    n, work = len(order), 0
    for i in range(first, n):
        end = bounds[2 * i]
        if end + n > len(entries) or work > _CHUNK:
            return i
        row[i], seen_in[i] = _DIAGONAL, i
        waiting: list[Any] = [i]  # A heap of the columns in use, dealt with from left to right.
        for k in range(table.offsets[order[i]], table.offsets[order[i] + 1]):
            j = place[table.column[k]]
            row[j] -= table.weight[k]
            if seen_in[j] != i:
                seen_in[j] = i
                heapq.heappush(waiting, j)
        while waiting:
            column = heapq.heappop(waiting)
            entry, row[column] = row[column], 0.0
            if column == i:
                pivots[i], bounds[2 * i + 1] = entry, end
                continue
            if column < i:
                entry /= pivots[column]
                start, stop = bounds[2 * column + 1], bounds[2 * column + 2]
                work += stop - start
                for at in range(np.uint64(start), np.uint64(stop)):
                    other = columns[at]
                    row[other] -= entry * entries[at]
                    if seen_in[other] != i:
                        seen_in[other] = i
                        heapq.heappush(waiting, np.int64(other))
            columns[end], entries[end] = column, entry
            end += 1
        bounds[2 * i + 2] = end
    return n


@kernel
def _substitute(bounds: Ints, columns: Ints, entries: Floats, pivots: Floats, x: Floats) -> None:
    """Solve with $L$ from the top down, and then with $U$ from the bottom up, in place."""
    for i in range(len(x)):
        total = x[i]
        for k in range(bounds[2 * i], bounds[2 * i + 1]):
            total -= entries[k] * x[columns[k]]
        x[i] = total
    for i in range(len(x) - 1, -1, -1):
        total = x[i]
        for k in range(bounds[2 * i + 1], bounds[2 * i + 2]):
            total -= entries[k] * x[columns[k]]
        x[i] = total / pivots[i]
