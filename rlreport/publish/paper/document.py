"""Join a paper's pages into one document, whose links and pictures work off the site."""

import posixpath
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.publish.paper import pandoc
from rlreport.publish.paper.pandoc import Node, attributes, has_class, named, node, nodes, text
from rlreport.publish.writeup.links import from_top
from rlreport.publish.writeup.pages import Page
from rlreport.publish.writeup.paths import page_name
from rlreport.support.text import slug

_PRINTABLE = (".png", ".jpg", ".jpeg")

_SIMPLER = {
    r'<(?!div|span)(\w+) class="[^"]*\bsite-only\b.*?</\1>|<a class="headerlink".*?</a>': "",
    r'<a class="rl-card".*?</a>|<p class="rl-label">\(\w\)</p>': "",
    r'<details class="(?!rl-)': '<div class="admonition ',
    r'<(?:p class="admonition-title"|summary)>(.*?)</(?:p|summary)>': r"<p><b>\1</b></p>",
    r"<(/?)(?:figure|details|aside)\b": r"<\1div",
    r"<(/?)figcaption>": r"<\1p>",
    r'<mtd (?=style="[^"]*text-align: (\w+))': r'<mtd columnalign="\1" ',
}
"""Changes that leave only HTML which every version of pandoc reads in the same way."""


class Float(NamedTuple):
    """A figure or a table that has a number.

    Attributes:
        labels: `fig:NAME` or `tab:NAME` for each thing in it.
        lead: The bold start of its caption, with its number.
        caption: The rest of its caption.
        content: The table, or the author's own pictures. An exhibit's picture is not here.
    """

    labels: list[str]
    lead: list[Node]
    caption: list[Node]
    content: list[Node]

    @classmethod
    def of(cls, item: Node) -> "Float | None":
        """The float that a node of the document is, if it is one."""
        if not (has_class(item, "rl-figure") or has_class(item, "rl-table")):
            return None
        *content, last = item["c"][1]
        if last["t"] != "Para" or not has_class(mark := last["c"][0], "rl-count"):
            return None
        shown = [part for part in nodes(content) if part["t"] in ("Table", "Image")]
        return cls(named(mark, "title").split(), mark["c"][1], last["c"][1:], shown)


class Document:
    """The pages as one pandoc tree. A cross-reference is a `Span` of the class `rl-ref`.

    Attributes:
        blocks: The paper's body.
        abstract: The blocks of its abstract.
        works: The works that it cites, by number.
        numbers: What each section, figure and table is called, by label, such as `Figure 2`.
        pictures: The files of the author's own pictures, by their names in the zip.
        notes: What could not be carried over.
    """

    def __init__(self, pages: list[Page], report: Report, folder: Path) -> None:
        self.report, self.folder = report, folder
        self.works = dict(sorted({n: w for page in pages for n, w in page.works.items()}.items()))
        self.abstract: list[Node] = []
        self.numbers: dict[str, str] = {}
        self.pictures: dict[str, Path] = {}
        self.notes: list[str] = []
        self._sections: dict[tuple[str, str], str] = {}
        self._shown: set[tuple[str, ...]] = set()
        self._referred: set[tuple[str, str]] = set()
        self._place = [0] * 6
        with ThreadPoolExecutor() as pool:
            trees = list(pool.map(pandoc.read, (_simpler(page.html) for page in pages)))
        self._tree, parts = trees[0], {}
        for page, tree in zip(pages, trees, strict=True):
            name = page_name(page.name)
            blocks = _with_footnotes(tree["blocks"])
            parts[name] = pandoc.rewritten(blocks, partial(self._numbered, name))
        self.blocks = [
            block
            for name, blocks in parts.items()
            for block in pandoc.rewritten(blocks, partial(self._resolved, name))
        ]

    def whole(self, blocks: list[Node], meta: dict[str, Node]) -> dict[str, Any]:
        """A tree for pandoc to write, with these blocks, and the date besides this metadata."""
        date = {"date": node("MetaString", str(self.report.year))} if self.report.year else {}
        return self._tree | {"blocks": blocks, "meta": date | meta}

    def exhibits_in(self, shown: Float) -> list[Exhibit]:
        """The exhibits that a float shows. There are none if it has the author's own content."""
        by_name = {exhibit.name: exhibit for exhibit in self.report}
        return [by_name[label[4:]] for label in shown.labels if label[4:] in by_name]

    def _numbered(self, page: str, item: Node) -> list[Node] | None:
        if has_class(item, "site-only"):
            return []
        if item["t"] == "Header":
            level, [anchor, *_], words = item["c"]
            self._place[level - 1 :] = [self._place[level - 1] + 1] + [0] * (6 - level)
            number = ".".join(map(str, self._place[:level]))
            label = f"sec:{number}"
            self.numbers[label] = f"Section\N{NO-BREAK SPACE}{number}"
            self._sections[page, anchor] = label
            self._sections.setdefault((page, ""), label)
            return [node("Header", level, attributes(label), words)]
        if has_class(item, "rl-ref"):
            self._referred.add((page, named(item, "title")))
        if shown := Float.of(item):
            if tuple(shown.labels) in self._shown:
                if (page, shown.labels[0]) in self._referred:
                    return []
                return [node("Para", [text("See "), self._reference(shown.labels[0]), text(".")])]
            self._shown.add(tuple(shown.labels))
            for label in shown.labels:
                self.numbers.setdefault(label, pandoc.plain(shown.lead).rstrip(". "))
        return None

    def _resolved(self, page: str, item: Node) -> list[Node] | None:
        match item:
            case {"t": "Link", "c": [_, words, [target, _]]}:
                return self._link(page, words, target)
            case {"t": "Image", "c": [_, words, [target, _]]}:
                return self._picture(page, words, target, named(item, "width"))
            case {"t": "Div", "c": [[_, ["admonition", "abstract"], _], [_, *blocks]]}:
                self.abstract += blocks
                return []
            case {"t": "Div", "c": [[_, ["admonition", kind, *_], _], blocks]}:
                return blocks if kind in ("theorem", "algorithm") else [node("BlockQuote", blocks)]
            case {"t": "Div" | "Span", "c": [[identifier, classes, pairs], content]} if identifier:
                return [node(item["t"], ["", classes, pairs], content)]  # Pages may share these.
            case {"t": "CodeBlock", "c": [_, code]}:
                return [node("CodeBlock", attributes(), code.rstrip("\n"))]
        return None

    def _reference(self, label: str) -> Node:
        return node("Span", ["", ["rl-ref"], [["title", label]]], [text(self.numbers[label])])

    def _link(self, page: str, words: list[Node], target: str) -> list[Node] | None:
        """A cross-reference if the paper has the target, else a link to the site, else text."""
        if _is_address(target):
            return None
        if not target or any(has_class(word, "rl-ref") for word in words):
            return words
        link, _, anchor = target.partition("#")
        path = from_top(page, link) if link else page
        folder, stem = posixpath.split(posixpath.splitext(path)[0])
        name = {"figures": stem, "results": anchor}.get(folder)
        labels = f"fig:{name}", f"tab:{name}", self._sections.get((page_name(path), anchor))
        if label := next((label for label in labels if label in self.numbers), None):
            return [*words, {"t": "Space"}, text("("), self._reference(label), text(")")]
        site = self.report.url.strip().rstrip("/")
        if not site or (page_name(path), "") in self._sections:
            return words
        address = f"{site}/{quote(re.sub(r'[.]md$', '.html', path))}#{anchor}".rstrip("#")
        return [node("Link", attributes(), words, [address, ""])]

    def _picture(self, page: str, words: list[Node], target: str, width: str) -> list[Node]:
        if not _is_address(target):
            path = from_top(page, target)
            stem, suffix = posixpath.splitext(path)
            for ending in [suffix] if suffix.lower() in _PRINTABLE else _PRINTABLE:
                top = self.folder if path.startswith("pages/") else self.folder / "data"
                if not path.startswith("..") and (file := top / f"{stem}{ending}").is_file():
                    name = f"pictures/{len(self.pictures) + 1}-{slug(file.stem)}{ending.lower()}"
                    self.pictures[name] = file
                    return [node("Image", attributes(width=_width(width)), words, [name, ""])]
        self.notes.append(
            f"{page}: the paper leaves out the picture {target[:80]}; it needs a PNG or JPEG file "
            "of that name in pages/"
        )
        return [text("[Picture left out: "), *words, text("]")]


def _simpler(html: str) -> str:
    for pattern, replacement in _SIMPLER.items():
        html = re.sub(pattern, replacement, html, flags=re.DOTALL)
    # Some versions lose the white space that the colours of code are wrapped round.
    return re.sub(r"(?s)<pre\b.*?</pre>", lambda code: re.sub("</?span[^>]*>", "", code[0]), html)


def _width(written: str) -> str:
    """A picture's width as a percentage or in inches, or `""` if it has none."""
    inches = {"": 1 / 96, "px": 1 / 96, "pt": 1 / 72, "mm": 1 / 25.4, "cm": 1 / 2.54, "in": 1}
    if not (size := re.fullmatch(r"(\d*\.?\d+) *(%|px|pt|mm|cm|in|)", written.strip())):
        return ""
    return f"{size[1]}%" if size[2] == "%" else f"{float(size[1]) * inches[size[2]]:.2f}in"


def _is_address(target: str) -> bool:
    return bool(re.match(r"[\w+.-]+:|/", target))


def _with_footnotes(blocks: list[Node]) -> list[Node]:
    """A page whose list of footnotes, and the links to it, have become notes."""
    notes: list[list[Node]] = []
    for item in nodes(blocks):
        match item:
            case {"t": "Div", "c": [[_, ["footnote"], _], [*_, {"t": "OrderedList"} as listed]]}:
                notes = pandoc.rewritten(listed["c"][1], _without_links_back)

    def change(item: Node) -> list[Node] | None:
        match item:
            case {"t": "Div", "c": [[_, ["footnote"], _], _]}:
                return []
            case {"t": "Link", "c": [[_, ["footnote-ref"], _], [{"c": number}], _]} if notes:
                return [node("Note", notes[int(number) - 1])]
            case {"t": "Superscript"} if any(part["t"] == "Note" for part in nodes(item)):
                return [part for part in nodes(item) if part["t"] == "Note"]
        return None

    return list(pandoc.rewritten(blocks, change))


def _without_links_back(item: Node) -> list[Node] | None:
    return [] if has_class(item, "footnote-backref") else None
