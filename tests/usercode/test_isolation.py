import random
from functools import partial

import numpy as np
import pytest

from rlreport import usercode
from rlreport.errors import RlreportError
from rlreport.support import seeding
from rlreport.usercode import isolation
from tests.usercode import jobs


def call(folder, body, head="", timeout=30, **options):
    (folder / "mine.py").write_text(f"import os, sys, time; {head}\ndef f():\n    {body}\n")
    return isolation.call(partial(jobs.call, "mine.py:f", **options), folder, timeout)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "ZeroDivisionError in mine.py, line 3"),
        ("sys.exit()", "sys.exit was called in mine.py, line 3"),
        ("input()", "EOFError in mine.py, line 3"),
        ("return (", "SyntaxError in mine.py, line 3"),
        ("import rlreport; rlreport.MDP.from_arrays([], [])", r"raised in mine.py, line 3"),
        ("os._exit(3)", "exited with status 3"),
        ("import faulthandler; faulthandler._sigsegv()", "crashed its process in mine.py, line 3"),
    ],
)
def test_a_failure_says_where_and_the_next_job_runs(tmp_path, body, message):
    with pytest.raises(RlreportError, match=message):
        call(tmp_path, body)
    assert call(tmp_path, "print('noise'); return 7")[0] == 7


@pytest.mark.parametrize("body", ["while True: pass", "time.sleep(999)", "sum(range(10**13))"])
def test_a_hang_is_stopped_at_its_line(tmp_path, body):
    with pytest.raises(isolation.HangError, match=r"no progress in mine\.py, line 3"):
        call(tmp_path, body, timeout=1.5)


def test_work_that_makes_progress_may_outlast_the_timeout(tmp_path):
    assert call(tmp_path, "time.sleep(0.1); return 1", timeout=2, times=25)[0] == 1
    (tmp_path / "long.py").write_text(
        "import time\ndef f(steps):\n    for _ in range(25): time.sleep(0.1); steps.append(1)"
    )
    assert isolation.call(partial(jobs.watched, "long.py:f"), tmp_path, 2)[0] is None


def test_inputs_are_what_was_read_and_not_what_was_written(tmp_path):
    folder = tmp_path / "study"
    (folder / "maps").mkdir(parents=True)
    (tmp_path / "common").mkdir()
    (tmp_path / "common/rules.py").write_text("PRIZE = 1")
    (folder / "prize.txt").write_text("2")
    body = (
        "sys.path.append('../common'); import rules, filelock; open('log.txt', 'a').close(); "
        "os.listdir('maps'); return rules.PRIZE + int(open('prize.txt').read())"
    )
    result, inputs = call(folder, body)
    assert result == 3
    assert set(inputs) == {"mine.py", "../common/rules.py", "prize.txt", "maps", "package:filelock"}
    assert usercode.changed(inputs, folder) == []

    (tmp_path / "common/rules.py").write_text("PRIZE = 5")
    (folder / "maps/new.txt").touch()
    assert set(usercode.changed(inputs, folder)) == {"../common/rules.py", "maps"}
    assert call(folder, body)[0] == 7


def test_a_file_that_was_sought_counts_once_it_is_there(tmp_path):
    _, inputs = call(tmp_path, "with suppress(OSError): open('a.txt')", "from contextlib import *")
    (tmp_path / "a.txt").touch()
    assert usercode.changed(inputs, tmp_path) == ["a.txt"]


def test_nothing_passes_from_one_job_to_the_next(tmp_path):
    (tmp_path / "shared.py").write_text("calls = []")
    count = partial(call, tmp_path, "shared.calls.append(1); return len(shared.calls)")
    assert [count("import shared")[0] for _ in range(2)] == [1, 1]


def test_generators_made_without_a_seed_repeat():
    def draws(seed):
        with seeding.seeded(seed):
            rngs = np.random.default_rng(), np.random.default_rng(), random.Random(), random
            return [rng.random() for rng in (*rngs, np.random)]

    assert draws(1) == draws(1)
    assert len({*draws(1), *draws(2)}) == 10
    assert np.random.default_rng().random() != np.random.default_rng().random()
