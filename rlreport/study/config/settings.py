"""Share out the settings that an experiment's table gives among its methods."""

from typing import Any

from rlreport.errors import InputError
from rlreport.study import values
from rlreport.study.config import keys
from rlreport.study.config.parsing import Place
from rlreport.study.methods.builtin import METHODS, Method
from rlreport.study.methods.own import PlainMethod
from rlreport.study.records import RUN_COLUMNS, SETTING_ORDER
from rlreport.support import validation
from rlreport.usercode.parameters import REQUIRED

Choices = dict[str, list[Any]]
"""The values of each setting. One with several is an axis."""


def grids(methods: dict[str, Method], written: dict[str, Any], place: Place) -> dict[str, Choices]:
    """Each method's settings, its defaults included. A setting goes to the methods that take it."""
    given: dict[str, Choices] = {name: {} for name in methods}
    for key, value in written.items():
        with place.blame(key):
            takers = {name: _setting(method, key) for name, method in methods.items()}
            if not any(takers.values()):
                raise _unknown(key, methods)
            for name, setting in takers.items():
                if setting in given[name]:
                    raise InputError(f"{setting} is given twice")
                if setting:
                    given[name][setting] = _check(methods[name], setting)(setting, value)
    with place.blame():
        return {name: _complete(name, methods[name], given[name]) for name in methods}


def _setting(method: Method, key: str) -> str:
    """The setting that a key names, in any letter case; or `""` if the method has none such."""
    spellings = {name: name for name in method.settings}
    spellings |= {setting.parameter: name for name, setting in method.settings.items()}
    if key in spellings:
        return spellings[key]
    folded = {spelling.casefold(): name for spelling, name in spellings.items()}
    if key.strip().casefold() in folded:
        return folded[key.strip().casefold()]
    takes_any = isinstance(method, PlainMethod) and method.parameters.takes_any
    is_free = key.isidentifier() and key not in (*keys.STUDY_SETTINGS, *RUN_COLUMNS)
    return key if takes_any and is_free else ""


def _check(method: Method, name: str) -> values.Check:
    """The check for a setting's value, or for a list of them."""
    if name in keys.STUDY_SETTINGS:
        return keys.STUDY_SETTINGS[name]
    setting = method.settings.get(name)
    if setting is None or setting.check is None:
        return values.each(values.anything)
    if setting.default is None and setting.check is not validation.flag:
        or_word = values.or_none("mean" if name == "alpha" else "none", setting.check)
        return values.each(lambda key, value: None if value is None else or_word(key, value))
    return values.each(setting.check)


def _unknown(key: str, methods: dict[str, Method]) -> InputError:
    taken = list(dict.fromkeys(name for method in methods.values() for name in method.settings))
    known = {name for method in METHODS.values() for name in method.settings}
    suggestion = validation.suggest(key, [*taken, *keys.EXPERIMENT])
    if key.casefold() not in known and suggestion.startswith("did you mean"):
        return InputError(f"unknown key {key!r}; {suggestion}")
    return InputError(f"{' or '.join(methods)} takes no {key}; it takes {', '.join(taken)}")


def _complete(name: str, method: Method, given: Choices) -> Choices:
    defaults = {key: [s.default] for key, s in method.settings.items() if key != "max_steps"}
    if method.kind != "planner":
        if "episodes" in given or "steps" in given:
            defaults |= {"episodes": [None], "steps": [None]}
        grid = defaults | given
        if sum(grid[unit][0] not in (None, REQUIRED) for unit in ("episodes", "steps")) != 1:
            raise InputError(f"{name} needs a budget: give either episodes or steps")
    grid = defaults | given
    for key, choices in grid.items():
        if choices[0] is REQUIRED:
            raise InputError(f"{name} needs {key}")
    if isinstance(method, PlainMethod):
        _check_plain(name, method, grid)
    order = [*(key for key in SETTING_ORDER if key in grid), *grid]
    return {key: grid[key] for key in order}


def _check_plain(name: str, method: PlainMethod, grid: Choices) -> None:
    """A setting that the function does not take only describes it, and so cannot be swept."""
    parameters = method.parameters
    for key in ("gamma", "episodes", "steps"):
        if grid.get(key, [None]) != [None]:
            grid[key] = keys.STUDY_SETTINGS[key](key, grid[key])  # It may be a default.
    fixed = ["gamma"]
    if method.kind != "planner":
        unit, other = ("steps", "episodes") if grid["steps"] != [None] else ("episodes", "steps")
        if other in parameters.names and unit not in parameters.names:
            raise InputError(f"{name} counts {other}, so give its budget as {other}, not {unit}")
        if not parameters.yields:
            fixed.append(unit)
    for key in fixed:
        if len(grid[key]) > 1 and not parameters.takes(key):
            raise InputError(
                f"{name} has no parameter {key}, so that cannot be an axis; add one, or name yours "
                f'with parameters = {{ {key} = "NAME" }}'
            )
