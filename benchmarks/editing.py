"""A student's loop on the starter study: the first report, then edits under `rlreport serve`."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, against, duration, earlier_release, table

OWN_EXPERIMENT = """
[[experiments]]
env = "small"
method = "sarsa.py:sarsa"
gamma = 0.99
steps = 500_000
seeds = 10
"""

_COMMAND = sys.executable, "-P", "-m", "rlreport"


class Study:
    """A new starter study, for the rlreport in the folder `source`, with nothing compiled."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        compiled = tempfile.mkdtemp(dir=scratch)
        self._variables = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": compiled}
        self._edits = 0
        self.first_report = self.time("new", ".") + self.time("report")

    def time(self, *arguments: str) -> float:
        """The wall time of one command."""
        start = time.perf_counter()
        command = [*_COMMAND, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self._variables, capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        return time.perf_counter() - start

    def edit_page(self) -> None:
        """Save a page with a figure, an equation and a new sentence."""
        self._edits += 1
        (self.folder / "pages").mkdir(exist_ok=True)
        (self.folder / "pages/notes.md").write_text(
            f'# Notes\n\n{{{{ figure("learners-small-curves") }}}}\n\nEdit ${self._edits}^2$.\n'
        )

    def append(self, name: str, text: str) -> None:
        """Add to the end of one of the study's files."""
        with (self.folder / name).open("a", encoding="utf-8") as file:
            file.write(text)

    @contextmanager
    def served(self) -> Iterator["Preview"]:
        """Run `rlreport serve` until the block ends."""
        with subprocess.Popen(
            [*_COMMAND, "serve", "--port", "0"],
            cwd=self.folder,
            env=self._variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield Preview(process.stdout)
            finally:
                process.kill()


class Preview:
    """Follows a running server, as an open page does."""

    def __init__(self, lines: Any) -> None:
        self._lines = lines
        self._port = int(re.findall(r":(\d+)/", next(lines))[0])
        self.seconds_until_built()

    def seconds_until_built(self) -> float:
        """The wait until the whole site is up to date."""
        start = time.perf_counter()
        for line in self._lines:
            if line.startswith("error"):
                raise RuntimeError(line)
            if "up to date" in line:
                break
        return time.perf_counter() - start

    def seconds_until_shown(self, study: Study) -> float:
        """The wait from saving a page to having it, asking as often as the page's script does."""
        before, start = self._state()["version"], time.perf_counter()
        study.edit_page()
        while (state := self._state())["version"] == before and not state["error"]:
            time.sleep(0.1)
        self._get("")
        seconds = time.perf_counter() - start
        self.seconds_until_built()
        return seconds

    def _state(self) -> Any:
        return json.loads(self._get("?rlreport-state"))

    def _get(self, query: str) -> bytes:
        with closing(HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("GET", f"/pages/notes.html{query}")
            return connection.getresponse().read()


def _site_after_an_edit(study: Study) -> float:
    study.edit_page()
    return study.time("site")


def run(options: Any) -> str:
    """The section of the manual. `options.quick` makes one round in place of three."""
    rounds = range(1 if options.quick else 3)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sources = earlier_release(scratch), ROOT
        for source in sources:  # As pip does when it installs.
            subprocess.run([sys.executable, "-m", "compileall", "-q", source / "rlreport"])
        pairs = [[Study(source, scratch) for source in sources] for _ in rounds]
        old, new = (
            statistics.median(s.first_report for s in side) for side in zip(*pairs, strict=True)
        )
        old_site, site = (
            statistics.median(_site_after_an_edit(s) for _ in rounds) for s in pairs[0]
        )

        study = pairs[0][1]
        study.time("copy", "sarsa")
        study.append("study.toml", OWN_EXPERIMENT)
        with study.served() as preview:
            shown = statistics.median(preview.seconds_until_shown(study) for _ in rounds)
            algorithm = study.folder / "sarsa.py"
            source_text = algorithm.read_text(encoding="utf-8")
            algorithm.write_text(source_text.replace("gamma *", "0.9 * gamma *"), encoding="utf-8")
            redone = preview.seconds_until_built()

    rows = [
        [
            "from `new` to a site, nothing compiled",
            duration(old),
            duration(new),
            against(new / old, 0.75),
        ],
        ["`rlreport site` after a page is saved", duration(old_site), duration(site), ""],
        [
            "the page itself, under `rlreport serve`",
            "",
            duration(shown),
            against(shown / min(site, old_site), 1 / 3),
        ],
        ["the site under `serve`, after an edit to a copied learner", "", duration(redone), ""],
    ]
    return "\n\n".join(
        [
            "## Edit and look",
            f"The starter study, beside release 0.2.0 on the same packages: the median of "
            f"{len(rounds)} rounds, but for the last row. A page's wait is held against the faster "
            "`rlreport site`, and ends when the browser would have the page.",
            table(["Work", "0.2.0", "Now", "Ratio"], rows),
        ]
    )
