"""Time work in processor seconds, also where the clock is coarse.

A thread's own clock leaves out the time that it waits for other runs. On Windows it advances only
every 16 ms, which is longer than most small solves take.
"""

import sys
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_ENOUGH_TICKS = 5

_LEAST_TICK = 0.0005
"""Even on a fine clock, one very short solve is timed mostly by what the processor had cached."""


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Do the work once, and return its result and its seconds.

    Work that is too short for the thread's clock is timed on the wall clock.
    """
    wall, start = time.perf_counter(), time.thread_time()
    result = work()
    seconds, wall = time.thread_time() - start, time.perf_counter() - wall
    return result, seconds if seconds >= _ENOUGH_TICKS * _tick() else wall


def timed_closely(work: Callable[[], T]) -> tuple[T, float]:
    """Like `timed`, for work that can be repeated. Compiling and importing are left out."""
    from rlreport.support.jit.compiling import watch_compiler

    for _ in range(2):
        with watch_compiler() as compiling:
            modules, start = len(sys.modules), time.thread_time()
            result = work()
            seconds = time.thread_time() - start
        if not compiling.was_used and len(sys.modules) == modules:
            break
    if seconds < _ENOUGH_TICKS * _tick():
        _repeat(work, 1)  # The count then starts just after a tick, as it ends just after one.
        seconds = _repeat(work, _ENOUGH_TICKS)
    return result, seconds


def _repeat(work: Callable[[], object], ticks: int) -> float:
    """Repeat the work until the clock has ticked this often, and return the mean seconds."""
    start, count = time.thread_time(), 0
    while (seconds := time.thread_time() - start) < (ticks - 0.5) * _tick() or not count:
        work()
        count += 1
    return seconds / count


@cache
def _tick() -> float:
    """The least step of the thread's clock. `time.get_clock_info` understates it on Windows."""
    steps = []
    for _ in range(2):
        start = time.thread_time()
        while (now := time.thread_time()) == start:
            pass
        steps.append(now - start)
    return max(min(steps), _LEAST_TICK)
