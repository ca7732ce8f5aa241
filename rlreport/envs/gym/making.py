"""Make Gymnasium environments, and wrap them: in bins, with a mask, or with options for `reset`."""

import inspect
import math
from bisect import bisect
from collections.abc import Mapping
from copy import deepcopy
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text import frozen_lake
from gymnasium.spaces import Box, Discrete

from rlreport.envs.gym.known import declared
from rlreport.envs.gym.spaces import check_api
from rlreport.envs.tasks.lake import read_map
from rlreport.errors import InputError
from rlreport.support import validation

Env = gymnasium.Env[Any, Any]

_PROBABILITIES = ("success_rate", "rainy_probability", "fickle_probability")


def make(id: str, max_steps: int | None = None, **options: Any) -> Env:
    """`gymnasium.make`, with the id and the options checked.

    Args:
        id: A registered id, in any letter case. `module:id` imports the module first.
        max_steps: The step limit. By default, the one that the id was registered with.
        **options: The environment's own options.

    Examples:
        >>> from rlreport import envs
        >>> envs.make("FrozenLake-v1", max_steps=200, map_name="8x8").observation_space
        Discrete(64)
        >>> envs.make("Taxi-v3")
        Traceback (most recent call last):
        rlreport.errors.InputError: 'Taxi-v3' is retired; use 'Taxi-v4'
    """
    limit = options.pop("max_episode_steps", None)
    limit = limit if max_steps is None else max_steps
    try:
        spec = _find(id)
        entry = spec.entry_point
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
        return gymnasium.make(
            spec.id,
            max_episode_steps=None if limit is None else validation.count("max_steps", limit),
            **_checked(creator, options),
        )
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{id} could not be made: {type(error).__name__}: {error}") from error


def cartpole(
    bins: int | tuple[int, int, int, int] = (3, 3, 6, 6), max_steps: int | None = None
) -> Env:
    """`CartPole-v1` with finite observations. It has no model, so learners run through `step`.

    The cart's position and speed and the pole's angle and speed are bounded to 2.4, 3, 0.21
    and 2 either side of 0, and each range is cut into equal bins.

    Args:
        bins: The number of bins for all four quantities, or for each.
        max_steps: The step limit, 500 by default.

    Examples:
        >>> from rlreport import envs
        >>> envs.cartpole(bins=(1, 1, 6, 12)).observation_space
        Discrete(72)
    """
    return discretise(make("CartPole-v1", max_steps), bins)


def known_options(function: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options, spelt as the function spells them. One that it does not take is an error."""
    known = inspect.signature(function).parameters
    if not known or any(each.kind is each.VAR_KEYWORD for each in known.values()):
        return dict(options)
    return {validation.choice("option", name, known): value for name, value in options.items()}


def _find(id: str) -> Any:
    module, _, name = id.strip().rpartition(":")
    if module:
        import_module(module)
    stem = name.casefold().rsplit("-v", 1)[0]
    versions = [
        spec
        for key, spec in gymnasium.registry.items()
        if key.casefold().rsplit("-v", 1)[0] == stem
    ]
    if versions and name.casefold() not in [spec.id.casefold() for spec in versions]:
        latest = max(versions, key=lambda spec: spec.version or 0)
        older = [f"{stem}-v{version}" for version in range(latest.version or 0)]
        fault = "is retired" if name.casefold() in older else "is not registered"
        raise InputError(f"{name!r} {fault}; use {latest.id!r}")
    return gymnasium.registry[validation.choice("environment", name, gymnasium.registry)]


def _checked(creator: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Refuse unknown options, and values that Gymnasium would take and misread."""
    known, options = inspect.signature(creator).parameters, known_options(creator, options)
    for name in options.keys() & known.keys():
        if isinstance(known[name].default, bool):
            validation.flag(name, options[name])
        if name in _PROBABILITIES:
            validation.fraction(name, options[name])
    if creator is frozen_lake.FrozenLakeEnv:
        if options.get("desc") is not None:
            options["desc"] = read_map(options["desc"])
        if options.get("map_name") is not None:
            options["map_name"] = validation.choice(
                "map_name", options["map_name"], frozen_lake.MAPS
            )
    return options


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
    names = declared(env, "quantities") or ()
    if len(names) != size:
        names = [f"Quantity {number}" for number in range(1, size + 1)]
    return Binned(env, list(map(_quantity, names, counts, lows, highs)))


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
        quantities: The `name`, `count` of bins, `low` and `high` of each quantity.
        edges: For each quantity, the values at which one bin gives way to the next.
    """

    def __init__(self, env: Env, quantities: list[dict[str, Any]]) -> None:
        super().__init__(env)
        self.quantities = quantities
        self.edges = [
            np.linspace(each["low"], each["high"], each["count"] + 1)[1:-1].tolist()
            for each in quantities
        ]
        self.observation_space = Discrete(math.prod(each["count"] for each in quantities))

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


def _quantity(name: str, count: int, low: Any, high: Any) -> dict[str, Any]:
    # Some environments write the largest float32 for a bound that they do not have.
    is_unbounded = any(isinstance(bound, float) and abs(bound) > 1e37 for bound in (low, high))
    if is_unbounded and count > 1:
        raise InputError(f"{name.lower()} of the observation is unbounded: give low and high")
    low, high = (
        (0, 0) if is_unbounded else (validation.finite("low", low), validation.finite("high", high))
    )
    if count > 1 and not low < high:
        raise InputError(f"low must be below high, but {name.lower()} has {low} and {high}")
    return {"name": name, "count": count, "low": low, "high": high}
