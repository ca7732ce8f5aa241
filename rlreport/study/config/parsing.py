"""Parse TOML as people type and paste it."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from rlreport.errors import InputError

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
