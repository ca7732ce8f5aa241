"""A user's function is scored on what it meant, and on the task that it was trained on."""

import warnings
from functools import partial

import numpy as np
import pytest

import rlreport
from rlreport import analysis, dp, envs
from rlreport.errors import InputError
from rlreport.study.methods import readings
from rlreport.usercode.tables import Tables
from tests.studies import train, write

PLANNERS = """
import numpy as np

def solve(P, gamma, ends=True):
    V = np.zeros(len(P))
    for _ in range(300):
        Q = np.array([[sum(p * (r + gamma * V[t] * (not (d and ends))) for p, t, r, d in P[s][a])
                       for a in P[s]] for s in P])
        V = Q.max(1)
    return Q, V, Q.argmax(1)

def plan(P, gamma, form):
    Q, V, policy = solve(P, gamma)
    useless = -V  # Greedy on this walks into a hole.
    return eval(form)
"""

FORMS = [
    "useless, policy",
    "policy, useless",
    "policy.astype(float), useless, 300",
    "300, useless, policy.tolist()",
    "np.eye(4)[policy], useless",
    "-Q, useless, lambda s, p=policy: p[s]",
    "dict(enumerate(useless)), dict(enumerate(np.where(Q.any(1), policy, None)))",
    "useless, np.where(Q.any(1), policy, -1)",
    "policy",
    "policy.astype(float), 300",
    "np.eye(4)[policy]",
]
LAKE = 'envs.t = { map = ["SFFF", "FHFH", "FFFH", "HFFG"], max_steps = 30 }\n'
OWN = 'envs.t = { function = "mine.py:Task", max_steps = 20, evaluation_episodes = 4 }\n'


def trained(folder, env, code, method, rest):
    text = f'{env}[[experiments]]\nenv = "t"\nmethod = {method!r}\n{rest}\n'
    train(write(folder, text, mine=code))
    return rlreport.load(folder)


def test_the_policy_that_a_planner_returns_is_the_one_scored(tmp_path):
    rest = f'kind = "planner"\ngamma = 0.9\nform = {[*FORMS, "useless"]!r}'
    runs = trained(tmp_path, LAKE, PLANNERS, "mine.py:plan", rest).runs
    assert runs["return"].tolist()[:-1] == [95] * len(FORMS)
    assert runs["return"].iloc[-1] < 0
    assert runs["error"].isna().tolist() == [False] * 8 + [True] * 3 + [False]


def test_a_policy_alone_is_reported_and_one_that_is_random_is_scored_as_random(tmp_path):
    rest = 'kind = "planner"\ngamma = 0.9\nform = "np.full((16, 4), 0.25)"'
    results = trained(tmp_path, LAKE, PLANNERS, "mine.py:plan", rest)
    assert results.runs["return"].item() == pytest.approx(results.tasks["t"].random_return)
    assert np.isfinite(results.examples[0].arrays["values"]).all()
    assert not any("nan" in e.finding.lower().split() for e in analysis.report(results))


def read_plan_of(result):
    model = envs.frozen_lake(["SFFG"], rewards=(1, 0, 0))
    tables = Tables(len, envs.as_gymnasium(model), None)
    list(tables.follow(lambda: result))
    return [x if x is None else x.tolist() for x in tables.plan(lambda: np.array([1.0, 1, 1, 0]))]


def test_small_whole_numbers_are_values_only_if_they_agree_with_the_exact_ones():
    V, right = [1.0, 1.0, 1.0, 0.0], [2.0, 2.0, 2.0, 0.0]
    assert read_plan_of(V) == [V, None]
    assert read_plan_of([0.0, 0.0, 1.0, 0.0]) == [[0, 0, 1, 0], None]
    assert read_plan_of(right) == [None, right]
    assert read_plan_of([0, 0, 1, 0]) == [None, [0, 0, 1, 0]]
    assert read_plan_of((V, right)) == read_plan_of((right, V)) == [V, right]
    with pytest.raises(InputError, match="could be values or actions"):
        read_plan_of([0.0] * 4)
    with pytest.raises(InputError, match="several policies"):
        read_plan_of(([0.5] * 4, right, [0, 0, 1, 0]))


LEARNERS = """
import numpy as np

def learn(env, gamma, episodes, form, actions=(0, 1, 2, 3), missing=None, epsilon=1.0):
    Q = {}
    def row(s):
        known = Q.get(s, {})
        return known if missing is None else {a: known.get(a, missing) for a in actions}
    for _ in range(episodes):
        s, done = env.reset()[0], False
        while not done:
            explore = np.random.rand() < epsilon or not row(s)
            a = int(np.random.choice(actions)) if explore else max(row(s), key=row(s).get)
            s2, r, ended, cut, _ = env.step(a)
            Q.setdefault(s, {})[a] = r + (0 if ended else gamma * max(row(s2).values(), default=0))
            s, done = s2, ended or cut
    pairs = {(s, a): q for s in Q for a, q in Q[s].items()}
    array = np.zeros((env.observation_space.n, env.action_space.n))
    array[tuple(zip(*pairs))] = list(pairs.values())
    return eval(form)
"""


def learned(folder, env, forms, rest):
    rest = f"gamma = 0.9\nepisodes = 100\nseeds = 3\nform = {forms!r}\n{rest}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*every value of form")
        return trained(folder, env, LEARNERS, "mine.py:learn", rest)


def test_a_dict_of_the_tried_actions_chooses_among_those(tmp_path):
    env = 'envs.t = { map = ["SFF", "FFF", "FFG"], rewards = [-1, -10, -1], max_steps = 20 }\n'
    runs = learned(tmp_path, env, ["Q", "pairs"], "actions = [[1, 2]]").runs
    assert runs["return"].tolist() == [-4] * 6


def test_a_dict_whose_gaps_count_as_zero_is_read_like_an_array(tmp_path):
    env = 'envs.t = { id = "Taxi-v4", max_steps = 30 }\n'
    rest = "actions = [[0, 1, 2, 3, 4, 5]]\nmissing = 0\nepsilon = [0.1, 1.0]"
    results = learned(tmp_path, env, ["pairs", "array"], rest)
    as_dict, as_array = (runs["return"].tolist() for _, runs in results.runs.groupby("form"))
    assert as_dict == as_array


def test_gaps_that_prove_nothing_are_asked_about():
    table, available = np.full((10, 2), -1.0), np.ones((10, 2), bool)
    given = available.copy()
    given[:2, 1] = False
    with pytest.raises(InputError, match="give every action of a state an entry"):
        readings.ignores_gaps(table * given, given, available, 100 * given)


def test_a_square_table_is_read_either_way_round(tmp_path):
    env = 'envs.t = { map = ["SF", "HG"], max_steps = 20 }\n'
    forms = ["array", "array.T", "array.T.tolist()", "{(a, s): q for (s, a), q in pairs.items()}"]
    forms += ["pairs", "array.argmax(1), array"]
    assert learned(tmp_path, env, forms, "").runs["return"].tolist() == [99] * 18


def test_where_every_pair_was_tried_the_late_choices_tell_the_order():
    Q, greedy = np.array([[1.0, 3.0], [0.0, 2.0]]), np.array([[10, 90], [10, 90]])
    assert not readings.is_transposed([Q], [greedy], False)
    assert readings.is_transposed([Q.T], [greedy], False)
    at_random = [np.full((2, 2), 50)]
    with pytest.raises(InputError, match=r"Q\[s, a\] or Q\[a, s\]"):
        readings.is_transposed([Q], at_random, False)
    assert not readings.is_transposed([Q], at_random, True)
    model = envs.forest(2)
    backup, exact = partial(dp.action_values, model, gamma=0.9), dp.solve(model, 0.9).q
    assert [readings.is_transposed([q], at_random, False, backup) for q in (exact, exact.T)] == [
        False,
        True,
    ]


def test_a_sweep_that_reaches_no_code_and_a_short_run_are_pointed_out(tmp_path):
    code = LEARNERS + (
        "def loose(env, **given):\n"
        "    return learn(env, 0.5, 3, 'array', epsilon=given['epsilon'])\n"
    )
    rest = "gamma = [0.1, 0.99]\nalpha = [0.1, 0.9]\nepsilon = [0.2, 1]\nepisodes = 100\nseeds = 2"
    with pytest.warns(UserWarning, match="mine.py:loose") as caught:
        trained(tmp_path, LAKE, code, "mine.py:loose", rest)
    said = " ".join(str(warning.message) for warning in caught)
    assert "every value of gamma" in said and "every value of alpha" in said
    assert "epsilon" not in said
    assert "after 3 of its 100 episodes" in said


BANDIT = (
    LEARNERS
    + """
import gymnasium

NOISE = np.random.default_rng(0)
ARMS, STEPS = None, 0

class Task(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(4)
    arms, steps = None, 0

    def reset(self, seed=None, options=None):
        global ARMS
        super().reset(seed=seed)
        RESET
        return 0, {}

    def step(self, a):
        global STEPS
        STEP
        return 0, float(reward), True, False, {}

def yielding(env, gamma, episodes):
    Q = np.zeros((1, 4))
    for n in range(episodes):
        env.reset()
        Q[0, n % 4] = env.step(n % 4)[1]
        yield Q
"""
)
DRAW = "self.np_random.permutation(4)"
BOTH = ["q_learning", "mine.py:yielding"]
SWEEP = "gamma = 1\nepsilon = 1.0\nalpha = 1.0\nseeds = 3\ncheckpoints = 4\nepisodes = 200"


def on_bandit(folder, reset, step, method=BOTH, rest=SWEEP, more=""):
    code = BANDIT.replace("RESET", reset).replace("STEP\n", f"{step}\n") + more
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*every seed gave")
        return trained(folder, OWN, code, method, rest)


@pytest.mark.parametrize(
    ("reset", "step"),
    [
        (f"if self.arms is None: self.arms = {DRAW}", "reward = self.arms[a]"),
        (f"if seed is not None: self.arms = {DRAW}", "reward = self.arms[a]"),
        (f"if Task.arms is None: Task.arms = {DRAW}", "reward = Task.arms[a]"),
        (f"if ARMS is None: ARMS = {DRAW}", "reward = ARMS[a] + 0 * NOISE.random()"),
    ],
)
def test_a_bandit_is_scored_on_the_arms_that_were_drawn_for_training(tmp_path, reset, step):
    assert on_bandit(tmp_path, reset, step).runs["return"].tolist() == [3] * 6


@pytest.mark.parametrize("count", ["self.steps", "Task.steps", "STEPS"])
def test_a_task_that_changes_is_scored_as_it_stood_at_each_checkpoint(tmp_path, count):
    step = f"{count} += 1; reward = a if {count} <= 102 else 10 - a"
    results = on_bandit(tmp_path, "pass", step)
    assert results.curve(results.runs, "return").tolist() == [[3, 3, 10, 10]] * 6


def test_checkpoints_of_a_changing_task_may_count_steps(tmp_path):
    step = "self.steps += 1; reward = self.steps"
    rest = SWEEP.replace("episodes", "steps")
    results = on_bandit(tmp_path, "pass", step, "q_learning", rest)
    assert results.curve(results.runs, "return").tolist() == [[51, 101, 151, 201]] * 3


def test_a_mere_counter_changes_no_score(tmp_path):
    noisy = "reward = a + self.np_random.normal()"
    plain = on_bandit(tmp_path / "a", "pass", noisy)
    counting = on_bandit(tmp_path / "b", "pass", f"self.steps += 1; {noisy}")
    assert plain.curves["return"].nunique() > 2
    assert counting.curves["return"].tolist() == plain.curves["return"].tolist()


def test_a_counter_in_a_closure_or_in_an_imported_module_is_followed(tmp_path):
    (tmp_path / "bandit.py").write_text(
        BANDIT.replace("RESET", "pass").replace("STEP\n", "STEPS += 1; reward = STEPS\n")
    )
    code = """
import gymnasium, bandit

def Task():
    calls = 0
    def bonus(reward):
        nonlocal calls
        calls += 1
        return reward + 1000 * calls
    return gymnasium.wrappers.TransformReward(bandit.Task(), bonus)
"""
    results = trained(tmp_path, OWN, code, "q_learning", SWEEP)
    assert (results.curve(results.runs, "return") / 1001).tolist() == [[51, 101, 151, 201]] * 3


def test_a_task_that_cannot_be_copied_reports_its_training_return_alone(tmp_path):
    more = "\nCLOCK = (n // 100 for n in range(10**9))\n"
    with pytest.warns(UserWarning, match="cannot be copied"):
        results = on_bandit(tmp_path, "pass", "reward = a + next(CLOCK)", more=more)
    assert results.runs["return"].isna().all()
    assert results.curves["training_return"].notna().all()
    assert "cannot be copied" in results.tasks["t"].no_model
    assert any("training" in exhibit.name for exhibit in analysis.report(results))
