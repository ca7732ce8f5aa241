from rlreport.study.training import training, workers
from rlreport.study.training.plan import read_plan
from tests.studies import LAKE, write


def test_threads_work_on_different_methods_until_only_one_is_left(tmp_path):
    plan = read_plan(write(tmp_path, LAKE.replace('"mc_control"', '["mc_control", "sarsa"]')))
    mc, sarsa = ([[job] for job in training.sweep_runs(plan, e)] for e in plan.study.experiments)
    waiting = workers._Waiting(mc + sarsa)
    slow, quick = waiting.for_one_thread(), waiting.for_one_thread()
    assert next(slow) == mc[0]
    assert list(quick) == sarsa + mc[1:]
    assert list(slow) == []
