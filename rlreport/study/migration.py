"""Read results of format 1, which rlreport 0.1.0 wrote, as if they were of today's format.

The files are left as they are. What that format did not record is empty or has its default.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from rlreport.mdp import Floats
from rlreport.study.generation import Generation
from rlreport.study.records import ABOUT, CURVE_COLUMNS, SCORE_COLUMNS, all_figures

if TYPE_CHECKING:
    import pandas as pd

_FINAL = ["episodes", "steps", "success", "return"]
_OLD_CURVE_COLUMNS = [*_FINAL, "training_return", "estimate", "error", "sweep", "residual"]


def index(old: dict[str, Any]) -> dict[str, Any]:
    """`study.json`, with what is now stored about the study and about each method."""
    experiments = list(map(_experiment, old["experiments"]))
    figures = all_figures([], old["tasks"] + old["experiments"])
    return ABOUT | old | {"experiments": experiments, "figures": figures, "inputs": {}}


def runs(old: "pd.DataFrame") -> "pd.DataFrame":
    """The runs, with an empty column for each new score."""
    new = [name for name in SCORE_COLUMNS if name not in old and name != "seconds"]
    return old.reindex(columns=[*old.columns, *new])


def curves(old: Floats) -> Floats:
    """The curves, with an empty column for each new measure."""
    new = np.full((len(old), len(CURVE_COLUMNS)), np.nan)
    new[:, [CURVE_COLUMNS.index(name) for name in _OLD_CURVE_COLUMNS]] = old
    return new


def check_unmixed(stored: Generation, table: "pd.DataFrame") -> None:
    """Refuse files of two trainings. This format has no checksums, but curves end where runs do."""
    old, ends = stored.curves(), table["checkpoints"].cumsum().to_numpy()
    learners = table["seed"].notna().to_numpy()
    names = {experiment["name"] for experiment in stored.index["experiments"]}
    if not (
        set(table["experiment"]) == names
        and old.shape == (ends[-1], len(_OLD_CURVE_COLUMNS))
        and np.allclose(old[ends[learners] - 1, :4], table[_FINAL][learners], equal_nan=True)
    ):
        raise stored.fault("metrics/runs.csv", "is of another training than the files beside it")


def _experiment(old: dict[str, Any]) -> dict[str, Any]:
    from rlreport.study.methods.builtin import METHODS

    method = METHODS[old["method"]]
    choose_by = "error" if old["kind"] == "prediction" else "return"
    return old | {
        "usual_label": method.label,
        "properties": method.properties,
        "choose_by": choose_by,
    }
