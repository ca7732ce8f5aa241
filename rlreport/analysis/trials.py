"""The unit of analysis: one experiment on one task."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis import findings, words
from rlreport.study.records import SETTING_ORDER as SETTINGS
from rlreport.study.records import Example, Experiment, Task
from rlreport.study.results import Results
from rlreport.support.text import slug

_UNREMARKABLE = [("initial", 0), ("in_place", True)]


@dataclass(frozen=True, eq=False)
class Trial:
    """The `sweep` runs of an experiment on a task, and the `reported` runs of its best cell.

    Both hold the numeric columns of `Results.runs`, under the same row labels.
    """

    results: Results
    experiment: Experiment
    task: Task
    sweep: pd.DataFrame
    reported: pd.DataFrame
    label: str
    _scores: dict[str, stats.Interval] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        """A stable name for files."""
        return slug(self.experiment.name + self.task.name.removeprefix(self.task.env))

    @property
    def usual_label(self) -> str:
        """What the method is called, whatever this experiment's own label."""
        return self.experiment.usual_label or self.experiment.label

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The axes that were tuned on this task."""
        return {k: v for k, v in self.experiment.axes.items() if not k.startswith("env.")}

    @cached_property
    def best(self) -> dict[str, Any]:
        """The best cell's value on each of the experiment's axes."""
        return self.experiment.cell(int(self.reported["cell"].iloc[0]))

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of the best cell."""
        return self.experiment.settings | self.best

    @property
    def unit(self) -> str:
        """What the budget counts: `episodes` or `steps`."""
        return "episodes" if self.settings.get("episodes") else "steps"

    @cached_property
    def example(self) -> Example | None:
        """The run that is kept in full, if the task is small enough."""
        wanted = self.experiment.name, self.task.name
        return next((e for e in self.results.examples if (e.experiment, e.task) == wanted), None)

    @property
    def budget(self) -> str:
        """Such as `2,500 episodes`."""
        return words.count(self.settings[self.unit], self.unit[:-1])

    @property
    def has_curve(self) -> bool:
        """Whether it was scored as it learned. A user's function may show only its last table."""
        final_only = self.experiment.properties.get("final_only")
        return self.experiment.kind != "planner" and not final_only

    @property
    def evaluates(self) -> bool:
        """Whether it is a planner that is given its policy."""
        return self.experiment.kind == "planner" and "policy" in self.settings

    @property
    def policy_label(self) -> str:
        """What to call the policy that it is scored on, beside those of other methods."""
        if not self.evaluates or self.label != self.usual_label:
            return self.label
        policy = self.settings["policy"]
        if isinstance(policy, int):
            return f"the evaluated policy of action {policy}"
        if isinstance(policy, list):
            return "the evaluated policy"
        return f"the evaluated {words.value('policy', policy)} policy"

    @property
    def chosen_by(self) -> str:
        """The measure by which its best cell was chosen."""
        return "error" if self.experiment.kind == "prediction" else self.experiment.choose_by

    @cached_property
    def threshold(self) -> findings.Threshold | None:
        """When its reported runs got near the optimum, unless that is unknown or no achievement."""
        if self.experiment.kind != "control" or findings.misses_goal(self.task):
            return None
        return findings.threshold(self.results, self.reported, self.task)

    @cached_property
    def edges(self) -> dict[str, Any]:
        """The best cell's settings that a wider grid might better."""
        return {
            axis: self.best[axis]
            for axis, values in self.axes.items()
            for means in [[self.runs_at({axis: v})[self.chosen_by].mean() for v in values]]
            if findings.is_at_edge(axis, values, means, self.chosen_by)
        }

    @cached_property
    def cells(self) -> dict[int, Any]:
        """The positions in `sweep` of each cell's runs, by the cell's number."""
        return {int(n): rows for n, rows in self.sweep.groupby("cell").indices.items()}  # type: ignore[call-overload]

    def values(self, axis: str, most: int) -> list[Any]:
        """Up to `most` values of an axis, the best cell's among them."""
        values = self.experiment.axes[axis]
        if len(values) <= most:
            return values
        kept = [*words.thinned(values, most - 1), self.best[axis]]
        return [value for value in values if value in kept]

    def runs_at(self, changes: dict[str, Any]) -> pd.DataFrame:
        """The sweep's runs in the cell that differs from the best one by these settings."""
        number = 0
        for axis, values in self.experiment.axes.items():
            number = number * len(values) + values.index((self.best | changes)[axis])
        return self.sweep.take(self.cells[number])

    def shows(self, name: str) -> bool:
        """Whether the experiment's `show` asks for a figure."""
        return name in self.experiment.show

    def score(self, column: str) -> stats.Interval:
        """A column's mean over the reported runs."""
        if column not in self._scores:
            self._scores[column] = mean_of(self.reported, column)
        return self._scores[column]

    def cell_label(self, number: int, with_method: bool) -> str:
        """What sets one of the cells apart in a legend."""
        cell = self.experiment.cell(number)
        own = words.settings({axis: cell[axis] for axis in self.axes})
        return words.phrases(self.label if with_method else "", own) or self.label

    def describe(self) -> str:
        """Such as `MC control (γ = 1, ε = 0.4, 2,500 episodes)`."""
        new = {k: v for k, v in self.settings.items() if k != "visits" or str(v) not in self.label}
        return f"{self.label} ({describe_settings(new)})"


Series = dict[str, tuple[Trial, pd.DataFrame]]
"""Sets of runs to set side by side, each with its trial, by label."""


def trials(results: Results) -> list[Trial]:
    """Every trial, in the order of the study file."""
    runs, found = results.runs, []
    # As one block of floats, rows are several times quicker to select.
    numeric = runs.select_dtypes(["number", "bool"])
    numbers = pd.DataFrame(numeric.to_numpy(dtype=float), columns=numeric.columns)
    is_fresh, is_best = (runs["stage"] == "fresh").to_numpy(), runs["best"].to_numpy()
    for rows in map(np.asarray, runs.groupby(["experiment", "task"]).indices.values()):
        experiment = results.experiments[runs["experiment"].iloc[rows[0]]]
        task = results.tasks[runs["task"].iloc[rows[0]]]
        reported = (is_fresh if experiment.fresh_seeds[1] else is_best)[rows]
        tables = numbers.take(rows[~is_fresh[rows]]), numbers.take(rows[reported])
        found.append(Trial(results, experiment, task, *tables, _label(experiment, results)))
    return sorted(found, key=lambda trial: trial.sweep.index[0])


def mean_of(runs: pd.DataFrame, column: str) -> stats.Interval:
    """A column's mean and its interval, which is exact where each run succeeds or fails."""
    values = runs[column].to_numpy()
    if column == "success" and len(values) > 1 and stats.are_zero_or_one(values):
        return stats.proportion(values)
    return stats.interval(values)


def is_hidden(experiment: Experiment) -> bool:
    """Whether an experiment is left out of the generated pages."""
    return bool(experiment.textbook) or "nothing" in experiment.show


def _label(experiment: Experiment, results: Results) -> str:
    """The experiment's label, told apart from any other on the same environment."""

    def company(e: Experiment) -> tuple[Any, ...]:
        options = [key for key in e.settings | e.axes if key.startswith("env.")]
        return e.env, e.label, options, is_hidden(e)

    mine = company(experiment)
    twins = [e for e in results.experiments.values() if e.env == mine[0] and company(e) == mine]
    if len(twins) == 1:
        return experiment.label
    own = {
        key: value
        for key, value in experiment.settings.items()
        if any(twin.settings.get(key, ...) != value for twin in twins)
    }
    unique = all(not own.items() <= t.settings.items() for t in twins if t is not experiment)
    return f"{experiment.label}, {words.settings(own) if unique else experiment.name}"


def describe_settings(settings: dict[str, Any]) -> str:
    """The settings that a reader needs."""
    shown = {
        key: value
        for key, value in settings.items()
        if value is not None and (key, value) not in _UNREMARKABLE and key != "max_sweeps"
    }
    for key, used in {"tol": "theta" not in shown, "weighting": "behaviour" in shown}.items():
        if not used:
            shown.pop(key, None)
    order = [*SETTINGS, *(key for key in shown if not key.startswith("env."))]
    return words.settings({key: shown[key] for key in order if key in shown})


def describe_seeds(found: list[Trial]) -> str:
    """The seeds of the reported runs, and whether they also chose the cell."""
    counts = sorted({len(trial.reported) for trial in found})
    amount = " or ".join(f"{count:,}" for count in counts)
    noun = "seed" if counts == [1] else "seeds"
    tuned = [bool(trial.experiment.fresh_seeds[1]) for trial in found if trial.axes]
    if not tuned:
        return f"{amount} {noun}"
    if all(tuned):
        return f"{amount} fresh {noun}"
    if any(tuned):
        return f"{amount} {noun}, some of which also chose the cell"
    return f"{amount} {noun}, which also chose the cell"


def main_score(task: Task) -> str:
    """Success where that tells a good policy from a poor one, and otherwise return."""
    return task.solved_at[0]


def scores_of(task: Task) -> list[str]:
    """The scores that mean something on a task."""
    return ["return"] if task.goal_reachable is None else ["success", "return"]


def optimum(task: Task, score: str) -> dict[str, float]:
    """The reference line for a score, if it is known."""
    best = task.optimal_success if score == "success" else task.optimal_return
    return {"optimum": best} if np.isfinite(best) else {}


def by_task(found: list[Trial]) -> dict[str, list[Trial]]:
    """The trials on each task."""
    groups: dict[str, list[Trial]] = {}
    for trial in found:
        groups.setdefault(trial.task.name, []).append(trial)
    return groups


def of_kind(found: list[Trial], kind: str) -> list[Trial]:
    """The trials of planners, of control or of prediction."""
    return [trial for trial in found if trial.experiment.kind == kind]


def solvers(found: list[Trial]) -> list[Trial]:
    """The planners that seek an optimal policy."""
    return [trial for trial in of_kind(found, "planner") if not trial.evaluates]


def evaluated(found: list[Trial]) -> list[Trial]:
    """The planners that are given a policy, and whose scores are that policy's.

    Release 0.1.0 stored the scores of the improved policy instead, together with its agreement.
    """
    return [t for t in found if t.evaluates and t.reported["agreement"].isna().all()]


def first_of_each_method(found: list[Trial]) -> list[Trial]:
    """One trial for each method, in order."""
    firsts: dict[str, Trial] = {}
    for trial in found:
        firsts.setdefault(trial.experiment.method, trial)
    return list(firsts.values())


def names(found: list[Trial]) -> list[str]:
    """The experiments behind the trials, each once."""
    return list(dict.fromkeys(trial.experiment.name for trial in found))
