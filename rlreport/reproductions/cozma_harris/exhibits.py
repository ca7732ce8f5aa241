"""The page that sets the results of Cozma and Harris beside ours."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from rlreport import figures as drawing
from rlreport.analysis import words
from rlreport.analysis.charts import Panels
from rlreport.analysis.exhibit import Exhibit, Page
from rlreport.analysis.queries import Runs
from rlreport.reproductions.cozma_harris import claims, matching, published
from rlreport.reproductions.cozma_harris.matching import Match
from rlreport.study.results import Results
from rlreport.support.text import slug

_SOURCE = "Published numbers are those of Cozma and Harris (2023)."


def figures(results: Results) -> Iterator[Page]:
    """The page, if the study has the runs to test any of their results."""
    found, lakes = matching.matches(results), matching.large_lakes(results)
    tested = [claim for match in found for claim in claims.on_task(match)]
    tested += claims.on_large_lakes(lakes)
    exhibits = [_claims(tested, found, lakes)] if tested else []
    if counted := [match for match in found if match.planner and match.final]:
        exhibits.append(_samples(counted))
    exhibits += [_trend(match, match.grid) for match in found if match.grid]
    if exhibits:
        leading = [exhibit.name for exhibit in exhibits[:2]]
        title, finding = "The published study", exhibits[0].finding
        yield Page(slug(title), title, "Reproductions", finding, exhibits, leading)


def _claims(tested: list[claims.Claim], found: list[Match], lakes: list[Runs]) -> Exhibit:
    data = pd.DataFrame(tested)
    tally = data["verdict"].value_counts()
    counts = [
        f"{tally[verdict]} {'is' if tally[verdict] == 1 else 'are'} {verdict}"
        for verdict in (claims.YES, claims.IF_ENDLESS, claims.SOME_SIZES, claims.NO)
        if verdict in tally
    ]
    if claims.OPEN in tally:
        counts.append(f"there are too few seeds to test {tally[claims.OPEN]}")
    used = [runs for m in found for runs in (m.planner, m.endless, m.grid, m.final) if runs]
    return Exhibit(
        name="published-claims",
        title="Claim by claim",
        finding=f"Of {words.count(len(data), 'result')} of Cozma and Harris that this study tests, "
        f"{words.listed(counts)}.",
        caption="Each result of Cozma and Harris (2023) on value iteration and first-visit MC "
        "control, beside ours. Success is listed by rising γ or ε.",
        method="A plot is reproduced if each point is within the sampling error of both studies, "
        "allowing for the number of points and 0.01 for reading it off. A count of DP backups "
        "must match to the digit, and a mean count of MC steps to within sampling error (±). "
        "They list +1 at Cliff's goal, where Gymnasium gives −1, which we keep.",
        experiments=_names([*used, *lakes]),
        topics=["published"],
        data=data,
        table=[[name.capitalize() for name in data.columns], *map(list, tested)],
        credit=[published.CREDIT],
    )


def _samples(found: list[Match]) -> Exhibit:
    rows = []
    for match in found:
        assert match.planner and match.final
        counts = [
            ("DP backups", "published", published.DP_SAMPLES[match.key]),
            ("DP backups", "ours", match.planner["backups"]),
            ("MC steps", "published", published.MC_SAMPLES[match.key]),
            ("MC steps", "ours", match.final["steps"]),
        ]
        if match.endless and match.endless["backups"] != match.planner["backups"]:
            counts.append(("DP backups", "ours, if episodes never end", match.endless["backups"]))
        rows += [(match.title, work, source, float(count)) for work, source, count in counts]

    def draw(data: pd.DataFrame, ax: Any) -> None:
        looks: dict[str, dict[str, Any]] = {
            "published": {"marker": "o", "markersize": 7, "markerfacecolor": "none"},
            "ours": {"marker": "s"},
            "ours, if episodes never end": {"marker": "x"},
        }
        for source, rows in data.groupby("source", sort=False):
            labels = rows["task"] + ": " + rows["work"]
            drawing.plot_dots(ax, labels, rows["count"], label=source, **looks[str(source)])
        ax.set(xscale="log", xlabel="Count")
        drawing.legend_below(ax.figure)

    return Exhibit(
        name="published-samples",
        title="Their counts of samples beside ours",
        finding="A backup reads the model and a step samples it, so the two counts are in "
        "different units.",
        caption="Backups until value iteration stops, and steps in a whole run of MC control at "
        f"their final setting (our mean over the seeds). {_SOURCE}",
        experiments=_names([r for m in found for r in (m.planner, m.endless, m.final) if r]),
        topics=["published"],
        data=pd.DataFrame(rows, columns=["task", "work", "source", "count"]),
        chart=draw,
        credit=[published.CREDIT],
        explained="backups-and-steps",
    )


def _trend(match: Match, grid: Runs) -> Exhibit:
    data = pd.concat([claims.points(grid, match.key, axis) for axis in published.GRID])
    finding = f"Our grid or budget on {match.title} is not theirs, so the means need not agree."
    if matching.holds_their_grid(grid, match.key):
        gaps = (data["ours"] - data["published"]).abs().groupby(data["axis"]).max()
        finding = (
            f"On {match.title} our means are at most {gaps['gamma']:.2f} from theirs along γ, and "
            f"{gaps['epsilon']:.2f} along ε."
        )
    maps = ", each on a new map" if grid.task.map_for_each_run else ""

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, (axis, at) in zip(axes, data.groupby("axis", sort=False), strict=True):
            ours = at["ours"], at["low"], at["high"]
            drawing.plot_band(ax, at["value"], *ours, marker="s", label="ours")
            drawing.plot_band(ax, at["value"], at["published"], marker="o", label="published")
            ax.set(xlabel=words.axis_title(str(axis)), xticks=at["value"], ylim=(0, 1))
            ax.set_ylabel("Success")
        drawing.legend_below(axes[0].figure)

    return Exhibit(
        name=f"{slug(match.name)}-published-trend",
        title=f"Their two plots for {match.title}",
        finding=finding,
        caption=f"Final greedy success of first-visit MC control on {match.title} after "
        f"{grid.budget}, averaged over the other setting. Ours is from "
        f"{words.count(grid.pooled().seeds, 'seed')}{maps}, with a {words.BAND}; that of Cozma and "
        f"Harris (2023) is from {published.RUNS_PER_CELL} runs of each cell.",
        experiments=_names([grid]),
        topics=["published", f"env:{match.name}"],
        data=data.reset_index(drop=True),
        chart=Panels(draw, columns=2, share_y=True, height=2.0),
        credit=[published.CREDIT],
    )


def _names(found: list[Runs]) -> list[str]:
    return list(dict.fromkeys(runs.experiment.name for runs in found))
