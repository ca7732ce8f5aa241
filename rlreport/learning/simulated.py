"""A world that samples a model."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rlreport.errors import InputError
from rlreport.learning.randomness import RandomStream, below, next_bits, uniform
from rlreport.learning.settings import RunSettings
from rlreport.learning.world import Actions, World
from rlreport.mdp import DEFAULT_MAX_STEPS, MDP, Bools, Floats, Ints
from rlreport.support.compiled import kernel
from rlreport.support.jit.structs import as_index

_OUTCOME = np.dtype([("seen", "u4"), ("row", "u4")], align=True)
"""`row` is twice the number of the next state's first pair, plus 1 if the episode ends."""

_SLOT = np.dtype([("keep", "f8"), ("alias", "u4")], align=True)


class SamplingTables(NamedTuple):
    """A model made ready for sampling: a row for each pair, then two for the ways to start."""

    offsets: Ints
    outcomes: Any
    rewards: Floats
    slots: Any  # Walker's alias method: a slot gives its own outcome with chance `keep`.
    actions: Actions  # by observation
    deterministic: bool


class SimulatedWorld(World):
    """Episodes drawn from an `MDP`."""

    def __init__(self, mdp: MDP, settings: RunSettings) -> None:
        if mdp not in _tables:
            _tables[mdp] = tabulate(mdp)
        self.offsets, self.outcomes, self.rewards, self.slots, actions, certain = _tables[mdp]
        limit = settings.max_steps or mdp.max_steps or DEFAULT_MAX_STEPS
        super().__init__(settings, actions, limit)
        self.outcome_stream, self.deterministic = RandomStream(settings.seeds()[0]), certain
        self.of_states = mdp.observation, mdp.reachable  # A tuple, since only Python uses them.
        self.row, self.start_row = 0, mdp.n_states * mdp.n_actions

    def observations(self) -> Ints | None:
        return self.of_states[0]

    def reachable(self) -> Ints:
        return np.flatnonzero(self.of_states[1])

    def _start(self, anywhere: bool) -> int:
        outcome = self.outcomes[self._sample(self.start_row + anywhere)]
        self.row = as_index(outcome["row"]) >> 1
        return as_index(outcome["seen"])

    def _move(self, A: int) -> tuple[int, float, bool, bool]:
        pair = self.row + A
        i = np.uint64(pair if self.deterministic else self._sample(pair))
        row = as_index(self.outcomes[i]["row"])
        self.row = row >> 1
        return as_index(self.outcomes[i]["seen"]), self.rewards[i], row & 1 == 1, False

    def _sample(self, row: int) -> int:
        bits, first = next_bits(self.outcome_stream), as_index(self.offsets[np.uint64(row)])
        own = first + below(bits, as_index(self.offsets[np.uint64(row + 1)]) - first)
        slot = self.slots[np.uint64(own)]
        alias = as_index(slot["alias"])
        return own if uniform(bits) < slot["keep"] else alias


_tables: WeakKeyDictionary[MDP, SamplingTables] = WeakKeyDictionary()


def tabulate(mdp: MDP) -> SamplingTables:
    """The tables from which a model is sampled."""
    starts, anywhere = np.flatnonzero(mdp.start), np.flatnonzero(mdp.reachable)
    n_moves = len(mdp.probability)
    ends = n_moves + np.cumsum([len(starts), len(anywhere)])
    offsets = np.concatenate([mdp.offsets, ends]).astype(np.uint32)
    successor = np.concatenate([mdp.successor, starts, anywhere])
    outcomes = np.zeros(ends[-1], _OUTCOME)
    outcomes["seen"] = successor if mdp.observation is None else mdp.observation[successor]
    outcomes["row"] = 2 * mdp.n_actions * successor
    outcomes["row"][:n_moves] += mdp.ended
    evenly = np.full(len(anywhere), 1 / len(anywhere))
    slots = np.zeros(ends[-1], _SLOT)
    _fill_slots(offsets, np.concatenate([mdp.probability, mdp.start[starts], evenly]), slots)
    deterministic = bool((np.diff(mdp.offsets) == 1).all())
    return SamplingTables(
        offsets, outcomes, mdp.reward, slots, Actions(_available(mdp)), deterministic
    )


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
def _fill_slots(offsets: Ints, probability: Floats, slots: Any) -> None:
    """Give each row's outcomes equal slots, by topping up the light ones from the heavy ones."""
    for row in range(len(offsets) - 1):
        first, end = as_index(offsets[row]), as_index(offsets[row + 1])
        for slot in range(first, end):
            slots[slot]["keep"], slots[slot]["alias"] = probability[slot] * (end - first), slot
        heavy = first
        for slot in range(first, end):
            light = slot
            while light <= slot and slots[light]["keep"] < 1:
                while heavy < end and slots[heavy]["keep"] < 1:
                    heavy += 1
                if heavy == end:
                    break
                slots[light]["alias"] = heavy
                slots[heavy]["keep"] -= 1 - slots[light]["keep"]
                light = heavy  # If it has become light and was passed already, top it up now.
