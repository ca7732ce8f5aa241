"""Mark a function to be compiled. Numba is imported when the first one is called, not before."""

from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from typing import Any


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Numba's `njit` with a cache on disk, as `@compiled` or `@compiled(nogil=True)`.

    Examples:
        >>> from rlreport.support.compiled import compiled
        >>> @compiled
        ... def double(x):
        ...     return 2 * x
        >>> double(21)
        42
    """
    return partial(compiled, **options) if function is None else _Compiled(function, options)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """`compiled`, for a function that makes no arrays. Other threads run meanwhile."""
    return compiled(function, nogil=True, error_model="numpy", _nrt=False, **options)


def subroutine(function: Callable[..., Any]) -> Any:
    """A `kernel` that only compiled code calls."""
    return kernel(function, no_cpython_wrapper=True)


def inlined(function: Callable[..., Any]) -> Any:
    """A `subroutine` whose code becomes a part of each caller."""
    return kernel(function, no_cpython_wrapper=True, forceinline=True)


def thread_count() -> int:
    """How many threads one computation may use: `NUMBA_NUM_THREADS`, or else one for each core."""
    from rlreport.support.jit.compiling import THREADS

    return THREADS


class _Compiled:
    """Stands for Numba's dispatcher, and makes it on first use. Numba reads these attributes."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func, self.targetoptions = function, options

    @cached_property
    def dispatcher(self) -> Any:
        from rlreport.support.jit.compiling import cached_njit

        made = cached_njit(self.py_func, **self.targetoptions)
        return vars(self).setdefault("dispatcher", made)  # Another thread may have been first.

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self.dispatcher(*args, **named)
