"""Turn one `[[experiments]]` table into an experiment for each of its environments and methods."""

import itertools
from typing import Any

from rlreport.errors import InputError
from rlreport.study.config import settings
from rlreport.study.config.parsing import Place
from rlreport.study.config.settings import Choices
from rlreport.study.methods import own
from rlreport.study.methods.builtin import METHODS, Method
from rlreport.study.records import Experiment
from rlreport.study.tasks.environment import EnvTable
from rlreport.support import validation
from rlreport.support.text import numbered, slug
from rlreport.usercode.isolation import TIMEOUT

DEFAULT_SEEDS = 10

FIRST_FRESH_SEED = 1_000_000
"""Far above the tuning seeds, so that adding to those leaves the fresh ones as they were."""

MAX_SEED = 2**53
"""Past this, a program that reads `runs.csv` as floats would take two seeds for one."""


def read_experiments(
    table: dict[str, Any],
    written: dict[str, Any],
    place: Place,
    envs: dict[str, EnvTable],
    seed_offset: int,
    taken: list[str],
) -> list[tuple[Experiment, Method]]:
    """The experiments of one table, each with its method.

    Args:
        table: The table's own keys, checked.
        written: Its other keys, which are settings of its methods.
        place: Where the table is.
        envs: The study's environments.
        seed_offset: What is added to every seed.
        taken: The names of the experiments before it.
    """
    with place.blame("env"):
        chosen = [validation.choice("environment", env, envs) for env in table["env"]]
    methods = _methods(table, place)
    grids = settings.grids(methods, written, place)
    found: list[tuple[Experiment, Method]] = []
    for env, (method_name, method) in itertools.product(chosen, methods.items()):
        with place.blame("vary"):
            grid = envs[env].axes(table.get("vary", {})) | grids[method_name]
        with place.blame():
            name = _name(table, env, method_name, taken + [e.name for e, _ in found])
            seeds, fresh_seeds = _seeds(table, seed_offset)
        if method.kind == "planner":
            map_seeds = grid.get("env.map_seed", envs[env].values("map_seed"))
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
        found.append((experiment, method))
    with place.blame("draw_axes"):
        _check_draw_axes(table.get("draw_axes", []), [experiment for experiment, _ in found])
    return found


def check_unique(what: str, name: str, others: list[str]) -> None:
    """Refuse a name whose files would be those of another."""
    for other in others:
        if slug(other) == slug(name):
            raise InputError(
                f"the {what} {name!r} would share its files with {other!r}; rename one"
            )


def _methods(table: dict[str, Any], place: Place) -> dict[str, Method]:
    """Each method by the name that the table gives it."""
    methods, folder = {}, place.file.parent
    kind, renamed = table.get("kind"), table.get("parameters", {})
    for name in table["method"]:
        with place.blame("method"):
            if name in METHODS:
                methods[name] = METHODS[name]
            else:
                timeout = table.get("timeout", TIMEOUT)
                methods[own.name_of(name)] = own.load(name, kind, renamed, folder, timeout)
    if not any(method.own for method in methods.values()):
        with place.blame("parameters"):
            if renamed:
                raise InputError("parameters goes only with a function of your own")
        with place.blame("kind"):
            for name, method in methods.items():
                if kind not in (None, method.kind):
                    raise InputError(f"kind is {kind!r}, but that of {name} is {method.kind!r}")
    return methods


def _name(table: dict[str, Any], env: str, method: str, taken: list[str]) -> str:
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
    """The score that chooses the best cell. A planner has no scores over training."""
    if method.kind == "prediction":
        return "error"
    return "return" if method.kind == "planner" and asked != "success" else asked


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
