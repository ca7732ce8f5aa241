"""The rows of `runs.csv`, each with its run's curve."""

import json
from collections.abc import Iterator
from typing import Any

from rlreport.mdp import Floats
from rlreport.study.records import (
    LABEL_COLUMNS,
    POLICIES,
    RESULT_COLUMNS,
    SCORE_COLUMNS,
    SETTING_ORDER,
    Experiment,
)
from rlreport.study.training import runner
from rlreport.study.training.training import Trained, fresh_runs, stored, sweep_runs

_NO_COLUMN = ("episodes", "steps", *POLICIES)
"""A budget is shown by what the run spent, and a policy is too long for a cell."""

_LEAST_ROUNDED = 10**12
"""A whole number from here on would lose digits in a column of floats."""


def columns(trained: Trained) -> list[str]:
    """The names of the columns. A row also holds its `seconds`, which are stored apart."""
    options = [f"env.{name}" for task in trained.tasks.values() for name in task.options]
    used = [name for e in trained.plan.study.experiments for name in e.settings | e.axes]
    settings = [
        name
        for name in [*SETTING_ORDER, *used]
        if name not in _NO_COLUMN and not name.startswith("env.")
    ]
    return list(dict.fromkeys([*LABEL_COLUMNS, *options, "method", *settings, *RESULT_COLUMNS]))


def rows(trained: Trained) -> Iterator[tuple[dict[str, Any], Floats]]:
    """Each run's row and curve, in the order of the study file."""
    for experiment in trained.plan.study.experiments:
        best = trained.best[experiment.name]
        cells = trained.plan.cells[experiment.name]
        settings = [_settings(experiment, cell.number) for cell in cells]
        stages = {
            "sweep": sweep_runs(trained.plan, experiment),
            "fresh": fresh_runs(experiment, best),
        }
        for stage, jobs in stages.items():
            for job in jobs:
                cell, task = job.cell, trained.task_of(job)
                scores, curve = runner.unpack(stored(job, trained.cache))
                row = {
                    **settings[cell.number],
                    **dict(zip(SCORE_COLUMNS, scores.tolist(), strict=True)),
                    "experiment": experiment.name,
                    "stage": stage,
                    "cell": cell.number,
                    "best": cell in best,
                    "env": task.env,
                    "task": task.name,
                    "method": experiment.method,
                    "seed": _plain(job.seed) if experiment.seeds[1] else None,
                    "optimal_return": task.optimal_return,
                    "optimal_success": task.optimal_success,
                    "exact": not task.no_model,
                    "checkpoints": len(curve),
                    "run": job.key,
                }
                yield row, curve


def _settings(experiment: Experiment, number: int) -> dict[str, Any]:
    settings = experiment.settings | experiment.cell(number)
    return {k: _plain(value) for k, value in settings.items() if k not in _NO_COLUMN}


def _plain(value: Any) -> Any:
    """A value that one cell of a CSV can hold in full."""
    if isinstance(value, list | dict) or (isinstance(value, int) and abs(value) >= _LEAST_ROUNDED):
        return json.dumps(value, ensure_ascii=False)
    return value
