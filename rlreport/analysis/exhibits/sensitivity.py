"""How much each method in a comparison depends on its main setting."""

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.captions import measure_name, scoring_note
from rlreport.analysis.charts import Panels
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.findings import Shape
from rlreport.analysis.trials import Trial, mean_of, names
from rlreport.support.text import slug

MAX_PANELS = 16
MAX_VALUES = 8

_COLUMNS = 4


def exhibits(learners: list[Trial], title: str) -> Iterator[Exhibit]:
    """A panel for each tuned learner on one task, with its other settings at their best."""
    tuned = [trial for trial in learners if _candidates(trial)][:MAX_PANELS]
    if not tuned:
        return
    task, measures = tuned[0].task, {trial.chosen_by for trial in tuned}
    measure = measures.pop() if len(measures) == 1 else "return"
    what = measure_name(task, measure)
    shapes = {trial: _main_shape(trial, measure) for trial in tuned}
    rows = [
        [trial.label, shape.axis, words.value(shape.axis, value), mean.mean, mean.low, mean.high]
        for trial, shape in shapes.items()
        for value in shape.values
        for mean in [mean_of(trial.runs_at({shape.axis: value}), measure)]
    ]
    seeds = " or ".join(dict.fromkeys(f"{t.experiment.seeds[1]:,}" for t in tuned))
    columns = min(len(tuned), _COLUMNS)
    lines = -(-len(tuned) // columns)
    yield Exhibit(
        name=f"{slug(title)}-{slug(task.name)}-sensitivity",
        title=f"Sensitivity to settings on {task.title}",
        finding=_finding(shapes, f"{what} on {task.title}"),
        caption=words.clauses(
            f"{title}: {what} on {task.title} against each method's main setting, with the "
            "others at the best cell",
            f"means over the {seeds} seeds of the grid, with {words.BANDS}",
            f"scores are {scoring_note(task)}",
        ),
        explained="axes",
        experiments=names(tuned),
        topics=["sensitivity", slug(title), f"env:{task.env}"],
        data=pd.DataFrame(rows, columns=["method", "setting", "value", "mean", "low", "high"]),
        chart=Panels(
            partial(_draw, label=words.capital(what)),
            rows=lines,
            columns=columns,
            wide=columns > 1,
            height=0.8 + 1.3 * lines,
            share_y=True,
        ),
        table=[["Method", "Best value", "Best mean", "Worst mean", f"The {what}"]]
        + [_row(trial, shape) for trial, shape in shapes.items()],
    )


def _candidates(trial: Trial) -> list[str]:
    """The axes that can be the main one. Every method has a discount, so that comes last."""
    axes = [axis for axis, values in trial.axes.items() if len(values) > 1]
    chosen = [axis for axis in trial.experiment.draw_axes if axis in axes]
    return chosen[:1] or [axis for axis in axes if axis != "gamma"] or axes


def _main_shape(trial: Trial, measure: str) -> Shape:
    """The shape along the axis on which the measure varies most."""

    def spread(axis: str) -> float:
        means = [trial.runs_at({axis: value})[measure].mean() for value in trial.axes[axis]]
        return round(float(np.ptp(means)), 9)

    axis = max(_candidates(trial), key=spread)
    values = trial.values(axis, MAX_VALUES)
    return findings.shape(axis, values, [trial.runs_at({axis: v}) for v in values], measure)


def _ends(shape: Shape) -> list[str]:
    return [words.score(shape.measure, pick(shape.means)) for pick in (max, min)]


def _row(trial: Trial, shape: Shape) -> list[str]:
    best = "any" if shape.kind == "flat" else words.settings({shape.axis: shape.best})
    trend = sentences.trend(shape)
    return [trial.label, f"{best} (edge)" if shape.at_edge else best, *_ends(shape), trend]


def _finding(shapes: dict[Trial, Shape], what: str) -> str:
    trial, widest = max(shapes.items(), key=lambda item: round(np.ptp(item[1].means), 9))
    if len(shapes) == 1:
        spread = sentences.shape(widest, f"the {what} of {trial.label}")
    elif widest.kind == "flat":
        spread = f"The {what} of each of these {len(shapes)} methods is the same at every value."
    else:
        best, worst = _ends(widest)
        spread = (
            f"The {what} has its widest range for {trial.label}, from {worst} to {best} along "
            f"{words.symbol(widest.axis)}."
        )
    edges = words.listed(f"{t.label} ({words.settings(t.edges)})" for t in shapes if t.edges)
    wider = f"On {trial.task.title}, the best cell is at the edge of its grid for {edges}."
    return words.sentences(spread, wider if edges else "")


def _draw(data: pd.DataFrame, axes: Any, label: str) -> None:
    panels = list(np.ravel(axes))
    for method, rows in data.groupby("method", sort=False):
        ax, x = panels.pop(0), np.arange(len(rows))
        ax.vlines(x, rows["low"], rows["high"], color="C0", linewidth=0.8)
        ax.plot(x, rows["mean"], color="C0", marker="o", markersize=3)
        crowded = len(rows) * rows["value"].str.len().max() > 20
        ax.set_xticks(x, rows["value"], rotation=90 if crowded else 0)
        ax.set_xlim(-0.5, len(rows) - 0.5)
        ax.set_title(textwrap.fill(str(method), 24))
        ax.set_xlabel(words.axis_title(rows["setting"].iloc[0]))
    for unused in panels:
        unused.set_axis_off()
    ax.figure.supylabel(label, fontsize=ax.xaxis.label.get_fontsize())
