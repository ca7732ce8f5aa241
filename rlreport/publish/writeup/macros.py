"""What a page can say about its study: figures, tables, findings and numbers."""

import re
from dataclasses import replace
from functools import cache, cached_property
from html import unescape
from pathlib import Path
from typing import Any

from markdown import markdown

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.errors import InputError
from rlreport.publish.writeup.extension import CURLY_QUOTES
from rlreport.publish.writeup.paths import DOCS, TEMPLATES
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
        is_numbered: Whether each caption starts with a `count`, for `pages` to fill in.
    """

    def __init__(
        self,
        report: Report,
        data: Path,
        root: str,
        left_out: tuple[str, ...] = (),
        is_numbered: bool = False,
    ) -> None:
        self._left_out = left_out
        self._report = report
        self._data = data
        self._root = root
        self._is_numbered = is_numbered

    def names(self) -> dict[str, Any]:
        """Everything that a page can use, by name."""
        blocks = ("exhibit", "figure", "result", "table", "theorem")
        words = ("find", "finding", "link", "number", "ref")
        named = {name: getattr(self, name) for name in (*blocks, *words)}
        about = {"report": self._report, "root": self._root, "left_out": self._left_out}
        return named | about | {"escape": escape}

    def block(self, name: str, *values: Any) -> str:
        """One of the blocks in `templates/blocks.html`, filled in and put on one line."""
        return re.sub(r"\n\s*", "", getattr(self._blocks, name)(*values))

    def exhibit(self, name: str | Exhibit, finding: bool = True) -> str:
        """All of it: the finding, the picture, how to read it, the table and the method."""
        return self.block("body", self._exhibit(name), finding)

    def figure(self, name: str | Exhibit | list[str | Exhibit], caption: str = "") -> str:
        """The picture, or several side by side, with its own caption or the one given."""
        exhibits = list(map(self._with_picture, name if isinstance(name, list | tuple) else [name]))
        if not 1 <= len(exhibits) <= 4:
            raise InputError(f"figure([...]) takes 1 to 4 names, not {len(exhibits)}")
        each = (f"({letter}) {e.caption}" for letter, e in zip("abcd", exhibits, strict=False))
        words = _inline(caption) or (" ".join(each) if exhibits[1:] else exhibits[0].caption)
        return self.block("figure", exhibits, self._count("fig", exhibits) + words)

    def table(self, name: str | Exhibit, caption: bool | str = True) -> str:
        """The table, with its own caption, the one given, or none. Numbers are set to the right."""
        exhibit = self._with_table(name)
        head, *rows = exhibit.table
        kinds = [_column_kind([row[column] for row in rows]) for column in range(len(head))]
        rows = [[_INTERVAL.sub("\\1\N{NO-BREAK SPACE}", cell) for cell in row] for row in rows]
        words = _inline(caption) if isinstance(caption, str) else exhibit.caption
        lead = self._count("tab", [exhibit])
        return self.block("ruled", exhibit, head, rows, kinds, caption and lead + words)

    def ref(self, name: str | Exhibit, kind: str = "") -> str:
        """A mark that `pages` turns into `Figure 2`. `kind` chooses `figure` or `table`."""
        kind = kind and validation.choice("kind", kind, ["figure", "table"])
        name = name if isinstance(name, str) else self._exhibit(name).name
        return f'<a class="rl-ref" title="{kind[:3]}:{escape(name)}"></a>'

    def theorem(self, title: str) -> str:
        """The Markdown of the theorem with this title in the theory."""
        return _theorems()[validation.choice("theorem", title, _theorems())]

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
        return self.block("result", exhibit, show)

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

    def _count(self, kind: str, exhibits: list[Exhibit]) -> str:
        return count(*(f"{kind}:{e.name}" for e in exhibits)) if self._is_numbered else ""

    def _size(self, exhibit: Exhibit, form: str = "") -> str:
        """The width and height at which to show a picture, or `""` if it has no such form."""
        svg = self._data / "figures" / f"{exhibit.name}{form}.svg"
        if form and not svg.exists():
            return ""
        with svg.open("rb") as file:
            box = re.search(rb'viewBox="0 0 ([\d.]+) ([\d.]+)"', file.read(2000))
        if box is None:
            raise InputError(f"{svg} is damaged; run `rlreport plot`")
        width, height = (round(float(side) * _PIXELS_PER_POINT) for side in box.groups())
        return f'width="{width}" height="{height}"'

    @cached_property
    def _blocks(self) -> Any:
        more = {"shown": self.picture_or_table, "size": self._size, "described": _described}
        return compiled(template("blocks.html")).make_module(self.names() | more)


def count(*labels: str) -> str:
    """The mark at the start of a caption. A label is `fig:NAME` or `tab:NAME`."""
    return f'<span class="rl-count" title="{" ".join(labels)}"></span>'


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


@cache
def _theorems() -> dict[str, str]:
    """The theorems of the theory that have no macro or link, and so can stand on any page."""
    pages = "\n".join(map(read_text, sorted(DOCS.glob("theory/*.md"))))
    boxes = re.finditer(r'^!!! theorem "(.*)"\n(?: {4}.*\n|\n)+', pages, re.MULTILINE)
    return {box[1]: box[0] for box in boxes if not re.search(r"\{\{ |\{% |\]\([\w#.]", box[0])}


def _inline(words: str) -> str:
    """An author's caption as HTML. Its mathematics is marked, to be typeset with the page's."""
    if not words.strip():
        return ""
    settings = {"pymdownx.arithmatex": {"generic": True}} | CURLY_QUOTES
    html = markdown(" ".join(words.split()), extensions=[*settings], extension_configs=settings)
    return html.removeprefix("<p>").removesuffix("</p>")


def _described(exhibit: Exhibit) -> str:
    """A picture in words: its title, what is drawn, and what that shows."""
    drawn = re.split(r"; |\.(?: |$)", unescape(exhibit.caption))[0]
    return f"{exhibit.title}. {escape(drawn)}. {exhibit.finding}".strip()


def _column_kind(cells: list[str]) -> str:
    """A column's classes: whether it is mostly numbers or text, and whether its cells may wrap."""
    filled = [unescape(cell) for cell in cells if cell not in ("", "–")]
    longest = max(map(len, filled), default=0)
    numeric = longest <= 40 and 2 * sum(bool(_NUMBER.match(cell)) for cell in filled) > len(filled)
    kind = "number" if numeric else "text"
    if longest > 100:
        return f"{kind} prose"
    return f"{kind} long" if longest > 18 else kind
