"""Parse TOML as people type and paste it, and say where in it an error lies."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlreport.errors import InputError, RlreportError

_MOST_NESTED = 20

# Text in straight quotes and comments are matched first, so that they stay as they are.
_PIECES = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}'''
    r"""|'''.*?'{3,5}"""
    r'''|"(?:\\.|[^\\"\n])*"'''
    r"|'[^'\n]*'"
    r"|#[^\n]*"
    r"""|(?P<curly>[“”„][^“”„"\n]*[“”"]|[\u2018’][^\u2018’'\n]*[\u2018’'])"""
    r"|(?P<odd>[^\x00-\x7f])",
    re.DOTALL,
)


def parse(text: str, path: Path) -> dict[str, Any]:
    """The file's tables.

    A word processor, a slide or a web page swaps in no-break spaces, curly quotes and a true
    minus sign. Outside quotes and comments those can mean only one thing, and are read as that.
    """
    plain = _PIECES.sub(_plain, text)
    try:
        tables = tomllib.loads(plain)
        _check_depth(tables, 0)
    except RecursionError:
        raise InputError(f"{path} has lists or tables nested over {_MOST_NESTED} deep") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_hint(plain, str(error))}") from None
    return tables


def _plain(piece: re.Match[str]) -> str:
    if quoted := piece["curly"]:
        mark = '"' if quoted[0] in "“”„" else "'"
        return f"{mark}{quoted[1:-1]}{mark}"
    if letter := piece["odd"]:
        category = unicodedata.category(letter)
        if category == "Zs":
            return " "
        if category == "Cf":  # Characters with no width.
            return ""
        if letter in "−–":
            return "-"
    return piece[0]


def _check_depth(value: Any, depth: int) -> None:
    if depth > _MOST_NESTED:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _hint(text: str, message: str) -> str:
    """What is likely to be wrong at the place that `tomllib` names."""
    if not (place := re.search(r"line (\d+), column (\d+)", message)):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    before, rest = line[: int(place[2]) - 1], line[int(place[2]) - 1 :]
    if odd := re.search(r"[^\x00-\x7f]", rest[:1] or line):
        return (
            f"; it holds the character {odd[0]!r} ({unicodedata.name(odd[0], 'unnamed').lower()})"
        )
    if rest.startswith("```"):
        return "; leave out the lines of ``` around it"
    if "\\" in line:
        return "; in a path, write / in place of \\"
    if re.match(r"(True|False|TRUE|FALSE)\b", rest):
        return "; write true and false in small letters"
    if re.match(r"\.\d", rest):
        return "; write a 0 before the point"
    if re.match(r",\d", rest) and before[-1:].isdigit():
        return "; write 0.9 for a decimal, 10_000 for a large number, and [1, 2] for a list"
    if rest[:1].isalpha() and message.startswith("Invalid value"):
        return "; put text in double quotes"
    return ""


@dataclass(frozen=True)
class Place:
    """A table of the study file: `()`, `("envs", name)` or `("experiments", index)`.

    `text` is the whole file. It is empty for a study that was given as a dict.
    """

    file: Path
    text: str = field(repr=False)
    table: tuple[str | int, ...] = ()

    def inside(self, *table: str | int) -> "Place":
        """Another table of the same file."""
        return Place(self.file, self.text, table)

    @contextmanager
    def blame(self, key: str = "") -> Iterator[None]:
        """Put the file, the line and the table before the message of any error inside."""
        try:
            yield
        except RlreportError as error:
            raise type(error)(f"{self.describe(key)}: {error}") from None

    def describe(self, key: str = "") -> str:
        """Such as `study.toml, line 12, experiment 2`."""
        parts = [str(self.file) if self.text else "the study"]
        if line := self._line(key):
            parts.append(f"line {line}")
        match self.table:
            case ("envs", name):
                parts.append(f"environment {name!r}")
            case ("experiments", int(index)):
                parts.append(f"experiment {index + 1}")
        return ", ".join(parts)

    def _line(self, key: str) -> int | None:
        """The key's line, or else the table's. `tomllib` keeps no positions."""
        assignment = re.compile(rf"""\s*["']?{re.escape(key)}["']?\s*[=.]""", re.IGNORECASE)
        table: tuple[str | int, ...] = ()
        header, experiments = None, 0
        for number, line in enumerate(self.text.split("\n"), 1):
            if line.lstrip().startswith("["):
                with suppress(tomllib.TOMLDecodeError):
                    [(name, inner)] = tomllib.loads(line).items()
                    experiments += isinstance(inner, list)
                    index = experiments - 1 if name.lower() == "experiments" else None
                    table = (name.lower(), *([index] if index is not None else list(inner)[:1]))
                    if table == self.table or (not self.table and name == key):
                        header = header or number
            elif key and table == self.table and assignment.match(line):
                return number
            elif header is None and self._opens_inline(table, line):
                header = number
        return header

    def _opens_inline(self, table: tuple[str | int, ...], line: str) -> bool:
        """Whether a line of `table` holds this one, as `envs.lake = { ... }` does."""
        if self.table[: len(table)] != table or "=" not in line:
            return False
        written = [part.strip(" \t\"'") for part in line.partition("=")[0].split(".")]
        wanted = list(self.table[len(table) :])
        return bool(wanted) and written[: len(wanted)] == wanted
