from threading import Thread

import pytest

from rlreport.study.training import head_start
from rlreport.study.training.plan import read_plan
from rlreport.support.jit import compiling
from tests.studies import LAKE, write


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """The methods that the other process is given, on a machine with an empty cache."""
    methods = []

    def call_each(jobs, *options):
        methods.extend(job.args[0].method.path for job in jobs)
        return []

    monkeypatch.setattr(compiling.numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(head_start.isolation, "call_each", call_each)
    monkeypatch.setattr(Thread, "start", Thread.run)
    return methods


def test_each_learner_is_compiled_once_and_only_the_first_time(tmp_path, request):
    planner = '[[experiments]]\nenv = "lake"\nmethod = "value_iteration"\ngamma = 0.9\n'
    plan = read_plan(write(tmp_path, LAKE + planner))
    compiled = request.getfixturevalue("compiled")
    head_start.start(plan)
    head_start.start(plan)
    assert compiled == ["montecarlo:control"]
