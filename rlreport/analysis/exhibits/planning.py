"""Dynamic programming: how it converges, and value against policy iteration."""

from collections.abc import Iterator

import pandas as pd

from rlreport.analysis import sentences, words
from rlreport.analysis.charts import Intervals, Lines
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.runs import Runs, names
from rlreport.study.records import Task
from rlreport.support import formatting
from rlreport.support.text import slug

MAX_CASES = 24

_PAIR = {"sweep": "value iteration", "round": "policy iteration"}
"""What a planner is called by what it declares one iteration to be."""

_CLEARLY_QUICKER = 1.25
"""One timing must be this many times another to count, since each is measured once."""

_COUNTS = ["iterations", "sweeps", "backups", "error", "agreement"]


def residuals(planners: list[Runs]) -> Iterator[Exhibit]:
    """The largest change in each sweep, for the planners on one task."""
    if not (planners := [runs for runs in planners if runs["checkpoints"]]):
        return
    task, parts, sweeps = planners[0].task, [], {}
    for label, cell in curves.each_cell(planners).items():
        if (run := cell.table.iloc[:1])["checkpoints"].iloc[0]:
            sweeps[label] = run["sweeps"].iloc[0]
            sweep, residual = (cell.results.curve(run, name)[0] for name in ("sweep", "residual"))
            parts.append(
                pd.DataFrame({"curve": label, "sweep": sweep, "residual": residual.round(13)})
            )
    if not parts or not (data := pd.concat(parts, ignore_index=True))["residual"].any():
        return
    changes = data["residual"][data["residual"] > 0]
    fewest, most = (
        f"{words.count(sweeps[label], 'sweep')} ({label})"
        for label in (min(sweeps, key=sweeps.__getitem__), max(sweeps, key=sweeps.__getitem__))
    )
    span = f"between {fewest} and {most}"
    if fewest == most:
        span = words.count(max(sweeps.values()), "sweep")
    model = f"an approximate model of {task.title}" if task.planned_on else _place(task)
    each = map(sentences.fixed_settings, planners)
    yield Exhibit(
        name=f"{slug(task.name)}-residuals",
        title=f"Residual per sweep on {task.title}",
        finding=f"On {_place(task)}, planning takes {span}.",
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


def value_against_policy(planners: list[Runs]) -> Iterator[Exhibit]:
    """The two methods wherever both ran on the same task at the same gamma."""
    both = [runs for runs in planners if runs.experiment.properties.get("iteration") in _PAIR]
    if not both:
        return
    data = pd.concat(
        runs.cells[number]
        .iloc[:1]
        .assign(
            experiment=runs.experiment.name,
            method=_PAIR[runs.experiment.properties["iteration"]],
            env=runs.task.env,
            task=runs.task.name,
            title=_place(runs.task),
            states=runs.task.n_states,
            seconds=runs.results.timings[runs.cells[number].index[0]],
        )
        for runs in both
        for number in runs.cells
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
    wide = data.pivot(index="case", columns="method", values=column).dropna()
    if wide.empty:
        return ""
    (a, first), (b, second) = ((label, wide[label]) for label in _PAIR.values())
    wins = {a: (first * factor < second).sum(), b: (second * factor < first).sum()}
    winner, loser = sorted(wins, key=lambda label: -wins[label])
    if not wins[winner]:
        return f"Neither {a} nor {b} takes {what} in any case."
    cases = f"in {wins[winner]} of {len(wide)} cases" if len(wide) > 1 else f"on {wide.index[0]}"
    reverse = f", and the reverse holds in {wins[loser]}" if wins[loser] else ""
    return words.capital(f"{winner} takes {what} than {loser} {cases}{reverse}.")


def _wrong_actions(data: pd.DataFrame) -> str:
    """A warning about the policies that were measured and found not to be optimal."""
    wrong = data[data["agreement"] < 1]
    each = words.listed(wrong["method"] + " on " + wrong["case"], 4) if len(wrong) else ""
    return f"Some actions are not optimal with {each}." if each else ""


def _iterations(data: pd.DataFrame, used: list[str]) -> Exhibit:
    header = ["Case", "Method", "Iterations", "Sweeps", "Backups", "Value error", "Optimal actions"]
    table = [
        [
            case,
            method,
            *map(formatting.number, amounts),
            formatting.number(error, 1),
            formatting.share(agreement),
        ]
        for case, method, *amounts, error, agreement in data[
            ["case", "method", *_COUNTS]
        ].to_numpy()
    ]
    return Exhibit(
        name="value-against-policy-iteration",
        title="Iterations and agreement",
        finding=words.sentences(
            _wins(data, "iterations", "fewer iterations"),
            _wins(data, "backups", "fewer backups"),
            _wrong_actions(data),
        ),
        caption=f"Iterations of {_setting(data)}: one is a sweep of value iteration, or a whole "
        "evaluation and an improvement of policy iteration, so backups are the fair count of work.",
        reading="A sweep of evaluation backs up one action in each state, and any other sweep all "
        "of them. So policy iteration can take more sweeps and yet fewer backups.",
        explained="planners",
        experiments=used,
        topics=["vi-vs-pi"],
        data=data[["case", "states", "gamma", "method", *_COUNTS]],
        chart=Intervals("case", "iterations", "Iterations", group="method", log=True),
        table=[header, *table],
    )


def _time(data: pd.DataFrame, used: list[str]) -> Exhibit:
    data = data.assign(milliseconds=data["seconds"] * 1000)
    return Exhibit(
        name="value-against-policy-iteration-time",
        title="Time",
        finding=_wins(data, "seconds", "at least a fifth less time", _CLEARLY_QUICKER),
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
