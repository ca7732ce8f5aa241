"""What the learners return, and how it is gathered from a finished run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreport.errors import ConvergenceError
from rlreport.learning.recording import Recorder
from rlreport.learning.world import World
from rlreport.mdp import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Checkpoints:
    """A learner at each of the points of its budget that were asked for.

    Attributes:
        episodes: Episodes finished by checkpoint `k`.
        steps: Environment steps taken by then.
        training_return: The mean undiscounted return of the episodes finished since the
            checkpoint before, exploration included. NaN where there were none.
        episode_length: The mean length of those episodes.
        q_change: The largest change in an action value since the checkpoint before.
        mean_value: The mean estimate of $V(s)$, over the states in which a policy may have to act.
        q_error: The root mean square error of the action values in those states, with `exact_q`.
        policies: The greedy action at `[k, s]`, in control.
        values: The estimate at `[k, s]`, in prediction.
        q: The action value at `[k, s, a]`, with `history=True`.

    Examples:
        >>> from rlreport import envs, td
        >>> run = td.sarsa(envs.gridworld(), 1.0, steps=100, checkpoints=[10, 100])
        >>> run.checkpoints.steps, run.checkpoints.policies.shape
        (array([ 10, 100]), (2, 16))
    """

    episodes: Ints
    steps: Ints
    training_return: Floats
    episode_length: Floats
    q_change: Floats
    mean_value: Floats
    q_error: Floats | None
    policies: Ints | None
    values: Floats | None
    q: Floats | None

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return f"Checkpoints({len(self):,} points)"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    r"""Estimates of $v_\pi$ and $q_\pi$, and what they cost.

    Attributes:
        values: The value of each state. One never visited keeps the initial value.
        q: The value of each action in each state: minus infinity if it is not available.
        steps: Environment steps taken in all.
        episodes: Episodes finished, whether they ended or were cut.
        cut: The share of those that the step limit cut. Monte Carlo takes a cut return as it
            stands, so its estimates are biased unless this is near 0.
        visits: How often each action was taken in each state.
        effective_samples: Kish's effective sample size of the importance weights as a share of
            their number, $(\sum W)^2 / (n \sum W^2)$. `None` for an on-policy method.
        checkpoints: The learner along the way.
        seconds: The processor time of the learning, without compiling.

    Examples:
        >>> from rlreport import envs, montecarlo
        >>> montecarlo.predict(envs.frozen_lake(["SFG"]), [2, 2, 2], 1.0, episodes=10)
        Prediction(3 states, 4 actions, 10 episodes, 20 steps, 0.0% cut)
    """

    values: Floats
    q: Floats
    steps: int
    episodes: int
    cut: float
    visits: Ints
    effective_samples: float | None
    checkpoints: Checkpoints
    seconds: float

    def __repr__(self) -> str:
        n_states, n_actions = self.q.shape
        return (
            f"{type(self).__name__}({n_states:,} states, {n_actions:,} actions, "
            f"{self.episodes:,} episodes, {self.steps:,} steps, {self.cut:.1%} cut)"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Run(Prediction):
    r"""The result of control: all that a `Prediction` has, with $V(s) = \max_a Q(s, a)$.

    Attributes:
        policy: The greedy action in each state, with ties broken at random from the seed.

    Examples:
        >>> from rlreport import envs, td
        >>> run = td.q_learning(envs.frozen_lake(["SFG"]), 1.0, episodes=200)
        >>> run.policy[:2].tolist(), round(run.values[0])
        ([2, 2], 99)
    """

    policy: Ints


def collect(world: World, seconds: float) -> Prediction:
    """A `Prediction`, or a `Run` if the learner controls."""
    recorder, shows = world.recorder, world.observations()
    while world.marks_made < len(recorder.marks) - 1:  # The end, and any that a learner left out.
        world.mark()
    if np.isnan(world.Q).any() or np.isnan(world.V).any():
        raise ConvergenceError(
            "the learner's estimates are no longer numbers: they grew without bound, or came from "
            "arithmetic on an unavailable action. A smaller alpha may help"
        )
    effective = None
    if world.weights:
        total, squares = world.weight_sum, world.weight_squares
        effective = total / squares * total / world.weights if squares else 0.0
    shared: dict[str, Any] = {
        "q": _by_state(shows, world.Q),
        "steps": int(world.steps),
        "episodes": int(world.episodes),
        "cut": world.cuts / max(world.episodes, 1),
        "visits": _by_state(shows, world.visits),
        "effective_samples": effective,
        "checkpoints": checkpoints_of(recorder, shows),
        "seconds": seconds,
    }
    if recorder.predicts:
        return Prediction(values=_by_state(shows, world.V), **shared)
    policy = _by_state(shows, recorder.policies[-1].copy())
    return Run(values=shared["q"][np.arange(len(policy)), policy], policy=policy, **shared)


def checkpoints_of(recorder: Recorder, shows: Ints | None = None) -> Checkpoints:
    """What a recorder holds. `shows` is the observation in each state, if those differ."""
    marks, n_exact = recorder.marks[:-2], np.isfinite(recorder.exact).sum()
    finished = _since_last(marks["episodes"])
    finished = np.where(finished, finished, np.nan)
    return Checkpoints(
        episodes=marks["episodes"].copy(),
        steps=marks["steps"].copy(),
        training_return=_since_last(marks["earned"]) / finished,
        episode_length=_since_last(marks["finished_steps"]) / finished,
        q_change=marks["q_change"].copy(),
        mean_value=marks["value_sum"] / len(recorder.rows),
        q_error=np.sqrt(marks["squared_error"] / n_exact) if n_exact else None,
        policies=None if recorder.predicts else _by_state(shows, recorder.policies[:-1], 1),
        values=_by_state(shows, recorder.values[:-1], 1) if recorder.predicts else None,
        q=_by_state(shows, recorder.history, 1) if recorder.keeps_history else None,
    )


def _since_last(totals: Any) -> Any:
    parts = totals.copy()
    parts[1:] -= totals[:-1]
    return parts


def _by_state(shows: Ints | None, table: Any, axis: int = 0) -> Any:
    """Give each state of a model the row of the observation that it shows."""
    return table if shows is None else table.take(shows, axis)
