"""Rows of text as booktabs tables that fit the page of a two-column paper.

`tabularx` fits a table to its line. This module only decides whether one column of the paper is
enough, and where to cut a table that no page holds. Widths are in digits of `\\footnotesize`.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from rlreport.publish.paper.tex import LONGEST_WORD, character, escape

Row = tuple[str, ...]

_COLUMN, _PAGE, _GAP = 52, 102, 2
_LINES = 48
_LONGEST_CELL = 26
"""A cell wider than this is expected to wrap."""

_NUMBER = re.compile(r"[-+−±≥≤<>]? ?[\d∞]\S*(\s×\s10\S+)?( [\[(].*[\])])?|[-–—]?")


class Formatted(str):
    """A cell's plain text, which gives its width, with the LaTeX to print in its place."""

    latex: str


@dataclass(frozen=True)
class _Column:
    """A column's cells, and its width unwrapped, with heading and prose wrapped, and squeezed."""

    cells: Row
    natural: float
    wrapped: float
    least: float

    @classmethod
    def of(cls, cells: Row) -> "_Column":
        word = max(map(_width, " ".join(cells).split()), default=1)
        wrapped = min(max([word, *map(_width, cells[1:])]), _LONGEST_CELL)
        return cls(cells, max(map(_width, cells)), wrapped, max(min(word, wrapped), wrapped / 2))

    @property
    def is_numeric(self) -> bool:
        return all(map(_NUMBER.fullmatch, self.cells[1:]))


def tabulars(rows: list[list[str]], may_shrink: bool = False) -> Iterator[tuple[bool, str]]:
    """Whether it needs both columns, and the `tabular`, for each part of the table.

    A table too long or too wide for a page is cut into parts, which repeat its header and its
    first column. If the caller shrinks what does not fit, a little more may go in one column.
    """
    for columns in _bands([_Column.of(cells) for cells in zip(*rows, strict=True)]):
        widths = [column.natural for column in columns]
        nearly_fits = may_shrink and _span(widths) <= 1.2 * _COLUMN
        wide = _span([column.wrapped for column in columns]) > _COLUMN and not nearly_fits
        room = _PAGE if wide else _COLUMN
        if nearly_fits or _span(widths) <= room:
            environment, width = "tabular", ""
            spec = "".join("r" if column.is_numeric else "l" for column in columns)
        else:
            environment, width = "tabularx", r"{\linewidth}"
            widths = _shares(columns, room)
            weights = (len(widths) * share / sum(widths) for share in widths)
            spec = "".join(map(_stretching, columns, weights))
        header, *body = zip(*(column.cells for column in columns), strict=True)
        wraps = any(_lines(row, widths) > 1 for row in body)
        between = "\n  \\addlinespace[2pt]\n" if wraps else "\n"
        for part in _pages(body, widths):
            lines = [
                r"\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\begin{{{environment}}}{width}{{@{{}}{spec}@{{}}}}",
                r"  \toprule",
                _row(header, widths),
                r"  \midrule",
                between.join(_row(row, widths) for row in part),
                r"  \bottomrule",
                rf"\end{{{environment}}}",
            ]
            yield wide, "\n".join(lines)


def _width(text: str) -> float:
    """Capitals and symbols are wider than a digit, and a code point is about ten digits.

    Bold type, code and mathematics are wider than plain text.
    """
    return sum(map(_letter_width, text)) * (1.25 if isinstance(text, Formatted) else 1)


@cache
def _letter_width(letter: str) -> float:
    if "(U+" in character(letter):
        return 10
    if letter in "MW%mw" or not letter.isascii():
        return 2
    if letter.isupper() or letter in "#&+<=>@":
        return 1.6
    return 0.65 if letter in " .,:;il[]" else 1.05


def _span(widths: list[float]) -> float:
    return sum(widths) + _GAP * (len(widths) - 1)


def _bands(columns: list[_Column]) -> Iterator[list[_Column]]:
    band = columns[:1]
    for column in columns[1:]:
        if _span([c.least for c in (*band, column)]) > _PAGE:
            yield band
            band = columns[:1]
        band.append(column)
    yield band


def _shares(columns: list[_Column], room: float) -> list[float]:
    """Widths that fill the room. What is spare goes to the columns that would still wrap."""
    low, high = [c.wrapped for c in columns], [c.natural for c in columns]
    if _span(low) > room:
        low, high = [c.least for c in columns], low
    part = (room - _span(low)) / (sum(high) - sum(low))
    return [now + part * (then - now) for now, then in zip(low, high, strict=True)]


def _stretching(column: _Column, weight: float) -> str:
    ragged = r"\raggedleft" if column.is_numeric else r"\raggedright"
    return rf">{{\hsize={math.floor(weight * 1e4) / 1e4}\hsize{ragged}\arraybackslash}}X"


def _lines(row: Row, widths: list[float]) -> int:
    fill = max(_width(cell) / width if cell else 0 for cell, width in zip(row, widths, strict=True))
    return 1 if fill <= 1 else math.ceil(1.2 * fill)


def _pages(body: list[Row], widths: list[float]) -> Iterator[list[Row]]:
    part: list[Row] = []
    used = 0.0
    for row in body:
        lines = _lines(row, widths) + 0.1
        if part and used + lines > _LINES:
            yield part
            part, used = [], 0
        part.append(row)
        used += lines
    yield part


def _cell(cell: str, width: float) -> str:
    if isinstance(cell, Formatted):
        return cell.latex
    return escape(cell, LONGEST_WORD if all(_width(w) <= width for w in cell.split()) else 4)


def _row(cells: Row, widths: list[float]) -> str:
    text = " & ".join(map(_cell, cells, widths))
    # After a rule or a row's end, TeX would read `[` or `*` as an option of that command.
    return f"  {'{}' if text.startswith(('[', '*')) else ''}{text} \\\\"
