import inspect
import sys

import gymnasium
import numpy as np
import pytest

import rlreport
from rlreport.errors import InputError
from rlreport.usercode import UserCode, explained
from rlreport.usercode.names import role
from tests.usercode import shapes


@pytest.mark.parametrize("reference", shapes.NAMED)
def test_each_shape_learns_the_task_that_it_is_handed_and_passes_the_check(tmp_path, reference):
    shapes.write(tmp_path, reference, shapes.NAMED[reference])
    values = {"gamma": 0.5, "alpha": 1.0, "epsilon": 1.0, "episodes": 150, "seed": 0}
    with UserCode(tmp_path) as code:
        function = code.algorithm(reference)
        names = list(inspect.signature(function).parameters)[1:]
        env = gymnasium.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
        result = function(env, **{name: values[role(name)] for name in names})
        table = list(result)[-1] if inspect.isgeneratorfunction(function) else result
        verdict = rlreport.check(code.algorithm(reference), "q_learning")
    assert np.max(table, axis=1).tolist() == [0.5, 1, 0]
    assert verdict.passed, verdict.message
    assert not (tmp_path / "Q.npy").exists()


def load(tmp_path, code, name="f", file="mine.py"):
    (tmp_path / file).write_text(code)
    with UserCode(tmp_path) as user, explained():
        return user.algorithm(f"{file}:{name}")(None)


def test_what_a_function_needs_is_run_even_below_other_training(tmp_path):
    code = """
def other(env): env.step(0)
other(None)
PRIZES = {}
for i in range(3): PRIZES[i] = i
def fill(): PRIZES[3] = SCALE
SCALE = 7
fill()
open("plot.png", "w")
def f(env): return PRIZES, LATE, SCALE
f(None)
SCALE = 8
if __name__ == "__main__":
    LATE = 1
"""
    assert load(tmp_path, code) == ({0: 0, 1: 1, 2: 2, 3: 7}, 1, 7)
    assert not (tmp_path / "plot.png").exists()


def test_a_global_that_is_only_read_is_not_taken_for_the_table(tmp_path):
    assert load(tmp_path, "Q = [[1, 2]]\ndef f(env): return [sum(Q[0])]") == [3]


def test_an_error_matters_only_where_the_algorithm_needs_the_result(tmp_path):
    assert load(tmp_path, "import absent\nabsent.style()\nx = 1 / 0\ndef f(env): return 1") == 1
    with pytest.raises(InputError, match=r"ZeroDivisionError in mine\.py, line 1"):
        load(tmp_path, "x = 1 / 0\ndef f(env): return x")
    with pytest.raises(InputError, match=r"line 2: No module named 'absent'"):
        load(tmp_path, "from absent import g\ndef f(env): return g()")


def test_a_missing_library_that_only_shows_progress_does_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    code = "import tqdm\ndef f(env):\n  with tqdm.tqdm() as bar: bar.update()\n"
    assert load(tmp_path, code + "  return list(tqdm.tqdm(range(2)))") == [0, 1]
    assert load(tmp_path, code + "  return list(tqdm.trange(1, 3, desc='x'))") == [1, 2]
    assert load(tmp_path, "from tqdm import trange\ndef f(env): return [*trange(2)]") == [0, 1]


def test_an_error_in_a_notebook_names_its_cell(tmp_path):
    with pytest.raises(InputError, match=r"hw\.ipynb, code cell 2, line 3"):
        load(tmp_path, shapes.notebook("x = 1\n", "%cd ..\ndef f(env):\n  {}[x]"), file="hw.ipynb")
    with pytest.raises(InputError, match=r"SyntaxError in hw\.ipynb, code cell 2, line 1"):
        load(tmp_path, shapes.notebook("x = 1", "def f(env:"), file="hw.ipynb")
    with pytest.raises(InputError, match="not a notebook"):
        load(tmp_path, "<html>", file="hw.ipynb")


def test_a_task_or_a_policy_in_a_notebook_gets_the_training_that_it_needs(tmp_path):
    cells = (
        "steps = []\nclass E:\n  def step(self): return 1",
        "steps.append(E().step())",
        "def f(): return steps",
    )
    (tmp_path / "hw.ipynb").write_text(shapes.notebook(*cells))
    with UserCode(tmp_path) as code:
        assert code.function("hw.ipynb:f")() == [1]


def test_a_class_whose_methods_are_unclear_is_refused(tmp_path):
    code = shapes.IMPORTS + shapes.AGENT.replace("choose_action", "ponder")
    with pytest.raises(InputError, match="one method that chooses an action"):
        load(tmp_path, code, "Agent")
