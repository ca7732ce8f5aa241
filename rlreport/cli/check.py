"""The command that holds functions in files against a method."""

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
    references: Annotated[list[str], typer.Argument(metavar="FILE.py:FUNCTION...")],
    method: Annotated[
        str, typer.Option("--as", metavar="METHOD", help="The method, such as q_learning.")
    ],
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
    csv: Annotated[Path | None, typer.Option(help="Write a row for each file here.")] = None,
    seconds: Annotated[float, typer.Option(min=1, help="The time limit for each file.")] = 30,
) -> None:
    """Check that a function is the method that it should be. This runs the code in each file.

    Exits with 0 if all are, 1 if any is not, and 2 if any could not be checked.
    """
    from rlreport.checking import files, verdicts

    try:
        verdicts.read_request(method, visits)
        found = files.find(references, function)
        request = {"method": method, "visits": visits, "names": _pairs("--name", names)}
        values = {name: _value(text) for name, text in _pairs("--set", settings).items()}
        if csv:
            _check_destination(csv)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None

    rows = []
    for row in files.check_files(found, seconds, settings=values, **request):
        rows.append(row)
        print(f"{row.file}:{row.function}: {row.result}")
        if len(found) == 1 or not (csv or row.result == files.PASSED):
            print(row.message)
    tally = Counter(row.result for row in rows)
    if len(rows) > 1:
        print(", ".join(f"{count:,} {result}" for result, count in tally.most_common()))
    if csv:
        _write(rows, csv)
    raise typer.Exit(2 if tally[files.NOT_CHECKED] else 1 if tally[files.FAILED] else 0)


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
