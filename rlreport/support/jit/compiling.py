"""Compile functions with Numba, and keep the machine code for as long as its source is unchanged.

Numba's own cache looks only at the file of the function that is called, so it misses an edit to
a callee elsewhere, and it fails where the package's folder is read-only. This one is keyed on the
function's code and on all that it uses, and lies in the user's cache folder. It is safe to delete.
"""

import dis
import hashlib
import inspect
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, EnumType
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from rlreport import __version__

ENABLED = not numba.config.DISABLE_JIT
"""False under `NUMBA_DISABLE_JIT=1`, when everything runs as plain Python."""

THREADS: int = numba.config.NUMBA_NUM_THREADS

_CONSTANTS = int | float | complex | str | bytes | np.generic | np.dtype | numba.types.Type | None


class NotCompilableError(Exception):
    """A function must run in Python. The message says why."""


class _CompilerWatch(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self.was_used, self._thread = False, threading.get_ident()

    def on_start(self, event: Any) -> None:
        self.was_used |= threading.get_ident() == self._thread

    on_end = on_start


def watch_compiler() -> Any:
    """A context whose `was_used` says whether this thread compiled or loaded code inside it."""
    return event.install_listener("numba:compiler_lock", _CompilerWatch())


def cached_njit(function: Callable[..., Any], key: str | None = None, **options: Any) -> Any:
    """Numba's `njit`, with its machine code kept under `key`: by default the `fingerprint`."""
    if not ENABLED:
        return function
    dispatcher = numba.njit(**{"no_cfunc_wrapper": True} | options)(function)
    dispatcher._cache = _Cache(function, key, options)
    return dispatcher


def cache_file(*key: Any) -> Path:
    """The file for this key: under `NUMBA_CACHE_DIR`, or else in the user's cache folder."""
    chosen = numba.config.CACHE_DIR
    folder = Path(chosen, "rlreport") if chosen else user_cache_path("rlreport", appauthor=False)
    return folder / _compiler_hash() / _hash(key)


def save(path: Path, content: bytes) -> None:
    """Write a file of the cache whole, or not at all."""
    draft = path.with_name(uuid.uuid4().hex)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)


class _Cache(NullCache):
    """One file for each function and signature, so that processes never write to a shared index.

    A file that cannot be read or written costs a compilation and nothing more.
    """

    def __init__(self, function: Any, key: str | None, options: dict[str, Any]) -> None:
        self.function, self.key, self.options = function, key, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            saved = pickle.loads(self._path(signature, context).read_bytes())
            return CompileResult._rebuild(context, *saved)
        except (OSError, EOFError, ImportError, pickle.UnpicklingError):
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        # Dynamic globals and recursive calls are addresses, which are good in this process only.
        is_recursive = ".numba.unresolved$" in result.library.get_llvm_str()
        if not (result.library.has_dynamic_globals or is_recursive or result.lifted):
            save(self._path(signature, result.target_context), dumps(result._reduce()))

    def _path(self, signature: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        settings = numba.config.BOUNDSCHECK, numba.config.DEBUGINFO_DEFAULT, int(numba.config.OPT)
        module = self.function.__module__  # Loading the machine code imports it.
        key = self.key or fingerprint(self.function)
        return cache_file(module, key, signature, self.options, processor, settings)


@cache
def _compiler_hash() -> str:
    """A hash of what turns a function into machine code: the versions in use, and this folder."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return _hash(__version__, sys.version, numba.__version__, np.__version__, *sources)


def _hash(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def fingerprint(value: Any) -> str:
    """A hash of a function or a class, with the functions that it calls and the values it uses.

    Raises:
        NotCompilableError: It uses an object of a user's in which a change could go unseen.
    """
    return _hash(*_contents(value, "a setting", [], strict=True))


@cache
def _our_fingerprint(value: Any) -> str:
    """Our own code does not change while it runs, and compiles no object that we cannot hash."""
    return _hash(*_contents(value, "", [], strict=False))


def _contents(value: Any, name: str, seen: list[Any], strict: bool) -> Iterator[Any]:
    """All that machine code can take from the variable `name`, in a form that every run shares."""
    parts: dict[Any, Any] = {}
    if isinstance(value, Enum):
        parts = {"class": type(value), "name": value.name}
    elif isinstance(value, _CONSTANTS) or value is Ellipsis:
        yield type(value).__name__, value
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _contents(item, name, seen, strict)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_argcount, value.co_kwonlyargcount
        yield value.co_names, value.co_varnames, value.co_freevars
        parts = dict(enumerate(value.co_consts))
    elif isinstance(value, frozenset):  # as in `x in {1, 2}`
        yield sorted(map(repr, value))
    elif isinstance(value, slice):  # a constant of the code, from Python 3.14
        parts = {"slice": (value.start, value.stop, value.step)}
    elif is_from_a_library(value):
        yield home_of(value), getattr(value, "__qualname__", value.__name__)
    elif isinstance(value, ModuleType):  # `variables_of` lists what is used of it.
        yield value.__name__
    elif is_compiled(value):
        parts = {"function": value.py_func, "options": repr(value.targetoptions)}
    elif not isinstance(value, FunctionType | type):
        if strict:
            raise NotCompilableError(
                f"it uses {name}, a {type(value).__name__} that is made outside the function"
            )
    elif strict and is_ours(value):
        yield _our_fingerprint(value)
    elif value in seen:
        yield "again", seen.index(value)
    else:
        seen.append(value)
        yield value.__qualname__
        parts = _parts_of(value)
    for part_name, part in parts.items():
        yield part_name
        yield from _contents(part, part_name, seen, strict)


def _parts_of(value: Any) -> dict[str, Any]:
    """The members of a class, or a function's code and the values of the names in it."""
    if isinstance(value, EnumType):
        members: Any = value.__members__
        return {name: member.value for name, member in members.items()}
    if isinstance(value, type):
        if issubclass(value, tuple):
            return {"fields": getattr(value, "_fields", None)}
        return {name: member for name, member in vars(value).items() if not name.startswith("__")}
    if hasattr(value, "in_python"):
        return {"callback": repr(value.__annotations__)}
    if is_ours(value):
        value = getattr(value, "compiled_form", value)
    defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
    return {"its code": value.__code__, "a default": defaults, **variables_of(value)}


def variables_of(function: Any) -> dict[str, Any]:
    """The variables from outside that a function reads, and as `module.name` those of modules."""
    global_names, attributes = names_in(function.__code__)
    known = function.__globals__
    found = [(name, known[name]) for name in global_names if name in known]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            found.append((name, cell.cell_contents))
    modules = []
    for name, value in found:  # The list grows, so that `package.module.name` is followed too.
        if isinstance(value, ModuleType) and not is_from_a_library(value) and value not in modules:
            modules.append(value)
            found += [(f"{name}.{a}", getattr(value, a)) for a in attributes if hasattr(value, a)]
    return dict(found)


@lru_cache(maxsize=1024)
def names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """The global variables that code reads, and the attributes, with those of functions in it."""
    steps = list(dis.get_instructions(code))
    global_names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            global_names.update(names_in(constant)[0])
            attributes.update(names_in(constant)[1])
    return sorted(global_names), sorted(attributes)


def is_compiled(value: Any) -> bool:
    """Whether this is what `njit` or `compiled` has made of a function, which is its `py_func`."""
    return hasattr(type(value), "_numba_type_") and hasattr(value, "py_func")


def home_of(value: Any) -> str:
    """The name of the module in which a function or a class was written, or of a module itself."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        return str(value.__globals__.get("__name__"))
    if not isinstance(value, type):
        value = inspect.unwrap(value)
    return str(getattr(value, "__module__", None) or type(value).__module__)


def is_ours(value: Any) -> bool:
    """Whether a function or a class is part of this package, and not a user's."""
    return home_of(value).startswith("rlreport.")


def is_from_a_library(value: Any) -> bool:
    """Whether this is a module, a function or a class that `_compiler_hash` stands for."""
    if not (isinstance(value, ModuleType) or (callable(value) and hasattr(value, "__name__"))):
        return False
    home = home_of(value)
    package = home.partition(".")[0]
    if package in sys.stdlib_module_names:  # A user's file may have taken that name.
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return not file.endswith(".py") or file.startswith(os.path.dirname(os.__file__))  # noqa: PTH120
    return package in ("numba", "numpy") or home.startswith("rlreport.support.jit")
