"""Expand the macros in a Markdown page, and leave its TeX and its code alone."""

import inspect
import re
import traceback
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jinja2

from rlreport.errors import InputError, RlreportError
from rlreport.support.validation import suggest

# Jinja gets opening marks that no page holds, and only a real macro's braces are turned into them.
_OPENERS = {"{{": "\0{", "{%": "\0%"}

CODE = r"""
      ^[ \t>]* (?P<fence>```+|~~~+) [^\n`]* \n .*? ^[ \t>]* (?P=fence) [ \t]*$
    | (?<![\\`]) (?P<ticks>`+) (?!`) (?:(?!\n\n).)+? (?<!`) (?P=ticks) (?!`)
"""
"""A pattern for code in Markdown, for the flags `VERBOSE`, `MULTILINE` and `DOTALL`."""

_CODE_OR_OPENER = re.compile(
    CODE + r"""| \{\{ (?= -?\s | \w+\(["'] ) | \{% (?= -?[ \xa0] )""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)

# A line of tags alone, or a whole macro on a line. A tag with a `-` manages its own white space.
_SILENT_LINE = re.compile(
    r"""
    ^[ \t]* (?P<tags>
        \0% [ \xa0]+ macro [ \xa0] [^\n]* \0% [ \xa0]+ endmacro [ \xa0]*
      | (?: \0% [ \xa0] (?:(?!%\}).)* (?<!-) %\} )* \0% [ \xa0] (?:(?!%\}).)* (?<!-)
    ) %\} [ \t]* \n
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)

_MARKUP = re.compile(r"""[\\`*_{}\[\]<>&$|#!"'~\x00-\x1f\x7f]|^[-+?:= ](?!\d)|(?<=\d)\.(?= )""")


def escape(text: str) -> str:
    """Plain text as one line that neither Markdown, HTML nor the maths renderer will act on.

    >>> escape("<b>$1_000")
    '&#60;b&#62;&#36;1&#95;000'
    """
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", text)


def render(source: str, place: str, names: Mapping[str, Any]) -> str:
    """A page with its macros expanded.

    Args:
        source: The page as written.
        place: What to call its file in an error.
        names: What the macros can use.

    Raises:
        InputError: A macro is wrong. The message has the file and the line.
    """
    try:
        return compiled(source).render(names)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{place}, line {error.lineno}: {error.message}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next(frame.lineno for frame in frames if frame.filename == "<template>")
        raise InputError(f"{place}, line {line}: {_cause(error, names)}") from error


def current_line() -> int:
    """The line of the page whose macro is running."""
    frame, line = next(
        (frame, line)
        for frame, line in traceback.walk_stack(inspect.currentframe())
        if "__jinja_template__" in frame.f_globals
    )
    return int(frame.f_globals["__jinja_template__"].get_corresponding_lineno(line))


@lru_cache(maxsize=256)
def compiled(source: str) -> jinja2.Template:
    """The Jinja template of a page."""
    marked = _CODE_OR_OPENER.sub(lambda found: _OPENERS.get(found[0], found[0]), source)
    return jinja2.Template(
        # The line's end moves inside its last tag, where it prints nothing and still counts.
        _SILENT_LINE.sub("\\g<tags>\n%}", marked),
        variable_start_string=_OPENERS["{{"],
        block_start_string=_OPENERS["{%"],
        comment_start_string="\0#",
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )


def _cause(error: Exception, names: Mapping[str, Any]) -> str:
    if unknown := re.fullmatch(r"'(\w+)' is undefined", str(error)):
        return f"unknown macro {unknown[1]!r}; {suggest(unknown[1], names)}"
    if isinstance(error, jinja2.UndefinedError | RlreportError):
        return str(error)
    return f"{type(error).__name__}: {error}"
