import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import rlreport
from rlreport import analysis, envs, scoring
from rlreport.cli.copy import standalone_source
from rlreport.errors import InputError, RlreportError
from rlreport.learning import NotCompiledWarning
from rlreport.study.methods.builtin import METHODS
from rlreport.study.records import CURVE_COLUMNS
from rlreport.study.training.plan import read_plan
from tests.studies import LAKE, metrics, results, train, with_corridor, write

STUDENTS = Path(__file__).with_name("students.py").read_text(encoding="utf-8")

ENVS = """
envs.lake = { map = ["SFF", "FHF", "FFG"], max_steps = 30 }
envs.ice = { id = "FrozenLake-v1" }
envs.cards = { id = "Blackjack-v1" }
envs.line = { map = ["SFFFFFG"], max_steps = 30 }
envs.walk = { task = "random_walk" }
envs.gambler = { task = "gambler", options = { target = 8 } }
envs.corridor = { function = "corridor.py:make", max_steps = 20 }
"""


def experiment(method, env="lake", rest="gamma = 1\nepisodes = 20\nseeds = 2"):
    return f'\n[[experiments]]\nenv = "{env}"\nmethod = "mine.py:{method}"\n{rest}\n'


def trained(folder, *experiments, code=STUDENTS, workers=1):
    train(write(with_corridor(folder), ENVS + "".join(experiments), mine=code), workers)
    return rlreport.load(folder)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    def named(name, method, env, rest):
        return experiment(method, env, f'name = "{name}"\nseeds = 2\n{rest}')

    short, plan = "gamma = 1\nepisodes = 60\ncheckpoints = 6", 'kind = "planner"\ngamma = 0.99'
    ours = '\n[[experiments]]\nname = "ours"\nenv = "ice"\nmethod = "value_iteration"\n'
    return trained(
        tmp_path_factory.mktemp("students"),
        named("yields", "array_q_learning", "lake", short),
        named("returns", "final_q_learning", "lake", short),
        named("late", "late_q_learning", "lake", short + '\nchoose_by = "mean_return"'),
        named("filled", "late_q_learning", "lake", short + "\nin_place = true"),
        named("half", "final_q_learning", "lake", "gamma = 1\nepisodes = 10"),
        named("no model", "array_q_learning", "corridor", short),
        named("dict", "dict_monte_carlo", "cards", "num_episodes = 3000\neps = [0.1, 0.3]"),
        named(
            "endless", "endless_sarsa", "gambler", "gamma = 1\nsteps = 500\nrates = [[0.5, 0.2]]"
        ),
        named("cut", "array_q_learning", "line", short + "\nmax_steps = 2"),
        named(
            "td",
            "td_zero",
            "walk",
            'kind = "prediction"\npolicy = "random"\ngamma = 1\nepisodes = 1000',
        ),
        named("sweeps", "value_iteration", "ice", plan),
        named("bare", "q_iteration", "ice", plan + "\niterations = [1, 600]"),
        named("evaluates", "evaluation", "ice", plan + '\npolicy = "random"'),
        ours + "gamma = 0.99\ntheta = 1e-10",
    )


def runs(stored, name):
    return stored.runs[stored.runs["experiment"] == name]


def example(stored, name):
    return next(e for e in stored.examples if e.experiment == name).arrays


def test_a_generator_gets_the_curve_that_shorter_runs_would_end_on(stored):
    curve = stored.curve(runs(stored, "yields"), "return")
    assert curve[:, 0].tolist() == runs(stored, "half")["return"].tolist()
    assert stored.curve(runs(stored, "yields"), "steps")[:, 0].tolist() == list(
        runs(stored, "half")["steps"]
    )
    assert curve[:, -1].tolist() == runs(stored, "returns")["return"].tolist() == [97, 97]
    assert stored.curve(runs(stored, "yields"), "episodes")[0].tolist() == [10, 20, 30, 40, 50, 60]


def test_a_function_that_only_returns_gets_the_curves_of_the_same_one_that_yields(stored):
    for column in CURVE_COLUMNS:
        final, whole = (stored.curve(runs(stored, n), column) for n in ("returns", "yields"))
        np.testing.assert_array_equal(final, whole)
    assert not stored.experiments["returns"].properties


@pytest.mark.parametrize("name", ["late", "filled"])
def test_a_table_that_is_made_at_the_end_gets_final_scores_and_training_returns(stored, name):
    final, whole = runs(stored, name), runs(stored, "yields")
    assert stored.experiments[name].properties == {"final_only": True}
    assert stored.experiments[name].choose_by == "return"
    assert np.isnan(stored.curve(final, "return")[:, :-1]).all()
    assert final[["mean_return", "solved_steps"]].isna().all(axis=None)
    for column in ("training_return", "episode_length"):
        assert stored.curve(final, column).tolist() == stored.curve(whole, column).tolist()
    lengths = stored.curve(final, "episode_length").sum(axis=1) * 10
    assert lengths.tolist() == pytest.approx(final["steps"].tolist())


def test_a_dict_keyed_by_blackjacks_tuples_is_scored_exactly_and_its_names_are_settings(stored):
    found = runs(stored, "dict")
    assert stored.experiments["dict"].axes == {"epsilon": [0.1, 0.3]}
    assert set(found["episodes"]) == {3000} and set(found["gamma"]) == {1}
    assert found["return"].nunique() == 4
    assert (found["return"] > stored.tasks["cards"].random_return + 0.15).all()
    exact = scoring.score(envs.blackjack(), example(stored, "dict")["policy"], 1000)
    assert found[found["best"]]["return"].iloc[0] == pytest.approx(exact.expected_return)


def test_a_generator_with_no_budget_of_its_own_is_stopped_at_the_studys(stored):
    assert set(runs(stored, "endless")["steps"]) == {500}
    assert runs(stored, "endless")["episodes"].nunique() == 2
    arrays, available = example(stored, "endless"), stored.tasks["gambler"].model.available
    assert not available.all()
    assert np.array_equal(np.isneginf(arrays["q"]), ~available)
    assert available[np.arange(len(available)), arrays["policy"]].all()


def test_an_experiments_max_steps_cuts_a_users_training_episodes(stored):
    assert runs(stored, "cut")[["steps", "cut"]].to_numpy().tolist() == [[120, 1]] * 2


def test_a_users_learner_runs_on_an_environment_with_no_model(stored):
    assert not runs(stored, "no model")["exact"].any()
    assert (runs(stored, "no model")["return"] > 5).all()


def test_a_predictor_is_held_against_the_exact_values(stored):
    assert runs(stored, "td")["truth"].tolist() == pytest.approx([0.5, 0.5])
    assert (runs(stored, "td")["error"] < 0.1).all()


def test_a_planner_gets_the_scores_and_residuals_of_the_same_algorithm_of_ours(stored):
    theirs, ours = runs(stored, "sweeps"), runs(stored, "ours")
    columns = ["return", "sweeps", "estimate", "agreement"]
    assert theirs[columns].iloc[0].tolist() == pytest.approx(ours[columns].iloc[0].tolist())
    assert theirs["estimate"].item() == pytest.approx(0.542026, abs=1e-6)
    assert stored.curve(theirs, "residual")[0, 0] == stored.curve(ours, "residual")[0, 0]


def test_a_planner_may_take_the_bare_table_and_a_parameter_named_like_a_column(stored):
    rough, close = (row for _, row in runs(stored, "bare").iterrows())
    assert (rough["own_iterations"], close["own_iterations"]) == (1, 600)
    assert rough["error"] > 0.5 and close["error"] < 1e-6 and close["best"]


def test_a_users_policy_evaluation_scores_the_policy_given(stored):
    [(_, row)] = runs(stored, "evaluates").iterrows()
    assert row["return"] == pytest.approx(0.013940, abs=1e-6)
    assert row["error"] < 1e-9


def test_users_methods_are_reported_without_their_file(stored):
    (stored.folder / "mine.py").unlink()
    again = rlreport.load(stored.folder)
    assert again.experiments["yields"].usual_label == "mine.py:array_q_learning"
    shown = {name for exhibit in analysis.report(again) for name in exhibit.experiments}
    assert shown == set(again.experiments)


def test_runs_repeat_on_any_number_of_workers_and_follow_what_the_code_reads(tmp_path):
    code = STUDENTS.replace("    rng, n =", '    eps = float(open("eps.txt").read())\n    rng, n =')
    text = experiment("dict_monte_carlo", rest="episodes = 30\nseeds = 3")
    for workers, folder in enumerate([tmp_path / "a", tmp_path / "b"], 1):
        folder.mkdir()
        (folder / "eps.txt").write_text("0.2")
        trained(folder, text, code=code, workers=workers)
    assert metrics(tmp_path / "a") == metrics(folder)
    assert train(folder) == 0
    (folder / "eps.txt").write_text("0.9")
    assert train(folder) == 3
    (folder / "mine.py").write_text(code.replace("G = 0", "G = 1"))
    assert train(folder) == 3


def copied(folder, old="", new=""):
    source = standalone_source(METHODS["q_learning"].function, "q_learning")
    assert old in source
    methods = '["mine.py:q_learning", "q_learning"]'
    train(write(folder, LAKE.replace('"mc_control"', methods), mine=source.replace(old, new)))
    return rlreport.load(folder)


def test_a_copied_learner_gives_the_same_runs_as_ours(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", NotCompiledWarning)
        stored = copied(tmp_path)
    mine, ours = (
        part[list(CURVE_COLUMNS)].to_numpy()
        for _, part in stored.curves.groupby("method", observed=True)
    )
    assert np.array_equal(mine, ours, equal_nan=True)
    assert [e.own for e in stored.experiments.values()] == [True, False]


def test_a_copy_may_gain_an_option_and_a_setting_that_is_named_like_a_column(tmp_path):
    source = standalone_source(METHODS["sarsa_lambda"].function, "sarsa_lambda")
    source = source.replace('"accumulating"]', '"accumulating", "dutch"]')
    text = LAKE.replace("mc_control", "mine.py:sarsa_lambda") + 'traces = "Dutch"\ncut = [0.1, 0.9]'
    runs = results(write(tmp_path, "", mine=source.replace("trace_decay", "cut")), text).runs
    assert set(runs["traces"]) == {"dutch"}
    assert runs.groupby("own_cut")["steps"].sum().nunique() == 2
    with pytest.raises(InputError, match=r"line 15.*did you mean 'dutch'"):
        read_plan(write(tmp_path, text.replace("Dutch", "duch")))


def test_a_copy_that_cannot_be_compiled_runs_and_says_so_once(tmp_path):
    with pytest.warns(NotCompiledWarning, match=r"line \d+ of mine\.py") as caught:
        stored = copied(tmp_path, "    while env.running", "    import json\n    while env.running")
    assert len(caught) == 1
    assert len(stored.runs) == 20


def test_an_error_in_a_copy_names_its_line(tmp_path):
    with pytest.raises(RlreportError, match=r"IndexError in mine\.py, line \d+"):
        copied(tmp_path, "Q[S, A] +=", "Q[S + 99, A] +=")
    assert list(rlreport.load(tmp_path).experiments) == ["lake q_learning"]


CLOCK = "time.now = getattr(time, 'now', 0) + 1; env.action_space.seed(time.now)"

FAULTY = """\
import time
import numpy as np

def learn(env, gamma, episodes):
    Q = np.zeros((9, 4))
    for _ in range(episodes):
        env.reset()
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
    return Q
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pass", "1 / 0", r"ZeroDivisionError in mine\.py, line 9"),
        ("pass", "raise SystemExit", r"sys\.exit.* in mine\.py, line 9"),
        ("pass", "time.sleep(99)", r"no progress in mine\.py, line 9"),
        ("(episodes)", "(episodes + 1)", r"budget of 20 episodes .*mine\.py, line 8"),
        ("env.action_space.sample())[2:4]", "0)[2:3]", r"cut at 30 steps.*mine\.py, line 8"),
        ("env.reset()", "pass", r"before the first reset.*mine\.py, line 8"),
        ("(9, 4)", "(4, 9)", r"returned in mine\.py, line 4: .*shape \(4, 9\).*\(9, 4\)"),
        ("return Q", "return Q.max(axis=1)", "Q needs one for each action"),
        ("return Q", "print(Q)", "it is None"),
        ("return Q", "return Q + np.nan", "holds nan"),
        ("pass", "yield Q[0]", r"yielded in mine\.py, line 9"),
        ("(episodes)", "(0)", "never called env.step"),
        ("pass", CLOCK, "two runs from seed 0"),
    ],
)
def test_a_faulty_function_is_named_and_the_other_results_are_stored(tmp_path, old, new, message):
    rest = "gamma = 1\nepisodes = 20\nseeds = 2"
    code = FAULTY.replace(old, new)
    if "sleep" in new:
        rest += "\ntimeout = 3"
    with pytest.raises(RlreportError, match=f"'lake mine.py:learn'.*{message}"):
        train(write(tmp_path, LAKE + experiment("learn", rest=rest), mine=code))
    assert list(rlreport.load(tmp_path).experiments) == ["lake mc_control"]


AGENT = """
import numpy as np

class Agent:
    def __init__(self, n_states, n_actions, gamma, lr=0.5):
        self.Q, self.gamma, self.lr = np.zeros((n_states, n_actions)), gamma, lr

    def act(self, state):
        return np.random.randint(4)

    def update(self, state, action, reward, next_state, terminated):
        target = reward + self.gamma * self.Q[next_state].max() * (not terminated)
        self.Q[state, action] += self.lr * (target - self.Q[state, action])
"""


def test_a_method_may_be_an_agent_class_or_a_function_in_a_notebook(tmp_path):
    sources = ["%matplotlib inline", STUDENTS, "array_q_learning(undefined, 1, 10**9)"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    (tmp_path / "hw.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    methods = '["agent.py:Agent", "hw.ipynb:array_q_learning", "mine.py:array_q_learning"]'
    text = experiment("learn", rest="gamma = 0.9\nalpha = [0.5, 1]\nepisodes = 100\nseeds = 2")
    text = ENVS + text.replace('"mine.py:learn"', methods)
    train(write(tmp_path, text, agent=AGENT, mine=STUDENTS))
    found = rlreport.load(tmp_path)
    agent, notebook, file = (
        found.curve(part, "return") for _, part in found.runs.groupby("method")
    )
    assert notebook.tolist() == file.tolist()
    assert np.isfinite(agent).all() and agent[:, -1].tolist() == [97] * 4


@pytest.mark.parametrize(
    ("signature", "rest", "message"),
    [
        ("env, gamma, episodes, decay", "episodes = 5", "needs decay"),
        ("env, gamma, episodes", "episodes = 5\ndecay = 1", "takes no decay; it takes gamma"),
        ("env, gamma, episodes, decay=1", "episodes = 5\ndecy = 1", "did you mean 'decay'"),
        ("env, gamma, episodes", "steps = 5", "counts episodes"),
        ("env, gamma", "", "needs a budget"),
        ("env, gamma", "episodes = [5, 6]", "episodes.* cannot be an axis"),
        ("env, gamma, n_episodes", "episodes = 5\nn_episodes = 5", "episodes is given twice"),
        ("env, gamma, N", 'parameters = { episodes = "M" }', "unknown parameter 'M'"),
        ("env, episodes, y=0.5", 'episodes = 5\nparameters = { gama = "y" }', "mean 'gamma'"),
        ("env, gamma, episodes, at=0", "episodes = 5\nat = 2020-01-01", "a date"),
        ("", "episodes = 5", "a parameter for its environment"),
        ("env, gamma, episodes:", "episodes = 5", r"SyntaxError in mine\.py, line 1"),
    ],
)
def test_settings_that_do_not_fit_a_function_are_refused(tmp_path, signature, rest, message):
    text = ENVS + experiment("learn", rest=f"gamma = 1\n{rest}")
    with pytest.raises(InputError, match=f"study.toml, line .*{message}"):
        read_plan(write(tmp_path, text, mine=f"def learn({signature}):\n    pass\n"))


def test_one_table_serves_a_users_names_and_ours(tmp_path):
    text = LAKE.replace('"mc_control"', '["mine.py:learn", "sarsa"]') + (
        'alpha = 0.3\nparameters = { Gamma = "y" }\nsettings = { label = ["a", "b"] }'
    )
    code = "def learn(world, y, n_episodes, learning_rate, eps, label, seed, steps=9): pass"
    mine, ours = read_plan(write(tmp_path, text, mine=code)).study.experiments
    assert mine.axes == ours.axes | {"label": ["a", "b"]}
    assert mine.settings == {
        "gamma": 1,
        "alpha": 0.3,
        "episodes": 200,
        "steps": None,
        "own_steps": 9,
    }


def test_a_planners_optional_policy_is_not_one_to_evaluate(tmp_path):
    text = ENVS + experiment("plan", rest='kind = "planner"')
    code = "def plan(env, gamma=0.9, policy=None): pass"
    [planner] = read_plan(write(tmp_path, text, mine=code)).study.experiments
    assert planner.settings == {"gamma": 0.9, "own_policy": None}


def test_a_students_own_global_seed_does_not_make_the_runs_alike(tmp_path):
    start = "    Q = np.zeros((env.observation_space.n, env.action_space.n))\n"
    code = STUDENTS.replace(start, f"    np.random.seed(0)\n    env.action_space.seed(0)\n{start}")
    assert code != STUDENTS
    rest = "gamma = 1\nepisodes = 30\nseeds = 4"
    found = trained(tmp_path, experiment("array_q_learning", rest=rest), code=code)
    assert found.runs["steps"].nunique() > 2


def test_a_generator_with_a_fixed_seed_is_pointed_out(tmp_path):
    code = STUDENTS.replace("np.random.default_rng()", "np.random.default_rng(42)")
    with pytest.warns(UserWarning, match="every seed gave the same results"):
        trained(tmp_path, experiment("dict_monte_carlo"), code=code)


def test_a_function_that_expects_probabilities_is_told_that_it_got_actions(tmp_path):
    code = "def plan(env, policy, gamma):\n    return [sum(row) for row in policy]\n"
    rest = 'kind = "planner"\ngamma = 0.9\npolicy = "optimal"'
    with pytest.raises(InputError, match=r"line 2: .* holds an action for each state"):
        trained(tmp_path, experiment("plan", rest=rest), code=code)


def test_a_missing_attribute_of_the_environment_is_explained(tmp_path):
    code = "def learn(env, gamma, episodes):\n    return env.unwrapped.width\n"
    with pytest.raises(InputError, match=r"line 2: .*'width'.*samples the task's model"):
        trained(tmp_path, experiment("learn"), code=code)
