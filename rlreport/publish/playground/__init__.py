"""The playground's data: models, and learners at stages of their training.

Its pages, in `docs/playground`, compute the sweeps, the episodes and the scores themselves.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rlreport.publish.playground import course, packing
from rlreport.study.manifest import code_digest
from rlreport.study.records import Example, Task
from rlreport.study.results import Results
from rlreport.support.files import Output
from rlreport.support.text import slug

MAX_STATES = 5_000
"""The cells of a larger task are too small to see."""

MAX_OUTCOMES = 250_000
"""A browser's sweeps of a larger model are too slow."""

MAX_BYTES = 250_000
"""The size of a task's file, and of a learner's. A page loads one of each, beside the theme."""

_SETTING_NAMES = {"gamma": "γ", "epsilon": "ε", "alpha": "α"}


def write(docs: Output, results: Results) -> None:
    """Add the playground's data to the staged docs."""
    for name, text in files(results).items():
        docs.write(f"playground/{name}", text)
    made_from = code_digest("publish/playground", "publish/course", "envs", "mdp")
    for key in course.TITLES:
        name = f"playground/{packing.path(f'task.{key}')}"
        if not docs.reuse(name, made_from):
            docs.write(name, packing.script(f"task.{key}", course.task(key)), made_from)


def files(results: Results) -> dict[str, str]:
    """The menu of tasks, and a script for each task and learner, by path from `playground/`."""
    runs = _runs_by_task(results)
    fitting = [results.tasks[name] for name in runs if _fits(results.tasks[name])]
    keys = _distinct([slug(task.name) for task in fitting], taken=course.TITLES)
    titles = _told_apart([(task.title, task.name) for task in fitting])
    scripts: dict[str, str] = {}
    menu = {}
    for task, key, title in zip(fitting, keys, titles, strict=True):
        if own := _task_scripts(task, key, title, runs[task.name]):
            scripts |= own
            menu[task.name] = {"key": key, "title": title, "hasLearners": len(own) > 1}
    of_course = [{"key": key, "title": title} for key, title in course.TITLES.items()]
    left_out = [task.title for task in results.tasks.values() if task.name not in menu]
    content = {"tasks": [*menu.values(), *of_course], "leftOut": left_out}
    scripts["tasks"] = packing.script("tasks", content)
    return {packing.path(name): text for name, text in scripts.items()}


def _runs_by_task(results: Results) -> dict[str, list[Example]]:
    """Each task's examples. Experiments that ask not to be shown, and their tasks, come last."""
    runs = defaultdict(list)
    hidden = {name for name, found in results.experiments.items() if "nothing" in found.show}
    for example in sorted(results.examples, key=lambda example: example.experiment in hidden):
        runs[example.task].append(example)
    return runs


def _fits(task: Task) -> bool:
    model = task.model
    return bool(model and model.n_states <= MAX_STATES and len(model.reward) <= MAX_OUTCOMES)


def _task_scripts(task: Task, key: str, title: str, runs: list[Example]) -> dict[str, str]:
    """The scripts of a task and of its learners, by name. There are none if it is too large."""
    assert task.model
    scripts, listed = {}, []
    learners = [run for run in runs if run.kind == "control"]
    keys = _distinct([slug(run.experiment.removeprefix(f"{task.env} ")) for run in learners])
    labels = _told_apart([(run.label, run.experiment) for run in learners])
    for number, (run, run_key, label) in enumerate(zip(learners, keys, labels, strict=True)):
        name = f"learner.{key}.{number}"
        if script := _learner_script(name, run):
            scripts[name] = script
            listed.append({"key": run_key, "label": label, "file": name})

    planners = [run for run in runs if run.kind == "planner"]
    settings = next((run.settings for run in [*planners, *runs]), {})
    source = task.source + (" (here, the map of seed 0)" if task.map_for_each_run else "")
    about = {"key": key, "title": title, "source": source, "maxSteps": task.max_steps}
    content = packing.task(task.model, settings) | about | {"learners": listed}
    script = packing.script(f"task.{key}", content)
    if len(script) > MAX_BYTES:
        return {}
    return scripts | {f"task.{key}": script}


def _learner_script(name: str, run: Example) -> str:
    """A learner with as many of its stages as fit, or `""` if even the last does not."""
    stages = packing.distinct_stages(run)
    while True:
        script = packing.script(name, packing.learner(run, stages) | {"training": _training(run)})
        if len(script) <= MAX_BYTES:
            return script
        if len(stages) == 1:
            return ""
        stages = stages[::-2][::-1]  # Every other one, counted back from the last.


def _training(run: Example) -> str:
    settings: dict[str, Any] = {shown: run.settings.get(n) for n, shown in _SETTING_NAMES.items()}
    given = [f"{name} = {value}" for name, value in settings.items() if value is not None]
    return f"{', '.join(given)} and seed {run.seed}"


def _distinct(keys: list[str], taken: Iterable[str] = ()) -> list[str]:
    """The keys, with a number after any that is in use. No slug holds an underscore."""
    taken = set(taken)
    return [
        f"{key}_{at}" if key in taken or key in keys[:at] else key for at, key in enumerate(keys)
    ]


def _told_apart(named: list[tuple[str, str]]) -> list[str]:
    """The title of each `(title, name)`, followed by the name if the title was used before."""
    first = dict(reversed(named))
    return [title if first[title] == name else f"{title} ({name})" for title, name in named]
