"""What the suites share: child processes, capped timing, and Markdown tables."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")

ROOT = Path(__file__).parent.parent
EARLIER_COMMIT = "0fccd24"
"""Release 0.2.0."""


class ChildDiedError(Exception):
    """A child process ended without a result."""

    def __init__(self, code: int | None):
        super().__init__(f"the child process ended with code {code}")
        self.timed_out = code == -signal.SIGALRM


def forked(function: Callable[[], T]) -> T:
    """Call `function` in a copy of this process, which takes its memory and any crash with it."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(function()))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        raise ChildDiedError(child.exitcode) from None
    finally:
        child.join()


def fresh(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a new interpreter."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def earlier_release(scratch: Path) -> Path:
    """Unpack release 0.2.0 from the repository's history, and return the folder to import from."""
    archive, folder = scratch / "earlier.zip", scratch / "earlier"
    subprocess.run(["git", "archive", "--output", archive, EARLIER_COMMIT], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def measure(
    folder: Path, *command: str | Path, status: int = 0, **variables: str
) -> tuple[float, float]:
    """The command's wall time, and the most memory that its processes held together, in bytes."""
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            command, cwd=folder, stdout=log, stderr=log, env=os.environ | variables
        )
        while True:
            with suppress(psutil.TimeoutExpired):
                ended = process.wait(0.1)
                break
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        seconds = time.perf_counter() - start
        if ended != status:
            log.seek(0)
            raise RuntimeError(f"{command} ended with {ended}:\n{log.read()}")
    return seconds, peak


def best_time(prepare: Callable[[], Callable[[], T]], cap: float) -> tuple[float, T]:
    """The least time of up to 50 calls within about 0.15 s, and the last call's result.

    `prepare` makes each call ready, and is not timed. A call that passes `cap` ends the process.
    """
    times: list[float] = []
    began = time.perf_counter()
    while not times or (len(times) < 50 and time.perf_counter() - began < 0.15):
        call = prepare()
        signal.setitimer(signal.ITIMER_REAL, cap)
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    return min(times), result


def duration(seconds: float) -> str:
    """Three significant figures, in milliseconds below a second."""
    amount, unit = (seconds * 1e3, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{amount:.3g}\N{NO-BREAK SPACE}{unit}"


def against(ratio: float, target: float) -> str:
    """A share of the earlier release's time, beside the most that it should be."""
    return f"{ratio:.2f}× (target {target:.2g}×: {'met' if ratio <= target else '**missed**'})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
