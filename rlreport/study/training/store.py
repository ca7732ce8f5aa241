"""Write trained runs to `data/`, a chunk at a time. `results.py` reads them."""

import io
import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from rlreport.mdp import MDP, Floats, Layout
from rlreport.study.manifest import FORMAT, versions
from rlreport.study.records import (
    CURVE_COLUMNS,
    LABEL_COLUMNS,
    POLICIES,
    RESULT_COLUMNS,
    SCORE_COLUMNS,
    SETTING_ORDER,
    Experiment,
    Task,
)
from rlreport.study.stored import CHECKED, checksum, pieces
from rlreport.study.training import diagnostics, runner
from rlreport.study.training.plan import Job
from rlreport.study.training.training import Trained, example_runs, fresh_runs, stored, sweep_runs
from rlreport.support.files import Output
from rlreport.support.text import to_csv

DIGITS = 12

_CHUNK = 2_000

_NO_COLUMN = ("episodes", "steps", *POLICIES)
"""A budget is shown by what the run spent, and a policy is too long for a cell."""

_LEAST_ROUNDED = 10**12
"""A whole number from here on would lose digits in a column of floats."""


def write(trained: Trained, output: Output) -> None:
    """Stage the manifest and everything under `metrics/`."""
    experiments, records = diagnostics.review(trained)
    seeds = {
        e.name: {
            stage: {"first": first, "count": count}
            for stage, (first, count) in {"sweep": e.seeds, "fresh": e.fresh_seeds}.items()
            if count
        }
        for e in experiments
        if e.seeds[1]
    }
    manifest = {"format": FORMAT, "versions": versions(), "seeds": seeds}
    output.write("manifest.json", _json(manifest))
    _write_runs(trained, output)

    arrays: dict[str, Any] = {}
    tasks = [_task(task, f"task-{n}/", arrays) for n, task in enumerate(records)]
    examples: list[dict[str, Any]] = []
    for experiment in experiments:
        for run in example_runs(experiment, trained.best[experiment.name]):
            with np.load(io.BytesIO(stored(run, trained.cache))) as kept:
                arrays |= {f"example-{len(examples)}/{name}": kept[name] for name in kept}
            examples.append(_example(experiment, run))
    np.savez(output.path("metrics/arrays.npz"), **arrays)
    index = {"tasks": tasks, "experiments": list(map(asdict, experiments)), "examples": examples}
    checksums = {name: _checksum(name, output.latest(name)) for name in CHECKED}
    output.inputs = dict(sorted(trained.cache.inputs.items()))
    origin = {"manifest": manifest, "checksums": checksums, "inputs": output.inputs}
    output.write("metrics/study.json", _json(trained.plan.study.about | origin | index))


def _checksum(name: str, path: Path) -> int:
    with path.open("rb") as file:
        return checksum(name, pieces(file))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1, default=str) + "\n"


def _write_runs(trained: Trained, output: Output) -> None:
    columns = _columns(trained)
    with (
        _text(output.path("metrics/runs.csv")) as runs,
        _text(output.path("metrics/timings.csv")) as timings,
        output.path("metrics/curves.npy").open("wb") as curves,
    ):
        _array_header(curves, 0)
        remaining, count = _rows(trained), 0
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            curves.writelines(curve.data for _, curve in chunk)
            table = pd.DataFrame([row for row, _ in chunk], columns=[*columns, "seconds"])
            first = not runs.tell()
            runs.write(to_csv(table[columns], DIGITS, header=first))
            timings.write(to_csv(table[["run", "seconds"]], 4, header=first))
            count += int(table["checkpoints"].sum())
        curves.seek(0)
        _array_header(curves, count)


def _columns(trained: Trained) -> list[str]:
    """The names of the columns. A row also holds its `seconds`, which are stored apart."""
    options = [f"env.{name}" for task in trained.tasks.values() for name in task.options]
    used = [name for e in trained.plan.study.experiments for name in e.settings | e.axes]
    settings = [
        name
        for name in [*SETTING_ORDER, *used]
        if name not in _NO_COLUMN and not name.startswith("env.")
    ]
    return list(dict.fromkeys([*LABEL_COLUMNS, *options, "method", *settings, *RESULT_COLUMNS]))


def _rows(trained: Trained) -> Iterator[tuple[dict[str, Any], Floats]]:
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


def _text(path: Path) -> IO[str]:
    return path.open("w", encoding="utf-8", newline="")


def _array_header(file: IO[bytes], rows: int) -> None:
    """NumPy pads the header, so that the number of rows can be filled in afterwards."""
    header = {"descr": "<f8", "fortran_order": False, "shape": (rows, len(CURVE_COLUMNS))}
    np.lib.format.write_array_header_1_0(file, header)


def _task(task: Task, prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """The task as JSON values, with the arrays of its model and layout moved to `arrays`."""

    def plain(record: Any) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for field in fields(record):
            value = getattr(record, field.name)
            if isinstance(value, np.ndarray):
                arrays[prefix + field.name] = value
            elif isinstance(value, MDP):
                values[field.name] = plain(value.with_plain_names())
            elif isinstance(value, Layout):
                values[field.name] = plain(value)
            elif field.name != "origin":  # Gymnasium's spaces are objects, not data.
                values[field.name] = str(value) if field.type is float else value
        return values

    return plain(task)


def _example(experiment: Experiment, run: Job) -> dict[str, Any]:
    return {
        "experiment": experiment.name,
        "task": run.cell.task.record.name,
        "method": experiment.method,
        "label": experiment.label,
        "kind": experiment.kind,
        "settings": experiment.settings | experiment.cell(run.cell.number),
        "seed": run.seed if experiment.seeds[1] else None,
    }
