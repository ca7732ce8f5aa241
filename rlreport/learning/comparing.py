"""Use the machine code of a user's box only if it does what the Python does.

Numba changes the meaning of some code without a word: `2 ** -1` is 0, and a small integer does not
overflow. So the start of each new version of a box is run both ways, and the tables are compared.
That happens in another process, which a crash or a hang ends alone. The verdict is kept on disk.
"""

import copy
import io
import marshal
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np

from rlreport.errors import InputError, RlreportError
from rlreport.learning.settings import TABLES
from rlreport.mdp import Floats
from rlreport.support.jit import boxes, compiling
from rlreport.support.jit.compiling import NotCompilableError
from rlreport.support.jit.structs import Struct
from rlreport.usercode import isolation, watching
from rlreport.usercode.inputs import is_users

Arguments = dict[str, Any]
"""What a box is handed, by the names of its parameters and in their order."""

Prepare = Callable[..., Arguments]
"""Makes the arguments for a new run. Its keywords replace the caller's settings."""

STUCK_SECONDS = 20.0
"""How long a user's box may go without a step."""

_STEPS = (10, 100, 1_000, 10_000)
_ENOUGH_SECONDS = 0.2
"""A box is compared over each number of `_STEPS` in turn, until Python has needed this long."""

_MAX_STEPS = 200
_ROUNDING = 1e-6
_SAME = "the same"

_decided: dict[Any, Any] = {}
"""The machine code of each version of a box, or the reason why it runs in Python."""

_deciding = threading.Lock()


def trusted_code(box: Any, arguments: Arguments, prepare: Prepare) -> Any:
    """The machine code of a user's box, for arguments like these.

    Raises:
        NotCompilableError: The box must run in Python.
        InputError: It gets stuck, or replaces a table.
    """
    kinds = boxes.types_of(list(arguments.values()))
    key = compiling.fingerprint((box, _name_of(box), repr(kinds)))
    case = compiling.fingerprint((key, *map(_variant, arguments.values())))
    limit = min(arguments["env"].max_steps, _MAX_STEPS)
    with _deciding:
        if case not in _decided:
            try:
                _require_the_same(box, key, case, kinds, partial(prepare, max_steps=limit))
                _decided[case] = boxes.compile_users(box, key, kinds)
            except NotCompilableError as error:
                _decided[case] = str(error)
    if isinstance(_decided[case], str):
        raise NotCompilableError(_decided[case])
    return _decided[case]


def call_in_python(box: Any, arguments: Arguments) -> None:
    """Call a box, and refuse one that has put another array in the place of a table."""
    world, frames = arguments["env"], []

    def first_running() -> Any:
        del world.running
        frame: Any = sys._getframe()
        while frame and frame.f_code is not box.__code__:
            frame = frame.f_back
        frames.append(frame)
        return world.running()

    world.running = first_running
    box(**arguments)
    variables = arguments | dict(frames[0].f_locals) if frames and frames[0] else arguments
    for name in TABLES:
        if name in arguments and not np.shares_memory(variables[name], arguments[name]):
            raise ReplacedTableError(
                f"{_name_of(box)} gives the name {name} to a new array, so what it learns is lost. "
                f"Change the table in place, as in {name}[:] = ..."
            )


class ReplacedTableError(InputError):
    """A box has learned in an array of its own, and not in the one that is reported."""


def stuck(box: Any, where: str) -> str:
    """The message for a box that takes no more steps."""
    return (
        f"{_name_of(box)} has taken no step for {STUCK_SECONDS:g} seconds{where}: look for a loop "
        "that never ends"
    )


def _name_of(box: Any) -> str:
    return f"{box.__name__} in {Path(box.__code__.co_filename).name}"


def _variant(argument: Any) -> Any:
    """What sets an argument apart, beyond its type. A setting of 0 often turns some lines off."""
    if isinstance(argument, Struct | np.ndarray):
        return None
    if isinstance(argument, int | float):
        return bool(argument)
    return tuple(argument) if isinstance(argument, list) else argument


def _require_the_same(box: Any, key: str, case: str, kinds: boxes.Types, prepare: Prepare) -> None:
    """Find the verdict on disk, or else have another process reach it.

    `key` names the machine code, and `case` that code with settings like these.
    """
    path = compiling.cache_file(case, "verdict")
    try:
        verdict = path.read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        verdict = ""
    if not verdict:
        start = prepare(episodes=None, steps=_STEPS[-1], checkpoints=None, history=False)
        job = partial(_compare, _pickled(boxes.copied(box), kinds, start), key)
        try:
            verdict = isolation.call(job, Path.cwd(), STUCK_SECONDS)[0]
        except isolation.HangError as error:
            raise InputError(stuck(box, error.where)) from None
        except ReplacedTableError:
            raise
        except RlreportError as error:
            raise NotCompilableError(f"its compiled code failed: {error}") from None
        compiling.save(path, verdict.encode())
    if verdict != _SAME:
        raise NotCompilableError(verdict)


def _pickled(*values: Any) -> bytes:
    with ExitStack() as undo:
        try:
            _Pickler(content := io.BytesIO(), undo).dump(values)
        except (TypeError, pickle.PicklingError) as error:
            raise NotCompilableError(f"it cannot be tested in another process: {error}") from None
    return content.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a box for a process that cannot import the user's files."""

    def __init__(self, file: io.BytesIO, undo: ExitStack) -> None:
        super().__init__(file)
        self.undo = undo

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # Messages need its file's name, which cloudpickle drops.
            return marshal.loads, (marshal.dumps(value),)
        if id(value) in boxes.DRAWS:  # Otherwise it would draw from a copy of its generator.
            return resolve_name, (boxes.DRAWS[id(value)],)
        if isinstance(value, type | FunctionType) and not compiling.is_from_a_library(value):
            module = sys.modules.get(value.__module__)
            is_new = value.__module__ not in cloudpickle.list_registry_pickle_by_value()
            if is_new and is_users(getattr(module, "__file__", None) or ""):
                cloudpickle.register_pickle_by_value(module)
                self.undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return super().reducer_override(value)


def _compare(pickled: bytes, key: str) -> str:
    """`_SAME`, or the reason why the box must run in Python."""
    box, kinds, start = pickle.loads(pickled)
    try:
        code = boxes.compile_users(box, key, kinds)
    except NotCompilableError as error:
        return str(error)
    python = partial(call_in_python, boxes.with_compiled_draws(box))

    # Rewards of 0 would hide most updates, and with noise on them no two values tie.
    noisy = copy.deepcopy(start)
    rewards = noisy["env"].rewards
    noise = np.random.default_rng(0).normal(size=len(rewards))
    noisy["env"].rewards = rewards + 0.1 * noise * (abs(rewards).max() or 1.0)
    for arguments in (noisy, start):
        for steps in _STEPS:
            meant, seconds = _outcome(python, arguments, steps)
            got, _ = _outcome(lambda given: code(*given.values()), arguments, steps)
            if difference := _difference(meant, got):
                return f"compiling changes what it does: within {steps:,} steps, {difference}"
            if seconds > _ENOUGH_SECONDS:
                break
        if isinstance(meant, dict) and not np.array_equal(meant["Q"], got["Q"], equal_nan=True):
            break  # Without noise, its rounding could break a tie the other way.
    return _SAME


def _outcome(call: Callable[[Arguments], None], start: Arguments, steps: int) -> tuple[Any, float]:
    """The tables after this many steps, or else the name of the error; and the seconds."""
    arguments = copy.deepcopy(start)
    world = arguments["env"]
    world.most_steps = steps
    world.pack()
    boxes.seed_compiled_code(*world.global_seeds)
    began = time.thread_time()
    with (
        watching(lambda: (world.steps, world.read_live("steps"))),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        compiling.watch_compiler() as compiler,
    ):
        try:
            call(arguments)
            outcome: Any = {name: getattr(world, name) for name in (*TABLES, "visits")}
        except ReplacedTableError:
            raise
        except Exception as error:
            outcome = type(error).__name__
    return outcome, 0.0 if compiler.was_used else time.thread_time() - began


def _difference(meant: Any, got: Any) -> str:
    """How two outcomes differ by more than rounding. Empty if they do not."""
    if isinstance(meant, str) or isinstance(got, str):
        errors = [outcome if isinstance(outcome, str) else "no error" for outcome in (meant, got)]
        return "" if errors[0] == errors[1] else "Python raises {} and Numba {}".format(*errors)
    for name, table in meant.items():
        wrong = ~np.isclose(table, got[name], 0, _ROUNDING * _scale(table), equal_nan=True)
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            return (
                f"{name}{list(place)} is {table[place]:.7g} in Python and {got[name][place]:.7g} "
                "in Numba"
            )
    return ""


def _scale(table: Floats) -> float:
    return float(abs(table[np.isfinite(table)]).max(initial=0))
