"""Read a Gymnasium environment's observations, actions and results as numbers from 0."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from rlreport.envs.gym.known import declared
from rlreport.errors import InputError
from rlreport.mdp import Bools, spaces
from rlreport.support import validation

_OLD_API = (
    "That is the API of the old `gym` package. For Gymnasium: subclass gymnasium.Env; write "
    "`def reset(self, *, seed=None, options=None)`, call `super().reset(seed=seed)` in it and "
    "return `observation, {}`; and have step return `observation, reward, done, False, info`"
)


class Finite:
    """An environment's states and actions as the rows and columns of a table.

    Attributes:
        n_states: The number of observations.
        n_actions: The number of actions.
        max_steps: The tightest limit that a `TimeLimit` or `as_gymnasium` sets, if any.
        uses_mask: Whether an `info["action_mask"]` says which actions are available.
        limit_is_success: Whether lasting until the step limit is the aim of the task.
        action: The environment's action with a given number.

    Examples:
        >>> import gymnasium
        >>> from rlreport.envs.gym.spaces import Finite
        >>> finite = Finite(gymnasium.make("Blackjack-v1"))
        >>> finite.n_states, finite.state((13, 2, 1))
        (704, 291)
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        check_api(env)
        self.n_states = spaces.size(getattr(env, "observation_space", None))
        self.n_actions = spaces.size(getattr(env, "action_space", None), "action")
        validation.table_size(self.n_states, self.n_actions)
        limits = [
            layer._max_episode_steps
            for layer in layers(env)
            if isinstance(layer, gymnasium.wrappers.TimeLimit)
        ]
        if limit := getattr(env.unwrapped, "truncates_at", None):
            limits.append(limit)
        self.max_steps: int | None = min(limits, default=None)
        self.uses_mask = not declared(env, "mask_is_advice")
        self.limit_is_success = bool(declared(env, "limit_is_success"))
        self._observations = env.observation_space
        self._number = spaces.numbering(env.observation_space)
        self.action: Callable[[int], Any] = spaces.elements(env.action_space).__getitem__

    def state(self, observation: Any) -> int:
        """The number of an observation. One outside the space is an error."""
        try:
            return self._number(observation)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"the environment gave the observation {observation!r}, "
                f"which is not in its observation space, {self._observations}"
            ) from None

    def reset(self, result: Any) -> tuple[int, Any]:
        """Check what `reset` returned, and give `(state, info)`."""
        if not (isinstance(result, tuple) and len(result) == 2 and _is_info(result[1])):
            raise InputError(f"reset must return (observation, info), not {result!r}. {_OLD_API}")
        return self.state(result[0]), result[1]

    def step(self, result: Any) -> tuple[int, float, bool, bool, Any]:
        """Check what `step` returned, and give `(state, reward, terminated, truncated, info)`."""
        try:
            observation, reward, ended, cut, info = result
            is_usable = math.isfinite(reward)
        except (TypeError, ValueError):
            is_usable = False
        if not is_usable:
            message = (
                "step must return (observation, reward, terminated, truncated, info) with a finite "
                f"reward, not {result!r}"
            )
            if isinstance(result, tuple | list) and len(result) == 4:
                message += f". {_OLD_API}"
            raise InputError(message)
        return self.state(observation), float(reward), bool(ended), bool(cut), info

    def mask(self, info: Any) -> Bools | None:
        """The available actions, or `None` if `info` has no mask or the mask is only advice."""
        if not (self.uses_mask and info) or (given := info.get("action_mask")) is None:
            return None
        mask = np.asarray(given)
        if mask.shape != (self.n_actions,) or mask.dtype.kind not in "biuf":
            raise InputError(
                f'info["action_mask"] must hold a 0 or a 1 for each of the {self.n_actions} '
                f"actions, not {given!r}"
            )
        return mask != 0


def check_api(env: Any) -> None:
    """Refuse anything but a Gymnasium environment, and say what to write instead."""
    if not isinstance(env, gymnasium.Env):
        message = f"env must be a Gymnasium environment, not {type(env).__name__}"
        if isinstance(env, Mapping | list):
            message += "; for a bare table P[state][action], use MDP.from_table(P, start)"
        elif hasattr(env, "num_envs"):
            message = (
                f"env is a vector of {env.num_envs} environments, but a tabular method takes one: "
                "use gymnasium.make in place of make_vec"
            )
        elif isinstance(env, type):
            message = f"env is the class {env.__name__}; call it to make an environment"
        elif hasattr(env, "reset") and hasattr(env, "step"):
            message += f", which does not subclass gymnasium.Env. {_OLD_API}"
        raise InputError(message)
    for layer in layers(env):
        try:
            inspect.signature(layer.reset).bind_partial(seed=0)
        except TypeError:
            raise InputError(f"{type(layer).__name__}.reset takes no seed. {_OLD_API}") from None


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, and then the environment itself."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def seed_spaces(env: Any, seed: int) -> None:
    """Seed the spaces of an environment and of its wrappers, which `reset` leaves alone."""
    pairs = [(layer.action_space, layer.observation_space) for layer in layers(env)]
    distinct = {id(space): space for pair in pairs for space in pair}
    for offset, space in enumerate(distinct.values()):
        space.seed(seed + offset)


def _is_info(info: Any) -> bool:
    return info is None or isinstance(info, Mapping)
