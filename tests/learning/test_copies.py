"""A copy of a learner is ours until it is edited, and no edit crashes or hangs in silence."""

import runpy
import sys
import traceback
import types

import gymnasium
import numpy as np
import pytest

from rlreport import td
from rlreport.cli.copy import copy, standalone_source
from rlreport.errors import InputError
from rlreport.learning import NotCompiledWarning, comparing, learner, running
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
        ("dedent('')", "from textwrap import dedent\n", "dedent"),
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


def test_a_loop_that_never_steps_is_reported_with_its_line(edited, monkeypatch):
    mine, number = edited("while target > Q[S, A]: Q[S, A] *= 0.5")
    monkeypatch.setattr(comparing, "STUCK_SECONDS", 3)
    with pytest.raises(InputError, match=f"no step for 3 seconds in mine.py, line {number}"):
        mine(bandit(1), 1.0, episodes=1)


def test_a_box_that_stops_stepping_late_in_its_run_is_reported_too(edited, monkeypatch):
    mine, _ = edited("for _ in range(10**9 * (env.steps == 10_001)): Q[S, A] = Q[S, A] / 2 + 1")
    mine(bandit(1), 1.0, steps=1)
    monkeypatch.setattr(comparing, "STUCK_SECONDS", 0.1)
    with pytest.raises(InputError, match=r"mine.py has taken no step .* after 10,001 steps"):
        mine(bandit(1), 1.0, steps=20_000)


def in_python(mine, *args, **settings):
    """The run of a learner with nothing compiled."""
    with pytest.MonkeyPatch.context() as patch, np.errstate(all="ignore"):
        patch.setattr(
            running, "_run_users_box", lambda box, given, _: running._run_in_python(box, given)
        )
        return mine(*args, **settings)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["Q[S, A] += (env.episodes + 1) ** -1 * (target - Q[S, A])"], r"Q\[\d+, \d\] is"),
        (["Q[S, A] = np.full(1, 3, np.uint8)[0] * 100"], "is 44 in Python and 300 in Numba"),
        ([UPDATE, "Q[S, A] += min(1.0, 1 / env.visits[S2, A])"], "Numba ZeroDivisionError"),
        ([UPDATE, "if R == 0: Q[S, A] += (env.steps + 1) ** -2"], "compiling changes"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_box_that_compiling_changes_runs_in_python(edited, lines, reason):
    mine, _ = edited(*lines, top="import numpy as np\n")
    # A first run that is too short to see a reward must not decide the matter.
    with pytest.warns(NotCompiledWarning, match=reason):
        mine(model("FrozenLake8x8-v1"), 0.9, steps=1)
    lake = model("FrozenLake-v1")
    with pytest.warns(NotCompiledWarning, match=reason):
        run = mine(lake, 0.9, steps=2000)
    assert run.q.any() and (run.q == in_python(mine, lake, 0.9, steps=2000).q).all()


def test_a_setting_of_zero_hides_nothing():
    @learner("mine")
    def mine(env, Q, bonus):
        while env.running():
            env.reset()
            env.step(0)
            Q[0, 0] = bonus * (env.steps + 1) ** -1

    assert mine(bandit(1), bonus=0.0, steps=1).q[0, 0] == 0
    with pytest.warns(NotCompiledWarning):
        assert mine(bandit(1), bonus=3.0, steps=1).q[0, 0] == 1.5


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        (["if ended: bonus = 1.0", "Q[S, A] += bonus"], UnboundLocalError),
        (["env.state = 10**11"], IndexError),
    ],
)
def test_an_error_that_only_python_sees_is_raised(edited, lines, kind):
    with pytest.warns(NotCompiledWarning), pytest.raises(kind):
        edited(*lines)[0](model("FrozenLake-v1"), 0.9, steps=100)


def test_a_table_with_too_few_actions_is_an_error_on_any_task(edited):
    mine, _ = edited("epsilon_greedy(env, np.zeros((1, 2)), S, 0.0)", top="import numpy as np\n")
    mine(bandit(1, 2), 1.0, steps=5)
    with pytest.raises(IndexError):
        mine(bandit(1, 2, 3), 1.0, steps=5)


def test_a_late_error_that_python_does_not_see_is_no_error(edited):
    mine, _ = edited("Q[S, A] = min(7.0, 1 / abs(env.visits[S, A] - 10_001))")
    with pytest.warns(NotCompiledWarning, match="only its compiled"), np.errstate(all="ignore"):
        assert mine(bandit(1), 1.0, steps=10_001).q[0, 0] == 7


def test_a_right_box_stays_compiled_whatever_it_draws_or_rounds(edited):
    draws = "beta(1.0, 1.0) + np.random.normal(loc=0.0, scale=1.0) + random.betavariate(2.0, 3.0)"
    top = "import random\nimport numpy as np\nfrom numpy.random import beta\n"
    for line in (f"target += {draws}", "target += np.float32(0.1) * 0.3 + Q[S].mean()"):
        assert edited(line, UPDATE, top=top)[0](model("FrozenLake-v1"), 0.9, steps=50).q.any()


def test_pythons_normal_numbers_are_the_compiled_ones(edited):
    line = "target += random.gauss(1, 2) + random.normalvariate(3, 4)"
    mine, _ = edited(line, UPDATE, top="import random\n")
    expected = in_python(mine, random_mdp(1), 0.9, steps=501).q
    assert mine(random_mdp(1), 0.9, steps=501).q == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("task", [lambda: bandit(1), lambda: gymnasium.make("FrozenLake-v1")])
def test_a_table_must_be_changed_in_place(edited, task):
    with pytest.raises(InputError, match=r"in place, as in Q\[:\] = "):
        edited("Q = Q + 1")[0](task(), 1.0, steps=3)
    mine, _ = edited("Q += 1", "Q = same(Q)", top="def same(table):\n    return table\n")
    assert (mine(task(), 1.0, steps=3).q == 3).all()


@pytest.mark.parametrize(
    ("top", "value"),
    [
        ("import enum\nclass Step(enum.Enum):\n    SIZE = {}\n", "Step.SIZE.value"),
        ("import typing\nclass P(typing.NamedTuple):\n    x: float\np = P({})\n", "p.x"),
        ("import numba\n@numba.njit\ndef f(x={}):\n    return x\n", "f()"),
        ("def f(n):\n    return {} if n < 1 else f(n - 1)\n", "f(S + 2)"),
        ("def make(x):\n    return lambda: x\nf = make({})\n", "f()"),
    ],
)
def test_old_machine_code_never_runs_after_an_edit(edited, top, value):
    for number in (1.0, 5.0):
        mine, _ = edited(f"Q[S, A] = {value}", top=top.format(number))
        assert mine(bandit(0), 1.0, steps=1).q[0, 0] == number


@pytest.mark.parametrize("mark", ["", "@helper"])
def test_a_constant_behind_a_function_of_another_file_is_seen(edited, monkeypatch, mark):
    monkeypatch.setitem(sys.modules, "shaping", shaping := types.ModuleType("shaping"))
    exec(f"from rlreport.learning import helper\n{mark}\ndef bonus(): return BONUS", vars(shaping))
    mine, _ = edited("Q[S, A] = shaping.bonus()", top="import shaping\n")
    for shaping.BONUS in (1.0, 5.0):
        assert mine(bandit(0), 1.0, steps=1).q[0, 0] == shaping.BONUS


def test_an_object_whose_changes_could_go_unseen_is_not_compiled(edited):
    mine, _ = edited("Q[S, A] = SIZES['step']", top="SIZES = {'step': 2.0}\n")
    with pytest.warns(NotCompiledWarning, match="it uses SIZES, a dict"):
        assert mine(bandit(0), 1.0, steps=1).q[0, 0] == 2


def test_each_edit_is_compared_once(edited, monkeypatch):
    edited("Q[S, A] = 11")[0](bandit(0), 1.0, steps=1)
    monkeypatch.setattr(comparing, "_decided", {})  # as in a new process
    monkeypatch.delattr(comparing, "isolation")
    assert edited("Q[S, A] = 11  # a remark")[0](bandit(1, 2), 0.5, episodes=9).q.max() == 11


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
