"""Settings that change during a run: epsilon and alpha."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast

from rlreport.support.jit.structs import Struct, StructType, read_field


class _NumberType(StructType):
    """A struct that compiled code takes for the float in its `value`."""

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.float64 else None

    def unify(self, context: Any, other: Any) -> Any:
        return types.float64 if isinstance(other, types.Float | types.Integer) else None


@lower_cast(_NumberType, types.Float)
def _as_float(context: Any, builder: Any, given: Any, wanted: Any, address: Any) -> Any:
    return read_field(context, builder, given, address, "value")


class Schedule(Struct, numba_base=_NumberType):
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
