"""A learning curve shows only what had been learned by each point of its axis."""

import numpy as np
import pytest

from rlreport import analysis
from tests.studies import LAKE, results


@pytest.mark.parametrize("spacing", ["even", "log"])
def test_each_seed_counts_with_its_last_checkpoint_and_never_its_next(tmp_path, spacing):
    text = LAKE.replace("[0.1, 0.3]", "0.3") + f'checkpoints = 8\nspacing = "{spacing}"'
    stored = results(tmp_path, text)
    data = analysis.report(stored)["lake-mc-control-curves-steps"].data
    seeds = [rows for _, rows in stored.curves.groupby("seed")]

    def mean_at(steps):
        return np.mean([rows[rows["steps"] <= steps]["success"].iloc[-1] for rows in seeds])

    assert data["success"].nunique() > 3
    assert data["success"].tolist() == pytest.approx(list(map(mean_at, data["steps"])))
