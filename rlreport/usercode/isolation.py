"""Run jobs that call a user's code in worker processes.

There a hang, a crash or an exit ends only that job, and Python's hashes are seeded, so that a set
of strings has the same order on every run. A job is a function of ours with no arguments, such as
a `functools.partial`. It runs inside `UserCode`, and loads the user's functions from
`usercode.current()`.
"""

import atexit
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from rlreport.errors import RlreportError
from rlreport.usercode.inputs import FIXED_VARIABLES, Inputs
from rlreport.usercode.loading import UserCode, explained, place

T = TypeVar("T")

TIMEOUT = 60.0
"""The seconds that a user's code may take, by default, with no sign of progress."""

_LONGEST_TIMEOUT = 1_000_000.0

# Ctrl-C reaches every process of a terminal, and is the parent's to deal with.
_START = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[2:]
from rlreport.usercode.worker import serve
serve(sys.argv[1])
"""
_ESCAPE = re.compile(r"\\x[89a-f][0-9a-f]|\\u[0-9a-f]{4}")
"""How `faulthandler` writes a letter that is not ASCII."""

_idle: list["_Worker"] = []
_living: set["_Worker"] = set()


class HangError(RlreportError):
    """A user's code showed no progress for as long as its timeout allows.

    Attributes:
        where: Such as ` in mine.py, line 3`, or nothing.
    """

    where = ""


def call(
    job: Callable[[], T], folder: Path, timeout: float = TIMEOUT, alone: bool = False
) -> tuple[T, Inputs]:
    """The job's result, and all that it imported or read.

    With `alone` it gets a process that no other job has used or will use.

    Raises:
        RlreportError: The code raised, exited, crashed or hung. The message says where.
    """
    [outcome] = call_each([job], folder, timeout, alone)
    return outcome


def call_here(job: Callable[[], T], folder: Path) -> tuple[T, Inputs]:
    """`call` in this process, for a job that runs no code of a user's."""
    with UserCode(folder) as code, explained():
        return job(), code.inputs


def call_each(
    jobs: Sequence[Callable[[], T]],
    folder: Path,
    timeout: float = TIMEOUT,
    alone: bool = False,
    stop: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[T, Inputs]]:
    """`call` each job in turn in one process, until one fails or `stop()` is true."""
    worker = _Worker() if alone else _idle_worker()
    reusable = False
    try:
        worker.send((folder.resolve(), min(timeout, _LONGEST_TIMEOUT), jobs))
        left = len(jobs)
        while left and not stop():
            kind, content = worker.receive(timeout)
            if kind == "error":
                reusable = True
                raise content
            if kind == "result":
                left -= 1
                yield pickle.loads(content[0]), content[1]
        reusable = not left
    finally:
        if reusable and not alone:
            _idle.append(worker)
        else:
            worker.close()


class _Worker:
    """A running worker process."""

    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="rlreport-")
        os.close(handle)
        self._report = Path(name)
        self._variables = dict(os.environ)
        search_path = [str(Path(entry).resolve()) for entry in sys.path]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, name, *search_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | FIXED_VARIABLES,
            cwd=self._report.parent,
        )
        self._requests: Any = self.process.stdin
        self._replies: Any = self.process.stdout
        _living.add(self)

    def is_usable(self) -> bool:
        """Whether it is still running, and has the environment variables of this process."""
        return self.process.poll() is None and self._variables == dict(os.environ)

    def send(self, request: Any) -> None:
        """Write a request. If the process has died, `receive` says how."""
        with suppress(OSError):
            pickle.dump(request, self._requests)
            self._requests.flush()

    def receive(self, timeout: float) -> tuple[str, Any]:
        """The next reply: `alive`, `result` or `error`, and its content."""
        try:
            reply: tuple[str, Any] = pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            raise self._cause_of_death(timeout) from None
        return reply

    def close(self) -> None:
        """End the process, whatever it is doing."""
        _living.discard(self)
        self.process.kill()
        self.process.wait()
        for release in (self._requests.close, self._replies.close, self._report.unlink):
            with suppress(OSError):
                release()

    def _cause_of_death(self, timeout: float) -> RlreportError:
        status = self.process.wait()
        report = _ESCAPE.sub(lambda m: chr(int(m[0][2:], 16)), self._report.read_text("latin-1"))
        stack = re.findall(r'File "(.*)", line (\d+)', report)
        where = place([(file, int(line)) for file, line in reversed(stack)])
        if report.startswith("Timeout"):
            error = HangError(
                f"stopped after {timeout:g} seconds with no progress{where}; if the code is slow "
                "and not stuck, give it a larger timeout"
            )
            error.where = where
            return error
        if report:
            return RlreportError(f"the code crashed its process{where}: {report.splitlines()[0]}")
        if status < 0:
            return RlreportError(
                f"the process that ran the code was killed by signal {-status}, as happens when "
                "memory runs out"
            )
        return RlreportError(f"the process that ran the code exited with status {status}")


def _idle_worker() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_usable():
            worker.close()
        return worker
    return _Worker()


def keep_one_worker() -> None:
    """Free the memory of the idle workers, but for one that makes the next job quick to start."""
    with suppress(IndexError):
        while len(_idle) > 1:
            _idle.pop().close()


@atexit.register
def close_workers() -> None:
    """End every worker process. The next job starts a new one."""
    _idle.clear()
    for worker in list(_living):
        worker.close()
