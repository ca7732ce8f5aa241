"""On a first run, compile the learners on a second core.

Numba compiles one function at a time in a process. While the main one compiles the planners and
the scores and begins to train, a helper leaves the learners in the cache on disk.
"""

import math
import threading
from contextlib import suppress
from functools import partial

from rlreport import scoring
from rlreport.study.training import runner
from rlreport.study.training.plan import Cell, Plan
from rlreport.support.jit import compiling
from rlreport.usercode import isolation

_MOST_STATES = 2_000
"""The helper's results are thrown away, so it works only on tasks that take next to no time."""

_MOST_CELLS = 50
"""The cells of each experiment that are tried. Their settings may call for different code."""


def start(plan: Plan) -> None:
    """Set the helper going, if nothing has been compiled yet. Nothing waits for it."""
    if not compiling.ENABLED or compiling.cache_file().parent.exists():
        return
    cells = [
        cell
        for cells in plan.cells.values()
        for cell in cells[:_MOST_CELLS]
        if not cell.in_python and cell.task.record.n_states <= _MOST_STATES
    ]
    if learners := [cell for cell in cells if cell.method.kind != "planner"]:
        work = partial(_compile, learners)
        threading.Thread(target=_call, args=(work, plan), daemon=True).start()


def _call(work: partial[None], plan: Plan) -> None:
    # Training meets the same error, and reports it with its place.
    with suppress(Exception):
        isolation.call(work, plan.study.folder, math.inf, alone=True)


def _compile(learners: list[Cell]) -> None:
    for cell in learners:
        runner.run_one_step(cell)
    if model := learners[0].task.model:
        scoring.random_policy(model, 2)
        scoring.optimum(model, 2)
