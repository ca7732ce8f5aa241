"""Run a box, compiled if it can be.

Through `step`, ours are compiled too and call the environment back. A user's box runs there as
plain Python: the environment sets the pace, and a loop that never ends still hears Ctrl-C.
"""

import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.learning import comparing
from rlreport.learning.comparing import Arguments, Prepare
from rlreport.learning.simulated import SimulatedWorld
from rlreport.learning.world import World
from rlreport.support import seeding
from rlreport.support.jit import boxes, compiling
from rlreport.support.jit.compiling import NotCompilableError

_MOST_STEPS_REPEATED = 2_000_000
"""The most steps that are taken again in Python to find the line of an error."""

_globals_lock = threading.RLock()


class NotCompiledWarning(UserWarning):
    """A learner runs in Python, because it cannot be compiled or would then give other results."""


def run_box(box: Any, prepare: Prepare) -> tuple[World, float]:
    """Run a box on the arguments that `prepare()` makes. Returns its world, and the seconds."""
    arguments = prepare()
    world, is_ours = arguments["env"], compiling.is_ours(box)
    on_model = isinstance(world, SimulatedWorld)
    if not compiling.ENABLED or not (is_ours or on_model):
        return _run_in_python(box, arguments)
    if not is_ours:
        return _run_users_box(box, arguments, prepare)
    code = boxes.compile_ours(box, boxes.types_of(list(arguments.values())), on_model)
    if not on_model:
        with _seeded(world):
            return world, _run_compiled(code, arguments)
    if threading.current_thread() is threading.main_thread():
        return world, _run_watched(code, arguments, None)
    return world, _run_compiled(code, arguments)


def _run_users_box(box: Any, arguments: Arguments, prepare: Prepare) -> tuple[World, float]:
    world = arguments["env"]
    try:
        code = comparing.trusted_code(box, arguments, prepare)
    except NotCompilableError as error:
        _warn(box, str(error))
        return _run_in_python(box, arguments)
    try:
        return world, _run_watched(code, arguments, box)
    except _StuckError:
        raise
    except Exception as error:
        steps = world.read_live("steps")
        cause = f"{type(error).__name__} after {steps:,} steps: {error}"
        if steps > _MOST_STEPS_REPEATED:
            file = Path(box.__code__.co_filename).name
            raise InputError(
                f"{box.__name__} in {file} raised {cause}. Run with NUMBA_DISABLE_JIT=1 to see "
                "the line"
            ) from None
    # Machine code knows no lines. Python raises the error with its line, unless it sees no error.
    result = _run_in_python(box, prepare())
    _warn(box, f"only its compiled code raises {cause}")
    return result


def _warn(box: Any, reason: str) -> None:
    warnings.warn(
        f"{box.__name__} runs in Python, several hundred times slower than compiled, because "
        + reason,
        NotCompiledWarning,
        stacklevel=5,
    )


def _run_in_python(box: Any, arguments: Arguments) -> tuple[World, float]:
    with _seeded(arguments["env"]):
        began = time.thread_time()
        comparing.call_in_python(box, arguments)
        return arguments["env"], time.thread_time() - began


def _run_compiled(code: Any, arguments: Arguments) -> float:
    world = arguments["env"]
    world.recorder.pack()  # The first time, this compiles the recorder.
    began = time.thread_time()
    code(*arguments.values())
    seconds = time.thread_time() - began
    world.unpack()
    return seconds


class _StuckError(InputError):
    """A user's compiled box takes no more steps."""


def _run_watched(code: Any, arguments: Arguments, users_box: Any) -> float:
    """Run on another thread, so that this one hears Ctrl-C, and sees a user's box get stuck."""
    world = arguments["env"]
    outcome: list[float | BaseException] = []

    def work() -> None:
        try:
            if users_box:
                boxes.seed_compiled_code(*world.global_seeds)
            outcome.append(_run_compiled(code, arguments))
        except BaseException as error:
            outcome.append(error)

    thread = threading.Thread(target=work, daemon=True)
    world.pack()
    steps, since = 0, time.process_time()
    try:
        thread.start()
        thread.join(0.1)
        while not outcome:
            if world.read_live("steps") != steps:
                steps, since = world.read_live("steps"), time.process_time()
            elif users_box and time.process_time() - since > comparing.STUCK_SECONDS:
                raise _StuckError(
                    f"{comparing.stuck(users_box, f', after {steps:,} steps')}. It keeps a core "
                    "busy until Python exits. With NUMBA_DISABLE_JIT=1, Ctrl-C shows its line"
                )
            thread.join(0.1)
    finally:
        for _ in range(20):  # The box may overwrite `due` before it reads it.
            if not outcome and thread.is_alive():
                world.write_live("stop", True)
                world.write_live("due", 0)
                time.sleep(0.01)
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


@contextmanager
def _seeded(world: World) -> Iterator[None]:
    """Seed `random` and `np.random`, which all threads share, for one run."""
    seed, numpy_seed = world.global_seeds
    with _globals_lock, seeding.seeded_globals(seed):
        np.random.seed(numpy_seed)  # noqa: NPY002
        yield
