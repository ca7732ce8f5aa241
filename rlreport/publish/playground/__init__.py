"""The playground's data: its menu of tasks, their models, and learners at stages of training.

Its pages, in `docs/playground`, compute the sweeps, the episodes and the scores themselves.
"""

from collections import defaultdict
from collections.abc import Iterable

from rlreport.publish.playground import packing
from rlreport.study.manifest import code_digest
from rlreport.study.records import Example, Experiment, Task
from rlreport.study.results import Results
from rlreport.support import formatting
from rlreport.support.files import Output
from rlreport.support.text import slug

MAX_STATES = 5_000
"""The cells of a larger task are too small to see."""

MAX_OUTCOMES = 250_000
"""A browser's sweeps of a larger model are too slow."""

MAX_BYTES = 250_000
"""The size of a task's file, and of a learner's. A page loads one of each, beside the theme."""

MAX_STAGES = 10
"""How many stages of a learner's training are kept. They are most of the data."""

_COURSE, _STUDY, _VARIATIONS, _TEXTBOOK, _ASIDE = _GROUPS = (
    "The course",
    "This study",
    "Variations in this study",
    "Sutton and Barto's examples",
    "Side experiments",
)

# Every study has these tasks, so that the theory can link to them. The browser builds the lake.
_COURSE_TITLES = {
    "course-lake": "Paint a lake",
    "course-crossing": "The river crossing",
    "course-gridworld": "The small gridworld",
}


def write(docs: Output, results: Results) -> None:
    """Add the playground's data to the staged docs."""
    for name, text in files(results).items():
        docs.write(f"playground/{name}", text)
    made_from = code_digest("publish/playground", "publish/course", "envs", "mdp")
    for name in "crossing", "gridworld":
        path = f"playground/{packing.path(f'task.course-{name}')}"
        if not docs.reuse(path, made_from):
            docs.write(path, _course_script(name), made_from)


def files(results: Results) -> dict[str, str]:
    """The menu of tasks, and a script for each task and learner, by path from `playground/`."""
    runs = _runs_by_task(results)
    fitting = [results.tasks[name] for name in runs if _fits(results.tasks[name])]
    keys = _unique_keys([slug(task.name) for task in fitting], taken=_COURSE_TITLES)
    titles = _unique_titles([task.title for task in fitting], [task.name for task in fitting])
    scripts: dict[str, str] = {}
    menu = {}
    for task, key, title in zip(fitting, keys, titles, strict=True):
        if own := _task_scripts(task, key, runs[task.name]):
            scripts |= own
            group = _group(task, [results.experiments[run.experiment] for run in runs[task.name]])
            entry = {"key": key, "title": title, "group": group, "hasLearners": len(own) > 1}
            menu[task.name] = entry
    course = [{"key": k, "title": title, "group": _COURSE} for k, title in _COURSE_TITLES.items()]
    left_out = [task.title for task in results.tasks.values() if task.name not in menu]
    # A page opens on the first task, and lists the tasks by their groups.
    content = {"tasks": [*menu.values(), *course], "groups": _GROUPS, "leftOut": left_out}
    scripts["tasks"] = packing.script("tasks", content)
    return {packing.path(name): text for name, text in scripts.items()}


def _group(task: Task, experiments: list[Experiment]) -> str:
    """The heading of the menu under which a task with these experiments is listed."""
    if all(experiment.textbook for experiment in experiments):
        return _TEXTBOOK
    if all("nothing" in experiment.show for experiment in experiments):
        return _ASIDE
    return _VARIATIONS if task.options else _STUDY


def _course_script(name: str) -> str:
    """The script of the course's `crossing` or `gridworld`."""
    from rlreport.publish.course import tasks  # It loads Gymnasium.

    source = {
        "crossing": "a river to cross by a rock: wading is slow, and a jump may end on the bank",
        "gridworld": "Sutton and Barto's example 4.1, where each step costs 1",
    }
    about = {"key": f"course-{name}", "source": source[name], "maxSteps": None}
    content = packing.task(tasks.model(name), {"gamma": 1.0, "theta": 1e-6})
    return packing.script(f"task.course-{name}", content | about)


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


def _task_scripts(task: Task, key: str, runs: list[Example]) -> dict[str, str]:
    """The scripts of a task and of its learners, by name. There are none if it is too large."""
    assert task.model
    scripts, listed = {}, []
    learners = [run for run in runs if run.kind == "control"]
    keys = _unique_keys([slug(run.experiment.removeprefix(f"{task.env} ")) for run in learners])
    labels = _unique_titles([run.label for run in learners], list(map(_settings, learners)))
    labels = _unique_titles(labels, [run.experiment for run in learners])
    for number, (run, run_key, label) in enumerate(zip(learners, keys, labels, strict=True)):
        name = f"learner.{key}.{number}"
        if script := _learner_script(name, run):
            scripts[name] = script
            listed.append({"key": run_key, "label": label, "file": name})

    planners = [run for run in runs if run.kind == "planner"]
    settings = next((run.settings for run in [*planners, *runs]), {})
    source = task.source + (" (here, the map of seed 0)" if task.map_for_each_run else "")
    about = {"key": key, "source": source, "maxSteps": task.max_steps, "learners": listed}
    script = packing.script(f"task.{key}", packing.task(task.model, settings) | about)
    if len(script) > MAX_BYTES:
        return {}
    return scripts | {f"task.{key}": script}


def _learner_script(name: str, run: Example) -> str:
    """A learner with as many stages as fit, or `""` if even the last alone does not."""
    about = {"training": f"{_settings(run)} and seed {run.seed}"}
    for most in range(MAX_STAGES, 0, -1):
        script = packing.script(name, packing.learner(run, most) | about)
        if len(script) <= MAX_BYTES:
            return script
    return ""


def _settings(run: Example) -> str:
    """A learner's main settings, such as `γ = 0.9, ε = 0.1`."""
    given = []
    for name, symbol in {"gamma": "γ", "epsilon": "ε", "alpha": "α"}.items():
        if isinstance(value := run.settings.get(name), int | float):
            given.append(f"{symbol} = {formatting.significant(value, 12)}")
    return ", ".join(given)


def _unique_keys(keys: list[str], taken: Iterable[str] = ()) -> list[str]:
    """The keys, with a number after any that is in use. No slug holds an underscore."""
    taken = set(taken)
    return [
        f"{key}_{at}" if key in taken or key in keys[:at] else key for at, key in enumerate(keys)
    ]


def _unique_titles(titles: list[str], details: list[str]) -> list[str]:
    """The titles, with its detail in brackets after each that occurs more than once."""
    return [
        f"{title} ({detail})" if titles.count(title) > 1 else title
        for title, detail in zip(titles, details, strict=True)
    ]
