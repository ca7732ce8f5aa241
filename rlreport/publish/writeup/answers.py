"""The macros with which a page asks the stored runs, and the exhibits' data, for numbers."""

import csv
import io
import math
import re
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import lru_cache, partial
from html import unescape
from inspect import signature
from pathlib import Path
from typing import Any

from rlreport.analysis import words
from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.analysis.queries import Query
from rlreport.analysis.runs import MissingRunsError, Number, Runs
from rlreport.errors import InputError
from rlreport.publish.writeup.claims import Missing, note_missing
from rlreport.publish.writeup.macros import UnknownExhibitError
from rlreport.publish.writeup.templating import escape
from rlreport.study.results import Results
from rlreport.support import formatting, validation
from rlreport.support.text import unguarded

_ESCAPED = re.compile(r"&#\d+;")


class Text(str):
    """Users' text, which compares as it was typed and prints so that it is not taken for markup."""

    __slots__ = ()

    def __str__(self) -> str:
        return escape(self)


class Answers:
    """Gives a page the numbers of one study."""

    def __init__(self, results: Results, report: Report) -> None:
        self._results = results
        self._report = report
        self._query = Query(results)

    def names(self) -> dict[str, Any]:
        """Each macro, by name."""
        macros = {
            "runs": self._query.runs,
            "each_task": self._query.each_task,
            "compared": self._query.compared,
            "rows": self.rows,
            "value": self.value,
            "rounded": rounded,
        }
        return {name: _for_page(macro) for name, macro in macros.items()} | {"percent": percent}

    def rows(self, name: str | Exhibit, /, **wanted: Any) -> list[dict[str, Any]]:
        """The rows of an exhibit's CSV that have the wanted values."""
        columns = self._columns(name)
        wanted = {validation.choice("column", key, columns): value for key, value in wanted.items()}
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return [row for row in rows if all(_is(row[key], wanted[key]) for key in wanted)]

    def value(self, name: str | Exhibit, column: str, /, **wanted: Any) -> Any:
        """A column of the one row that has the wanted values."""
        exhibit, rows = self._exhibit(name), self.rows(name, **wanted)
        with_these = ", ".join(f"{key}={value!r}" for key, value in wanted.items()) or "any values"
        if not rows:
            raise MissingRunsError(f"{exhibit.name!r} has no row with {with_these}")
        if len(rows) > 1:
            differing = [key for key in rows[0] if len({repr(row[key]) for row in rows}) > 1]
            raise InputError(
                f"{exhibit.name!r} has {len(rows):,} rows with {with_these}, and value(...) "
                f"needs one; they differ in {words.listed(differing or ['nothing'])}"
            )
        return rows[0][validation.choice("column", column, rows[0])]

    def _exhibit(self, name: str | Exhibit) -> Exhibit:
        if isinstance(name, Exhibit):
            return name
        try:
            return self._report[name]
        except InputError as error:
            raise UnknownExhibitError(str(error)) from None

    def _columns(self, name: str | Exhibit) -> dict[str, list[Any]]:
        exhibit = self._exhibit(name)
        folder = "figures" if exhibit.is_figure else "tables"
        path = Path(self._results.folder, "data", folder, f"{exhibit.name}.csv")
        experiments = self._results.experiments.values()
        settings = frozenset(name for e in experiments for name in (*e.settings, *e.axes))
        return _read_columns(path.read_bytes(), settings)


def rounded(value: float, digits: int = 2) -> Number:
    """A number to so many significant digits.

    >>> from rlreport.publish.writeup.answers import rounded
    >>> print(rounded(440256), rounded(-0.8235), rounded(3.21e-9).text.split())
    440,000 −0.82 ['3.2', '×', '10⁻⁹']
    """
    if not isinstance(digits, int) or digits < 1:
        raise InputError(f"digits must be a whole number, 1 or more, not {digits!r}")
    return Number(formatting.round_to(value, digits), formatting.significant(value, digits))


def percent(value: float) -> Text:
    """A share as a whole percentage, which is 0% or 100% only when it is so."""
    return Text(formatting.share(value))


@lru_cache(maxsize=32)
def _read_columns(content: bytes, settings: frozenset[str]) -> dict[str, list[Any]]:
    head, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    return {
        unguarded(name): _typed([row[number] for row in rows], name, name in settings)
        for number, name in enumerate(head)
    }


def _typed(cells: list[str], column: str, is_setting: bool) -> list[Any]:
    """A column as booleans, numbers or text. A setting prints in full, and a score rounded."""
    if any(cells) and set(cells) <= {"True", "False", ""}:
        return [cell == "True" if cell else None for cell in cells]
    try:
        numbers = [float(cell or "nan") for cell in cells]
    except ValueError:
        return list(map(unguarded, cells))
    word = words.value if is_setting else words.score
    return [Number(n, "" if math.isnan(n) else word(column, n)) for n in numbers]


def _is(cell: Any, wanted: Any) -> bool:
    """Whether a cell holds a value. A CSV keeps ten digits, and cannot tell `"8"` from 8."""
    if isinstance(cell, str) and cell == words.value("", wanted):
        return True
    if isinstance(cell, float) == isinstance(wanted, str):
        try:
            cell, wanted = float(cell), float(wanted)
        except (TypeError, ValueError):
            return False
    if isinstance(cell, float):
        return math.isclose(cell, wanted, rel_tol=1e-9)
    return bool(cell == wanted)


class _Record:
    """A record of the study, whose attributes and methods give what `_for_page` makes of them."""

    def __init__(self, record: Any) -> None:
        self._record = record

    def __getattr__(self, name: str) -> Any:
        return _for_page(getattr(self._record, name))

    def __getitem__(self, name: str) -> Any:
        if not hasattr(self._record, "__getitem__"):
            raise KeyError(name)
        return _for_page(self._record[name])

    def __str__(self) -> str:
        return escape(str(self._record))


def _for_page(value: Any) -> Any:
    """A value whose text prints as text, and whose numbers print as the report's do."""
    if isinstance(value, str):
        return Text(value)
    if isinstance(value, float) and math.isnan(value):
        return Missing(value)
    if isinstance(value, float) and not isinstance(value, Number):
        return Number(value)
    if type(value) in (list, tuple):
        return type(value)(map(_for_page, value))
    if isinstance(value, dict):
        return {_for_page(key): _for_page(item) for key, item in value.items()}
    if is_dataclass(value):
        return _Record(value)
    if callable(value):
        return partial(_call, value)
    return value


def _call(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    """Call a function of the study for a page, and note a test of values that are missing."""
    args, named = tuple(map(_from_page, args)), {k: _from_page(v) for k, v in named.items()}
    answer, method = function(*args, **named), getattr(function, "__func__", None)
    if method is Runs.beats:
        given = signature(function).bind(*args, **named).arguments
        compared = function.__self__, given["other"]  # type: ignore[attr-defined]
        if any(math.isnan(runs[given["measure"]]) for runs in compared):
            note_missing()
    elif method is Runs.along and any(map(math.isnan, answer.means)):
        note_missing()
    return _for_page(answer)


def _from_page(value: Any) -> Any:
    """An argument as the study knows it. Joining a `Text` to another with `~` escapes it."""
    if isinstance(value, _Record):
        return value._record
    if isinstance(value, Text):
        return str.__str__(value)
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: unescape(found[0]), value)
    return value
