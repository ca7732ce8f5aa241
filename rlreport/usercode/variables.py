"""Look at the variables of running code, from a function that it has called."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from rlreport.usercode.bytecode import is_users_code, methods_of

_DEPTH, _SMALL = 3, 32
"""How many attributes deep to look, and the longest list or dict whose items are looked at."""


class Variable(NamedTuple):
    """A place that holds a value: a local or global variable, an attribute, or an item."""

    holder: Any
    key: Any
    name: str

    def get(self) -> Any:
        """The value that it holds now, or `None` if it has gone."""
        holder = self.holder.f_locals if isinstance(self.holder, FrameType) else self.holder
        try:
            return holder[self.key]
        except LookupError:
            return None


def callers(frame: FrameType | None, outermost: FrameType | None = None) -> list[FrameType]:
    """A frame and those that called it, innermost first, up to but without `outermost`."""
    frames = []
    while frame is not None and frame is not outermost:
        frames.append(frame)
        frame = frame.f_back
    return frames


def variables(frames: list[FrameType]) -> list[Variable]:
    """The variables of these frames, the user's globals, and the attributes of the user's objects.

    Those of the outermost frame, which lives longest, come first.
    """
    found: list[Variable] = []
    seen: set[int] = set()
    for frame in reversed(frames):
        if frame.f_locals is not frame.f_globals:
            found += _inside(frame, dict(frame.f_locals), "", seen, _DEPTH)
        if is_users_code(frame.f_code) and id(frame.f_globals) not in seen:
            seen.add(id(frame.f_globals))
            # Jupyter keeps earlier results in names that start with an underscore.
            public = {name: v for name, v in frame.f_globals.items() if not name.startswith("_")}
            found += _inside(frame.f_globals, public, "", seen, _DEPTH)
    return found


def may_be_table(value: Any) -> bool:
    """Whether a value is an array of numbers, a DataFrame, a list or a dict."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and value.dtype.kind in "fi"
    return isinstance(value, list | dict) or type(value).__name__ == "DataFrame"


def _inside(
    holder: Any, items: Mapping[Any, Any], name: str, seen: set[int], depth: int
) -> Iterator[Variable]:
    for key, value in items.items():
        variable = Variable(holder, key, key if isinstance(key, str) else name)
        yield variable
        if not depth or id(value) in seen or isinstance(value, int | float | str | np.ndarray):
            continue
        seen.add(id(value))
        if type(value) is dict and len(value) <= _SMALL:
            settings = {k: v for k, v in value.items() if isinstance(k, str) and k.isidentifier()}
            yield from _inside(value, settings, variable.name, seen, depth - 1)
        elif isinstance(value, list | tuple) and len(value) <= _SMALL:
            tables = {i: v for i, v in enumerate(value) if _is_whole_table(v, value)}
            yield from _inside(value, tables, variable.name, seen, 0)
        elif _has_users_attributes(value):
            yield from _inside(vars(value), dict(vars(value)), "", seen, depth - 1)


def _is_whole_table(item: Any, items: Any) -> bool:
    """Whether an item of a list is an array of its own, and not one row of the list."""
    return isinstance(item, np.ndarray) and (item.ndim > 1 or len(set(map(type, items))) > 1)


def _has_users_attributes(value: Any) -> bool:
    kind = type(value)
    is_ours = kind.__module__.startswith("rlreport.")
    is_record = kind.__name__.endswith("Namespace") or (is_dataclass(kind) and not is_ours)
    return (is_record or bool(methods_of(kind))) and hasattr(value, "__dict__")
