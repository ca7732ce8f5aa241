"""What the theory pages compute and draw when the site is built. Pages know it as `worked`."""

import ast
from functools import cache
from pathlib import Path

from rlreport.publish.course import crossing, diagrams, symbols, tasks
from rlreport.support.files import read_text
from rlreport.support.formatting import fixed, significant

__all__ = [
    "crossing",
    "diagrams",
    "fixed",
    "listing",
    "number",
    "report_link",
    "results",
    "symbols",
    "tasks",
]


def number(value: float, places: int = 2) -> str:
    """A number for prose or mathematics, rounded to some decimal places, with no trailing zeros.

    Examples:
        >>> number(-6.0), number(2 / 3), number(-0.001), number(2200)
        ('−6', '0.67', '0', '2,200')
    """
    return significant(round(value, places), 12)


def report_link(own_pages: list[str], name: str, question: str) -> str:
    """A sentence that links to `pages/NAME.md`, or nothing in a study that has no such page.

    Examples:
        >>> report_link(["pages/why.md"], "why", "why it works"), report_link([], "why", "why")
        ('The report asks [why it works](../pages/why.md).', '')
    """
    path = f"pages/{name}.md"
    return f"The report asks [{question}](../{path})." if path in own_pages else ""


def results(*items: tuple[str, str]) -> str:
    """A page's section on results, from pairs of an introduction and a result.

    A pair whose result is empty is left out, and so is the heading if all are.

    Examples:
        >>> results(("The sweeps.", ""))
        ''
    """
    shown = [f"{lead}\n\n{result}".lstrip() for lead, result in items if result]
    return "\n\n".join(["## What our results show", *shown]) if shown else ""


def listing(module: str, name: str) -> str:
    """A block of Markdown with a function's source, decorators included and docstring left out.

    The source is read from the file, so nothing is imported or compiled. The block has no copy
    button, since the function does not run alone.

    Args:
        module: The function's module within the package, such as `dp.boxes`.
        name: Its name there.
    """
    path = f"rlreport/{module.replace('.', '/')}.py"
    lines, functions = _parsed(path)
    node = functions[name]
    first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    kept = lines[first - 1 : node.end_lineno]
    if ast.get_docstring(node) is not None:
        docstring = node.body[0]
        kept = lines[first - 1 : docstring.lineno - 1]
        kept += lines[docstring.end_lineno : node.end_lineno]
    return "\n".join([f'```{{ .python .no-copy title="{path}" }}', *kept, "```"])


@cache
def _parsed(path: str) -> tuple[list[str], dict[str, ast.FunctionDef]]:
    text = read_text(Path(__file__).parents[3] / path)
    nodes = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    return text.split("\n"), {node.name: node for node in nodes}
