"""Count the steps and episodes of a user's learner, and hold it to its budget."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rlreport.errors import InputError


class StopLearning(BaseException):
    """Raised through the user's function to end it. `except Exception` does not catch this."""


class Account:
    """The account of one run, which the environment keeps up as the learner steps.

    It calls `at_checkpoint` as the step after a checkpoint begins, when the learner has used all
    that came before. The last checkpoint, which is the budget, is left to whoever has the final
    table.

    Attributes:
        steps: Steps so far.
        episodes: Episodes that have ended, been cut, or been left by a `reset`.
        cut: How many of those did not end.
        earned: The sum of their rewards.
        lengths: The sum of their lengths.
        episode_return: The rewards of the present episode so far.
        cut_at: The count of `steps` at which the present episode is cut.
        due_at: The count from which `before_step` must be called. Most steps need not call it.
    """

    def __init__(
        self, seed: int, max_steps: int, unit: str, checkpoints: Sequence[int], stop_at_budget: bool
    ) -> None:
        self.steps = self.episodes = self.cut = self.lengths = 0
        self.earned = self.episode_return = 0.0
        self.max_steps = self.cut_at = max_steps
        self.due_at: float = 0
        self.at_checkpoint: Callable[[], None] = lambda: None
        self.at_first_reset: Callable[[], None] = lambda: None
        self._seed, self._seeded = seed, False
        self._unit, self._budget, self._stop_at_budget = unit, checkpoints[-1], stop_at_budget
        self._ahead = list(reversed(checkpoints[:-1]))
        self._over = "before the first reset"

    def begin_episode(self, seed: int | None) -> int | None:
        """Note a `reset`, and return the seed to give it.

        One that the learner gave is mixed with the run's, so that its runs still differ.
        """
        self.leave_episode()
        self.cut_at, self._over = self.steps + self.max_steps, ""
        if not self._seeded:
            self._seeded = True
            self.at_first_reset()
        elif seed is None:
            return None
        return self.seed_for(int(seed or 0), 0)

    def end_episode(self, terminated: bool) -> None:
        """Note a step that was the last of its episode."""
        if terminated:
            self._over = "after the episode had terminated; call reset first"
        else:
            self._over = (
                f"after the episode was cut at {self.steps - self.lengths:,} steps; an episode is "
                "over when terminated or truncated is true"
            )
        self.leave_episode(terminated)

    def leave_episode(self, terminated: bool = False) -> None:
        """Count the present episode, if it has begun."""
        if self.steps > self.lengths:
            self.episodes += 1
            self.cut += not terminated
            self.earned += self.episode_return
            self.lengths, self.episode_return, self.due_at = self.steps, 0.0, 0

    def before_step(self) -> None:
        """Take the checkpoints that are due, and refuse a step that is not allowed."""
        if self._over:
            raise InputError(f"step was called {self._over}")
        used = self.steps if self._unit == "steps" else self.episodes
        while self._ahead and used >= self._ahead[-1]:
            self._ahead.pop()
            self.at_checkpoint()
        if used >= self._budget:
            if self._stop_at_budget:
                raise StopLearning
            if self.steps == self.lengths:  # On a budget of steps, the last episode may play out.
                raise InputError(
                    f"the function began another episode after its budget of {self._budget:,} "
                    f"{self._unit} was spent"
                )
        if self._unit == "steps":
            self.due_at = self._ahead[-1] if self._ahead else self._budget
        else:
            self.due_at = math.inf

    def seed_for(self, *purpose: int) -> int:
        """A seed whose stream is unlike that of a generator made from the run's own seed."""
        return int(np.random.SeedSequence(self._seed, spawn_key=purpose).generate_state(1)[0])
