"""The files that a reader can take from the site, and the text that cites them."""

import json
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.publish.paper import cite
from rlreport.publish.writeup.macros import fragment
from rlreport.publish.writeup.templating import escape


def of_study(data: Path) -> dict[str, str]:
    """The study's archives in `data/`, by label. There is a Word file when there is a paper."""
    every_figure = "All figures and tables, as a zip for Overleaf"
    if not (data / "paper.docx").exists():
        return {every_figure: "paper.zip"}
    return {
        "The report, as a zip for Overleaf": "paper.zip",
        "The report, for Word": "paper.docx",
        every_figure: "figures.zip",
    }


def of_exhibit(exhibit: Exhibit) -> dict[str, str]:
    """The path of each of an exhibit's files, in `data/` and on the site alike, by label."""
    if exhibit.is_figure:
        files = {k.upper(): f"figures/{exhibit.name}.{k}" for k in ("svg", "pdf", "png", "csv")}
    else:
        files = {"CSV": f"tables/{exhibit.name}.csv"}
    if exhibit.table:
        files["LaTeX table"] = f"tables/{exhibit.name}.tex"
    return files


def as_script(files: list[Path]) -> str:
    """A script that holds the files. Opened from disk, a page can read them in no other way."""
    entries = (f'{json.dumps(p.name)}: "{b64encode(p.read_bytes()).decode()}"' for p in files)
    return f"window.rlreportFiles = {{{', '.join(entries)}}};\n"


def panel(report: Report, exhibit: Exhibit, archives: dict[str, str]) -> str:
    """An exhibit's downloads and citations, as HTML."""
    forms: dict[str, Callable[[Report, Exhibit], str]] = {}
    if exhibit.is_figure:
        forms["LaTeX figure"] = cite.latex_figure
    if exhibit.table:
        forms["LaTeX table"] = cite.latex_table
    forms |= {"BibTeX": cite.bibtex, "Citation": cite.plain}
    return fragment(
        "files",
        name=exhibit.name,
        downloads=of_exhibit(exhibit),
        every_figure=list(archives.values())[-1],
        citations={label: escape(form(report, exhibit).strip()) for label, form in forms.items()},
    )
