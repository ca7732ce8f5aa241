"""Compile a learner's function, ours or a user's.

Numba takes the value of each global variable once, and never looks again. So a user's function is
compiled as a copy, together with copies of the functions that it calls, for each `key` anew.
"""

import builtins
import math
import random
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.cpython import randomimpl
from numba.extending import intrinsic

from rlreport.support.jit import compiling
from rlreport.support.jit.compiling import NotCompilableError
from rlreport.support.jit.structs import Struct, array_type

Types = tuple[Any, ...]
"""Numba's type of each argument."""

DRAWS = {
    id(value): f"{module.__name__}:{name}"
    for module in (random, np.random)
    for name in module.__all__
    if callable(value := getattr(module, name)) and not isinstance(value, type)
}
"""The name of each function of the two global generators, by its `id`."""


def types_of(arguments: list[Any]) -> Types:
    """The types for which a function is compiled, to be called with these arguments."""
    return tuple(map(_type_of, arguments))


def _type_of(value: Any) -> Any:
    if type(value) is float:
        return types.float64
    if isinstance(value, Struct):
        return value._numba_type_
    if isinstance(value, np.ndarray) and value.flags.carray and value.dtype.kind in "biuf":
        return array_type(value.dtype, value.ndim)
    if isinstance(value, str):
        return types.literal(value)  # So a test of a setting's text costs nothing in the loop.
    try:
        return numba.typeof(value)
    except (ValueError, TypeError):
        return types.pyobject


@cache
def compile_ours(function: Any, kinds: Types, releases_lock: bool) -> Any:
    """The machine code of one of our own functions, which needs no checks of its indices."""
    return compiling.cached_njit(function, nogil=releases_lock, error_model="numpy").compile(kinds)


def compile_users(function: Any, key: str, kinds: Types) -> Any:
    """The machine code of a user's function. `key` must hash all that it depends on.

    Raises:
        NotCompilableError: Numba refuses it. The message gives the line.
    """

    def to_compile(value: Any, is_copy: bool) -> Any:
        if not is_copy:
            return _SAME_AS_PYTHONS.get(id(value), value)
        value.__qualname__ = f"{value.__name__}_{key}"  # Two versions must not share a symbol.
        return numba.njit(value, boundscheck=True, forceinline=True)

    copy = copied(function, to_compile).py_func
    try:
        return compiling.cached_njit(copy, key, nogil=True, boundscheck=True).compile(kinds)
    except MemoryError:
        raise
    except Exception as error:  # Numba refuses code with errors of many classes.
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        file = Path(function.__code__.co_filename).name
        place = re.search(re.escape(file) + r'(?:", line | \(|:)(\d+)', text)
        where = f"line {place[1]} of {file}" if place else file
        lines = [line.strip() for line in text.splitlines()]
        reason = next((x for x in lines if x and not x.startswith("Failed in")), repr(error))
        raise NotCompilableError(f"Numba cannot compile {where}: {reason[:200]}") from None


def copied(
    function: Any, convert: Callable[[Any, bool], Any] = lambda value, is_copy: value
) -> Any:
    """A copy of a user's function, and of the user's functions and modules that it uses.

    It holds only the variables that it reads, as they are now. Each such value, and each copy of
    a function, is replaced by `convert(value, is_copy)`.
    """
    functions: dict[Any, Any] = {}

    def copy(value: Any, attributes: list[str], outer: tuple[Any, ...] = ()) -> Any:
        if isinstance(value, ModuleType) and value not in outer:
            used = {name: getattr(value, name) for name in attributes if name in dir(value)}
            copies = {name: copy(used[name], attributes, (*outer, value)) for name in used}
            if compiling.is_from_a_library(value) and all(copies[n] is used[n] for n in used):
                return value
            module = ModuleType(f"copy of {value.__name__}")
            vars(module).update(copies)
            return module
        source = value.py_func if compiling.is_compiled(value) else value
        is_function = isinstance(source, FunctionType)
        if not is_function or compiling.is_ours(source) or compiling.is_from_a_library(source):
            return convert(value, False)
        if source not in functions:
            code, names = source.__code__, {"__name__": "__main__", "__builtins__": builtins}
            cells = {name: CellType() for name in code.co_freevars}
            new = FunctionType(code, names, None, source.__defaults__, tuple(cells.values()))
            new.__kwdefaults__ = source.__kwdefaults__
            functions[source] = convert(new, True)
            for name, variable in compiling.variables_of(source).items():
                if name in cells:
                    cells[name].cell_contents = copy(variable, compiling.names_in(code)[1])
                elif "." not in name:
                    names[name] = copy(variable, compiling.names_in(code)[1])
        return functions[source]

    return copy(function, [])


def seed_compiled_code(seed: int, numpy_seed: int) -> None:
    """Seed the generators behind `random` and `np.random` in this thread's compiled code."""
    helpers: Any = numba._helperlib
    words = random.Random(seed).getstate()[1]
    helpers.rnd_set_state(helpers.rnd_get_py_state_ptr(), (words[-1], list(words[:-1])))
    helpers.rnd_seed(helpers.rnd_get_np_state_ptr(), numpy_seed)


def with_compiled_draws(function: Any) -> Any:
    """A copy of a user's function that runs in Python, but draws what compiled code would draw.

    From one seed, Numba and NumPy draw different numbers of some distributions, such as the beta.
    """

    def convert(value: Any, is_copy: bool) -> Any:
        if id(value) not in DRAWS:
            return value
        draw = _SAME_AS_PYTHONS.get(id(value), value)
        return lambda *args, **named: _caller(draw, len(args), *named)(*args, *named.values())

    return copied(function, convert)


@cache
def _caller(draw: Any, count: int, *keywords: str) -> Any:
    """A compiled function that calls `draw`. Numba has no `**kwargs`, so it is written out."""
    names = [f"x{number}" for number in range(count)]
    passed = ", ".join([*names, *(f"{name}={name}" for name in keywords)])
    source = f"lambda {', '.join([*names, *keywords])}: draw({passed})"
    return numba.njit(eval(source, {"draw": draw}))


@intrinsic
def _spare_normal(context: Any) -> Any:
    """Where `random` keeps a number for its next normal draw. Seeding sets it to 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return randomimpl.get_gauss_ptr(builder, randomimpl.get_py_state_ptr(context, builder))

    return types.CPointer(types.float64)(), emit


@numba.njit
def _gauss(mu: float = 0.0, sigma: float = 1.0) -> float:
    """Box and Muller's method, which makes two numbers at a time."""
    spare = _spare_normal()
    z, spare[0] = spare[0], 0.0
    if z == 0:
        angle = random.random() * (2 * math.pi)
        radius = math.sqrt(-2 * math.log(1 - random.random()))
        z, spare[0] = math.cos(angle) * radius, math.sin(angle) * radius
    return mu + z * sigma


@numba.njit
def _normalvariate(mu: float = 0.0, sigma: float = 1.0) -> float:
    """Kinderman and Monahan's ratio of uniform numbers."""
    while True:
        u, v = random.random(), 1 - random.random()
        z = 4 * math.exp(-0.5) / math.sqrt(2) * (u - 0.5) / v
        if z * z / 4 <= -math.log(v):
            return mu + z * sigma


_SAME_AS_PYTHONS = {id(random.gauss): _gauss, id(random.normalvariate): _normalvariate}
"""Numba draws these by another method than Python, and so would give other numbers."""
