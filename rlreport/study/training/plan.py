"""Expand a study into cells and runs, refusing one that is past the limits."""

import itertools
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlreport.errors import InputError
from rlreport.study.config.study import Study, read_study
from rlreport.study.methods.builtin import Method
from rlreport.study.methods.own import PlainMethod
from rlreport.study.records import POLICIES, Experiment
from rlreport.study.tasks.environment import Variant
from rlreport.study.tasks.tasks import LiveTask, build_task
from rlreport.support import validation
from rlreport.support.files import digest
from rlreport.usercode import Inputs

MAX_RUNS = 1_000_000
MAX_TASKS = 1_000
MAX_TOTAL_STATES = 20_000_000
MAX_TOTAL_STEPS = 10**13
MAX_TOTAL_CHECKPOINTS = 50_000_000

DEFAULT_CHECKPOINTS = 50
COSTLY_CHECKPOINTS = 10
"""The default where scoring would outweigh training: with no model, or past `COSTLY_OUTCOMES`."""
COSTLY_OUTCOMES = 50_000


@dataclass(frozen=True, eq=False)
class Cell:
    """One value for each setting of an experiment.

    `key` hashes all that its runs depend on. `timeout` is the seconds after which a user's code
    that shows no progress is stopped.
    """

    experiment: str
    number: int
    method: Method
    task: LiveTask
    settings: dict[str, Any]
    checkpoints: tuple[int, ...]
    key: str
    timeout: float

    @property
    def max_steps(self) -> int | None:
        """Where a training episode is cut. Scores keep the task's limit."""
        return self.settings.get("max_steps") or self.task.max_steps

    @property
    def most_steps(self) -> int:
        """The most environment steps that one run can take."""
        if self.method.kind == "planner":
            return 0
        if episodes := self.settings.get("episodes"):
            return int(episodes * (self.max_steps or 0))
        return int(self.settings["steps"])

    @property
    def most_updates(self) -> int:
        """`most_steps`, with the planning steps or the rewards looked back on that each adds."""
        each = 1
        if self.most_steps and not isinstance(self.method, PlainMethod):
            planning, n = self.settings.get("planning_steps"), self.settings.get("n")
            each += planning if isinstance(planning, int) else 0
            each += min(n, self.max_steps or n) - 1 if isinstance(n, int) and n > 0 else 0
        return self.most_steps * each

    @property
    def in_python(self) -> bool:
        """Whether its runs call a user's code or `step`, and so need a process of their own."""
        return self.method.own or self.task.model is None

    @property
    def inputs(self) -> Inputs:
        """The user's files and packages that its runs are known to depend on."""
        return self.task.inputs | self.method.inputs

    def describe(self) -> str:
        """The words that begin a message about one of its runs."""
        return (
            f"experiment {self.experiment!r} on {self.task.record.name!r} "
            f"at gamma {self.settings['gamma']:g}"
        )


class Job(NamedTuple):
    """A run to be made: a cell and a seed. An `example` keeps its tables instead of its scores."""

    cell: Cell
    seed: int
    example: bool = False

    @property
    def key(self) -> str:
        """Its name in the cache and in `runs.csv`."""
        key = f"{self.cell.key}-{self.seed}"
        return f"{key}-example" if self.example else key


@dataclass(frozen=True)
class Plan:
    """A study with its tasks built, and the cells of each experiment by name."""

    study: Study
    tasks: dict[str, LiveTask]
    cells: dict[str, list[Cell]]

    def size(self, experiment: Experiment, unit: str = "most_steps") -> tuple[int, int]:
        """How many runs an experiment has, and their total of this property of a `Cell`."""
        cells = self.cells[experiment.name]
        fresh = experiment.fresh_seeds[1] * len({cell.task for cell in cells})
        each = len(seeds(experiment.seeds))
        steps = [getattr(cell, unit) for cell in cells]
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
    return make_plan(read_study(folder))


def make_plan(study: Study) -> Plan:
    """Build the tasks of a study, and list its cells."""
    with study.place.blame():
        _check_runs(study)
    plan = Plan(study, {}, {})
    for name, variant in _wanted_tasks(study).items():
        table, place = study.envs[variant.table.name]
        with place.blame(table.source):
            plan.tasks[name] = build_task(variant, study.folder)
            states = sum(task.record.n_states for task in plan.tasks.values())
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
        updates = sum(plan.size(e, "most_updates")[1] for e in study.experiments)
        _within(updates, MAX_TOTAL_STEPS, "updates (environment steps × planning_steps or n)")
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


def _wanted_tasks(study: Study) -> dict[str, Variant]:
    """Each task, by its name. Lakes are measured here, before any is built."""
    wanted, states = {}, 0
    for experiment in study.experiments:
        table, place = study.envs[experiment.env]
        for settings in _grid(experiment, "env."):
            if (variant := table.variant(settings)).name not in wanted:
                wanted[variant.name] = variant
                cells = (variant.environment.size or 0) ** 2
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
        made = task.policy(name, experiment.settings[name], gamma)
        return made, digest(made.tolist())

    for number, values in enumerate(_grid(experiment)):
        task = plan.tasks[table.variant(values).name]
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
                f"{experiment.method} needs a model, but {task.record.no_model}; to plan on an "
                'approximate one, give the environment model = "sampled", or model = "approximate" '
                "to use its own table"
            )
    elif task.max_steps is None:
        raise InputError(f"{experiment.method} needs a step limit, but max_steps is 'none'")
    if experiment.choose_by == "success" and (task.model is None or task.model.goal is None):
        raise InputError(f"choose_by is 'success', but {task.record.name!r} has no known goal")
    if experiment.choose_by == "solved_steps" and task.model is None:
        raise InputError(
            f"choose_by is 'solved_steps', which needs the optimum, but {task.record.no_model}"
        )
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
