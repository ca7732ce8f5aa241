import pytest

from rlreport import analysis
from rlreport.reproductions import cozma_harris
from rlreport.reproductions.cozma_harris import published
from rlreport.reproductions.cozma_harris.claims import IF_ENDLESS, NO, OPEN, SOME_SIZES, YES
from tests.studies import results

COUNTS = """
envs.cliff = { id = "CliffWalking-v1", published = "cliff", endless = [false, true] }
envs.taxi = { id = "Taxi-v4", published = "taxi", endless = [false, true] }
envs.lake = { size = 8, holes = "restart", published = "lake", endless = [false, true] }
[[experiments]]
env = ["cliff", "taxi", "lake"]
method = "value_iteration"
gamma = 0.99
theta = 1e-10
"""

GRID = """
envs.cliff = { id = "CliffWalking-v1", published = "cliff", max_steps = 200 }
[[experiments]]
env = "cliff"
method = "mc_control"
gamma = [1.0, 0.98, 0.96, 0.94]
epsilon = [0.1, 0.2, 0.3, 0.4, 0.5, 1.0]
episodes = 2500
checkpoints = 1
seeds = 10
"""

LAKES = """
envs.lakes = { size = [8, 128], map_seed = 1, holes = "restart", max_steps = "none", published = "lakes" }
[[experiments]]
env = "lakes"
method = "value_iteration"
gamma = [0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.1]
theta = 1e-10
"""  # noqa: E501


def verdicts(stored):
    [page] = cozma_harris.figures(stored)
    return page.exhibits[0].data.set_index("claim")["verdict"].to_dict()


def test_their_dp_counts_come_out_of_endless_tasks_but_for_the_lake(tmp_path):
    stored = results(tmp_path, COUNTS)
    assert stored.runs["backups"][:5].tolist() == [2_880, 440_256, 39_000, 3_894_000, 3_840]
    assert verdicts(stored) == {
        "DP's samples on cliff": IF_ENDLESS,
        "DP's samples on lake": NO,
        "DP's samples on taxi": IF_ENDLESS,
    }
    assert set(verdicts(results(tmp_path, COUNTS.replace("0.99", "0.9"))).values()) == {NO}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return results(tmp_path_factory.mktemp("grid"), GRID)


def test_the_verdict_on_a_plot_follows_the_numbers(grid, monkeypatch):
    assert verdicts(grid)["MC's success by γ on cliff"] == YES
    monkeypatch.setitem(published.SUCCESS["cliff"], "gamma", [0.73, 0.54, 0.16, 0.06])
    assert verdicts(grid)["MC's success by γ on cliff"] == NO


def test_only_their_cells_of_a_wider_grid_count(grid):
    [page] = cozma_harris.figures(grid)
    ours = page.exhibits[1].data.query("axis == 'gamma'")["ours"]
    theirs = grid.runs.query("epsilon <= 0.5").groupby("gamma")["success"].mean()
    assert ours.tolist() == pytest.approx(theirs.tolist())


def test_their_mean_of_ten_counts_is_compared_with_our_mean(grid, monkeypatch):
    steps = grid.runs.query("gamma == 1 and epsilon == 0.4")["steps"]
    error = steps.std() * (2 / 10) ** 0.5
    for errors, verdict in ((1.9, YES), (-1.9, YES), (2.0, NO), (-2.0, NO)):
        monkeypatch.setitem(published.MC_SAMPLES, "cliff", round(steps.mean() + errors * error))
        assert verdicts(grid)["MC's samples on cliff"] == verdict


def test_few_seeds_or_another_budget_give_no_verdict(tmp_path):
    few = GRID.replace("seeds = 10", "seeds = 2")
    assert set(verdicts(results(tmp_path, few)).values()) == {OPEN}
    [page] = cozma_harris.figures(results(tmp_path, few.replace("2500", "50")))
    assert [exhibit.name for exhibit in page.exhibits] == ["cliff-published-trend"]
    assert "is not theirs" in page.finding


def test_their_two_discounts_need_a_lake_of_the_right_size(tmp_path):
    assert list(verdicts(results(tmp_path, LAKES)).values()) == [SOME_SIZES]
    assert list(verdicts(results(tmp_path, LAKES.replace("128", "16"))).values()) == [NO]


def test_they_are_credited_wherever_their_numbers_appear(grid):
    theirs = [exhibit for exhibit in analysis.report(grid) if "published" in exhibit.topics]
    assert [exhibit.name for exhibit in theirs] == ["published-claims", "cliff-published-trend"]
    assert all("Cozma and Harris" in exhibit.caption for exhibit in theirs)
    assert all(exhibit.credit == [published.CREDIT] for exhibit in theirs)
