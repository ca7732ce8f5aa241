"""The pages of a paper as HTML, read by the same Markdown as on the site."""

import re
from html import unescape
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from markdown import Markdown
from mkdocs.utils.meta import get_data

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.publish.site import contents
from rlreport.publish.site.staging import study_names
from rlreport.publish.writeup import claims
from rlreport.publish.writeup.links import SiteMap
from rlreport.publish.writeup.macros import Macros, escaped
from rlreport.publish.writeup.paths import page_name
from rlreport.publish.writeup.templating import CODE, escape
from rlreport.study.results import Results
from rlreport.support.files import read_text

_EXTENSIONS = (
    *("admonition", "attr_list", "def_list", "footnotes", "md_in_html", "tables", "toc"),
    *("pymdownx.arithmatex", "pymdownx.details", "pymdownx.highlight", "pymdownx.superfences"),
    "rlreport.publish.writeup.blocks",
)
_SETTINGS: dict[str, dict[str, Any]] = {
    "pymdownx.arithmatex": {"generic": True},
    "pymdownx.highlight": {"linenums_style": "pymdownx-inline"},
}

_MARKED = re.compile(r'<(span|div) class="arithmatex">\\([(\[])(.*?)\\[)\]]</\1>', re.DOTALL)
_DISPLAY = re.compile(rf"{CODE} | (?<!\\) \$\$ (?P<tex>(?:(?!\n\n).)+?) \$\$", re.X | re.M | re.S)
_PLACED = re.compile(r'<div class="rl-placed" id="\w+:([a-z0-9-]+)">')
_LINKED = re.compile(r'<a [^>]*href="(?:\.\./)+(?:figures/|results/[^"#]*#)([a-z0-9-]+)')
_TABLE = re.compile(r"<table>(?=\n<thead>(.*?)</table>)", re.DOTALL)
_LINE = 80
"""The characters that a row of a table can have before its cells must wrap."""


class Chapter(NamedTuple):
    """A page's path in the study, and its HTML."""

    name: str
    html: str


def chapters(results: Results, report: Report) -> list[Chapter]:
    """The paper's pages, then any exhibits that they link to but do not show.

    There are none if every page asks for runs that the study lacks.
    """
    shown, shared = escaped(report), study_names(results, report)
    data = results.folder / "data"
    written, usable = [], False
    for name in _chosen(results):
        macros = _PaperMacros(shown, data, "../" * name.count("/"))
        page = claims.expand(read_text(results.folder / name), name, macros.names() | shared)
        written.append(Chapter(page_name(name), _html(page.text, name)))
        usable = usable or not page.is_left_out
    if not usable:
        return []
    html = "".join(chapter.html for chapter in written)
    unplaced = {exhibit.name for exhibit in report if exhibit.is_figure or exhibit.table}
    unplaced -= set(_PLACED.findall(html))
    if linked := [name for name in dict.fromkeys(_LINKED.findall(html)) if name in unplaced]:
        blocks = "".join(map(_PaperMacros(shown, data, "").picture_or_table, linked))
        written.append(Chapter("further", f"<h1>Further figures and tables</h1>{blocks}"))
    return written


def _chosen(results: Results) -> list[str]:
    """Those that `[site] paper` lists, or else all, starting with the home page."""
    if listed := results.site["paper"]:
        return list(dict.fromkeys(contents.own_page(name, "paper", results) for name in listed))
    home = contents.site_map(results).home
    return sorted(contents.own_pages(results.folder), key=lambda name: page_name(name) != home)


def _html(page: str, name: str) -> str:
    body, meta = get_data(SiteMap(left_out=("api",)).relinked(page, name))
    markdown = Markdown(extensions=_EXTENSIONS, extension_configs=_SETTINGS)
    html = _TABLE.sub(_with_widths, markdown.convert(_DISPLAY.sub(_displayed, body)))
    html = _MARKED.sub(lambda found: _maths(unescape(found[3]), found[2] == "["), html)
    if "<h1" in html:
        return html
    title = meta.get("title") or PurePosixPath(name).stem.replace("-", " ").capitalize()
    return f"<h1>{escape(str(title))}</h1>{html}"


def _displayed(found: re.Match[str]) -> str:
    """A displayed equation, which Arithmatex would miss if it had no blank lines round it."""
    return found[0] if found["tex"] is None else _maths(found["tex"], is_displayed=True)


def _maths(tex: str, is_displayed: bool) -> str:
    """An element that carries some TeX through Markdown and pandoc's reader unchanged."""
    kind = "DisplayMath" if is_displayed else "InlineMath"
    return f'<span class="rl-maths {kind}" title="{escape(tex.strip())}"></span>'


def _with_widths(table: re.Match[str]) -> str:
    """The opening of a table. Pandoc wraps cells only in columns that have a width."""
    rows = (re.findall(r"<t[hd].*?</t[hd]>", row, re.DOTALL) for row in table[1].split("<tr>")[1:])
    longest = [
        max(len(unescape(re.sub("<[^>]*>", "", cell))) for cell in column)
        for column in zip(*rows, strict=False)
    ]
    if sum(longest) + 2 * len(longest) <= _LINE:
        return "<table>"
    shares = [min(length, _LINE // 2) + 6 for length in longest]
    columns = "".join(f'<col width="{100 * share // sum(shares)}%">' for share in shares)
    return f"<table><colgroup>{columns}</colgroup>"


class _PaperMacros(Macros):
    """Macros whose blocks have no buttons or folds. `formats` numbers and captions the blocks."""

    def exhibit(self, name: str | Exhibit, finding: bool = True) -> str:
        exhibit = self._exhibit(name)
        blocks = [f"<p>{exhibit.finding}</p>"] if finding else []
        if exhibit.is_figure:
            blocks.append(self.figure(exhibit))
        if exhibit.table:
            blocks.append(self.table(exhibit))
        blocks += [f"<p>{text}</p>" for text in (exhibit.reading, exhibit.method) if text]
        return f'<div class="rl-exhibit">{"".join(blocks)}</div>'

    def figure(self, name: str | Exhibit) -> str:
        return f'<div class="rl-placed" id="fig:{self._with_picture(name).name}"></div>'

    def table(self, name: str | Exhibit, caption: bool = True) -> str:
        exhibit = self._with_table(name)
        head, *rows = exhibit.table
        lines = [f"<thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead>"]
        lines += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows]
        return (
            f'<div class="rl-placed" id="tab:{exhibit.name}"><table>{"".join(lines)}</table></div>'
        )

    def result(self, *topics: str, show: bool = False) -> str:
        if (exhibit := self.find(*topics)) is None:
            return ""
        shown = self.picture_or_table(exhibit) if show else ""
        return f'<div class="rl-exhibit"><p>{exhibit.finding}</p>{shown}</div>'
