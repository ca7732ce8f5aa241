"""Run batches on a Dask cluster, whose workers share no disk with this machine."""

import hashlib
import logging
import os
import pickle
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rlreport.errors import InputError, RlreportError
from rlreport.study.cache import algorithms_digest
from rlreport.study.training import workers
from rlreport.study.training.cells import Job
from rlreport.study.training.workers import Finished, Stop
from rlreport.usercode import Inputs, changed, isolation
from rlreport.usercode.inputs import PACKAGE_PREFIX, name_of, path_of

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 30

Files = dict[str, bytes | None]
"""The content of each file by its name among the inputs, and `None` for a folder."""

_copying = threading.Lock()


class Cluster:
    """A connected Dask `client`.

    The user's files that are known to be needed travel with each batch. A job may turn out to
    read another. It is then run here, which shows the file, and later batches carry that too.
    """

    def __init__(self, client: Any, cores: int) -> None:
        self._client = client
        self._cores_here = threading.Semaphore(cores)
        self._read_late: frozenset[str] = frozenset()

    def batches_at_once(self) -> int:
        """Enough to keep every worker busy, with room for some that join later."""
        return max(16, 2 * sum(self._client.nthreads().values()))

    def perform(self, batch: list[Job], stop: Stop) -> Iterator[Finished]:
        """Run a batch on the cluster."""
        cell = batch[0].cell
        folder = cell.task.folder
        while batch and not stop():
            sent = self._read_late.union(cell.inputs) if cell.in_python else frozenset()
            request = pickle.dumps((batch, folder.parts[1:], _read(sent, folder)))
            future = self._client.submit(_on_worker, algorithms_digest(), request, pure=False)
            finished, error = future.result()
            for key, packed, inputs in finished:
                inputs = {_local_name(name, folder): value for name, value in inputs.items()}
                if differing := changed(inputs, folder):
                    error = InputError(f"its {differing[0]} is not the same as this machine's")
                    break
                yield Finished(key, packed, inputs)
                batch = batch[1:]
            if error is None:
                return
            if not cell.in_python or isinstance(error, isolation.HangError):
                raise error
            with self._cores_here:
                for result in workers.perform(batch[:1], stop):
                    if sent.issuperset(result.inputs):
                        raise InputError(f"it runs here, but not on a Dask worker: {error}")
                    self._read_late = self._read_late.union(result.inputs)
                    yield result
            batch = batch[1:]


@contextmanager
def connect(scheduler: str, cores: int) -> Iterator[Cluster]:
    """The cluster whose scheduler is at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install rlreport with its extra, [dask]"
        ) from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {scheduler} has no workers") from None
        try:
            yield Cluster(client, cores)
        except Exception:
            if client.status == "running":
                raise
            raise RlreportError(
                f"lost the Dask scheduler at {scheduler}; finished runs are kept"
            ) from None


def _read(names: Iterable[str], folder: Path) -> Files:
    """The files to send. Of a folder that the code only listed, just the names are sent."""
    files: Files = {}
    for name in sorted(names):
        if name.startswith(PACKAGE_PREFIX) or Path(name).anchor:
            continue
        path = path_of(name, folder)
        if path.is_dir():
            files[name] = None
            for entry in sorted(path.iterdir()):
                files.setdefault(name_of(entry, folder), None if entry.is_dir() else b"")
        elif path.is_file():
            files[name] = path.read_bytes()
    return files


def _local_name(name: str, folder: Path) -> str:
    return name_of(Path(name), folder) if Path(name).is_absolute() else name


def _on_worker(code: str, request: bytes) -> tuple[list[Finished], RlreportError | None]:
    """Run a batch among copies of the user's files. Return what finished, and any error."""
    from distributed import get_worker

    if algorithms_digest() != code:
        raise RlreportError(
            "a worker has other versions of rlreport, Gymnasium, Numba, NumPy or SciPy than this "
            "machine, so its results could differ; install the same ones on both"
        )
    batch, folder_parts, files = pickle.loads(request)
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    content = hashlib.sha256(pickle.dumps(files)).hexdigest()[:16]
    root = Path(worker.local_directory, f"rlreport-{content}").resolve()
    folder = root.joinpath(*folder_parts)
    _copy(files, folder)

    finished = []
    results = workers.perform(batch, lambda: task.state == "cancelled", folder)
    try:
        for key, packed, inputs in results:
            finished.append(Finished(key, packed, _as_on_worker(inputs, folder, root)))
    except RlreportError as error:
        return finished, error
    return finished, None


def _copy(files: Files, folder: Path) -> None:
    """Write the files once for each worker, so that a function loaded from them can be reused."""
    with _copying:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            path = path_of(name, folder)
            if content is None:
                path.mkdir(parents=True, exist_ok=True)
            elif not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


def _as_on_worker(inputs: Inputs, folder: Path, root: Path) -> Inputs:
    """Name a file outside the copies by its whole path, as the user's code must have done."""
    named = {}
    for name, value in inputs.items():
        path = path_of(name, folder)
        named[name if path.is_relative_to(root) else os.fspath(path)] = value
    return named
