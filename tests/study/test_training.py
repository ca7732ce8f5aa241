import json
import sqlite3
from contextlib import closing

import pytest

import rlreport
from rlreport import analysis, envs, montecarlo, scoring
from rlreport.errors import ConvergenceError, InputError
from rlreport.study.methods.builtin import METHODS
from rlreport.study.records import CURVE_COLUMNS
from tests.studies import LAKE, MAP, OWN_ENV, ROOT, metrics, results, train, with_corridor, write


def test_a_stored_run_is_the_python_call_with_the_same_seed(tmp_path):
    row = results(tmp_path, LAKE).runs.query("epsilon == 0.3 and seed == 4").iloc[0]
    lake = envs.frozen_lake(["SFF", "FHF", "FFG"], slippery=True)
    run = montecarlo.control(lake, gamma=1, epsilon=0.3, episodes=200, max_steps=30, seed=4)
    score = scoring.score(lake, run.policy, 30)
    assert row["steps"] == run.steps
    assert row[["success", "return"]].tolist() == pytest.approx(
        [score.success, score.expected_return]
    )


def test_stored_optima_are_the_known_answers(tmp_path):
    text = """
    envs.lake = { id = "FrozenLake-v1" }
    envs.taxi = { id = "Taxi-v4" }
    envs.cards = { id = "Blackjack-v1" }
    experiments = [{ env = ["lake", "taxi", "cards"], method = "solve", gamma = 1 }]
    """
    runs = results(tmp_path, text).runs
    assert runs["optimal_return"].tolist() == pytest.approx([0.744190, 7.93, -0.043113], abs=1e-6)
    assert runs["estimate"].tolist() == pytest.approx([0.823529, 7.93, -0.043113], abs=1e-6)
    assert runs["success"].isna().tolist() == [False, False, True]


def test_every_method_runs_from_a_study_and_is_reported(tmp_path):
    text = LAKE.replace('"mc_control"', str(list(METHODS))) + 'policy = "random"'
    stored = results(tmp_path, text)
    assert set(stored.runs["method"]) == set(METHODS)
    assert stored.runs[["return", "error"]].notna().any(axis=1).all()
    shown = {name for exhibit in analysis.report(stored) for name in exhibit.experiments}
    assert shown == set(stored.experiments)


def test_results_do_not_depend_on_workers_or_on_other_experiments(tmp_path):
    one, two = (with_corridor(tmp_path / name, LAKE + OWN_ENV) for name in "ab")
    train(one, workers=1)
    train(two, workers=2)
    assert metrics(one) == metrics(two)
    alone = results(tmp_path / "c", LAKE.replace("[0.1, 0.3]", "0.3")).runs
    among = rlreport.load(one).runs.query("env == 'lake' and epsilon == 0.3")
    assert alone["return"].tolist() == among["return"].tolist()


def test_only_what_is_new_is_trained(tmp_path):
    assert train(write(tmp_path, LAKE)) == 10
    assert train(tmp_path) == 0
    assert train(write(tmp_path, LAKE.replace("0.3]", "0.3, 0.5]"))) == 5
    assert train(write(tmp_path, LAKE.replace("lake", "pond"))) == 0
    assert set(rlreport.load(tmp_path).runs["env"]) == {"pond"}


def test_editing_a_map_makes_its_runs_stale(tmp_path):
    write(tmp_path, LAKE.replace(MAP, 'map_file = "map.txt"'))
    for rows in ("SF\nFG", "SF\nHG"):
        (tmp_path / "map.txt").write_text(rows)
        assert train(tmp_path) == 10


def test_editing_an_environment_or_its_imports_makes_its_runs_stale(tmp_path):
    assert train(with_corridor(tmp_path)) == 6
    assert train(tmp_path) == 0
    before = rlreport.load(tmp_path).runs
    assert not before["exact"].any()
    assert before["optimal_return"].isna().all()
    (tmp_path / "prize.py").write_text("PRIZE = 1000\n")
    assert train(tmp_path) == 6
    assert rlreport.load(tmp_path).runs["return"].mean() > before["return"].mean() + 900
    file = tmp_path / "corridor.py"
    file.write_text(file.read_text().replace("0.9", "0.9000001"))
    assert train(tmp_path) == 6


def test_a_study_lifts_the_limit_that_gymnasium_adds(tmp_path):
    text = """
    envs.taxi = { id = "Taxi-v4", options = { fickle_passenger = true }, max_steps = 500 }
    experiments = [{ env = "taxi", method = "mc_control", gamma = 1, episodes = 1, seeds = 3 }]
    """
    assert results(tmp_path, text).runs["steps"].max() == 500


def test_the_best_cell_is_chosen_on_one_set_of_seeds_and_reported_on_another(tmp_path):
    runs = results(tmp_path, LAKE + "fresh_seeds = 3").runs
    sweep, fresh = runs.query("stage == 'sweep'"), runs.query("stage == 'fresh'")
    assert set(fresh["epsilon"]) == {sweep.groupby("epsilon")["return"].mean().idxmax()}
    assert len(fresh) == 3
    assert not set(fresh["seed"]) & set(sweep["seed"])


def test_curves_load_as_one_table_that_ends_at_the_final_scores(study_folder):
    stored = rlreport.load(study_folder)
    ends = stored.curves.groupby(["experiment", "stage", "cell", "seed"], sort=False).tail(1)
    learners = stored.runs.dropna(subset="seed")
    assert ends.dropna(subset="seed")["return"].tolist() == pytest.approx(
        learners["return"].tolist()
    )


@pytest.mark.parametrize(
    "damage", ["value = x'00'", "value = zeroblob(length(value))", "value = NULL"]
)
def test_a_damaged_entry_is_trained_again(tmp_path, damage):
    train(write(tmp_path, LAKE))
    before = metrics(tmp_path)
    with closing(sqlite3.connect(tmp_path / ".rlreport/runs.sqlite")) as db, db:
        db.execute(f"UPDATE runs SET {damage} WHERE key LIKE '%-3'")
    (tmp_path / "data/metrics/runs.csv").unlink()
    assert train(tmp_path) == 2
    assert metrics(tmp_path) == before


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"junk" * 99, lambda b: b[: len(b) // 2], lambda b: b[:4096] + bytes(len(b) - 4096)],
)
def test_a_damaged_cache_file_is_replaced(tmp_path, damage):
    train(write(tmp_path, LAKE))
    before, cache = metrics(tmp_path), tmp_path / ".rlreport/runs.sqlite"
    cache.write_bytes(damage(cache.read_bytes()))
    (tmp_path / ".rlreport/train.json").write_text('{"key": ')
    assert train(tmp_path) == 10
    assert metrics(tmp_path) == before


@pytest.mark.parametrize(
    ("extra", "error", "message"),
    [
        ("final_alpha = 0.1", InputError, "experiment 1.*final_alpha"),
        (
            '[envs.forest]\nfunction = "rlreport.envs:forest"\n'
            '[[experiments]]\nenv = "forest"\nmethod = "solve"\ngamma = 1',
            ConvergenceError,
            "'forest solve'.*unbounded",
        ),
    ],
)
def test_a_study_that_fails_leaves_earlier_results_untouched(tmp_path, extra, error, message):
    train(write(tmp_path, LAKE))
    before = metrics(tmp_path)
    with pytest.raises(error, match=message):
        train(write(tmp_path, LAKE + extra))
    assert metrics(tmp_path) == before


def test_results_of_an_unknown_format_are_refused_and_kept(tmp_path):
    train(write(tmp_path, LAKE))
    manifest = tmp_path / "data/manifest.json"
    manifest.write_text(json.dumps({"format": 99}))
    for use in (train, rlreport.load):
        with pytest.raises(InputError, match="format 99"):
            use(tmp_path)
    assert json.loads(manifest.read_text()) == {"format": 99}


def test_the_manual_lists_every_column(study_folder):
    manual = (ROOT / "docs/manual/data.md").read_text(encoding="utf-8")
    settings = (ROOT / "docs/manual/study-file.md").read_text(encoding="utf-8")
    columns = [*rlreport.load(study_folder).runs.columns, *CURVE_COLUMNS]
    assert [column for column in columns if f"`{column}`" not in manual + settings] == []
