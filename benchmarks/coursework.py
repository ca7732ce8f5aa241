"""What a course does with rlreport: checking homework, training in a notebook, and the paper."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, duration, measure, table
from benchmarks.own_algorithm import STUDENT

_COMMAND = sys.executable, "-m", "rlreport"
_CELL = STUDENT.replace("        yield Q", "    return Q")
_HOMEWORK = """
import gymnasium
Q = learn(gymnasium.make("Taxi-v4"), 0.95, 1_000_000, alpha=%g)
"""
_TRAINING = """
import rlreport
from rlreport import analysis
methods = {"method": [learn, "q_learning"], "gamma": 0.99, "episodes": %d}
study = {"envs": {"taxi": {"id": "Taxi-v4"}}, "experiments": [{"env": "taxi", **methods}]}
analysis.report(rlreport.train(study))["learners-taxi-curves"]._repr_html_()
"""


def _checking(folder: Path, students: int) -> Iterator[tuple[str, float]]:
    files = [folder / f"class/student-{n}/homework.ipynb" for n in range(students)]
    for number, file in enumerate(files):
        sources = _CELL, _HOMEWORK % (0.05 + number / 200)
        cells = [{"cell_type": "code", "source": source} for source in sources]
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    one = measure(folder, *_COMMAND, "check", files[0])
    yield "`check` on a notebook that asks for a million episodes of Taxi", one[0]
    every = measure(folder, *_COMMAND, "check", *files, "--as", "q_learning")
    yield f"`check` on {students} of them", every[0]


def _training(folder: Path) -> Iterator[tuple[str, float]]:
    for episodes in 100, 2000:
        seconds, _ = measure(folder, sys.executable, "-c", _CELL + _TRAINING % episodes)
        yield f"from a cell to its curve beside ours: 10 seeds of {episodes:,} episodes", seconds


def _paper(folder: Path) -> Iterator[tuple[str, float]]:
    study = shutil.copytree(ROOT / "examples/assignment", folder / "assignment")
    yield "`rlreport report` on `examples/assignment`", measure(study, *_COMMAND, "report")[0]
    with min((study / "pages").glob("*.md")).open("a") as page:
        page.write("\nOne more line.\n")
    yield "its paper, after an edit to a page", measure(study, *_COMMAND, "plot")[0]


def run(options: Any) -> str:
    """The section of the manual. `options.quick` checks a class of 4."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        times = [
            *_checking(folder, 4 if options.quick else 60),
            *_training(folder),
            *_paper(folder),
        ]
    rows = [[work, duration(seconds)] for work, seconds in times]
    return "## Coursework\n\nEach is one whole command.\n\n" + table(["Work", "Time"], rows)
