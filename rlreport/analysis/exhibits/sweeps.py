"""One experiment's grid of settings: heatmaps for two axes, and curves along each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.captions import env_title, measure_name, score_label, scoring_note
from rlreport.analysis.charts import Heatmap, Intervals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.trials import Series, Trial, describe_seeds, describe_settings, mean_of
from rlreport.support import formatting
from rlreport.support.text import slug

MAX_SIDE = 12


class Sweep:
    """An experiment's cells on all its tasks. Axes that are not shown are held at a best cell."""

    def __init__(self, found: list[Trial]) -> None:
        self.lead, self.experiment, self.trials = found[0], found[0].experiment, found
        self.runs = pd.concat([trial.sweep for trial in found])
        self.shown = self.experiment.draw_axes or self._leading_axes()

    @property
    def subject(self) -> str:
        """Such as `MC control on Taxi`. With several tasks, it names their environment."""
        task = self.lead.task
        return f"{self.lead.label} on {env_title(task) if self.trials[1:] else task.title}"

    def cell(self, chosen: dict[str, Any]) -> tuple[Trial, pd.DataFrame]:
        """The runs at these values, with the other axes at the best cell of the same task."""
        options = {k: v for k, v in (self.lead.best | chosen).items() if k.startswith("env.")}
        trial = next(t for t in self.trials if options.items() <= t.best.items())
        return trial, trial.runs_at(chosen)

    def describe(self, shown: list[str]) -> str:
        """The method, the task and the settings of a figure over the `shown` axes."""
        held = {k: v for k, v in self.lead.settings.items() if k not in shown}
        tuned = [k for k in self.lead.axes if k not in shown and any("env." in a for a in shown)]
        text = describe_settings({k: v for k, v in held.items() if k not in tuned})
        options = {k: v for k, v in held.items() if k.startswith("env.") and self.trials[1:]}
        parts = text, words.settings(options), *(f"the best {words.symbol(k)}" for k in tuned)
        return f"{self.subject} ({words.phrases(*parts)})"

    def describe_choice(self) -> str:
        """How the axes on show were chosen, if the report had to choose."""
        if len(self.experiment.axes) <= 2 or self.experiment.draw_axes:
            return ""
        return (
            f"Of the {len(self.experiment.axes)} axes of {self.subject}, the figures show the two "
            f"along which the {words.MEASURES[self.lead.chosen_by]} varies most; draw_axes "
            "chooses others."
        )

    def _leading_axes(self) -> list[str]:
        axes = list(self.experiment.axes)
        if len(axes) <= 2:
            return axes
        sizes = [len(values) for values in self.experiment.axes.values()]
        means = self.runs.groupby("cell")[self.lead.chosen_by].mean().to_numpy().reshape(sizes)
        means = np.nan_to_num(means, posinf=1e100, neginf=-1e100)
        spread = [
            np.ptp(np.moveaxis(means, n, 0).reshape(size, -1).mean(axis=1)).round(9)
            for n, size in enumerate(sizes)
        ]
        return [axes[n] for n in sorted(np.argsort(np.negative(spread), kind="stable")[:2])]


def exhibits(found: list[Trial], alone: bool) -> Iterator[Exhibit]:
    """A sweep's figures. A single cell gets curves only if it is `alone`, in no comparison."""
    sweep = Sweep(found)
    lead, kind = sweep.lead, sweep.experiment.kind
    if len(sweep.shown) == 2:
        wanted = dict.fromkeys(["success", "return", lead.chosen_by])
        scores = [score for score in wanted if np.isfinite(sweep.runs[score]).any()]
        yield from (_heatmap(sweep, score) for score in scores[: 1 if kind == "planner" else 3])
    if kind == "control" and not lead.has_curve:
        yield from (_finals_only(sweep, axis) for axis in sweep.shown)
    elif kind == "control" and (sweep.shown or alone):
        for axis in sweep.shown or [""]:
            units = ("episodes", "steps") if lead.unit == "episodes" else ("steps",)
            yield from (_curves(sweep, axis, unit) for unit in units)


def _heatmap(sweep: Sweep, score: str) -> Exhibit:
    y, x = sorted(sweep.shown, key=lambda axis: not axis.startswith("env."))
    lead, is_planner, rows = sweep.lead, sweep.experiment.kind == "planner", []
    for down in lead.values(y, MAX_SIDE):
        for across in lead.values(x, MAX_SIDE):
            _, runs = sweep.cell({y: down, x: across})
            mean = mean_of(runs, score)
            cell = words.value(y, down), words.value(x, across), mean.mean, mean.low, mean.high
            rows.append([*cell, bool(runs["best"].iloc[0])])
    # A user's setting may have the name of one of the other columns.
    y_name, x_name = (
        f"{a} setting" if a in (score, "low", "high", "best", "text") else a for a in (y, x)
    )
    data = pd.DataFrame(rows, columns=[y_name, x_name, score, "low", "high", "best"])
    data["text"] = words.alike(data[score].tolist(), score)
    marked = not is_planner and not x.startswith("env.")
    label = score_label(lead.task, score)
    thinned = any(len(sweep.experiment.axes[axis]) > MAX_SIDE for axis in (x, y))
    mark = f"the marked cell has the best {words.MEASURES[lead.chosen_by]} on its task"
    reaches = is_planner and score == "success"
    return Exhibit(
        name=f"{slug(sweep.experiment.name)}-{slug(score)}",
        title=f"{label} heatmap, {words.symbol(y)} by {words.symbol(x)}: {sweep.subject}",
        finding=_reach(sweep, data) if reaches else _range(sweep, data),
        caption=words.clauses(
            f"{label} of {sweep.describe([y, x])}",
            "" if is_planner else f"means over {words.count(sweep.experiment.seeds[1], 'seed')}",
            mark if marked else "",
            f"at most {MAX_SIDE} values of an axis are shown" if thinned else "",
            "" if score == "error" else f"scores are {scoring_note(lead.task)}",
        ),
        method=sweep.describe_choice() if is_planner or score == lead.chosen_by else "",
        explained="best-cell",
        experiments=[sweep.experiment.name],
        topics=["dp-size" if is_planner and y == "env.size" else "heatmap"],
        data=data,
        chart=Heatmap(
            x=x_name,
            y=y_name,
            value=score,
            text="text",
            best="best" if marked else None,
            x_label=words.axis_title(x),
            y_label=words.axis_title(y),
            value_label=label,
            limits=(0, 1) if score == "success" else None,
        ),
    )


def _range(sweep: Sweep, data: pd.DataFrame) -> str:
    (y, x, score), lead = data.columns[:3], sweep.lead
    means = data[score].to_numpy().round(9)
    low, high = (data.iloc[pick(means)] for pick in (np.nanargmin, np.nanargmax))
    what = measure_name(lead.task, score)
    if words.score(score, low[score]) == (top := words.score(score, high[score])):
        return f"Every cell of {sweep.subject} has {what} {top}."
    a, b = (
        f"{words.score(score, end[score])} "
        f"({words.symbol(y)} = {end[y]}, {words.symbol(x)} = {end[x]})"
        for end in (low, high)
    )
    text = f"The {what} of {sweep.subject} runs from {a} to {b}."
    if sweep.trials[1:] or sweep.experiment.kind == "planner":
        return text
    chosen = (
        f"chosen by {words.MEASURES[lead.chosen_by]}, the best cell is "
        f"{words.settings(lead.best)}, with {what} {words.estimate(lead.score(score), score)} "
        f"on {describe_seeds([lead])}"
    )
    return words.sentences(text, words.clauses(chosen, sentences.edges(lead.edges)))


def _reach(sweep: Sweep, data: pd.DataFrame) -> str:
    """How many of a planner's policies reach the goal, in the best row and in the worst."""
    y, x = data.columns[:2]
    reached = (data["success"] >= findings.RARE).groupby(data[y], sort=False).sum()
    start = f"The policy of {sweep.subject} reaches the goal for"
    of = f"of {data[x].nunique()} values of {words.symbol(x)}"
    if reached.nunique() == 1:
        return words.sentences(
            f"{start} {reached.iloc[0]} {of} at every {words.symbol(y)}.", _range(sweep, data)
        )
    most, fewest = (
        f"{reached.iloc[row]} {of} at {words.symbol(y)} = {reached.index[row]}"
        for row in (int(reached.argmax()), int(reached.argmin()))
    )
    return f"{start} {most}, but for {fewest}."


def _series(sweep: Sweep, axis: str) -> tuple[list[Any], Series]:
    if not axis:
        return [], {sweep.lead.label: (sweep.lead, sweep.lead.reported)}
    values = sweep.lead.values(axis, curves.MAX_CURVES)
    return values, {words.settings({axis: value}): sweep.cell({axis: value}) for value in values}


def _curves(sweep: Sweep, axis: str, unit: str) -> Exhibit:
    lead, (values, series) = sweep.lead, _series(sweep, axis)
    data, chart = curves.learning_curves(series, unit, bool(axis) and findings.are_numbers(values))
    by = f" by {words.symbol(axis)}" if axis else ""
    seeds = words.count(len(next(iter(series.values()))[1]), "seed")
    is_main = unit == lead.unit
    return Exhibit(
        name=f"{slug(sweep.experiment.name)}-{slug(f'curves {axis} {unit}')}",
        title=f"Learning curves{by} against {unit}: {sweep.subject}",
        finding=_trend(sweep, axis, chart.y) if is_main else _cost(sweep, series, unit),
        caption=words.clauses(
            f"{chart.y_label} of the greedy policy of {sweep.describe([axis])}{by}, against {unit}",
            f"means over {seeds}, with {words.BANDS}",
            f"scores are {scoring_note(lead.task)}",
        ),
        explained="axes" if axis and is_main else "learning-curves",
        experiments=[sweep.experiment.name],
        topics=["curves", "learner-size"] if axis == "env.size" else ["curves"],
        data=data,
        chart=chart,
        table=_finals(series, chart.y) if is_main else [],
    )


def _finals_only(sweep: Sweep, axis: str) -> Exhibit:
    """The final returns along an axis, for a learner that has no curves."""
    lead, (_, series) = sweep.lead, _series(sweep, axis)
    means = {label: mean_of(runs, "return") for label, (_, runs) in series.items()}
    rows = [[label, mean.mean, mean.low, mean.high] for label, mean in means.items()]
    label = score_label(lead.task, "return")
    return Exhibit(
        name=f"{slug(sweep.experiment.name)}-{slug(f'return {axis}')}",
        title=f"Final return by {words.symbol(axis)}: {sweep.subject}",
        finding=_trend(sweep, axis, "return"),
        caption=words.clauses(
            f"{label} of the final policy of {sweep.describe([axis])} by {words.symbol(axis)}",
            f"means over {words.count(sweep.experiment.seeds[1], 'seed')}, with {words.BANDS}",
            f"scores are {scoring_note(lead.task)}",
        ),
        explained="axes",
        experiments=[sweep.experiment.name],
        topics=["sensitivity"],
        data=pd.DataFrame(rows, columns=["setting", "return", "low", "high"]),
        chart=Intervals("setting", "return", label),
        table=_finals(series, "return"),
    )


def _trend(sweep: Sweep, axis: str, score: str) -> str:
    """The shape of the final score along an axis. Where that is flat, speed may still differ."""
    lead, (values, series) = sweep.lead, _series(sweep, axis)
    what = f"the {measure_name(lead.task, score)} of {sweep.subject}"
    if not axis:
        mean = words.estimate(lead.score(score), score)
        return f"{words.capital(what)} is {mean} after {lead.budget}."
    runs = [each for _, each in series.values()]
    final = findings.shape(axis, values, runs, score)
    said = [sentences.shape(final, what)]
    if not final.worse and lead.has_curve and axis in lead.axes and axis != lead.unit:
        speed = findings.shape(axis, values, runs, "mean_return")
        if speed.worse:
            said.append(sentences.shape(speed, f"its {measure_name(lead.task, 'mean_return')}"))
    return words.sentences(*said)


def _cost(sweep: Sweep, series: Series, unit: str) -> str:
    used = pd.Series({label: runs[unit].mean() for label, (_, runs) in series.items()})
    least, most = words.rounded(used.min()), words.rounded(used.max())
    if least == most:
        return f"A run of {sweep.subject} takes {most} {unit} on average."
    return (
        f"On average, a run of {sweep.subject} takes from {least} {unit} ({used.idxmin()}) "
        f"to {most} ({used.idxmax()})."
    )


def _finals(series: Series, score: str) -> list[list[str]]:
    trial = next(iter(series.values()))[0]
    scores = list(dict.fromkeys([score, "return", "mean_return" if trial.has_curve else score]))
    return [["Setting", *(score_label(trial.task, name) for name in scores), "Mean steps"]] + [
        [
            label,
            *(words.estimate(mean_of(runs, name), name) for name in scores),
            formatting.number(runs["steps"].mean()),
        ]
        for label, (_, runs) in series.items()
    ]
