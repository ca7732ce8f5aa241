"""Exhibits, pages and reports as the HTML that a notebook shows."""

import base64
from collections.abc import Sequence
from html import escape

from rlreport import figures
from rlreport.analysis.exhibit import Exhibit, Page, Report


def exhibit(item: Exhibit) -> str:
    """The title and finding, over the picture, the table and the caption."""
    parts = [f"<h4>{escape(item.title)}</h4>", _paragraph(item.finding)]
    if item.chart is not None:
        png, size = figures.draw(item)._repr_png_()  # type: ignore[attr-defined]
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        parts.append(f'<img src="{source}" width="{size["width"]}" alt="{escape(item.title)}">')
    if item.table:
        parts.append(_table(item.table))
    return _as_text("".join([*parts, _paragraph(item.caption)]))


def page(item: Page) -> str:
    """The page's title, and each of its exhibits."""
    return "".join([f"<h3>{escape(item.title)}</h3>", *map(exhibit, item.exhibits)])


def report(item: Report) -> str:
    """A list of the exhibits, with the names that select them."""
    rows = [[e.name, e.title, each.title] for each in item.pages for e in each.exhibits]
    table = _table([["Name", "Title", "Page"], *rows])
    return _as_text(f"<h3>{escape(item.title)}</h3>{table}")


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
