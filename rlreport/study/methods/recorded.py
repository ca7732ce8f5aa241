"""The environments that a user's learner is handed. They count its steps and keep its budget."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from rlreport.envs.gym.spaces import Finite
from rlreport.envs.simulator import ModelEnv
from rlreport.errors import InputError
from rlreport.mdp import MDP, Ints, spaces

_MOST_PENDING = 100_000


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
        pairs: The pair `s * n_actions + a` of each step that `count_pairs` has not counted yet.
        due_at: The count from which `before_step` must be called. Most steps need not call it.
    """

    def __init__(
        self, seed: int, max_steps: int, unit: str, checkpoints: Sequence[int], stop_at_budget: bool
    ) -> None:
        self.steps = self.episodes = self.cut = self.lengths = 0
        self.earned = self.episode_return = 0.0
        self.max_steps = max_steps
        self.pairs: list[int] = []
        self._ends: list[int] = []  # How long `pairs` was as each episode ended.
        self._counts: Ints = np.zeros((2, 0), np.int64)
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
        self._over = ""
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
            self._ends.append(len(self.pairs))
            if len(self.pairs) > _MOST_PENDING:
                self.count_pairs()

    def count_pairs(self, n_pairs: int = 0) -> Ints:
        """Two rows, `n_pairs` long or more: the times, and the episodes, that took each pair."""
        pairs = np.array(self.pairs, np.int64)
        size = max(n_pairs, self._counts.shape[1], pairs.max(initial=0) + 1)
        episodes = np.searchsorted(self._ends, np.arange(len(pairs)), "right")
        keys = np.sort(episodes * size + pairs)
        once = keys[np.diff(keys, prepend=-1) > 0] % size  # Each pair once for each episode.
        self._counts = np.pad(self._counts, [(0, 0), (0, size - self._counts.shape[1])])
        self._counts += np.bincount(pairs, minlength=size), np.bincount(once, minlength=size)
        self.pairs, self._ends = [], []
        return self._counts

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


class RecordedModel(ModelEnv):
    """A model as an environment. It is no wrapper, since one would slow a plain loop by a third.

    Attributes:
        available: Whether each action can be taken, `[s, a]`.
    """

    copies_masks = False

    def __init__(self, model: MDP, account: Account) -> None:
        super().__init__(model, account.max_steps)
        self._account, self.available = account, model.available

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        return super().reset(seed=self._account.begin_episode(seed), options=options)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action, unless the episode is over or the budget is spent."""
        account = self._account
        if account.steps >= account.due_at:
            account.before_step()
        result = _, reward, ended, cut, _ = ModelEnv.step(self, action)
        account.pairs.append(self.pair)
        account.steps += 1
        account.episode_return += reward
        if ended or cut:
            account.end_episode(ended)
        return result


class RecordedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment that has no model.

    Attributes:
        available: Whether each action can be taken, as far as the masks in `info` have shown.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], account: Account) -> None:
        super().__init__(env)
        self._account, self._finite = account, Finite(env)
        plain = spaces.is_plain(env.action_space)
        self._number_of_action: Any = int if plain else spaces.numbering(env.action_space)
        self.available = np.ones((self._finite.n_states, self._finite.n_actions), bool)
        self._state = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        result = self.env.reset(seed=self._account.begin_episode(seed), options=options)
        self._arrive(*self._finite.reset(result))
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Take an action, unless the episode is over or the budget is spent."""
        account = self._account
        if account.steps >= account.due_at:
            account.before_step()
        result = self.env.step(action)
        state, reward, ended, cut, info = self._finite.step(result)
        account.pairs.append(self._state * self._finite.n_actions + self._number_of_action(action))
        self._arrive(state, info)
        account.steps += 1
        account.episode_return += reward
        cut = cut or account.steps - account.lengths >= account.max_steps
        if ended or cut:
            account.end_episode(ended)
        return result[0], result[1], ended, cut, info

    def _arrive(self, state: int, info: Any) -> None:
        self._state = state
        if (mask := self._finite.mask(info)) is not None and mask.any():
            self.available[state] = mask
