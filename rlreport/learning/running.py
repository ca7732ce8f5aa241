"""Run a box, compiled if it can be.

Through `step`, ours are compiled too and call the environment back. A user's box runs there as
plain Python: the environment sets the pace, and a loop that never ends still hears Ctrl-C.
"""

import random
import re
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types

from rlreport.errors import InputError
from rlreport.learning.simulated import SimulatedWorld
from rlreport.learning.world import World
from rlreport.support import seeding
from rlreport.support.jit import compiling
from rlreport.support.jit.structs import Struct, array_type, is_ours

PATIENCE = 20.0
"""The seconds of processor time for which a user's compiled box may go without a step."""

_RETRACE = 2_000_000
"""The most steps that are taken again in Python to find the line of an error."""

_dispatchers: dict[str, Any] = {}
_refusals: dict[Any, str] = {}
_globals_lock = threading.RLock()


class NotCompiledWarning(UserWarning):
    """A learner that Numba cannot compile runs in Python."""


class Box:
    """The plain function of a learner, and the ways to run it."""

    def __init__(self, function: Any) -> None:
        self.function, self.ours = function, is_ours(function)
        self.file = Path(function.__code__.co_filename).name

    def run(self, prepare: Callable[[], list[Any]]) -> tuple[World, float]:
        """Run on new arguments, the first of which is the world. Returns it, and the seconds."""
        arguments = prepare()
        world = arguments[0]
        world.recorder.compile()
        on_model = isinstance(world, SimulatedWorld)
        compiles = compiling.ENABLED and (on_model or self.ours)
        code = self._machine_code(arguments, on_model) if compiles else None
        if code is None:
            return world, _timed_with_globals(self.function, arguments)
        if not on_model:
            seconds = _timed_with_globals(code, arguments)
        elif self.ours and threading.current_thread() is not threading.main_thread():
            seconds = _timed(code, arguments)
        else:
            outcome = self._run_watched(code, arguments)
            if isinstance(outcome, IndexError | ZeroDivisionError | InputError) and not self.ours:
                self._retrace(outcome, world.peek("steps"), prepare)
            if isinstance(outcome, BaseException):
                raise outcome
            seconds = outcome
        world.unpack()
        return world, seconds

    def _run_watched(self, code: Any, arguments: list[Any]) -> float | BaseException:
        """Run on another thread, so that this one hears Ctrl-C and sees a loop that never steps.

        Returns the seconds that the box took, or the error that it raised.
        """
        world = arguments[0]
        outcome: list[float | BaseException] = []

        def work() -> None:
            try:
                if not self.ours:
                    _seed_numba(world.global_seed)
                outcome.append(_timed(code, arguments))
            except BaseException as error:
                outcome.append(error)

        thread = threading.Thread(target=work, daemon=True)
        steps, since = world.peek("steps"), time.process_time()
        try:
            thread.start()
            thread.join(0.1)
            while not outcome:
                if world.peek("steps") != steps or self.ours:
                    steps, since = world.peek("steps"), time.process_time()
                elif time.process_time() - since > PATIENCE:
                    raise InputError(
                        f"{self.function.__name__} in {self.file} has taken no step for "
                        f"{PATIENCE:g} seconds, after {steps:,} steps: look for a loop that never "
                        "ends. It keeps a core busy until Python exits. With NUMBA_DISABLE_JIT=1, "
                        "Ctrl-C shows its line"
                    )
                thread.join(0.1)
        finally:
            for _ in range(20):  # The box may overwrite `due` before it reads it.
                if not outcome and thread.is_alive():
                    world.poke("stop", True)
                    world.poke("due", 0)
                    time.sleep(0.01)
        return outcome[0]

    def _retrace(self, error: Exception, steps: int, prepare: Callable[[], list[Any]]) -> None:
        """Machine code knows no lines, so raise the error again from the same run in Python."""
        if steps <= _RETRACE:
            arguments = prepare()
            arguments[0].most_steps = min(steps + 1, arguments[0].most_steps)
            try:
                _timed_with_globals(self.function, arguments)
            except type(error) as again:
                raise again from None
        raise InputError(
            f"{type(error).__name__} in {self.file}, after {steps:,} steps: {error}. "
            "Run with NUMBA_DISABLE_JIT=1 to see the line"
        ) from None

    def _dispatcher(self, on_model: bool) -> Any:
        """One dispatcher for each version of the source, however often its file is read."""
        function = self.function
        version = function.__module__ if self.ours else compiling.fingerprint(function)
        key = f"{function.__name__}_{version}_{on_model}"
        if key not in _dispatchers:
            safety = {"error_model": "numpy"} if self.ours else {"boundscheck": True}
            twin = _twin(function, key)
            dispatcher = compiling.compiled(twin, nogil=on_model, **safety)
            _dispatchers.setdefault(key, dispatcher)
        return _dispatchers[key]

    def _machine_code(self, arguments: list[Any], on_model: bool) -> Any:
        """The box compiled for these arguments, or None with a warning if Numba refuses it."""
        kinds = tuple(_type(argument) for argument in arguments)
        dispatcher = self._dispatcher(on_model)
        if kinds in dispatcher.overloads:
            return dispatcher.overloads[kinds].entry_point
        if (dispatcher, kinds) not in _refusals:
            try:
                return dispatcher.compile(kinds)
            except Exception as error:  # Numba refuses code with errors of many classes.
                if self.ours:
                    raise
                _refusals[dispatcher, kinds] = self._refusal(error)
        warnings.warn(_refusals[dispatcher, kinds], NotCompiledWarning, stacklevel=4)
        return None

    def _refusal(self, error: Exception) -> str:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        place = re.search(re.escape(self.file) + r'(?:", line | \(|:)(\d+)', text)
        where = f"line {place[1]} of {self.file}" if place else self.file
        lines = [line.strip() for line in text.splitlines()]
        reason = next((x for x in lines if x and not x.startswith("Failed in")), repr(error))
        if "Untyped global name" in reason and "'function'" in reason:
            reason = (
                f"{reason.split(':')[0]}; put @helper, from rlreport.learning, on that function"
            )
        return (
            f"{self.function.__name__} runs in Python, several hundred times slower than compiled, "
            f"because Numba cannot compile {where}: {reason[:200]}"
        )

    def __reduce__(self) -> Any:
        return Box, (self.function,)


def _twin(function: Any, key: str) -> Any:
    """A copy to compile, for which the plain functions of a user's own file are compiled too.

    Each copy has `key` in its name, because two versions must not share a symbol.
    """
    names = dict(function.__globals__)

    def copy(source: Any) -> Any:
        twin = FunctionType(source.__code__, names, None, source.__defaults__, source.__closure__)
        twin.__qualname__ = f"{source.__name__}_{key}"
        return twin

    if not is_ours(function):
        for name, value in function.__globals__.items():
            if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
                names[name] = numba.njit(copy(value), boundscheck=True)
    return copy(function)


def _type(value: Any) -> Any:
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


def _timed(function: Any, arguments: list[Any]) -> float:
    began = time.thread_time()
    function(*arguments)
    return time.thread_time() - began


def _timed_with_globals(function: Any, arguments: list[Any]) -> float:
    seed = arguments[0].global_seed
    with _globals_lock, seeding.seeded_globals(seed):
        np.random.seed((seed + 1) % 2**32)  # noqa: NPY002
        return _timed(function, arguments)


def _seed_numba(seed: int) -> None:
    """Seed the generators behind `random` and `np.random` in this thread's compiled code."""
    helpers: Any = numba._helperlib
    words = random.Random(seed).getstate()[1]
    helpers.rnd_set_state(helpers.rnd_get_py_state_ptr(), (words[-1], list(words[:-1])))
    helpers.rnd_seed(helpers.rnd_get_np_state_ptr(), (seed + 1) % 2**32)
