"""The public signature of a learner, and the checks of its settings."""

import inspect
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Any, Literal, get_args, get_origin

from numpy.typing import ArrayLike

from rlreport.errors import InputError
from rlreport.learning.budget import NEVER, budget
from rlreport.learning.schedules import Schedule
from rlreport.learning.world import Terms
from rlreport.support import validation
from rlreport.support.jit.structs import Struct

TABLES = ("Q", "V", "pi")
"""The tables of a world, which a box is handed if it has a parameter of that name."""

MAX_N = 100_000
"""The most steps that an n-step method may look ahead."""

_SHARED = {
    "episodes": (int | None, None),
    "steps": (int | None, None),
    "max_steps": (int | None, None),
    "seed": (int, 0),
    "initial": (float, 0.0),
    "checkpoints": (ArrayLike | None, None),
    "history": (bool, False),
    "exact_q": (ArrayLike | None, None),
}
_SCHEDULED = ("epsilon", "alpha")


def _look_ahead(name: str, value: object) -> int:
    return validation.at_most(name, validation.count(name, value), MAX_N)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "gamma": validation.fraction,
    "epsilon": validation.fraction,
    "target_epsilon": validation.fraction,
    "trace_decay": validation.fraction,
    "alpha": validation.step_size,
    "n": _look_ahead,
    "planning_steps": partial(validation.count, least=0),
}


def is_memory(parameter: Parameter) -> bool:
    """Whether a parameter asks for a new struct, such as an `Episode`."""
    wanted = parameter.annotation
    return parameter.name != "env" and isinstance(wanted, type) and Struct in wanted.__mro__


def own_settings(parameters: list[Parameter]) -> list[Parameter]:
    """The parameters of a box whose values come from its caller."""
    return [p for p in parameters if p.name not in ("env", *TABLES) and not is_memory(p)]


def public_signature(name: str, parameters: list[Parameter], result: type) -> inspect.Signature:
    """The environment, the settings of a box and their schedules, and the keywords that all share.

    Only the environment, the policy and gamma can be given by position.
    """
    names = [parameter.name for parameter in parameters]
    if names[:1] != ["env"] or not {"Q", "V"} & set(names):
        raise InputError(f"the parameters of {name} must begin with env, and include Q or V")
    first = [Parameter("env", Parameter.POSITIONAL_OR_KEYWORD, annotation=Any)]
    rest = []
    for parameter in own_settings(parameters):
        if parameter.name in _SHARED or parameter.kind not in _PLAIN:
            raise InputError(
                f"{name} cannot take {parameter}: give each setting a name of its own, and leave "
                f"{', '.join(_SHARED)} to the world"
            )
        if parameter.name in ("policy", "gamma") and parameter.default is Parameter.empty:
            first.append(parameter.replace(kind=Parameter.POSITIONAL_OR_KEYWORD))
        else:
            rest.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))
        if parameter.name in _SCHEDULED:
            added = f"final_{parameter.name}", f"{parameter.name}_decay"
            rest += [_keyword(key, float | None, None) for key in added if key not in names]
    rest += [_keyword(key, *about) for key, about in _SHARED.items()]
    return inspect.Signature(first + rest, return_annotation=result)


_PLAIN = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def _keyword(name: str, annotation: Any, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def checked(parameters: list[Parameter], given: dict[str, Any]) -> tuple[dict[str, Any], Terms]:
    """The values for the settings of a box, and the terms of its world."""
    unit, size = budget(given["episodes"], given["steps"])
    settings = {p.name: _setting(p, given[p.name]) for p in own_settings(parameters)}
    # A box that takes `epsilon_decay` or the like as its own setting does the decaying itself.
    added = {name: value for name, value in given.items() if name not in settings}
    schedules = {name: _schedule(name, settings.get(name), added, size) for name in _SCHEDULED}
    settings |= {name: schedule for name, schedule in schedules.items() if schedule.changes()}
    max_steps = given["max_steps"]
    return settings, Terms(
        by_steps=unit == "steps",
        budget=size,
        max_steps=None
        if max_steps is None
        else min(validation.count("max_steps", max_steps), NEVER),
        seed=validation.count("seed", given["seed"], least=0),
        initial=validation.finite("initial", given["initial"]),
        **schedules,
    )


def _setting(parameter: Parameter, value: Any) -> Any:
    if value is None and parameter.default is None:
        return None
    if get_origin(parameter.annotation) is Literal:
        return validation.choice(parameter.name, value, get_args(parameter.annotation))
    if parameter.name in _CHECKS:
        return _CHECKS[parameter.name](parameter.name, value)
    return value


def _schedule(name: str, first: float | None, given: dict[str, Any], size: int) -> Schedule:
    final, decay = f"final_{name}", f"{name}_decay"
    last = None if given.get(final) is None else _CHECKS[name](final, given[final])
    factor = None if given.get(decay) is None else validation.step_size(decay, given[decay])
    if first is None:
        if last is not None or factor is not None:
            raise InputError(f"{decay if last is None else final} needs an {name} to start from")
        return Schedule(0.0, 0.0, None, size)
    if factor is None:
        return Schedule(first, first if last is None else last, None, size)
    if last is not None and last > first:
        raise InputError(f"{decay} only lowers {name}, but {final} is above it: {last} > {first}")
    return Schedule(first, last or 0.0, factor, size)
