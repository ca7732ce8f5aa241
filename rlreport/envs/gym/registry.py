"""Make Gymnasium environments, with errors that say what to write instead."""

import inspect
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text import frozen_lake

from rlreport.envs.gym.wrappers import discretise
from rlreport.envs.tasks.maps import read_map
from rlreport.errors import InputError
from rlreport.support import validation

_PROBABILITIES = ("success_rate", "rainy_probability", "fickle_probability")


def make(id: str, max_steps: int | None = None, **options: Any) -> gymnasium.Env[Any, Any]:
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
) -> gymnasium.Env[Any, Any]:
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
    known = inspect.signature(creator).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        options = {
            validation.choice("option", name, known): value for name, value in options.items()
        }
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
