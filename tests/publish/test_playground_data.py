"""The playground's data files. What its pages do with them is tested in a browser."""

import json
import zlib
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest

from rlreport import envs
from rlreport.publish import playground
from rlreport.publish.playground import packing
from tests import studies

HIDDEN_FIRST = studies.LAKE.replace(
    "[[experiments]]",
    '[[experiments]]\nname = "aside"\nenv = "lake"\nmethod = "mc_control"\ngamma = 0.5\n'
    'episodes = 5\nseeds = 1\nshow = "nothing"\n\n[[experiments]]',
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return studies.results(tmp_path_factory.mktemp("study"), HIDDEN_FIRST)


def content(results, name):
    script = playground.files(results)[f"data/{name}.js"]
    return json.loads(script.partition(", ")[2].removesuffix(");\n"))


def test_a_hidden_experiment_comes_last_and_sets_no_default(results):
    task = content(results, "task.lake")
    assert [learner["label"] for learner in task["learners"]] == [
        f"MC control (γ = 1, ε = {results.examples[-1].settings['epsilon']})",
        "MC control (γ = 0.5, ε = 0.1)",
    ]
    assert task["defaults"]["gamma"] == 1.0


def test_a_learner_that_is_too_large_keeps_fewer_stages_and_the_last(results):
    run = results.examples[-1]
    q = np.random.default_rng(0).normal(size=(12, 5000, 4))
    stages = {"checkpoint_steps": np.arange(12), "checkpoint_episodes": np.arange(12)}
    arrays = stages | {"checkpoint_q": q, "checkpoint_policies": q.argmax(axis=2)}
    script = playground._learner_script("name", replace(run, arrays=arrays))
    sent = json.loads(script.partition(", ")[2].removesuffix(");\n"))
    assert len(script) <= playground.MAX_BYTES
    assert sent["steps"] == [0, 11]
    kind, packed = sent["arrays"]["q"]
    unpacked = np.frombuffer(zlib.decompress(b64decode(packed)), kind)
    assert unpacked == pytest.approx(q[[0, 11]].ravel(), rel=1e-6)


def test_a_long_run_keeps_evenly_spread_stages_from_the_first_to_the_last(results):
    q = np.arange(28.0).reshape(-1, 1, 1)
    stages = {"checkpoint_steps": np.arange(28), "checkpoint_episodes": np.arange(28)}
    arrays = stages | {"checkpoint_q": q, "checkpoint_policies": q.argmax(axis=2)}
    run = replace(results.examples[-1], arrays=arrays)
    assert packing.learner(run, playground.MAX_STAGES)["steps"] == list(range(0, 28, 3))
    assert packing.learner(run, 1)["steps"] == [27]


def test_tasks_are_grouped_and_the_course_comes_first(results):
    menu = content(results, "tasks")
    assert (menu["groups"][0], menu["tasks"][0]["group"]) == ("The course", "This study")
    lake, (hidden, shown) = results.tasks["lake"], results.experiments.values()
    assert playground._group(lake, [hidden]) == "Side experiments"
    assert playground._group(replace(lake, options={"size": 3}), [shown]).startswith("Variations")
    assert playground._group(lake, [replace(shown, textbook="figure 4.1")]).startswith("Sutton")


@pytest.mark.parametrize("limit", ["MAX_STATES", "MAX_OUTCOMES", "MAX_BYTES"])
def test_a_task_past_a_limit_is_named_as_left_out(results, monkeypatch, limit):
    monkeypatch.setattr(playground, limit, 5)
    assert list(playground.files(results)) == ["data/tasks.js"]
    menu = content(results, "tasks")
    assert menu["leftOut"] == [results.tasks["lake"].title]
    assert [task["key"] for task in menu["tasks"]] == [
        "course-lake",
        "course-crossing",
        "course-gridworld",
    ]


def test_a_line_is_wrapped_into_rows_of_named_states():
    task = packing.task(envs.gambler(target=24), {})
    assert task["layout"]["cells"][0][2] == [20, 21, 22, 23, 24, -1, -1, -1, -1, -1]
    assert task["names"][23] == "23"
