"""Zips for Overleaf: what they all share, and the one of every figure and table."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from rlreport.publish.paper import cite
from rlreport.publish.paper.booktabs import tabulars
from rlreport.publish.paper.tex import character, escape

if TYPE_CHECKING:
    from rlreport.analysis.exhibit import Report

HOW_TO_COMPILE = "% Run pdflatex, bibtex, pdflatex and pdflatex, or upload the zip to Overleaf.\n"

_PREAMBLE = r"""\documentclass[10pt,twocolumn]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[textwidth=6.85in,textheight=9.2in,columnsep=0.25in,centering]{geometry}
\usepackage{booktabs,graphicx,tabularx}
\usepackage[font=small,labelfont=bf]{caption}
\usepackage[hyphens]{url}
\renewcommand{\topfraction}{0.95}
\renewcommand{\dbltopfraction}{0.95}
\renewcommand{\textfraction}{0.05}
\sloppy
\raggedbottom
"""

_NO_REFERENCES = r"""% Nothing is cited, so the next two lines only give BibTeX something to do.
% With your first \cite, replace them by \bibliography{references}.
\nocite{*}
\makeatletter\immediate\write\@auxout{\string\bibdata{references}}\makeatother"""


def write_zip(path: Path, report: "Report", files: dict[str, Path]) -> None:
    """Pack `files` with a two-column paper that shows every exhibit."""
    figures = {f"figures/{e.name}.tex": e for e in report if e.is_figure}
    tables = {f"tables/{e.name}.tex": e for e in report if e.table}
    blocks = {name: cite.latex_figure(report, e, own=True) for name, e in figures.items()}
    blocks |= {name: cite.latex_table(report, e, own=True) for name, e in tables.items()}
    entries = [*(cite.bibtex(report, exhibit) for exhibit in report), *_credited(report)]
    sources = {"main.tex": _main(report), "references.bib": "\n".join(entries)}
    pack(path, {**sources, **dict(sorted(files.items())), **blocks})


def pack(path: Path, files: dict[str, str | Path]) -> None:
    """Write a zip of texts and files. The same contents give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            data = content if isinstance(content, str) else content.read_bytes()
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def bibliography(cites: bool) -> str:
    """The LaTeX that lists a paper's references. BibTeX would fail on one that cites nothing."""
    return r"\bibliography{references}" if cites else _NO_REFERENCES


def declarations(text: str) -> list[str]:
    """Lines for a preamble, after which pdflatex can read each character of the text."""
    letters = sorted(letter for letter in set(text) if not letter.isascii())
    return [rf"\DeclareUnicodeCharacter{{{ord(c):04X}}}{{{character(c)}}}" for c in letters]


def _credited(report: "Report") -> list[str]:
    """The BibTeX entry of each work whose numbers an exhibit shows, once."""
    works = {work.key: work for exhibit in report for work in exhibit.credit}
    return [f"{work.bibtex.strip()}\n" for work in works.values()]


def _main(report: "Report") -> str:
    credited = _credited(report)
    lines = [
        HOW_TO_COMPILE + _PREAMBLE,
        *declarations("".join(credited)),
        rf"\title{{{escape(report.title)}}}",
        rf"\author{{\parbox{{0.9\textwidth}}{{\centering {escape(report.author)}}}}}",
        rf"\date{{{report.year or ''}}}",
        "",
        r"\begin{document}",
        r"\maketitle",
    ]
    for page in report.pages:
        lines += ["", rf"\section{{{escape(page.title)}}}", escape(page.finding)]
        waiting = 0
        for exhibit in page.exhibits:
            if waiting >= cite.FLOATS_AT_ONCE:
                lines.append(r"\clearpage")
                waiting = 0
            references, inputs = [], []
            if exhibit.is_figure:
                references.append(rf"Figure~\ref{{fig:{exhibit.name}}}")
                inputs.append(rf"\input{{figures/{exhibit.name}.tex}}")
                waiting += 1
            if exhibit.table:
                references.append(rf"Table~\ref{{tab:{exhibit.name}}}")
                inputs.append(rf"\input{{tables/{exhibit.name}.tex}}")
                waiting += len(list(tabulars(exhibit.table)))
            see = f" See {' and '.join(references)}." if references else ""
            lines += ["", rf"\paragraph{{{escape(exhibit.title)}}}", escape(exhibit.finding) + see]
            lines += inputs
        lines.append(r"\clearpage")
    lines += ["", r"\bibliographystyle{unsrt}", bibliography(cites=bool(credited))]
    return "\n".join([*lines, r"\end{document}", ""])
