"""The README's two lines in fresh clones with empty caches, beside release 0.2.0's."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import EARLIER_COMMIT, ROOT, against, duration, measure, table

_CACHES = "XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"


class Clone:
    """The repository at a commit, with caches of its own."""

    def __init__(self, scratch: Path, commit: str) -> None:
        home = Path(tempfile.mkdtemp(dir=scratch))
        self.folder = home / "clone"
        subprocess.run(["git", "clone", "--quiet", ROOT, self.folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=self.folder, check=True)
        self._variables = {name: str(home / name) for name in _CACHES}
        self._variables["PYTHONDONTWRITEBYTECODE"] = ""

    def run(self, line: str) -> tuple[float, float]:
        """The wall time and peak memory of a line of shell."""
        return measure(self.folder, "sh", "-c", line, **self._variables)

    def run_readme(self, session: str) -> tuple[float, float]:
        """Run the README's line that ends with this Nox session."""
        readme = (self.folder / "README.md").read_text(encoding="utf-8")
        return self.run(re.findall(rf"(?m)^python3 .* -s {session}\b", readme)[0])


def _memory(peak: float) -> str:
    return f"{peak / 1e9:.2f} GB"


def _after_edits(clone: Clone) -> Iterator[list[str]]:
    def row(work: str) -> list[str]:
        seconds, peak = clone.run(".venv/bin/nox -s report")
        return [work, "", duration(seconds), _memory(peak), ""]

    yield row("`nox -s report` again, nothing changed")
    with (clone.folder / "docs/theory/bellman.md").open("a") as page:
        page.write("\nOne more line.\n")
    yield row("after one edited page")


def run(options: Any) -> str:
    """The section of the manual. `options.quick` leaves out the tests."""
    rows = []
    for session in ["report"] if options.quick else ["report", "tests"]:
        with tempfile.TemporaryDirectory() as scratch:
            old, new = (Clone(Path(scratch), commit) for commit in (EARLIER_COMMIT, "HEAD"))
            (before, _), (now, peak) = old.run_readme(session), new.run_readme(session)
            times = duration(before), duration(now), _memory(peak), against(now / before, 0.5)
            rows.append([f"the README's line for `{session}`", *times])
            if session == "report":
                rows += _after_edits(new)
    return (
        "## The README's lines\n\nEach is run once, in a fresh clone with empty caches, so "
        "installing and compiling are included. Memory is the sum over all of a command's "
        "processes, sampled ten times a second.\n\n"
    ) + table(["Work", "0.2.0", "Now", "Peak memory", "Ratio"], rows)
