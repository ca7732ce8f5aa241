"""The real command, in real processes."""

import json
import re
import shutil
import signal
import sys

import numpy as np
import pytest

from rlreport.study.stored import checksum
from tests.studies import LAKE, metrics, run, start, train, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

LONG = LAKE.replace("seeds = 5", "seeds = 500").replace("episodes = 200", "steps = 100_000")
PLANNER = '[[experiments]]\nenv = "lake"\nmethod = "value_iteration"\ngamma = 0.9\n'


def snapshot(folder):
    files = [path for name in ("data", "site") for path in (folder / name).rglob("*")]
    return {path.relative_to(folder): path.read_bytes() for path in files if path.is_file()}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("long"), LONG)
    train(folder, workers=2)
    return metrics(folder)


@pytest.fixture(scope="module")
def reported_once(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("reported") / "mon étude", LAKE + PLANNER)
    assert (folder / "site/index.html").as_uri() in run(folder, "report")
    return folder


@pytest.fixture
def reported(reported_once, tmp_path):
    return shutil.copytree(reported_once, tmp_path / "copy")


def test_new_never_overwrites(tmp_path):
    run(tmp_path, "new", "a b/é")
    file = tmp_path / "a b/é/study.toml"
    assert "In all: 208 runs" in run(file.parent, "report", "--dry-run")
    assert sorted(path.name for path in file.parent.glob("[!.]*")) == ["pages", "study.toml"]
    file.write_text("mine")
    assert "already exists" in run(tmp_path, "new", "a b/é", status=1)
    assert file.read_text() == "mine"
    file.unlink()
    (page := file.parent / "pages/write-up.md").write_text("mine")
    run(tmp_path, "new", "a b/é")
    assert page.read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "advice"),
    [("report", "new DIR"), ("plot", "train"), ("site", "train"), ("serve", "new DIR")],
)
def test_a_step_out_of_turn_says_what_to_run(tmp_path, command, advice):
    assert f"`rlreport {advice}`" in run(tmp_path, command, status=1)
    assert not list(tmp_path.iterdir())


def test_a_second_report_does_nothing(reported_once):
    before = snapshot(reported_once)
    printed = run(reported_once, "report")
    assert all(done in printed for done in ("Trained 0 runs", "Drew 0 figures", "is up to date"))
    assert snapshot(reported_once) == before


def test_a_bad_study_gets_one_line_and_leaves_the_report(reported):
    before = snapshot(reported)
    printed = run(write(reported, LAKE.replace("gamma", "gama")), "report", status=1)
    assert printed.splitlines() == [
        "error: study.toml, line 11, experiment 1: unknown key 'gama'; did you mean 'gamma'?"
    ]
    assert snapshot(reported) == before


def test_a_failed_site_build_leaves_the_last_good_one(reported):
    before = snapshot(reported)
    (reported / "pages").mkdir()
    (reported / "pages/mine.md").write_text('# Mine\n\n{{ figure("absent") }}\n')
    assert "mine.md" in run(reported, "report", status=1)
    assert snapshot(reported) == before


def test_a_false_claim_is_a_warning_unless_strict(reported):
    (reported / "pages").mkdir()
    (reported / "pages/mine.md").write_text("# Mine\n\n{% call claim(1 > 2) %}So.{% endcall %}\n")
    assert "warning: pages/mine.md, line 3" in run(reported, "site")
    assert "warning: pages/mine.md, line 3" in run(reported, "report", "--strict", status=1)


def test_the_site_never_shows_figures_of_an_earlier_training(reported):
    run(write(reported, LAKE.replace("200", "321") + PLANNER), "train")
    run(reported, "site")
    assert "321" in (reported / "site/figures/lake-scores.html").read_text(encoding="utf-8")


def test_a_removed_experiments_files_go_and_the_users_stay(reported):
    mine = [reported / name for name in ("data/figures/mine.svg", "data/notes", "site/CNAME")]
    for file in mine:
        file.write_text("mine")
    assert any("lake-planned" in str(path) for path in snapshot(reported))
    run(write(reported, LAKE), "report")
    assert not any("lake-planned" in str(path) for path in snapshot(reported))
    assert [file.read_text() for file in mine] == ["mine"] * 3


def test_verify_tells_true_results_from_altered_ones(reported):
    assert "11 of 11 stored runs: all match" in run(reported, "verify", "--all")
    file, index_file = (reported / "data/metrics" / name for name in ("curves.npy", "study.json"))
    curves = np.load(file)
    curves[3, 3] += 0.001
    np.save(file, curves)
    assert "curves.npy has been changed" in run(reported, "verify", status=1)
    index = json.loads(index_file.read_bytes())
    index["checksums"]["metrics/curves.npy"] = checksum(file.name, [file.read_bytes()])
    index_file.write_text(json.dumps(index))
    assert "seed 0: the curve of return differs" in run(reported, "verify", "--all", status=1)
    write(reported, LAKE.replace("200", "300") + PLANNER)
    assert "run `rlreport train` first" in run(reported, "verify", status=1)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_killed_run_resumes_to_the_same_results(tmp_path, uninterrupted, name):
    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with start(write(tmp_path, LONG), "train", preexec_fn=hear_interrupts) as process:
        next(line for line in process.stdout if line.startswith("Training"))
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[0]
    assert process.returncode != 0
    assert 0 < train(tmp_path, workers=2) < 1000
    assert metrics(tmp_path) == uninterrupted


@posix
@pytest.mark.parametrize("cached", [False, True], ids=["in the cache", "in the metrics"])
def test_a_full_disk_loses_nothing(reported, uninterrupted, cached):
    def fill_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    if cached:
        train(write(reported, LONG), workers=2)
        train(write(reported, LAKE))
    before = snapshot(reported)
    assert "check the disk" in run(write(reported, LONG), "report", status=1, preexec_fn=fill_disk)
    assert snapshot(reported) == before
    assert train(reported, workers=2) < 1000
    assert metrics(reported) == uninterrupted


def test_two_runs_in_one_folder_take_turns(tmp_path, uninterrupted):
    write(tmp_path, LONG)
    with start(tmp_path, "train") as first, start(tmp_path, "train") as second:
        printed = first.communicate()[0] + second.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0)
    assert sorted(re.findall(r"Trained ([\d,]+) runs", printed)) == ["0", "1,000"]
    assert metrics(tmp_path) == uninterrupted
