"""What a page can say about its study: figures, tables, findings and numbers."""

import re
from dataclasses import replace
from functools import cache
from html import unescape
from pathlib import Path
from typing import Any

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.errors import InputError
from rlreport.publish.writeup.paths import TEMPLATES
from rlreport.publish.writeup.templating import compiled, escape
from rlreport.support import validation
from rlreport.support.files import read_text

_PIXELS_PER_POINT = 2.3
"""Figures are drawn for one column of a paper. This brings their type to the size of the page's."""

_NUMBER = re.compile(r"[-+−<>≤≥ ]*[\d∞]")
_INTERVAL = re.compile(rf"({escape('[')}[^ ]+,) ")


class UnknownExhibitError(InputError):
    """A page names a figure or a table that the report does not have."""


class Macros:
    """The macros of a page. Each takes an exhibit or its name, and returns a line of HTML.

    Args:
        report: The findings, as `escaped` returns them.
        data: The study's `data/` folder.
        root: The way from the page up to the top of the site, such as `../`.
        left_out: The parts that the site does without, such as `manual`.
    """

    def __init__(
        self, report: Report, data: Path, root: str, left_out: tuple[str, ...] = ()
    ) -> None:
        self._left_out = left_out
        self._report = report
        self._data = data
        self._root = root

    def names(self) -> dict[str, Any]:
        """Everything that a page can use, by name."""
        macros = ("exhibit", "figure", "find", "finding", "link", "number", "result", "table")
        named = {name: getattr(self, name) for name in macros}
        about = {"report": self._report, "root": self._root, "left_out": self._left_out}
        return named | about | {"escape": escape}

    def exhibit(self, name: str | Exhibit, finding: bool = True) -> str:
        """All of it: the finding, the picture, how to read it, the table and the method."""
        return self._fragment("body", exhibit=self._exhibit(name), lead=finding)

    def figure(self, name: str | Exhibit) -> str:
        """The picture and its caption, linked to its downloads."""
        exhibit = self._with_picture(name)
        width, height = _size(self._data / "figures" / f"{exhibit.name}.svg")
        return self._fragment("figure", exhibit=exhibit, width=width, height=height)

    def table(self, name: str | Exhibit, caption: bool = True) -> str:
        """The table, with columns of numbers set to the right."""
        exhibit = self._with_table(name)
        head, *rows = exhibit.table
        kinds = [_column_kind([row[column] for row in rows]) for column in range(len(head))]
        rows = [[_INTERVAL.sub("\\1\N{NO-BREAK SPACE}", cell) for cell in row] for row in rows]
        return self._fragment(
            "table", exhibit=exhibit, head=head, rows=rows, kinds=kinds, captioned=caption
        )

    def finding(self, name: str | Exhibit) -> str:
        """What the data say."""
        return self._exhibit(name).finding

    def link(self, name: str | Exhibit, text: str = "") -> str:
        """A link to the exhibit's own page, by default with its title as the text."""
        exhibit = self._exhibit(name)
        return f'<a href="{self._root}figures/{exhibit.name}.html">{text or exhibit.title}</a>'

    def number(self, name: str) -> str:
        """One of the report's formatted numbers."""
        numbers = self._report.numbers
        return numbers[validation.choice("number", name, numbers)]

    def find(self, *topics: str) -> Exhibit | None:
        """The first exhibit that has all the topics, if the study has one."""
        return next((e for e in self._report if set(topics) <= set(e.topics)), None)

    def result(self, *topics: str, show: bool = False) -> str:
        """A box with the finding of `find(*topics)`, or nothing. `show` adds its picture."""
        if (exhibit := self.find(*topics)) is None:
            return ""
        shown = self.picture_or_table(exhibit) if show else ""
        return self._fragment("result", exhibit=exhibit, shown=shown)

    def picture_or_table(self, name: str | Exhibit) -> str:
        """The picture, or the table of an exhibit that has none."""
        return self.figure(name) if self._exhibit(name).is_figure else self.table(name)

    def _with_picture(self, name: str | Exhibit) -> Exhibit:
        if not (exhibit := self._exhibit(name)).is_figure:
            raise InputError(f"{exhibit.name!r} has no picture; show it with table(...)")
        return exhibit

    def _with_table(self, name: str | Exhibit) -> Exhibit:
        if not (exhibit := self._exhibit(name)).table:
            raise InputError(f"{exhibit.name!r} has no table; show it with figure(...)")
        return exhibit

    def _exhibit(self, name: str | Exhibit) -> Exhibit:
        if name is None:
            raise InputError("the study has no such result; test what find(...) gives with `if`")
        try:
            return name if isinstance(name, Exhibit) else self._report[name]
        except InputError as error:
            raise UnknownExhibitError(str(error)) from None

    def _fragment(self, name: str, **values: Any) -> str:
        return fragment(name, **self.names() | {"caption": self._caption} | values)

    def _caption(self, exhibit: Exhibit) -> str:
        return self._fragment("caption", exhibit=exhibit)


def escaped(report: Report) -> Report:
    """The report with all its prose made safe to put in a page. Names and topics are kept."""
    pages = [
        replace(
            page,
            **_escape_fields(page, "title", "section", "finding"),
            exhibits=[_escaped_exhibit(exhibit) for exhibit in page.exhibits],
        )
        for page in report.pages
    ]
    numbers = {name: escape(text) for name, text in report.numbers.items()}
    texts = _escape_fields(report, "title", "author", "url")
    return replace(report, **texts, pages=pages, numbers=numbers)


def fragment(name: str, /, **values: Any) -> str:
    """One of the package's HTML templates, filled in and put on one line."""
    return re.sub(r"\n\s*", "", compiled(template(f"{name}.html")).render(values))


@cache
def template(name: str) -> str:
    """The text of one of the package's templates."""
    return read_text(TEMPLATES / name)


def _escaped_exhibit(exhibit: Exhibit) -> Exhibit:
    return replace(
        exhibit,
        **_escape_fields(exhibit, "title", "finding", "caption", "reading", "method"),
        experiments=list(map(escape, exhibit.experiments)),
        table=[list(map(escape, row)) for row in exhibit.table],
        provenance={escape(label): escape(text) for label, text in exhibit.provenance.items()},
    )


def _escape_fields(item: object, *names: str) -> dict[str, Any]:
    return {name: escape(getattr(item, name)) for name in names}


def _size(svg: Path) -> tuple[int, int]:
    """The width and height at which to show a figure, in pixels."""
    with svg.open("rb") as file:
        box = re.search(rb'viewBox="0 0 ([\d.]+) ([\d.]+)"', file.read(2000))
    if box is None:
        raise InputError(f"{svg} is damaged; run `rlreport plot`")
    return round(float(box[1]) * _PIXELS_PER_POINT), round(float(box[2]) * _PIXELS_PER_POINT)


def _column_kind(cells: list[str]) -> str:
    """A column's classes: whether it is mostly numbers or text, and whether its cells may wrap."""
    filled = [unescape(cell) for cell in cells if cell not in ("", "–")]
    longest = max(map(len, filled), default=0)
    numeric = longest <= 40 and 2 * sum(bool(_NUMBER.match(cell)) for cell in filled) > len(filled)
    kind = "number" if numeric else "text"
    if longest > 100:
        return f"{kind} prose"
    return f"{kind} long" if longest > 18 else kind
