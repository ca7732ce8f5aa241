"""Call pandoc, and build and walk the tree in which it holds a document."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rlreport.errors import RlreportError

Node = dict[str, Any]
"""An element of the tree: its type under `t`, and its contents under `c`."""


class PandocError(RlreportError):
    """Pandoc refused a document."""


def read(html: str) -> dict[str, Any]:
    """The tree of some HTML. With `raw_html`, pandoc keeps an iframe and does not fetch it."""
    return dict(json.loads(_run(html, "--from=html+raw_html", "--to=json")))


def write(document: dict[str, Any], form: str, folder: Path) -> bytes:
    """A whole file in one of pandoc's formats. The paths of pictures start at `folder`."""
    options = "--standalone", "--number-sections", "--output=-"
    return _run(json.dumps(document), "--from=json", f"--to={form}", *options, folder=folder)


def _run(source: str, *options: str, folder: Path | None = None) -> bytes:
    done = subprocess.run(
        ["pandoc", *options],
        input=source.encode(),
        capture_output=True,
        cwd=folder,
        env=os.environ | {"SOURCE_DATE_EPOCH": "315532800"},  # The same pages give the same bytes.
    )
    if done.returncode:
        raise PandocError(" ".join(done.stderr.decode(errors="replace").split()))
    return done.stdout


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


def attributes(identifier: str = "", **named: str) -> list[Any]:
    """The first content of a node that has attributes: its identifier, classes and pairs."""
    return [identifier, [], [[key.replace("_", "-"), value] for key, value in named.items()]]
