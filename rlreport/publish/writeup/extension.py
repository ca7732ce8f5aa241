"""rlreport's extension of Markdown: the macros' blocks, mathematics, and numbers with addresses.

`mkdocs.yml` lists it with the other extensions, and `convert` reads the same list for the paper.
"""

import json
import re
from dataclasses import asdict, dataclass, field
from functools import cache
from html import escape, unescape
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import yaml
from markdown import Extension, Markdown
from markdown.extensions.toc import slugify, unique
from markdown.inlinepatterns import InlineProcessor
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE, AtomicString, code_escape

from rlreport.publish.writeup import maths
from rlreport.publish.writeup.paths import CONFIG
from rlreport.support.files import read_text
from rlreport.support.validation import suggest

CURLY_QUOTES = {"smarty": {"smart_dashes": False, "smart_ellipses": False}}
"""One more extension for print, since LaTeX would set a straight `"` as a closing mark."""

_BOXES = {"algorithm", "theorem"}
_BLOCK = re.compile(r'( *)(<(div|figure|aside) class="rl-[a-z]+"[^>]*>.*</\3>) *')
_CARRIED_OVER = re.compile(r"<!-- numbered after (.*) -->")
_REFERENCE = r"\\(eqref|ref)\{([^{}]*)\}"
_TEX = re.compile(
    r'<(span|div) class="arithmatex"(?: title="([^"]*)")?>\\([(\[])(.*?)\\[)\]]</\1>([.,;:]*)',
    re.DOTALL,
)
_CAPTIONED = re.compile(
    r"(?:(<table>(?:(?!</table>).)*</table>)|<p>((?:<img [^>]*>\s*)+)</p>)\s*"
    r'<p>(<span class="rl-count".*?)</p>',
    re.DOTALL,
)


@dataclass
class Numbers:
    """How far the numbering has come. Each page of a paper goes on from the page before.

    Attributes:
        counts: The last number of `equation`, `theorem` and `algorithm`.
        labels: The number of each equation that has a TeX label.
        definitions: The TeX that defines each of the author's commands.
    """

    counts: dict[str, int] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)

    def next(self, kind: str) -> int:
        """Count one more of a kind, and return its number."""
        self.counts[kind] = self.counts.get(kind, 0) + 1
        return self.counts[kind]

    def as_comment(self) -> str:
        """Lines to add to a page's Markdown, so that its numbers go on from these."""
        text = json.dumps(asdict(self)).replace(">", r"\u003e")
        return f"\n\n<!-- numbered after {text} -->\n" if self != Numbers() else ""


class PageExtension(Extension):
    """The extension, which holds what its steps share about one page.

    Args:
        for_paper: Whether each equation keeps its TeX, and has its number inside it.
    """

    def __init__(self, for_paper: bool = False) -> None:
        super().__init__()
        self.for_paper = for_paper
        self.numbers = Numbers()
        self.anchors: dict[str, str] = {}

    def extendMarkdown(self, md: Markdown) -> None:
        # After fenced code (25) has been set aside, and before any HTML is parsed (21).
        md.preprocessors.register(_Blocks(md, self), "blocks", priority=22)
        # After code spans (190), and before Arithmatex reads single dollars (189.9).
        md.inlinePatterns.register(_Mark(r"(?<!\\)\$\$(.+?)\$\$", r"\[%s\]"), "display", 189.95)
        environment = r"(\\begin\{(\w+\*?)\}.+?\\end\{\2\})"
        md.inlinePatterns.register(_Mark(environment, r"\[%s\]"), "environment", 189.85)
        md.inlinePatterns.register(_Mark(f"({_REFERENCE})", r"\(%s\)"), "eqref", 189.8)
        # After classes are read (8), and before MkDocs collects the page's anchors (5).
        md.treeprocessors.register(_Numbering(md, self), "numbering", priority=7)
        md.postprocessors.register(_Typeset(md, self), "typeset", priority=0)


def makeExtension(**settings: Any) -> Extension:
    """The entry point that Markdown looks for."""
    return PageExtension(**settings)


def convert(page: str, for_paper: bool = False) -> tuple[str, Numbers]:
    """A page's Markdown as HTML, read as the site reads it, and the numbers at its end."""
    settings = _other_extensions() | (CURLY_QUOTES if for_paper else {})
    ours = PageExtension(for_paper)
    html = Markdown(extensions=[*settings, ours], extension_configs=settings).convert(page)
    return html, ours.numbers


@cache
def _other_extensions() -> dict[str, dict[str, Any]]:
    settings: dict[str, dict[str, Any]] = {}
    for entry in yaml.safe_load(read_text(CONFIG))["markdown_extensions"]:
        settings |= entry if isinstance(entry, dict) else {entry: {}}
    return {name: options for name, options in settings.items() if name != __name__}


class _Step:
    def __init__(self, md: Markdown, page: PageExtension) -> None:
        self.md, self.page = md, page


class _Blocks(_Step, Preprocessor):
    """Passes the macros' blocks of HTML through unread.

    Markdown would parse each block twice, which is slow for tables, and would wrap one that is
    indented, as in an admonition, in a paragraph.
    """

    def run(self, lines: list[str]) -> list[str]:
        self.page.numbers, self.page.anchors = Numbers(), {}
        kept = []
        for line in lines:
            if block := _BLOCK.fullmatch(line):
                kept += ["", block[1] + self.md.htmlStash.store(block[2]), ""]
            elif before := _CARRIED_OVER.fullmatch(line):
                self.page.numbers = Numbers(**json.loads(before[1]))
            else:
                kept.append(line)
        return kept


class _Mark(InlineProcessor):
    """Marks TeX within a paragraph that Arithmatex would miss, as Arithmatex marks the rest."""

    def __init__(self, pattern: str, form: str) -> None:
        super().__init__(pattern)
        self._form = form

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[Element, int, int]:  # type: ignore[override]
        marked = Element("span", {"class": "arithmatex"})
        marked.text = AtomicString(self._form % code_escape(m[1]))
        return marked, m.start(), m.end()


class _Numbering(_Step, Treeprocessor):
    """Gives each displayed equation, theorem and algorithm a number and an address."""

    def run(self, root: Element) -> None:
        self._taken = {element.attrib["id"] for element in root.iter() if "id" in element.attrib}
        for place, equation in enumerate(list(filter(_is_equation, root.iter())), start=1):
            name = equation.attrib.pop("id", "") or unique(f"equation-{place}", self._taken)
            number = self._number_equation(equation, name)
            for link in root.iterfind(f".//a[@href='#{name}']") if number else ():
                link.text = link.text and re.sub(r"\(\d+\)", f"({number})", link.text)
        for box in list(root.iter("div")):
            if "admonition" in _classes(box) and (kinds := _BOXES & _classes(box)):
                self._number_box(box, min(kinds))

    def _number_equation(self, equation: Element, name: str) -> str:
        """Turn the element into a row with the equation and a link, and return its number."""
        tag = "span" if equation.tag == "span" else "div"
        inner = Element(tag, {"class": "arithmatex"})
        display = maths.display(maths.standard(_tex_of(equation)))
        rows = [self._numbered_row(row, display.is_starred, name) for row in display.rows]
        if display.environment == "equation":
            tex, number = rows[0]
        else:
            body = r" \\ ".join(rf"{row} \tag{{{n}}}" if n else rf"{row} \notag" for row, n in rows)
            tex = rf"\begin{{{display.environment}}}{body}\end{{{display.environment}}}"
            number = ""
        inner.text = AtomicString(rf"\[{code_escape(tex)}\]")
        if number:
            inner.set("title", number)
        if len(equation) and not self.page.for_paper:  # The browser wraps its pieces.
            inner = Element(equation.tag, equation.attrib)
            inner.extend(equation)
        equation.tag, equation.text = tag, None
        equation.attrib = {"class": "rl-numbered", "id": name}
        equation[:] = [inner]
        if not self.page.for_paper:
            link = SubElement(equation, "a", {"class": "rl-number", "href": f"#{name}"})
            link.text = f"({number})" if number else "¶"
        return number

    def _numbered_row(self, row: str, is_starred: bool, anchor: str) -> tuple[str, str]:
        """A row without the commands that number it, and its number or `""`."""
        numbers = self.page.numbers
        if tag := re.search(r"\\tag\*?\s*\{([^{}]*)\}", row):
            number = tag[1]
            if number.isdecimal():
                numbers.counts["equation"] = max(numbers.counts.get("equation", 0), int(number))
        elif is_starred or re.search(r"\\no(tag|number)\b", row):
            number = ""
        else:
            number = str(numbers.next("equation"))
        for label in re.findall(r"\\label\{([^{}]*)\}", row):
            numbers.labels[label], self.page.anchors[label] = number, anchor
        return re.sub(r"\\(tag\*?\s*|label)\{[^{}]*\}|\\no(tag|number)\b", "", row).strip(), number

    def _number_box(self, box: Element, kind: str) -> None:
        title = box.find("p[@class='admonition-title']")
        if title is None:
            return
        words = HTML_PLACEHOLDER_RE.sub("", "".join(title.itertext()))
        box.set("id", name := unique(slugify(f"{kind} {words}", "-"), self._taken))
        link = Element("a", {"class": "rl-box-number", "href": f"#{name}"})
        link.text = f"{kind.capitalize()} {self.page.numbers.next(kind)}."
        link.tail, title.text = f" {title.text or ''}", None
        title.insert(0, link)


class _Typeset(_Step, Postprocessor):
    """Turns the marked TeX into MathML, and joins a caption to the table or picture above it."""

    def run(self, text: str) -> str:
        if 'class="rl-number"' in text and "equation" not in self.page.numbers.counts:
            # These equations are in docstrings, each of which was numbered from 1.
            numbers = count(1)
            link = r'(<a class="rl-number"[^>]*>)\(\d+\)'
            text = re.sub(link, lambda found: f"{found[1]}({next(numbers)})", text)
        if 'class="rl-count"' in text:
            text = _CAPTIONED.sub(_with_caption, text)
        self._typesetter = maths.Typesetter()
        self._typesetter.mathml("".join(self.page.numbers.definitions.values()), False)
        return _TEX.sub(self._typeset, text)

    def _typeset(self, marked: re.Match[str]) -> str:
        tag, number, bracket, written, punctuation = marked.groups("")
        tex = maths.standard(unescape(written).strip())
        if reference := re.fullmatch(_REFERENCE, tex):
            text, anchor = escape(self._referred(reference)), self.page.anchors.get(reference[2])
            return (f'<a href="#{anchor}">{text}</a>' if anchor else text) + punctuation
        tex = re.sub(_REFERENCE, lambda found: rf"\text{{{self._referred(found)}}}", tex)
        self.page.numbers.definitions |= maths.definitions(tex)
        is_displayed = bracket == "[" and bool(maths.without_definitions(tex))
        mathml = self._typesetter.mathml(tex, is_displayed)
        if self.page.for_paper:
            if number:
                label = f'<mspace width="2em"></mspace><mtext>({number})</mtext>'
                mathml = mathml.replace("</math>", f"{label}</math>")
                tex += f"\n\\tag{{{unescape(number)}}}"
            kind = "display" if is_displayed else "inline"
            return f'<span class="rl-tex {kind}" title="{escape(tex)}">{mathml}</span>{punctuation}'
        if is_displayed:
            return f'<{tag} class="rl-equation" tabindex="0">{mathml}</{tag}>{punctuation}'
        inline = f'<span class="rl-maths">{mathml}</span>'
        # A browser would let the punctuation after it start a line.
        return f'<span class="rl-unbroken">{inline}{punctuation}</span>' if punctuation else inline

    def _referred(self, reference: re.Match[str]) -> str:
        """The number of the equation that a TeX reference names."""
        labels = {label: number for label, number in self.page.numbers.labels.items() if number}
        if reference[2] not in labels:
            cause = "no numbered equation up to the end of this page has that label"
            raise maths.EquationError(reference[0], f"{cause}; {suggest(reference[2], labels)}")
        return f"({labels[reference[2]]})" if reference[1] == "eqref" else labels[reference[2]]


def _with_caption(found: re.Match[str]) -> str:
    kind, content = ("table", found[1]) if found[1] else ("figure", found[2])
    return f'<figure class="rl-{kind}">{content}<figcaption>{found[3]}</figcaption></figure>'


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _is_equation(element: Element) -> bool:
    """Whether it displays some TeX, or is a paragraph of pieces that is marked `{ .wrapped }`."""
    if "arithmatex" in _classes(element) and (element.text or "").startswith(r"\["):
        return bool(maths.without_definitions(maths.standard(_tex_of(element))))
    return element.tag == "p" and "wrapped" in _classes(element)


def _tex_of(equation: Element) -> str:
    """An equation's TeX. The pieces of a wrapped one are joined where a narrow column may break."""
    if not len(equation):
        return _unescaped((equation.text or "")[2:-2]).strip()
    joint = r" \rlbreak{\times} " if "product" in _classes(equation) else r" \rlbreak{} "
    return rf"\begin{{gathered}}{joint.join(map(_tex_of, equation))}\end{{gathered}}"


def _unescaped(text: str) -> str:
    """Only these three are ever escaped. `html.unescape` would also read TeX such as `&not`."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
