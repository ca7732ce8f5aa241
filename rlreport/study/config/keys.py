"""The keys of the study file, each with the check that cleans its value.

Those of an `[envs]` table are in `env_keys`.
"""

from typing import Any, get_args

from rlreport.errors import InputError
from rlreport.study.methods.methods import METHODS
from rlreport.study.records import MEASURES, SHOWN, Kind
from rlreport.study.values import (
    Check,
    axes,
    each,
    flag,
    one_of,
    or_none,
    path,
    table,
    text,
    typed,
    whole,
)
from rlreport.support import validation
from rlreport.usercode.parameters import HANDED


def _policy(name: str, value: Any) -> list[Any]:
    """A policy is never an axis, since a list is one way to write it."""
    if isinstance(value, list):
        return [value]
    if not isinstance(value, str):
        return [whole(name, value)]
    if ":" in value:
        return [path(name, value)]
    return [validation.choice(name, value, ["random", "optimal"])]


def _url(name: str, value: Any) -> str:
    url = text(name, value)
    if not url.startswith(("https://", "http://")) or " " in url:
        raise InputError(f"{name} must be an address that starts with https://, not {value!r}")
    return url.rstrip("/") + "/"


def _function(name: str, value: Any) -> str:
    reference = path(name, value)
    if ":" not in reference:
        raise InputError(f"write {value!r} as 'file.py:function' or 'module:function'")
    return reference


def _method(name: str, value: Any) -> str:
    if isinstance(value, str) and (":" in value or value.strip().lower().endswith(".py")):
        return _function(name, value)
    return validation.choice(name, value, METHODS)


def _parameters(name: str, value: Any) -> dict[str, str]:
    """A misspelt setting is refused, since the function would run on its own default instead."""
    known = [*SETTINGS, *HANDED]
    return {
        validation.choice("setting", setting, known): text(f"{name}.{setting}", parameter)
        for setting, parameter in table(name, value).items()
    }


STUDY: dict[str, Check] = {
    "title": text,
    "author": text,
    "url": _url,
    "year": validation.count,
    "seed_offset": whole,
    "figures": each(_function, may_be_empty=True),
    "site": typed(dict, "a table, [site]"),
    "envs": typed(dict, "tables such as [envs.lake]"),
    "experiments": typed(list, "written [[experiments]], with double brackets"),
}

SITE: dict[str, Check] = {
    "home": path,
    "course": flag,
    "manual": flag,
    "paper": each(path, may_be_empty=True),
    "template": path,
}

POLICIES = ("policy", "behaviour", "first_policy")
"""The settings whose value is a policy."""

SETTINGS = axes(
    {
        "gamma": validation.fraction,
        "epsilon": validation.fraction,
        "final_epsilon": or_none("none", validation.fraction),
        "epsilon_decay": or_none("none", validation.step_size),
        "target_epsilon": or_none("none", validation.fraction),
        "alpha": or_none("mean", validation.step_size),
        "final_alpha": or_none("none", validation.step_size),
        "alpha_decay": or_none("none", validation.step_size),
        "n": validation.count,
        "trace_decay": validation.fraction,
        "traces": one_of("replacing", "accumulating"),
        "planning_steps": whole,
        "initial": validation.finite,
        "visits": one_of("first", "every"),
        "weighting": one_of("weighted", "ordinary"),
        "episodes": validation.count,
        "steps": validation.count,
        "max_steps": validation.count,
        "tol": validation.positive,
        "theta": or_none("none", validation.positive),
        "in_place": flag,
        "max_sweeps": validation.count,
    }
) | dict.fromkeys(POLICIES, _policy)
"""The settings whose values are checked as the file is read, in the order in which pages list them.

Every parameter of a method is a setting. One that is not here is left to the method to check.
"""

EXPERIMENT: dict[str, Check] = {
    "name": text,
    "label": text,
    "env": each(text),
    "method": each(_method),
    "kind": one_of(*get_args(Kind)),
    "parameters": _parameters,
    "settings": table,
    "timeout": validation.positive,
    "vary": table,
    "seeds": validation.count,
    "first_seed": whole,
    "fresh_seeds": whole,
    "choose_by": one_of(*MEASURES),
    "checkpoints": validation.count,
    "spacing": one_of("even", "log"),
    "compare": each(text),
    "show": each(one_of(*SHOWN), may_be_empty=True),
    "draw_axes": each(text, may_be_empty=True),
    "map_tasks": each(text, may_be_empty=True),
    "textbook": text,
}
"""The keys of an experiment, other than its method's settings."""
