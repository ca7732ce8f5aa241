"""Whatever a user's code looked at must count as an input, and what it made must not."""

import os
import sys

import pytest

from rlreport import usercode


def inputs_of(folder, source):
    (folder / "mine.py").write_text(f"{source}\ndef f(): pass\n")
    with usercode.UserCode(folder) as code:
        code.function("mine.py:f")
    assert usercode.changed(code.inputs, folder) == []
    return code.inputs


def guarded(statement):
    return f"try:\n    {statement}\nexcept (ImportError, OSError, KeyError):\n    pass"


@pytest.mark.parametrize(
    ("source", "made"),
    [
        (guarded("from extra import A"), "extra.py"),
        (guarded("import extra"), "extra/__init__.py"),
        (guarded("import kit.extra"), "kit/extra.py"),
        (guarded("from kit import extra"), "kit/extra.py"),
        (guarded("import importlib; importlib.import_module('ex' + 'tra')"), "extra.py"),
        ("import importlib.util; importlib.util.find_spec('extra')", "extra.py"),
        ("import os; os.path.exists('b.txt')", "b.txt"),
        ("from os.path import isfile; isfile('b.txt')", "b.txt"),
        ("import os; os.path.isdir('maps')", "maps/a.txt"),
        ("import os; os.access('b.txt', os.R_OK)", "b.txt"),
        ("import os; os.path.getsize('kit/__init__.py')", "kit/__init__.py"),
        ("from pathlib import Path; Path(__file__).with_name('b.txt').is_file()", "b.txt"),
        ("from pathlib import Path; Path('b.txt').exists()", "b.txt"),
        ("import glob; glob.glob('*.map')", "a.map"),
    ],
)
def test_a_file_that_was_looked_for_is_an_input(tmp_path, source, made):
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/__init__.py").write_text("")
    inputs = inputs_of(tmp_path, source)
    (tmp_path / made).parent.mkdir(exist_ok=True)
    (tmp_path / made).write_text("A = 2")
    assert usercode.changed(inputs, tmp_path)


def test_a_package_that_is_installed_later_is_an_input(tmp_path, monkeypatch):
    folder, library = tmp_path / "study", tmp_path / "site-packages"
    folder.mkdir()
    (library / "extra-1.0.dist-info").mkdir(parents=True)
    inputs = inputs_of(folder, guarded("import extra"))
    (library / "extra-1.0.dist-info/METADATA").write_text("Name: extra\nVersion: 1.0\n")
    (library / "extra.py").write_text("")
    monkeypatch.syspath_prepend(library)
    assert usercode.changed(inputs, folder) == ["package:extra"]


@pytest.mark.parametrize(
    "source",
    [
        "os.environ.get('SIZE')",
        "os.getenv('SIZE', 3)",
        "'SIZE' in os.environ",
        guarded("os.environ['SIZE']"),
        "os.environ.setdefault('SIZE', '3')",
    ],
)
def test_a_variable_that_was_read_is_an_input_and_its_value_is_not_stored(
    tmp_path, monkeypatch, source
):
    inputs = inputs_of(tmp_path, f"import os\n{source}")
    monkeypatch.setenv("OTHER", "1")
    assert usercode.changed(inputs, tmp_path) == []
    monkeypatch.setenv("SIZE", "secret")
    assert usercode.changed(inputs, tmp_path) == ["variable:SIZE"]
    assert "secret" not in repr(inputs_of(tmp_path, f"import os\n{source}"))


@pytest.mark.parametrize(
    "source",
    [
        "if not os.path.exists('out'): os.makedirs('out')",
        "os.makedirs('out/runs', exist_ok=True)",
        "open('log.txt', 'a' if os.path.exists('log.txt') else 'w').write('line')",
        "os.environ['SIZE'] = '3'; os.environ['SIZE']",
        "import tempfile, shutil; tempfile.gettempdir(); shutil.get_terminal_size()",
    ],
)
def test_what_the_code_made_or_a_library_looked_at_is_no_input(tmp_path, source):
    assert list(inputs_of(tmp_path, f"import os\n{source}")) == ["mine.py"]
    assert "SIZE" not in os.environ


def test_python_is_left_as_it_was(tmp_path):
    before = os.stat, os.path.exists, type(os.environ).__getitem__, list(sys.meta_path)
    inputs_of(tmp_path, "")
    assert before == (os.stat, os.path.exists, type(os.environ).__getitem__, sys.meta_path)
