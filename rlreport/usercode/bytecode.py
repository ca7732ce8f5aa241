"""Find out from compiled code, without running it, what it uses."""

import dis
import inspect
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from rlreport.usercode.inputs import is_users


class Uses(NamedTuple):
    """What some code uses, with the functions and classes that are defined inside it.

    Attributes:
        reads: The global names that it reads.
        sets: The global names that its functions assign to.
        attributes: The names that follow a dot.
        step_results: For each `... = x.step(...)`, how many results are unpacked.
    """

    reads: frozenset[str]
    sets: frozenset[str]
    attributes: frozenset[str]
    step_results: frozenset[int]


def uses(codes: Iterable[CodeType]) -> Uses:
    """All that these pieces of code use."""
    parts: list[Any] = [_uses(code) for code in codes]
    return Uses(*(frozenset[Any]().union(*(part[i] for part in parts)) for i in range(4)))


@lru_cache(maxsize=4096)
def _uses(code: CodeType) -> Uses:
    reads, sets, attributes, step_results = set(), set(), set(), set()
    in_step = False
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
            reads.add(name)
        elif operation == "STORE_GLOBAL":
            sets.add(name)
        elif operation in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.add(name)
            in_step = in_step or name == "step"
        elif operation == "UNPACK_SEQUENCE" and in_step:
            step_results.add(name)
        if operation.startswith(("STORE", "UNPACK", "POP_TOP", "RETURN")):
            in_step = False
    inner = uses(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return Uses(
        inner.reads | reads,
        inner.sets | sets,
        inner.attributes | attributes,
        inner.step_results | step_results,
    )


def reached(start: Any) -> list[Any]:
    """A function or class, and every global value that the user's code in it can reach by name."""
    found: dict[int, Any] = {}
    waiting = [start]
    while waiting:
        value = waiting.pop()
        if id(value) not in found:
            found[id(value)] = value
            waiting += _named_by(value)
    return list(found.values())


def functions_reached(start: Any) -> list[FunctionType]:
    """The user's own functions among all that is `reached` from a function or class."""
    return [value for value in reached(start) if _is_users_function(value)]


def uses_of(start: Any) -> Uses:
    """What a function or class uses, with all the user's functions that it can reach."""
    return uses(function.__code__ for function in functions_reached(start))


def methods_of(cls: type) -> dict[str, FunctionType]:
    """The methods that the user wrote for a class and its bases, by name."""
    members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in members.items() if _is_users_function(value)}


def is_users_code(code: CodeType) -> bool:
    """Whether code comes from a user's file, or was typed into a cell or a prompt."""
    file = code.co_filename
    return is_users(file) or file.startswith(("<ipython", "<stdin", "<python-input", "<string"))


def _is_users_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_users_code(value.__code__)


def _named_by(value: Any) -> Iterator[Any]:
    if isinstance(value, partial):
        yield value.func
    elif inspect.ismethod(value):
        yield value.__func__
    elif isinstance(value, type):
        yield from methods_of(value).values()
    elif _is_users_function(value):
        used = _uses(value.__code__)
        yield from inspect.getclosurevars(value).nonlocals.values() if value.__closure__ else ()
        named = [value.__globals__[name] for name in used.reads if name in value.__globals__]
        for item in named:  # The list grows, so that `a.b.c` is followed to its end.
            yield item
            if isinstance(item, ModuleType) and item.__name__.partition(".")[0] != "numpy":
                inside = [vars(item)[name] for name in used.attributes if name in vars(item)]
                named += [new for new in inside if not any(new is old for old in named)]
    elif hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):
        yield value.__wrapped__
