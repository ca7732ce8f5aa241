"""Record what a user's code imports and reads, and tell later whether any of it has changed."""

import ast
import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, wraps
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from stat import S_ISDIR
from types import FrameType
from typing import Any

Inputs = dict[str, str | None]
"""A fingerprint of each input by its name, or `None` for one that was sought and not found.

A file or a folder is named by its path from the study's folder, an installed package as
`package:NAME`, an environment variable as `variable:NAME`, and a path that the code only tested,
as `os.path.exists` does, as `exists:PATH`.
"""

PACKAGE_PREFIX, _VARIABLE, _EXISTS = "package:", "variable:", "exists:"

FIXED_VARIABLES = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"}
"""The environment variables that users' code always runs with, and that so are no inputs."""

_NOT_USERS = (
    Path(__file__).parent.parent,
    Path(os.__file__).parent,
    Path(sys.base_prefix, "DLLs"),
    Path("/dev"),
    Path("/proc"),
    Path("/sys"),
)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}
_HOUSEKEEPERS = (
    "importlib",
    "_frozen_importlib",
    "zipimport",
    "linecache",
    "numba",
    "tempfile",
    "rlreport.support.jit",
    "rlreport.learning.comparing",
)
"""Modules whose reading is their own business, even when a user's code has set it off."""

_IMPORTERS = ("importlib", "_frozen_importlib")
_PATH_MODULES = ("os", "genericpath", "posixpath", "ntpath", "pathlib", "glob", __name__)
_IN_EVERY_KEY = {"rlreport", "gymnasium", "numba", "numpy", "scipy"}
_LARGE_BYTES = 1_000_000

_READS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen"}
_WRITES = {"os.mkdir", "os.remove", "os.rmdir", "os.rename"}
_UNAUDITED = [
    *((os, name) for name in ("stat", "access")),
    *((os.path, name) for name in ("exists", "lexists", "isfile", "isdir")),
    (type(os.environ), "__getitem__"),
]
"""What Python has no audit event for, and is wrapped while a log listens."""

_logs: list["InputLog"] = []


class InputLog:
    """Collects the `inputs` of the code that runs inside `with log.listening()`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inputs: Inputs = {}
        self._seen: set[Path] = set()
        self._variables: dict[str, str | None] = {}
        self._is_paused = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Record until the block ends. Then restore the environment variables that it used."""
        _install_audit_hook()
        with _unaudited_calls_reported():
            _logs.append(self)
            try:
                yield
            finally:
                _logs.remove(self)
                for name, value in self._variables.items():
                    os.environ.pop(name, None)
                    os.environ.update({} if value is None else {name: value})

    def add_file(self, path: Path) -> None:
        """Record a file as it is now, unless it has been read or written already."""
        if path in self._seen:
            return
        self._seen.add(path)
        with self._paused():
            self.inputs[name_of(path, self.folder)] = _file_fingerprint(path)
            imported = _imported_names(path.read_bytes()) if _is_source(path) else []
            # An import counts even if only a rare branch makes it.
            for name in imported:
                if (beside := path.with_name(f"{name}.py")).is_file():
                    self.add_file(beside)
                else:
                    self.add_package(name)

    def add_package(self, name: str) -> None:
        """Record the version of the installed package that is imported under this name."""
        if name not in sys.stdlib_module_names and name not in _IN_EVERY_KEY:
            with self._paused():
                if version := _version(name):
                    self.inputs[PACKAGE_PREFIX + name] = version

    def record(self, event: str, arguments: tuple[Any, ...], caller: FrameType) -> None:
        """Record what an event names, if the user's code is behind it."""
        if self._is_paused:
            return
        with self._paused():
            if event == "exec":
                if is_users(file := getattr(arguments[0], "co_filename", "")):
                    self.add_file(Path(os.path.normpath(file)))
            elif event in ("variable", "os.putenv"):
                if _user_called(caller, through=("os", "collections.abc")):
                    self._add_variable(os.fsdecode(arguments[0]), is_read=event == "variable")
            elif event == "missing module":
                if _user_called(caller, through=_IMPORTERS):
                    self._add_missing_module(*arguments)
            elif event == "import":
                self._add_path("open", arguments[1] or 0, caller)  # A compiled extension.
            elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self._add_path("os.remove", arguments[0], caller)
            else:
                for target in arguments[: 2 if event == "os.rename" else 1]:
                    self._add_path(event, "." if target is None else target, caller)

    def _add_path(self, event: str, target: Any, caller: FrameType) -> None:
        if not isinstance(target, str | bytes | os.PathLike):
            return
        path = Path(os.path.abspath(os.fsdecode(target)))  # noqa: PTH100
        if not is_users(str(path)):
            return
        if event in _WRITES:
            # What the code writes is its output, even if it looked for it first or reads it back.
            self.inputs.pop(_EXISTS + name_of(path, self.folder), None)
            self._seen.add(path)
        elif event in _READS:
            if _user_is_behind(caller, otherwise=path.is_relative_to(self.folder)):
                self.add_file(path)
        elif path not in self._seen and _user_called(caller, through=_PATH_MODULES):
            self._add(_EXISTS + name_of(path, self.folder))

    def _add_variable(self, name: str, is_read: bool) -> None:
        if name not in self._variables:
            self._variables[name] = os.environ.get(name)
            if is_read and name not in FIXED_VARIABLES:
                self._add(_VARIABLE + name)

    def _add_missing_module(self, name: str, folders: Sequence[str] | None) -> None:
        """Record the package, and each file of the user's, that could have held the module."""
        last = name.rpartition(".")[2]
        if folders is None:
            self._add(PACKAGE_PREFIX + name)
        for folder in map(Path, sys.path if folders is None else folders):
            if is_users(str(folder)) and (folders or folder.is_relative_to(self.folder)):
                self._add(name_of(folder / f"{last}.py", self.folder))
                self._add(_EXISTS + name_of(folder / last, self.folder))

    def _add(self, name: str) -> None:
        self.inputs.setdefault(name, fingerprint(name, self.folder))

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """The log's own reading is not the user's."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused


def changed(inputs: Inputs, folder: Path) -> list[str]:
    """The names of the inputs that are no longer as they were recorded."""
    return [name for name, recorded in inputs.items() if fingerprint(name, folder) != recorded]


def fingerprint(name: str, folder: Path) -> str | None:
    """The present fingerprint of the input with this name."""
    if name.startswith(PACKAGE_PREFIX):
        return _version(name.removeprefix(PACKAGE_PREFIX))
    if name.startswith(_VARIABLE):
        value = os.environ.get(name.removeprefix(_VARIABLE))
        return None if value is None else _hash(os.fsencode(value))
    if not name.startswith(_EXISTS):
        return _file_fingerprint(path_of(name, folder))
    try:
        status = path_of(name.removeprefix(_EXISTS), folder).stat()
    except (OSError, ValueError):
        return None
    return "folder" if S_ISDIR(status.st_mode) else f"{status.st_size} bytes"


def file_of(name: str, folder: Path) -> Path | None:
    """The file or folder behind an input, or `None` for a package or a variable."""
    if name.startswith((PACKAGE_PREFIX, _VARIABLE)):
        return None
    return path_of(name.removeprefix(_EXISTS), folder)


def name_of(path: Path, folder: Path) -> str:
    """The name of a file among the inputs. One on another drive keeps its whole path."""
    if path.drive != folder.drive:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def path_of(name: str, folder: Path) -> Path:
    """The file that has this name among the inputs."""
    return Path(os.path.normpath(folder.resolve() / name))


@lru_cache(maxsize=20_000)
def is_users(file: str) -> bool:
    """Whether a file belongs to neither Python, an installed package nor the system."""
    path = Path(file)
    return (
        path.is_absolute()
        and _LIBRARY_FOLDERS.isdisjoint(path.parts)
        and not any(map(path.is_relative_to, _NOT_USERS))
    )


@cache
def _install_audit_hook() -> None:
    """An audit hook cannot be removed, so one serves every log."""
    events = {"exec", "import", "os.putenv", *_READS, *_WRITES}

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _logs and event in events:
            _report(event, arguments)

    sys.addaudithook(hook)


def _report(event: str, arguments: tuple[Any, ...]) -> None:
    """Tell each log of an event in the function that called this one's caller."""
    for log in _logs:
        log.record(event, arguments, sys._getframe(2))


class _LastFinder:
    """Python asks this for a module only when nothing else has found it."""

    @staticmethod
    def find_spec(name: str, folders: Sequence[str] | None, target: Any = None) -> None:
        _report("missing module", (name, folders))


def _reporting(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if arguments and arguments[0] is os.environ:
            _report("variable", arguments[1:])
        else:
            _report("exists", (*arguments, *keywords.values()))
        return function(*arguments, **keywords)

    return wrapper


@contextmanager
def _unaudited_calls_reported() -> Iterator[None]:
    if _logs:  # An outer log has wrapped them already.
        yield
        return
    originals = [(owner, name, getattr(owner, name)) for owner, name in _UNAUDITED]
    for owner, name, function in originals:
        setattr(owner, name, _reporting(function))
    sys.meta_path.append(_LastFinder)
    try:
        yield
    finally:
        sys.meta_path.remove(_LastFinder)
        for owner, name, function in originals:
            setattr(owner, name, function)


def _user_called(frame: FrameType | None, through: tuple[str, ...]) -> bool:
    """Whether the nearest caller outside these modules is the user's code."""
    while frame and str(frame.f_globals.get("__name__")).startswith(through):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)


def _user_is_behind(frame: FrameType | None, otherwise: bool) -> bool:
    while frame:
        if is_users(frame.f_code.co_filename):
            return True
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_HOUSEKEEPERS) and not module.startswith("importlib.resources"):
            return False
        frame = frame.f_back
    return otherwise


def _is_source(path: Path) -> bool:
    return path.suffix.lower() == ".py" and path.is_file()


def _file_fingerprint(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_dir():
            names = sorted(e.name for e in path.iterdir() if not e.name.startswith((".", "__")))
            return _hash(repr(names).encode())
        if _is_source(path):
            return _hash(path.read_bytes().replace(b"\r\n", b"\n"))
        if path.is_file():
            status = path.stat()
            if status.st_size < _LARGE_BYTES:
                return _hash(path.read_bytes())
            return _large_file_hash(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@lru_cache(maxsize=256)
def _large_file_hash(path: Path, *status: int) -> str:
    """Every run may read the same large file, so it is hashed again only if `status` differs."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=256)
def _imported_names(source: bytes) -> list[str]:
    """The top-level names that a source file imports, anywhere in it."""
    names = set()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.add(node.module)
    return sorted({name.partition(".")[0] for name in names})


def _version(name: str) -> str | None:
    """The version of what this name imports, or `None` if it is not installed."""
    return _installed_version(name) if name in sys.modules or find_spec(name) else None


@cache
def _installed_version(name: str) -> str | None:
    """Most packages are installed under the name that imports them, which is quick to look up."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    return " ".join(map(metadata.version, _distributions().get(name, []))) or None


_distributions = cache(metadata.packages_distributions)
