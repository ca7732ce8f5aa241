"""Read and compile a user's Python files and notebooks."""

import __future__

import ast
import copy
import json
import linecache
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

from rlreport.errors import InputError
from rlreport.usercode.inputs import is_users

SUFFIXES = (".py", ".ipynb")

_CELL = "# %% notebook cell "
_TIMING_MAGIC = re.compile(r"^(\s*)%time(it)? +", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*)(\w+ *= *)?([!%?](?![= ])|! |(pip|conda) install).*|^[\w.]+\?+$")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")

_ONLY_SHOW = {"IPython", "cv2", "plotly", "pygame", "seaborn"}
_ONLY_SHOW |= {"progressbar", "tensorboardX", "tqdm", "wandb"}

_IMPORT = """
try:
    pass
except ImportError as _error:
    {name} = __import__("rlreport.usercode.source", fromlist=["Missing"]).Missing(_error, "{name}")
"""


class Missing:
    """Stands for a name that could not be imported. Any use of it raises the import's error.

    A library that only shows progress or pictures may still be called, and does nothing.
    """

    def __init__(self, error: ImportError, name: str) -> None:
        self._error, self._name = error, name
        self._only_shows = (error.name or "").partition(".")[0] in _ONLY_SHOW

    def _fail(self, *arguments: Any) -> NoReturn:
        raise self._error.with_traceback(None)

    def _nothing(self, *arguments: Any) -> "Missing":
        return self if self._only_shows else self._fail()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Missing(self._error, name) if self._only_shows else self._fail()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._only_shows and self._name == "trange":
            return range(*arguments)
        is_progress_bar = self._only_shows and arguments and isinstance(arguments[0], range)
        return arguments[0] if is_progress_bar else self._nothing()

    def __exit__(self, *error: object) -> None:
        pass

    __enter__ = _nothing
    __getitem__ = __iter__ = __bool__ = __float__ = __index__ = __mro_entries__ = _fail
    __eq__ = __lt__ = __gt__ = __mul__ = __rmul__ = __add__ = __radd__ = _fail


def text_of(path: Path) -> str:
    """The Python of a file. That of a notebook is its code cells, with no magics or shell lines."""
    if not _is_notebook(str(path)):
        return decode_source(path.read_bytes())
    try:
        cells = json.loads(path.read_bytes())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path.name} is not a notebook; save it again from Jupyter") from None
    text = "".join(f"{_CELL}{n}\n{_python_of(cell)}\n" for n, cell in enumerate(sources, 1))
    linecache.cache[str(path)] = len(text), None, text.splitlines(keepends=True), str(path)
    return text


def parse(text: str, file: str) -> tuple[list[ast.stmt], list[SyntaxError]]:
    """The top-level statements, and the error of each cell of a notebook that is not Python."""
    if not _is_notebook(file):
        return _with_lazy_errors(ast.parse(text, file).body), []
    statements, errors, lines_before = [], [], 0
    for cell in re.split(f"(?m)^(?={_CELL})", text):
        try:
            statements += ast.parse("\n" * lines_before + cell, file).body
        except SyntaxError as error:
            errors.append(error)
        lines_before += cell.count("\n")
    return _with_lazy_errors(statements), errors


def compiled(statements: list[ast.stmt], file: str, lazy_annotations: bool = False) -> CodeType:
    """The code of some top-level statements."""
    flags = __future__.annotations.compiler_flag if lazy_annotations else 0
    module = pickle.dumps(ast.Module(statements, []))
    # The order of a literal set such as {"calm", "gust", "storm"} depends on whether Python has
    # met its strings before. While a first copy of the code is alive, it always has.
    # Each copy is made from strings of its own, as it would be from text.
    copies = [
        compile(pickle.loads(module), file, "exec", flags, dont_inherit=True) for _ in range(2)
    ]
    return copies[1]


def code_of(path: Path) -> CodeType:
    """The code of a whole file, as it is now."""
    return _compile(text_of(path), str(path))


def describe_line(file: str, line: int) -> str:
    """Such as `mine.py, line 3`, or `hw.ipynb, code cell 2, line 3`."""
    path = Path(file)
    if _is_notebook(file):
        with suppress(OSError, InputError):
            for back, text in enumerate(reversed(text_of(path).split("\n")[:line])):
                if text.startswith(_CELL):
                    return f"{path.name}, code cell {text.removeprefix(_CELL)}, line {back}"
    return f"{path.name}, line {line}"


@contextmanager
def imports_from_source() -> Iterator[None]:
    """Import the user's modules through `code_of`, and never from saved bytecode.

    Bytecode is matched to its source by size and whole seconds, so it can outlive an edit.
    """
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        return code_of(Path(loader.path)) if is_users(loader.path) else usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        SourceFileLoader.get_code = usual  # type: ignore[method-assign]


@lru_cache(maxsize=256)
def _compile(text: str, file: str) -> CodeType:
    return compiled(parse(text, file)[0], file)


def _is_notebook(file: str) -> bool:
    return file.lower().endswith(".ipynb")


def _python_of(cell: str) -> str:
    """A cell with `pass` in place of each line that only IPython understands."""
    cell = "\n".join(cell.splitlines())
    with suppress(SyntaxError):
        ast.parse(cell)
        return cell
    if cell.lstrip().startswith("%%") and not cell.lstrip().startswith(_PYTHON_CELL_MAGICS):
        return ""
    lines, continued = [], False
    for line in _TIMING_MAGIC.sub(r"\1", cell).split("\n"):
        magic = _MAGIC.match(line)
        lines.append("" if continued else f"{magic[1] or ''}pass" if magic else line)
        continued = bool(magic or continued) and line.endswith("\\")
    return "\n".join(lines)


def _with_lazy_errors(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Rewrite each plain import so that, if it fails, the name that it binds is `Missing`."""
    rewritten = []
    for statement in statements:
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        aliases = getattr(statement, "names", []) if is_import else []
        if not aliases or aliases[0].name == "*" or vars(statement).get("module") == "__future__":
            rewritten.append(statement)
            continue
        for alias in aliases:
            name = alias.asname or alias.name.partition(".")[0]
            attempt: Any = ast.parse(_IMPORT.format(name=name)).body[0]
            attempt.body = [copy.copy(statement)]
            attempt.body[0].names = [alias]
            for node in ast.walk(attempt):
                ast.copy_location(node, statement)
            rewritten.append(attempt)
    return rewritten
