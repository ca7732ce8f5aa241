"""The functions that run, read from the package's files so that nothing is imported or compiled."""

import ast
from functools import cache
from pathlib import Path

from rlreport.support.files import read_text

_PACKAGE = Path(__file__).parents[2]


def function(module: str, name: str) -> str:
    """A function's source with its decorators, and without its docstring.

    Args:
        module: Its module within the package, such as `dp.boxes`.
        name: Its name there.
    """
    lines, functions = _parsed(module)
    node = functions[name]
    first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
    docstring = node.body[0]
    left_out = range(docstring.lineno, (docstring.end_lineno or 0) + 1)
    kept = [
        lines[number - 1]
        for number in range(first, (node.end_lineno or 0) + 1)
        if number not in left_out or ast.get_docstring(node) is None
    ]
    return "\n".join(kept)


def listing(module: str, name: str) -> str:
    """The same as a block of Markdown. It has no copy button, since it does not run alone."""
    path = f"rlreport/{module.replace('.', '/')}.py"
    return f'```{{ .python .no-copy title="{path}" }}\n{function(module, name)}\n```'


@cache
def _parsed(module: str) -> tuple[list[str], dict[str, ast.FunctionDef]]:
    text = read_text(_PACKAGE.joinpath(*module.split(".")).with_suffix(".py"))
    nodes = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    return text.split("\n"), {node.name: node for node in nodes}
