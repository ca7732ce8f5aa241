"""Expand a study into cells and runs, refusing one that is past the limits."""

import itertools
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.study.config.study import Study, read_study
from rlreport.study.records import POLICIES, Experiment
from rlreport.study.tasks import policies, tasks
from rlreport.study.tasks.env_keys import SOURCES
from rlreport.study.tasks.tasks import LiveTask
from rlreport.study.training.cells import Cell
from rlreport.support import validation
from rlreport.support.files import digest

MAX_RUNS = 1_000_000
MAX_TASKS = 1_000
MAX_TOTAL_STATES = 20_000_000
MAX_TOTAL_STEPS = 10**13
MAX_TOTAL_CHECKPOINTS = 50_000_000

DEFAULT_CHECKPOINTS = 50
COSTLY_CHECKPOINTS = 10
"""The default where scoring would outweigh training: with no model, or past `COSTLY_OUTCOMES`."""
COSTLY_OUTCOMES = 50_000


@dataclass(frozen=True)
class Plan:
    """A study with its tasks built, and the cells of each experiment by name."""

    study: Study
    tasks: dict[str, LiveTask]
    cells: dict[str, list[Cell]]

    def size(self, experiment: Experiment) -> tuple[int, int]:
        """How many runs an experiment has, and the most steps that they can take."""
        cells = self.cells[experiment.name]
        fresh = experiment.fresh_seeds[1] * len({cell.task for cell in cells})
        each = len(seeds(experiment.seeds))
        steps = [cell.most_steps for cell in cells]
        return each * len(cells) + fresh, each * sum(steps) + fresh * max(steps)

    def describe(self) -> str:
        """A line for each experiment, and their total."""
        lines, sizes = [], []
        for experiment in self.study.experiments:
            sizes.append(size := self.size(experiment))
            factors = [f"{len(values):,} {axis}" for axis, values in experiment.axes.items()]
            if count := experiment.seeds[1]:
                factors.append(f"{count:,} seeds")
            grid = " x ".join(factors) or "once"
            if count := experiment.fresh_seeds[1]:
                grid += f", then {count:,} fresh seeds"
            lines.append(
                f"{experiment.name}: {experiment.method} on {experiment.env}, {grid}: "
                f"{_amount(*size)}"
            )
        total = _amount(*map(sum, zip(*sizes, strict=True)))
        return "\n".join([*lines, f"In all: {total}. Runs in the cache are not trained again."])

    def without(self, names: Container[str]) -> "Plan":
        """The plan without these experiments, and without the tasks that they alone use."""
        kept = [e for e in self.study.experiments if e.name not in names]
        cells = {e.name: self.cells[e.name] for e in kept}
        used = {cell.task for group in cells.values() for cell in group}
        tasks = {name: task for name, task in self.tasks.items() if task in used}
        return Plan(replace(self.study, experiments=kept), tasks, cells)


def _amount(runs: int, steps: int) -> str:
    amount = "1 run" if runs == 1 else f"{runs:,} runs"
    return f"{amount}, at most {steps:,} steps" if steps else amount


def seeds(span: tuple[int, int]) -> range:
    """The seeds of a `(first, count)` pair. A planner with none runs once."""
    return range(span[0], span[0] + max(span[1], 1))


def read_plan(folder: Path) -> Plan:
    """Read the study in `folder` and build its tasks. Nothing is trained or written."""
    study = read_study(folder)
    with study.place.blame():
        _check_runs(study)
    plan = Plan(study, {}, {})
    for name, (env, options) in _wanted_tasks(study).items():
        table, place = study.envs[env]
        with place.blame(next(key for key in table if key in SOURCES)):
            plan.tasks[name] = tasks.build(env, table, options, folder)
            states = sum(task.about["n_states"] for task in plan.tasks.values())
            _within(states, MAX_TOTAL_STATES, "states")
    for experiment in study.experiments:
        with study.places[experiment.name].blame():
            plan.cells[experiment.name] = list(_cells(plan, experiment))
        with study.places[experiment.name].blame("map_tasks"):
            for name in experiment.map_tasks:
                if name != "all" and name not in plan.tasks:
                    raise InputError(
                        f"unknown task {name!r}; {validation.suggest(name, plan.tasks)}"
                    )
    with study.place.blame():
        steps = sum(plan.size(experiment)[1] for experiment in study.experiments)
        _within(steps, MAX_TOTAL_STEPS, "environment steps (episodes × max_steps × runs)")
    return plan


def _within(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"the study has {amount:,} {what}, past the limit of {limit:,}")


def _check_runs(study: Study) -> None:
    runs = checkpoints = 0
    for experiment in study.experiments:
        cells = math.prod(map(len, experiment.axes.values()))
        variants = math.prod(len(v) for k, v in experiment.axes.items() if k.startswith("env."))
        count = cells * max(experiment.seeds[1], 1) + variants * experiment.fresh_seeds[1]
        runs += count
        checkpoints += count * (experiment.checkpoints or DEFAULT_CHECKPOINTS)
    _within(runs, MAX_RUNS, "runs")
    _within(checkpoints, MAX_TOTAL_CHECKPOINTS, "checkpoints")


def _grid(experiment: Experiment, prefix: str = "") -> Iterator[dict[str, Any]]:
    """The settings of each cell, sweeping the axes that start with `prefix`."""
    axes = {name: values for name, values in experiment.axes.items() if name.startswith(prefix)}
    for values in itertools.product(*axes.values()):
        yield experiment.settings | dict(zip(axes, values, strict=True))


def _wanted_tasks(study: Study) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each task's environment and options. Lakes are measured here, before any is built."""
    wanted, states = {}, 0
    for experiment in study.experiments:
        env = experiment.env
        table, place = study.envs[env]
        for settings in _grid(experiment, "env."):
            options = tasks.swept_options(table, settings)
            if (name := env + tasks.describe_options(options)) not in wanted:
                wanted[name] = env, options
                cells = tasks.task_keys(table, options).get("size", 0) ** 2
                with place.blame("size"):
                    validation.table_size(cells, 4)
                    _within(len(wanted), MAX_TASKS, "tasks")
                    _within(states := states + cells, MAX_TOTAL_STATES, "states")
    return wanted


def _cells(plan: Plan, experiment: Experiment) -> Iterator[Cell]:
    study = plan.study
    table, method = study.envs[experiment.env][0], study.methods[experiment.name]

    @cache
    def resolved(name: str, task: LiveTask, gamma: float) -> tuple[Any, str]:
        made = policies.resolve(name, experiment.settings[name], task, gamma, study.folder)
        return made, digest(made.tolist())

    for number, values in enumerate(_grid(experiment)):
        options = tasks.swept_options(table, values)
        task = plan.tasks[experiment.env + tasks.describe_options(options)]
        settings = {key: value for key, value in values.items() if not key.startswith("env.")}
        _check_fit(experiment, task)

        budget = settings.get("episodes") or settings.get("steps") or 0
        _within(budget, MAX_TOTAL_STEPS, "episodes or environment steps in one run")
        cheap = task.model and len(task.model.probability) <= COSTLY_OUTCOMES
        count = experiment.checkpoints or (DEFAULT_CHECKPOINTS if cheap else COSTLY_CHECKPOINTS)
        points = _checkpoints(budget, count, experiment.spacing)

        hashed = dict(settings)
        for name in POLICIES:
            if (written := settings.get(name)) is not None:
                gamma = settings["gamma"] if written == "optimal" else 1.0
                settings[name], hashed[name] = resolved(name, task, gamma)
        key = digest(task.key, method.identity(), hashed, points)[:20]
        timeout = study.timeouts[experiment.name] or task.timeout
        yield Cell(experiment.name, number, method, task, settings, points, key, timeout)


def _check_fit(experiment: Experiment, task: LiveTask) -> None:
    if experiment.kind == "planner":
        if task.model is None and task.approximate_model is None:
            raise InputError(
                f"{experiment.method} needs a model, but {task.about['no_model']}; to plan on an "
                'approximate one, give the environment model = "sampled", or model = "approximate" '
                "to use its own table"
            )
    elif task.max_steps is None:
        raise InputError(f"{experiment.method} needs a step limit, but max_steps is 'none'")
    if experiment.choose_by == "success" and (task.model is None or task.model.goal is None):
        raise InputError(f"choose_by is 'success', but {task.about['name']!r} has no known goal")
    if task.varies:
        for name in POLICIES:
            written = experiment.settings.get(name)
            if isinstance(written, str) and written != "random":
                raise InputError(f"{name} = {written!r} is for one map, but map_seed is 'run'")


@lru_cache(maxsize=64)
def _checkpoints(budget: int, count: int, spacing: str) -> tuple[int, ...]:
    """Up to `count` points, the last at the end of the budget."""
    if not budget:
        return ()
    if spacing == "log":
        points = np.geomspace(budget, 1, count)
    else:
        points = np.linspace(budget, 0, count, endpoint=False)
    return tuple(sorted({max(1, round(point)) for point in points.tolist()}))
