"""Why runs fail: cut episodes, unvisited states, loops and thin importance weights."""

from collections.abc import Iterator

import pandas as pd

from rlreport.analysis import findings
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.trials import Trial, describe_seeds, names, of_kind
from rlreport.support import formatting
from rlreport.support.text import slug

_SIGNS = {
    "cut": "Episodes cut",
    "unvisited": "States never visited",
    "looping": "Greedy policy loops",
    "effective_samples": "Effective sample size",
}

_WORST = {
    "cut": "{who} has {share} of its training episodes cut by the step limit",
    "unvisited": "{who} never visits {share} of the states",
    "looping": "{who} ends with a greedy policy that loops {share} of the time",
    "effective_samples": "the importance weights of {who} keep {share} of the sample size",
}


def diagnosis(learners: list[Trial]) -> Iterator[Exhibit]:
    """The warning signs of each learner on one task, if any sign can be measured there."""
    task = learners[0].task
    signs = pd.DataFrame([trial.reported[list(_SIGNS)].mean() for trial in learners])
    if task.model and not task.model.ended.any():
        signs = signs.drop(columns=["cut", "looping"])
    signs = signs.set_axis([trial.label for trial in learners]).dropna(axis=1, how="all")
    if signs.columns.empty:
        return
    headings, warnings = dict(_SIGNS), signs
    if task.limit_is_success or _lasting_may_pay(learners):
        headings["cut"] = "Episodes that last to the limit"
        warnings = signs.drop(columns=["cut", "looping"], errors="ignore")
    notes = []
    for sign, column in warnings.items():
        trouble = (1 - column if sign == "effective_samples" else column).round(9)
        if trouble.max() >= findings.RARE:
            worst = int(trouble.argmax())
            share = formatting.share(column.iloc[worst])
            notes.append(_WORST[str(sign)].format(who=column.index[worst], share=share))
    at_worst = "at worst, " if learners[1:] else ""
    yield Exhibit(
        name=f"{slug(task.name)}-failures",
        title=f"Warning signs on {task.title}",
        finding=f"On {task.title}, {at_worst}{'; '.join(notes)}."
        if notes
        else f"On {task.title}, no learner shows a warning sign.",
        caption=f"Signs of trouble for each learner on {task.title}, at its best cell: means over "
        f"{describe_seeds(learners)}.",
        explained="warning-signs",
        experiments=names(learners),
        topics=["failure", f"env:{task.env}"],
        data=signs.rename_axis("method").reset_index(),
        table=[["Method", *(headings[sign] for sign in signs.columns)]]
        + [[str(label), *map(formatting.share, row)] for label, row in signs.iterrows()],
    )


def _lasting_may_pay(learners: list[Trial]) -> bool:
    """Whether there is no goal and returns are gains, as when a pole is to be kept upright."""
    returns = [trial.score("return").mean for trial in of_kind(learners, "control")]
    return learners[0].task.goal_reachable is None and bool(returns) and min(returns) > 0
