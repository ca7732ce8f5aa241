"""Read `study.toml` into checked environments and experiments."""

import tomllib
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rlreport.errors import InputError
from rlreport.study import values
from rlreport.study.config import keys
from rlreport.study.config.experiments import check_unique, read_experiments
from rlreport.study.config.parsing import Place, parse
from rlreport.study.methods.builtin import Method
from rlreport.study.records import ABOUT, Experiment, all_figures
from rlreport.study.tasks.environment import EnvTable, read_env_table
from rlreport.support import validation
from rlreport.support.files import read_text

MAX_BYTES = 20_000_000

TEXTBOOK = Path(__file__).parents[2] / "reproductions" / "sutton_barto" / "experiments.toml"
"""The file with the environment and the experiments for each value of `textbook`."""


@dataclass(frozen=True)
class Study:
    """A checked study file.

    Attributes:
        folder: Where it lies.
        about: Its top-level keys, as `records.ABOUT` lists them.
        place: The file as a whole, for messages.
        envs: Each environment's table by its name, with where they were written.
        experiments: One for each environment and method of each `[[experiments]]` table.
        places: Where each experiment was written, by its name.
        methods: Each experiment's method.
        timeouts: Each experiment's `timeout`, or `None` if it leaves that to its environment.
    """

    folder: Path
    about: dict[str, Any]
    place: Place
    envs: dict[str, tuple[EnvTable, Place]] = field(default_factory=dict)
    experiments: list[Experiment] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    timeouts: dict[str, float | None] = field(default_factory=dict)


def read_study(folder: Path) -> Study:
    """Read and check the study file in `folder`, without building any environment."""
    path = folder / "study.toml"
    if not path.is_file():
        raise InputError(
            f"there is no study.toml in {folder.resolve()}; start one with `rlreport new DIR`"
        )
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes")
    place = Place(path, read_text(path))
    return make_study(parse(place.text, path), place)


def make_study(tables: dict[str, Any], place: Place) -> Study:
    """Check a study's tables, as TOML gives them. The study's folder is that of `place.file`."""
    top = _clean(tables, keys.STUDY, place)
    if not top.get("experiments"):
        raise InputError(f"{place.describe()} has no [[experiments]]")

    about = {key: top.get(key, default) for key, default in ABOUT.items()}
    about["site"] = ABOUT["site"] | _clean(top.get("site", {}), keys.SITE, place.inside("site"))
    study = Study(place.file.parent, about, place)
    for name, table in top.get("envs", {}).items():
        _add_env(study, name, table, place.inside("envs", name))
    for index, table in enumerate(top["experiments"]):
        here = place.inside("experiments", index)
        table, written = _split(table, here)
        if "textbook" in table:
            _add_textbook(study, table, written, here)
        else:
            _check_complete(table, written, here)
            _add_experiments(study, table, written, here)
    used = [env.written for env, _ in study.envs.values()] + list(map(vars, study.experiments))
    about["figures"] = all_figures(about["figures"], used)
    return study


def _clean(table: Any, known: dict[str, values.Check], place: Place) -> dict[str, Any]:
    with place.blame():
        if not isinstance(table, dict):
            raise InputError(f"this must be a table of keys, not {table!r}")
    clean = {}
    for written, value in table.items():
        with place.blame(written):
            key = validation.choice("key", written, known)
            if key in clean:
                raise InputError(f"{key} is given twice")
            clean[key] = known[key](key, value)
    return clean


def _add_env(study: Study, name: str, table: Any, place: Place) -> None:
    env = read_env_table(name, table, place)
    with place.blame():
        check_unique("environment", env.name, list(study.envs))
    if env.title in [other.title for other, _ in study.envs.values()]:
        env = replace(env, title=f"{env.title} ({env.name})")
    study.envs[env.name] = env, place


def _add_experiments(
    study: Study, table: dict[str, Any], written: dict[str, Any], place: Place
) -> None:
    envs = {name: env for name, (env, _) in study.envs.items()}
    offset, taken = study.about["seed_offset"], list(study.places)
    for experiment, method in read_experiments(table, written, place, envs, offset, taken):
        study.experiments.append(experiment)
        study.places[experiment.name], study.methods[experiment.name] = place, method
        study.timeouts[experiment.name] = table.get("timeout")


def _split(table: Any, place: Place) -> tuple[dict[str, Any], dict[str, Any]]:
    """An experiment's own keys, checked, and the rest as written: its methods' settings."""
    with place.blame():
        values.table("an experiment", table)
    ours = {key: value for key, value in table.items() if key.strip().casefold() in keys.EXPERIMENT}
    written = {key: value for key, value in table.items() if key not in ours}
    clean = _clean(ours, keys.EXPERIMENT, place)
    for key, value in clean.pop("settings", {}).items():
        with place.blame(key):
            if key in written:
                raise InputError(f"{key} is given twice")
        written[key] = value
    return clean, written


def _check_complete(table: dict[str, Any], written: dict[str, Any], place: Place) -> None:
    """Refuse an experiment that lacks `env` or `method`, which may be misspelt."""
    for missing in ("env", "method"):
        if missing not in table:
            for key in get_close_matches(missing, written, n=1):
                with place.blame(key):
                    raise InputError(f"unknown key {key!r}; did you mean {missing!r}?")
            with place.blame():
                raise InputError(f"{missing} is missing")


def _add_textbook(
    study: Study, table: dict[str, Any], written: dict[str, Any], place: Place
) -> None:
    """Add the experiments of a textbook figure, with the user's keys over theirs."""
    figures = tomllib.loads(read_text(TEXTBOOK))
    written = {key.strip().casefold(): value for key, value in written.items()}
    with place.blame("textbook"):
        name = validation.choice("textbook figure", table["textbook"], figures)
        if fixed := (table | written).keys() - {"textbook", "episodes", "seeds", "first_seed"}:
            raise InputError(f"{name} fixes {min(fixed)}; only episodes and seeds can change")
    _add_env(study, name, figures[name]["env"], place)
    for entry in figures[name]["experiments"]:
        its_keys, its_settings = _split(entry, place)
        its_keys |= table | {"env": [name], "textbook": name}
        _add_experiments(study, its_keys, its_settings | written, place)
