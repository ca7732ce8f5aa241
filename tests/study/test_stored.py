"""A reader gets one whole training, of today's format or of the one before."""

import codecs
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlreport
from rlreport import pipeline
from rlreport.errors import InputError, RlreportError
from rlreport.study.manifest import FORMAT
from rlreport.study.records import CURVE_COLUMNS, SCORE_COLUMNS
from tests.studies import CORRIDOR, LAKE, OWN_ENV, ROOT, ignore, run, train, write

LONGER = LAKE.replace("episodes = 200", "episodes = 400")
PLANNER = '[[experiments]]\nenv = "lake"\nmethod = "value_iteration"\ngamma = 0.9\n'


def episodes(results):
    """The budget, as each of the stored files has it."""
    return {
        results.runs["episodes"].max(),
        results.curves["episodes"].max(),
        results.examples[0].arrays["checkpoint_episodes"].max(),
        results.examples[0].settings["episodes"],
    }


@pytest.fixture
def trained(tmp_path):
    train(write(tmp_path / "study", LAKE))
    return tmp_path / "study"


def test_loaded_results_outlast_a_retraining_and_do_not_hinder_it(trained):
    unread, read = rlreport.load(trained), rlreport.load(trained)
    assert episodes(read) == {200}
    train(write(trained, LONGER))
    assert episodes(unread) == episodes(read) == {200}
    assert len(unread.timings) == 10
    assert episodes(rlreport.load(trained)) == {400}


def test_a_table_open_in_a_spreadsheet_keeps_the_last_training_whole(trained, monkeypatch):
    rename = Path.replace

    def refusing(self, target):
        if self.name == "runs.csv":
            raise PermissionError(13, "Access is denied")
        return rename(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refusing)
        with pytest.raises(RlreportError, match=r"runs\.csv.*spreadsheet"):
            train(write(trained, LONGER))
    assert episodes(rlreport.load(trained)) == {200}
    assert train(trained) == 0
    assert episodes(rlreport.load(trained)) == {400}


@pytest.mark.parametrize("name", ["runs.csv", "curves.npy", "arrays.npz", "study.json"])
def test_a_file_of_another_training_is_refused_until_train_restores_it(trained, name):
    file = trained / "data/metrics" / name
    older = file.read_bytes()
    train(write(trained, LONGER))
    file.write_bytes(older)
    with pytest.raises(InputError, match="run `rlreport train` to restore it"):
        pipeline.plot(trained, 1, ignore)
    assert train(trained) == 0
    assert episodes(rlreport.load(trained)) == {400}


@pytest.mark.parametrize("name", ["runs.csv", "timings.csv", "curves.npy", "study.json"])
@pytest.mark.parametrize("damage", ["semicolons", "cut short", "emptied", "deleted"])
def test_a_damaged_file_is_named(trained, name, damage):
    file = trained / "data/metrics" / name
    content = file.read_bytes()
    if damage == "deleted":
        file.unlink()
    else:
        forms = {"semicolons": content.replace(b",", b";"), "cut short": content[:99]}
        file.write_bytes(forms.get(damage, b""))
    with pytest.raises(InputError, match="rlreport train") as refusal:
        len(rlreport.load(trained).timings)
    if (name, damage) != ("study.json", "deleted"):
        assert name in str(refusal.value)


def test_line_ends_and_marks_that_git_or_an_editor_add_change_nothing(trained):
    before = rlreport.load(trained)
    for file in (trained / "data").rglob("*.*"):
        if file.suffix in (".csv", ".json"):
            file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    after = rlreport.load(trained)
    pd.testing.assert_frame_equal(after.runs, before.runs)
    pd.testing.assert_series_equal(after.timings, before.timings)


def test_the_versions_are_those_of_the_metrics_whatever_manifest_git_brings(trained):
    (trained / "data/manifest.json").write_text('{"format": 1, "versions": {}}')
    assert rlreport.load(trained).manifest["versions"]["rlreport"] == rlreport.__version__


def test_a_study_trains_from_python_and_shows_as_a_table(tmp_path):
    study = LAKE.replace("A lake", "<b>A lake") + "fresh_seeds = 3\n" + PLANNER
    results = rlreport.train(write(tmp_path, study), workers=1)
    shown = results._repr_html_()
    fresh = results.runs.query("stage == 'fresh'")["success"]
    assert f"<td>{fresh.mean():.4g}</td>" in shown
    assert "<td>3</td>" in shown
    assert all(name in shown for name in results.experiments)
    assert "<b>" not in shown


def sample(folder, number):
    """A study that rlreport 0.1.0 stored in format 1, or that 0.2.0 stored in format 2."""
    with zipfile.ZipFile(ROOT / f"tests/study/format-{number}.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def old(tmp_path):
    return sample(tmp_path, 1)


def test_format_2_opens_with_every_number_that_it_stored(tmp_path):
    results, metrics = rlreport.load(sample(tmp_path, 2)), tmp_path / "data/metrics"
    pd.testing.assert_frame_equal(results.runs, pd.read_csv(metrics / "runs.csv"))
    curves = results.curves[list(CURVE_COLUMNS)]
    np.testing.assert_array_equal(curves, np.load(metrics / "curves.npy"))
    assert (len(results.examples), len(results.timings)) == (4, 14)
    assert results.tasks["lake"].model.layout.cells.shape == (1, 3, 3)
    assert results.tasks["corridor"].no_model and results.site["template"] == ""
    assert [e.own for e in results.experiments.values()] == [False, False, False, True]


def test_the_study_of_0_2_0_trains_to_the_numbers_that_it_stored(tmp_path):
    before = rlreport.load(sample(tmp_path, 2))
    assert train(tmp_path) == 14
    after = rlreport.load(tmp_path)
    pd.testing.assert_frame_equal(*(r.runs.drop(columns="run") for r in (before, after)), rtol=1e-9)
    pd.testing.assert_frame_equal(before.curves, after.curves, rtol=1e-9)


def test_large_curves_are_read_from_a_copy_on_disk_with_the_same_numbers(trained, monkeypatch):
    small = rlreport.load(trained)
    monkeypatch.setattr("rlreport.study.stored.LARGE_CURVES", 0)
    monkeypatch.setattr("rlreport.study.results._RUNS_AT_ONCE", 3)
    large = rlreport.load(trained)
    (trained / "data/metrics/curves.npy").write_bytes(b"changed")
    pd.testing.assert_frame_equal(large.curves, small.curves)
    expected = small.curves["return"].to_numpy().reshape(10, -1)
    np.testing.assert_array_equal(large.curve(large.runs[::-1], "return"), expected[::-1])
    with pytest.raises(InputError, match=r"curves\.npy has been changed"):
        rlreport.load(trained)


def test_format_1_opens_with_every_number_that_it_stored(old):
    results, metrics = rlreport.load(old), old / "data/metrics"
    runs, curves = pd.read_csv(metrics / "runs.csv"), np.load(metrics / "curves.npy")
    pd.testing.assert_frame_equal(results.runs[runs.columns], runs)
    assert set(SCORE_COLUMNS) - set(results.runs) == {"seconds"}
    np.testing.assert_array_equal(results.curves[list(CURVE_COLUMNS[:9])], curves)
    assert results.curves[list(CURVE_COLUMNS[9:])].isna().all(axis=None)
    assert (len(results.examples), len(results.timings)) == (3, 16)
    assert results.tasks["lake"].model.layout.cells.shape == (1, 3, 3)
    assert (results.figures, results.seed_offset, results.site["course"]) == ([], 0, True)
    assert all(experiment.usual_label for experiment in results.experiments.values())


@pytest.mark.parametrize("number", [1, 2])
def test_an_older_release_s_results_make_a_site_and_are_left_as_they_were(tmp_path, number):
    old = sample(tmp_path, number)
    before = {file: file.read_bytes() for file in (old / "data/metrics").iterdir()}
    run(old, "site", "--workers", "1")
    page = (old / "site/figures/lake-scores.html").read_text(encoding="utf-8")
    assert f"rlreport 0.{number}.0" in page
    assert {file: file.read_bytes() for file in before} == before


def test_verify_explains_format_1_and_train_replaces_it(old):
    assert "random streams changed" in run(old, "verify", status=1)
    assert train(old) == 16
    assert json.loads((old / "data/manifest.json").read_bytes())["format"] == FORMAT
    assert "all match" in run(old, "verify")


def test_verify_names_the_release_whose_runs_it_cannot_match(tmp_path):
    study = sample(tmp_path, 2) / "study.toml"
    study.write_bytes(study.read_bytes().replace(b"gamma = ", b"gamma = 0.5 # "))
    assert "made by rlreport 0.2.0" in run(tmp_path, "verify", status=1)


def test_format_1_that_was_left_mixed_is_refused(old):
    file = old / "data/metrics/curves.npy"
    np.save(file, np.load(file) * 2)
    with pytest.raises(InputError, match="another training"):
        pipeline.plot(old, 1, ignore)


def test_format_1_under_a_newer_manifest_is_refused(old, trained):
    shutil.copy(trained / "data/manifest.json", old / "data")
    with pytest.raises(InputError, match="another training"):
        rlreport.load(old)


def test_plot_follows_the_files_that_a_figure_function_read(tmp_path):
    figure = """
from pathlib import Path
from rlreport.analysis import Exhibit

def mine(results):
    words = Path("words.txt").read_text()
    return Exhibit("mine", "Mine", caption=words, data=results.runs, table=[["a"], ["b"]])
"""
    study = 'figures = ["own.py:mine"]\nenvs.lake = { id = "FrozenLake-v1" }\n' + PLANNER
    train(write(tmp_path, study, own=figure))
    for words in ("First words.", "Other words."):
        (tmp_path / "words.txt").write_text(words)
        pipeline.plot(tmp_path, 1, ignore)
        assert words in (tmp_path / "data/report.json").read_text(encoding="utf-8")


def test_train_and_verify_follow_a_file_that_is_read_only_late_in_a_run(tmp_path):
    late = "PRIZE if self.at == 3 else -1"
    corridor = CORRIDOR.replace(late, "self.pay()").replace(
        "    def step(",
        """    steps = 0

    def pay(self):
        self.steps += 1
        return float(open("late.txt").read()) if self.steps == 5_000 else -1

    def step(""",
    )
    study = OWN_ENV.replace("episodes = 50", "steps = 6_000").replace("seeds = 6", "seeds = 1")
    write(tmp_path, study, corridor=corridor, prize="PRIZE = 1")
    (tmp_path / "late.txt").write_text("1")
    assert (train(tmp_path), train(tmp_path)) == (1, 0)
    (tmp_path / "late.txt").write_text("2")
    assert "late.txt has changed" in run(tmp_path, "verify", status=1)
    assert train(tmp_path) == 1
