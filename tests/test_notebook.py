"""`rlreport.train` takes a dict, whose functions and classes may exist only in a cell."""

import numpy as np
import pytest

import rlreport
from rlreport import td
from rlreport.errors import InputError
from tests.studies import LAKE, results

CELL = """
import gymnasium
import numpy as np

PRIZE, rng = 10, np.random.default_rng()

class Corridor(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at += int(action)
        return self.at, PRIZE if self.at == 2 else -1, self.at == 2, False, {}

class Once:
    pass

def q_learning(env, gamma, episodes, alpha=0.5):
    assert not hasattr(Once, "used")
    Once.used = True
    Q = np.zeros((3, 2))
    for _ in range(episodes):
        s, done = env.reset()[0], False
        while not done:
            a = rng.integers(2)
            s2, r, ended, cut, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[s2].max() - Q[s, a])
            s, done = s2, ended or cut
        yield Q
"""


def run_cell(source, name="<cell 1>"):
    namespace = {"__name__": "__main__"}
    exec(compile(source, name, "exec"), namespace)
    return namespace


def study(cell, **changes):
    experiment = {"env": "t", "method": [cell["q_learning"], td.q_learning], "gamma": 0.9}
    return {
        "envs": {"t": {"function": cell["Corridor"], "max_steps": 20, "evaluation_episodes": 1}},
        "experiments": [experiment | {"episodes": 30, "seeds": 3} | changes],
    }


def test_a_cells_method_and_task_train_beside_ours_and_an_edit_retrains(tmp_path):
    cell = run_cell(CELL)
    first = rlreport.train(study(cell), 1, folder=tmp_path)
    assert first.runs["method"].tolist() == ["own_q_learning"] * 3 + ["q_learning"] * 3
    assert first.runs["return"].tolist() == [9] * 6
    assert first.runs["steps"][:3].nunique() > 1

    cell["rng"].random()
    again = rlreport.train(study(cell), 1, folder=tmp_path)
    assert again.timings.tolist() == first.timings.tolist()

    cell["PRIZE"] = 20
    assert rlreport.train(study(cell), 1, folder=tmp_path).runs["return"].tolist() == [19] * 6
    edited = run_cell(CELL.replace("+= alpha", "-= alpha"), "<cell 2>")
    assert (rlreport.train(study(edited), 1, folder=tmp_path).runs["return"][:3] < 9).all()


def test_an_error_names_its_line_in_the_cell(tmp_path):
    cell = run_cell(CELL.replace("Q = np.zeros((3, 2))", "1 / 0"))
    with pytest.raises(InputError, match="ZeroDivisionError in a cell, line 25"):
        rlreport.train(study(cell, method=cell["q_learning"]), 1, folder=tmp_path)


def test_python_values_give_the_runs_of_the_same_file(tmp_path):
    experiment = {"env": "lake", "method": "mc_control", "gamma": np.float64(1), "alpha": None}
    experiment |= {"epsilon": np.array([0.1, 0.3]), "episodes": 200, "seeds": np.int64(5)}
    lake = {"map": ("SFF", "FHF", "FFG"), "slippery": True, "max_steps": 30}
    given = rlreport.train({"envs": {"lake": lake}, "experiments": [experiment]}, folder=tmp_path)
    assert given.runs.equals(results(tmp_path / "file", LAKE).runs)


def test_a_policy_may_be_a_lambda(tmp_path):
    experiment = {"env": "t", "method": "policy_evaluation", "gamma": 1}
    experiment["policy"] = lambda model: [2] * model.n_states
    tables = {"envs": {"t": {"map": ["SFG"]}}, "experiments": [experiment]}
    assert rlreport.train(tables, 1, folder=tmp_path).runs["return"].item() == 99


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gama": 1}, "the study, experiment 1: unknown key 'gama'"),
        ({"alpha": lambda n: 1 / n}, "alpha cannot be a function"),
        ({"method": (n for n in [])}, "without calling it"),
        ({"method": lambda env, held=(n for n in []): 0}, "cannot be sent to another process"),
    ],
)
def test_what_a_study_cannot_hold_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        rlreport.train(study(run_cell(CELL), **changes), 1, folder=tmp_path)


def test_a_dict_does_not_replace_the_results_of_a_study_file(tmp_path):
    (tmp_path / "study.toml").write_text(LAKE)
    with pytest.raises(InputError, match="a folder of its own"):
        rlreport.train(study(run_cell(CELL)), folder=tmp_path)
