"""A model as a Gymnasium environment, for algorithms written against `reset` and `step`."""

from bisect import bisect
from copy import deepcopy
from functools import cached_property
from itertools import accumulate
from operator import index
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

from rlreport.envs.gym.known import map_attributes
from rlreport.errors import InputError
from rlreport.mdp import MDP, Outcome, spaces
from rlreport.support import validation

_PLAYED: WeakKeyDictionary[MDP, dict[int, dict[int, Any]]] = WeakKeyDictionary()
"""Each model's outcomes by state and action, as far as they have been read. Runs share them."""


def as_gymnasium(mdp: MDP, max_steps: int | None = None, seed: int | None = None) -> "ModelEnv":
    """A Gymnasium environment that samples a model, several times faster than Gymnasium's own.

    Observations and actions are those of the environment that the model came from, and otherwise
    their numbers. Where actions differ by state, `info["action_mask"]` says which are available,
    `P` leaves the others out, and to take one is an error.

    Args:
        mdp: The model.
        max_steps: The step at which an episode is truncated. By default, the model's own limit.
        seed: Seeds the environment and its spaces, for code that calls `reset` with no seed.

    Examples:
        >>> from rlreport import envs
        >>> env = envs.as_gymnasium(envs.frozen_lake(["SG"]))
        >>> env.reset(seed=0)
        (0, {'prob': 1.0})
        >>> env.step(2)
        (1, 100.0, True, False, {'prob': 1.0})
    """
    return ModelEnv(mdp, max_steps, seed)


class ModelEnv(gymnasium.Env[Any, Any]):
    """The environment that `as_gymnasium` makes.

    Attributes:
        model: The model that it samples.
        truncates_at: The step at which it truncates an episode, or `None`.
        s: The number of the present state. As in Gymnasium's own tasks, it may be set.
        pair: The number, `s * nA + a`, of the state and action of the last step.
        initial_state_distrib: The probability of starting in each state.
        nS: The number of states.
        nA: The number of actions.

    A lake, Cliff and Taxi also have what Gymnasium's have for reading the map, such as `desc`.
    """

    copies_masks = True
    """If false, `step` gives read-only action masks, which is quicker."""

    def __init__(self, mdp: MDP, max_steps: int | None = None, seed: int | None = None) -> None:
        if not isinstance(mdp, MDP):
            raise InputError(f"as_gymnasium takes an MDP, not {type(mdp).__name__}")
        self.model, self.initial_state_distrib = mdp, mdp.start
        self.nS, self.nA = mdp.n_states, mdp.n_actions
        for name, value in map_attributes(mdp.layout).items():
            setattr(self, name, value)
        self.truncates_at = validation.count("max_steps", max_steps) if max_steps else mdp.max_steps
        self.spec = EnvSpec("Model-v0", f"{__name__}:ModelEnv", max_episode_steps=self.truncates_at)
        self.spec.kwargs = {"mdp": mdp}
        self.observation_space = Discrete(mdp.n_observations)
        self.action_space = _QuickDiscrete(mdp.n_actions)
        self._masks = None if mdp.available.all() else mdp.available.astype(np.int8)
        self._number_of_action: Any = index
        self.metadata = {"render_modes": [], "mask_is_advice": self._masks is None}
        if mdp.origin:
            self.observation_space = deepcopy(mdp.origin.observation_space)
            if not spaces.is_plain(mdp.origin.action_space):
                self.action_space = deepcopy(mdp.origin.action_space)
                self._number_of_action = spaces.numbering(self.action_space)
            if self._masks is None and mdp.origin.advice is not None:
                self._masks = mdp.origin.advice.astype(np.int8)
        if self._masks is not None:
            self._masks.flags.writeable = False

        shown = spaces.elements(self.observation_space)
        self._shown = shown if mdp.observation is None else [shown[o] for o in mdp.observation]
        self._must_copy = _is_mutable(shown[0])
        self._starts = np.flatnonzero(mdp.start).tolist()
        self._start_bounds = _bounds(mdp.start[self._starts].tolist())
        self._played = _PLAYED.setdefault(mdp, {})
        self.pair = -1
        self._steps = 0
        self.s: Any = None
        if seed is not None:
            super().reset(seed=validation.count("seed", seed, least=0))
            # Spaces seeded alike would draw the very numbers that decide the outcomes.
            self.action_space.seed(int(self.np_random.integers(2**31)))
            self.observation_space.seed(int(self.np_random.integers(2**31)))

    @cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """`P[s][a]` lists (probability, next state, reward, terminated), all by number."""
        return {
            state: {
                action: self._outcomes(state * self.nA + action)
                for action in np.flatnonzero(available).tolist()
            }
            for state, available in enumerate(self.model.available)
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return `(observation, info)`."""
        super().reset(seed=seed)
        self.s = self._starts[bisect(self._start_bounds, self.np_random.random())]
        self._steps = 0
        info: dict[str, Any] = {"prob": 1.0}
        if self._masks is not None:
            info["action_mask"] = self._masks[self.s].copy()
        return deepcopy(self._shown[self.s]) if self._must_copy else self._shown[self.s], info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action, and return `(observation, reward, terminated, truncated, info)`."""
        try:
            self.pair, bounds, moves = self._played[self.s][self._number_of_action(action)]
        except (LookupError, TypeError, ValueError):
            self.pair, bounds, moves = self._load(action)
        chosen = bisect(bounds, self.np_random.random()) if bounds else 0
        probability, self.s, reward, ended, observation, mask = moves[chosen]
        self._steps += 1
        cut = self.truncates_at is not None and self._steps >= self.truncates_at
        if self._must_copy:
            observation = deepcopy(observation)
        if mask is None:
            return observation, reward, ended, cut, {"prob": probability}
        mask = mask.copy() if self.copies_masks else mask
        return observation, reward, ended, cut, {"prob": probability, "action_mask": mask}

    def render(self) -> None:
        """Show nothing, as Gymnasium's tasks do when they have no `render_mode`."""

    def _load(self, action: Any) -> tuple[int, list[float], list[Any]]:
        """Read a pair's outcomes when it is first played: a large model is mostly never played."""
        if self.s is None:
            raise gymnasium.error.ResetNeeded("Cannot call env.step() before calling env.reset()")
        number = self._number(action)
        if not (outcomes := self._outcomes(pair := self.s * self.nA + number)):
            raise InputError(
                f"step got an action that is not available: {self.model.describe_pair(pair)}; "
                'choose among those for which info["action_mask"] is 1'
            )
        moves = []
        for probability, successor, reward, ended in outcomes:
            mask = None if self._masks is None else self._masks[successor]
            moves.append((probability, successor, reward, ended, self._shown[successor], mask))
        found = pair, _bounds([move[0] for move in moves]), moves
        self._played.setdefault(self.s, {})[number] = found
        return found

    def _number(self, action: Any) -> int:
        """The action's number. As in Gymnasium's tasks, 2.0 will do for action 2."""
        try:
            number: int = self._number_of_action(action)
        except (LookupError, TypeError, ValueError):
            is_float = self._number_of_action is index and isinstance(action, float | np.floating)
            number = int(action) if is_float and float(action).is_integer() else -1
        if not 0 <= number < self.nA:
            raise InputError(f"step got the action {action!r}, which is not in {self.action_space}")
        return number

    def _outcomes(self, pair: int) -> list[Outcome]:
        mdp = self.model
        span = slice(mdp.offsets[pair], mdp.offsets[pair + 1])
        columns = mdp.probability, mdp.successor, mdp.reward, mdp.ended
        return list(zip(*(column[span].tolist() for column in columns), strict=True))


class _QuickDiscrete(Discrete):  # type: ignore[type-arg]
    """`Discrete`, with a quicker `sample`: exploring agents call it at nearly every step."""

    def __init__(self, n: int) -> None:
        super().__init__(n)
        self._elements = list(np.arange(n, dtype=np.int64))

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            return self._elements[int(self.np_random.random() * len(self._elements))]
        return super().sample(mask, probability)


def _bounds(probabilities: list[float]) -> list[float]:
    """Where a uniform draw passes from each outcome to the next."""
    return list(accumulate(probabilities[:-1]))


def _is_mutable(observation: Any) -> bool:
    if isinstance(observation, tuple):
        return any(map(_is_mutable, observation))
    return not isinstance(observation, int)
