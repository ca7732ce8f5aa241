"""Estimators of a policy's values, compared with the exact ones: bias, variance and error."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Lines
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves, scores
from rlreport.analysis.runs import Runs, names
from rlreport.mdp import Floats
from rlreport.support import formatting
from rlreport.support.text import slug


def exhibits(found: list[Runs], title: str) -> Iterator[Exhibit]:
    """The figures for predictors on one task."""
    task, labelled = found[0].task, curves.each_cell(found)
    if task.no_model:
        yield from (_estimates(runs) for runs in found if runs.example)
        return
    unit = curves.common_unit(found)
    each = words.listed(map(sentences.fixed_settings, found))
    setting = f"{each} on {task.title}; {sentences.means(labelled.values(), chosen=False)}"
    log_x = any(runs.experiment.spacing == "log" for runs in found)
    chart = Lines(unit, "mean", "curve", curves.UNITS[unit], "", log_x=log_x)
    bias, variance, error = _measure(labelled, unit)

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
            table=_finals(labelled) if topic == "error" else [],
        )

    yield exhibit(
        "error",
        _error_finding(labelled, task.title),
        "Root-mean-square error of the state values",
        error,
        replace(chart, y_label="RMS error", log_y=bool((error["mean"] > 0).all())),
    )
    yield exhibit(
        "bias",
        _bias_finding(labelled, unit, task.title),
        "Estimated minus exact value of the start",
        bias,
        replace(chart, y_label="Bias at the start", references={"": 0}),
    )
    if (variance["mean"] > 0).any():
        yield exhibit(
            "variance",
            "",
            "Variance between seeds of the start's value",
            variance,
            replace(chart, y_label="Variance at the start", log_y=True),
        )


def _misses(runs: Runs, unit: str) -> tuple[Floats, Floats]:
    """Points in training, and each run's estimate of the start minus the exact value at each."""
    x, estimates = curves.aligned(runs, unit, "estimate")
    return x, estimates - runs.column("truth")[:, None]


def _measure(labelled: dict[str, Runs], unit: str) -> list[pd.DataFrame]:
    """The curves of bias, variance and error."""
    parts = []
    for label, runs in labelled.items():
        x, misses = _misses(runs, unit)
        spread = (misses - misses.mean(axis=0)) ** 2 * runs.seeds / max(runs.seeds - 1, 1)
        samples = misses, spread, curves.aligned(runs, unit, "error")[1]
        parts.append([curves.band(label, unit, x, each) for each in samples])
    return [
        pd.concat(measure, ignore_index=True).dropna(subset="mean")
        for measure in zip(*parts, strict=True)
    ]


def _error_finding(labelled: dict[str, Runs], place: str) -> str:
    ranking = findings.rank({label: runs.table for label, runs in labelled.items()}, "error")
    cut = max(runs["cut"] for runs in labelled.values())
    return words.sentences(
        sentences.ranking(ranking, f"final RMS error on {place} (lower is better)"),
        f"Up to {formatting.share(cut)} of the episodes were cut by the step limit, which biases "
        "returns that are summed to the end."
        if cut > 0
        else "",
    )


def _bias_finding(labelled: dict[str, Runs], unit: str, place: str) -> str:
    """Which estimators are clearly biased at their first checkpoint, and which at their last."""
    zero = pd.DataFrame({"seed": [np.nan], "bias": [0.0]})
    notes, verdicts = [], set()
    for when, end in (("first", 0), ("last", -1)):
        clear, unclear = [], []
        for label, runs in labelled.items():
            if runs.has_curve or when == "last":
                misses = runs.table.assign(bias=_misses(runs, unit)[1][:, end])
                found = findings.compare(misses, zero, "bias", 2 * len(labelled))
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
            notes.append(f"at the {when} checkpoint no bias is significant")
    if verdicts == {"too few seeds"}:
        return f"On {place}, there are too few seeds to test for a bias."
    return f"On {place}, {'; '.join(notes)}."


def _finals(labelled: dict[str, Runs]) -> list[list[str]]:
    found = labelled.values()
    misses = [pd.Series(runs.column("estimate") - runs.column("truth")) for runs in found]
    more = {
        "Exact value": [formatting.number(runs["truth"], 4) for runs in found],
        "Bias": [words.estimate(stats.interval(each)) for each in misses],
        "Variance": [formatting.number(each.var()) for each in misses],
        "Episodes cut": [formatting.share(runs["cut"]) for runs in found],
    }
    return scores.table("Estimator", labelled.items(), ["error"], more)


def _estimates(runs: Runs) -> Exhibit:
    """With no model there is nothing to compare the values with, so they are only listed."""
    assert runs.example
    arrays = runs.example.arrays
    visits = arrays["visits"].sum(axis=1)
    states = np.flatnonzero(visits)
    data = pd.DataFrame(
        {"state": states, "visits": visits[states], "value": arrays["values"][states]}
    )
    busiest = data.nlargest(20, "visits").to_numpy()
    return Exhibit(
        name=f"{runs.stem}-estimates",
        title=f"Values estimated by {runs.title}",
        caption=f"Values of the most visited states of {runs.task.title}, estimated by "
        f"{runs.describe()} on seed {runs.example.seed}.",
        explained="predictors",
        experiments=[runs.experiment.name],
        topics=["prediction"],
        data=data,
        table=[["State", "Visits", "Value"], *([*map(formatting.number, row)] for row in busiest)],
    )
