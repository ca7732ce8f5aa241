"""The keys of an `[envs]` table, each with the check that cleans its value."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from rlreport.errors import InputError
from rlreport.study.reproduced import PUBLISHED_TASKS
from rlreport.study.values import (
    Check,
    anything,
    axes,
    each,
    flag,
    one_of,
    or_none,
    path,
    table,
    text,
    typed,
    whole,
)
from rlreport.support import validation


def _rewards(name: str, value: Any) -> list[float]:
    if not isinstance(value, list) or len(value) != 3:
        raise InputError(f"{name} must be three numbers, [goal, hole, step], not {value!r}")
    return [validation.finite(name, item) for item in value]


def _map_seed(name: str, value: Any) -> int | str:
    return validation.choice(name, value, ["run"]) if isinstance(value, str) else whole(name, value)


def _bins(name: str, value: Any) -> int | list[int]:
    if isinstance(value, list):
        return [validation.count(name, count) for count in value]
    return validation.count(name, value)


def _bins_axis(name: str, value: Any) -> list[Any]:
    try:
        return each(_bins)(name, value)
    except InputError as error:
        raise InputError(
            f"{error}. A list of numbers is an axis; write [[3, 3, 6, 6]] for one grid with a "
            "number of bins for each quantity"
        ) from None


def _bounds(name: str, value: Any) -> float | list[float]:
    if isinstance(value, list):
        return [validation.finite(name, bound) for bound in value]
    return validation.finite(name, value)


def _model(name: str, value: Any) -> str:
    written = path(name, value)
    return (
        written if ":" in written else validation.choice(name, written, ["approximate", "sampled"])
    )


SOURCES = ("id", "task", "map", "map_file", "size", "arrays", "function")

_LAKES = ("map", "map_file", "size")

ONLY_WITH: dict[str, Iterable[str]] = {
    "options": ("id", "task", "function"),
    "reset_options": ("id", "function"),
    "action_mask": ("id", "function"),
    "model": ("id", "function"),
    "model_steps": ("model",),
    "model_seed": ("model",),
    "bins": ("id",),
    "low": ("bins",),
    "high": ("bins",),
    "axes": ("arrays",),
    "terminal_reward": ("arrays",),
    "slippery": _LAKES,
    "rewards": _LAKES,
    "holes": _LAKES,
    "size": ("size",),
    "map_seed": ("size",),
    "frozen": ("size",),
}


def suits(key: str, env: dict[str, Any]) -> bool:
    """Whether a key means anything for the source of this environment."""
    return any(source in env for source in ONLY_WITH.get(key, SOURCES))


ENV_AXES = axes(
    {
        "size": partial(validation.count, least=2),
        "map_seed": _map_seed,
        "frozen": validation.step_size,
        "slippery": flag,
        "holes": one_of("end", "restart"),
        "max_steps": or_none("none", validation.count),
        "endless": flag,
        "start": whole,
        "action_mask": flag,
        "model_steps": validation.count,
        "model_seed": whole,
    }
) | {"bins": _bins_axis}

ENV: dict[str, Check] = ENV_AXES | {
    "title": text,
    "id": text,
    "task": text,
    "low": _bounds,
    "high": _bounds,
    "model": _model,
    "axes": one_of("ass", "sas"),
    "terminal_reward": one_of("paid", "ignored"),
    "reset_options": table,
    "timeout": validation.positive,
    "map": typed(list | str, "a list of rows, or one text with a row on each line"),
    "map_file": path,
    "arrays": path,
    "function": path,
    "options": table,
    "rewards": _rewards,
    "evaluation_episodes": validation.count,
    "published": one_of(*PUBLISHED_TASKS),
}

OPTION_AXIS = each(anything)
