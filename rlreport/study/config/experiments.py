"""Turn one `[[experiments]]` table into an experiment for each of its environments and methods."""

import itertools
from pathlib import Path
from typing import Any

from rlreport.errors import InputError
from rlreport.study.config import settings
from rlreport.study.config.place import Place
from rlreport.study.config.settings import Choices
from rlreport.study.config.study import Study, check_unique
from rlreport.study.methods import method as own
from rlreport.study.methods.methods import METHODS, Method
from rlreport.study.records import Experiment
from rlreport.study.tasks import env_keys
from rlreport.support import validation
from rlreport.support.text import numbered, slug
from rlreport.usercode.isolation import TIMEOUT

DEFAULT_SEEDS = 10

FIRST_FRESH_SEED = 1_000_000
"""Far above the tuning seeds, so that adding to those leaves the fresh ones as they were."""

MAX_SEED = 2**53
"""Past this, a program that reads `runs.csv` as floats would take two seeds for one."""


def add_experiments(
    study: Study, table: dict[str, Any], written: dict[str, Any], place: Place
) -> None:
    """Add to the study the experiments of a table's checked keys and `written` settings."""
    with place.blame("env"):
        envs = [validation.choice("environment", env, study.envs) for env in table["env"]]
    methods = _methods(table, study.folder, place)
    grids = settings.grids(methods, written, place)
    added = []
    for env, (method_name, method) in itertools.product(envs, methods.items()):
        with place.blame("vary"):
            grid = _env_axes(study.envs[env][0], table.get("vary", {})) | grids[method_name]
        with place.blame():
            name = _name(study, table, env, method_name)
            seeds, fresh_seeds = _seeds(table, study.about["seed_offset"])
        if method.kind == "planner":
            map_seeds = grid.get("env.map_seed", study.envs[env][0].get("map_seed", []))
            seeds, fresh_seeds = seeds if "run" in map_seeds else (0, 0), (0, 0)
        axes = {key: choices for key, choices in grid.items() if len(choices) > 1}
        experiment = Experiment(
            name=name,
            env=env,
            method=method_name,
            kind=method.kind,
            label=table.get("label", method.label),
            settings={key: choices[0] for key, choices in grid.items() if key not in axes},
            axes=axes,
            seeds=seeds,
            fresh_seeds=fresh_seeds,
            checkpoints=table.get("checkpoints"),
            spacing=table.get("spacing", "even"),
            comparisons=table.get("compare", []),
            textbook=table.get("textbook", ""),
            usual_label=method.label,
            own=method.own,
            properties=method.properties,
            choose_by=_measure(method, table.get("choose_by", "return")),
            show=table.get("show", []),
            draw_axes=_among(axes, table.get("draw_axes", [])),
            map_tasks=table.get("map_tasks", []),
        )
        added.append(experiment)
        study.experiments.append(experiment)
        study.places[name], study.methods[name] = place, method
        study.timeouts[name] = table.get("timeout")
    with place.blame("draw_axes"):
        _check_draw_axes(table.get("draw_axes", []), added)


def _methods(table: dict[str, Any], folder: Path, place: Place) -> dict[str, Method]:
    """Each method by the name that the table gives it."""
    methods = {}
    kind, renamed = table.get("kind"), table.get("parameters", {})
    for name in table["method"]:
        with place.blame("method"):
            if name in METHODS:
                methods[name] = METHODS[name]
            else:
                methods[name] = own.load(name, kind, renamed, folder, table.get("timeout", TIMEOUT))
    if not any(method.own for method in methods.values()):
        with place.blame("parameters"):
            if renamed:
                raise InputError("parameters goes only with a function of your own")
        with place.blame("kind"):
            for name, method in methods.items():
                if kind not in (None, method.kind):
                    raise InputError(f"kind is {kind!r}, but that of {name} is {method.kind!r}")
    return methods


def _env_axes(env: dict[str, Any], vary: dict[str, Any]) -> Choices:
    """The environment's options that differ from task to task, each as `env.NAME`."""
    axes = {key: env[key] for key in env_keys.ENV_AXES if len(env.get(key, ())) > 1}
    suited = [key for key in env_keys.ENV_AXES if env_keys.suits(key, env)]
    for key, value in vary.items():
        if key not in suited and env_keys.suits("options", env):
            axes[key] = env_keys.OPTION_AXIS(key, value)
        else:
            key = validation.choice("option", key, suited)
            axes[key] = env_keys.ENV_AXES[key](key, value)
    return {f"env.{key}": value for key, value in axes.items()}


def _name(study: Study, table: dict[str, Any], env: str, method: str) -> str:
    taken = list(study.places)
    if "name" in table:
        name: str = table["name"]
        if len(table["env"]) > 1:
            name = f"{env} {name}"
        if len(table["method"]) > 1:
            name = f"{name} {method}"
        check_unique("experiment", name, taken)
        return name
    name, slugs = f"{env} {table.get('label', method)}", set(map(slug, taken))
    return next(candidate for candidate in numbered(name, " ") if slug(candidate) not in slugs)


def _seeds(table: dict[str, Any], offset: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The first seed and the count, of the sweep and of the rerun."""
    first, count = table.get("first_seed", 0) + offset, table.get("seeds", DEFAULT_SEEDS)
    fresh = max(FIRST_FRESH_SEED + offset, first + count), table.get("fresh_seeds", 0)
    if first > MAX_SEED // 2:
        raise InputError(f"the first seed, {first:,}, is past the limit of {MAX_SEED // 2:,}")
    return (first, count), fresh


def _measure(method: Method, asked: str) -> str:
    """The score that chooses the best cell. A method with no curve has no mean over training."""
    if method.kind == "prediction":
        return "error"
    has_curve = method.kind == "control" and not method.properties.get("final_only")
    return "return" if asked == "mean_return" and not has_curve else asked


def _among(axes: Choices, names: list[str]) -> list[str]:
    """The axes that these names spell. An environment's option may be given without `env.`."""
    spelt = {axis.removeprefix("env.").casefold(): axis for axis in axes}
    spelt |= {axis.casefold(): axis for axis in axes}
    return [spelt[name.casefold()] for name in names if name.casefold() in spelt]


def _check_draw_axes(names: list[str], experiments: list[Experiment]) -> None:
    if len(names) > 2:
        raise InputError(f"draw_axes takes one or two axes, not {len(names)}")
    axes = {axis: choices for e in experiments for axis, choices in e.axes.items()}
    for name in names:
        if not _among(axes, [name]):
            raise InputError(f"unknown axis {name!r}; {validation.suggest(name, axes)}")
