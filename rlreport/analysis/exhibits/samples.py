"""What planning costs in backups, beside what learning costs in environment steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Intervals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.runs import Runs, by_task, grouped, is_hidden, names, of_kind, solvers
from rlreport.study.records import SOLVED_SHARE
from rlreport.support import formatting
from rlreport.support.text import slug

MAX_TASKS = 6

_UNITS = "a backup reads one state-action pair from the model, and a step samples one"

_ANSWERS = {
    "more": "{planner} needs fewer samples than {learner}",
    "fewer": "{learner} needs fewer samples than {planner}",
    "fewer but worse": "{learner} needs fewer samples than {planner} but earns a far worse return",
    "about as many": "{planner} and {learner} need about as many samples",
    "unknown": "the runs do not show whether {learner} needs more samples than {planner}",
    "short": "{planner} at {gamma} does not reach the threshold",
    "missed": "the optimum itself misses the goal",
}


@dataclass(frozen=True)
class _Race:
    """The first planner on a task, and the fastest experiment of each learning method."""

    planner: Runs
    learners: list[Runs]

    def outcome(self, learner: Runs) -> str:
        """How a learner's steps compare with the backups, as a key of `_ANSWERS`."""
        if findings.misses_goal(learner.task):
            return "missed"
        if not (found := learner.threshold):
            return "unknown"
        if self.planner[found.measure] < found.level - 1e-9:
            return "short"
        outcome = found.against(self.planner["backups"])
        return (
            "fewer but worse" if outcome == "fewer" and found.poor_return is not None else outcome
        )

    def answer(self, learner: Runs) -> str:
        """The outcome as a clause."""
        gamma = words.settings({"gamma": self.planner.settings["gamma"]})
        labels = {"planner": self.planner.title, "learner": learner.title}
        return _ANSWERS[self.outcome(learner)].format(**labels, gamma=gamma)


def exhibits(everything: list[Runs]) -> Iterator[Exhibit]:
    """A table with a row for each task that has a planner and a learner, then a figure for each.

    A learner's runs may come from a hidden experiment, so that no page calls it slower than it is.
    """
    races = []
    for group in by_task(everything):
        shown = [runs for runs in group if not is_hidden(runs.experiment)]
        planners = [runs for runs in solvers(shown) if not math.isnan(runs["backups"])]
        if planners and of_kind(shown, "control") and not group[0].task.no_model:
            methods = grouped(of_kind(shown + group, "control"), lambda r: r.experiment.method)
            fastest = (min(same, key=_slowness) for same in methods.values())
            races.append(_Race(planners[0], [replace(r, title=r.label) for r in fastest]))
    if races := sorted(races, key=lambda race: bool(race.planner.task.options))[:MAX_TASKS]:
        yield _table(races)
        yield from map(_figure, races)


def _slowness(runs: Runs) -> tuple[bool, float]:
    """An experiment that was tuned for speed comes first, and then the fastest."""
    return runs.chosen_by != "solved_steps", runs.threshold.by if runs.threshold else math.inf


def _counts(race: _Race) -> pd.DataFrame:
    planner = race.planner
    rows = [[planner.title, "Backups", planner["backups"], "", math.nan, math.nan]]
    reached = {} if findings.misses_goal(planner.task) else {r: r.threshold for r in race.learners}
    for runs in race.learners:
        if runs.unit == "episodes" or not reached.get(runs):
            rows.append([runs.title, "Steps in all", runs["steps"], "", math.nan, math.nan])
    for runs, found in reached.items():
        if found:
            missed = found.seeds - found.reached
            note = f"{missed} of {found.seeds} not reached" if missed else ""
            after, by = (found.after, found.by) if math.isfinite(found.by) else (0, math.nan)
            rows.append([runs.title, "Steps to the threshold", by, note, after or math.nan, by])
    data = pd.DataFrame(rows, columns=["method", "count", "amount", "note", "low", "high"])
    return data.assign(task=planner.task.title)


def _figure(race: _Race) -> Exhibit:
    task, (first, *others) = race.planner.task, race.learners
    faster = words.listed(runs.title for runs in others if race.outcome(runs) == "fewer")
    known = first.threshold if race.outcome(first) != "missed" else None
    return Exhibit(
        name=f"{slug(task.name)}-samples",
        title=f"Backups and steps on {task.title}",
        finding=words.sentences(
            f"On {task.title}, {race.answer(first)}.",
            sentences.poor_returns([first]),
            f"Fewer steps than {race.planner.title} takes backups are enough for {faster}."
            if faster
            else "",
        ),
        caption=words.clauses(
            f"backups of {race.planner.describe()} and environment steps of each learner on "
            f"{task.title}, in two units: {_UNITS}",
            f"steps to the threshold are medians over {sentences.seeds(race.learners)}, with a "
            "whisker back to the checkpoint before"
            if known
            else "",
        ),
        method=words.sentences(
            f"The threshold on {task.title} is {sentences.level(known, task)}." if known else "",
            f"The runs are of {words.listed(map(Runs.describe, race.learners))}.",
        ),
        explained="backups-and-steps",
        experiments=names([race.planner, *race.learners]),
        topics=["samples", f"env:{task.env}"],
        data=_counts(race),
        chart=Intervals(
            "method", "amount", "Backups or steps", panel="count", note="note", log=True
        ),
    )


def _row(race: _Race) -> list[str]:
    planner, learner = race.planner, race.learners[0]
    outcome, steps, seeds = race.outcome(learner), "–", "–"
    if outcome != "missed" and (found := learner.threshold):
        steps, seeds = sentences.steps(found), f"{found.reached} of {found.seeds}"
        if math.isinf(found.by):
            steps = f"over {formatting.significant(found.budget, 3)}"
    fewer = {
        "more": planner.title,
        "fewer": learner.title,
        "fewer but worse": f"{learner.title}, for a worse return",
    }.get(outcome, "–")
    return [planner.task.title, str(planner["backups"]), learner.title, steps, seeds, fewer]


def _table(races: list[_Race]) -> Exhibit:
    answers: dict[str, list[str]] = {}
    faster: dict[str, list[str]] = {}
    for race in races:
        answers.setdefault(race.answer(race.learners[0]), []).append(race.planner.task.title)
        for runs in race.learners[1:]:
            if race.outcome(runs) == "fewer":
                faster.setdefault(runs.title, []).append(runs.task.title)
    others = words.listed(f"{who} (on {words.listed(where)})" for who, where in faster.items())
    header = ["Task", "Backups of DP", "Learner", "Its median steps", "Seeds that get there"]
    return Exhibit(
        name="samples",
        title="Backups and steps",
        finding=words.sentences(
            words.clauses(
                *(f"on {words.listed(where)}, {said}" for said, where in answers.items())
            ),
            f"Fewer steps than DP takes backups are enough for {others}." if others else "",
            "The units differ: a planner's samples are its backups, which read the model, and a "
            "learner's are its steps in the environment until it is at "
            f"{formatting.share(SOLVED_SHARE)} of the optimum.",
        ),
        caption=words.clauses(
            "the backups that dynamic programming takes on each task, and the environment steps "
            "after which the median seed of the study's first learning method first reaches the "
            "task's threshold, as a span between two checkpoints",
            _UNITS,
        ),
        explained="backups-and-steps",
        experiments=names(runs for race in races for runs in (race.planner, *race.learners)),
        topics=["samples"],
        data=pd.concat(map(_counts, races), ignore_index=True),
        table=[[*header, "Fewer samples"], *map(_row, races)],
    )
