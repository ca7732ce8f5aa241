"""Compile functions with Numba, and keep the machine code for as long as its source is unchanged.

Numba's own cache looks only at the file of the function that is called, so it misses an edit to
a callee elsewhere, and it fails where the package's folder is read-only. This one is keyed on
all the compiled sources, and lies in the user's cache folder. It is safe to delete.
"""

import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from rlreport import __version__

ENABLED = not numba.config.DISABLE_JIT
"""False under `NUMBA_DISABLE_JIT=1`, when everything runs as plain Python."""

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = {"numba", "numpy", *sys.stdlib_module_names}


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Numba's `njit` with a cache, as `@compiled` or `@compiled(nogil=True)`.

    Examples:
        >>> from rlreport.support.jit.compiling import compiled
        >>> @compiled
        ... def double(x):
        ...     return 2 * x
        >>> double(21)
        42
    """
    if function is None:
        return partial(compiled, **options)
    if not ENABLED:
        return function
    dispatcher = numba.njit(**{"no_cfunc_wrapper": True} | options)(function)
    dispatcher._cache = _Cache(function, options)
    return dispatcher


def cache_folder() -> Path:
    """Where machine code is kept: under `NUMBA_CACHE_DIR`, or else in the user's cache folder."""
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "rlreport") if chosen else user_cache_path("rlreport", appauthor=False)


def is_cold() -> bool:
    """Whether nothing has been compiled yet from these sources."""
    return ENABLED and not (cache_folder() / _sources_hash()).exists()


def fingerprint(value: Any) -> str:
    """A hash of a function or class, with the functions that it calls and the constants it uses."""
    return _hash(*_contents(value, set()))


class _Cache(NullCache):
    """One file for each function and signature, so that processes never write to a shared index.

    A file that cannot be read or written costs a compilation and nothing more.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function, self.options = function, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            saved = pickle.loads(self._path(signature, context).read_bytes())
            return CompileResult._rebuild(context, *saved)
        except (OSError, EOFError, ImportError, pickle.UnpicklingError):
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals or result.lifted:
            return  # The code holds addresses that are good in this process only.
        path = self._path(signature, result.target_context)
        draft = path.with_name(uuid.uuid4().hex)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(dumps(result._reduce()))
            draft.replace(path)

    def _path(self, signature: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        settings = numba.config.BOUNDSCHECK, numba.config.DEBUGINFO_DEFAULT, int(numba.config.OPT)
        source = self.function.__module__, fingerprint(self.function)  # Loading imports the module.
        key = _hash(source, signature, self.options, processor, settings)
        return cache_folder() / _sources_hash() / key


@cache
def _sources_hash() -> str:
    """A hash of the versions in use, and of each file of the package that has compiled code."""
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    compiling = [
        text for text in sources if re.search(rb"from (rlreport\.support\.jit|numba)", text)
    ]
    return _hash(__version__, sys.version, numba.__version__, np.__version__, *compiling)


def _hash(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _contents(value: Any, seen: set[int]) -> Iterator[Any]:
    """All that the machine code of `value` can depend on, in a form that is alike in each run."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType | type):
        yield value.__qualname__
        if id(value) not in seen and str(value.__module__).partition(".")[0] not in _LIBRARIES:
            seen.add(id(value))
            yield from _contents(_ingredients(value), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _contents(value.co_consts, seen)
    elif isinstance(value, tuple | list):
        yield len(value)
        for item in value:
            yield from _contents(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
        yield value
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _ingredients(value: FunctionType | type) -> list[Any]:
    """The members of a class, or a function's code and the values of the names in it."""
    if isinstance(value, type):
        return [item for item in vars(value).items() if not item[0].startswith("__")]
    names = list(_names(value.__code__))
    used = [value.__globals__[name] for name in names if name in value.__globals__]
    used += [cell.cell_contents for cell in value.__closure__ or ()]
    modules: list[ModuleType] = []
    for item in used:  # The list grows, so that `package.module.name` is followed too.
        if isinstance(item, ModuleType) and item not in modules:
            modules.append(item)
            if item.__name__.partition(".")[0] not in _LIBRARIES:
                used += [vars(item)[name] for name in names if name in vars(item)]
    return [value.__code__, value.__defaults__, used]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
