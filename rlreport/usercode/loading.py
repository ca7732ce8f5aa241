"""Load functions from a user's own Python files, and explain their errors."""

import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rlreport.errors import InputError, RlreportError
from rlreport.support import validation
from rlreport.support.seeding import seeded_globals
from rlreport.usercode import old_api, source
from rlreport.usercode.inputs import InputLog, Inputs, changed, is_users


class _Loaded(NamedTuple):
    """A function, with all that loading it read and left behind."""

    function: Callable[..., Any]
    inputs: Inputs
    modules: dict[str, ModuleType]
    search_path: list[str]


_entered: list["UserCode"] = []
_kept: dict[tuple[Path, str], _Loaded] = {}


class UserCode:
    """The setting in which a user's code runs, in this process.

    Inside the `with` block the study's folder is the working directory, its modules can be
    imported, the global generators are seeded, and all that is imported or read is recorded in
    `inputs`. On exit the user's modules are forgotten, so that nothing passes from one block to
    the next and an edit is read afresh. `isolation.call` does the same in another process.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._log = InputLog(self.folder)
        self.inputs = self._log.inputs

    def __enter__(self) -> "UserCode":
        with ExitStack() as stack:
            stack.enter_context(chdir(self.folder))
            stack.enter_context(_own_modules(self.folder))
            stack.enter_context(source.imports_from_source())
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", message=".*Overriding environment")
            stack.enter_context(seeded_globals(0))
            stack.enter_context(self._log.listening())
            _entered.append(self)
            stack.callback(_entered.pop)
            self._undo = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._undo.close()

    def function(self, reference: str, keep: bool = False) -> Callable[..., Any]:
        """The function that `file.py:name` or `package.module:name` refers to.

        A file is run anew at each call. With `keep`, the function is reused until one of its
        inputs changes, which suits one that is costly to compile and holds no state.
        """
        if keep:
            return self._kept_function(reference)
        home, _, name = (part.strip() for part in reference.rpartition(":"))
        if not home:
            raise InputError(f"write {reference!r} as 'file.py:function' or 'module:function'")
        functions = self.functions(home)
        return functions[
            name if name in functions else validation.choice("function", name, functions)
        ]

    def functions(self, home: str) -> dict[str, Callable[..., Any]]:
        """Run `file.py`, or import `package.module`, and return all that can be called in it."""
        with explained():
            module = self._run_file(home) if home.lower().endswith(".py") else self.module(home)
        return {name: value for name, value in vars(module).items() if callable(value)}

    def module(self, name: str) -> ModuleType:
        """Import a module, which may be the user's or an installed one."""
        self._log.add_package(name.partition(".")[0])
        return import_module(name)

    def _run_file(self, name: str) -> ModuleType:
        path = (self.folder / name).resolve()
        if not path.is_file():
            raise InputError(f"there is no file {name} in {self.folder}")
        self._log.add_file(path)
        sys.path.append(str(path.parent))
        # Its plain name could hide a library, as a file called `random.py` would.
        module = ModuleType(f"_study_{path.stem}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        exec(source.code_of(path), vars(module))
        return module

    def _kept_function(self, reference: str) -> Callable[..., Any]:
        key = self.folder, reference
        if key not in _kept or changed(_kept[key].inputs, self.folder):
            with UserCode(self.folder) as loading:
                before = sys.modules.copy()
                function = loading.function(reference)
                new = {n: m for n, m in sys.modules.copy().items() if m is not before.get(n)}
                _kept[key] = _Loaded(function, loading.inputs, new, sys.path.copy())
        loaded = _kept[key]
        self.inputs.update(loaded.inputs)
        sys.modules.update(loaded.modules)
        sys.path.extend(entry for entry in loaded.search_path if entry not in sys.path)
        return loaded.function


def current() -> UserCode:
    """The `UserCode` block that is being run, as one is around every job of `isolation`."""
    if not _entered:
        raise RuntimeError("a user's code must run inside UserCode or isolation.call")
    return _entered[-1]


@contextmanager
def explained() -> Iterator[None]:
    """Turn an exception in a user's code, or its `sys.exit`, into one line that says where."""
    try:
        yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        calls = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        lines = [(code.co_filename, line) for code, line in calls]
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            where = place([*lines, (error.filename, error.lineno)])
            raise InputError(f"{type(error).__name__}{where}: {error.msg}") from error
        where = place(lines)
        if isinstance(error, SystemExit):
            raise InputError(f"sys.exit was called{where}; return or raise instead") from error
        if not isinstance(error, RlreportError):
            advice = (old_api.advice(code) for code, _ in calls if is_users(code.co_filename))
            cause = f"{error}{next(filter(None, advice), '')}"
            cause = ". ".join([cause, *getattr(error, "__notes__", [])])
            raise InputError(f"{type(error).__name__}{where}: {cause}") from error
        if where and where not in str(error):
            error.args = (f"{error} (raised{where})",)
        raise


def place(lines: list[tuple[str, int]]) -> str:
    """Such as ` in mine.py, line 3`, for the last of these lines that is a user's; or nothing."""
    for file, line in reversed(lines):
        if is_users(file):
            return f" in {Path(file).name}, line {line}"
    return ""


@contextmanager
def _own_modules(folder: Path) -> Iterator[None]:
    """Let the folder's modules be imported afresh, and forget the user's modules afterwards."""
    before = sys.modules.copy()
    search_path = sys.path.copy()
    # A notebook may have imported an older version of a module in the study's folder.
    hidden = {
        name: sys.modules.pop(name)
        for name, module in before.items()
        if name != "__main__" and _users_source(module).startswith(f"{folder}{os.sep}")
    }
    sys.path.append(str(folder))
    invalidate_caches()
    try:
        yield
    finally:
        for name, module in sys.modules.copy().items():
            if (name not in before or name in hidden) and _users_source(module):
                del sys.modules[name]
        sys.modules.update(hidden)
        sys.path[:] = search_path


def _users_source(module: Any) -> str:
    """The file of a user's Python module, or the folder of a package with no `__init__.py`."""
    if type(module) is not ModuleType:
        return ""
    file = vars(module).get("__file__")
    if file is None:
        folders = getattr(vars(module).get("__path__"), "_path", None)
        return folders[0] if folders and all(map(is_users, folders)) else ""
    return file if file.lower().endswith(".py") and is_users(file) else ""
