"""Over small random studies, the generated text speaks only of runs and values that exist.

What is true is worked out here from `runs.csv` alone.
"""

import json
import math
import random
import re

import pytest

from rlreport import analysis
from tests.studies import results

ENVS = """
envs.ice = { title = "Ice", map = ["SF", "FG"], slippery = true, max_steps = 8 }
envs.path = { title = "Path", map = ["SFFG"], max_steps = 8 }
envs.wood = { title = "Wood", task = "forest", max_steps = 5 }
envs.trap = { title = "Trap", map = ["SH", "HG"], max_steps = 8 }
"""

TASKS = {"ice": "Ice", "path": "Path", "wood": "Wood", "trap": "Trap"}

LABELS = {
    "value_iteration": "value iteration",
    "policy_iteration": "policy iteration",
    "sarsa": "SARSA",
    "q_learning": "Q-learning",
    "mc_control": "MC control",
    "td_prediction": "TD",
}


def random_experiment(rng, name):
    method = rng.choice(list(LABELS))
    keys = {"name": name, "env": rng.sample(list(TASKS), rng.randint(1, 2)), "method": method}
    choices = {"gamma": [0.9, [0.5, 0.9]], "show": [None, None, None, "nothing"]}
    if method.endswith("iteration"):
        choices["theta"] = [None, 0.5, [0.5, 1e-6]]
    else:
        keys |= rng.choice([{"episodes": 12}, {"episodes": 12}, {"steps": 60}])
        choices |= {"seeds": [1, 2, 7], "checkpoints": [1, 3], "fresh_seeds": [None, 3]}
        choices |= {"alpha": [0.5, [0.1, 1.0]], "compare": [None, None, "Race"]}
    if method == "td_prediction":
        keys["policy"] = "random"
    elif "seeds" in choices:
        choices |= {
            "epsilon": [0.5, [0.1, 0.9]],
            "choose_by": [None, "mean_return", "solved_steps"],
        }
        choices |= {"final_epsilon": [None, 0.05], "epsilon_decay": [None, None, ["none", 0.5]]}
        choices["show"] += ["convergence"]
    keys |= {key: rng.choice(values) for key, values in choices.items()}
    if rng.random() < 0.5 and "epsilon" in keys:  # A grid, and a hidden cell outside it.
        keys |= {"gamma": [0, 1e-30], "epsilon": [0.1, 0.2], "choose_by": None, "compare": None}
        keys |= {"env": "path", "show": None, "seeds": 7}
        outside = {"name": f"{name} wider", "gamma": 0.95, "epsilon": 1, "show": "nothing"}
        return as_toml(keys) + as_toml(keys | outside | {"fresh_seeds": None})
    return as_toml(keys)


def as_toml(keys):
    lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None)
    return "\n[[experiments]]\n" + "\n".join(lines)


@pytest.fixture(scope="module", params=range(12))
def study(request, tmp_path_factory):
    rng = random.Random(request.param)
    text = ENVS + "".join(random_experiment(rng, f"e{n}") for n in range(rng.randint(3, 7)))
    stored = results(tmp_path_factory.mktemp("random"), text)
    report = analysis.report(stored)
    return stored, [*report, *map(report.__getitem__, report.on_request)]


def prose(exhibit):
    return " ".join([exhibit.title, exhibit.finding, exhibit.caption, exhibit.method])


def behind(stored, exhibit):
    return stored.runs[stored.runs["experiment"].isin(exhibit.experiments)]


def test_no_label_shows_an_unset_setting_and_no_sentence_a_missing_value(study):
    stored, exhibits = study
    for exhibit in exhibits:
        labels = [*exhibit.data.select_dtypes(exclude="number").stack().dropna().unique()]
        cells = [cell for row in exhibit.table for cell in row]
        text = "\n".join([prose(exhibit), *cells, *map(str, labels), *exhibit.provenance.values()])
        assert not re.search(r"[={,] ?none|\b(None|nan|inf)\b|\(\)", text), exhibit.name
        assert "–" not in prose(exhibit), exhibit.name
        if behind(stored, exhibit).reindex(columns=["theta"])["theta"].notna().all():
            assert "tol =" not in text, exhibit.name


def test_a_sentence_names_only_the_methods_tasks_seeds_and_budgets_behind_it(study):
    stored, exhibits = study
    for exhibit in exhibits:
        runs, text = behind(stored, exhibit), prose(exhibit)
        for env, title in TASKS.items():
            assert title not in text or env in set(runs["env"]), exhibit.name
        for method, label in LABELS.items():
            assert label not in text or method in set(runs["method"]), exhibit.name
        counts = set(runs.groupby(["experiment", "stage", "cell"]).size())
        for said in re.findall(r"(?:(\d+) to )?(\d+) (?:fresh )?seeds?\b", text):
            assert {int(count) for count in said if count} <= counts, exhibit.name
        assert "fresh seeds" not in text or "fresh" in set(runs["stage"]), exhibit.name
        for amount, unit in re.findall(r"(\d+) (episodes|steps)(?: a run|\))", text):
            assert int(amount) in set(runs[unit]), exhibit.name


def test_counts_of_cases_and_tasks_are_of_runs_that_were_made(study):
    stored, exhibits = study
    for exhibit in exhibits:
        runs = behind(stored, exhibit)
        for total in re.findall(r"of (\d+) cases", exhibit.finding):
            both = runs.groupby(["task", "gamma"])["method"].nunique() == 2
            assert int(total) == both.sum()
        if "not optimal" in exhibit.finding:
            assert (runs["agreement"] < 1).any()
        if exhibit.name == "samples":
            for method, label in LABELS.items():
                ran_on = {TASKS[env] for env in runs.loc[runs["method"] == method, "env"]}
                for where in re.findall(rf"{label}[^()]* \(on ([^)]*)\)", exhibit.finding):
                    assert set(re.findall("|".join(TASKS.values()), where)) <= ran_on


def test_no_cell_is_called_the_best_while_the_study_has_a_better_one(study):
    stored, exhibits = study
    sweeps = stored.runs.query("stage == 'sweep'")
    for exhibit in exhibits:
        if "heatmap" not in exhibit.topics or not exhibit.data["best"].any():
            assert "best cell" not in prose(exhibit), exhibit.name
            continue
        own = stored.experiments[exhibit.experiments[0]]
        if own.kind != "control" or own.choose_by != "return":
            continue
        alike = [
            other.name
            for other in stored.experiments.values()
            if (other.method, other.env) == (own.method, own.env)
            if other is own or not other.fresh_seeds[1]
            if other.settings.get("steps") == own.settings.get("steps")
        ]
        cells = sweeps[sweeps["experiment"].isin(alike)].groupby(["experiment", "cell"])
        means = cells["return"].mean()
        fresh = behind(stored, exhibit).query("stage == 'fresh'")["return"].mean()
        shown = max(means[own.name].max(), fresh)
        assert shown > means.max() or math.isclose(shown, means.max(), rel_tol=0.005, abs_tol=1e-9)
