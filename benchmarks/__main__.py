"""Run the benchmark suites, and put each one's figures into the manual as soon as it ends."""

import argparse
import os
import platform
import re
import sys
import traceback
from importlib import import_module
from pathlib import Path

SUITES = "dp", "learners", "own_algorithm", "tasks", "editing", "coursework", "readme", "scale"
PAGE = Path(__file__).parent.parent / "docs" / "manual" / "benchmarks.md"


def machine() -> str:
    """The hardware and software that a suite ran on."""
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {[*processor, platform.machine()][0]}"
        f" with {memory / 1e9:.0f} GB, under Linux and Python {platform.python_version()}."
    )


def publish(suite: str, section: str) -> None:
    """Replace what stands between the suite's markers in the manual."""
    opening, closing = f"<!-- {suite} -->", f"<!-- /{suite} -->"
    page = PAGE.read_text(encoding="utf-8")
    before, after = page[: page.index(opening)], page[page.index(closing) :]
    PAGE.write_text(f"{before}{opening}\n\n{section}\n\n{after}", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default, all")
    parser.add_argument("--quick", action="store_true", help="a few small cases, only printed")
    parser.add_argument("--bettermdptools-python", help="a Python that has bettermdptools")
    parser.add_argument("--jax-python", help="a Python that has JAX")
    options = parser.parse_intermixed_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    failed = False
    for suite in options.suites or SUITES:
        try:
            section = f"{import_module(f'benchmarks.{suite}').run(options).strip()}\n\n{machine()}"
        except Exception:  # The other suites can still run.
            traceback.print_exc()
            failed = True
            continue
        print(section, flush=True)
        if not options.quick:
            publish(suite, section)
    return failed


if __name__ == "__main__":
    sys.exit(main())
