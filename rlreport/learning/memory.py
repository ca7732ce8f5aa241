"""What a learner can remember besides its tables.

A parameter of a learner that is annotated with one of these classes is handed a new, empty one.
"""

import numpy as np

from rlreport.errors import InputError
from rlreport.learning.randomness import below, next_bits
from rlreport.learning.world import World
from rlreport.support.jit.structs import Struct, as_index, check_pair, in_python

MAX_EPISODE = 20_000_000
"""The most steps of one episode that can be remembered: about 500 MB."""


class Episode(Struct):
    """The steps of one episode, in order.

    Attributes:
        length: The number of steps, which the book calls T.
    """

    def __init__(self, env: World) -> None:
        self.length, self.start = 0, 0
        size = min(env.max_steps, 4096)
        self.states, self.actions = np.empty(size, np.uint32), np.empty(size, np.uint32)
        self.rewards, self.chances = np.empty(size), np.ones(size)
        # When each pair was first seen in the last episode that had it, counted over all episodes.
        self.first_seen = np.full(env.Q.shape, -1)
        # The same for each state, as of the time `dated`. Only prediction pays to keep it fresh.
        self.state_seen, self.dated = np.full(env.n_states, -1), 0

    def clear(self) -> None:
        """Forget the steps, for a new episode."""
        self.start += self.length
        self.length = 0

    def append(self, S: int, A: int, R: float, chance: float | None = None) -> None:
        """Add a step: action `A`, which had this `chance`, was taken in `S` and earned `R`."""
        check_pair(self.first_seen, S, A)
        t = self.length
        if t == len(self.states):
            self.grow()
        self.states[t], self.actions[t], self.rewards[t] = S, A, R
        if chance is not None:
            self.chances[t] = chance
        seen, now = self.first_seen[S, A], self.start + t
        self.first_seen[S, A] = seen if seen >= self.start else now
        self.length = t + 1

    def at(self, t: int) -> tuple[int, int, float]:
        r"""$S_t$, $A_t$ and $R_{t+1}$."""
        self._check(t)
        return as_index(self.states[t]), as_index(self.actions[t]), self.rewards[t]

    def chance(self, t: int) -> float:
        """The chance with which $A_t$ was taken."""
        self._check(t)
        return self.chances[t]

    def first_visit(self, t: int) -> bool:
        """Whether the pair $S_t, A_t$ appears at no earlier time."""
        self._check(t)
        return self.first_seen[self.states[t], self.actions[t]] == self.start + t

    def first_visit_to_state(self, t: int) -> bool:
        """Whether $S_t$ appears at no earlier time."""
        self._check(t)
        if self.dated != self.start + self.length:
            self.dated = self.start + self.length
            for later in range(self.length - 1, -1, -1):
                self.state_seen[self.states[later]] = self.start + later
        return self.state_seen[self.states[t]] == self.start + t

    def _check(self, t: int) -> None:
        if t < 0 or t >= self.length:
            raise IndexError("the episode has no step at that time")

    @in_python
    def grow(self) -> None:
        """Make room for as many steps again."""
        if self.length >= MAX_EPISODE:
            raise InputError(
                f"an episode has not ended in {MAX_EPISODE:,} steps, which is the most that a "
                "Monte Carlo method can remember: lower max_steps"
            )
        size = min(2 * self.length, MAX_EPISODE)
        for name in ("states", "actions", "rewards", "chances"):
            setattr(self, name, np.resize(getattr(self, name), size))


class Pairs(Struct):
    """A set of state-action pairs, in the order in which they were added."""

    def __init__(self, env: World) -> None:
        self.count = 0
        self.pairs = np.empty((env.Q.size, 2), np.uint32)
        self.held = np.zeros(env.Q.shape, bool)

    def add(self, S: int, A: int) -> None:
        """Add a pair, unless it is there already."""
        check_pair(self.held, S, A)
        if not self.held[S, A]:
            self.held[S, A] = True
            self.pairs[self.count, 0], self.pairs[self.count, 1] = S, A
            self.count += 1

    def at(self, i: int) -> tuple[int, int]:
        """The pair that was added as number `i`, counted from 0."""
        if i < 0 or i >= self.count:
            raise IndexError("there is no pair of that number")
        return as_index(self.pairs[i, 0]), as_index(self.pairs[i, 1])

    def pop(self) -> tuple[int, int]:
        """Remove the last pair, and return it."""
        S, A = self.at(self.count - 1)
        self.held[S, A] = False
        self.count -= 1
        return S, A


class LastOutcomes(Struct):
    """Dyna's model: what each action led to the last time that it was taken."""

    def __init__(self, env: World) -> None:
        shape = env.Q.shape
        self.n_states, self.states = 0, np.empty(shape[0], np.uint32)
        self.n_tried, self.tried = np.zeros(shape[0], np.uint32), np.empty(shape, "u4")
        self.rewards, self.ends = np.zeros(shape), np.zeros(shape, bool)
        self.successors = np.full(shape, -1, np.int32)

    def store(self, S: int, A: int, R: float, S2: int, ended: bool) -> None:
        """Remember that action `A` in state `S` earned `R` and led to `S2`."""
        check_pair(self.rewards, S, A)
        check_pair(self.rewards, S2, 0)
        if self.successors[S, A] < 0:
            if self.n_tried[S] == 0:
                self.states[self.n_states] = S
                self.n_states += 1
            self.tried[S, self.n_tried[S]] = A
            self.n_tried[S] += 1
        self.rewards[S, A], self.successors[S, A], self.ends[S, A] = R, S2, ended

    def random_pair(self, env: World) -> tuple[int, int]:
        """A random state in which an action was taken, and a random one of those actions."""
        if self.n_states == 0:
            raise IndexError("the model is still empty")
        S = as_index(self.states[below(next_bits(env.stream), self.n_states)])
        return S, as_index(self.tried[S, below(next_bits(env.stream), as_index(self.n_tried[S]))])

    def outcome(self, S: int, A: int) -> tuple[float, int, bool]:
        """`R, S2, ended`, as they were stored."""
        check_pair(self.rewards, S, A)
        return self.rewards[S, A], as_index(self.successors[S, A]), self.ends[S, A]
