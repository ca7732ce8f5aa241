import builtins
import io
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from rlreport.errors import InputError, RlreportError
from rlreport.support.files import Output, Swap
from rlreport.support.text import file_stem, slug, to_csv
from tests.studies import ROOT


def publish(root, files, key="key"):
    output = Output(root, "out", "step")
    with output.update(key):
        for name, content in files.items():
            output.write(name, content)


def contents(root):
    files = (path for path in (root / "out").rglob("[!.]*") if path.is_file())
    return {path.relative_to(root / "out").as_posix(): path.read_text() for path in files}


def test_files_that_are_no_longer_made_are_removed_with_their_folders(tmp_path):
    publish(tmp_path, {"a": "1", "old/b": "2"})
    publish(tmp_path, {"a": "3"})
    assert contents(tmp_path) == {"a": "3"}
    assert not (tmp_path / "out/old").exists()


def test_a_users_file_in_the_way_stops_everything(tmp_path):
    publish(tmp_path, {"a": "1"})
    (tmp_path / "out/b").write_text("mine")
    with pytest.raises(InputError, match="b is in the way"):
        publish(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "mine"}


def test_files_are_still_ours_when_the_ledger_is_lost(tmp_path):
    publish(tmp_path, {"a": "1", "b": "1"})
    (tmp_path / "out/.rlreport-step").unlink()
    publish(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2"}


def test_a_ledger_cannot_point_outside_its_folder(tmp_path):
    publish(tmp_path, {"a": "1"})
    (mine := tmp_path / "mine").write_text("mine")
    (tmp_path / "out/.rlreport-step").write_text(f"a\n../mine\n{mine}\n")
    publish(tmp_path, {})
    assert mine.exists()


def test_an_edited_or_missing_file_is_stale(tmp_path):
    publish(tmp_path, {"a": "1"})
    assert Output(tmp_path, "out", "step").is_current("key")
    assert not Output(tmp_path, "out", "step").is_current("another")
    (tmp_path / "out/a").write_text("edited")
    assert not Output(tmp_path, "out", "step").is_current("key")


@pytest.mark.parametrize("damage", ["{}", "[]", "null", '{"key": 1, "files": {"a": 2}}', "\0"])
def test_a_damaged_stamp_only_makes_the_files_stale(tmp_path, damage):
    publish(tmp_path, {"a": "1"})
    (tmp_path / ".rlreport/step.json").write_text(damage)
    assert not Output(tmp_path, "out", "step").is_current("key")
    publish(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2"}


OLD = {"a": "1", "b": "1", "gone/c": "1"}
NEW = {"a": "2", "b": "2", "added/d": "2"}
RENAMES = 8
"""From OLD to NEW, three files and the list are set aside, and three and the list come in."""


def read(root):
    return {n: c.decode() for n, c in Swap(root / "out").read(OLD | NEW).items()}


def before_each_rename(monkeypatch, action):
    rename = Path.replace

    def replace(self, target):
        action(Path(target))
        return rename(self, target)

    monkeypatch.setattr(Path, "replace", replace)


def test_a_reader_gets_the_old_files_until_all_the_new_are_in(tmp_path, monkeypatch):
    publish(tmp_path, OLD)
    seen = []
    before_each_rename(monkeypatch, lambda target: seen.append(read(tmp_path)))
    publish(tmp_path, NEW)
    assert seen == [OLD] * RENAMES
    assert read(tmp_path) == NEW


def test_a_reader_starts_again_if_the_files_change_under_it(tmp_path, monkeypatch):
    publish(tmp_path, OLD)
    read_bytes = Path.read_bytes

    def read_then_publish(self):
        content = read_bytes(self)
        monkeypatch.undo()
        publish(tmp_path, {"a": "22", "b": "22"})
        return content

    monkeypatch.setattr(Path, "read_bytes", read_then_publish)
    assert read(tmp_path) == {"a": "22", "b": "22"}


@pytest.mark.parametrize("held", ["a", "b", "c", "d"])
def test_a_file_that_cannot_be_moved_leaves_all_as_they_were(tmp_path, monkeypatch, held):
    def refuse(target):
        if target.name == held:
            raise PermissionError(13, "Access is denied", str(target))

    publish(tmp_path, OLD)
    monkeypatch.setattr("rlreport.support.files._PATIENCE", 0)
    before_each_rename(monkeypatch, refuse)
    with pytest.raises(RlreportError, match=rf"{held}: Access is denied.*open in another program"):
        publish(tmp_path, NEW, "second")
    assert contents(tmp_path) == OLD
    assert Output(tmp_path, "out", "step").is_current("key")


@pytest.mark.parametrize("action", ["unlink", "read_bytes"])
def test_a_reader_and_a_writer_wait_for_each_other(tmp_path, monkeypatch, action):
    publish(tmp_path, OLD)
    real, refused = getattr(Path, action), []

    def busy_at_first(self):
        if self.name in (".rl-journal", "a") and not refused:
            refused.append(self)
            raise PermissionError(13, "The file is being used by another process")
        return real(self)

    monkeypatch.setattr(Path, action, busy_at_first)
    publish(tmp_path, NEW)
    assert read(tmp_path) == NEW
    assert refused


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows holds an open file in place")
def test_a_file_that_is_really_open_leaves_all_as_they_were(tmp_path):
    publish(tmp_path, OLD)
    with (tmp_path / "out/b").open(), pytest.raises(RlreportError, match="open in another"):
        publish(tmp_path, NEW)
    assert contents(tmp_path) == OLD
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW


@pytest.mark.parametrize("renames", range(RENAMES))
def test_a_kill_while_publishing_leaves_the_old_files_to_read(tmp_path, renames):
    publish(tmp_path, OLD)
    script = f"""
import os, pathlib
from rlreport.support.files import Output
left, rename = {renames}, pathlib.Path.replace
def dying(self, target):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    rename(self, target)
pathlib.Path.replace = dying
output = Output(pathlib.Path({str(tmp_path)!r}), "out", "step")
with output.update("second"):
    for name, content in {NEW}.items():
        output.write(name, content)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 9
    assert read(tmp_path) == OLD
    assert not Output(tmp_path, "out", "step").is_current("second")
    publish(tmp_path, {"a": "3"})
    assert contents(tmp_path) == {"a": "3"}


@pytest.fixture
def case_is_ignored(tmp_path, monkeypatch):
    """As on the disks of Windows and macOS, a name finds a file whatever its letter case."""

    def found(path):
        if isinstance(path, int) or not os.fspath(path).startswith(str(tmp_path) + os.sep):
            return path
        folder, name = os.path.split(path)
        folder = found(folder)
        with suppress(OSError):
            name = next((n for n in os.listdir(folder) if n.lower() == name.lower()), name)  # noqa: PTH208
        return f"{folder}{os.sep}{name}"

    def ignoring_case(function):
        return lambda path, *more, **named: function(found(path), *more, **named)

    for module, name in (
        (os, "stat"),
        (os, "unlink"),
        (os, "mkdir"),
        (io, "open"),
        (builtins, "open"),
    ):
        monkeypatch.setattr(module, name, ignoring_case(getattr(module, name)))


@pytest.mark.parametrize("content", ["same", "new"])
@pytest.mark.parametrize("name", ["Img/plot.png", "img/Plot.png"])
def test_a_rename_by_letter_case_keeps_the_file(tmp_path, case_is_ignored, name, content):
    publish(tmp_path, {"Img/Plot.png": "same"})
    assert (tmp_path / "out" / name).exists()
    publish(tmp_path, {name: content})
    assert contents(tmp_path) == {name: content}


def test_file_names_suit_windows():
    stems = [file_stem(name) for name in ("aux", "com1", "nul", "a" * 200, "a" * 201)]
    assert len(set(stems)) == len(stems)
    assert not {"aux", "com1", "nul"} & set(stems)
    assert max(map(len, stems)) == 80
    assert file_stem("aux-scores") == "aux-scores"


def test_slugs_are_safe_and_keep_other_scripts_apart():
    slugs = [
        slug(name) for name in ("../../x", "湖", "海", "ε = 1", "γ = 1", "a" * 99, "a" * 98, "$")
    ]
    assert len(set(slugs)) == len(slugs)
    assert all(name.isascii() and name.replace("-", "").isalnum() for name in slugs)


def test_csv_guards_text_but_not_numbers():
    table = pd.DataFrame({"=name": ["=1+1", "@a", "-b", "plain"], "x": [-1.5, 0, 1, 2]})
    read = pd.read_csv(io.StringIO(to_csv(table)))
    assert read["'=name"].tolist() == ["'=1+1", "'@a", "'-b", "plain"]
    assert read["x"].tolist() == table["x"].tolist()
