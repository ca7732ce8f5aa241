"""The keys of the study file, each with the check that cleans its value.

Those of an `[envs]` table are in `tasks/environment.py`.
"""

import re
from typing import Any, get_args

from rlreport.errors import InputError
from rlreport.study.measures import CHOOSE_BY
from rlreport.study.methods.builtin import METHODS
from rlreport.study.records import POLICIES, SETTING_ORDER, SHOWN, Kind
from rlreport.study.values import Check, each, flag, one_of, path, table, text, typed, zero_or_more
from rlreport.support import validation
from rlreport.usercode.parameters import HANDED


def _policy(name: str, value: Any) -> list[Any]:
    """A policy is never an axis, since a list is one way to write it."""
    if isinstance(value, list):
        return [value]
    if not isinstance(value, str):
        return [zero_or_more(name, value)]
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


def _figure(name: str, value: Any) -> str:
    """A function that makes figures, or the name of a figure that is drawn only on request."""
    is_name = isinstance(value, str) and re.fullmatch(r"[a-z0-9-]+", value)
    return value if is_name else _function(name, value)


def _method(name: str, value: Any) -> str:
    if isinstance(value, str) and (
        ":" in value or value.strip().lower().endswith((".py", ".ipynb"))
    ):
        return _function(name, value)
    return validation.choice(name, value, METHODS)


def _parameters(name: str, value: Any) -> dict[str, str]:
    """A misspelt setting is refused, since the function would run on its own default instead."""
    known = [*SETTING_ORDER, *HANDED]
    return {
        validation.choice("setting", setting, known): text(f"{name}.{setting}", parameter)
        for setting, parameter in table(name, value).items()
    }


STUDY: dict[str, Check] = {
    "title": text,
    "author": text,
    "url": _url,
    "year": validation.count,
    "seed_offset": zero_or_more,
    "figures": each(_figure, may_be_empty=True),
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

STUDY_SETTINGS: dict[str, Check] = {
    "gamma": each(validation.fraction),
    **dict.fromkeys(("episodes", "steps", "max_steps"), each(validation.count)),
    **dict.fromkeys(POLICIES, _policy),
}
"""The settings that the study itself uses. A method's signature says how to check any other."""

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
    "first_seed": zero_or_more,
    "fresh_seeds": zero_or_more,
    "choose_by": one_of(*CHOOSE_BY),
    "checkpoints": validation.count,
    "spacing": one_of("even", "log"),
    "compare": each(text),
    "show": each(one_of(*SHOWN), may_be_empty=True),
    "draw_axes": each(text, may_be_empty=True),
    "map_tasks": each(text, may_be_empty=True),
    "textbook": text,
}
"""The keys of an experiment, other than its method's settings."""
