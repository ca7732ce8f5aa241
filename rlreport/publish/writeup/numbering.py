"""A Markdown extension that gives each displayed equation and each box a number and an address."""

import re
from collections import Counter
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.extensions.toc import slugify, unique
from markdown.postprocessors import Postprocessor
from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE

_BOXES = {"algorithm", "theorem"}
_NUMBERED_IN_TEX = re.compile(r"\\tag\b|\\begin\{(equation|align|alignat|gather|multline)\}")
_EQUATION_NUMBER = re.compile(r'(<a class="rl-number"[^>]*>)\(\d*\)')


class _Addresses(Treeprocessor):
    def run(self, root: Element) -> None:
        self._taken = {element.attrib["id"] for element in root.iter() if "id" in element.attrib}
        self._counts: Counter[str] = Counter()
        equations = [element for element in root.iter() if _is_equation(element)]
        # Where the author numbers equations in TeX, a second series would clash with theirs.
        has_own = any(_NUMBERED_IN_TEX.search(element.text or "") for element in equations)
        for number, equation in enumerate(equations, start=1):
            self._link_equation(equation, f"equation-{number}", "¶" if has_own else "()")
        for box in list(root.iter("div")):
            if "admonition" in _classes(box) and (kinds := _BOXES & _classes(box)):
                self._link_box(box, min(kinds))

    def _link_equation(self, equation: Element, name: str, label: str) -> None:
        """Turn the element into a row that holds the equation and its link."""
        name = equation.attrib.pop("id", "") or unique(name, self._taken)
        inner = Element(equation.tag, equation.attrib)
        inner.text = equation.text
        inner.extend(equation)
        equation.tag = "span" if equation.tag == "span" else "div"
        equation.attrib, equation.text = {"class": "rl-numbered", "id": name}, None
        equation[:] = [inner, _link(name, label, "rl-number")]

    def _link_box(self, box: Element, kind: str) -> None:
        title = box.find("p[@class='admonition-title']")
        if title is None:
            return
        self._counts[kind] += 1
        words = HTML_PLACEHOLDER_RE.sub("", "".join(title.itertext()))
        box.set("id", name := unique(slugify(f"{kind} {words}", "-"), self._taken))
        link = _link(name, f"{kind.capitalize()} {self._counts[kind]}.", "rl-box-number")
        link.tail, title.text = f" {title.text or ''}", None
        title.insert(0, link)


class _Numbers(Postprocessor):
    """Counts through the finished page, since each docstring of an API page is converted apart."""

    def run(self, text: str) -> str:
        numbers = count(1)
        return _EQUATION_NUMBER.sub(lambda link: f"{link[1]}({next(numbers)})", text)


class _Numbering(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        # After classes are read (8), and before MkDocs collects the page's anchors (5).
        md.treeprocessors.register(_Addresses(md), "addresses", priority=7)
        md.postprocessors.register(_Numbers(md), "numbers", priority=1)


def makeExtension(**settings: Any) -> Extension:
    """The entry point that Markdown looks for."""
    return _Numbering(**settings)


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _is_equation(element: Element) -> bool:
    """Whether it is displayed TeX, or a paragraph of pieces that is marked `{ .wrapped }`."""
    if "arithmatex" in _classes(element):
        return (element.text or "").startswith(r"\[")
    return element.tag == "p" and "wrapped" in _classes(element)


def _link(name: str, label: str, style: str) -> Element:
    link = Element("a", {"class": style, "href": f"#{name}"})
    link.text = label
    return link
