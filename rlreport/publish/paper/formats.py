"""Finish the joined pages as a zip of LaTeX and as a Word file."""

import json
import re
from functools import partial
from pathlib import Path

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.publish.paper import cite, pages, pandoc, zips
from rlreport.publish.paper.joining import Document, kind
from rlreport.publish.paper.pandoc import Node, attributes, node, rewritten, text
from rlreport.study.results import load
from rlreport.support.files import Output

_PREAMBLE = r"""\usepackage{booktabs,float,graphicx,tabularx}
\usepackage[font=small,labelfont=bf]{caption}
\raggedbottom"""

_LAYOUT = {
    "fontsize": "11pt",
    "geometry": "textwidth=6.3in,textheight=9.2in,centering",
    "links-as-notes": "true",
}

_FLOAT = re.compile(r"(\\(?:begin|end)\{(?:figure|table))\*?\}(\[htbp\])?")

_OWN_DISPLAY = re.compile(r"\s*\\begin\{(equation|align|gather|multline)\*?\}")
"""Environments that display themselves, which LaTeX refuses inside another display."""


def write(folder: Path, output: Output) -> list[str]:
    """Stage `paper.zip` and `paper.docx` if there is a page to use, and return notes on them."""
    report = Report.read(folder)
    if not (chapters := pages.chapters(load(folder), report)):
        return []
    try:
        document = Document(chapters, report, folder)
        word = _word(document, report, folder)
        files = _latex(document, report, folder)
    except pandoc.PandocError as error:
        return [f"pandoc failed, so data/paper.zip holds every figure instead of a paper: {error}"]
    output.write("paper.docx", word)
    zips.pack(output.path("paper.zip"), files)
    return document.notes


def _placed(document: Document, report: Report) -> list[tuple[str, Exhibit]]:
    """The label and the exhibit of each figure and table."""
    labels = (label for label in document.numbers if kind(label) != "Section")
    return [(label, report[label.partition(":")[2]]) for label in labels]


def _title(report: Report) -> dict[str, Node]:
    fields = {"title": report.title, "author": report.author, "date": str(report.year or "")}
    return {key: node("MetaInlines", [text(value)]) for key, value in fields.items() if value}


def _latex(document: Document, report: Report, folder: Path) -> dict[str, str | Path]:
    """The files of the zip, by name."""
    files: dict[str, str | Path] = dict(document.pictures)
    exhibits = [exhibit for _, exhibit in _placed(document, report)]
    for label, exhibit in _placed(document, report):
        stem = f"{'figures' if exhibit.is_figure else 'tables'}/{exhibit.name}"
        files[f"{stem}.csv"] = folder / "data" / f"{stem}.csv"
        if kind(label) == "Figure":
            files[f"{stem}.pdf"] = folder / "data" / f"{stem}.pdf"
            block = cite.latex_figure(report, exhibit, own=True)
        else:
            block = cite.latex_table(report, exhibit, own=True)
        files[_block_file(label)] = _in_place(block)
    credited = cite.credited(exhibits)
    blocks = rewritten(document.tree["blocks"], _as_latex)
    blocks.append(node("RawBlock", "latex", zips.bibliography(cites=bool(credited))))
    meta = rewritten(_title(report), _as_latex)
    meta |= {key: _raw(value) for key, value in _LAYOUT.items()}
    letters = json.dumps([blocks, meta], ensure_ascii=False) + "".join(credited)
    meta["header-includes"] = _raw("\n".join([_PREAMBLE, *zips.declarations(letters)]))
    main = pandoc.write(document.tree | {"meta": meta, "blocks": blocks}, "latex", folder)
    source = zips.HOW_TO_COMPILE + main.decode().replace("\r\n", "\n")
    return {"main.tex": source, "references.bib": "\n".join(credited)} | files


def _as_latex(item: Node) -> list[Node] | None:
    match item:
        case {"t": "Div", "c": [[label, ["rl-placed"], _], _]}:
            return [node("RawBlock", "latex", rf"\input{{{_block_file(label)}}}")]
        case {"t": "Link", "c": [_, [], [target, _]]}:
            label = target.removeprefix("#")
            return [node("RawInline", "latex", rf"{kind(label)}~\ref{{{label}}}")]
        case {"t": "Math", "c": [{"t": "DisplayMath"}, source]} if _OWN_DISPLAY.match(source):
            return [node("RawInline", "latex", source)]
        case {"t": "Str", "c": words} if "^" in words:
            # Pandoc would write an accent over nothing.
            caret = node("RawInline", "latex", r"\textasciicircum{}")
            return [caret if part == "^" else text(part) for part in re.split(r"(\^)", words)]
    return None


def _in_place(block: str) -> str:
    """A block for one column that does not float, since a page's text leads up to its figures."""
    return _FLOAT.sub(lambda found: found[1] + ("}[H]" if found[2] else "}"), block)


def _block_file(label: str) -> str:
    return f"{kind(label).lower()}s/{label.partition(':')[2]}.tex"


def _raw(source: str) -> Node:
    return node("MetaInlines", [node("RawInline", "latex", source)])


def _word(document: Document, report: Report, folder: Path) -> bytes:
    placed = dict(_placed(document, report))
    works = {work.key: work.text for exhibit in placed.values() for work in exhibit.credit}
    blocks = rewritten(document.tree["blocks"], partial(_as_word, document, placed, list(works)))
    if works:
        blocks.append(node("Header", 1, ["references", ["unnumbered"], []], [text("References")]))
        blocks += [
            node("Para", [text(f"[{n}] {work}")]) for n, work in enumerate(works.values(), 1)
        ]
    return pandoc.write(document.tree | {"meta": _title(report), "blocks": blocks}, "docx", folder)


def _as_word(
    document: Document, placed: dict[str, Exhibit], works: list[str], item: Node
) -> list[Node] | None:
    match item:
        case {"t": "Div", "c": [[label, ["rl-placed"], _], table]}:
            exhibit = placed[label]
            words = exhibit.caption
            if numbers := ", ".join(str(works.index(work.key) + 1) for work in exhibit.credit):
                words += f" With numbers from [{numbers}]."
            lead = node("Strong", [text(f"{document.name(label)}: ")])
            caption = [node("Para", [lead, text(words)])]
            if kind(label) == "Table":
                parts = [_styled("Table Caption", caption), *table]
            else:
                size = attributes(width="6.3in" if exhibit.is_wide else "4in")
                path = f"data/figures/{exhibit.name}.png"
                picture = node("Para", [node("Image", size, [text(exhibit.title)], [path, ""])])
                parts = [_styled("Captioned Figure", [picture]), _styled("Image Caption", caption)]
            return [node("Div", attributes(label), parts)]
        case {"t": "Link", "c": [_, [], [target, _]]}:
            name = document.name(target.removeprefix("#"))
            return [node("Link", attributes(), [text(name)], [target, ""])]
        case {"t": "Image", "c": [size, words, [name, _]]}:
            return [node("Image", size, words, [str(document.pictures[name].resolve()), ""])]
    return None


def _styled(style: str, blocks: list[Node]) -> Node:
    return node("Div", attributes(custom_style=style), blocks)
