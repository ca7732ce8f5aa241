"""Wrappers that give an environment finite observations, a binding mask or options for `reset`."""

import math
from bisect import bisect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from rlreport.envs.gym.known import declared
from rlreport.envs.gym.spaces import check_api
from rlreport.errors import InputError
from rlreport.support import validation

Env = gymnasium.Env[Any, Any]


def discretise(env: Env, bins: Any, low: Any = None, high: Any = None) -> Env:
    """An environment whose `Box` observations are put into equal bins and numbered row-major.

    A value past either bound falls in the outermost bin.

    Args:
        env: An environment whose observation space is a `Box`.
        bins: The number of bins for all quantities, or for each. With 1, a quantity is ignored.
        low: The lower bound of all quantities, or of each. By default, that of the space.
            CartPole's speeds have none, so its defaults are 2.4, 3, 0.21 and 2 either side of 0.
        high: The upper bound, likewise.

    Examples:
        >>> from rlreport import envs
        >>> envs.discretise(envs.make("MountainCar-v0"), bins=(12, 10)).observation_space
        Discrete(120)
    """
    check_api(env)
    if not isinstance(space := env.observation_space, Box):
        raise InputError(f"bins are for a Box of observations, not for {space}")
    size = space.low.size
    counts = [validation.count("bins", count) for count in _each("bins", bins, size)]
    validation.table_size(math.prod(counts), 1)
    own_low, own_high = declared(env, "bounds") or (space.low, space.high)
    if np.size(own_low) != size:  # A wrapper has changed the observations that those bound.
        own_low, own_high = space.low, space.high
    lows = _each("low", own_low if low is None else low, size)
    highs = _each("high", own_high if high is None else high, size)
    return Binned(env, list(map(_edges, range(size), counts, lows, highs)))


def with_action_mask(env: Env, obey: bool = True) -> Env:
    """The environment with its `info["action_mask"]` taken as binding, or with it ignored.

    A mask is binding by default. Taxi's is the exception: it is only advice unless you ask.

    Examples:
        >>> from rlreport import envs
        >>> taxi = envs.from_gymnasium(envs.with_action_mask(envs.make("Taxi-v4")))
        >>> taxi.available[1].tolist()
        [True, False, True, False, True, False]
    """
    check_api(env)
    wrapped: Env = gymnasium.Wrapper(env)
    wrapped.metadata = env.metadata | {"mask_is_advice": not validation.flag("obey", obey)}
    return wrapped


def with_reset_options(env: Env, options: Mapping[str, Any]) -> Env:
    """The environment with `options` passed to every `reset`.

    Examples:
        >>> from rlreport import envs
        >>> env = envs.with_reset_options(envs.make("CartPole-v1"), {"low": 0.0, "high": 0.0})
        >>> env.reset()[0].tolist()
        [0.0, 0.0, 0.0, 0.0]
    """
    check_api(env)
    if not isinstance(options, Mapping):
        raise InputError(f"the options of reset must be names with values, not {options!r}")
    return ResetOptions(env, dict(options))


class Binned(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Observations in bins. Gymnasium's own wrapper refuses an unbounded space and is slower.

    Attributes:
        edges: For each quantity, the values at which one bin gives way to the next.
    """

    def __init__(self, env: Env, edges: list[list[float]]) -> None:
        super().__init__(env)
        self.edges = edges
        self.observation_space = Discrete(math.prod(len(inner) + 1 for inner in edges))

    def observation(self, observation: Any) -> int:
        """The number of the observation's bin."""
        number = 0
        for edges, value in zip(self.edges, np.ravel(observation).tolist(), strict=True):
            number = number * (len(edges) + 1) + bisect(edges, value)
        return number


class ResetOptions(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Passes the same options to every `reset`."""

    initial_state_distrib = None
    """The options may move the start, so the inner environment's own statement is hidden."""

    def __init__(self, env: Env, options: dict[str, Any]) -> None:
        super().__init__(env)
        self.options = options

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Start an episode. Options given here are added to the wrapper's."""
        return self.env.reset(seed=seed, options=deepcopy(self.options) | (options or {}))


def _each(name: str, value: Any, size: int) -> list[Any]:
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist()
    values = list(value) if isinstance(value, list | tuple) else [value] * size
    if len(values) != size:
        raise InputError(f"{name} must be one number or {size}, not {value!r}")
    return values


def _edges(quantity: int, count: int, low: Any, high: Any) -> list[float]:
    if count == 1:
        return []
    # Some environments write the largest float32 for a bound that they do not have.
    if any(isinstance(bound, float) and abs(bound) > 1e37 for bound in (low, high)):
        raise InputError(f"quantity {quantity} of the observation is unbounded: give low and high")
    if not validation.finite("low", low) < validation.finite("high", high):
        raise InputError(f"low must be below high, but quantity {quantity} has {low} and {high}")
    return np.linspace(low, high, count + 1)[1:-1].tolist()
