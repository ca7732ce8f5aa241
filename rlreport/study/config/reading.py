"""Read `study.toml` into checked environments and experiments."""

import tomllib
import warnings
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rlreport.errors import InputError
from rlreport.study import values
from rlreport.study.config import keys
from rlreport.study.config.experiments import add_experiments
from rlreport.study.config.parsing import parse
from rlreport.study.config.place import Place
from rlreport.study.config.study import Study, check_unique
from rlreport.study.records import ABOUT
from rlreport.study.reproduced import TEXTBOOK, all_figures
from rlreport.study.tasks import env_keys
from rlreport.support import validation
from rlreport.support.files import read_text

MAX_BYTES = 20_000_000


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
    top = _clean(parse(place.text, path), keys.STUDY, place)
    if not top.get("experiments"):
        raise InputError(f"{path} has no [[experiments]]")

    about = {key: top.get(key, default) for key, default in ABOUT.items()}
    about["site"] = ABOUT["site"] | _clean(top.get("site", {}), keys.SITE, place.inside("site"))
    study = Study(folder, about, place)
    for name, table in top.get("envs", {}).items():
        _add_env(study, name, table, place.inside("envs", name))
    for index, table in enumerate(top["experiments"]):
        here = place.inside("experiments", index)
        table, written = _split(table, here)
        if "textbook" in table:
            _add_textbook(study, table, written, here)
        else:
            _check_whole(table, written, here)
            add_experiments(study, table, written, here)
    tables = [env for env, _ in study.envs.values()] + list(map(vars, study.experiments))
    about["figures"] = all_figures(about["figures"], tables)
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
    env = _clean(table, env_keys.ENV, place)
    with place.blame():
        name = values.text("an environment's name", name)
        check_unique("environment", name, list(study.envs))
        sources = [key for key in env_keys.SOURCES if key in env]
        if len(sources) != 1:
            found = f", not {' and '.join(sources)}" if sources else ""
            raise InputError(f"give exactly one of {', '.join(env_keys.SOURCES)}{found}")
    for key in env:
        with place.blame(key):
            if not env_keys.suits(key, env):
                hint = "; Gymnasium's go in options = { ... }" if "id" in env else ""
                raise InputError(
                    f"{key} goes only with {' or '.join(env_keys.ONLY_WITH[key])}{hint}"
                )
    if "id" in env and "max_steps" in env.get("options", {}):
        del env["options"]["max_steps"]
        warnings.warn(
            f"{place.describe('options')}: max_steps has no effect among the options; write it as "
            "a key of its own, or to pass it to the environment, make that in a function",
            stacklevel=1,
        )
    if env.get("title", name) in [other.get("title", n) for n, (other, _) in study.envs.items()]:
        env["title"] = f"{env.get('title', name)} ({name})"
    study.envs[name] = env, place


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


def _check_whole(table: dict[str, Any], written: dict[str, Any], place: Place) -> None:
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
        add_experiments(study, its_keys, its_settings | written, place)
