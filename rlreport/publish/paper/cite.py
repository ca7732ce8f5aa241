"""The text that puts a figure or a table in a paper, and cites it."""

import re
from collections.abc import Iterable
from textwrap import indent
from typing import TYPE_CHECKING
from urllib.parse import quote

from rlreport import __version__
from rlreport.errors import InputError
from rlreport.publish.paper.booktabs import tabulars
from rlreport.publish.paper.tex import escape
from rlreport.support.text import slug

if TYPE_CHECKING:
    from rlreport.analysis.exhibit import Exhibit, Report

__all__ = ["bibtex", "latex_figure", "latex_table", "plain"]

FLOATS_AT_ONCE = 16
"""How many floats may wait for a page. Twice this is still within LaTeX's limit."""


def latex_figure(report: "Report", exhibit: "Exhibit", own: bool = False) -> str:
    r"""A `figure` block for `NAME.pdf`, which may lie beside the paper or in `figures/`.

    It cites the `bibtex` entry, unless it is for the study's `own` paper. A wide figure is a
    `figure*`.

    Examples:
        >>> from rlreport.analysis.exhibit import Exhibit, Report
        >>> from rlreport.figures.cite import latex_figure
        >>> report = Report("My study", "", "https://example.org", None, [], [], {})
        >>> text = "lake-curves", "Learning on the lake", "", "Mean of 30 seeds, with 95% bands."
        >>> exhibit = Exhibit(*text, "", "", [], [], is_figure=True)
        >>> print(latex_figure(report, exhibit), end="")  # doctest: +ELLIPSIS
        % Needs \usepackage{graphicx}
        \begin{figure}[htbp]
          \centering
          \IfFileExists{figures/lake-curves.pdf}{\graphicspath{{figures/}}}{}
          \includegraphics[...]{lake-curves.pdf}
          \caption{Mean of 30 seeds, with 95\% bands. From~\cite{my-study:lake-curves}.}
          \label{fig:lake-curves}
        \end{figure}
    """
    if not exhibit.is_figure:
        raise InputError(f"{exhibit.name} is a table, with no picture; use latex_table")
    body = [
        rf"\IfFileExists{{figures/{exhibit.name}.pdf}}{{\graphicspath{{{{figures/}}}}}}{{}}",
        graphic(f"{exhibit.name}.pdf", figure_width(exhibit)),
        _caption(report, exhibit, exhibit.caption, own),
        rf"\label{{fig:{exhibit.name}}}",
    ]
    return "% Needs \\usepackage{graphicx}\n" + floating("figure", exhibit.is_wide, body)


def latex_table(report: "Report", exhibit: "Exhibit", own: bool = False) -> str:
    r"""A booktabs `table`, or `table*` if one column is too narrow, or several if a page is.

    It cites the `bibtex` entry, unless it is for the study's `own` paper.

    Examples:
        >>> from rlreport.analysis.exhibit import Exhibit, Report
        >>> from rlreport.figures.cite import latex_table
        >>> report = Report("My study", "", "https://example.org", None, [], [], {})
        >>> text = "lake-curves", "Learning on the lake", "", "Mean of 30 seeds, with 95% bands."
        >>> exhibit = Exhibit(*text, "", "", [], [], table=[["Method", "Success"], ["mc_1", "98%"]])
        >>> print(latex_table(report, exhibit), end="")  # doctest: +ELLIPSIS
        % Needs \usepackage{booktabs,tabularx}
        \begin{table}[htbp]
        ...
            Method & Success \\
            \midrule
            mc\_1 & 98\% \\
        ...
    """
    if not exhibit.table:
        raise InputError(f"{exhibit.name} has no table; use latex_figure")
    lead = f"Summary of the figure “{exhibit.title}”. " if exhibit.is_figure else ""
    caption = _caption(report, exhibit, lead + exhibit.caption, own)
    floats = table_floats(tabulars(exhibit.table), caption, f"tab:{exhibit.name}")
    return "% Needs \\usepackage{booktabs,tabularx}\n" + floats


def table_floats(parts: Iterable[tuple[bool, str]], caption: str, label: str) -> str:
    """A float for each part that `tabulars` gives. They share one number."""
    first = [caption, rf"\label{{{label}}}"]
    later = [rf"{{\footnotesize Table~\ref{{{label}}}, continued.\par\smallskip}}"]
    blocks = []
    for number, (wide, tabular) in enumerate(parts):
        if number and number % FLOATS_AT_ONCE == 0:
            blocks.append("\\clearpage\n")
        blocks.append(floating("table", wide, [*(later if number else first), tabular]))
    return "".join(blocks)


def bibtex(report: "Report", exhibit: "Exhibit") -> str:
    r"""One BibTeX entry. Its note names any work whose numbers the exhibit shows.

    It has an author, a year and a link only if the study file gives them.

    Examples:
        >>> from rlreport.analysis.exhibit import Exhibit, Report
        >>> from rlreport.figures.cite import bibtex
        >>> report = Report("My study", "", "https://example.org", None, [], [], {})
        >>> text = "lake-curves", "Learning on the lake", "", "Mean of 30 seeds, with 95% bands."
        >>> exhibit = Exhibit(*text, "", "", [], [], is_figure=True)
        >>> print(bibtex(report, exhibit), end="")  # doctest: +ELLIPSIS
        @misc{my-study:lake-curves,
          key = {my-study},
          title = {{Learning on the lake}},
          howpublished = {\url{https://example.org/figures/lake-curves.html}},
          note = {Figure lake-curves in ``{My study}''. Made with rlreport ...},
        }
    """
    link, title = _link(report, exhibit), f"``{{{escape(report.title)}}}''"
    fields = {
        "author": " and ".join(map(_bibtex_name, authors(report.author))),
        "key": "" if report.author.strip() else slug(report.title),  # Styles sort by one of them.
        "title": f"{{{escape(exhibit.title)}}}",
        "year": report.year,
        "howpublished": link and rf"\url{{{link}}}",
        "note": ". ".join([_source(exhibit, title), *map(escape, _credits(exhibit))]),
    }
    lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
    return f"@misc{{{key(report, exhibit)},\n{''.join(lines)}}}\n"


def plain(report: "Report", exhibit: "Exhibit") -> str:
    """A citation as one line of plain text.

    Examples:
        >>> from rlreport.analysis.exhibit import Exhibit, Report
        >>> from rlreport.figures.cite import plain
        >>> report = Report("My study", "", "https://example.org", None, [], [], {})
        >>> text = "lake-curves", "Learning on the lake", "", "Mean of 30 seeds, with 95% bands."
        >>> exhibit = Exhibit(*text, "", "", [], [], is_figure=True)
        >>> plain(report, exhibit)  # doctest: +ELLIPSIS
        'Learning on the lake. Figure lake-curves in “My study”. Made with rlreport ...'
    """
    lead, *rest = filter(str.strip, [report.author, exhibit.title])
    parts = [f"{lead} ({report.year})" if report.year else lead, *rest]
    parts.append(_source(exhibit, f"“{report.title}”"))
    sentences = [part if part.endswith((".", "?", "!")) else f"{part}." for part in parts]
    return " ".join(" ".join([*sentences, _link(report, exhibit), *_credits(exhibit)]).split())


def key(report: "Report", exhibit: "Exhibit") -> str:
    """The BibTeX key. The study's title is in it, so one paper can cite several studies."""
    return f"{slug(report.title)}:{exhibit.name}"


def figure_width(exhibit: "Exhibit") -> str:
    """A narrow figure is drawn 3.3 inches wide. Across a whole page its type would be huge."""
    return r"\linewidth" if exhibit.is_wide else r"\ifdim\linewidth>4in 4in\else\linewidth\fi"


def graphic(file: str, width: str) -> str:
    """The command that shows a picture at this width, or smaller if a page is too low for it."""
    return rf"\includegraphics[width={width},height=0.75\textheight,keepaspectratio]{{{file}}}"


def floating(kind: str, is_wide: bool, body: list[str]) -> str:
    """A centred `figure` or `table` with these lines. A wide one spans both columns."""
    environment = f"{kind}*" if is_wide else kind
    inside = indent("\n".join([r"\centering", *body]), "  ")
    return f"\\begin{{{environment}}}[htbp]\n{inside}\n\\end{{{environment}}}\n"


def _caption(report: "Report", exhibit: "Exhibit", text: str, own: bool) -> str:
    parts = [escape(text)]
    if not own:
        # A work that two pasted figures both cited would need its entry twice, so it is named.
        parts.append(rf"From~\cite{{{key(report, exhibit)}}}.")
        parts += [f"{escape(credit.rstrip('.'))}." for credit in _credits(exhibit)]
    elif exhibit.credit:
        parts.append(rf"With numbers from~\cite{{{','.join(w.key for w in exhibit.credit)}}}.")
    return rf"\caption{{{' '.join(parts)}}}"


def _credits(exhibit: "Exhibit") -> list[str]:
    return [f"With numbers from: {work.text}" for work in exhibit.credit]


def _source(exhibit: "Exhibit", study: str) -> str:
    kind = "Figure" if exhibit.is_figure else "Table"
    return f"{kind} {exhibit.name} in {study}. Made with rlreport {__version__}"


def _link(report: "Report", exhibit: "Exhibit") -> str:
    site = quote(report.url.strip().rstrip("/"), safe=":/%@+,;=&")
    return site and f"{site}/figures/{exhibit.name}.html"


def authors(author: str) -> list[str]:
    """The names in a study's `author`, which commas or `and` keep apart.

    >>> authors("A, B and C"), authors("Sutton, R. S. and Barto, A. G.")
    (['A', 'B', 'C'], ['R. S. Sutton', 'A. G. Barto'])
    """
    parts = re.split(r"(?<=\S),? +and +(?=\S)|; +", author.strip())
    last_name_first = [re.fullmatch(r"([^\s,]+), *([^,]+)", part) for part in parts]
    if all(last_name_first):
        return [f"{name[2]} {name[1]}" for name in last_name_first if name]
    names = (name.strip() for part in parts for name in re.split(r",(?! *[JS]r\b)", part))
    return list(filter(None, names))


def _bibtex_name(name: str) -> str:
    """Braces keep BibTeX from taking apart whatever is not a person's name."""
    is_plain = re.fullmatch(r"(?!.*\b(?i:and|others)\b)[^\W\d_]+(?:(?:\. ?|[ '-])[^\W\d_]+)*", name)
    return escape(name) if is_plain else f"{{{escape(name)}}}"
