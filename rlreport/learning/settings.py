"""A learner's settings: its public signature, their checks, and those that change during a run.

A setting is checked by its annotation: a `Literal`, or `Annotated[type, check]`, where
`check(name, value)` returns the clean value.
"""

import inspect
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from inspect import Parameter
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from rlreport.errors import InputError
from rlreport.learning.budget import NEVER, budget
from rlreport.support import validation
from rlreport.support.jit.structs import Struct

TABLES = ("Q", "V", "pi")
"""The tables of a world, which a box is handed if it has a parameter of that name."""


def _count_between(least: int, most: int, name: str, value: object) -> int:
    return validation.at_most(name, validation.count(name, value, least), most)


Fraction = Annotated[float, validation.fraction]
"""The annotation of a setting that is a number from 0 to 1."""

LookAhead = Annotated[int, partial(_count_between, 1, 100_000)]
"""The annotation of a setting that is a whole number from 1 to 100,000."""

Repeats = Annotated[int, partial(_count_between, 0, 1_000_000)]
"""The annotation of a setting that is a whole number from 0 to 1,000,000."""

_StepSize = Annotated[float, validation.step_size]
_BY_NAME: dict[str, Any] = {"gamma": Fraction, "epsilon": Fraction, "alpha": _StepSize}
"""The settings that mean the same in every box, whatever it annotates them with."""

_SCHEDULED = ("epsilon", "alpha")
_SHARED = {
    "episodes": (int | None, None),
    "steps": (int | None, None),
    "max_steps": (int | None, None),
    "seed": (int, 0),
    "initial": (Annotated[float, validation.finite], 0.0),
    "checkpoints": (ArrayLike | None, None),
    "history": (bool, False),
    "exact_q": (ArrayLike | None, None),
}
_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


class Schedule(Struct, acts_as_number=True):
    """A setting that acts as a number in a learner's arithmetic, and that the world moves along.

    With a `factor` it shrinks by that after each episode, down to `last`. Without one it goes in
    a straight line from `first` to `last`, which the last of the budget's `size` units uses.
    """

    def __init__(self, first: float, last: float, factor: float | None, size: int) -> None:
        self.value, self.first, self.last = first, first, last
        self.factor = 1.0 if factor is None else factor
        self.slope = (last - first) / max(size - 1, 1) if factor is None else 0.0
        self.size, self.episodes = size, 0

    def changes(self) -> bool:
        """Whether the value ever differs from the first."""
        return self.slope != 0 or self.factor != 1

    def advance(self, spent: int, episodes: int) -> None:
        """Take the value that holds after this much of the budget, and this many episodes."""
        if self.slope != 0:
            self.value = self.last if spent >= self.size - 1 else self.first + self.slope * spent
        elif episodes > self.episodes:
            shrunk = self.value * self.factor
            self.value = shrunk if shrunk > self.last else self.last
            self.episodes = episodes

    def __float__(self) -> float:
        return self.value

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.value, dtype)

    def __repr__(self) -> str:
        return f"Schedule(now {self.value})"


def _act_as_a_number(name: str, operation: Callable[..., Any]) -> None:
    setattr(Schedule, f"__{name}__", lambda self, *other: operation(self.value, *other))
    setattr(Schedule, f"__r{name}__", lambda self, other: operation(other, self.value))


for _name in ("add", "sub", "mul", "truediv", "pow", "neg", "lt", "le", "gt", "ge", "eq", "ne"):
    _act_as_a_number(_name, getattr(operator, _name))


@dataclass(frozen=True)
class RunSettings:
    """What the caller of a learner asks of its world."""

    by_steps: bool
    budget: int
    max_steps: int | None
    seed: int
    initial: float
    epsilon: Schedule
    alpha: Schedule

    def seeds(self) -> list[int]:
        """Separate seeds for the environment, the learner, ties and the global generators."""
        return [
            word >> 1 for word in struct.unpack("<4Q", sha256(str(self.seed).encode()).digest())
        ]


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
        if parameter.name in _SHARED or parameter.kind not in _NAMED:
            raise InputError(
                f"{name} cannot take {parameter}: give each setting a name of its own, and leave "
                f"{', '.join(_SHARED)} to the world"
            )
        annotation = _annotation(parameter)
        if parameter.name in ("policy", "gamma") and parameter.default is Parameter.empty:
            first.append(Parameter(parameter.name, first[0].kind, annotation=annotation))
        else:
            rest.append(_keyword(parameter.name, annotation, parameter.default))
        if parameter.name in _SCHEDULED:
            added = {f"final_{parameter.name}": annotation, f"{parameter.name}_decay": _StepSize}
            rest += [_keyword(key, added[key], None) for key in added if key not in names]
    rest += [_keyword(key, *about) for key, about in _SHARED.items()]
    return inspect.Signature(first + rest, return_annotation=result)


def _annotation(parameter: Parameter) -> Any:
    """What a setting is checked by. Of `Fraction | None` it is `Fraction`."""
    written = parameter.annotation
    if type(None) in get_args(written) and get_origin(get_args(written)[0]) is Annotated:
        written = get_args(written)[0]
    return _BY_NAME.get(parameter.name, written)


def _keyword(name: str, annotation: Any, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def checked(
    signature: inspect.Signature, own: list[str], given: dict[str, Any]
) -> tuple[dict[str, Any], RunSettings]:
    """The clean values of a box's `own` settings, and the settings of its world."""
    unit, size = budget(given["episodes"], given["steps"])
    clean = {name: _setting(p, given[name]) for name, p in signature.parameters.items()}
    values = {name: clean[name] for name in own}
    # A box that takes `epsilon_decay` or the like as its own setting does the decaying itself.
    added = {name: value for name, value in clean.items() if name not in own}
    schedules = {name: _schedule(name, values.get(name), added, size) for name in _SCHEDULED}
    values |= {name: schedule for name, schedule in schedules.items() if schedule.changes()}
    if (max_steps := given["max_steps"]) is not None:
        max_steps = min(validation.count("max_steps", max_steps), NEVER)
    seed = validation.count("seed", given["seed"], least=0)
    by_steps = unit == "steps"
    return values, RunSettings(by_steps, size, max_steps, seed, clean["initial"], **schedules)


def _setting(parameter: Parameter, value: Any) -> Any:
    origin = get_origin(parameter.annotation)
    if origin is None or (value is None and parameter.default is None):
        return value
    if origin is Literal:
        options = get_args(parameter.annotation)
        if value in options:
            return value
        return validation.choice(parameter.name, value, map(str, options))
    if origin is Annotated and callable(check := get_args(parameter.annotation)[1]):
        return check(parameter.name, value)
    return value


def _schedule(name: str, first: float | None, given: dict[str, Any], size: int) -> Schedule:
    final, decay = f"final_{name}", f"{name}_decay"
    last, factor = given.get(final), given.get(decay)
    if first is None:
        if last is not None or factor is not None:
            raise InputError(f"{decay if last is None else final} needs an {name} to start from")
        return Schedule(0.0, 0.0, None, size)
    if factor is None:
        return Schedule(first, first if last is None else last, None, size)
    if last is not None and last > first:
        raise InputError(f"{decay} only lowers {name}, but {final} is above it: {last} > {first}")
    return Schedule(first, last or 0.0, factor, size)
