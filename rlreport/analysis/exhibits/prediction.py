"""Estimators of a policy's values, held against the exact ones: bias, variance and error."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Lines
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.trials import Series, Trial, describe_settings, names
from rlreport.mdp import Floats
from rlreport.support import formatting
from rlreport.support.text import slug


def series_of(found: list[Trial]) -> Series:
    """The runs of each cell, by a label that tells it from the others.

    A large grid is thinned, but keeps its best cell.
    """
    series = {}
    for trial in found:
        kept = words.thinned(list(trial.cells), max(2, curves.MAX_CURVES // len(found)))
        if (best := int(trial.reported["cell"].iloc[0])) not in kept:
            kept = sorted([*kept[:-1], best])
        for number in kept:
            label = trial.cell_label(number, len(found) > 1)
            series[label] = trial, trial.sweep.take(trial.cells[number])
    return series


def exhibits(found: list[Trial], title: str) -> Iterator[Exhibit]:
    """The figures for predictors on one task."""
    task, series = found[0].task, series_of(found)
    if task.no_model:
        yield from (_estimates(trial) for trial in found if trial.example)
        return
    unit = curves.common_unit(found)
    each = words.listed(f"{t.label} ({describe_settings(t.experiment.settings)})" for t in found)
    seeds = " or ".join(dict.fromkeys(f"{t.experiment.seeds[1]:,}" for t in found))
    setting = f"{each} on {task.title}; means over {seeds} seeds, with {words.BANDS}"
    log_x = any(trial.experiment.spacing == "log" for trial in found)
    chart = Lines(unit, "mean", "curve", curves.UNITS[unit], "", log_x=log_x)
    bias, variance, error = _measure(series, unit)

    def exhibit(topic: str, finding: str, what: str, data: pd.DataFrame, lines: Lines) -> Exhibit:
        return Exhibit(
            name=f"{slug(title)}-{slug(task.name)}-{topic}",
            title=f"{words.capital(topic)} on {task.title}",
            finding=finding,
            caption=f"{what}, for {setting}.",
            explained="predictors",
            experiments=names(found),
            topics=["prediction", slug(title), f"env:{task.env}", topic],
            data=data,
            chart=lines,
            table=_finals(series) if topic == "error" else [],
        )

    yield exhibit(
        "error",
        _error_finding(series, task.title),
        "Root-mean-square error of the state values",
        error,
        replace(chart, y_label="RMS error", log_y=bool((error["mean"] > 0).all())),
    )
    yield exhibit(
        "bias",
        _bias_finding(series, unit, task.title),
        "Estimated minus exact value of the start",
        bias,
        replace(chart, y_label="Bias at the start", references={"": 0}),
    )
    if (variance["mean"] > 0).any():
        yield exhibit(
            "variance",
            _variance_finding(variance),
            "Variance between seeds of the start's value",
            variance,
            replace(chart, y_label="Variance at the start", log_y=True),
        )


def _misses(trial: Trial, runs: pd.DataFrame, unit: str) -> tuple[Floats, Floats]:
    """Points in training, and each run's estimate of the start minus the exact value at each."""
    x, estimates = curves.aligned(trial, runs, unit, "estimate")
    return x, estimates - runs["truth"].to_numpy()[:, None]


def _measure(series: Series, unit: str) -> list[pd.DataFrame]:
    """The curves of bias, variance and error."""
    parts = []
    for label, (trial, runs) in series.items():
        x, misses = _misses(trial, runs, unit)
        spread = (misses - misses.mean(axis=0)) ** 2 * len(runs) / max(len(runs) - 1, 1)
        samples = misses, spread, curves.aligned(trial, runs, unit, "error")[1]
        parts.append([curves.band(label, unit, x, each) for each in samples])
    return [
        pd.concat(measure, ignore_index=True).dropna(subset="mean")
        for measure in zip(*parts, strict=True)
    ]


def _error_finding(series: Series, place: str) -> str:
    ranking = findings.rank({label: runs for label, (_, runs) in series.items()}, "error")
    cut = max(runs["cut"].mean() for _, runs in series.values())
    return words.sentences(
        sentences.ranking(ranking, f"final RMS error on {place} (lower is better)"),
        f"Up to {formatting.share(cut)} of its episodes were cut by the step limit, which biases "
        "returns that are summed to the end."
        if cut > 0
        else "",
    )


def _bias_finding(series: Series, unit: str, place: str) -> str:
    """Which estimators are clearly biased at their first checkpoint, and which at their last."""
    zero = pd.DataFrame({"seed": [np.nan], "bias": [0.0]})
    notes, verdicts = [], set()
    for when, end in (("first", 0), ("last", -1)):
        clear, unclear = [], []
        for label, (trial, runs) in series.items():
            if trial.has_curve or when == "last":
                misses = runs.assign(bias=_misses(trial, runs, unit)[1][:, end])
                found = findings.compare(misses, zero, "bias", 2 * len(series))
                verdicts.add(found.verdict)
                if found.better or found.worse:
                    clear.append(f"{label} ({formatting.number(found.a)})")
                else:
                    unclear.append(label)
        if clear:
            notes.append(
                f"at the {when} checkpoint there is a clear bias for {words.listed(clear)}"
            )
        elif unclear:
            notes.append(f"at the {when} checkpoint no bias can be told from 0")
    if verdicts == {"too few seeds"}:
        return f"On {place}, there are too few seeds to tell a bias from chance."
    return f"On {place}, {'; '.join(notes)}."


def _variance_finding(variance: pd.DataFrame) -> str:
    spans, finals = [], []
    for label, means in variance.groupby("curve", sort=False)["mean"]:
        last = f"{formatting.number(means.iloc[-1])} ({label})"
        if len(means) > 1:
            spans.append(f"{formatting.number(means.iloc[0])} to {last}")
        else:
            finals.append(last)
    change = f"From the first checkpoint to the last, the variance goes from {words.listed(spans)}."
    final = f"At the end of training the variance is {words.listed(finals)}."
    return words.sentences(change if spans else "", final if finals else "")


def _finals(series: Series) -> list[list[str]]:
    return [["Estimator", "Exact value", "Bias", "Variance", "RMS error", "Episodes cut"]] + [
        [
            label,
            formatting.number(runs["truth"].mean(), 4),
            words.estimate(stats.interval(runs["estimate"] - runs["truth"])),
            formatting.number((runs["estimate"] - runs["truth"]).var()),
            words.estimate(stats.interval(runs["error"])),
            formatting.share(runs["cut"].mean()),
        ]
        for label, (_, runs) in series.items()
    ]


def _estimates(trial: Trial) -> Exhibit:
    """With no model there is nothing to hold the values against, so they are only listed."""
    assert trial.example
    arrays = trial.example.arrays
    visits = arrays["visits"].sum(axis=1)
    states = np.flatnonzero(visits)
    data = pd.DataFrame(
        {"state": states, "visits": visits[states], "value": arrays["values"][states]}
    )
    busiest = data.nlargest(20, "visits").to_numpy()
    return Exhibit(
        name=f"{trial.name}-estimates",
        title=f"Values estimated by {trial.label}",
        finding=f"The estimates of {trial.label} run from "
        f"{formatting.number(data['value'].min())} to "
        f"{formatting.number(data['value'].max())}, over "
        f"{words.count(len(data), 'visited state')}.",
        caption=f"Values of the most visited states of {trial.task.title}, estimated by "
        f"{trial.describe()} on seed {trial.example.seed}.",
        explained="predictors",
        experiments=[trial.experiment.name],
        topics=["prediction"],
        data=data,
        table=[["State", "Visits", "Value"], *([*map(formatting.number, row)] for row in busiest)],
    )
