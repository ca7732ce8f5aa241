"""Hold a page's claims to the stored runs, and say where the runs do not bear a page out."""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from html import unescape
from typing import Any, NamedTuple

from markdown.extensions.toc import slugify

from rlreport.analysis.runs import MissingRunsError, Number
from rlreport.errors import InputError
from rlreport.publish.writeup.macros import UnknownExhibitError
from rlreport.publish.writeup.templating import CODE, current_line, escape, render

_FLAG = '<strong class="rl-flag">&#91;The stored runs do not support this.&#93;</strong>'

_QUERY = re.compile(r"\b(runs|each_task|compared|rows|value)\(")
_PARAGRAPH = re.compile(r"\S(?:(?!\n\s*\n).)*(?<=\S)", re.DOTALL)
_HEADING = re.compile(rf"{CODE} | ^(?P<level>\#+) [ ]* (?P<heading>[^\n]+)", re.X | re.M | re.S)


_SET = re.compile(r"\{%-?\s*set\s([\w\s,.]+)=(.*?)%\}", re.DOTALL)
_CLAIM = re.compile(r"\bclaim\((.*?)[%}]\}", re.DOTALL)
_VARIABLE = re.compile(r"""  "[^"]*" | '[^']*' | \.\w+ | (\w+)  """, re.VERBOSE)

_lines_with_missing: ContextVar[set[int]] = ContextVar("lines_with_missing")
"""The lines of the page being expanded that have calculated with a missing value."""


def note_missing() -> None:
    """Record that the running macro calculated with a value that the runs do not have."""
    if (lines := _lines_with_missing.get(None)) is not None:
        lines.add(current_line())


class Missing(Number):
    """A value that the runs do not have. It prints as a dash, and no claim can rest on it.

    It calculates as NaN does. That is not enough to fail a claim, since `not (NaN > 1)` is true.
    """

    __hash__ = Number.__hash__


def _noted(operation: str) -> Callable[..., Any]:
    def method(*args: Any) -> Any:
        note_missing()
        return getattr(float, operation)(*args)

    return method


_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
_OTHERS = ["lt", "le", "eq", "ne", "gt", "ge", "bool", "neg", "pos", "abs", "round", "float", "int"]
for _name in [*_OTHERS, *_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC)]:
    setattr(Missing, f"__{_name}__", _noted(f"__{_name}__"))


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
    notices, missing = [], set[int]()

    def claim(condition: Any, text: str = "", caller: Callable[[], str] | None = None) -> str:
        """The text, marked if the condition is false."""
        if isinstance(condition, str) or (callable(condition) and bool(condition)):
            raise InputError("a claim starts with its condition, such as `a.success > 0.9`")
        line = current_line()
        text = caller() if caller else str(text)
        if not text.strip():
            raise InputError('a claim needs its text: claim(condition, "text")')
        if isinstance(condition, Iterator):  # Such as `selectattr` gives. It is never false.
            condition = list(condition)
        if isinstance(condition, list) and all(isinstance(each, bool) for each in condition):
            condition = bool(condition) and all(condition)
        holds, unchecked = bool(condition), _rests_on(missing, source, line)
        missing.discard(line)  # In a loop, the next claim on this line starts afresh.
        if holds and not unchecked:
            return text
        fault = "rests on a value that the runs do not have" if unchecked else "is false"
        quoted = textwrap.shorten(unescape(re.sub("<[^>]*>", "", text)), 160, placeholder=" ...")
        notices.append(f"{place}, line {line}: this claim {fault}: {quoted}")
        return _PARAGRAPH.sub(rf'<mark class="rl-false">\g<0> {_FLAG}</mark>', text)

    token = _lines_with_missing.set(missing)
    try:
        return Expanded(render(source, place, {**names, "claim": claim}), notices)
    except InputError as error:
        # On a page about the runs, a figure may have gone with the runs that it showed.
        is_gone = isinstance(error.__cause__, UnknownExhibitError) and _QUERY.search(source)
        if not (is_gone or isinstance(error.__cause__, MissingRunsError)):
            raise
        cause = textwrap.shorten(str(error), 300, placeholder=" ...")
        notice = f"{cause} (the page is left out)"
        return Expanded(_stand_in(source, cause, bool(is_gone)), [notice], is_left_out=True)
    finally:
        _lines_with_missing.reset(token)


def _rests_on(lines: set[int], source: str, line: int) -> bool:
    """Whether the claim on a line is on one of `lines`, or uses a variable that was set there."""
    if not lines or line in lines:
        return bool(lines)
    start = sum(map(len, source.splitlines(keepends=True)[: line - 1]))
    claim, doubtful = _CLAIM.search(source, start), set[str]()
    for found in _SET.finditer(source, 0, claim.start() if claim else start):
        names = set(_VARIABLE.findall(found[1])) - {""}
        is_on_one = source.count("\n", 0, found.start()) + 1 in lines
        if is_on_one or doubtful & set(_VARIABLE.findall(found[2])):
            doubtful |= names
        else:
            doubtful -= names
    return bool(claim and doubtful & set(_VARIABLE.findall(claim[1])))


def _stand_in(source: str, cause: str, is_exhibit: bool) -> str:
    """A page that says what is missing. It keeps the title and the anchors that others link to."""
    title, anchors = "A page about other runs", []
    headings = [found for found in _HEADING.finditer(source) if found["heading"]]
    for number, found in enumerate(headings):
        text, own_id = re.findall(r"^(.*?)\s*(?:\{:?\s*#([\w-]+)\s*\})?\s*$", found["heading"])[0]
        if number == 0 and found["level"] == "#" and not re.search(r"\{[{%]", text):
            title = found["heading"]
        else:
            anchors.append(f'<span id="{own_id or slugify(text, "-")}"></span>')
    reason, remedy = "asks for runs", "Restore those runs in `study.toml`"
    if is_exhibit:
        reason, remedy = "names a figure or table", "Correct the name"
    return (
        f"# {title}\n\n"
        f'<mark class="rl-false"><strong class="rl-flag">This page is left out, because it '
        f"{reason} that the study does not have.</strong></mark>\n\n"
        f"{escape(cause)}\n\n"
        f"{remedy}, or edit or delete the page."
        f"{''.join(anchors)}\n"
    )
