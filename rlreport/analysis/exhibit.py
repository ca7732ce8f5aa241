"""A report as data: pages of exhibits, each a finding with the table and chart behind it.

Every string here is plain text, which may hold users' names and letters such as γ, ε and ×. It is
never Markdown, HTML or TeX: whoever shows it escapes it.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rlreport.errors import InputError
from rlreport.support import validation
from rlreport.support.text import to_csv

if TYPE_CHECKING:
    import pandas as pd

    from rlreport.analysis.charts import Chart, Drawing


_BIBTEX_KEY = re.compile(r"\s*@\w+\s*\{\s*([\w:./+-]+)\s*,")


@dataclass(frozen=True)
class Credit:
    """Someone else's work, whose numbers an exhibit shows.

    Attributes:
        text: The reference, as plain text.
        bibtex: The same as one BibTeX entry.
    """

    text: str
    bibtex: str

    def __post_init__(self) -> None:
        if not _BIBTEX_KEY.match(self.bibtex):
            raise InputError(f"the BibTeX for {self.text!r} must start like '@book{{key,'")

    @property
    def key(self) -> str:
        """The key that cites the BibTeX entry."""
        return str(_BIBTEX_KEY.findall(self.bibtex)[0])


@dataclass(frozen=True, repr=False)
class Exhibit:
    """A figure, a table or both, with everything needed to read and cite it.

    A figure of your own needs only `name`, `title`, `caption`, `data` and `chart`.

    Attributes:
        name: The stable name of its files and its link: lower-case letters, digits and `-`.
        title: A short heading.
        finding: What the data say.
        caption: A description that stands alone: task, method, seeds, what a band means.
        reading: How to read it.
        method: How the numbers were made.
        experiments: The names of the experiments behind it.
        topics: What it is about, so that a theory page can find it in any study.
        data: The tidy table behind it, stored as its CSV. `None` in a report read from disk.
        chart: How to draw `data`: a function `draw(data, ax)`, or one of `analysis.charts`.
            `None` for a table alone, and in a report read from disk.
        table: The table to print, as rows of text, the header first. May be empty.
        is_figure: Whether it has a picture.
        provenance: The version, settings, seeds, data hash and command, each by its label.
        credit: The works whose numbers it shows.
        is_wide: Whether its picture spans both columns of a paper. The chart decides.
        explained: The heading of the manual's scoring page that says how it is measured.
    """

    name: str
    title: str
    finding: str = ""
    caption: str = ""
    reading: str = ""
    method: str = ""
    experiments: list[str] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    data: "pd.DataFrame | None" = None
    chart: "Chart | Drawing | None" = None
    table: list[list[str]] = field(default_factory=list)
    is_figure: bool = False
    provenance: dict[str, str] = field(default_factory=dict)
    credit: list[Credit] = field(default_factory=list)
    is_wide: bool = False
    explained: str = ""

    def __post_init__(self) -> None:
        if self.chart is not None:
            object.__setattr__(self, "is_figure", True)
            object.__setattr__(self, "is_wide", getattr(self.chart, "wide", False))

    def to_csv(self) -> str:
        """The text of its CSV. An index that says something, as `groupby` gives, is included."""
        if self.data is None:
            raise InputError(f"{self.name} was read without its data")
        data, index = self.data, self.data.index
        if data.columns.nlevels > 1:
            data = data.set_axis([" ".join(map(str, c)).strip() for c in data.columns], axis=1)
        if any(index.names) or index.dtype.kind not in "iu":
            data = data.reset_index(drop={*index.names} <= {*data.columns})
        return to_csv(data)

    def __repr__(self) -> str:
        return f"Exhibit({self.name!r}: {self.finding or self.title})"

    def _repr_html_(self) -> str:
        parts = [f"<h4>{escape(self.title)}</h4>", _paragraph(self.finding)]
        if self.chart is not None:
            from rlreport import figures

            png, size = figures.draw(self)._repr_png_()  # type: ignore[attr-defined]
            source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            parts.append(f'<img src="{source}" width="{size["width"]}" alt="{escape(self.title)}">')
        if self.table:
            parts.append(_table(self.table))
        return _as_text("".join([*parts, _paragraph(self.caption)]))


@dataclass(frozen=True)
class OnRequest:
    """A generated exhibit that is made only when something asks for it by name."""

    name: str
    make: Callable[[], Exhibit]


@dataclass(frozen=True)
class Page:
    """A page of results.

    Attributes:
        name: The stable name of its file.
        title: Its heading.
        section: The heading that it is listed under, such as `Tasks` or `Comparisons`.
        finding: What it opens with.
        exhibits: Its figures and tables, in order.
        leading: The names of those that are shown open. The rest are folded. Empty opens all.
    """

    name: str
    title: str
    section: str = "Comparisons"
    finding: str = ""
    exhibits: list[Exhibit] = field(default_factory=list)
    leading: list[str] = field(default_factory=list)

    def _repr_html_(self) -> str:
        return f"<h3>{escape(self.title)}</h3>" + "".join(e._repr_html_() for e in self.exhibits)


@dataclass(frozen=True, repr=False)
class Report:
    """All that a study found. `report[name]` is one exhibit, and iterating gives each.

    Attributes:
        title: The study's title.
        author: Who to cite, or `""`.
        url: Where the site is published, or `""`.
        year: The year to cite, or `None`.
        pages: The pages of results.
        headlines: The names of the exhibits for the home page, the leading figure first.
        numbers: Formatted numbers for prose, by name, such as `runs` or `taxi.optimal_return`.
        inputs: A fingerprint of each file that the study's own figures read. It is not stored.
        on_request: The exhibits that no page lists, which `report[name]` still makes. Not stored.
    """

    title: str
    author: str
    url: str
    year: int | None
    pages: list[Page]
    headlines: list[str]
    numbers: dict[str, str]
    inputs: dict[str, str | None] = field(default_factory=dict)
    on_request: dict[str, Callable[[], Exhibit]] = field(default_factory=dict, compare=False)

    def __iter__(self) -> Iterator[Exhibit]:
        return (exhibit for page in self.pages for exhibit in page.exhibits)

    def __getitem__(self, name: str) -> Exhibit:
        if name in self.on_request:
            return self.on_request[name]()
        exhibits = {exhibit.name: exhibit for exhibit in self}
        return exhibits[validation.choice("figure or table", name, exhibits)]

    def __repr__(self) -> str:
        lines = [f"  {exhibit.name}: {exhibit.title}" for exhibit in self]
        return "\n".join([f"Report({self.title!r})", *lines])

    def _repr_html_(self) -> str:
        rows = [[e.name, e.title, page.title] for page in self.pages for e in page.exhibits]
        table = _table([["Name", "Title", "Page"], *rows])
        return _as_text(f"<h3>{escape(self.title)}</h3>{table}")

    def to_json(self) -> str:
        """The text of the report, which is `data/report.json`."""
        return json.dumps(self, default=_text_fields, ensure_ascii=False, indent=1) + "\n"

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The report that `rlreport plot` stored in a study's folder, without data or charts."""
        path = folder / "data" / "report.json"
        if not path.exists():
            raise InputError(f"{path} does not exist yet; run `rlreport plot` first")
        plain = json.loads(path.read_bytes())
        pages = [
            Page(**page | {"exhibits": list(map(_read_exhibit, page["exhibits"]))})
            for page in plain["pages"]
        ]
        return cls(**plain | {"pages": pages})


def _as_text(html: str) -> str:
    """These classes keep a notebook from reading dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        cells = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in row)
        return f"<tr>{''.join(cells)}</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>"


def _read_exhibit(plain: dict[str, Any]) -> Exhibit:
    credit = [Credit(**work) for work in plain.pop("credit", [])]
    return Exhibit(**plain, credit=credit)


def _text_fields(item: Any) -> dict[str, Any]:
    not_stored = "data", "chart", "inputs", "on_request"
    return {f.name: getattr(item, f.name) for f in fields(item) if f.name not in not_stored}
