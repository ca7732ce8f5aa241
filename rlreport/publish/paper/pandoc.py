"""Call pandoc, and build and walk the tree in which it holds a document."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rlreport.errors import RlreportError

Node = dict[str, Any]
"""An element of the tree: its type under `t`, and its contents under `c`."""

OLDEST = (2, 9)
"""The oldest version that is tested."""


class PandocError(RlreportError):
    """Pandoc refused a document."""


def version() -> tuple[int, ...]:
    """The installed version, such as `(3, 1, 2)`, or `()` if there is none."""
    if not shutil.which("pandoc"):
        return ()
    return tuple(map(int, re.findall(rb"\d+", _run("", "--version")[0].split()[1])))


def read(html: str) -> dict[str, Any]:
    """The tree of some HTML. With `raw_html`, pandoc keeps an iframe and does not fetch it."""
    return dict(json.loads(_run(html, "--from=html+raw_html", "--to=json")[0]))


def write(document: dict[str, Any], folder: Path, *options: str) -> tuple[bytes, str]:
    """A file in the format that the options name, and any warnings. Paths start at `folder`."""
    always = "--from=json", "--standalone", "--output=-"
    return _run(json.dumps(document), *always, *options, folder=folder)


def _run(source: str, *options: str, folder: Path | None = None) -> tuple[bytes, str]:
    done = subprocess.run(
        ["pandoc", *options],
        input=source.encode(),
        capture_output=True,
        cwd=folder,
        env=os.environ | {"SOURCE_DATE_EPOCH": "315532800"},  # The same pages give the same bytes.
    )
    said = " ".join(done.stderr.decode(errors="replace").split())
    if done.returncode:
        raise PandocError(said)
    return done.stdout, said


def rewritten(tree: Any, change: Callable[[Node], list[Node] | None]) -> Any:
    """A copy of a tree, with each node replaced by what `change` gives for it, unless `None`.

    A node's contents are rewritten before the node is.
    """
    if isinstance(tree, dict):
        return {key: rewritten(value, change) for key, value in tree.items()}
    if not isinstance(tree, list):
        return tree
    items: list[Any] = []
    for item in tree:
        copy = rewritten(item, change)
        replacement = change(copy) if isinstance(copy, dict) and "t" in copy else None
        items += [copy] if replacement is None else replacement
    return items


def nodes(tree: Any) -> Iterator[Node]:
    """Every node of a tree, in reading order."""
    if isinstance(tree, dict):
        if "t" in tree:
            yield tree
        yield from nodes(tree.get("c"))
    elif isinstance(tree, list):
        for item in tree:
            yield from nodes(item)


def node(kind: str, *contents: Any) -> Node:
    """A node that has one content, or a list of several."""
    return {"t": kind, "c": contents[0] if len(contents) == 1 else list(contents)}


def text(plain: str) -> Node:
    """A node of plain text."""
    return node("Str", plain)


def has_class(item: Node, name: str) -> bool:
    """Whether a node is a `Div`, a `Span` or a `Link` of this class."""
    return item["t"] in ("Div", "Span", "Link") and name in item["c"][0][1]


def named(item: Node, name: str) -> str:
    """The value of one of a node's attributes, or `""`."""
    return str(dict(item["c"][0][2]).get(name, ""))


def table_rows(table: Node) -> list[list[list[Node]]]:
    """The blocks in each cell of a `Table`, by row, with the header first."""
    if len(table["c"]) == 5:  # Before pandoc 2.10.
        return [row for row in (table["c"][3], *table["c"][4]) if row]
    rows = [*table["c"][3][1], *(row for body in table["c"][4] for row in body[2] + body[3])]
    return [[cell[4] for cell in cells] for _, cells in rows]


def attributes(identifier: str = "", **pairs: str) -> list[Any]:
    """The first content of a node that has attributes: its identifier, classes and pairs."""
    return [identifier, [], [[key.replace("_", "-"), value] for key, value in pairs.items()]]


def plain(tree: Any) -> str:
    """The words of a tree, without their formatting."""
    parts = []
    for item in nodes(tree):
        if item["t"] in ("Space", "SoftBreak", "LineBreak"):
            parts.append(" ")
        elif item["t"] in ("Str", "Code", "Math"):
            parts.append(item["c"] if item["t"] == "Str" else item["c"][1])
    return "".join(parts)
