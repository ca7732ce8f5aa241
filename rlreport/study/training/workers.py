"""Run jobs in batches, several at a time."""

import queue
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rlreport.errors import RlreportError
from rlreport.study.training import runner
from rlreport.study.training.plan import Cell, Job
from rlreport.usercode import Inputs, isolation

T = TypeVar("T")
Stop = Callable[[], bool]

_BATCH_JOBS = 200
_BATCH_STEPS = 30_000_000
_PYTHON_SLOWDOWN = 300


class Finished(NamedTuple):
    """A job's key, its packed result, and the user's files that it read."""

    key: str
    packed: bytes
    inputs: Inputs


class FailedJobs(RlreportError):
    """Some experiments failed in a user's code. `errors` has the first error of each, by name."""

    def __init__(self, errors: dict[str, RlreportError]) -> None:
        super().__init__("\n".join(str(errors[name]) for name in sorted(errors)))
        self.errors = errors


def perform(batch: list[Job], stop: Stop, folder: Path | None = None) -> Iterator[Finished]:
    """Run a batch on this machine, with the user's files in `folder` or else in the study's.

    Compiled code releases the interpreter's lock, so it runs on the calling thread.
    """
    cell = batch[0].cell
    if cell.in_python:
        calls = [partial(runner.perform, job) for job in batch]
        results = isolation.call_each(calls, folder or cell.task.folder, cell.timeout, stop=stop)
        for number, (packed, inputs) in enumerate(results):
            yield Finished(batch[number].key, packed, inputs)
        return
    for job in batch:
        if stop():
            return
        yield Finished(job.key, runner.perform(job), {})


class Workers:
    """Runs `count` batches at a time with `perform`, which by default uses this machine."""

    def __init__(
        self, count: int, perform: Callable[[list[Job], Stop], Iterator[Finished]] = perform
    ) -> None:
        self._count, self._perform = count, perform

    def run(
        self, jobs: list[Job], meanwhile: Callable[[], None] = lambda: None
    ) -> Iterator[list[Finished]]:
        """Yield each batch's results as it finishes. First call `meanwhile`, as the batches run.

        A failure in Python code ends its experiment alone, and `FailedJobs` is raised when the
        others have finished. Any other failure is raised at once.
        """
        errors: dict[str, RlreportError] = {}
        closed = threading.Event()

        def work(batch: list[Job]) -> list[Finished]:
            cell, finished = batch[0].cell, []

            def stop() -> bool:
                return closed.is_set() or cell.experiment in errors

            try:
                if not stop():
                    for result in self._perform(batch, stop):
                        finished.append(result)
            except RlreportError as error:
                if not cell.in_python:
                    raise
                errors.setdefault(cell.experiment, _named(error, cell))
            return finished

        batches = list(_batches(jobs))
        try:
            yield from filter(None, _on_threads(work, batches, self._count, closed, meanwhile))
        finally:
            closed.set()
        if errors:
            raise FailedJobs(errors)


def _named(error: RlreportError, cell: Cell) -> RlreportError:
    """The runner names the experiment in its errors, but a hang or a crash never reaches it."""
    if not str(error).startswith(f"experiment {cell.experiment!r}"):
        error.args = (f"experiment {cell.experiment!r} on {cell.task.record.name!r}: {error}",)
    return error


def _batches(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Under a second's work of one experiment on one task, so that a kill loses little."""
    batch: list[Job] = []
    work = 0
    for job in jobs:
        cell = job.cell
        if batch:
            first = batch[0].cell
            alike = cell.experiment == first.experiment and cell.task is first.task
            if not alike or len(batch) == _BATCH_JOBS or work >= _BATCH_STEPS:
                yield batch
                batch, work = [], 0
        batch.append(job)
        steps = cell.most_updates or 1000 * cell.task.record.n_states
        work += steps * (_PYTHON_SLOWDOWN if cell.in_python else 1)
    if batch:
        yield batch


class _Waiting:
    """The batches that no thread has taken yet, in a queue for each method.

    Threads are kept on different methods. Only one thread can run Python at a time, so two on a
    method that needs much of it would take turns, where beside compiled code neither has to wait.
    """

    def __init__(self, batches: list[list[Job]]) -> None:
        self._queues: dict[str, deque[list[Job]]] = {}
        for batch in batches:
            self._queues.setdefault(batch[0].cell.method.path, deque()).append(batch)
        self._threads = Counter[str]()
        self._lock = threading.Lock()

    def for_one_thread(self) -> Iterator[list[Job]]:
        """Yield batches, each of the first method that the fewest other threads are working on."""
        while True:
            with self._lock:
                left = [method for method, batches in self._queues.items() if batches]
                if not left:
                    return
                method = min(left, key=lambda method: self._threads[method])
                batch = self._queues[method].popleft()
                self._threads[method] += 1
            yield batch
            with self._lock:
                self._threads[method] -= 1


def _on_threads(
    work: Callable[[list[Job]], T],
    batches: list[list[Job]],
    count: int,
    closed: threading.Event,
    meanwhile: Callable[[], None],
) -> Iterator[T]:
    """Yield `work(batch)` for each batch, in the order in which they finish.

    An executor would wait for its threads at exit, and compiled code cannot be interrupted. These
    are daemons, and the caller's thread mostly waits, so Ctrl-C takes effect at once.
    """
    waiting, left = _Waiting(batches), len(batches)
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        for batch in waiting.for_one_thread():
            if closed.is_set():
                return
            try:
                done.put(work(batch))
            except BaseException as error:
                done.put(error)

    if count == 1:  # The caller wants only one core in use.
        meanwhile()
    for _ in range(min(count, left)):
        threading.Thread(target=serve, daemon=True).start()
    if count > 1:
        meanwhile()
    while left:
        try:
            result = done.get(timeout=0.2)  # On Windows an endless wait does not hear Ctrl-C.
        except queue.Empty:
            continue
        if isinstance(result, BaseException):
            raise result
        left -= 1
        yield result
