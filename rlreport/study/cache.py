"""What a study keeps between commands: finished runs, and what was slow to build."""

import json
import pickle
import sqlite3
import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from rlreport.errors import InputError
from rlreport.study.manifest import code_digest, versions
from rlreport.support.files import WORK, digest, work_folder
from rlreport.usercode import Inputs, changed, isolation

T = TypeVar("T")

DECIDES_RESULTS = (
    *("mdp/", "envs/", "usercode/", "dp/", "learning/", "montecarlo", "td", "estimated"),
    *("scoring/", "support/jit/", "support/compiled", "support/seeding", "support/timing"),
    *("study/cache", "study/records", "study/measures", "study/tasks/", "study/methods/"),
    *(f"study/training/{name}" for name in ("plan.py", "runner", "changing", "truth")),
    *("study/training/learner_runs", "study/training/planner_runs"),
)
"""How the paths of the files begin whose code can change what is stored for a run or a task."""

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


@cache
def algorithms_digest() -> str:
    """A hash of the code and the libraries that turn a run's settings into its results."""
    return digest(code_digest(*DECIDES_RESULTS), versions())[:16]


class Cache:
    """Bytes by key, for the present algorithms, in one SQLite file.

    An entry reads as missing if it is damaged, or if a file of the user's that it was made from
    has changed. `inputs` collects those files for every entry that is read or stored.
    """

    def __init__(self, path: Path) -> None:
        self.inputs: Inputs = {}
        self._folder = path.parent.parent
        self._prefix = algorithms_digest()
        self._is_current: dict[bytes, bool] = {}
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            self.close()
            if error.sqlite_errorcode & 0xFF not in _DAMAGED:
                raise
            path.unlink()
            self._open(path)

    def get(self, key: str) -> bytes | None:
        """The value, if it is there, whole and current."""
        row = self._db.execute(
            "SELECT CAST(value AS BLOB), CAST(inputs AS BLOB), CAST(checksum AS INTEGER) "
            "FROM runs WHERE key = ?",
            (self._prefix + key,),
        ).fetchone()
        if not (row and row[0] and row[1]):
            return None
        value, listed, checksum = row
        if checksum != _checksum(key, value, listed):
            return None
        if listed not in self._is_current:
            inputs = json.loads(listed)
            self._is_current[listed] = not changed(inputs, self._folder)
            if self._is_current[listed]:
                self._add_inputs(inputs)
        return value if self._is_current[listed] else None

    def put(self, entries: Iterable[tuple[str, bytes] | tuple[str, bytes, Inputs]]) -> None:
        """Store each key, value and perhaps inputs, in one transaction."""
        rows, read = [], {}
        for key, value, *rest in entries:
            inputs = rest[0] if rest else {}
            listed = json.dumps(inputs, sort_keys=True).encode()
            read[listed] = inputs
            rows.append((self._prefix + key, _checksum(key, value, listed), value, listed))
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)
        for listed, inputs in read.items():
            self._is_current[listed] = True
            self._add_inputs(inputs)

    def close(self) -> None:
        """Release the file."""
        self._db.close()

    def _add_inputs(self, inputs: Inputs) -> None:
        for name, fingerprint in inputs.items():
            if self.inputs.setdefault(name, fingerprint) != fingerprint:
                raise InputError(
                    f"{name} changed while runs were reading it, so they do not belong together; "
                    "run the command again. If your code rewrites it, no run can be repeated"
                )

    def _open(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        # A killed process is covered by the journal. After a power cut, the checks here are.
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, checksum, value, inputs)"
        )
        self._db.execute("SELECT inputs FROM runs LIMIT 0")  # A table of another shape fails here.
        if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            error = sqlite3.DatabaseError("the cache is damaged")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error
        with self._db:
            self._db.execute(
                "DELETE FROM runs WHERE key < ? OR key > ?", (self._prefix, self._prefix + "~")
            )


def _checksum(key: str, value: bytes, inputs: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode() + inputs))


def remembered(
    job: partial[T],
    folder: Path,
    timeout: float = isolation.TIMEOUT,
    isolated: bool = True,
    name: str | None = None,
) -> tuple[T, Inputs]:
    """`isolation.call`, kept in the study's working folder until an input of it changes.

    Args:
        job: What to call.
        folder: The study's folder.
        timeout: As in `isolation.call`.
        isolated: Whether it needs a process of its own. A job that runs no user's code does not.
        name: What sets the job apart, if its arguments are more than `repr` shows.
    """
    # The file's name is the job's alone, so that a new result takes the place of the old one.
    called = job.func.__module__, job.func.__name__, name or repr((job.args, job.keywords))
    path = folder / WORK / "built" / digest(called, str(folder.resolve()))[:32]
    code = digest(algorithms_digest(), sys.version)
    # A file that is missing or damaged can raise almost anything, and is simply made again.
    with suppress(Exception), path.open("rb") as file:
        made_by, inputs, checksum = pickle.load(file)
        if made_by == code and not changed(inputs, folder):
            content = file.read()
            if zlib.crc32(content) == checksum:
                return pickle.loads(content), inputs
    if isolated:
        result, inputs = isolation.call(job, folder, timeout)
    else:
        result, inputs = isolation.call_here(job, folder)
    content = pickle.dumps(result)
    with suppress(OSError):
        (work_folder(folder) / "built").mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps((code, inputs, zlib.crc32(content))) + content)
    return result, inputs
