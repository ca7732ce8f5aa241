"""What the theory pages compute and draw when the site is built. Pages know it as `worked`."""

from rlreport.publish.course import crossing, diagrams, source, symbols, tasks
from rlreport.support import formatting

__all__ = ["argued", "crossing", "diagrams", "number", "results", "source", "symbols", "tasks"]


def number(value: float, places: int = 2) -> str:
    """A number for prose or mathematics: rounded, with a true minus and no trailing zeros.

    Examples:
        >>> number(-6.0), number(2 / 3), number(-0.001), number(2200)
        ('−6', '0.67', '0', '2,200')
    """
    text = formatting.fixed(value, places)
    return text.rstrip("0").rstrip(".") if places else text


def argued(own_pages: list[str], name: str, question: str) -> str:
    """A sentence that links to `pages/NAME.md`, or nothing in a study that has no such page.

    Examples:
        >>> argued(["pages/why.md"], "why", "why it works"), argued([], "why", "why it works")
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
