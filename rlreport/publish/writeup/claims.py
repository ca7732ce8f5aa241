"""Hold a page's claims to the stored runs, and say where the runs do not bear a page out."""

import re
import textwrap
from collections.abc import Callable, Mapping
from html import unescape
from typing import Any, NamedTuple

from markdown.extensions.toc import slugify

from rlreport.analysis.queries import MissingRunsError
from rlreport.errors import InputError
from rlreport.publish.writeup.macros import UnknownExhibitError
from rlreport.publish.writeup.templating import CODE, current_line, escape, render

_FLAG = '<strong class="rl-flag">&#91;The stored runs do not support this.&#93;</strong>'

_QUERY = re.compile(r"\b(runs|each_task|compared|rows|value)\(")
_PARAGRAPH = re.compile(r"\S(?:(?!\n\s*\n).)*(?<=\S)", re.DOTALL)
_HEADING = re.compile(rf"{CODE} | ^(?P<level>\#+) [ ]* (?P<heading>[^\n]+)", re.X | re.M | re.S)


class Expanded(NamedTuple):
    """A page's Markdown, a line for each thing wrong with it, and whether it is a mere notice."""

    text: str
    notices: list[str]
    is_left_out: bool = False


def expand(source: str, place: str, names: Mapping[str, Any]) -> Expanded:
    """A page with its macros expanded and its false claims marked, and a notice of each.

    A page that asks for runs which the study lacks is replaced by a notice that says so.

    Args:
        source: The page as written.
        place: What to call its file in a notice or an error.
        names: What the macros can use, besides `claim`.
    """
    notices = []

    def claim(condition: Any, text: str = "", caller: Callable[[], str] | None = None) -> str:
        """The text, marked if the condition is false."""
        if isinstance(condition, str) or (callable(condition) and bool(condition)):
            raise InputError("a claim starts with its condition, such as `a.success > 0.9`")
        line = current_line()
        text = caller() if caller else str(text)
        if not text.strip():
            raise InputError('a claim needs its text: claim(condition, "text")')
        if condition:
            return text
        quoted = textwrap.shorten(unescape(re.sub("<[^>]*>", "", text)), 160, placeholder=" ...")
        notices.append(f"{place}, line {line}: this claim is false: {quoted}")
        return _PARAGRAPH.sub(rf'<mark class="rl-false">\g<0> {_FLAG}</mark>', text)

    try:
        return Expanded(render(source, place, {**names, "claim": claim}), notices)
    except InputError as error:
        # On a page about the runs, a figure may have gone with the runs that it showed.
        is_gone = isinstance(error.__cause__, UnknownExhibitError) and _QUERY.search(source)
        if not (is_gone or isinstance(error.__cause__, MissingRunsError)):
            raise
        cause = textwrap.shorten(str(error), 300, placeholder=" ...")
        notice = f"{cause} (the page is left out)"
        return Expanded(_stand_in(source, cause), [notice], is_left_out=True)


def _stand_in(source: str, cause: str) -> str:
    """A page that says what is missing. It keeps the title and the anchors that others link to."""
    title, anchors = "A page about other runs", []
    headings = [found for found in _HEADING.finditer(source) if found["heading"]]
    for number, found in enumerate(headings):
        text, own_id = re.findall(r"^(.*?)\s*(?:\{:?\s*#([\w-]+)\s*\})?\s*$", found["heading"])[0]
        if number == 0 and found["level"] == "#" and not re.search(r"\{[{%]", text):
            title = found["heading"]
        else:
            anchors.append(f'<span id="{own_id or slugify(text, "-")}"></span>')
    return (
        f"# {title}\n\n"
        '<mark class="rl-false"><strong class="rl-flag">This page is left out, because it asks '
        "for runs that the study does not have.</strong></mark>\n\n"
        f"{escape(cause)}\n\n"
        "Restore those runs in `study.toml`, or edit or delete the page."
        f"{''.join(anchors)}\n"
    )
