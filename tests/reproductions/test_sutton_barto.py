"""Each figure holds its known values, and its sentences follow the data."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import rlreport
from rlreport import analysis, figures
from rlreport.reproductions import sutton_barto
from rlreport.reproductions.sutton_barto import FIGURES
from tests.figures.legibility import assert_legible
from tests.studies import results

STUDY = """
experiments = [
    { textbook = "figure 4.1" },
    { textbook = "figure 4.2" },
    { textbook = "figure 4.3" },
    { textbook = "Figure 5.1", episodes = 5000, seeds = 2 },
    { textbook = "figure 5.2", episodes = 5000, seeds = 2 },
    { textbook = "figure 5.3", episodes = 100, seeds = 5 },
    { textbook = "figure 5.4", episodes = 1000 },
    { textbook = "figure 5.5", episodes = 2000, seeds = 1 },
    { textbook = "example 6.2", seeds = 20 },
    { textbook = "example 6.5" },
    { textbook = "example 6.6", seeds = 20 },
    { textbook = "figure 6.5", seeds = 50 },
    { textbook = "figure 7.2" },
    { textbook = "figure 8.2" },
]
"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return results(tmp_path_factory.mktemp("textbook"), STUDY)


@pytest.fixture(scope="module")
def report(stored):
    return analysis.report(stored)


def test_every_figure_has_runs_and_is_credited(report):
    runs = Path(sutton_barto.__file__).with_name("experiments.toml").read_text(encoding="utf-8")
    assert list(tomllib.loads(runs)) == list(FIGURES)
    [page] = report.pages
    assert (page.name, page.section) == ("sutton-and-barto", "Reproductions")
    assert [e.name for e in page.exhibits] == [re.sub(r"\W", "-", name) for name in FIGURES]
    for exhibit in page.exhibits:
        assert exhibit.topics == [exhibit.name]
        assert [work.key for work in exhibit.credit] == ["sutton2018"]


@pytest.mark.parametrize("name", FIGURES)
def test_no_text_collides(report, name, monkeypatch):
    assert_legible(figures.draw(report[re.sub(r"\W", "-", name)]), monkeypatch)


def test_the_textbooks_exact_answers(report):
    converged = report["figure-4-1"].data.query("map == 'Converged'")["value"]
    assert converged[:7].tolist() == pytest.approx([-14, -20, -22, -14, -18, -20, -20])
    exact = report["figure-5-1"].data.query("map == 'Exact'").set_index("state")["value"]
    assert exact[(13 * 11 + 2) * 2 + 1] == pytest.approx(-0.277204, abs=1e-6)
    assert "of 200 hands" in report["figure-5-2"].finding
    assert "−0.277204" in report["figure-5-3"].finding
    assert "The exact value is 1." in report["figure-5-4"].finding
    assert re.search(
        r"exploring is higher with SARSA \S+ than with Q-learning", report["example-6-6"].finding
    )


def test_jack_ends_at_the_books_fifth_policy(report):
    data = report["figure-4-2"].data.set_index(["first", "second"])
    assert list(data) == [*(f"policy {number}" for number in range(5)), "value"]
    assert not data["policy 0"].any()
    assert data["policy 4"][[(20, 0), (0, 20)]].tolist() == [5, -4]
    values = data["value"][[(0, 0), (10, 10), (20, 20)]].tolist()
    assert values == pytest.approx([421.414063, 574.948324, 636.989607], abs=1e-5)


def test_the_gambler_has_the_books_stakes_and_bold_play_is_among_the_best(report):
    data = report["figure-4-3"].data.set_index("capital")
    assert data["final"][[25, 50, 75]].tolist() == pytest.approx([0.16, 0.4, 0.64])
    assert data["sweep 1"][[49, 50, 75]].tolist() == pytest.approx([0, 0.4, 0.64])
    smallest = data["smallest stake"][[12, 13, 24, 25, 26, 50, 51, 75]]
    assert smallest.tolist() == [12, 12, 1, 25, 1, 50, 1, 25]
    for capital, stakes in data["optimal stakes"].items():
        assert str(min(capital, 100 - capital)) in stakes.split()


def test_the_optimal_laps_obey_the_rules_and_finish(report):
    laps = report["figure-5-5"].data.query("policy == 'Exact'").groupby("lap")
    assert laps.size().tolist()[5:] == [1]  # Beside the wall, a new start is worth a crash.
    for _, lap in list(laps)[:5]:
        assert lap["column"].iloc[-1] == 16
        driving = lap[:-1]
        assert np.diff(driving["row"]).tolist() == (-driving["up"][1:]).tolist()
        assert abs(np.diff(driving[["up", "right"]], axis=0)).max() == 1


def test_td_learns_the_random_walk_sooner_than_mc(report):
    data = report["example-6-2"].data
    assert data.query("curve == 'Exact'")["mean"].tolist() == pytest.approx(np.arange(1, 6) / 6)
    moved = data.query("curve == '1 episode'")["mean"] - 0.5
    assert sorted(abs(moved)) == pytest.approx([0, 0, 0, 0, 0.05])  # Exercise 6.3.
    assert "is lower with TD" in report["example-6-2"].finding


def test_sarsa_needs_about_the_books_8000_steps_for_170_episodes(report):
    exhibit = report["example-6-5"]
    assert exhibit.data.query("episodes == 170")["mean"].item() == pytest.approx(8000, rel=0.1)
    assert "the shortest path takes 15" in exhibit.finding


def test_only_q_learning_is_drawn_to_the_gambles(report):
    peaks = report["figure-6-5"].data.query("episodes > 15").groupby("curve")["mean"].max()
    assert peaks["Q-learning"] > 85 and peaks["Double Q-learning"] < 50
    assert "is higher with Q-learning" in report["figure-6-5"].finding
    assert "50 seeds (the book has 10,000)" in report["figure-6-5"].caption


def test_a_middle_n_is_best_as_in_the_book(report):
    data = report["figure-7-2"].data
    assert data.query("alpha == 0")["mean"].tolist() == pytest.approx([0.3**0.5] * 10)
    best = data.loc[data["mean"].idxmin()]
    assert (best["curve"], best["alpha"]) == ("n = 4", 0.4)
    assert best["mean"] == pytest.approx(0.27, abs=0.02)
    assert "is best at a middle value of n" in report["figure-7-2"].finding


def test_planning_shortens_the_early_episodes(report):
    exhibit = report["figure-8-2"]
    third = exhibit.data.query("episodes == 3")["mean"].tolist()
    assert third[0] > 200 > third[1] > 25 > third[2] >= 14
    assert "The shortest path has 14 steps." in exhibit.finding


def test_sentences_follow_the_data_when_they_reverse(stored):
    swapped = rlreport.load(stored.folder)
    runs = swapped.runs
    for figure in ("example 6.6", "figure 6.5"):
        rows = runs["env"] == figure
        runs.loc[rows, "experiment"] = runs.loc[rows, "experiment"].to_numpy()[::-1]
    runs.loc[runs["env"] == "example 6.2", "error"] *= -1
    runs.loc[runs["env"] == "figure 8.2", "steps"] *= -1
    [page] = sutton_barto.figures(swapped)
    said = {exhibit.name: exhibit.finding for exhibit in page.exhibits}
    assert re.search("is lower with SARSA|is higher with Q-learning", said["example-6-6"])
    assert re.search("is lower with Q-learning|is higher with Double", said["figure-6-5"])
    assert "is higher with TD" in said["example-6-2"]
    assert re.search(r", 0 planning steps \S+ is clearly ahead", said["figure-8-2"])


def test_the_smallest_budgets_still_make_their_figures(tmp_path):
    learned = [name for name in FIGURES if not name.startswith("figure 4")]
    lines = (f'[[experiments]]\ntextbook = "{name}"\nepisodes = 1\nseeds = 1' for name in learned)
    for exhibit in analysis.report(results(tmp_path, "\n".join(lines))):
        assert "nan" not in exhibit.finding
        assert figures.draw(exhibit).axes
