"""Checks for the values in a study file. Each returns the clean value, or names the key."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from rlreport.errors import InputError
from rlreport.support import validation

Check = Callable[[str, Any], Any]

MAX_TEXT = 300


def typed(kind: Any, wanted: str) -> Check:
    """A check for a value of this type, which an error describes as `wanted`."""

    def check(name: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise InputError(f"{name} must be {wanted}, not {value!r}")
        return value

    return check


zero_or_more = partial(validation.count, least=0)
flag = typed(bool, "true or false, without quotes")
table = typed(dict, "a table")
_string = typed(str, "text in quotes")


def text(name: str, value: Any) -> str:
    """One line of text, without the spaces around it."""
    clean = " ".join(_string(name, value).split())
    if not 0 < len(clean) <= MAX_TEXT:
        raise InputError(f"{name} must have 1 to {MAX_TEXT} characters, not {len(clean)}")
    if control := [letter for letter in clean if letter < " "]:
        raise InputError(f"{name} holds the control character {control[0]!r}; write \\ as \\\\")
    return clean


def path(name: str, value: Any) -> str:
    """A path, whose inner spaces matter."""
    text(name, value)
    return str(value).strip()


def one_of(*options: str) -> Check:
    """A check for one of these words, in any letter case."""
    return lambda name, value: validation.choice(name, value, options)


def each(check: Check, may_be_empty: bool = False) -> Check:
    """A check for a value or a list of different values. It always returns a list."""

    def check_all(name: str, value: Any) -> list[Any]:
        values = [check(name, item) for item in (value if isinstance(value, list) else [value])]
        if not values and not may_be_empty:
            raise InputError(f"{name} is an empty list")
        if len(set(map(repr, values))) < len(values):
            raise InputError(f"{name} lists a value twice")
        return values

    return check_all


def or_none(word: str, check: Check) -> Check:
    """TOML has no null, so a word stands for `None`."""

    def check_word(name: str, value: Any) -> Any:
        if isinstance(value, str):
            if value.strip().casefold() != word:
                raise InputError(
                    f"{name} must be a number without quotes, or {word!r}, not {value!r}"
                )
            return None
        return None if value == math.inf and word == "none" else check(name, value)

    return check_word


def anything(name: str, value: Any) -> Any:
    """A value that a user's own function is to judge. A date could not be stored with the runs."""
    try:
        json.dumps(value)
    except TypeError:
        raise InputError(f"{name} holds a date or a time; put it in quotes") from None
    return value
