"""The manifest, which says what format `data/` is in and what made it."""

import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import rlreport
from rlreport.errors import InputError
from rlreport.support.files import digest, read_text

FORMAT = 2
"""The format that is written. `stored.py` reads the one before."""

STORED = (
    "manifest.json",
    "metrics/study.json",
    "metrics/runs.csv",
    "metrics/curves.npy",
    "metrics/arrays.npz",
    "metrics/timings.csv",
)
"""The files that training writes in `data/`."""

PACKAGE = Path(rlreport.__file__).parent

_LIBRARIES = ("gymnasium", "numba", "numpy", "scipy")


@cache
def versions() -> dict[str, str]:
    """The versions of the packages that can change a result."""
    return {"rlreport": rlreport.__version__} | {name: version(name) for name in _LIBRARIES}


@cache
def code_digest(*parts: str) -> str:
    """A hash of the package's files or folders whose names start with one of `parts`."""
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    return digest({name: read_text(path) for name, path in files.items() if name.startswith(parts)})


def check_format(folder: Path) -> None:
    """Refuse a study whose results are in a format that this release does not know."""
    if (path := folder / "data" / "manifest.json").exists():
        parse_manifest(path.read_bytes(), path)


def parse_manifest(content: bytes, path: Path) -> dict[str, Any]:
    """The manifest that was read from `path`, if its format is known."""
    try:
        manifest: dict[str, Any] = json.loads(content)
        found = manifest["format"]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or is not rlreport's; move it and run again"
        ) from None
    if found not in (1, FORMAT):
        raise InputError(
            f"{path} holds results of format {found!r}, but rlreport {rlreport.__version__} reads "
            f"formats up to {FORMAT}; upgrade rlreport, or move {path.parent} aside"
        )
    return manifest
