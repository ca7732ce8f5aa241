"""What a solver returns, and the account of its work that it keeps on the way."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rlreport.errors import ConvergenceError, InputError
from rlreport.mdp import Floats, Ints
from rlreport.support import validation

Positive = Annotated[float, validation.positive]
Count = Annotated[int, validation.count]

MAX_SWEEPS = 1_000_000
"""The default cap on sweeps."""

MAX_HISTORY = 100_000_000
"""The most values, frames times states, that a history may hold."""


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """A solver's progress, frame by frame.

    A frame is a sweep, from the initial values on, with the policy that is greedy on it. For
    policy iteration it is a round: a policy with its evaluated values.

    Attributes:
        values: `values[frame, s]`.
        policies: `policies[frame, s]`.

    Examples:
        >>> from rlreport import dp, envs
        >>> lake = envs.frozen_lake(["SFG"])
        >>> dp.value_iteration(lake, 1.0, theta=1e-9, history=True).history.values[:, 0]
        array([ 0., -1., 99., 99.])
    """

    values: Floats
    policies: Ints

    def __repr__(self) -> str:
        return "History({:,} frames of {:,} states)".format(*self.values.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Values, a policy, and the work that they took.

    Attributes:
        values: `values[s]`.
        q: `q[s, a]`, one backup from the values; `-inf` for an action that is not available.
        policy: An action for each state that is greedy on `q`.
        bound: A proven bound on the error of any value, rounding included. At gamma 1 it bounds
            the distance from what `policy` earns. `None` after `theta` at gamma 1, and for a
            finite horizon.
        sweeps: Passes over the states, whether to improve a policy or to evaluate one.
        backups: Expected updates of one state-action pair, over all sweeps.
        iterations: Rounds of improvement. In value iteration every sweep is one.
        residuals: The largest change of a value in each sweep, with `record=True`.
        history: The values and policies on the way, with `history=True`.

    Examples:
        >>> from rlreport import dp, envs
        >>> dp.value_iteration(envs.frozen_lake(["SFG"]), 1.0, theta=1e-9)
        Solution(3 states, 4 actions, 3 sweeps, 36 backups)
    """

    values: Floats
    q: Floats
    policy: Ints
    bound: float | None
    sweeps: int
    backups: int
    iterations: int
    residuals: Floats | None = None
    history: History | None = None

    def __repr__(self) -> str:
        n_states, n_actions = self.q.shape
        bound = "" if self.bound is None else f", error at most {self.bound:.2g}"
        return (
            f"Solution({n_states:,} states, {n_actions:,} actions, "
            f"{self.sweeps:,} sweeps, {self.backups:,} backups{bound})"
        )


class Work:
    """Counts a solver's work, holds it to its cap, and keeps what the caller asked to see."""

    def __init__(self, max_sweeps: int = MAX_SWEEPS, record: bool = False, history: bool = False):
        self.max_sweeps = validation.count("max_sweeps", max_sweeps)
        self.sweeps = self.backups = self.iterations = 0
        self.record, self.history = record, history
        self._residuals: list[float] = []
        self._frames: list[tuple[Floats, Ints]] = []

    def count(self, backups: int, change: float, improving: bool = False) -> None:
        """Enter a sweep, given the largest change that it made."""
        self.sweeps += 1
        self.backups += backups
        self.iterations += improving
        if self.record:
            self._residuals.append(change)
        if self.sweeps > self.max_sweeps:
            raise ConvergenceError(
                f"not converged after max_sweeps={self.max_sweeps:,}: "
                f"a sweep still changes a value by {change:.3g}. The textbook's planners take a "
                "larger max_sweeps, and dp.solve needs far fewer"
            )

    def frame(self, values: Floats, policy: Ints) -> None:
        """Add a frame to the history, if one is kept."""
        if self.history:
            check_history(len(self._frames) + 1, len(values))
            self._frames.append((values.copy(), policy.astype(np.int32)))

    def close(self, values: Floats, q: Floats, policy: Ints, bound: float | None) -> Solution:
        """The solution that this work led to."""
        residuals = np.array(self._residuals) if self.record else None
        history = History(*map(np.array, zip(*self._frames, strict=True))) if self.history else None
        work = self.sweeps, self.backups, self.iterations
        return Solution(values, q, policy, bound, *work, residuals, history)


def check_history(frames: int, n_states: int) -> None:
    """Refuse a history past the limit."""
    if frames * n_states > MAX_HISTORY:
        raise InputError(
            f"a history of {frames:,} frames of {n_states:,} states is past the limit of "
            f"{MAX_HISTORY:,} values; use record=True for the residuals alone"
        )
