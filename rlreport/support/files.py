"""Write a step's files all at once or not at all, and never touch a file of the user's."""

import filecmp
import hashlib
import json
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from rlreport.errors import InputError, RlreportError

T = TypeVar("T")

WORK = ".rlreport"
"""The folder, inside a study's, for the run cache and whatever else can be remade."""

_PATIENCE = 1.0
"""Seconds to wait for a file that is open. Virus scanners and readers let go within this."""


def read_text(path: Path) -> str:
    """A user's text file, with any line ends and with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with that encoding") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def digest(*parts: object) -> str:
    """A hash of JSON values, and of the contents of any that are paths."""
    text = json.dumps(parts, sort_keys=True, default=_file_digest)
    return hashlib.sha256(text.encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def work_folder(root: Path) -> Path:
    """The study's working folder, which hides itself from git."""
    folder = root / WORK
    folder.mkdir(exist_ok=True)
    if not (ignore := folder / ".gitignore").exists() or not ignore.stat().st_size:
        ignore.write_text("*\n")
    return folder


def status(path: Path) -> list[int] | None:
    """A file's size and time, which change when it does, or `None` if there is no such file."""
    try:
        found = path.stat()
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns]


class Swap:
    """Replaces several files of a folder so that either all of them change or none does.

    Old files are set aside, not overwritten. While the journal exists, the swap is unfinished:
    readers take the files that were set aside, and `undo` puts them back, even after a kill.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._aside = folder / ".rl-old"
        self._journal = folder / ".rl-journal"

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """Those of the files that exist, all as one finished swap left them."""
        names = list(names)
        while True:
            before = unfinished, _ = self._state(names)
            contents = {}
            for name in names:
                folder = self._aside if unfinished and self._has_moved(name) else self._folder
                with suppress(FileNotFoundError, NotADirectoryError):
                    contents[name] = _patiently((folder / name).read_bytes)
            if self._state(names) == before:
                return contents

    @contextmanager
    def begun(self) -> Iterator[None]:
        """Keep what `remove` and `add` do inside the block, unless the block fails."""
        _clear(self._aside)
        self._journal.write_bytes(b"")
        try:
            yield
        except BaseException:
            self.undo()
            raise
        self._finish()

    def remove(self, names: Iterable[str]) -> None:
        """Set aside those of the files that exist, and drop the folders that this empties."""
        for name in names:
            if (self._folder / name).is_file():
                self._move(name, self._folder, self._aside)
                self._prune(name)

    def add(self, names: list[str], source: Path) -> None:
        """Move files in from the folder `source`. Their names must be free."""
        self._journal.write_bytes("".join(f"{name}\n" for name in names).encode())
        for name in names:
            self._move(name, source, self._folder)

    def undo(self) -> None:
        """Go back to the files as they were before an unfinished swap, if there is one."""
        if not self._journal.exists():
            return
        for name in _listed(self._journal):
            (self._folder / name).unlink(missing_ok=True)
            self._prune(name)
        self._journal.write_bytes(b"")
        for name in _names_under(self._aside):
            self._move(name, self._aside, self._folder)
        self._finish()

    def _finish(self) -> None:
        _patiently(self._journal.unlink)
        shutil.rmtree(self._aside, ignore_errors=True)

    def _state(self, names: list[str]) -> tuple[bool, list[object]]:
        return self._journal.exists(), [status(self._folder / name) for name in names]

    def _has_moved(self, name: str) -> bool:
        return name in _listed(self._journal) or (self._aside / name).exists()

    def _prune(self, name: str) -> None:
        with suppress(OSError):
            for parent in PurePosixPath(name).parents[:-1]:
                (self._folder / parent).rmdir()

    def _move(self, name: str, source: Path, target: Path) -> None:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            _patiently(lambda: (source / name).replace(target / name))
        except PermissionError as error:
            raise RlreportError(
                f"cannot replace {self._folder / name}: {error.strerror}. If it is open in "
                "another program, such as a spreadsheet, close it and run again. The "
                f"files in {self._folder} are kept as they were"
            ) from None


class _Made(NamedTuple):
    """What a file was made from, and its `status` when it was published."""

    key: str
    status: list[int] | None


class Output:
    """The files that one step owns under `root / folder`.

    A list of their names lies beside them, so that it travels with them through git or a copy. A
    stamp in the working folder records what each was made from, so that it can be reused.

    Inside `with output.update(key)`, call `write`, `path` or `reuse` for every file that the
    step has. They move into place when the block ends well, and the step's other files go.

    Attributes:
        inputs: What a user's code read while the files were made, as `usercode` records it. Set
            it inside `update`, and it is kept in the stamp.
    """

    def __init__(self, root: Path, folder: str, step: str) -> None:
        self.root = root
        self.folder = root / folder
        self.staging = self.folder / ".rl-new"
        self._list = f".rlreport-{step}"
        self._stamp = root / WORK / f"{step}.json"
        self._keys: dict[str, str] = {}
        try:
            stamp = json.loads(self._stamp.read_bytes())
            self._key = stamp["key"]
            self._made = {n: _Made(f["key"], f["stat"]) for n, f in stamp["files"].items()}
            self.inputs: dict[str, str | None] = dict(stamp.get("inputs", {}))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self._key, self._made, self.inputs = None, {}, {}

    def is_current(self, key: str) -> bool:
        """Whether the files were made from `key` and have not changed since."""
        return self._key == key and all(map(self._untouched, self._made))

    def signature(self) -> list[object]:
        """Something that changes whenever one of the files does."""
        return [[name, status(self.folder / name)] for name in sorted(self._owned())]

    def reuse(self, name: str, key: str) -> bool:
        """Keep the present file if it was made from `key`, and say whether it was."""
        if name in self._made and self._made[name].key == key and self._untouched(name):
            self._keys[name] = key
            return True
        return False

    def path(self, name: str, key: str = "") -> Path:
        """Where to write the new `name`. Everything under `staging` is published."""
        self._keys[name] = key
        path = self.staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, content: str | bytes, key: str = "") -> None:
        """Stage a file."""
        self.path(name, key).write_bytes(content.encode() if isinstance(content, str) else content)

    def latest(self, name: str) -> Path:
        """The file as it will be published: the staged one, or else the reused one."""
        return staged if (staged := self.staging / name).exists() else self.folder / name

    @contextmanager
    def update(self, key: str) -> Iterator[None]:
        """Collect the step's files, and publish them if nothing goes wrong."""
        Swap(self.folder).undo()
        _clear(self.staging)
        self.staging.mkdir(parents=True)
        self._keys, self.inputs = {}, {}
        try:
            yield
            self._write_stamp(key, self._publish())
        finally:
            shutil.rmtree(self.staging, ignore_errors=True)

    def _publish(self) -> list[str]:
        staged = _names_under(self.staging)
        names = sorted({*staged, *self._keys})
        (self.staging / self._list).write_bytes("".join(f"{name}\n" for name in names).encode())
        owned = {*self._owned(), self._list}
        swap = Swap(self.folder)
        with swap.begun():
            # These go first: where case is ignored, `Plot.png` would pass for the new `plot.png`.
            swap.remove(owned - {*names, self._list})
            changed = [name for name in [*staged, self._list] if not self._same(name)]
            swap.remove(name for name in changed if name in owned)
            self._check_free(changed)
            swap.add(changed, self.staging)
        return names

    def _check_free(self, names: list[str]) -> None:
        if taken := [name for name in names if (self.folder / name).exists()]:
            others = f", as are {len(taken) - 1:,} more files there" if taken[1:] else ""
            raise InputError(
                f"{self.folder / taken[0]} is in the way{others}. rlreport replaces only what "
                "it knows that it wrote, so move them and run again"
            )

    def _write_stamp(self, key: str, names: list[str]) -> None:
        self._key = key
        self._made = {n: _Made(self._keys.get(n, ""), status(self.folder / n)) for n in names}
        files = {name: {"key": made.key, "stat": made.status} for name, made in self._made.items()}
        stamp = {"key": self._key, "files": files, "inputs": self.inputs}
        work_folder(self.root)
        self._stamp.write_bytes(json.dumps(stamp).encode())

    def _owned(self) -> set[str]:
        # The stamp vouches for files that a checkout or a copy has dropped from the list.
        vouched = filter(self._untouched, filter(_stays_inside, self._made))
        return {*_listed(self.folder / self._list), *vouched}

    def _same(self, name: str) -> bool:
        present = self.folder / name
        return present.is_file() and filecmp.cmp(self.staging / name, present, shallow=False)

    def _untouched(self, name: str) -> bool:
        return status(self.folder / name) == self._made[name].status


def _patiently(action: Callable[[], T]) -> T:
    """Retry for a while: Windows cannot move or delete an open file, or open one being moved."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.05)
    return action()


def _listed(path: Path) -> list[str]:
    """The names in a list of files, which need not exist."""
    try:
        lines = _patiently(path.read_bytes).decode("utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError:
        return []
    return list(filter(_stays_inside, lines))


def _stays_inside(name: str) -> bool:
    return bool(name) and not Path(name).anchor and ".." not in Path(name).parts


def _names_under(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def _clear(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
