"""The Bellman backup, on the model's own arrays, and the error bounds that it gives."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from rlreport.errors import ConvergenceError, InputError
from rlreport.mdp import MDP, Bools, Floats, Ints
from rlreport.support import validation
from rlreport.support.compiled import inlined, kernel, subroutine, thread_count

EPSILON = float(np.finfo(np.float64).eps)

MAX_REWARD = 1e100
"""The largest size of a reward: the square of any value must stay finite."""

LEAST_PER_THREAD = 250_000
"""The fewest outcomes that are worth a thread."""


class Dynamics(NamedTuple):
    """The arrays of an `MDP` that a backup reads, in a form that compiled code can take."""

    n_actions: int
    offsets: Ints
    probability: Floats
    successor: Ints
    reward: Floats
    ended: Bools


def dynamics(mdp: MDP) -> Dynamics:
    """The model's own arrays, not copies."""
    return Dynamics(
        mdp.n_actions, mdp.offsets, mdp.probability, mdp.successor, mdp.reward, mdp.ended
    )


@inlined
def outcomes(model: Dynamics, s: int, a: int) -> range:
    """Where the outcomes of action `a` in state `s` lie in the model's arrays."""
    # Unsigned indices spare Numba a test for negative ones, here and in the other kernels.
    pair = s * model.n_actions + a
    return range(uint64(model.offsets[uint64(pair)]), uint64(model.offsets[uint64(pair + 1)]))


@inlined
def expected_update(model: Dynamics, s: int, a: int, V: Floats, gamma: float) -> float:
    """The sum of p(s', r | s, a) [r + gamma V(s')], or minus infinity if `a` is not available."""
    total, available = 0.0, False
    for i in outcomes(model, s, a):
        future = 0.0 if model.ended[i] else V[uint64(model.successor[i])]
        total += model.probability[i] * (model.reward[i] + gamma * future)
        available = True
    return total if available else -np.inf


@subroutine
def rounding_gap(model: Dynamics, s: int, a: int, b: int, V: Floats) -> float:
    """The most that rounding can put between the expected updates of actions `a` and `b`."""
    gap = 0.0
    for action in a, b:
        size, roundings = 0.0, 3
        for i in outcomes(model, s, action):
            future = 0.0 if model.ended[i] else V[uint64(model.successor[i])]
            size += model.probability[i] * (abs(model.reward[i]) + abs(future))
            roundings += 1
        gap += roundings * EPSILON / 2 * size
    return gap


class Lookahead(NamedTuple):
    """The backup of every pair, each state's first best action, and that action's value."""

    q: Floats
    policy: Ints
    best: Floats


class Bellman:
    """The Bellman optimality operator of a model and a discount, and the error bounds it gives."""

    def __init__(self, mdp: MDP, gamma: float):
        if not isinstance(mdp, MDP):
            raise InputError(
                f"mdp must be an MDP, not {type(mdp).__name__}; "
                "build one with envs.from_gymnasium(env) or MDP.from_arrays(P, R)"
            )
        self.mdp, self.gamma = mdp, validation.fraction("gamma", gamma)
        self.model = dynamics(mdp)
        self.n_states, self.n_pairs = mdp.n_states, int(np.count_nonzero(mdp.available))
        self._best_reward = max(float(mdp.reward.max()), 0.0)
        self._largest_reward = max(self._best_reward, -float(mdp.reward.min()))
        if self._largest_reward > MAX_REWARD:
            raise InputError(
                f"a reward of size {self._largest_reward:g} is past the limit of {MAX_REWARD:g}"
            )

    def first_state(self, states: Bools) -> str:
        """The first of these states, as a message names it."""
        return f"state {self.mdp.states[int(states.argmax())]!r}"

    def blank(self) -> Lookahead:
        """Room for a lookahead."""
        q = np.empty((self.n_states, self.mdp.n_actions))
        return Lookahead(q, np.empty(self.n_states, np.int32), np.empty(self.n_states))

    def sweep(self, values: Floats, into: Lookahead) -> float:
        """Back up every pair from `values`, and return the residual: the largest change."""

        def back_up(run: slice) -> float:
            return _look_ahead(self.model, self.gamma, run.start, run.stop, values, *into)

        return max(self.in_threads(back_up))

    def in_threads(self, work: Callable[[slice], Any]) -> list[Any]:
        """Share the states between threads, and return what `work` gives for each share."""
        n, outcomes = self.n_states, len(self.mdp.successor)
        if (count := min(thread_count(), outcomes // LEAST_PER_THREAD, n)) <= 1:
            return [work(slice(0, n))]
        shares = [slice(*ends) for ends in pairwise(n * i // count for i in range(count + 1))]
        with ThreadPoolExecutor(count - 1) as pool:
            others = pool.map(work, shares[1:])
            return [work(shares[0]), *others]

    def look_ahead(self, values: Floats) -> Lookahead:
        """A new lookahead from `values`, with its ties broken."""
        self.sweep(values, ahead := self.blank())
        self.break_ties(values, ahead)
        return ahead

    def break_ties(self, values: Floats, ahead: Lookahead) -> None:
        """Where only rounding puts the best action ahead of an earlier one, take the earlier."""
        _break_ties(self.model, values, 2 * self.rounding(values), *ahead)

    @cached_property
    def widths(self) -> Ints:
        """The most outcomes of any of each state's actions."""
        return best_of(np.diff(self.mdp.offsets).reshape(self.n_states, -1)).astype(np.uint32)

    @cached_property
    def width(self) -> int:
        """The most outcomes of any pair."""
        return int(self.widths.max())

    @cached_property
    def precision(self) -> float:
        """The relative error of a backup: a rounding for each term summed, and three within it."""
        return (self.width + 3) * EPSILON / 2

    def reward_size(self, values: Floats) -> float:
        """The size of the rewards in a state's best backup of these values."""
        return self._reward_size(largest(values))

    def rounding(self, values: Floats) -> float:
        """The most that rounding can add to a state's best backup of these values."""
        size = largest(values)
        return self.precision * (size + self._reward_size(size))

    def goal(self, tol: float, values: Floats) -> float:
        """The residual that proves an error of `tol`, or the least that rounding allows."""
        rounding = self.rounding(values)
        return max(0.99 * tol * (1 - self.gamma) - rounding, 2 * rounding)

    def bound(self, residual: float, values: Floats) -> float:
        r"""The error that a residual proves: $\|v - v_*\| \le \|B_* v - v\| / (1 - \gamma)$."""
        return (residual + self.rounding(values)) / (1 - self.gamma)

    def check_precision(self, bound: float, values: Floats, tol: float = 1e-8) -> None:
        """Refuse a bound that misses `tol` and is not four digits below the values or rewards.

        Rewards count because they can cancel: a fair bet is worth 0 however large the stake.
        """
        if not (bound <= tol or bound <= 1e-4 * max(largest(values), self.reward_size(values))):
            raise ConvergenceError(
                "the rewards are summed over so many steps that float64 cannot prove four digits "
                "of the values; use a smaller gamma, or a horizon"
            )

    def _reward_size(self, value_size: float) -> float:
        # A penalty far larger than any value belongs to an action that is nowhere near the best.
        return min(self._largest_reward, 2 * (self._best_reward + value_size))


def largest(array: Floats) -> float:
    """The largest magnitude."""
    return float(max(array.max(), -array.min()))


def best_of(table: NDArray[Any]) -> NDArray[Any]:
    """The largest entry in each row. With few actions, this is far quicker than `max(axis=1)`."""
    return reduce(np.maximum, table.T)


@kernel
def _look_ahead(
    model: Dynamics, gamma: float, first: int, last: int,
    values: Floats, q: Floats, policy: Ints, best: Floats,
) -> float:  # fmt: skip
    residual = 0.0
    for s in range(first, last):
        top, choice, row = -np.inf, 0, uint64(s)
        for a in range(model.n_actions):
            q[row, a] = total = expected_update(model, s, a, values, gamma)
            choice = max(choice, a * (total > top))  # An `if` here would be mispredicted.
            top = max(top, total)
        residual = max(residual, abs(top - values[row]))
        best[row], policy[row] = top, choice
    return residual


@kernel
def _break_ties(
    model: Dynamics, values: Floats, near: float, q: Floats, policy: Ints, best: Floats
) -> None:
    for s in range(len(best)):
        for a in range(model.n_actions):
            gap = best[s] - q[s, a]
            may_tie = (a < policy[s]) & (gap <= near)
            if may_tie and gap <= rounding_gap(model, s, a, np.int64(policy[s]), values):
                policy[s] = a
