"""A world that samples a model."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rlreport.errors import InputError
from rlreport.learning.randomness import RandomStream, below, next_bits
from rlreport.learning.settings import RunSettings
from rlreport.learning.world import Actions, World
from rlreport.mdp import DEFAULT_MAX_STEPS, MDP, Bools, Floats, Ints
from rlreport.support.compiled import kernel
from rlreport.support.jit.structs import as_index, either

_SLOT = np.dtype([("keep", "u4"), ("alias", "u4"), ("outcome", "i8")], align=True)
"""Walker's alias method: a slot gives its own outcome if 32 random bits are below `keep`, and
otherwise `outcome`, which is number `alias`."""


class SamplingTables(NamedTuple):
    """A model made ready for sampling: a row for each pair, then two for the ways to start.

    An outcome is one number, so that one read fetches it. From its high bits to its low ones, it
    has the next state's first pair, whether the episode ends, and 32 bits for the observation.
    """

    offsets: Ints
    outcomes: Ints
    rewards: Floats
    slots: Any
    actions: Actions  # by observation
    deterministic: bool
    even: bool  # Whether the outcomes of each pair are equally likely, so that no alias is used.


class SimulatedWorld(World):
    """Episodes drawn from an `MDP`."""

    def __init__(self, mdp: MDP, settings: RunSettings) -> None:
        if mdp not in _tables:
            _tables[mdp] = tabulate(mdp)
        tables = _tables[mdp]
        self.offsets, self.outcomes, self.rewards, self.slots = tables[:4]
        self.deterministic, self.even = tables.deterministic, tables.even
        limit = settings.max_steps or mdp.max_steps or DEFAULT_MAX_STEPS
        super().__init__(settings, tables.actions, limit)
        self.outcome_stream = RandomStream(settings.seeds()[0])
        self.of_states = mdp.observation, mdp.reachable  # A tuple, since only Python uses them.
        self.row, self.start_row = 0, mdp.n_states * mdp.n_actions

    def observations(self) -> Ints | None:
        return self.of_states[0]

    def reachable(self) -> Ints:
        return np.flatnonzero(self.of_states[1])

    def _start(self, anywhere: bool) -> int:
        outcome = self._sample(self.start_row + anywhere)[1]
        self.row = outcome >> 33
        return outcome & 0xFFFF_FFFF

    def _move(self, A: int) -> tuple[int, float, bool, bool]:
        pair = self.row + A
        if self.deterministic:
            i, outcome = pair, as_index(self.outcomes[np.uint64(pair)])
        elif self.even:
            i = self._slot(pair, next_bits(self.outcome_stream))
            outcome = as_index(self.outcomes[np.uint64(i)])
        else:
            i, outcome = self._sample(pair)
        self.row = outcome >> 33
        return outcome & 0xFFFF_FFFF, self.rewards[np.uint64(i)], outcome >> 32 & 1 == 1, False

    def _slot(self, row: int, bits: int) -> int:
        """One of a row's slots, each as likely as the others."""
        first = as_index(self.offsets[np.uint64(row)])
        return first + below(bits, as_index(self.offsets[np.uint64(row + 1)]) - first)

    def _sample(self, row: int) -> tuple[int, int]:
        """The number of a random outcome of this row, and that outcome."""
        bits = next_bits(self.outcome_stream)
        own = self._slot(row, bits)
        slot, outcome = self.slots[np.uint64(own)], as_index(self.outcomes[np.uint64(own)])
        kept = bits >> 31 < as_index(slot["keep"])
        return (
            either(kept, own, as_index(slot["alias"])),
            either(kept, outcome, as_index(slot["outcome"])),
        )


_tables: WeakKeyDictionary[MDP, SamplingTables] = WeakKeyDictionary()


def tabulate(mdp: MDP) -> SamplingTables:
    """The tables from which a model is sampled."""
    starts, anywhere = np.flatnonzero(mdp.start), np.flatnonzero(mdp.reachable)
    n_moves = len(mdp.probability)
    ends = n_moves + np.cumsum([len(starts), len(anywhere)])
    offsets = np.concatenate([mdp.offsets, ends]).astype(np.uint32)
    successor = np.concatenate([mdp.successor, starts, anywhere])
    outcomes = successor.astype(np.int64) * mdp.n_actions << 33
    outcomes += successor if mdp.observation is None else mdp.observation[successor]
    outcomes[:n_moves] += mdp.ended.astype(np.int64) << 32
    evenly = np.full(len(anywhere), 1 / len(anywhere))
    keep = np.concatenate([mdp.probability, mdp.start[starts], evenly])
    alias, slots = np.arange(len(keep)), np.zeros(len(keep), _SLOT)
    _find_aliases(offsets, keep, alias)
    keep = np.ceil(keep * 2**32)
    alias[keep >= 2**32] = np.flatnonzero(keep >= 2**32)  # Such a slot gives its own either way.
    slots["keep"] = keep.clip(0, 2**32 - 1)
    slots["alias"], slots["outcome"] = alias, outcomes[alias]
    deterministic = bool((np.diff(mdp.offsets) == 1).all())
    even, actions = bool((keep[:n_moves] >= 2**32).all()), Actions(_available(mdp))
    return SamplingTables(offsets, outcomes, mdp.reward, slots, actions, deterministic, even)


def _available(mdp: MDP) -> Bools:
    """The actions that are available with each observation."""
    if mdp.observation is None:
        return mdp.available
    seen = np.ones((mdp.n_observations, mdp.n_actions), bool)
    seen[mdp.observation] = mdp.available
    seen[mdp.observation[mdp.reachable]] = mdp.available[mdp.reachable]
    if (differs := (seen[mdp.observation] != mdp.available).any(axis=1) & mdp.reachable).any():
        alike = np.flatnonzero(mdp.observation == mdp.observation[differs.argmax()]).tolist()
        raise InputError(f"states {alike} look alike to a learner, so they need the same actions")
    return seen


@kernel
def _find_aliases(offsets: Ints, keep: Floats, alias: Ints) -> None:
    """Turn each row's probabilities into equal slots: top up the light ones from the heavy ones."""
    for row in range(len(offsets) - 1):
        first, end = as_index(offsets[row]), as_index(offsets[row + 1])
        for slot in range(first, end):
            keep[slot] *= end - first
        heavy = first
        for slot in range(first, end):
            light = slot
            while light <= slot and keep[light] < 1:
                while heavy < end and keep[heavy] < 1:
                    heavy += 1
                if heavy == end:
                    break
                alias[light] = heavy
                keep[heavy] -= 1 - keep[light]
                light = heavy  # If it has become light and was passed already, top it up now.
