"""Expand the macros in a Markdown page, and leave its TeX and its code alone."""

import inspect
import re
import traceback
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import nodes

from rlreport.errors import InputError, RlreportError
from rlreport.support.validation import suggest

FLAGS = re.VERBOSE | re.MULTILINE | re.DOTALL

CODE = r"""
      ^[ \t>]* (?P<fence>```+|~~~+) [^\n`]* \n .*? ^[ \t>]* (?P=fence) [ \t]*$
    | (?<![\\`]) (?P<ticks>`+) (?!`) (?:(?!\n\n).)+? (?<!`) (?P=ticks) (?!`)
"""
"""A pattern for code in Markdown, to use with `FLAGS`."""

MATHS = r"""
      (?<!\\) \$\$ (?:(?!\n\n).)+? \$\$
    | (?<![\\$]) \$ (?!\s) (?: \\. | (?!\n\n) [^\\$] )++ (?<!\s) \$
    | \\\( (?:(?!\n\n).)+? \\\)
    | ^[ ]* \\\[ (?:(?!\n\n).)+? \\\]
    | \\begin\{ (?P<environment>\w+\*?) \} (?:(?!\n\n).)+? \\end\{ (?P=environment) \}
"""
"""A pattern for mathematics in Markdown, to use with `FLAGS`."""

# A macro up to its closing braces. One that never closes matches too, so that Jinja reports it.
_REST = r"""(?: "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | (?! [}%]\} | \n\n ) . )*+"""
_IN_PROSE = rf"""(?: \{{\{{ (?= -?[\s("'] | -?[^\W\d] ) | \{{% (?= -?[ \xa0a-z] ) ) {_REST}"""
_IN_MATHS = rf"""(?: \{{\{{ (?= -?\s | \w+\(["'] ) | \{{% (?= -?[ \xa0] ) ) {_REST}"""

_PARTS = re.compile(rf"{CODE} | (?P<macro>{_IN_PROSE}) | (?P<maths>{MATHS})", FLAGS)
_TEX_IN_A_STRING = re.compile(rf"{MATHS} | \\cite | \\eqref | \\ref\{{", FLAGS)

# A line of tags alone, or a whole macro on a line. A tag with a `-` manages its own white space.
_SILENT_LINE = re.compile(
    r"""
    ^[ \t]* (?P<tags>
        \0% [ \xa0]* macro [ \xa0] [^\n]* \0% [ \xa0]* endmacro [ \xa0]*
      | (?: \0% (?!-) (?:(?!%\}).)* (?<!-) %\} )* \0% (?!-) (?:(?!%\}).)* (?<!-)
    ) %\} [ \t]* \n
    """,
    FLAGS,
)

_MARKUP = re.compile(r"""[\\`*_{}\[\]<>&$|#!"'~@\x00-\x1f\x7f]|^[-+?:= ](?!\d)|(?<=\d)\.(?= )""")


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
        return compiled(source).render(names).replace("\0", "{")  # `raw` blocks keep the marks.
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{place}, line {error.lineno}: {error.message}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next(frame.lineno for frame in frames if frame.filename == "<template>")
        raise InputError(f"{place}, line {line}: {_cause(error, names)}") from error


def unexpanded(source: str, place: str, names: Iterable[str]) -> list[str]:
    """A warning for each `{{name}}` in mathematics that is read as TeX, but names a macro.

    >>> unexpanded("{% set n = 2 %} $x^{{n}} + y^{{m}}$", "a.md", [])  # doctest: +ELLIPSIS
    ['a.md, line 1: {{n in mathematics is read as TeX; ...']
    """
    suspects = [
        (source.count("\n", 0, part.start() + found.start()) + 1, found[1])
        for part in _PARTS.finditer(source)
        for found in re.finditer(r"""\{\{(\w+)(?=[.\[|]|\((?!["'])|\}\})""", part["maths"] or "")
    ]
    if not suspects:
        return []
    page = _JINJA.parse(_marked(source))
    known = {*names, *(macro.name for macro in page.find_all(nodes.Macro))}
    known |= {name.name for name in page.find_all(nodes.Name) if name.ctx != "load"}
    return [
        f"{place}, line {line}: {{{{{name} in mathematics is read as TeX; put a space after the "
        "two braces to insert a value, or between them to keep the TeX"
        for line, name in suspects
        if name in known
    ]


def current_line() -> int:
    """The line of the page whose macro is running."""
    frame, line = next(
        (frame, line)
        for frame, line in traceback.walk_stack(inspect.currentframe())
        if "__jinja_template__" in frame.f_globals
    )
    return int(frame.f_globals["__jinja_template__"].get_corresponding_lineno(line))


def located(place: str, source: str, *clues: str) -> str:
    """The start of a message about a page, with the first line that has one of the clues.

    >>> located("a.md", "One\\n[@book] `[@b]`\\n[@b]", "@b")
    'a.md, line 3: '
    """
    prose = re.sub(CODE, lambda code: "\n" * code[0].count("\n"), source, flags=FLAGS)
    for clue in filter(None, clues):
        if found := re.search(re.escape(clue) + r"(?!\w)" * clue[-1].isalnum(), prose):
            line = prose.count("\n", 0, found.start()) + 1
            return f"{place}, line {line}: "
    return f"{place}: "


# Jinja gets opening marks that no page holds, and only a real macro's braces are turned into them.
_JINJA = jinja2.Environment(
    variable_start_string="\0{",
    block_start_string="\0%",
    comment_start_string="\0#",
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


@lru_cache(maxsize=256)
def compiled(source: str) -> jinja2.Template:
    """The Jinja template of a page."""
    return _JINJA.from_string(_marked(source))


def _marked(source: str) -> str:
    """The page with Jinja's opening marks."""

    def mark(part: re.Match[str]) -> str:
        if part["maths"]:
            return re.sub(_IN_MATHS, _marked_macro, part[0], flags=FLAGS)
        return _marked_macro(part) if part["macro"] else part[0]

    # The line's end moves inside its last tag, where it prints nothing and still counts.
    return _SILENT_LINE.sub("\\g<tags>\n%}", _PARTS.sub(mark, source.replace("\0", "")))


def _marked_macro(macro: re.Match[str]) -> str:
    r"""One macro. TeX in its strings is kept, since Jinja would read `\theta` as a tab."""

    def doubled(tex: re.Match[str]) -> str:
        return re.sub(r"""\\\\|\\(?!["'])""", r"\\\\", tex[0])

    return "\0" + _TEX_IN_A_STRING.sub(doubled, macro[0][1:])


def _cause(error: Exception, names: Mapping[str, Any]) -> str:
    if unknown := re.fullmatch(r"'(\w+)' is undefined", str(error)):
        return f"unknown macro {unknown[1]!r}; {suggest(unknown[1], names)}"
    if isinstance(error, jinja2.UndefinedError | RlreportError):
        return str(error)
    return f"{type(error).__name__}: {error}"
