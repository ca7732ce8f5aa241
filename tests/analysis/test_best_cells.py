"""A study gives one answer to which settings are best, whatever it shows or hides."""

import math

import numpy as np
import pytest

from rlreport import analysis
from rlreport.analysis import Query
from rlreport.study.measures import SCORE_COLUMNS
from rlreport.study.training.best import best_cell
from tests.studies import results

GRID = """
envs.path = { title = "Path", map = ["SFFFFFFG"], max_steps = 40, rewards = [10, 0, -1] }

[[experiments]]
name = "grid"
env = "path"
method = "q_learning"
gamma = GAMMAS
alpha = [0.5, 1.0]
episodes = 200
seeds = 3
"""

BLIND = GRID.replace("GAMMAS", "[0, 1e-30]")

WIDER = """
[[experiments]]
name = "wider"
env = "path"
method = "q_learning"
gamma = 0.9
alpha = 1.0
episodes = 200
seeds = 3
show = "nothing"
"""


def test_a_better_cell_in_a_hidden_experiment_is_named_and_listed(tmp_path):
    report = analysis.report(results(tmp_path, BLIND + WIDER))
    for name in ("grid-success", "grid-return"):
        assert "outside this grid: final return 4 with γ = 0.9," in report[name].finding
        assert "best" not in report[name].finding + report[name].caption
        assert report[name].chart.best is None and not report[name].data["best"].any()
    assert report["path-scores"].data.iloc[-1]["return"] == 4
    assert "“wider”" in report["path-scores"].table[-1][0]


@pytest.mark.parametrize(("old", "new"), [("200", "201"), ("q_learning", "sarsa")])
def test_a_cell_with_another_budget_or_method_is_no_rival(tmp_path, old, new):
    report = analysis.report(results(tmp_path, BLIND + WIDER.replace(old, new)))
    assert report["grid-return"].data["best"].any()
    assert not any("wider" in exhibit.finding for exhibit in report)


def test_cells_that_tie_are_all_marked(tmp_path):
    heatmap = analysis.report(results(tmp_path, GRID.replace("GAMMAS", "[0, 0.9]")))["grid-return"]
    assert heatmap.data["best"].tolist() == [False, False, True, True]
    assert "2 cells of Q-learning on Path tie for the best" in heatmap.finding


@pytest.mark.parametrize(
    ("steps", "best"),
    [
        ([[10, 10, math.nan], [500, 900, 700]], 1),
        ([[500, 900, 700], [10, 20, 2000]], 1),
        ([[90, math.nan, 90], [math.nan, 10, 20], [math.nan, math.nan, 1]], 1),
        ([[math.nan] * 3] * 2, 1),
    ],
)
def test_a_seed_that_never_reaches_the_threshold_counts_against_its_cell(steps, best):
    scores = np.zeros((len(steps), 3, len(SCORE_COLUMNS)))
    scores[..., SCORE_COLUMNS.index("solved_steps")] = steps
    scores[-1, :, SCORE_COLUMNS.index("return")] = 1  # This decides only a tie.
    assert best_cell(scores, "solved_steps", 1.0) == best


def test_a_grid_chosen_by_speed_is_reported_by_speed(tmp_path):
    text = GRID.replace("GAMMAS", "[0, 0.9]").replace("seeds = 3", "seeds = 6")
    stored = results(tmp_path, text + 'choose_by = "solved_steps"')
    data = analysis.report(stored)["grid-solved-steps"].data
    assert data["text"].tolist()[:2] == ["∞", "∞"]
    assert data["best"].idxmax() == data["solved_steps"].idxmin()
    fast = Query(stored).runs("grid")
    assert fast.beats(fast.at(gamma=0), "solved_steps")
    assert not fast.at(gamma=0).beats(fast, "solved_steps")


@pytest.mark.parametrize(("sweep", "fresh", "is_named"), [(9, -99, False), (-99, 9, True)])
def test_a_rival_counts_with_its_fresh_seeds(tmp_path, sweep, fresh, is_named):
    stored = results(tmp_path, GRID.replace("GAMMAS", "[0, 0.9]") + WIDER + "fresh_seeds = 2")
    rival = stored.runs["experiment"] == "wider"
    stored.runs.loc[rival, "return"] = stored.runs["stage"].map({"sweep": sweep, "fresh": fresh})
    finding = analysis.report(stored)["grid-return"].finding
    assert ("(the experiment “wider”), against 4 here." in finding) == is_named
    assert ("tie for the best" in finding) != is_named
