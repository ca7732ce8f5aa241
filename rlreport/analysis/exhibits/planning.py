"""Dynamic programming: how it converges, and value against policy iteration."""

from collections.abc import Iterator

import pandas as pd

from rlreport.analysis import words
from rlreport.analysis.charts import Intervals, Lines
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.trials import Trial, describe_settings, names
from rlreport.study.records import Task
from rlreport.support import formatting
from rlreport.support.text import slug

MAX_CASES = 24

_PAIR = {"sweep": "value iteration", "round": "policy iteration"}
"""What a planner is called by what it declares one iteration to be."""

_CLEARLY_QUICKER = 1.25
"""One timing must be this many times another to count, since each is measured once."""

_MEASURES = ["iterations", "sweeps", "backups", "seconds", "error", "agreement"]


def residuals(planners: list[Trial]) -> Iterator[Exhibit]:
    """The largest change in each sweep, for the planners on one task."""
    task, parts, sweeps = planners[0].task, [], {}
    for trial in planners:
        firsts = trial.sweep.drop_duplicates("cell")
        recorded = firsts.index[firsts["checkpoints"] > 0].tolist()
        for row in words.thinned(recorded, max(2, curves.MAX_CURVES // len(planners))):
            run = trial.sweep.loc[[row]]
            label = trial.cell_label(int(run["cell"].iloc[0]), len(planners) > 1)
            sweeps[label] = run["sweeps"].iloc[0]
            columns = {c: trial.results.curve(run, c)[0] for c in ("sweep", "residual")}
            columns["residual"] = columns["residual"].round(13)
            parts.append(pd.DataFrame({"curve": label} | columns))
    if not parts or not (data := pd.concat(parts, ignore_index=True))["residual"].any():
        return
    changes = data["residual"][data["residual"] > 0]
    ends = (f"{words.count(count, 'sweep')} ({label})" for label, count in sweeps.items())
    model = f"an approximate model of {task.title}" if task.planned_on else _place(task)
    each = (f"{t.label} ({describe_settings(t.experiment.settings)})" for t in planners)
    yield Exhibit(
        name=f"{slug(task.name)}-residuals",
        title=f"Residual per sweep on {task.title}",
        finding=f"On {_place(task)}, planning stops after {words.listed(ends)}.",
        caption=f"The largest change to any value in each sweep, for {words.listed(each)} on "
        f"{model}.",
        explained="planners",
        experiments=names(planners),
        topics=["residuals"],
        data=data,
        chart=Lines(
            "sweep",
            "residual",
            "curve",
            "Sweep",
            "Largest change",
            log_y=True,
            ordered=len(planners) == 1,
            # Over less than a few powers of ten, the scale would be mistaken for a linear one.
            y_limits=(min(changes.min(), changes.max() / 1000), changes.max()),
        ),
    )


def _place(task: Task) -> str:
    """Where a planner's first run was made."""
    return f"{task.title} (the first map)" if task.map_for_each_run else task.title


def value_against_policy(planners: list[Trial]) -> Iterator[Exhibit]:
    """The two methods wherever both ran on the same task at the same gamma."""
    both = [trial for trial in planners if trial.experiment.properties.get("iteration") in _PAIR]
    if not both:
        return
    data = pd.concat(
        trial.sweep.assign(
            experiment=trial.experiment.name,
            method=_PAIR[trial.experiment.properties["iteration"]],
            approximate=bool(trial.task.planned_on),
            env=trial.task.env,
            task=trial.task.name,
            title=_place(trial.task),
            states=trial.task.n_states,
            seconds=trial.results.timings[trial.sweep.index],
        )
        for trial in both
    ).drop_duplicates(["task", "gamma", "method"])
    data = data[data.duplicated(["task", "gamma"], keep=False)]
    if data.empty:
        return
    data = data.sort_values(["states", "task", "gamma", "method"], ascending=[True] * 3 + [False])
    with_gamma = data["title"] + ", γ = " + data["gamma"].map(lambda g: words.value("gamma", g))
    data["case"] = with_gamma if data["gamma"].nunique() > 1 else data["title"]
    used = list(dict.fromkeys(data["experiment"]))
    shown = data[data["case"].isin(words.thinned(list(data["case"].unique()), MAX_CASES))]
    yield _iterations(shown, used)
    yield _time(shown, used)
    if data["states"].nunique() > 1:
        yield _growth(data, used)


def _setting(data: pd.DataFrame) -> str:
    gammas = words.listed(words.value("gamma", gamma) for gamma in data["gamma"].unique())
    return f"value and policy iteration on {words.listed(data['title'].unique())}, at γ = {gammas}"


def _wins(data: pd.DataFrame, column: str, what: str, factor: float = 1) -> str:
    """In how many cases each method takes less of something, the one that wins more first."""
    wide = data.pivot(index="case", columns="method", values=column)
    (a, first), (b, second) = ((label, wide[label]) for label in _PAIR.values())
    wins = {a: (first * factor < second).sum(), b: (second * factor < first).sum()}
    winner, loser = sorted(wins, key=lambda label: -wins[label])
    if not wins[winner]:
        return f"Neither {a} nor {b} takes {what} in any case."
    cases = f"in {wins[winner]} of {len(wide)} cases" if len(wide) > 1 else f"on {wide.index[0]}"
    reverse = f", and the reverse holds in {wins[loser]}" if wins[loser] else ""
    return words.capital(f"{winner} takes {what} than {loser} {cases}{reverse}.")


def _accuracy(data: pd.DataFrame) -> str:
    if data["error"].isna().all():
        return ""
    agreement = data["agreement"].min()
    actions = f"at least {formatting.share(agreement)} of each policy's actions are optimal"
    model = " on the model that it was planned on" if data["approximate"].any() else ""
    error = formatting.number(data["error"].max(), 1)
    values = f"No value is more than {error} from the optimal one"
    if error == "0":
        values = "Every value is the optimal one"
    if agreement == 1:
        actions = "both always choose optimal actions"
    return f"{values}{model}, and {actions}."


def _iterations(data: pd.DataFrame, used: list[str]) -> Exhibit:
    header = ["Case", "Method", "Iterations", "Sweeps", "Backups", "Value error", "Optimal actions"]
    counts = [name for name in _MEASURES if name != "seconds"]
    table = [
        [
            case,
            method,
            *map(formatting.number, amounts),
            formatting.number(error, 1),
            formatting.share(agreement),
        ]
        for case, method, *amounts, error, agreement in data[["case", "method", *counts]].to_numpy()
    ]
    return Exhibit(
        name="value-against-policy-iteration",
        title="Iterations and agreement",
        finding=words.sentences(
            _wins(data, "iterations", "fewer iterations"),
            _wins(data, "backups", "fewer backups"),
            _accuracy(data),
        ),
        caption=f"Iterations of {_setting(data)}: one is a sweep of value iteration, or a whole "
        "evaluation and an improvement of policy iteration, so backups are the fair count of work.",
        reading="A sweep of evaluation backs up one action in each state, and any other sweep all "
        "of them. So policy iteration can take more sweeps and yet fewer backups.",
        explained="planners",
        experiments=used,
        topics=["vi-vs-pi"],
        data=data[["case", "states", "gamma", "method", *counts]],
        chart=Intervals("case", "iterations", "Iterations", group="method", log=True),
        table=[header, *table],
    )


def _time(data: pd.DataFrame, used: list[str]) -> Exhibit:
    data = data.assign(milliseconds=data["seconds"] * 1000)
    return Exhibit(
        name="value-against-policy-iteration-time",
        title="Time",
        finding=words.sentences(
            _wins(data, "seconds", "at least a fifth less time", _CLEARLY_QUICKER),
            f"The slowest solve takes {formatting.number(data['milliseconds'].max(), 2)} ms.",
        ),
        caption=f"Running time of {_setting(data)}: one solve each, without compilation, on "
        "the machine that trained the study.",
        explained="planners",
        experiments=used,
        topics=["vi-vs-pi", "time"],
        data=data[["case", "states", "gamma", "method", "milliseconds"]],
        chart=Intervals("case", "milliseconds", "Milliseconds", group="method", log=True),
    )


def _growth(data: pd.DataFrame, used: list[str]) -> Exhibit:
    """Within one environment if any comes in several sizes, since those differ in size alone."""
    sizes = data.groupby("env")["states"].nunique()
    data = data[data["env"] == sizes.idxmax()] if sizes.max() > 1 else data
    gamma = data.groupby("gamma")["states"].nunique().iloc[::-1].idxmax()
    data = data[data["gamma"] == gamma].drop_duplicates(["method", "states"])
    first, last = (data.groupby("method", sort=False)["backups"].agg(e) for e in ("first", "last"))
    factors = (f"{formatting.number(f, 2)} for {method}" for method, f in (last / first).items())
    return Exhibit(
        name="value-against-policy-iteration-growth",
        title="Growth with size",
        finding=f"From {data['states'].min():,} to {data['states'].max():,} states, the backups "
        f"change by a factor of {words.listed(factors)}.",
        caption=f"Backups against the number of states for {_setting(data)}.",
        reading="Both axes are logarithmic: a slope of 1 means work in proportion to the states.",
        explained="planners",
        method="The tasks are one environment at several sizes."
        if sizes.max() > 1
        else "The tasks differ in more than size, so this is only a rough guide.",
        experiments=[name for name in used if name in set(data["experiment"])],
        topics=["vi-vs-pi", "growth"],
        data=data[["title", "states", "method", "backups"]],
        chart=Lines(
            "states", "backups", "method", "States", "Backups", log_x=True, log_y=True, markers=True
        ),
    )
