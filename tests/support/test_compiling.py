"""Machine code is kept while its source is unchanged, and no longer."""

import os
import subprocess
import sys

import pytest

from rlreport import estimated, td
from rlreport.learning import World, randomness, world
from rlreport.support.jit import compiling
from rlreport.support.jit.compiling import fingerprint

CALLER = """
import callee
from rlreport.support.compiled import compiled

@compiled
def answer():
    return callee.part() + callee.REST

number, stats = answer(), getattr(answer.dispatcher, "stats", None)
print(number, sum(stats.cache_hits.values()) if stats else "plain")
"""
CALLEE = """
from rlreport.support.compiled import compiled
REST = {rest}

@compiled
def part():
    return {part}
"""


@pytest.fixture
def call(tmp_path):
    def call(part=1, rest=10, **variables):
        (tmp_path / "caller.py").write_text(CALLER, encoding="utf-8")
        (tmp_path / "callee.py").write_text(CALLEE.format(part=part, rest=rest), encoding="utf-8")
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.check_output(command, env=variables, text=True).split()

    return call


def test_code_is_reused_until_a_callee_in_another_file_changes(call):
    assert [call(), call(), call(part=2)] == [["11", "0"], ["11", "1"], ["12", "0"]]


def test_a_damaged_file_is_compiled_again(call, tmp_path):
    call()
    for path in (tmp_path / "cache").glob("*/*/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert call() == ["11", "0"]


def test_a_cache_that_cannot_be_written_is_done_without(call, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder should be", encoding="utf-8")
    assert call() == ["11", "0"]


def test_compiling_can_be_turned_off(call):
    assert call(NUMBA_DISABLE_JIT="1") == ["11", "plain"]


def test_a_fingerprint_follows_constants_and_callees_but_not_comments():
    def of(source):
        names = {}
        exec(f"{source}\ndef outer():\n    return inner() + STEP", names)
        return fingerprint(names["outer"])

    first = of("STEP = 1\ndef inner(): return 1")
    assert first == of("# A remark.\nSTEP = 1\ndef inner(): return 1")
    assert first != of("STEP = 2\ndef inner(): return 1")
    assert first != of("STEP = 1\ndef inner(): return 2")


def test_the_same_function_in_a_file_of_another_name_is_compiled_too(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("first", "second"):
        file = tmp_path / f"{name}.py"
        file.write_text(CALLEE.format(part=1, rest=0), encoding="utf-8")
        command = [sys.executable, "-B", "-c", f"import {name}; print({name}.part())"]
        assert subprocess.check_output(command, cwd=tmp_path, env=variables, text=True) == "1\n"
        file.unlink()


def test_a_learners_key_covers_the_helpers_and_forms_that_are_compiled_into_it(monkeypatch):
    def of_q_learning():
        compiling._our_fingerprint.cache_clear()
        return fingerprint((td.q_learning.box, World))

    keys = [of_q_learning()]
    monkeypatch.setattr(estimated, "DEFAULT_MAX_STEPS", 5)
    assert of_q_learning() == keys[0]
    for owner, name, value in [
        (randomness, "_STRIDE", 3),  # only the compiled form of a helper's helper reads it
        (world, "NEVER", 5),  # from a file with no compiled code
        (td.best, "compiled_form", randomness.uniform),
    ]:
        monkeypatch.setattr(owner, name, value)
        keys.append(of_q_learning())
    compiling._our_fingerprint.cache_clear()
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    "start", [["-c", "import rlreport.td"], ["-m", "rlreport", "copy", "sarsa"]]
)
def test_a_numpy_that_is_too_new_is_named_with_what_to_install(start, tmp_path):
    pretend = "import numpy\nnumpy.__version__ = '9.0.0'"
    (tmp_path / "sitecustomize.py").write_text(pretend, encoding="utf-8")
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, *start]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert 'install one that it supports with: pip install "numpy<' in done.stderr.splitlines()[-1]
    assert done.returncode == 1 and (start[0] == "-c" or len(done.stderr.splitlines()) == 1)
