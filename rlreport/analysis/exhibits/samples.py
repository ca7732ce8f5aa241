"""What planning costs in backups, beside what learning costs in environment steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Intervals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.trials import (
    Trial,
    by_task,
    describe_seeds,
    first_of_each_method,
    names,
    of_kind,
    solvers,
)
from rlreport.study.records import SOLVED_SHARE, Task
from rlreport.support import formatting
from rlreport.support.text import slug

MAX_TASKS = 6

_BACKUPS, _IN_ALL, _TO_THRESHOLD = "Backups", "Steps in all", "Steps to the threshold"

_UNITS = "a backup reads one state-action pair from the model, and a step samples one"

_ANSWERS = {
    "more": "{planner} needs fewer samples than {learner}",
    "fewer": "{learner} needs fewer samples than {planner}",
    "fewer but worse": "{learner} needs fewer samples than {planner} but for a far worse return",
    "about as many": "{planner} and {learner} need about as many samples",
    "unknown": "the checkpoints of {learner} do not show if it needs more samples than {planner}",
    "short": "{planner} at {gamma} itself falls short of the threshold",
    "neither": "neither {planner} at {gamma} nor {learner} reaches the threshold",
    "missed": "the optimum itself misses the goal",
}


@dataclass(frozen=True)
class _Race:
    """The first planner on a task, and the first experiment of each learning method."""

    planner: Trial
    learners: list[Trial]

    @property
    def task(self) -> Task:
        return self.planner.task

    @property
    def backups(self) -> float:
        return float(self.planner.score("backups").mean)

    @property
    def outcome(self) -> str:
        """How the first learner's steps compare with the backups, as a key of `_ANSWERS`."""
        if not (found := self.learners[0].threshold):
            return "missed" if findings.misses_goal(self.task) else "unknown"
        if self.planner.score(found.measure).mean < found.level - 1e-9:
            return "short" if np.isfinite(found.by) else "neither"
        outcome = found.against(self.backups)
        if outcome == "fewer" and found.poor_return is not None:
            return "fewer but worse"
        return outcome

    @property
    def answer(self) -> str:
        gamma = words.settings({"gamma": self.planner.settings["gamma"]})
        labels = {"planner": self.planner.label, "learner": self.learners[0].label}
        return _ANSWERS[self.outcome].format(**labels, gamma=gamma)

    @property
    def cheaper(self) -> list[str]:
        """The learners that reach the threshold in fewer steps than there are backups.

        Those that end far from the best return are left out.
        """
        known = [(trial.label, trial.threshold) for trial in self.learners]
        return [
            label
            for label, x in known
            if x and x.against(self.backups) == "fewer" and x.poor_return is None
        ]


def exhibits(found: list[Trial]) -> Iterator[Exhibit]:
    """A table with a row for each task that has a planner and a learner, then a figure for each."""
    races = []
    for group in by_task(found).values():
        planners = [trial for trial in solvers(group) if trial.reported["backups"].notna().all()]
        learners = first_of_each_method(of_kind(group, "control"))
        if planners and learners and not group[0].task.no_model:
            races.append(_Race(planners[0], learners))
    if races := sorted(races, key=lambda race: bool(race.task.options))[:MAX_TASKS]:
        yield _table(races)
        yield from map(_figure, races)


def _counts(race: _Race) -> pd.DataFrame:
    rows: list[dict[str, object]] = [
        {"method": race.planner.label, "count": _BACKUPS, "amount": race.backups}
    ]
    for trial in race.learners:
        if trial.unit == "episodes" or not trial.threshold:
            steps = trial.score("steps").mean
            rows.append({"method": trial.label, "count": _IN_ALL, "amount": steps})
    for trial in race.learners:
        if found := trial.threshold:
            missed = found.seeds - found.reached
            row = {"method": trial.label, "count": _TO_THRESHOLD, "amount": found.by}
            row["note"] = f"{missed} of {found.seeds} not reached" if missed else ""
            if np.isfinite(found.by):
                row |= {"low": found.after or np.nan, "high": found.by}
            rows.append(row)
    data = pd.DataFrame(rows, columns=["method", "count", "amount", "note", "low", "high"])
    data["amount"] = data["amount"].where(np.isfinite(data["amount"]))
    return data.assign(
        note=[n if isinstance(n, str) else "" for n in data["note"]], task=race.task.title
    )


def _finding(race: _Race) -> str:
    task, learner, found = race.task, race.learners[0], race.learners[0].threshold
    backups = words.count(race.backups, "backup")
    if not found:
        return f"On {task.title}, {race.answer}; {race.planner.label} takes {backups}."
    level = sentences.level(found, task)
    if np.isfinite(found.by):
        steps = f"the median seed first reaches {level} after {sentences.steps(found)} steps"
    else:
        steps = (
            f"{found.reached} of {found.seeds} seeds reach {level} in "
            f"{words.rounded(found.budget)} steps"
        )
    others = words.listed(label for label in race.cheaper if label != learner.label)
    return words.sentences(
        f"On {task.title}, {race.answer}: planning takes {backups} of the model, while "
        f"with {learner.label} {steps} of the environment.",
        sentences.poor_returns({learner.label: found}, task),
        f"Fewer steps than those {backups} are enough for {others}." if others else "",
    )


def _figure(race: _Race) -> Exhibit:
    task = race.task
    return Exhibit(
        name=f"{slug(task.name)}-samples",
        title=f"Backups and steps on {task.title}",
        finding=_finding(race),
        caption=words.clauses(
            f"backups of {race.planner.describe()} and environment steps of each learner on "
            f"{task.title}, in two units: {_UNITS}",
            f"steps to the threshold are medians over {describe_seeds(race.learners)}, with a "
            "whisker back to the checkpoint before",
        ),
        method=f"On {task.title}, the learners are "
        f"{'; '.join(trial.describe() for trial in race.learners)}.",
        explained="backups-and-steps",
        experiments=names([race.planner, *race.learners]),
        topics=["samples", f"env:{task.env}"],
        data=_counts(race),
        chart=Intervals(
            "method", "amount", "Backups or steps", panel="count", note="note", log=True
        ),
    )


def _row(race: _Race) -> list[str]:
    learner, found = race.learners[0], race.learners[0].threshold
    steps, seeds = "–", "–"
    if found:
        steps, seeds = sentences.steps(found), f"{found.reached} of {found.seeds}"
        if np.isinf(found.by):
            steps = f"over {words.rounded(found.budget)}"
    fewer = {
        "more": race.planner.label,
        "fewer": learner.label,
        "fewer but worse": f"{learner.label}, for a worse return",
    }.get(race.outcome, "–")
    return [race.task.title, formatting.number(race.backups), learner.label, steps, seeds, fewer]


def _table(races: list[_Race]) -> Exhibit:
    answers: dict[str, list[str]] = {}
    for race in races:
        answers.setdefault(race.answer, []).append(race.task.title)
    cheaper: dict[str, int] = {}
    for race in races:
        for label in race.cheaper:
            if label != race.learners[0].label:
                cheaper[label] = cheaper.get(label, 0) + 1
    counts = (f"{label} ({n} of {len(races)} tasks)" for label, n in cheaper.items())
    others = words.listed(counts if races[1:] else cheaper)
    header = ["Task", "Backups of DP", "Learner", "Its median steps", "Seeds that get there"]
    return Exhibit(
        name="samples",
        title="Backups and steps",
        finding=words.sentences(
            words.clauses(*(f"{said} on {words.listed(where)}" for said, where in answers.items())),
            "The units differ: a planner's samples are its backups, which read the model, and a "
            f"learner's are its steps in the environment until it is at {SOLVED_SHARE:.0%} of the "
            "optimum.",
            f"Fewer steps than DP takes backups are enough for {others}." if others else "",
        ),
        caption=words.clauses(
            "the backups that dynamic programming takes on each task, and the environment steps "
            "until the median seed of the study's first learner is first at the task's threshold, "
            "between two checkpoints",
            _UNITS,
        ),
        explained="backups-and-steps",
        experiments=names([t for race in races for t in (race.planner, *race.learners)]),
        topics=["samples"],
        data=pd.concat(map(_counts, races), ignore_index=True),
        table=[[*header, "Fewer samples"], *map(_row, races)],
    )
