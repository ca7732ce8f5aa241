"""A Griffe extension that shows each docstring's `>>>` example as a script and what it prints.

The prompts would make copied code fail, and a bare expression prints nothing in a script.
"""

import ast
import doctest
import re
import textwrap
from typing import Any

import griffe

_SESSION = re.compile(r"^( *)>>> .*(?:\n\1 *\S.*)*", re.MULTILINE)


class Scripts(griffe.Extension):
    """Rewrites the docstrings as they are read. The source and its doctests stay as they are."""

    def on_instance(self, *, obj: griffe.Object, **reading: Any) -> None:
        if obj.docstring and ">>>" in obj.docstring.value:
            obj.docstring.value = as_scripts(obj.docstring.value)


def as_scripts(docstring: str) -> str:
    """The docstring with a block of Python and a block of output for each session in it."""
    return _SESSION.sub(lambda found: textwrap.indent(_blocks(found[0]), found[1]), docstring)


def _blocks(session: str) -> str:
    steps = [_step(example) for example in doctest.DocTestParser().get_examples(session)]
    code, output = ("".join(column) for column in zip(*steps, strict=True))
    script = f"```python\n{code}```"
    return f"{script}\n\n```text\n{output}```" if output else script


def _step(example: doctest.Example) -> tuple[str, str]:
    """One prompt's code as a script has it, and what that prints."""
    code = re.sub(r" *# doctest:.*", "", example.source)
    output = example.want.replace("<BLANKLINE>", "")
    if example.exc_msg:
        kind, _, message = example.exc_msg.partition(": ")
        tried = textwrap.indent(code, "    ")
        caught = f"try:\n{tried}except Exception as error:\n    print(error)\n"
        return caught, message or kind
    statement = ast.parse(code).body[0]
    if not output or not isinstance(statement, ast.Expr) or code.startswith("print("):
        return code, output
    expression = str(ast.get_source_segment(code, statement))
    try:
        value = ast.literal_eval(output)
    except (ValueError, SyntaxError):  # Only `repr` is sure to print what the prompt showed.
        listed = f"({expression})" if _is_bare_tuple(statement, expression) else expression
        return code.replace(expression, f"print(repr({listed}))", 1), output
    if _is_bare_tuple(statement, expression):
        output = " ".join(map(str, value)) + "\n"
    elif isinstance(value, str):
        output = f"{value}\n"
    return code.replace(expression, f"print({expression})", 1), output


def _is_bare_tuple(statement: ast.Expr, text: str) -> bool:
    """Whether the expression is `a, b`, with no brackets round the whole."""
    call = ast.parse(f"f({text})", mode="eval").body
    return isinstance(statement.value, ast.Tuple) and len(getattr(call, "args", ())) > 1
