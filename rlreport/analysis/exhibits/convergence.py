"""What happens while a learner trains, beside what its greedy policy would earn."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.captions import measure_name
from rlreport.analysis.charts import Intervals, Lines
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.trials import Trial, describe_seeds, mean_of, names, of_kind, optimum
from rlreport.support import formatting
from rlreport.support.text import slug

_CURVES = {
    "training_return": ("Training return", "mean return of the training episodes"),
    "episode_length": ("Episode length", "mean length of the training episodes"),
    "q_change": ("Largest change in Q", "largest change to a value between two checkpoints"),
    "mean_value": ("Mean value", "mean learned value of a state"),
    "q_error": ("RMS error of Q", "root-mean-square error against the exact Q"),
}
"""The title of each curve that `show` can name, and what it is in words."""

_LATE = 0.9
"""The end of training starts at this share of the budget."""

_MISLEADING = 0.1
"""The greedy score misleads when training earns more by this share of it."""


def late(trial: Trial, column: str) -> pd.DataFrame:
    """Each reported run's seed, and its mean of a curve over the last tenth of training."""
    x, y = (curves.held(trial, trial.reported, name) for name in (trial.unit, column))
    is_late = x > _LATE * x[:, -1:]
    is_late[:, -1] = True
    seeds = trial.reported["seed"].to_numpy()
    return pd.DataFrame({"seed": seeds, column: y.mean(axis=1, where=is_late)})


def earns_more_in_training(trial: Trial) -> bool:
    """Whether exploring earns well above the greedy policy, as where that policy gets stuck.

    Episodes that are cut at a limit of the experiment's own cannot be held against the score.
    """
    if trial.settings.get("max_steps") or trial.experiment.kind != "control":
        return False
    greedy, runs = trial.reported["return"].mean(), late(trial, "training_return")
    bar = greedy + _MISLEADING * abs(greedy)
    if not runs["training_return"].mean() > bar or trial.task.optimal_return <= bar:
        return False
    return not mean_of(runs, "training_return").low <= bar


def exhibits(learners: list[Trial]) -> Iterator[Exhibit]:
    """What `show` asks for on one task, and the training return wherever it tells another story."""
    for column in _CURVES:
        shown = [t for t in learners if t.shows(column) or t.shows("convergence")]
        if column == "training_return":
            shown = list(dict.fromkeys(shown + _misjudged(of_kind(learners, "control"))))
        if shown := [t for t in shown if _has(t, column)]:
            yield _curve(shown[: curves.MAX_CURVES], column)
    if timed := [t for t in learners if t.shows("time") or t.shows("convergence")]:
        yield _time(timed)


def _has(trial: Trial, column: str) -> bool:
    return bool(late(trial, column)[column].notna().all())


def describe_missing(found: list[Trial]) -> str:
    """A sentence on the curves that `show` names but that the runs do not have, if any."""
    missing = dict.fromkeys(
        f"{column} for {trial.label}"
        for trial in found
        for column in _CURVES
        if trial.shows(column) and (trial.experiment.kind == "planner" or not _has(trial, column))
    )
    return (
        f"Asked for but not recorded, and so not drawn: {words.listed(missing)}." if missing else ""
    )


def _misjudged(learners: list[Trial]) -> list[Trial]:
    """The learners that the greedy score alone would misjudge, or that have no other curve."""
    alone = [trial for trial in learners if not trial.has_curve or earns_more_in_training(trial)]
    return alone + _reversed(learners)


def _reversed(learners: list[Trial]) -> list[Trial]:
    """Two that explore alike, if one ends with the best policy and one earns most in training."""
    late_runs = {t: late(t, "training_return") for t in learners if not t.settings.get("max_steps")}
    earned = {t: round(runs["training_return"].mean(), 9) for t, runs in late_runs.items()}
    if len(earned) < 2:
        return []
    a = max(earned, key=lambda trial: round(trial.score("return").mean, 9))
    b = max(earned, key=earned.__getitem__)
    if a is b or a.settings.get("epsilon") != b.settings.get("epsilon"):
        return []
    pairs = math.comb(len(earned), 2)
    final = findings.compare(a.reported, b.reported, "return", pairs)
    training = findings.compare(late_runs[a], late_runs[b], "training_return", pairs)
    return [a, b] if final.better and training.worse else []


def _curve(shown: list[Trial], column: str) -> Exhibit:
    task, unit, (title, meaning) = shown[0].task, curves.common_unit(shown), _CURVES[column]
    data, log_x = curves.of_column({t.label: (t, t.reported) for t in shown}, unit, column)
    is_return = column == "training_return"
    misjudged = is_return and any(
        earns_more_in_training(trial) for trial in shown if not trial.experiment.comparisons
    )
    return Exhibit(
        name=f"{slug(task.name)}-{slug(column)}",
        title=f"{title} on {task.title}",
        finding=_training_finding(shown) if is_return else _span(shown, data, column),
        caption=words.clauses(
            f"the {meaning}, for {words.listed(t.describe() for t in shown)} on {task.title}",
            f"means over {describe_seeds(shown)}, with {words.BANDS}",
        ),
        explained="convergence",
        experiments=names(shown),
        topics=["convergence", slug(column), *(["misjudged"] if misjudged else [])],
        data=data,
        chart=Lines(
            x=unit,
            y=column,
            by="curve",
            x_label=curves.UNITS[unit],
            y_label=title,
            references=optimum(task, "return") if is_return else {},
            log_x=log_x,
            log_y=column in ("q_change", "q_error") and bool((data[column] > 0).any()),
        ),
    )


def _training_finding(shown: list[Trial]) -> str:
    task = shown[0].task
    runs = {trial.label: late(trial, "training_return") for trial in shown}
    what = f"return over the last tenth of training on {task.title}"
    greedy = words.listed(
        f"{formatting.number(trial.score('return').mean)} for {trial.label}"
        for trial in of_kind(shown, "control")
    )
    return words.sentences(
        sentences.ranking(findings.rank(runs, "training_return"), what),
        f"With no exploration, the {measure_name(task, 'return')} is {greedy}." if greedy else "",
    )


def _span(shown: list[Trial], data: pd.DataFrame, column: str) -> str:
    ends = data.groupby("curve", sort=False)[column].agg(["first", "last"])
    spans = (
        f"from {formatting.number(first)} to {formatting.number(last)} for {label}"
        for label, first, last in ends.itertuples()
    )
    return f"On {shown[0].task.title}, the {_CURVES[column][1]} goes {words.listed(spans)}."


def _time(shown: list[Trial]) -> Exhibit:
    task = shown[0].task
    seconds = [trial.results.timings[trial.reported.index] for trial in shown]
    quartiles = [np.quantile(1000 * each, [0.5, 0.25, 0.75]) for each in seconds]
    data = pd.DataFrame(quartiles, columns=["milliseconds", "low", "high"])
    data.insert(0, "method", [trial.label for trial in shown])
    times = words.listed(
        f"{formatting.number(median, 2)} ms for {label}"
        for label, median in zip(data["method"], data["milliseconds"], strict=True)
    )
    return Exhibit(
        name=f"{slug(task.name)}-time",
        title=f"Training time on {task.title}",
        finding=f"On {task.title}, the median run takes {times}.",
        caption=words.clauses(
            f"processor time to train {words.listed(t.describe() for t in shown)} on {task.title}",
            f"medians and quartiles over {describe_seeds(shown)}, which depend on the machine",
        ),
        explained="convergence",
        experiments=names(shown),
        topics=["convergence", "training-time"],
        data=data,
        chart=Intervals("method", "milliseconds", "Milliseconds", log=bool(data["low"].all())),
    )
