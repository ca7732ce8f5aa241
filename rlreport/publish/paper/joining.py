"""Join a paper's pages into one document, whose links and pictures work off the site."""

import posixpath
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rlreport.analysis.exhibit import Report
from rlreport.publish.paper import pandoc
from rlreport.publish.paper.pages import Chapter
from rlreport.publish.paper.pandoc import Node, attributes, node, nodes, rewritten, text
from rlreport.publish.writeup.links import from_top
from rlreport.publish.writeup.paths import page_name
from rlreport.support.text import slug

_PRINTABLE = (".png", ".jpg", ".jpeg")
_KINDS = {"fig": "Figure", "tab": "Table", "sec": "Section"}


class Document:
    """The pages as one pandoc tree.

    An exhibit is a `Div`, and a cross-reference is a `Link`, with a label such as `fig:NAME`.

    Attributes:
        tree: The document.
        numbers: The number of each section, figure and table, by label, in reading order.
        pictures: The files of the author's own pictures, by their names in the zip.
        notes: What could not be carried over.
    """

    def __init__(self, chapters: list[Chapter], report: Report, folder: Path) -> None:
        self._report, self._folder = report, folder
        self.numbers: dict[str, str] = {}
        self.pictures: dict[str, Path] = {}
        self.notes: list[str] = []
        self._sections: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._place = [0] * 6
        with ThreadPoolExecutor() as pool:
            trees = list(pool.map(pandoc.read, (chapter.html for chapter in chapters)))
        pages = {
            name: rewritten(_with_footnotes(tree["blocks"]), partial(self._numbered, name))
            for (name, _), tree in zip(chapters, trees, strict=True)
        }
        blocks = [
            block
            for name, page in pages.items()
            for block in rewritten(page, partial(self._resolved, name))
        ]
        self.tree: dict[str, Any] = trees[0] | {"meta": {}, "blocks": blocks}

    def name(self, label: str) -> str:
        """What to call the thing with a label, such as `Figure 2`."""
        return f"{kind(label)}\N{NO-BREAK SPACE}{self.numbers[label]}"

    def _numbered(self, page: str, item: Node) -> list[Node] | None:
        match item:
            case {"t": "Header", "c": [level, [anchor, *_], words]}:
                self._place[level - 1 :] = [self._place[level - 1] + 1] + [0] * (6 - level)
                number = ".".join(map(str, self._place[:level]))
                label = f"sec:{number}"
                self.numbers[label] = number
                self._sections[page, anchor] = label
                self._sections.setdefault((page, ""), label)
                return [node("Header", level, attributes(label), words)]
            case {"t": "Div", "c": [[label, ["rl-placed"], _], _]}:
                if label in self.numbers:
                    return [node("Para", [text("See "), _reference(label), text(".")])]
                self._counts[kind(label)] += 1
                self.numbers[label] = str(self._counts[kind(label)])
        return None

    def _resolved(self, page: str, item: Node) -> list[Node] | None:
        match item:
            case {"t": "Link", "c": [_, words, [target, _]]} if words:
                return self._link(page, words, target)
            case {"t": "Link", "c": [_, [], [target, _]]} if target[1:] not in self.numbers:
                return []
            case {"t": "Image", "c": [_, words, [target, _]]}:
                return self._picture(page, words, target)
            case {"t": "Span", "c": [[_, ["rl-maths", style], [["title", tex]]], _]}:
                return [node("Math", {"t": style}, tex)]
            case {"t": "Div", "c": [[_, ["admonition", *_], _], [{"t": "Para"} as title, *rest]]}:
                if rest:
                    return [node("BlockQuote", [node("Para", [node("Strong", title["c"])]), *rest])]
            case {"t": "CodeBlock", "c": [_, code]}:
                return [node("CodeBlock", attributes(), code)]
        return None

    def _link(self, page: str, words: list[Node], target: str) -> list[Node] | None:
        """A cross-reference if the paper has the target, else a link to the site, else text."""
        if _is_address(target):
            return None
        link, _, anchor = target.partition("#")
        path = from_top(page, link) if link else page
        folder, stem = posixpath.split(posixpath.splitext(path)[0])
        name = {"figures": stem, "results": anchor}.get(folder)
        labels = f"fig:{name}", f"tab:{name}", self._sections.get((page_name(path), anchor))
        if label := next((label for label in labels if label in self.numbers), None):
            return [*words, {"t": "Space"}, text("("), _reference(label), text(")")]
        if site := self._report.url.strip().rstrip("/"):
            address = f"{site}/{quote(re.sub(r'[.]md$', '.html', path))}#{anchor}".rstrip("#")
            return [node("Link", attributes(), words, [address, ""])]
        return words

    def _picture(self, page: str, words: list[Node], target: str) -> list[Node]:
        if not _is_address(target):
            path = from_top(page, target)
            stem, suffix = posixpath.splitext(path)
            for ending in [suffix] if suffix.lower() in _PRINTABLE else _PRINTABLE:
                top = self._folder if path.startswith("pages/") else self._folder / "data"
                if not path.startswith("..") and (file := top / f"{stem}{ending}").is_file():
                    name = f"pictures/{len(self.pictures) + 1}-{slug(file.stem)}{ending.lower()}"
                    self.pictures[name] = file
                    return [node("Image", attributes(), words, [name, ""])]
        self.notes.append(
            f"{page}: the paper leaves out the picture {target[:80]}; it needs a PNG or JPEG file "
            "of that name in pages/"
        )
        return [text("[Picture left out: "), *words, text("]")]


def kind(label: str) -> str:
    """Whether a label is that of a `Figure`, a `Table` or a `Section`."""
    return _KINDS[label.partition(":")[0]]


def _reference(label: str) -> Node:
    return node("Link", attributes(), [], [f"#{label}", ""])


def _is_address(target: str) -> bool:
    return bool(re.match(r"[\w+.-]+:|/", target))


def _with_footnotes(blocks: list[Node]) -> list[Node]:
    """A page whose list of footnotes, and the links to it, have become notes."""
    notes: list[list[Node]] = []
    for item in nodes(blocks):
        match item:
            case {"t": "Div", "c": [[_, ["footnote"], _], [*_, {"t": "OrderedList"} as listed]]}:
                notes = listed["c"][1]

    def change(item: Node) -> list[Node] | None:
        match item:
            case {"t": "Div" | "Link", "c": [[_, ["footnote" | "footnote-backref"], _], *_]}:
                return []
            case {"t": "Link", "c": [[_, ["footnote-ref"], _], [{"c": number}], _]} if notes:
                without_links = rewritten(notes[int(number) - 1], unlinked)
                return [node("Note", without_links)]
            case {"t": "Superscript" | "Span"} if any(n["t"] == "Note" for n in nodes(item)):
                return [n for n in nodes(item) if n["t"] == "Note"]
        return None

    def unlinked(item: Node) -> list[Node] | None:
        return [] if item["t"] == "Link" and "footnote-backref" in item["c"][0][1] else None

    return list(rewritten(blocks, change))
