"""Write trained runs to `data/`, a chunk at a time. `results.py` reads them."""

import io
import itertools
import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from rlreport.mdp import MDP, Layout
from rlreport.study.generation import CHECKED, checksum
from rlreport.study.manifest import FORMAT, versions
from rlreport.study.records import CURVE_COLUMNS, Experiment, Task
from rlreport.study.training import rows
from rlreport.study.training.plan import Job
from rlreport.study.training.training import Trained, example_runs, stored
from rlreport.support.files import Output
from rlreport.support.text import to_csv

DIGITS = 12

_CHUNK = 5_000


def write(trained: Trained, output: Output) -> None:
    """Stage the manifest and everything under `metrics/`."""
    experiments = trained.plan.study.experiments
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
    tasks = [_task(task, f"task-{n}/", arrays) for n, task in enumerate(trained.tasks.values())]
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
        return checksum(name, iter(lambda: file.read(1 << 24), b""))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1, default=str) + "\n"


def _write_runs(trained: Trained, output: Output) -> None:
    columns = rows.columns(trained)
    with (
        _text(output.path("metrics/runs.csv")) as runs,
        _text(output.path("metrics/timings.csv")) as timings,
        output.path("metrics/curves.npy").open("wb") as curves,
    ):
        _array_header(curves, 0)
        remaining, count = rows.rows(trained), 0
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            curves.writelines(curve.data for _, curve in chunk)
            table = pd.DataFrame([row for row, _ in chunk], columns=[*columns, "seconds"])
            first = not runs.tell()
            runs.write(to_csv(table[columns], DIGITS, header=first))
            timings.write(to_csv(table[["run", "seconds"]], 4, header=first))
            count += int(table["checkpoints"].sum())
        curves.seek(0)
        _array_header(curves, count)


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
        "task": run.cell.task.about["name"],
        "method": experiment.method,
        "label": experiment.label,
        "kind": experiment.kind,
        "settings": experiment.settings | experiment.cell(run.cell.number),
        "seed": run.seed if experiment.seeds[1] else None,
    }
