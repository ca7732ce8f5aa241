"""Load functions from a user's own Python files, and explain their errors."""

import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from rlreport.errors import InputError, RlreportError
from rlreport.support import validation
from rlreport.support.seeding import seeded_globals
from rlreport.usercode import bytecode, source
from rlreport.usercode.inputs import InputLog, is_users
from rlreport.usercode.scripts import Script, read_script

_entered: list["UserCode"] = []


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

    def function(self, reference: str) -> Callable[..., Any]:
        """What `file.py:name`, `notebook.ipynb:name` or `package.module:name` refers to.

        A Python file is run anew at each call, and a notebook as far as `name` needs it.
        """
        home, name = _split(reference)
        with explained():
            if home.lower().endswith(".ipynb"):
                return _pick(self.script(home).define(name, trained=True), name)
            if not home.lower().endswith(".py"):
                return _pick(vars(self.module(home)), name)
            script = self.script(home)
            variables = vars(script.new_module())
            exec(source.code_of(script.path), variables)
            return _pick(variables, name)

    def algorithm(self, reference: str) -> Callable[..., Any]:
        """The algorithm that `reference` names, as a function `f(env, **settings)`.

        It may be a function, an agent class or `Class.method`, in any of the forms that
        `algorithms.as_function` takes. A file is loaded anew at each call, without its training.
        """
        from rlreport.usercode import algorithms, old_api  # Gymnasium is slow to import.

        home, path = _split(reference)
        name, _, method = path.partition(".")
        made = []

        def make(id: Any, **options: Any) -> Any:
            made.append(old_api.make(id, **options))
            return made[-1]

        def load(constants: Mapping[str, Any]) -> Any:
            if home.lower().endswith(source.SUFFIXES):
                return _pick(self.script(home).define(name, constants), name)
            return _pick(vars(self.module(home)), name)

        with explained():
            with old_api.making(make):
                target = load({})
            if method:
                validation.choice("method", method, bytecode.methods_of(target))
            function = algorithms.as_function(target, method)
            # Sizes and tables that the file took from its own environment must come from ours.
            is_stale = function is not target or (made and self._trains(home, name))
            return algorithms.as_function(target, method, load) if is_stale else function

    def script(self, name: str) -> Script:
        """The Python file or notebook with this path from the folder."""
        path = (self.folder / name).resolve()
        if not path.is_file():
            raise InputError(f"there is no file {name} in {self.folder}")
        self._log.add_file(path)
        return read_script(path)

    def module(self, name: str) -> ModuleType:
        """Import a module, which may be the user's or an installed one."""
        self._log.add_package(name.partition(".")[0])
        return import_module(name)

    def _trains(self, home: str, name: str) -> bool:
        if not home.lower().endswith(source.SUFFIXES):
            return False
        script = self.script(home)
        return any(script.trains(s, name) and not s.for_main for s in script.statements)


def _split(reference: str) -> tuple[str, str]:
    home, _, name = (part.strip() for part in reference.rpartition(":"))
    if not home:
        raise InputError(f"write {reference!r} as 'file.py:function' or 'module:function'")
    return home, name


def _pick(variables: Mapping[str, Any], name: str) -> Any:
    functions = {key: value for key, value in variables.items() if callable(value)}
    found = functions[name if name in functions else validation.choice("function", name, functions)]
    return found() if isinstance(found, source.Missing) else found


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
        calls = traceback.walk_tb(error.__traceback__)
        lines = [(frame.f_code.co_filename, line) for frame, line in calls]
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            where = place([*lines, (error.filename, error.lineno)])
            raise InputError(f"{type(error).__name__}{where}: {error.msg}") from error
        where = place(lines)
        if isinstance(error, SystemExit):
            raise InputError(f"sys.exit was called{where}; return or raise instead") from error
        if not isinstance(error, RlreportError):
            cause = ". ".join([str(error), *getattr(error, "__notes__", [])])
            raise InputError(f"{type(error).__name__}{where}: {cause}") from error
        if where and where not in str(error):
            error.args = (f"{error} (raised{where})",)
        raise


def place(lines: list[tuple[str, int]]) -> str:
    """Such as ` in mine.py, line 3`, for the last of these lines that is a user's; or nothing."""
    for file, line in reversed(lines):
        if is_users(file):
            return f" in {source.describe_line(file, line)}"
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
