"""The command that checks the algorithms in files."""

import ast
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rlreport.errors import InputError

if TYPE_CHECKING:
    from rlreport.checking.files import Row

_HEADER = "file,function,result,message"


def check(
    references: Annotated[list[str], typer.Argument(metavar="FILE[:NAME]...")],
    methods: Annotated[
        list[str] | None,
        typer.Option("--as", metavar="METHOD", help="Such as q_learning. It may be repeated."),
    ] = None,
    visits: Annotated[
        str | None, typer.Option(help="For MC: first (the default) or every.")
    ] = None,
    function: Annotated[
        str | None, typer.Option(help="The function in files that are given without one.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", metavar="SETTING=NAME", help="Your name for a setting: alpha=rate."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A value for another parameter."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Let a note fail too.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each file here.")] = None,
    seconds: Annotated[float, typer.Option(min=1, help="The time limit for each file.")] = 30,
) -> None:
    """Say which method a script, notebook, function or class is, and whether it is right.

    This runs the code with your permissions: it is no sandbox.
    Exits with 0 if all passed, 1 if any is wrong, and 2 if any could not be checked.
    """
    from rlreport.checking import files
    from rlreport.checking.verdicts import FAILED, NOT_CHECKED, PASSED, Request

    try:
        wanted = tuple(name.strip() for given in methods or [] for name in given.split(","))
        values = {name: _value(text) for name, text in _pairs("--set", settings).items()}
        request = Request(wanted, visits, _pairs("--name", names), values, strict)
        if csv:
            _check_destination(csv)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None

    found, rows = files.find(references, function), []
    for row in files.check_files(found, request, seconds):
        rows.append(row)
        name = f"{row.file}:{row.function}" if row.function else row.file
        print(f"{name} as {row.method}" if len(wanted) > 1 else name, row.result, sep=": ")
        if len(found) == 1 or not (csv or (wanted and row.result == PASSED)):
            print(row.message)
    tally = Counter(row.result for row in rows)
    if len(rows) > 1:
        print(", ".join(f"{count:,} {result}" for result, count in tally.most_common()))
    if csv:
        _write(rows, csv)
    raise typer.Exit(2 if tally[NOT_CHECKED] else 1 if tally[FAILED] else 0)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in given or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"write {option} {text} with an equals sign, as NAME=VALUE")
        pairs[name.strip()] = value.strip()
    return pairs


def _value(text: str) -> Any:
    """The Python value that the text spells, or else the text. `false` is read as `False`."""
    if text.lower() in ("true", "false", "none"):
        text = text.capitalize()
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _check_destination(csv: Path) -> None:
    """A slip such as `--csv alice.py` must not cost a file."""
    if not csv.parent.is_dir():
        raise InputError(f"there is no folder {csv.parent} for the CSV")
    if csv.is_dir() or (csv.exists() and _HEADER.encode() not in csv.read_bytes()[:40]):
        raise InputError(f"{csv} exists and is not the result of a check; choose another name")


def _write(rows: "list[Row]", csv: Path) -> None:
    import pandas as pd

    from rlreport.support.text import to_csv

    csv.write_text(to_csv(pd.DataFrame(rows)), encoding="utf-8-sig", newline="")
    print(f"Wrote {csv}.")
