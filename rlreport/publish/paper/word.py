"""Finish the joined pages as a Word file. Its numbers are plain text, the same as the site's."""

import re
from functools import partial

from rlreport.publish.paper import cite, pandoc
from rlreport.publish.paper.document import Document, Float
from rlreport.publish.paper.pandoc import Node, attributes, has_class, named, node, text

_TEXT_WIDTH = 6.3
"""In inches."""


def file(document: Document) -> bytes:
    """The contents of `paper.docx`. What it cannot show is added to the document's notes."""
    change = partial(_as_word, document)
    blocks = pandoc.rewritten(document.blocks, change)
    if document.works:
        blocks.append(node("Header", 1, attributes("references"), [text("References")]))
        listed = [node("Para", [text(f"[{n}] {w.text}")]) for n, w in document.works.items()]
        blocks.append(_styled("Bibliography", listed))
    names = [node("MetaInlines", [text(name)]) for name in cite.authors(document.report.author)]
    meta = {
        "title": node("MetaInlines", [text(document.report.title)]),
        "author": {"t": "MetaList", "c": names},
    }
    if document.abstract:
        meta["abstract"] = node("MetaBlocks", pandoc.rewritten(document.abstract, change))
    content, warnings = pandoc.write(document.whole(blocks, meta), document.folder, "--to=docx")
    for tex in re.findall(r"Could not convert TeX math (.*?), rendering as TeX", warnings):
        document.notes.append(f"the Word file shows an equation as TeX: {tex[:80]}")
    return content


def _as_word(document: Document, item: Node) -> list[Node] | None:
    if shown := Float.of(item):
        return [node("Div", attributes(shown.labels[0]), _float(document, shown))]
    if has_class(item, "rl-ref"):
        return [node("Link", attributes(), item["c"][1], [f"#{named(item, 'title')}", ""])]
    match item:
        case {"t": "Header", "c": [level, [label, *_] as marks, words]}:
            return [node("Header", level, marks, [text(f"{label.removeprefix('sec:')} "), *words])]
        case {"t": "Image", "c": [_, words, [name, _]]}:
            if (width := named(item, "width")).endswith("%"):
                width = f"{float(width[:-1]) / 100 * _TEXT_WIDTH:.2f}in"
            size = attributes(width=width) if width else attributes()
            return [node("Image", size, words, [str(document.pictures[name].resolve()), ""])]
        case {"t": "Math", "c": [style, tex]}:
            # An old pandoc writes a space in an operator's name, and then cannot read it.
            tex = re.sub(r"\\operatorname(\{[^{}]*\\,[^{}]*\})", r"{\\mathrm\1}", tex)
            return [node("Math", style, tex)] if tex else []
    return None


def _float(document: Document, shown: Float) -> list[Node]:
    caption = [node("Para", [*shown.lead, *shown.caption])]
    if shown.labels[0].startswith("tab:"):
        return [_styled("Table Caption", caption), *shown.content]
    pictures = list(shown.content)
    for letter, exhibit in zip("abcd", document.exhibits_in(shown), strict=False):
        inches = _TEXT_WIDTH if exhibit.is_wide else 4.0
        if len(shown.labels) > 1:
            inches = _TEXT_WIDTH / len(shown.labels) - 0.4
            pictures.append(text(f" ({letter})\N{NO-BREAK SPACE}"))
        path, size = f"data/figures/{exhibit.name}.png", attributes(width=f"{inches:.2f}in")
        pictures.append(node("Image", size, [text(exhibit.title)], [path, ""]))
    picture = _styled("Captioned Figure", [node("Para", pictures)])
    return [picture, _styled("Image Caption", caption)]


def _styled(style: str, blocks: list[Node]) -> Node:
    return node("Div", attributes(custom_style=style), blocks)
