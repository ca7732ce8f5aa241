"""The first time that our learners are needed on a machine, compile them on a second core.

Numba compiles one function at a time in a process. While this one compiles the planners and the
scores, another leaves the learners in the cache on disk. That saves a small study about 3 seconds.
"""

import math
import threading
from contextlib import suppress
from functools import partial

from rlreport.study.training import runner
from rlreport.study.training.plan import Plan
from rlreport.support.jit import compiling
from rlreport.usercode import isolation

_MOST_STATES = 2_000
"""The other process throws its runs away, so it takes only small tasks."""


def start(plan: Plan) -> None:
    """Start the other process if it is needed. Nothing waits for it."""
    cells = {
        cell.method.path: cell
        for cell, *_ in plan.cells.values()
        if cell.checkpoints and not cell.in_python and cell.task.record.n_states <= _MOST_STATES
    }
    marker = compiling.cache_file("head start", sorted(cells))
    if not cells or marker.exists():
        return
    compiling.save(marker, b"")

    def compile_all() -> None:
        jobs = [partial(runner.run_one_step, cell) for cell in cells.values()]
        with suppress(Exception):  # Training reports a bad setting, and may end before this does.
            list(isolation.call_each(jobs, plan.study.folder, math.inf))

    threading.Thread(target=compile_all, daemon=True).start()
