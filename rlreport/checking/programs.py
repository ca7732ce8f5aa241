"""Run a file as it stands, in a process of its own, and watch every environment that it steps."""

import _thread
import ast
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from numbers import Real
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from rlreport import usercode
from rlreport.checking import learners
from rlreport.checking.functions import NEVER_STEPS
from rlreport.checking.watching import SeenEnough, Watcher
from rlreport.errors import InputError
from rlreport.support import seeding
from rlreport.usercode import bytecode, old_api, source
from rlreport.usercode.inputs import is_users
from rlreport.usercode.scripts import Script, Statement
from rlreport.usercode.variables import callers

_TICK_SECONDS = 0.05
_DRAWING = ("matplotlib", "seaborn")
_LOADING = ("importlib", "_frozen_importlib", "numba")


class OutOfTime(SeenEnough):
    """Raised through a user's code that has used its time. Its text says where the code was."""


def keep_to_itself() -> None:
    """Switch off this process's windows, shell lines and pauses. This is no sandbox."""

    def refuse_programs(event: str, arguments: Any) -> None:
        if event == "subprocess.Popen":
            outside = (
                f for f in callers(sys._getframe(1)) if f.f_globals["__name__"] != "subprocess"
            )
            if bytecode.is_users_code(next(outside).f_code):
                raise PermissionError("a check starts no other programs")

    sys.addaudithook(refuse_programs)
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    sys.modules.update(dict.fromkeys(("_tkinter", "cv2", "pygame", "wandb")))  # type: ignore[arg-type]
    vars(os)["system"] = vars(time)["sleep"] = lambda _: 0
    vars(np).update(float=float, int=int, bool8=np.bool_)  # Names that NumPy once had.


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` in a user's code once it has used this processor time, imports aside."""
    left, clock, over = seconds, time.process_time(), threading.Event()

    def on_tick(_: int, frame: FrameType | None) -> None:
        nonlocal left, clock
        frames, now = callers(frame), time.process_time()
        is_loading = any(str(f.f_globals.get("__name__")).startswith(_LOADING) for f in frames)
        left, clock = left - (0 if is_loading else now - clock), now
        users = [f for f in frames if bytecode.is_users_code(f.f_code)]
        is_watching = any(f.f_globals.get("__name__") == Watcher.__module__ for f in frames)
        if left < 0 and users and not (is_loading or is_watching or over.is_set()):
            where = usercode.place([(f.f_code.co_filename, f.f_lineno) for f in users[::-1]])
            raise OutOfTime(f"Its time ran out{where}. --seconds gives it more.")

    def tick() -> None:
        while not over.wait(_TICK_SECONDS):
            _thread.interrupt_main(signal.SIGTERM)

    signal.signal(signal.SIGTERM, on_tick)
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        over.set()


class Run:
    """One run of a file. A statement that fails, or has trained for long enough, is passed over.

    Attributes:
        watcher: What was seen.
        findings: The tables that were trained.
        errors: Why each statement that failed did so, in order.
        is_whole: Whether every statement that may train was run, with no error and in time.
    """

    def __init__(self, script: Script, seconds: float) -> None:
        self.watcher, self.is_whole = Watcher(), not script.syntax_errors
        self.errors: list[str] = []
        self._script, self._is_stepping, self._is_old = script, False, False
        self._variables = vars(script.new_module())
        self._variables["__name__"] = "__main__"
        self._methods: dict[tuple[type, str], Any] = {}
        try:
            with seeding.seeded(0), old_api.making(self._make), time_limit(seconds):
                for index, statement in enumerate(script.statements):
                    if self.watcher.steps and not any(
                        map(self._may_train, script.statements[index:])
                    ):
                        break
                    if not self._only_draws(statement):
                        self._execute(statement)
        except OutOfTime as late:
            self.errors.append(str(late) if self.watcher.steps else f"{NEVER_STEPS} {late}")
            self.is_whole = False
        finally:
            for (cls, name), method in self._methods.items():
                setattr(cls, name, method)
        self.findings = learners.findings(self.watcher.histories, self.watcher.steps, None)

    def _execute(self, statement: Statement) -> None:
        self._watch_environments()
        steps = len(self.watcher.steps)
        try:
            with usercode.explained():
                exec(statement.code, self._variables)
            self.watcher.look()
        except OutOfTime:
            raise
        except SeenEnough:
            self.is_whole &= not self.watcher.may_have_missed
        except InputError as error:
            if "sys.exit" in str(error) and len(self.watcher.steps) > steps:
                return self.watcher.look()
            self.errors.append(f"It could not be run: {error}")
            self.is_whole &= not self._may_train(statement)
            self.watcher.interrupt()

    def _may_train(self, statement: Statement) -> bool:
        if not statement.calls or self._script.trains(statement):
            return statement.calls
        values = [self._variables.get(name) for name in statement.uses.reads]
        starts = [value if callable(value) else type(value) for value in values]
        return any(
            _is_users_module(value) or "step" in bytecode.uses_of(start).attributes
            for value, start in zip(values, starts, strict=True)
        )

    def _only_draws(self, statement: Statement) -> bool:
        modules = [
            getattr(self._variables.get(name), "__package__", "") for name in statement.alters
        ]
        is_drawing = any(str(module).startswith(_DRAWING) for module in modules)
        return (
            is_drawing and isinstance(statement.node, ast.Expr) and not self._may_train(statement)
        )

    def _make(self, id: Any, **options: Any) -> Any:
        files = [vars(m)["__file__"] for m in list(sys.modules.values()) if _is_users_module(m)]
        results = old_api.step_results(bytecode.uses(source.code_of(Path(file)) for file in files))
        env, self._is_old = old_api.make(id, results, **options), results < 5
        self._watch_environments()
        return env

    def _watch_environments(self) -> None:
        """Put the watcher round `reset` and `step` of Gymnasium's classes and of the user's."""
        classes: list[type] = [gymnasium.Env]
        for cls in classes:
            classes += cls.__subclasses__()
        for module in filter(_is_users_module, list(sys.modules.values())):
            classes += [cls for cls in vars(module).values() if _is_users_environment(cls)]
        for cls in classes:
            for name, watched in ("reset", self._reset), ("step", self._step):
                if (
                    name in vars(cls)
                    and (cls, name) not in self._methods
                    and cls is not old_api.GymEnv
                ):
                    self._methods[cls, name] = vars(cls)[name]
                    setattr(cls, name, self._outermost_only(vars(cls)[name], watched))

    def _outermost_only(self, method: Any, watched: Callable[..., Any]) -> Any:
        """A method that is watched unless a wrapper, which is watched itself, has called it."""

        @wraps(method)
        def replacement(env: Any, *arguments: Any, **options: Any) -> Any:
            if self._is_stepping:
                return method(env, *arguments, **options)
            self._is_stepping = True
            try:
                call = partial(method, env, *arguments, **options)
                self.watcher.turn_to(id(env))
                return watched(call, *arguments, *options.values())
            finally:
                self._is_stepping = False

        return replacement

    def _reset(self, reset: Callable[[], Any], *_: Any) -> Any:
        result = reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        self.watcher.after_reset(result[0] if has_info else result)
        return result

    def _step(self, step: Callable[[], Any], action: Any, *_: Any) -> Any:
        self.watcher.before_step()
        result = step()
        is_usual = isinstance(result, tuple | list) and len(result) in (3, 4, 5)
        if not (is_usual and isinstance(result[1], Real) and result[2] in (True, False, np.True_)):
            raise InputError(
                "step must return the next state, the reward and the flags, in that order"
            )
        state, reward, ended, *rest = result
        if len(result) == 5:
            seen = self.watcher.after_step(action, state, reward, ended, rest[0], self._is_old)
            return state, *seen, rest[1]
        return state, *self.watcher.after_step(action, state, reward, ended, False, True)[:2], *rest


def _is_users_module(module: Any) -> bool:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(file, str) and file.lower().endswith(source.SUFFIXES) and is_users(file)


def _is_users_environment(cls: Any) -> bool:
    """Whether it is a user's class with `reset()` and `step(action)`."""
    methods = bytecode.methods_of(cls) if isinstance(cls, type) else {}
    if not {"reset", "step"} <= methods.keys():
        return False
    step = methods["step"]
    is_wrapper = "step" in bytecode.uses_of(step).attributes
    return not is_wrapper and step.__code__.co_argcount - len(step.__defaults__ or ()) == 2
