"""A Markdown extension that turns the TeX marked by Arithmatex into MathML, at build time."""

import re
from functools import partial
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.inlinepatterns import InlineProcessor
from markdown.postprocessors import Postprocessor
from markdown.util import AtomicString, code_escape
from math_core import LatexError, LatexToMathML

from rlreport.errors import InputError

_MARKED = re.compile(
    r'<(span|div) class="arithmatex">\\([(\[])(.*?)\\[)\]]</\1>([.,;:]*)', re.DOTALL
)


class EquationError(InputError):
    """Some TeX cannot be typeset.

    Attributes:
        tex: The equation as written.
    """

    def __init__(self, tex: str, cause: str) -> None:
        super().__init__(f"cannot typeset ${' '.join(tex.split())}$: {cause}")
        self.tex = tex


class _DisplayInParagraph(InlineProcessor):
    """Marks `$$...$$` that has no blank lines round it, which Arithmatex would misread."""

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[Element, int, int]:  # type: ignore[override]
        marked = Element("span", {"class": "arithmatex"})
        marked.text = AtomicString(rf"\[{code_escape(m[1])}\]")
        return marked, m.start(), m.end()


class _Typeset(Postprocessor):
    def run(self, text: str) -> str:
        # One converter for the page, so that equation numbers and \newcommand carry through it.
        converter = LatexToMathML(fancy_error=False, global_group=True)
        return _MARKED.sub(partial(_mathml, converter), text)


class _Maths(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        # After code spans (190), and before Arithmatex reads single dollars (189.9).
        md.inlinePatterns.register(_DisplayInParagraph(r"(?<!\\)\$\$(.+?)\$\$"), "display", 189.95)
        md.postprocessors.register(_Typeset(md), "mathml", priority=0)


def makeExtension(**settings: Any) -> Extension:
    """The entry point that Markdown looks for."""
    return _Maths(**settings)


def _mathml(converter: LatexToMathML, marked: re.Match[str]) -> str:
    tag, display, tex = marked[1], marked[2] == "[", unescape(marked[3]).strip()
    try:
        mathml = converter.convert_with_global_state(tex, displaystyle=display)
    except LatexError as error:
        raise EquationError(tex, str(error)) from None
    if display:
        return f'<{tag} class="rl-equation" tabindex="0">{mathml}</{tag}>{marked[4]}'
    inline = f'<span class="rl-maths">{mathml}</span>'
    # A browser would let the punctuation after it start a line.
    return f'<span class="rl-unbroken">{inline}{marked[4]}</span>' if marked[4] else inline
