"""The worker process in which users' code runs. `isolation.py` starts it and sends it jobs."""

import enum
import faulthandler
import gc
import io
import os
import pickle
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any

from rlreport.errors import RlreportError
from rlreport.usercode.inputs import is_users
from rlreport.usercode.loading import UserCode, explained

_TICK_SECONDS = 0.2

_progress: list[Callable[[], object]] = []


@contextmanager
def watching(progress: Callable[[], object]) -> Iterator[None]:
    """Inside this block, a job counts as hung only when `progress()` has stopped changing.

    Outside it, a job is hung when one call of a user's function outlasts the timeout. A user's
    learner is one long call, so it is watched by its count of steps.
    """
    _progress.append(progress)
    try:
        yield
    finally:
        _progress.pop()


def serve(report_path: str) -> None:
    """Answer requests until the parent goes. A crash or a hang leaves its stack in the report."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _detach_from_terminal()
    sys.argv = [""]
    gc.set_threshold(50_000)  # As in the command's own process.
    watchdog = _Watchdog(replies, Path(report_path))
    threading.Thread(target=watchdog.watch, daemon=True).start()
    while requests.peek(1):
        folder, timeout, jobs = pickle.load(requests)
        for job in jobs:
            watchdog.arm(timeout)
            kind, content = _perform(job, folder)
            watchdog.arm(None)
            watchdog.send(kind, content)
            if kind == "error":
                break
    watchdog.leave()


def _detach_from_terminal() -> None:
    """Take away the keyboard, and hide prints and progress bars. Warnings still show."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    terminal = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    with suppress(ImportError):  # A notebook's progress bar raises an error outside one.
        sys.modules["tqdm.notebook"] = import_module("tqdm")
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", encoding="utf-8", errors="replace")

    def show(message: Any, category: Any, file: str, line: int, *_: Any) -> None:
        print(warnings.formatwarning(message, category, file, line), end="", file=terminal)

    warnings.showwarning = show  # type: ignore[assignment]


def _perform(job: Callable[[], Any], folder: Path) -> tuple[str, Any]:
    try:
        with UserCode(folder) as code, explained():
            result = job()
            file = io.BytesIO()
            _PlainPickler(file).dump(result)
        return "result", (file.getvalue(), code.inputs)
    except (RlreportError, MemoryError) as error:
        return "error", error


class _PlainPickler(pickle.Pickler):
    """The parent lacks the user's classes, so their instances travel as tuples or as text."""

    def reducer_override(self, value: Any) -> Any:
        module = sys.modules.get(type(value).__module__)
        if not is_users(getattr(module, "__file__", None) or ""):
            return NotImplemented
        if isinstance(value, tuple):
            return tuple, (tuple(value),)
        if isinstance(value, int):
            return int, (int(value),)
        return str, (value.name if isinstance(value, enum.Enum) else repr(value),)


class _Watchdog:
    """Ends the process when its job hangs or its parent has gone."""

    def __init__(self, replies: Any, report: Path) -> None:
        self._replies, self._report = replies, report.open("wb")
        self._lock = threading.Lock()
        self._timeout: float | None = None
        faulthandler.enable(self._report)

    def arm(self, timeout: float | None) -> None:
        """Start timing a job, or with `None` stop."""
        with self._lock:
            self._timeout = timeout
            self._restart_timer()

    def send(self, kind: str, content: Any = None) -> None:
        """Write to the parent. If it has gone, so does this process."""
        with self._lock:
            try:
                pickle.dump((kind, content), self._replies)
                self._replies.flush()
            except OSError:
                self.leave()

    def leave(self) -> None:
        """End the process at once, whatever its threads are doing."""
        with suppress(OSError):
            self._report.close()
            Path(self._report.name).unlink()
        os._exit(0)

    def watch(self) -> None:
        """Restart the timer at each sign of progress, for ever."""
        last = None
        while not threading.Event().wait(_TICK_SECONDS):  # A check switches off `time.sleep`.
            if self._timeout is None:
                continue
            self.send("alive")
            watched = _progress[-1:]
            now = watched[0]() if watched else _users_call()
            if now is None or now != last:
                with self._lock:
                    self._restart_timer()
            last = now

    def _restart_timer(self) -> None:
        # This timer needs no interpreter lock, so it also ends a hang in compiled code.
        if self._timeout is None:
            faulthandler.cancel_dump_traceback_later()
        else:
            faulthandler.dump_traceback_later(self._timeout, exit=True, file=self._report)


def _users_call() -> FrameType | None:
    """The outermost call of a user's function that the main thread is in."""
    top = sys._current_frames()[threading.main_thread().ident or 0]
    frames = [frame for frame, _ in traceback.walk_stack(top) if is_users(frame.f_code.co_filename)]
    return frames[-1] if frames else None
