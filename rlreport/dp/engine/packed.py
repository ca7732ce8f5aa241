"""A model, or part of one, packed for fast sweeps."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from rlreport.dp.engine.backups import Bellman, Dynamics
from rlreport.mdp import Floats, Ints
from rlreport.support.compiled import inlined, kernel


class Packed(NamedTuple):
    """Rows of backups, each `reward + sum(weight * values[column])`, with gamma in the weights."""

    offsets: Ints
    column: Ints
    weight: Floats
    reward: Floats

    def apply(self, values: Floats, target: Floats, backward: bool = False) -> float:
        """Sweep a table with a row per state, and return the largest change."""
        return _apply(self, values, target, backward)

    def pattern(self) -> tuple[Floats, Ints, Ints]:
        """A 1 for each entry, with the indices and offsets that a SciPy sparse array takes."""
        used = int(self.offsets[-1])
        return np.ones(used), self.column[:used].astype(np.int32), self.offsets.astype(np.int32)

    def maximise(
        self, values: Floats, target: Floats, policy: Ints, backward: bool = False
    ) -> float:
        """Sweep a table with a row per pair into `target`, and return its largest change."""
        return _maximise(self, values, target, policy, backward)


class Window:
    """Some of a model's states, renumbered in the order given. The others keep their `values`."""

    def __init__(self, bellman: Bellman, states: Ints | None = None, values: Floats | None = None):
        self.bellman = bellman
        self._frozen = np.empty(0) if values is None else values
        self._rank = np.empty(0, np.int32)
        if states is None:
            states = np.arange(bellman.n_states, dtype=np.int32)
        else:
            self._rank = np.full(bellman.n_states, -1, np.int32)
            self._rank[states] = np.arange(len(states))
        self.states, self.first_pairs = states, states * np.int32(bellman.mdp.n_actions)

    def table(self, policy: Ints | None = None) -> Packed:
        """A row per pair, or with a `policy` a row per state, in which action -1 earns nothing.

        A row skips loops: it backs up "take this action until the state changes". That has the
        same fixed point, and reaches it sooner.
        """
        mdp = self.bellman.mdp
        if policy is None and not len(self._rank):
            pairs = np.arange(mdp.available.size, dtype=np.int32)
        elif policy is None:
            pairs = np.add.outer(self.first_pairs, np.arange(mdp.n_actions, dtype=np.int32)).ravel()
        else:
            pairs = np.where(policy < 0, policy, self.first_pairs + policy)
        room = min(len(pairs) * self.bellman.width, len(mdp.successor))
        table = _blank(np.zeros(len(pairs) + 1, np.uint32), room)
        self.pack(pairs, True, table, np.empty(0, np.int32))
        return table

    def pack(self, pairs: Ints, skip_loops: bool, table: Packed, held: Ints) -> None:
        """Write a row for each pair. If `held` lists the table's pairs, rows keep their place."""
        model, gamma = self.bellman.model, self.bellman.gamma
        _pack(model, gamma, pairs, self._rank, self._frozen, skip_loops, table, held)


class PackedPolicy:
    """The table of a policy that keeps changing, on a window's states.

    Each row has room for any of its state's actions, so only rows that change are packed again.
    """

    def __init__(self, window: Window, skip_loops: bool = True):
        self._window, self._skip_loops = window, skip_loops
        offsets = np.zeros(len(window.states) + 1, np.uint32)
        np.cumsum(window.bellman.widths[window.states], out=offsets[1:])
        self._table, self._held = _blank(offsets, offsets[-1]), np.full_like(window.first_pairs, -1)

    def table(self, policy: Ints) -> Packed:
        """The same arrays each time, with weights of 0 in the room that a row does not use."""
        pairs = self._window.first_pairs + policy
        self._window.pack(pairs, self._skip_loops, self._table, self._held)
        return self._table


def _blank(offsets: Ints, room: int) -> Packed:
    return Packed(offsets, np.empty(room, np.uint32), np.empty(room), np.empty(len(offsets) - 1))


@kernel
def _pack(
    model: Dynamics, gamma: float, pairs: Ints, rank: Ints, frozen: Floats, skip_loops: bool,
    table: Packed, held: Ints,
) -> None:  # fmt: skip
    offsets, column, weight, reward = table
    in_place, all_states = len(held) > 0, len(rank) == 0
    for row in range(len(pairs)):
        pair = pairs[row]
        if in_place and held[row] == pair:
            continue
        own = np.int32(np.uint32(pair) // np.uint32(model.n_actions)) if skip_loops else -1
        total, leaving, loops = 0.0, 0.0, False
        k = first = np.int64(offsets[row])
        start, stop = model.offsets[pair], model.offsets[pair + 1]  # None lie between for pair -1.
        for i in range(uint64(start), uint64(stop)):
            chance, after = model.probability[i], model.successor[i]
            total += chance * model.reward[i]
            if model.ended[i]:
                leaving += chance
            elif after == own:
                loops = True
            else:
                leaving += chance
                place = after if all_states else rank[uint64(after)]
                if place < 0:
                    total += gamma * chance * frozen[uint64(after)]
                else:
                    column[uint64(k)], weight[uint64(k)] = place, gamma * chance
                    k += 1
        if loops:
            visits = 1 / (1 - gamma + gamma * leaving)
            total *= visits
            for j in range(first, k):
                weight[j] *= visits
        reward[row] = -np.inf if start == stop else total
        if in_place:
            held[row] = pair
            for j in range(k, offsets[row + 1]):
                column[j], weight[j] = 0, 0.0
        else:
            offsets[row + 1] = k


@inlined
def back_up(table: Packed, row: Any, values: Floats) -> float:
    """The backup of one row, whose number is unsigned."""
    total, i = table.reward[row], uint64(table.offsets[row])
    while i < uint64(table.offsets[row + uint64(1)]):
        total += table.weight[i] * values[table.column[i]]
        i += uint64(1)
    return total


@kernel
def _apply(table: Packed, values: Floats, target: Floats, backward: bool) -> float:
    change = 0.0
    for place in range(len(values)):
        state = uint64(len(values) - 1 - place if backward else place)
        total = back_up(table, state, values)
        change = max(change, abs(total - values[state]))
        target[state] = total
    return change


@kernel
def _maximise(table: Packed, values: Floats, target: Floats, policy: Ints, backward: bool) -> float:
    n_actions, change = len(table.reward) // len(target), 0.0
    for place in range(len(target)):
        state = len(target) - 1 - place if backward else place
        best, choice = -np.inf, 0
        for action in range(n_actions):
            total = back_up(table, uint64(state * n_actions + action), values)
            choice, best = max(choice, action * (total > best)), max(best, total)
        change = max(change, abs(best - target[uint64(state)]))
        target[uint64(state)], policy[uint64(state)] = best, choice
    return change
