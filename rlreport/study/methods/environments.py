"""The Gymnasium environments that a user's learner is handed. Each keeps up an `Account`."""

from bisect import bisect
from collections import Counter
from copy import deepcopy
from functools import lru_cache
from operator import index
from typing import Any

import gymnasium
import numpy as np

from rlreport.envs.gym.spaces import Finite
from rlreport.envs.simulator import ModelEnv
from rlreport.mdp import MDP, Bools, Ints, spaces
from rlreport.study.methods.account import Account


class RecordedModel(ModelEnv):
    """A model as an environment.

    One call both samples and records, and `info["action_mask"]` is read-only in place of a copy,
    because a wrapper around `ModelEnv.step` would make a plain Q-learning loop a third slower.
    """

    def __init__(self, model: MDP, account: Account) -> None:
        super().__init__(model, account.max_steps)
        if self._masks is not None:
            self._masks.flags.writeable = False
        self._account = account
        self._played = _played_pairs(model)
        self._visits = [0] * (model.n_states * model.n_actions)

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
        try:
            pair, bounds, moves = self._played[self.s][index(action)]
        except (KeyError, TypeError):
            pair, bounds, moves = self._look_up(action)
        chosen = bisect(bounds, self.np_random.random()) if bounds else 0
        probability, self.s, reward, ended, observation, mask = moves[chosen]
        self._visits[pair] += 1
        account.steps = steps = account.steps + 1
        account.episode_return += reward
        cut = steps >= account.cut_at
        if ended or cut:
            account.end_episode(ended)
        if self._must_copy:
            observation = deepcopy(observation)
        if mask is None:
            return observation, reward, ended, cut, {"prob": probability}
        return observation, reward, ended, cut, {"prob": probability, "action_mask": mask}

    def visits(self) -> Ints:
        """How often each action was taken in what each state shows, `[s, a]`."""
        counts = np.reshape(self._visits, (-1, self.nA))
        if (shown := self.model.observation) is None:
            return counts
        pooled = np.zeros((self.model.n_observations, self.nA), counts.dtype)
        np.add.at(pooled, shown, counts)
        return pooled[shown]

    def available(self) -> Bools:
        """Whether each action can be taken, `[s, a]`."""
        return self.model.available

    def _look_up(self, action: Any) -> tuple[int, list[float], list[Any]]:
        """The outcomes of an action that is new in this state."""
        number = self._number(action)
        pair = self.s * self.nA + number
        found = pair, *(self._moves.get(pair) or self._load(pair))
        if spaces.is_plain(self.action_space):
            self._played.setdefault(self.s, {})[number] = found
        return found


@lru_cache(maxsize=1)
def _played_pairs(model: MDP) -> dict[int, dict[int, Any]]:
    """The outcomes by state and action, as far as they have been read. Runs share them."""
    return {}


class RecordedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment that has no model."""

    def __init__(self, env: gymnasium.Env[Any, Any], account: Account) -> None:
        super().__init__(env)
        self._account, self._finite = account, Finite(env)
        plain = spaces.is_plain(env.action_space)
        self._number_of_action: Any = int if plain else spaces.numbering(env.action_space)
        self._visits: Counter[tuple[int, int]] = Counter()
        self._available = np.ones((self._finite.n_states, self._finite.n_actions), bool)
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
        self._visits[self._state, self._number_of_action(action)] += 1
        self._arrive(state, info)
        account.steps += 1
        account.episode_return += reward
        cut = cut or account.steps >= account.cut_at
        if ended or cut:
            account.end_episode(ended)
        return result[0], result[1], ended, cut, info

    def visits(self) -> Ints:
        """How often each action was taken, `[observation, a]`."""
        counts = np.zeros(self._available.shape, np.int64)
        for pair, count in self._visits.items():
            counts[pair] = count
        return counts

    def available(self) -> Bools:
        """Whether each action can be taken, as far as the masks in `info` have shown."""
        return self._available

    def _arrive(self, state: int, info: Any) -> None:
        self._state = state
        if (mask := self._finite.mask(info)) is not None and mask.any():
            self._available[state] = mask
