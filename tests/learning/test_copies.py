"""A copy of a learner is ours until it is edited, and no edit crashes or hangs in silence."""

import os
import runpy
import subprocess
import sys
import traceback

import gymnasium
import numpy as np
import pytest

from rlreport import td
from rlreport.cli.copy import copy
from rlreport.errors import InputError
from rlreport.learning import NotCompiledWarning, learner
from rlreport.learning.copying import standalone_source
from rlreport.study.methods.builtin import METHODS
from tests.learning.tasks import bandit, model, random_mdp

pytestmark = pytest.mark.filterwarnings("error::rlreport.learning.NotCompiledWarning")

UPDATE = "Q[S, A] += alpha * (target - Q[S, A])"
NAMES = [name for name, method in METHODS.items() if method.kind != "planner"]


@pytest.fixture
def edited(tmp_path):
    """Q-learning with other lines in place of its update, and the number of the first of them."""

    def edited(*lines, top=""):
        source = top + standalone_source(td.q_learning, "mine")
        number = source[: source.index(UPDATE)].count("\n") + 1
        path = tmp_path / "mine.py"
        path.write_text(source.replace(UPDATE, "\n            ".join(lines)), encoding="utf-8")
        return runpy.run_path(str(path))["mine"], number

    return edited


@pytest.mark.parametrize("name", NAMES)
def test_an_unchanged_copy_gives_our_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy(name)
    mine, ours = runpy.run_path(f"{name}.py")[name], METHODS[name].function
    settings = {"gamma": 0.9, "steps": 3000, "seed": 5}
    if ours.kind == "prediction":
        settings["policy"] = np.full((5, 3), 1 / 3)
    assert (mine(random_mdp(1), **settings).q == ours(random_mdp(1), **settings).q).all()
    assert (mine.kind, mine.label) == (ours.kind, f"my {ours.label}")


def test_nothing_is_overwritten_and_a_planner_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sarsa.py").write_text("mine", encoding="utf-8")
    for name, message in [("SARSA", "already exists"), ("solve", "planner"), ("sarsaa", "'sarsa'")]:
        with pytest.raises(InputError, match=message):
            copy(name)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["mine"]


def test_an_edit_may_allocate_and_call_helpers_and_numpys_generator(edited):
    top = """import numpy as np
def noisy(x):
    return x + np.zeros(2)[1] + np.random.random()
"""
    mine, _ = edited("Q[S, A] = noisy(target)", top=top)
    first, other, again = (mine(bandit(5), 1.0, episodes=2, seed=s).q[0, 0] for s in (1, 2, 1))
    assert 5 < first < 6 and first == again != other


def test_a_constant_that_changes_between_runs_is_seen(edited):
    mine, _ = edited("Q[S, A] = shift(R)", top="STEP = 1\ndef shift(x):\n    return x + STEP\n")
    before = mine(bandit(5), 1.0, episodes=1).q[0, 0]
    mine.box.__globals__["STEP"] = 2
    assert (before, mine(bandit(5), 1.0, episodes=1).q[0, 0]) == (6, 7)


@pytest.mark.parametrize(
    ("line", "top", "message"),
    [
        ("json.dumps(1)", "import json\n", "dumps"),
        ("dedent('')", "from textwrap import dedent\n", "put @helper"),
        ("import json", "", "opcode|import"),
    ],
)
def test_what_cannot_be_compiled_runs_in_python_and_says_where(edited, line, top, message):
    mine, number = edited(line, UPDATE, top=top)
    with pytest.warns(NotCompiledWarning, match=rf"slower.*line {number} of mine.py.*({message})"):
        run = mine(model("FrozenLake-v1"), 0.9, steps=3000, initial=1)
    assert (run.q == td.q_learning(model("FrozenLake-v1"), 0.9, steps=3000, initial=1).q).all()


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("Q[S + 10**9, A] = 1", IndexError),
        ("best(Q, S + 10**9)", IndexError),
        ("env.step(0)", InputError),
    ],
)
def test_an_error_in_compiled_code_has_its_line(edited, line, kind):
    mine, number = edited(line)
    with pytest.raises(kind) as caught:
        mine(bandit(1, 2), 1.0, episodes=3)
    frames = traceback.extract_tb(caught.tb)
    assert [frame.lineno for frame in frames if frame.filename.endswith("mine.py")] == [number]


def test_a_loop_that_never_steps_is_reported(edited, tmp_path):
    edited("while target > Q[S, A]:", "    Q[S, A] *= 0.5")
    script = """
from rlreport import MDP
from rlreport.learning import running
from mine import mine
running.PATIENCE = 0.2
mine(MDP.from_arrays([[[1.0]]], [[1.0]]), 1.0, episodes=1)
"""
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "mine in mine.py has taken no step for 0.2 seconds, after 1 steps" in result.stderr


def test_a_box_must_keep_to_the_budget():
    @learner("greedy for episodes")
    def for_ever(env, Q):
        while True:
            env.reset()
            env.step(0)

    with pytest.raises(InputError, match=r"once in each `while env.running"):
        for_ever(gymnasium.make("FrozenLake-v1"), episodes=3)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        (lambda Q, env: None, "must begin with env"),
        (lambda env, gamma: None, "include Q or V"),
        (lambda env, Q, episodes=5: None, "cannot take episodes"),
        (lambda env, Q, **more: None, r"cannot take \*\*more"),
    ],
)
def test_a_function_that_is_no_box_is_refused(box, message):
    with pytest.raises(InputError, match=message):
        learner("mine")(box)
