"""What the report's figures have in common."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rlreport import figures
from rlreport.analysis import Exhibit
from rlreport.analysis.charts import Panels
from rlreport.analysis.queries import Runs

TASKS = ("cliff", "lake", "lake-holes", "taxi", "slippery-lake", "blackjack")

Cases = dict[str, dict[str, Runs]]
"""The runs of each labelled row, in each titled panel."""


def summary(runs: Runs, measure: str = "success") -> dict[str, Any]:
    """A row of data: the mean of a measure, the ends of its interval, and both as text."""
    found = runs.interval(measure)
    return {
        "experiment": runs.experiment.name,
        "seeds": runs.seeds,
        measure: found.mean,
        "low": found.low,
        "high": found.high,
        "text": runs.estimate(measure),
    }


def as_table(data: pd.DataFrame, **headings: str) -> list[list[str]]:
    """Rows of text, the header first. Each keyword names a column, and gives its heading."""
    return [list(headings.values()), *data[list(headings)].astype(str).to_numpy().tolist()]


def panels(data: pd.DataFrame, column: str, axes: Any) -> list[tuple[Axes, pd.DataFrame]]:
    """An axes for each value of a column, with that value as its title, and the value's rows."""
    pairs = []
    for ax, (title, rows) in zip(np.ravel(axes), data.groupby(column, sort=False), strict=False):
        ax.set_title(title)
        pairs.append((ax, rows))
    return pairs


def curves(ax: Axes, data: pd.DataFrame, by: str, x: str, **look: Any) -> None:
    """Draw success along the column `x`, in its band, for each value of the column `by`."""
    for label, rows in data.groupby(by, sort=False):
        band = rows["success"], rows["low"], rows["high"]
        figures.plot_band(ax, rows[x], *band, label=label, **look)
    ax.set_ylabel("Success")


def numbers_beside(ax: Axes, texts: pd.Series) -> None:
    """Make room at the right of the axes, and print a text there for each row of dots."""
    left, right = ax.get_xlim()
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(left, right)
    ax.set_xticks([tick for tick in ticks if left <= tick <= right])
    ax.set_xlim(left, right + 0.35 * (right - left))
    for row, text in enumerate(texts):
        ax.text(0.93, row, text, ha="right", va="center", transform=ax.get_yaxis_transform())


def dot_plot(name: str, title: str, caption: str, cases: Cases, measure: str) -> Exhibit:
    """An exhibit with a dot and an interval for each case, and a line at each panel's optimum.

    `caption` has no full stop at its end, and `measure` is `"success"` or `"return"`.
    """
    data = pd.DataFrame(
        {"panel": panel, "case": case, "mean": str(runs[measure])}
        | summary(runs, measure)
        | {"optimum": getattr(runs.task, f"optimal_{measure}")}
        for panel, labelled in cases.items()
        for case, runs in labelled.items()
    )

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in panels(data, "panel", axes):
            figures.plot_dots(ax, rows["case"], rows[measure], rows["low"], rows["high"])
            ax.axvline(rows["optimum"].iloc[0], color="grey", linestyle=":")
            ax.set_xlabel(measure.capitalize())
            if measure == "success":
                ax.set_xlim(-0.04, 1.04)
            numbers_beside(ax, rows["mean"])

    n_rows = (len(cases) + 1) // 2
    height = n_rows * (0.7 + 0.16 * max(map(len, cases.values())))
    return Exhibit(
        name,
        title,
        caption=f"{caption}; whiskers are 95% intervals, and the dotted line is the optimum.",
        data=data,
        table=as_table(data, panel="Task", case="Case", text=measure.capitalize(), seeds="Seeds"),
        chart=Panels(draw, rows=n_rows, columns=2, wide=True, height=height),
        explained="comparisons",
    )
