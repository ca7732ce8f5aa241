"""Perform one job, and pack what is kept of it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from rlreport.errors import RlreportError
from rlreport.learning import NotCompiledWarning
from rlreport.mdp import Floats
from rlreport.study.records import CURVE_COLUMNS, SCORE_COLUMNS
from rlreport.study.training import learner_runs, planner_runs
from rlreport.study.training.plan import Cell, Job
from rlreport.usercode import explained


def perform(job: Job) -> bytes:
    """The run's packed scores and curve, or for an example its arrays as an `.npz`."""
    cell = job.cell
    runs = planner_runs if cell.method.kind == "planner" else learner_runs
    try:
        with _users_code() if cell.in_python else nullcontext():
            if not job.example:
                return _pack(*runs.score(cell, job.seed))
            file = io.BytesIO()
            np.savez_compressed(file, **runs.example(cell, job.seed))
            return file.getvalue()
    except RlreportError as error:
        raise type(error)(f"{cell.describe()}: {error}") from None


def unpack(packed: bytes) -> tuple[Floats, Floats]:
    """A run's `SCORE_COLUMNS`, and its `CURVE_COLUMNS` for each checkpoint."""
    numbers = np.frombuffer(packed)
    split = len(SCORE_COLUMNS)
    return numbers[:split], numbers[split:].reshape(-1, len(CURVE_COLUMNS))


def check(cell: Cell) -> None:
    """Have one of our learners refuse bad settings, which it can do before it is compiled."""
    settings = {"max_steps": cell.max_steps} | cell.settings
    cell.method.function.check(cell.task.env(0), **settings)


def run_one_step(cell: Cell) -> list[str]:
    """Run a learner for one step, which compiles it and shows whether it can run at all.

    Returns its warnings that it is not compiled, which its runs then keep to themselves.
    """
    settings = cell.settings | {"episodes": None, "steps": 1}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NotCompiledWarning)
        cell.method.call(cell.task.env(0), settings, seed=0, max_steps=cell.max_steps)
    return [str(warning.message) for warning in caught if warning.category is NotCompiledWarning]


@contextmanager
def _users_code() -> Iterator[None]:
    with explained(), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotCompiledWarning)
        yield


def _pack(scores: dict[str, Any], curve: dict[str, Any]) -> bytes:
    rows = np.full((len(next(iter(curve.values()))), len(CURVE_COLUMNS)), np.nan)
    for name, column in curve.items():
        if column is not None:
            rows[len(rows) - len(column) :, CURVE_COLUMNS.index(name)] = column
    first = np.array([scores.get(name) for name in SCORE_COLUMNS], dtype=np.float64)
    return first.tobytes() + rows.tobytes()
