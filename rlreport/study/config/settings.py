"""Share out the settings that an experiment's table gives among its methods."""

from typing import Any

from rlreport.errors import InputError
from rlreport.study import values
from rlreport.study.config import keys
from rlreport.study.config.place import Place
from rlreport.study.methods.method import PlainMethod
from rlreport.study.methods.methods import METHODS, Method
from rlreport.study.records import RUN_COLUMNS
from rlreport.support import validation
from rlreport.usercode.parameters import REQUIRED

Choices = dict[str, list[Any]]
"""The values of each setting. One with several is an axis."""

_OURS_TO_CHECK = ("gamma", "episodes", "steps", "max_steps", *keys.POLICIES)
"""The settings of a plain function that the study itself uses. The others are its own business."""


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
    if isinstance(method, PlainMethod):
        spellings |= {parameter: name for name, parameter in method.parameters.names.items()}
    if key in spellings:
        return spellings[key]
    folded = {spelling.casefold(): name for spelling, name in spellings.items()}
    if key.strip().casefold() in folded:
        return folded[key.strip().casefold()]
    takes_any = isinstance(method, PlainMethod) and method.parameters.takes_any
    is_free = key.isidentifier() and key not in (*_OURS_TO_CHECK, *RUN_COLUMNS)
    return key if takes_any and is_free else ""


def _check(method: Method, setting: str) -> values.Check:
    if setting in keys.SETTINGS and (
        setting in _OURS_TO_CHECK or not isinstance(method, PlainMethod)
    ):
        return keys.SETTINGS[setting]
    return values.each(values.anything)


def _unknown(key: str, methods: dict[str, Method]) -> InputError:
    taken = list(dict.fromkeys(name for method in methods.values() for name in method.settings))
    known = {name for method in METHODS.values() for name in method.settings}
    suggestion = validation.suggest(key, [*taken, *keys.EXPERIMENT])
    if key.casefold() not in known and suggestion.startswith("did you mean"):
        return InputError(f"unknown key {key!r}; {suggestion}")
    return InputError(f"{' or '.join(methods)} takes no {key}; it takes {', '.join(taken)}")


def _complete(name: str, method: Method, given: Choices) -> Choices:
    defaults = {key: [value] for key, value in method.settings.items() if key != "max_steps"}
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
    order = [*(key for key in keys.SETTINGS if key in grid), *grid]
    return {key: grid[key] for key in order}


def _check_plain(name: str, method: PlainMethod, grid: Choices) -> None:
    """A setting that the function does not take only describes it, and so cannot be swept."""
    parameters = method.parameters
    for key in ("gamma", "episodes", "steps"):
        if grid.get(key, [None]) != [None]:
            grid[key] = keys.SETTINGS[key](key, grid[key])  # It may be the function's default.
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
