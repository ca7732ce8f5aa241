"""Learning curves: the mean over seeds and its band, on a common horizontal axis."""

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis.captions import score_label
from rlreport.analysis.charts import Lines
from rlreport.analysis.trials import Series, Trial, main_score, optimum
from rlreport.mdp import Floats

MAX_CURVES = 10

UNITS = {"episodes": "Episodes", "steps": "Environment steps"}

_POINTS = 60

_LOG_RANGE = 2_000
"""A logarithmic axis starts this many times before its end, at the earliest."""


def band(label: str, unit: str, x: Floats, samples: Floats) -> pd.DataFrame:
    """The rows of one curve, from `samples[seed, point]`."""
    mean = stats.interval(samples)
    return pd.DataFrame(
        {"curve": label, unit: x, "mean": mean.mean, "low": mean.low, "high": mean.high}
    )


def held(trial: Trial, runs: pd.DataFrame, column: str) -> Floats:
    """A column as `[run, checkpoint]`, where a checkpoint with no value keeps the one before."""
    values = trial.results.curve(runs, column)
    known = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    return np.take_along_axis(values, np.maximum.accumulate(known, axis=1), axis=1)


def aligned(trial: Trial, runs: pd.DataFrame, unit: str, column: str) -> tuple[Floats, Floats]:
    """Points on the axis of `unit`, and each seed's latest value at each."""
    x, y = held(trial, runs, unit), held(trial, runs, column)
    if (x == x[0]).all():
        return x[0], y
    space = np.geomspace if trial.experiment.spacing == "log" else np.linspace
    points = np.unique(space(max(x[:, 0].max(), 1), max(x.max(), 1), _POINTS).round())
    latest = np.array([np.searchsorted(row, points, "right") - 1 for row in x])
    return points, np.take_along_axis(y, latest, axis=1)


def common_unit(found: list[Trial]) -> str:
    """Episodes if every budget counts them, and otherwise steps."""
    return "episodes" if all(trial.unit == "episodes" for trial in found) else "steps"


def of_column(series: Series, unit: str, column: str) -> tuple[pd.DataFrame, bool]:
    """The curve of each labelled set of runs, and whether their x axis is logarithmic."""
    data = pd.concat(
        [band(label, unit, *aligned(*pair, unit, column)) for label, pair in series.items()],
        ignore_index=True,
    )
    log_x = any(trial.experiment.spacing == "log" for trial, _ in series.values())
    if log_x:
        data = data[data[unit] >= data[unit].max() / _LOG_RANGE]
    return data.dropna(subset="mean").rename(columns={"mean": column}), log_x


def learning_curves(series: Series, unit: str, ordered: bool = False) -> tuple[pd.DataFrame, Lines]:
    """The greedy policy's main score during training, for each labelled set of runs."""
    found = [trial for trial, _ in series.values()]
    task = found[0].task
    score = "success" if all(main_score(t.task) == "success" for t in found) else "return"
    data, log_x = of_column(series, unit, score)
    shared = all(optimum(trial.task, score) == optimum(task, score) for trial in found)
    chart = Lines(
        x=unit,
        y=score,
        by="curve",
        x_label=UNITS[unit],
        y_label=score_label(task, score),
        references=optimum(task, score) if shared else {},
        log_x=log_x,
        ordered=ordered,
        y_limits=(0, 1) if score == "success" else None,
    )
    return data, chart
