"""A MkDocs plugin that shows the search's indexer each page as plain prose.

The indexer runs the text of neighbouring elements together, so the fraction 1/2 would read "12".
Its time also grows with the number of tags, most of which colour code or set mathematics.
"""

import re
from functools import cache
from html import escape
from typing import Any
from xml.etree import ElementTree

from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority

_UNINDEXED = re.compile(
    r"""
      <svg\b .*? </svg>
    | <a\ class="rl-number" .*? </a>
    | <details\ class="mkdocstrings-source"> .*? </details>
    | <div\ class="[^"]*\bno-copy\b .*? </pre>\s*</div>
    """,
    re.VERBOSE | re.DOTALL,
)
_MATHS = re.compile(r"<math\b.*?</math>", re.DOTALL)
_CODE = re.compile(r"<code\b.*?</code>", re.DOTALL)
_COLOUR = re.compile(r"</?(?:span|a)\b[^>]*>")
_CELL = re.compile(r"</?t[dhr]\b[^>]*>")
_SPACE = re.compile(r"(<pre\b.*?</pre>)|\s{2,}", re.DOTALL)

_SPACED = set("=+−<>≤≥←→≈×\N{DIVIDES}")
_SCRIPTS = {
    "msub": "_",
    "munder": "_",
    "msup": "^",
    "mover": "^",
    "msubsup": "_^",
    "munderover": "_^",
}


class PlainProse(BasePlugin):  # type: ignore[type-arg]
    """Swaps a page's content for plain prose while the search plugin reads it."""

    @event_priority(50)
    def _before_indexing(self, context: Any, *, page: Any, **build: Any) -> None:
        self._content, page.content = page.content, plain(page.content)

    @event_priority(-50)
    def _after_indexing(self, context: Any, *, page: Any, **build: Any) -> None:
        page.content = self._content

    on_page_context = CombinedEvent(_before_indexing, _after_indexing)


def plain(html: str) -> str:
    """A page with its mathematics as text, and without pictures, listings of source and colour."""
    html = _UNINDEXED.sub("", html)
    html = _MATHS.sub(lambda maths: _maths_as_text(maths[0]), html)
    html = _CODE.sub(lambda code: _COLOUR.sub("", code[0]), html)
    return _SPACE.sub(lambda found: found[1] or " ", _CELL.sub(" ", html))


@cache
def _maths_as_text(mathml: str) -> str:
    try:
        text = _as_typed(ElementTree.fromstring(mathml.replace("&ApplyFunction;", " ")))
    except ElementTree.ParseError:  # An author's own MathML is HTML, and need not be valid XML.
        return mathml
    return escape(re.sub(r" (?=[).,\]])", "", " ".join(text.split())), quote=False)


def _as_typed(node: ElementTree.Element) -> str:
    """MathML as one would type it, such as `v_π(s) = 1/2`."""
    parts = [_as_typed(child) for child in node]
    if node.tag == "mfrac":
        return "/".join(map(_grouped, parts)) + " "
    if node.tag == "msqrt":
        return "√" + _grouped("".join(parts))
    if node.tag == "mover" and node.get("accent"):
        return "".join(parts)
    if node.tag in _SCRIPTS and parts:
        scripts = zip(_SCRIPTS[node.tag], parts[1:], strict=False)
        text = "".join(s if s == "′" else mark + _grouped(s) for mark, s in scripts)
        return parts[0].strip() + (text if text == "′" else f"{text} ")
    if node.tag in ("mtable", "mtr"):
        return ("; " if node.tag == "mtable" else " ").join(part.strip() for part in parts)
    text = node.text or ""
    is_tight = node.get("lspace") == "0"  # As a sign is, and anything in a subscript.
    if (text in _SPACED and not is_tight) or (node.tag == "mspace" and node.get("width")):
        return f" {text} "
    return (", " if text == "," else text) + "".join(parts)


def _grouped(text: str) -> str:
    text = text.strip()
    return text if len(text) <= 1 or text.isalnum() else f"({text})"
