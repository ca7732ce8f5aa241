"""Checks of single arguments. Each returns the clean value or raises an error that names it."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real

from rlreport.errors import InputError

MAX_STATES = 5_000_000
"""The most states that a model or an observation space may have."""

MAX_PAIRS = 40_000_000
"""The most state-action pairs."""


def finite(name: str, value: object) -> float:
    """A number that is neither infinite nor NaN."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    """A finite number above 0."""
    if (number := finite(name, value)) <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}")
    return number


def fraction(name: str, value: object) -> float:
    """A number from 0 to 1."""
    if not 0 <= (number := finite(name, value)) <= 1:
        raise InputError(f"{name} must be in [0, 1], not {value!r}")
    return number


def step_size(name: str, value: object) -> float:
    """A number above 0 and up to 1."""
    if not 0 < (number := finite(name, value)) <= 1:
        raise InputError(f"{name} must be in (0, 1], not {value!r}")
    return number


def count(name: str, value: object, least: int = 1) -> int:
    """A whole number, which may be written as `1e6`."""
    number = finite(name, value)
    if number < least or not number.is_integer():
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def flag(name: str, value: object) -> bool:
    """True or false. Text is refused, since `"false"` would count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def at_most(name: str, value: int, most: int) -> int:
    """A count that is not past its limit."""
    if value > most:
        raise InputError(f"{name} = {value:,} is past the limit of {most:,}")
    return value


def choice(name: str, value: object, options: Iterable[str]) -> str:
    """The option that `value` spells, in any letter case."""
    options = list(options)
    if isinstance(value, str):
        if value in options:
            return value
        spelt = [option for option in options if option.casefold() == value.strip().casefold()]
        if len(spelt) == 1:
            return spelt[0]
    raise InputError(f"unknown {name} {value!r}; {suggest(value, options)}")


def suggest(value: object, options: Iterable[str]) -> str:
    """Name the option nearest to `value`, or list them all when none is near."""
    folded = {option.casefold(): option for option in options}
    if near := get_close_matches(str(value).casefold(), folded, n=1):
        return f"did you mean {folded[near[0]]!r}?"
    return f"choose from {', '.join(folded.values())}" if folded else "there is none to choose"


def table_size(n_states: int, n_actions: int) -> None:
    """Refuse a table past the limits, before any memory is taken for it."""
    if n_states > MAX_STATES:
        raise InputError(f"{n_states:,} states is past the limit of {MAX_STATES:,}")
    if n_states * n_actions > MAX_PAIRS:
        raise InputError(
            f"{n_states * n_actions:,} state-action pairs is past the limit of {MAX_PAIRS:,}"
        )
