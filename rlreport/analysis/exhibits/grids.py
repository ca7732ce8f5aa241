"""An experiment's grid of settings: heatmaps of two axes, and the results along each axis.

`found` is always one experiment's reported runs on each of its tasks. An axis that a figure does
not show is held at the value that the experiment chose.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Heatmap, Intervals, profiles
from rlreport.analysis.exhibit import Exhibit, OnRequest
from rlreport.analysis.exhibits import curves, scores
from rlreport.analysis.runs import Runs, names
from rlreport.support import formatting
from rlreport.support.text import slug

MAX_SIDE = 12
MAX_WARNINGS = 3
MAX_PANELS = 16
MAX_PANEL_VALUES = 8


def exhibits(found: list[Runs], alone: bool) -> Iterator[Exhibit | OnRequest]:
    """A grid's figures. A single cell gets curves only if it is `alone`, in no comparison."""
    first, kind = found[0], found[0].experiment.kind
    axes = first.experiment.draw_axes or _leading_axes(found)
    if len(axes) == 2:
        wanted = dict.fromkeys(["success", "return", first.chosen_by])
        known = [m for m in wanted if any(np.isfinite(r.column(m)).any() for r in found)]
        yield from (_heatmap(found, axes, m) for m in known[: 1 if kind == "planner" else 3])
    if kind != "control" or math.isnan(first["return"]):
        return
    for axis in axes:
        make = partial(_final_returns, found, axis)
        yield OnRequest(_returns_name(first, axis), make) if first.has_curve else make()
    if first.has_curve and (axes or alone):
        for axis in axes or [""]:
            yield _curves(found, axis, first.unit)
            if first.unit == "episodes":
                name = _curves_name(first, axis, "steps")
                yield OnRequest(name, partial(_curves, found, axis, "steps"))


def _finite_measure(runs: Runs) -> str:
    """The measure that chose the cell, or one like it whose mean is always a number."""
    return "mean_return" if runs.chosen_by == "solved_steps" else runs.chosen_by


def _leading_axes(found: list[Runs]) -> list[str]:
    """The two axes along which the results vary most."""
    axes, measure = found[0].experiment.axes, _finite_measure(found[0])
    if len(axes) <= 2:
        return list(axes)
    sizes = [len(values) for values in axes.values()]
    by_cell = {n: runs.in_cell(n)[measure] for runs in found for n in runs.cells}
    means = np.reshape([by_cell[number] for number in sorted(by_cell)], sizes)
    means = np.nan_to_num(means, posinf=1e100, neginf=-1e100)
    spread = [
        np.ptp(np.moveaxis(means, n, 0).reshape(size, -1).mean(axis=1)).round(9)
        for n, size in enumerate(sizes)
    ]
    return [list(axes)[n] for n in sorted(np.argsort(np.negative(spread), kind="stable")[:2])]


def _values(runs: Runs, axis: str, most: int) -> list[Any]:
    """Up to `most` values of an axis, the chosen one among them."""
    values = runs.experiment.axes[axis]
    if len(values) <= most:
        return values
    kept = [*words.thinned(values, most - 1), runs.chosen[axis]]
    return [value for value in values if value in kept]


def _cell(found: list[Runs], values: dict[str, Any]) -> Runs:
    """The sweep's runs at these values of the axes. An environment's option picks the task."""
    options = {k: v for k, v in (found[0].chosen | values).items() if k.startswith("env.")}
    runs = next(runs for runs in found if options.items() <= runs.chosen.items())
    return runs.at(**{axis: value for axis, value in values.items() if axis not in options})


def _subject(found: list[Runs]) -> str:
    """Such as `MC control on Taxi`. With several tasks, it names their environment."""
    task = found[0].task
    return f"{found[0].title} on {sentences.env_title(task) if found[1:] else task.title}"


def _describe(found: list[Runs], shown: list[str]) -> str:
    """The method, the task and the settings that are held in a figure over the `shown` axes."""
    first = found[0]
    held = {k: v for k, v in first.settings.items() if k not in shown}
    by_task = [k for k in first.axes if k in held and any(a.startswith("env.") for a in shown)]
    settings = words.phrases(
        words.describe(first.settings, without=shown + by_task),
        words.settings({k: v for k, v in held.items() if k.startswith("env.") and found[1:]}),
        *(f"{words.symbol(axis)} chosen for each task" for axis in by_task),
    )
    return f"{_subject(found)} ({settings})" if settings else _subject(found)


def _is_best(cell: Runs, found: list[Runs]) -> bool:
    """Whether a cell ties with the one chosen on its task, and the study has no better one."""
    chosen = next(runs for runs in found if runs.task is cell.task)
    a, b = cell.column(cell.chosen_by), chosen.at().column(cell.chosen_by)
    return findings.are_tied(cell.chosen_by, a, b) and not chosen.better_cell


def _heatmap(found: list[Runs], axes: list[str], score: str) -> Exhibit:
    y, x = sorted(axes, key=lambda axis: not axis.startswith("env."))
    first, experiment, rows = found[0], found[0].experiment, []
    with_axes = first.settings | {x: "any", y: "any"}
    for down in _values(first, y, MAX_SIDE):
        for across in _values(first, x, MAX_SIDE):
            cell = _cell(found, {y: down, x: across})
            mean = cell.interval(score)
            labels = words.value(y, down, with_axes), words.value(x, across, with_axes)
            rows.append([*labels, mean.mean, mean.low, mean.high, _is_best(cell, found)])
    # A user's setting may have the name of one of the other columns.
    y_name, x_name = (
        f"{a} setting" if a in (score, "low", "high", "best", "text") else a for a in (y, x)
    )
    data = pd.DataFrame(rows, columns=[y_name, x_name, score, "low", "high", "best"])
    data["text"] = words.alike(data[score].tolist(), score)
    is_planner, label = experiment.kind == "planner", sentences.measure_title(first.task, score)
    marked = not is_planner and not x.startswith("env.") and data["best"].nunique() > 1
    chosen_by = sentences.measure_name(first.task, first.chosen_by)
    finding = "" if found[1:] or is_planner else _choice(first, score)
    if is_planner and score == "success":
        finding = _reach(found, data)
    outdone = [runs for runs in found if runs.axes and runs.better_cell]
    return Exhibit(
        name=f"{slug(experiment.name)}-{slug(score)}",
        title=f"{label} heatmap, {words.symbol(y)} by {words.symbol(x)}: {_subject(found)}",
        finding=words.sentences(finding, *map(sentences.better_cell, outdone[:MAX_WARNINGS])),
        caption=words.clauses(
            f"{label} of {_describe(found, [y, x])}",
            "" if is_planner else f"means over {words.count(experiment.seeds[1], 'seed')}",
            f"an outline marks the best {chosen_by} on the task, and any tie" if marked else "",
            "∞ means that some seed never gets there" if score == "solved_steps" else "",
            f"at most {MAX_SIDE} values of an axis are shown"
            if any(len(experiment.axes[axis]) > MAX_SIDE for axis in axes)
            else "",
            "" if score == "error" else sentences.scoring(first.task),
        ),
        method=f"Of the {len(experiment.axes)} axes, the figures show the two along which the "
        f"{sentences.measure_name(first.task, _finite_measure(first))} varies most."
        if len(experiment.axes) > 2 and not experiment.draw_axes
        else "",
        explained="best-cell",
        experiments=[experiment.name],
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


def _choice(runs: Runs, score: str) -> str:
    """Which cell of a grid on one task is best, or how many tie."""
    if runs.better_cell:
        return ""
    tied = sum(_is_best(runs.in_cell(number), [runs]) for number in runs.cells)
    by, what = (sentences.measure_name(runs.task, name) for name in (runs.chosen_by, score))
    cell = words.settings({axis: runs.chosen[axis] for axis in runs.axes}, runs.settings)
    start = f"By {by}, the best cell of {_subject([runs])} is {cell}"
    if tied > 1:
        many = f"{'all ' if tied == len(runs.cells) else ''}{formatting.number(tied)} cells"
        start = f"By {by}, {many} of {_subject([runs])} tie for the best. One of them is {cell}"
    edges = words.listed(words.settings({axis: value}) for axis, value in runs.edges.items())
    return words.sentences(
        f"{start}, with {what} {runs.estimate(score)} on {sentences.seeds([runs])}.",
        f"The grid ends at {edges}, so a wider one may do better." if edges else "",
    )


def _reach(found: list[Runs], data: pd.DataFrame) -> str:
    """How many of a planner's policies reach the goal, in the best row and in the worst."""
    y, x = data.columns[:2]
    reached = (data["success"] >= findings.RARE).groupby(data[y], sort=False).sum()
    most, fewest = (
        f"{count} of {data[x].nunique()} values of {words.symbol(x)}"
        for count in (reached.max(), reached.min())
    )
    start, at = f"The policy of {_subject(found)} reaches the goal for", words.symbol(y)
    if most == fewest:
        return f"{start} {most} at every {at}."
    return (
        f"{start} {most} at {at} = {reached.idxmax()}, but {fewest} at {at} = {reached.idxmin()}."
    )


def _along(found: list[Runs], axis: str) -> dict[str, Runs]:
    """The runs at each value of an axis, by label. With no axis, the reported runs."""
    first = found[0]
    if not axis:
        return {first.title: first}
    values = _values(first, axis, curves.MAX_CURVES)
    return {words.settings({axis: v}, first.settings): _cell(found, {axis: v}) for v in values}


def _curves_name(runs: Runs, axis: str, unit: str) -> str:
    return f"{slug(runs.experiment.name)}-{slug(f'curves {axis} {unit}')}"


def _curves(found: list[Runs], axis: str, unit: str) -> Exhibit:
    first, labelled = found[0], _along(found, axis)
    data, chart = curves.lines(labelled, unit, curves.main_score(list(labelled.values())))
    by, is_main = f" by {words.symbol(axis)}" if axis else "", unit == first.unit
    measures = list(dict.fromkeys([chart.y, "return", "mean_return"]))
    steps = {"Mean steps": [str(runs["steps"]) for runs in labelled.values()]}
    return Exhibit(
        name=_curves_name(first, axis, unit),
        title=f"Learning curves{by} against {unit}: {_subject(found)}",
        finding=_trend(found, axis, chart.y) if is_main else "",
        caption=words.clauses(
            f"{chart.y_label} of the greedy policy of {_describe(found, [axis])}{by}, "
            f"against {unit}",
            sentences.means(labelled.values(), chosen=False),
            sentences.scoring(first.task),
        ),
        explained="axes" if axis and is_main else "learning-curves",
        experiments=[first.experiment.name],
        topics=["curves", "learner-size"] if axis == "env.size" else ["curves"],
        data=data,
        chart=replace(
            chart, ordered=bool(axis) and findings.are_numbers(first.experiment.axes[axis])
        ),
        table=scores.table("Setting", labelled.items(), measures, steps) if is_main else [],
    )


def _returns_name(runs: Runs, axis: str) -> str:
    return f"{slug(runs.experiment.name)}-{slug(f'return {axis}')}"


def _final_returns(found: list[Runs], axis: str) -> Exhibit:
    """The final returns along an axis."""
    first, labelled = found[0], _along(found, axis)
    means = {label: runs.interval("return") for label, runs in labelled.items()}
    rows = [[label, mean.mean, mean.low, mean.high] for label, mean in means.items()]
    label = sentences.measure_title(first.task, "return")
    return Exhibit(
        name=_returns_name(first, axis),
        title=f"Final return by {words.symbol(axis)}: {_subject(found)}",
        finding=_trend(found, axis, "return"),
        caption=words.clauses(
            f"{label} of the final policy of {_describe(found, [axis])} by {words.symbol(axis)}",
            sentences.means(labelled.values(), chosen=False),
            sentences.scoring(first.task),
        ),
        explained="axes",
        experiments=[first.experiment.name],
        topics=["sensitivity"],
        data=pd.DataFrame(rows, columns=["setting", "return", "low", "high"]),
        chart=Intervals("setting", "return", label),
        table=scores.table("Setting", labelled.items(), ["return"]),
    )


def _shape(found: list[Runs], axis: str, measure: str, most: int) -> findings.Shape:
    values = _values(found[0], axis, most)
    return findings.shape(axis, values, [_cell(found, {axis: v}).table for v in values], measure)


def _trend(found: list[Runs], axis: str, score: str) -> str:
    """The shape of the final score along an axis. Where that is flat, speed may still differ."""
    first = found[0]
    what = f"the {sentences.measure_name(first.task, score)} of {_subject(found)}"
    if not axis:
        return f"{words.capital(what)} is {first.estimate(score)} after {first.budget}."
    final = _shape(found, axis, score, curves.MAX_CURVES)
    said = sentences.shape(final, what, first.settings)
    if final.worse or not first.has_curve or axis not in first.axes or axis == first.unit:
        return said
    speed = _shape(found, axis, "mean_return", curves.MAX_CURVES)
    its = f"its {sentences.measure_name(first.task, 'mean_return')}"
    return words.sentences(said, sentences.shape(speed, its, first.settings) if speed.worse else "")


def sensitivity(learners: list[Runs], title: str) -> Iterator[Exhibit]:
    """A panel for each tuned learner on one task, along the setting that matters most to it."""
    if not (tuned := [runs for runs in learners if _main_axes(runs)][:MAX_PANELS]):
        return
    task, measures = tuned[0].task, set(map(_finite_measure, tuned))
    measure = measures.pop() if len(measures) == 1 else "return"
    what, rows, printed, ranges = sentences.measure_name(task, measure), [], [], {}
    for runs in tuned:
        axis = max(_main_axes(runs), key=partial(_spread, runs, measure))
        shape = _shape([runs], axis, measure, MAX_PANEL_VALUES)
        for value in shape.values:
            mean = runs.at(**{axis: value}).interval(measure)
            labels = runs.title, axis, words.value(axis, value, runs.settings)
            rows.append([*labels, mean.mean, mean.low, mean.high, words.axis_title(axis)])
        high, low = (words.score(measure, pick(shape.means)) for pick in (max, min))
        printed.append([runs.title, words.symbol(axis), high, low, sentences.trend(shape)])
        span = f"{runs.title}, from {low} to {high} along {words.symbol(axis)}"
        ranges[span] = 0 if shape.kind == "flat" else round(np.ptp(shape.means), 9)
    widest = max(ranges, key=ranges.__getitem__)
    edges = words.listed(f"{r.title} ({words.settings(r.edges)})" for r in tuned if r.edges)
    columns = ["method", "setting", "value", "mean", "low", "high", "setting title"]
    yield Exhibit(
        name=f"{slug(title)}-{slug(task.name)}-sensitivity",
        title=f"Sensitivity to settings on {task.title}",
        finding=words.sentences(
            f"The {what} on {task.title} has its widest range for {widest}."
            if ranges[widest]
            else "",
            f"The chosen settings are at the edge of the grid for {edges}." if edges else "",
        ),
        caption=words.clauses(
            f"{title}: {what} on {task.title} against each method's main setting, with the "
            "others at their chosen values",
            sentences.means((runs.at() for runs in tuned), chosen=False),
            sentences.scoring(task),
        ),
        explained="axes",
        experiments=names(tuned),
        topics=["sensitivity", slug(title), f"env:{task.env}"],
        data=pd.DataFrame(rows, columns=columns),
        chart=profiles(len(tuned), "method", "value", "setting title", "mean", words.capital(what)),
        table=[["Method", "Setting", "Highest mean", "Lowest mean", f"The {what}"], *printed],
    )


def _main_axes(runs: Runs) -> list[str]:
    """The axes that can be the main one. Every method has a discount, so that comes last."""
    axes = [axis for axis, values in runs.axes.items() if len(values) > 1]
    drawn = [axis for axis in runs.experiment.draw_axes if axis in axes]
    return drawn[:1] or [axis for axis in axes if axis != "gamma"] or axes


def _spread(runs: Runs, measure: str, axis: str) -> float:
    return round(float(np.ptp([runs.at(**{axis: v})[measure] for v in runs.axes[axis]])), 9)
