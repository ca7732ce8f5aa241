"""Choose where batches run: here, or on a Dask cluster that shares no disk with this machine."""

import hashlib
import logging
import pickle
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rlreport.errors import InputError, RlreportError
from rlreport.study.cache import algorithms_digest
from rlreport.study.training import workers
from rlreport.study.training.plan import Job
from rlreport.study.training.workers import Finished, Stop, Workers
from rlreport.usercode import Inputs, changed, isolation
from rlreport.usercode.inputs import file_of, name_of, path_of

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 30

Files = dict[str, bytes | None]
"""The content of each file by its name among the inputs, and `None` for a folder."""

_EXISTS = "exists:"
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
def connect(cores: int, scheduler: str | None) -> Iterator[Workers]:
    """Workers on this many cores here, or those of the Dask scheduler at this address."""
    if scheduler is None:
        yield Workers(cores)
    else:
        with _client_of(scheduler) as client:
            # Enough batches to keep every worker busy, with room for some that join later.
            at_once = max(16, 2 * sum(client.nthreads().values()))
            yield Workers(at_once, Cluster(client, cores).perform)
    isolation.keep_one_worker()


@contextmanager
def _client_of(scheduler: str) -> Iterator[Any]:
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
            try:
                client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
            except TimeoutError:
                raise InputError(f"the Dask scheduler at {scheduler} has no workers") from None
            yield client
        except Exception as error:
            if isinstance(error, RlreportError) or _answers(client):
                raise
            raise RlreportError(
                f"lost the Dask scheduler at {scheduler}; finished runs are kept"
            ) from None


def _answers(client: Any) -> bool:
    """Whether the scheduler is there. The client's `status` may not show its loss yet."""
    try:
        client.nthreads()
    except Exception:  # Its class depends on how far the client has got in closing.
        return False
    return True


def _read(names: Iterable[str], folder: Path) -> Files:
    """The files to send. Of a folder that the code only listed, just the names are sent."""
    files: Files = {}
    for name in sorted(names):
        if (path := file_of(name, folder)) is None or Path(name := name_of(path, folder)).anchor:
            continue
        if path.is_dir():
            files[name] = None
            for entry in sorted(path.iterdir()):
                files.setdefault(name_of(entry, folder), None if entry.is_dir() else b"")
        elif path.is_file():
            files[name] = path.read_bytes()
    return files


def _local_name(name: str, folder: Path) -> str:
    """The name here of an input that `_as_on_worker` gave its whole path."""
    path = Path(name.removeprefix(_EXISTS))
    return _renamed(name, name_of(path, folder)) if path.is_absolute() else name


def _renamed(name: str, path: str) -> str:
    return _EXISTS + path if name.startswith(_EXISTS) else path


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
    content = hashlib.sha256(pickle.dumps(files)).hexdigest()[:16]
    root = Path(worker.local_directory, f"rlreport-{content}").resolve()
    folder = root.joinpath(*folder_parts)
    _copy(files, folder)

    finished = []
    results = workers.perform(batch, _when_cancelled(worker), folder)
    try:
        for key, packed, inputs in results:
            finished.append(Finished(key, packed, _as_on_worker(inputs, folder, root)))
    except RlreportError as error:
        return finished, error
    return finished, None


def _when_cancelled(worker: Any) -> Stop:
    """A test of whether the scheduler has dropped the present task. It asks once in a second."""
    from distributed import get_client

    task, asked = worker.get_current_task(), time.monotonic()

    def is_cancelled() -> bool:
        nonlocal asked
        if time.monotonic() - asked < 1:
            return False
        asked = time.monotonic()
        return task not in get_client().processing([worker.address]).get(worker.address, ())

    return is_cancelled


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
        path = file_of(name, folder)
        is_outside = path is not None and not path.is_relative_to(root)
        named[_renamed(name, str(path)) if is_outside else name] = value
    return named
