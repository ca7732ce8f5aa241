"""Finish the joined pages as the files of a zip for Overleaf, in the study's template."""

import json
import re
from html import unescape
from pathlib import Path

from rlreport.errors import InputError
from rlreport.publish.paper import cite, pandoc, zips
from rlreport.publish.paper.booktabs import Formatted, tabulars
from rlreport.publish.paper.document import Document, Float
from rlreport.publish.paper.pandoc import Node, attributes, has_class, named, node, text
from rlreport.publish.paper.tex import character, escape
from rlreport.publish.writeup import maths
from rlreport.publish.writeup.pages import KINDS, Page
from rlreport.publish.writeup.paths import TEMPLATES
from rlreport.publish.writeup.templating import located
from rlreport.support.files import read_text, work_folder

_OWN_STYLE = r"""\ifdefined\setcitestyle \setcitestyle{numbers,square}\bibliographystyle{unsrtnat}
\else \bibliographystyle{unsrt} \fi"""

_BLANK_LINE_AT_EQUATION = re.compile(
    r"\n\n(?=\\begin\{(?:equation\*|align|gather)\})|(?<=\\end\{equation\*\})\n\n(?=[a-z])"
)
"""Markdown puts one there, but the equation belongs to its sentence."""


def files(document: Document, template: list[Path]) -> dict[str, str | Path]:
    """The files of the zip, by name.

    Args:
        document: The paper.
        template: A pandoc template, and then the files that it needs.

    Raises:
        InputError: The template lacks a variable, or pandoc cannot read it.
    """
    form, report, writer = read_text(template[0]), document.report, _Writer(document)
    active = re.sub(r"(?<!\\)%.*", "", form)
    for variable in ["header-includes", "body"] + (["abstract"] if document.abstract else []):
        if not re.search(rf"\$(for\(|\{{)?{variable}\b", active):
            raise InputError(f"{template[0].name}: the template needs ${variable}$")
    abstract, blocks = writer.written(document.abstract), writer.written(document.blocks)
    blocks = _with_bibliography(blocks, document, active, template)
    names = cite.authors(report.author) if "for(author)" in active else [report.author]
    authors = [node("MetaInlines", [_raw(escape(name))]) for name in names if name]
    letters = json.dumps([abstract, blocks], ensure_ascii=False)
    meta = {
        "title": node("MetaInlines", [_raw(escape(report.title))]),
        "author": {"t": "MetaList", "c": authors},
        "abstract": node("MetaBlocks", abstract),
        "header-includes": node("MetaBlocks", [_block(_preamble(letters))]),
    }
    (copy := work_folder(document.folder) / "template.tex").write_bytes(form.encode())
    options = "--to=latex", f"--template={copy.resolve()}", "--wrap=preserve"
    try:
        main = pandoc.write(document.whole(blocks, meta), document.folder, *options)[0].decode()
    except pandoc.PandocError as error:
        cause = str(error).replace(str(copy.resolve()), template[0].name)
        raise InputError(f"{cause} (in a template, write a dollar sign as $$)") from None
    main = _BLANK_LINE_AT_EQUATION.sub("\n", main.replace("\r\n", "\n"))
    references = "\n".join(work.bibtex for work in document.works.values())
    # BibTeX would cut a letter in half when it shortens a name such as Émile.
    references = re.sub(r"(?m)^(@.*)|[^\0-\x7f]", lambda c: c[1] or character(c[0]), references)
    sources = {"main.tex": zips.HOW_TO_COMPILE + main, "references.bib": references}
    beside = {path.name: path for path in template[1:] if path.name != "main.tex"}
    return sources | beside | document.pictures | writer.files


def unknown_commands(pages: list[Page], template: list[Path]) -> list[str]:
    """A note for each command in the pages' mathematics that LaTeX is not known to have."""
    known = {*read_text(TEMPLATES / "latex-commands.txt").split(), *maths.SHORTHANDS}
    known |= set(re.findall(r"[a-zA-Z]+", read_text(template[0])))  # Its commands and packages.
    notes = []
    for page in pages:
        tex = unescape(" ".join(re.findall(r'class="rl-tex \w+" title="([^"]*)"', page.html)))
        known |= {command[1:] for command in maths.definitions(tex)}
        for name in dict.fromkeys(re.findall(r"\\(?:\\|([a-zA-Z]+))", tex)):
            if name and name not in known:
                where = located(page.name, page.source, f"\\{name}")
                notes.append(
                    f"{where}the site can typeset \\{name}, but LaTeX cannot, so the PDF fails; "
                    "write it another way, or define it with \\newcommand"
                )
    return notes


def _with_bibliography(
    blocks: list[Node], document: Document, form: str, template: list[Path]
) -> list[Node]:
    """The body, with those commands for its references that the template does not have."""
    if keys := ",".join(work.key for work in document.works.values()):
        # BibTeX would number a citation in a caption by where its float lands.
        blocks = [_block(rf"\nocite{{{keys}}}"), *blocks]
    if re.search(r"\\(bibliography\{|printbibliography)", form):
        return blocks
    styles = [path.read_text("latin-1") for path in template if path.suffix in (".cls", ".sty")]
    if not re.search(r"(?m)^[^%\n]*\\bibliographystyle\{", "\n".join([form, *styles])):
        blocks = [*blocks, _block(_OWN_STYLE)]
    return [*blocks, _block(zips.bibliography(cites=bool(keys)))]


def _preamble(letters: str) -> str:
    """What the paper's text needs in any template."""
    lines = [read_text(TEMPLATES / "preamble.tex").strip()]
    if re.search(r"\\(text)?color\b", letters):
        lines.append(r"\usepackage{xcolor}")
    for name, meaning in maths.SHORTHANDS.items():
        if f"\\{name}" in letters:
            arguments = f"[{meaning.count('#')}]" if "#" in meaning else ""
            lines.append(rf"\providecommand{{\{name}}}{arguments}{{{meaning}}}")
    if declared := zips.declarations(letters):
        lines += [r"\ifdefined\DeclareUnicodeCharacter", *declared, r"\fi"]
    return "\n".join(lines)


class _Writer:
    """Writes as raw LaTeX whatever pandoc would get wrong in two columns, or in some version.

    Attributes:
        files: The files of the exhibits that it has placed, by their names in the zip.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._labelled: set[str] = set()
        self._slots: list[list[Node]] = []
        self.files: dict[str, Path] = {}

    def written(self, blocks: list[Node]) -> list[Node]:
        """The blocks, ready for pandoc. Each step leaves the text inside its work to the next."""
        for step in (self._float, self._table, self._text):
            blocks = pandoc.rewritten(blocks, step)
        return blocks

    def _float(self, item: Node) -> list[Node] | None:
        if not (shown := Float.of(item)):
            return None
        exhibits, caption = self._document.exhibits_in(shown), self._slot(shown.caption)
        for exhibit in exhibits:
            stem = f"{'figures' if exhibit.is_figure else 'tables'}/{exhibit.name}"
            for name in [f"{stem}.csv", *[f"{stem}.pdf"] * shown.labels[0].startswith("fig:")]:
                self.files[name] = self._document.folder / "data" / name
        caption = rf"\caption{{{caption}}}"
        if shown.labels[0].startswith("tab:"):
            parts = self._tabulars(shown.content[0])
            return self._filled(cite.table_floats(parts, caption, shown.labels[0]))
        if len(exhibits) > 1:
            panels = (
                rf"\rlpanel{{{0.98 / len(exhibits):.3f}}}{{{letter}}}{{figures/{e.name}.pdf}}"
                for letter, e in zip("abcd", exhibits, strict=False)
            )
            pictures = [r"\hfill".join(panels)]
        else:
            pictures = [
                cite.graphic(f"figures/{e.name}.pdf", cite.figure_width(e)) for e in exhibits
            ]
        labels = [rf"\label{{{label}}}" for label in shown.labels if label not in self._labelled]
        self._labelled.update(shown.labels)
        is_wide = len(exhibits) > 1 or any(exhibit.is_wide for exhibit in exhibits)
        body = [*(pictures or [self._slot(shown.content)]), caption, *labels]
        return self._filled(cite.floating("figure", is_wide, body))

    def _table(self, item: Node) -> list[Node] | None:
        """A table with no caption stays in the text, unless it needs both columns."""
        if item["t"] != "Table":
            return None
        parts = ((r"rlwide" if wide else "center", part) for wide, part in self._tabulars(item))
        return self._filled("".join(f"\\begin{{{e}}}\n{part}\n\\end{{{e}}}\n" for e, part in parts))

    def _tabulars(self, table: Node) -> list[tuple[bool, str]]:
        def cell(blocks: list[Node]) -> str:
            words = _inlines(blocks)
            if all(word["t"] in ("Str", "Space") for word in words):
                return pandoc.plain(words)
            formatted = Formatted(pandoc.plain(words))
            formatted.latex = self._slot(words)
            return formatted

        rows = [list(map(cell, row)) for row in pandoc.table_rows(table)]
        return [(wide, f"\\rlfit{{{part}}}") for wide, part in tabulars(rows, may_shrink=True)]

    def _slot(self, words: list[Node]) -> str:
        """A mark that stands for these words in some LaTeX. A float cannot hold a footnote."""

        def in_brackets(item: Node) -> list[Node] | None:
            return [text(" ("), *_inlines(item["c"]), text(")")] if item["t"] == "Note" else None

        self._slots.append(pandoc.rewritten(words, in_brackets))
        return f"\0{len(self._slots) - 1}\0"

    def _filled(self, latex: str) -> list[Node]:
        """A block of LaTeX, with the words back in each slot."""
        words = []
        for number, part in enumerate(latex.strip().split("\0")):
            words += self._slots[int(part)] if number % 2 else [_raw(part)]
        return [node("Plain", words)]

    def _text(self, item: Node) -> list[Node] | None:
        if has_class(item, "rl-ref"):
            label = named(item, "title")
            return [_raw(rf"{KINDS[label[:3]]}~\ref{{{label}}}")]
        if has_class(item, "rl-tex"):
            return [_raw(_equation(named(item, "title"), has_class(item, "display")))]
        if has_class(item, "rl-citation"):
            numbers = re.findall(r"\d+", pandoc.plain([w for w in item["c"][1] if w["t"] == "Str"]))
            keys = ",".join(self._document.works[int(number)].key for number in numbers)
            notes = [word for word in item["c"][1] if has_class(word, "rl-note")]
            note = [_raw("["), *notes, _raw("]")] if notes else []
            return [_raw(r"\cite"), *note, _raw(f"{{{keys}}}")]
        match item:
            case {"t": "Span", "c": [[_, ["rl-numbered"], _], equation]}:
                return list(equation)  # Braces round it would leave a space on the next line.
            case {"t": "Strikeout" | "Underline" as kind, "c": words}:
                return [
                    _raw(r"\sout{" if kind == "Strikeout" else r"\underline{"),
                    *words,
                    _raw("}"),
                ]
            case {"t": "Header", "c": [level, [label, *_], words]}:
                return [node("Header", level, attributes(), words), _block(rf"\label{{{label}}}")]
            case {"t": "Image", "c": [_, _, [name, _]]}:
                if (width := named(item, "width")).endswith("%"):
                    width = rf"{float(width[:-1]) / 100:g}\linewidth"
                size = f"[width={width}]" if width else ""
                return [_raw(rf"\rlpicture{{\includegraphics{size}{{{name}}}}}")]
            case {"t": "Para", "c": [{"t": "RawInline", "c": [_, first]}, *rest] as words}:
                if first.startswith(r"\rlpicture") and not pandoc.plain(rest).strip():
                    return [
                        _block(r"\begin{center}"),
                        node("Plain", words),
                        _block(r"\end{center}"),
                    ]
            case {"t": "Str", "c": words} if "^" in words or "'" in words:
                # Pandoc would write an accent over nothing, and a typewriter's apostrophe.
                parts = re.split(r"(\^)", re.sub(r"(?<=\w)'(?=\w)", "’", words))
                return [_raw(r"\textasciicircum{}") if p == "^" else text(p) for p in parts]
        return None


def _equation(tex: str, is_displayed: bool) -> str:
    """Standard TeX as LaTeX. Its definitions hold for the rest of the paper."""
    defined = "".join(rf"\global{definition}" for definition in maths.definitions(tex).values())
    tex = maths.without_definitions(tex)
    if is_displayed and not tex.startswith((r"\begin{align}", r"\begin{gather}")):
        tex = f"\\begin{{equation*}}\n{tex}\n\\end{{equation*}}"
    elif tex and not is_displayed:
        tex = rf"\({tex}\)"
    # LaTeX's blackboard alphabet has no digits.
    return re.sub(r"\\mathbb\s*(\{\d\}|\d)", r"\\mathbf\1", defined + tex)


def _inlines(blocks: list[Node]) -> list[Node]:
    """The words of some paragraphs, as one line."""
    words = []
    for block in blocks:
        if block["t"] == "Div":
            words += _inlines(block["c"][1])
        elif block["t"] in ("Plain", "Para"):
            words += block["c"]
    return [{"t": "Space"} if word["t"] in ("SoftBreak", "LineBreak") else word for word in words]


def _raw(latex: str) -> Node:
    return node("RawInline", "latex", latex)


def _block(latex: str) -> Node:
    return node("RawBlock", "latex", latex)
