"""Curves over training: the greedy policy's score, and what the learner does meanwhile."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Intervals, Lines
from rlreport.analysis.exhibit import Exhibit, OnRequest
from rlreport.analysis.runs import Runs, best_of, names, of_kind
from rlreport.mdp import Floats
from rlreport.study.measures import MEASURES
from rlreport.study.records import Task
from rlreport.support.text import slug

MAX_CURVES = 10

UNITS = {"episodes": "Episodes", "steps": "Environment steps"}

_POINTS = 60

_UNBOUNDED = (-math.inf, math.inf)

_LOG_RANGE = 2_000
"""A logarithmic axis starts at its end divided by this, or later."""

_MEANINGS = {
    "training_return": "mean return of the training episodes",
    "episode_length": "mean length of the training episodes",
    "q_change": "largest change to a value between two checkpoints",
    "mean_value": "mean learned value of a state",
    "q_error": "root-mean-square error against the exact Q",
}
"""What a caption calls each curve that `show` can name."""

_LATE = 0.9
"""The end of training starts at this share of the budget."""

_MISLEADING = 0.1
"""The greedy score misleads when training earns more by this share of it."""


def band(
    label: str, unit: str, x: Floats, samples: Floats, bounds: tuple[float, float] = _UNBOUNDED
) -> pd.DataFrame:
    """The rows of one curve, from `samples[seed, point]`. Its interval stays within `bounds`."""
    mean = stats.interval(samples, bounds=bounds)
    return pd.DataFrame(
        {"curve": label, unit: x, "mean": mean.mean, "low": mean.low, "high": mean.high}
    )


def _filled(runs: Runs, column: str) -> Floats:
    """A column as `[run, checkpoint]`, where a checkpoint with no value keeps the one before."""
    values = runs.curve(column)
    known = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    return np.take_along_axis(values, np.maximum.accumulate(known, axis=1), axis=1)


def aligned(runs: Runs, unit: str, column: str) -> tuple[Floats, Floats]:
    """Points on the axis of `unit`, and each seed's latest value at each, as `[seed, point]`."""
    x, y = _filled(runs, unit), _filled(runs, column)
    if (x == x[0]).all():
        return x[0], y
    space = np.geomspace if runs.experiment.spacing == "log" else np.linspace
    points = np.unique(space(max(x[:, 0].max(), 1), max(x.max(), 1), _POINTS).round())
    latest = np.array([np.searchsorted(row, points, "right") - 1 for row in x])
    return points, np.take_along_axis(y, latest, axis=1)


def each_cell(found: list[Runs]) -> dict[str, Runs]:
    """The sweep's runs in each cell of each experiment, by a label that tells it from the others.

    A large grid is thinned, but keeps its chosen cell.
    """
    labelled = {}
    for runs in found:
        kept = words.thinned(list(runs.cells), max(2, MAX_CURVES // len(found)))
        if (chosen := int(runs["cell"])) not in kept:
            kept = sorted([*kept[:-1], chosen])
        for cell in map(runs.in_cell, kept):
            own = words.settings({axis: cell.settings[axis] for axis in runs.axes}, cell.settings)
            labelled[words.phrases(runs.title if found[1:] or not own else "", own)] = cell
    return labelled


def common_unit(found: list[Runs]) -> str:
    """Episodes if every budget counts them, and otherwise steps."""
    return "episodes" if all(runs.unit == "episodes" for runs in found) else "steps"


def main_score(found: list[Runs]) -> str:
    """Success if that tells a good policy from a poor one on all the tasks, and else return."""
    return "success" if all(runs.task.solved_at[0] == "success" for runs in found) else "return"


def optimum(task: Task, score: str) -> dict[str, float]:
    """The reference line for a score, if it is known."""
    best = task.optimal_success if score == "success" else task.optimal_return
    return {"optimum": best} if np.isfinite(best) else {}


def lines(labelled: Mapping[str, Runs], unit: str, column: str) -> tuple[pd.DataFrame, Lines]:
    """The curve of a column for each labelled set of runs, and the chart that draws them."""
    parts = [
        band(label, unit, *aligned(runs, unit, column), runs.bounds(column))
        for label, runs in labelled.items()
    ]
    data, found = pd.concat(parts, ignore_index=True), list(labelled.values())
    if log_x := any(runs.experiment.spacing == "log" for runs in found):
        data = data[data[unit] >= data[unit].max() / _LOG_RANGE]
    task = found[0].task
    has_optimum = column in ("success", "return", "training_return") and all(
        optimum(runs.task, column) == optimum(task, column) for runs in found
    )
    return data.dropna(subset="mean").rename(columns={"mean": column}), Lines(
        x=unit,
        y=column,
        by="curve",
        x_label=UNITS[unit],
        y_label=sentences.measure_title(task, column),
        references=optimum(task, column) if has_optimum else {},
        log_x=log_x,
        log_y=column in ("q_change", "q_error") and bool((data["mean"] > 0).any()),
        y_limits=(0, 1) if column == "success" else None,
    )


def late(runs: Runs, column: str) -> Runs:
    """The runs, with a column for each one's mean of a curve over the last tenth of training."""
    x, y = _filled(runs, runs.unit), _filled(runs, column)
    is_late = x > _LATE * x[:, -1:]
    is_late[:, -1] = True
    return replace(runs, table=runs.table.assign(**{column: y.mean(axis=1, where=is_late)}))


def earns_more_in_training(runs: Runs) -> bool:
    """Whether exploring earns well above the greedy policy, as where that policy gets stuck.

    Episodes that are cut at a limit of the experiment's own cannot be compared with the score.
    """
    bar = runs["return"] + _MISLEADING * abs(runs["return"])
    if runs.settings.get("max_steps") or runs.task.optimal_return <= bar:
        return False
    earned = late(runs, "training_return").interval("training_return")
    return bool(earned.mean > bar and not earned.low <= bar)


def convergence(learners: list[Runs]) -> Iterator[Exhibit | OnRequest]:
    """What `show` asks for on one task, and the training return wherever the score misleads."""

    def asking(name: str) -> list[Runs]:
        return [runs for runs in learners if {name, "convergence"} & set(runs.experiment.show)]

    control = of_kind(learners, "control")
    misjudged = [runs for runs in control if not runs.has_curve or earns_more_in_training(runs)]
    for column in _MEANINGS:
        shown = asking(column)
        if column == "training_return":
            shown = list(dict.fromkeys(shown + misjudged + _reversed(control)))
        if shown := [runs for runs in shown if _has(runs, column)]:
            yield _curve(shown[:MAX_CURVES], column)
        elif column == "training_return" and (rest := [r for r in control if _has(r, column)]):
            name = _curve_name(rest[0].task, column)
            yield OnRequest(name, partial(_curve, rest[:MAX_CURVES], column))
    if timed := asking("time"):
        yield _time(timed)


def _has(runs: Runs, column: str) -> bool:
    return runs.experiment.kind != "planner" and not math.isnan(late(runs, column)[column])


def describe_missing(found: list[Runs]) -> str:
    """A sentence on the curves that `show` names but that the runs do not have, if any."""
    missing = words.listed(
        f"the {MEASURES[column].label} of {runs.title}"
        for runs in found
        for column in _MEANINGS
        if column in runs.experiment.show and not _has(runs, column)
    )
    return f"Not recorded, and so not drawn: {missing}." if missing else ""


def _reversed(learners: list[Runs]) -> list[Runs]:
    """Two that explore alike, if one ends with the best policy and one earns most in training."""
    uncut = {late(r, "training_return"): r for r in learners if not r.settings.get("max_steps")}
    if len(uncut) < 2:
        return []
    a, b, pairs = (
        best_of(uncut, "return"),
        best_of(uncut, "training_return"),
        math.comb(len(uncut), 2),
    )
    if a.settings.get("epsilon") != b.settings.get("epsilon"):
        return []
    is_reversed = a.beats(b, "return", pairs) and b.beats(a, "training_return", pairs)
    return [uncut[a], uncut[b]] if is_reversed else []


def _curve_name(task: Task, column: str) -> str:
    return f"{slug(task.name)}-{slug(column)}"


def _curve(shown: list[Runs], column: str) -> Exhibit:
    task = shown[0].task
    data, chart = lines({runs.title: runs for runs in shown}, common_unit(shown), column)
    each = words.listed(map(Runs.describe, shown))
    finding, topics = "", ["convergence", slug(column)]
    if column == "training_return":
        ranking = findings.rank({runs.title: late(runs, column).table for runs in shown}, column)
        greedy = words.listed(
            f"{runs['return']} for {runs.title}" for runs in shown if not math.isnan(runs["return"])
        )
        final = sentences.measure_name(task, "return")
        finding = words.sentences(
            sentences.ranking(ranking, f"return over the last tenth of training on {task.title}"),
            f"With no exploration, the {final} is {greedy}." if greedy else "",
        )
        if any(earns_more_in_training(runs) for runs in shown if not runs.experiment.comparisons):
            topics.append("misjudged")
    return Exhibit(
        name=_curve_name(task, column),
        title=f"{chart.y_label} on {task.title}",
        finding=finding,
        caption=words.clauses(
            f"the {_MEANINGS[column]}, for {each} on {task.title}",
            sentences.means(shown),
        ),
        explained="convergence",
        experiments=names(shown),
        topics=topics,
        data=data,
        chart=chart,
    )


def _time(shown: list[Runs]) -> Exhibit:
    task = shown[0].task
    seconds = [runs.results.timings[runs.table.index] for runs in shown]
    quartiles = [np.quantile(1000 * each, [0.5, 0.25, 0.75]) for each in seconds]
    data = pd.DataFrame(quartiles, columns=["milliseconds", "low", "high"])
    data.insert(0, "method", [runs.title for runs in shown])
    return Exhibit(
        name=f"{slug(task.name)}-time",
        title=f"Training time on {task.title}",
        caption=words.clauses(
            f"processor time to train {words.listed(map(Runs.describe, shown))} on {task.title}",
            f"medians and quartiles over {sentences.seeds(shown)}",
            "times depend on the machine",
        ),
        explained="convergence",
        experiments=names(shown),
        topics=["convergence", "training-time"],
        data=data,
        chart=Intervals("method", "milliseconds", "Milliseconds", log=bool(data["low"].all())),
    )
