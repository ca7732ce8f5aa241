"""Numbers, settings and lists as words."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rlreport.stats import Interval
from rlreport.study.measures import measure
from rlreport.study.records import POLICIES
from rlreport.support.formatting import fixed, number, significant

BAND = "95% interval over seeds"

_SYMBOLS = {
    "gamma": "γ",
    "epsilon": "ε",
    "final_epsilon": "final ε",
    "epsilon_decay": "ε decay",
    "target_epsilon": "target ε",
    "alpha": "α",
    "final_alpha": "final α",
    "alpha_decay": "α decay",
    "trace_decay": "λ",
    "theta": "θ",
    "initial": "initial value",
}
"""What settings are called, in the order in which a description lists them."""

_LISTED_LAST = ("episodes", "steps", "max_steps")

_USUAL = [("initial", 0), ("in_place", True)]


def score(name: str, value: float) -> str:
    """A value of the measure with this name, as tables print it."""
    return measure(name).format(value)


def look_alike(name: str, a: float, b: float) -> bool:
    """Whether two scores print the same, or differ by less than half of their last digit.

    >>> look_alike("success", 1, 0.99994), look_alike("success", 0.994, 0.996)
    (True, True)
    """
    if score(name, a) == score(name, b):
        return True
    if not math.isfinite(a - b):
        return False
    return abs(a - b) < 0.5 * 10.0 ** -_places(max(abs(a), abs(b)), name)


def _places(largest: float, name: str) -> int:
    return measure(name).places or max(0, 2 - math.floor(math.log10(largest)))


def estimate(interval: Interval, name: str = "") -> str:
    """A mean, and its interval in brackets if it has any width.

    >>> estimate(Interval(0.6461, 0.6, 0.69)), estimate(Interval(-13, -13, -13))
    ('0.646 [0.600, 0.690]', '−13')
    >>> estimate(Interval(-21.9, -239, 87))
    '−21.9 [−239, 87]'
    """
    ends = interval.mean, interval.low, interval.high
    if not all(map(math.isfinite, ends)) or number(ends[1], 6) == number(ends[2], 6):
        return score(name, interval.mean)
    mean, low, high = alike(ends, name)
    if interval.mean and _places(abs(interval.mean), name) > _places(max(map(abs, ends)), name):
        mean = score(name, interval.mean)
    return mean if low == high else f"{mean} [{low}, {high}]"


def alike(values: Sequence[float], name: str = "") -> list[str]:
    """Numbers to the same decimal place: the third digit of the largest."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 100
    places = _places(largest, name)
    return [
        fixed(value, places) if math.isfinite(value) and 1e-4 <= largest < 1e15 else number(value)
        for value in values
    ]


def symbol(axis: str) -> str:
    """What a setting is called in a figure."""
    return _SYMBOLS.get(axis, axis.removeprefix("env.").replace("_", " "))


def axis_title(axis: str) -> str:
    """The title of an axis of a setting, such as `Discount γ`."""
    meaning = {"gamma": "Discount ", "epsilon": "Exploration ", "alpha": "Step size "}
    return symbol(axis) if len(axis) == 1 else capital(meaning.get(axis, "") + symbol(axis))


def value(axis: str, setting: Any, others: Mapping[str, Any] | None = None) -> str:
    """A setting's value as text. What `None` means may depend on the run's `others` settings."""
    match setting:
        case None:
            return _meaning_of_none(axis, others or {})
        case bool():
            return str(setting).lower()
        case int():
            return f"{setting:,}"
        case float():
            return significant(setting, 12)
        case list() if axis in POLICIES:
            return "a given table"
        case str() if axis in POLICIES:
            return setting.rpartition(":")[2]
        case list():
            return f"[{', '.join(value(axis, each) for each in setting)}]"
    return str(setting)


def _meaning_of_none(axis: str, others: Mapping[str, Any]) -> str:
    for name in ("epsilon", "alpha"):
        final, decay = f"final_{name}", f"{name}_decay"
        if axis == decay and others.get(final) is not None:
            return f"linear {symbol(decay)}"
        if axis in (final, decay) and others.get(decay) is None:
            return f"constant {symbol(name)}"
    meanings = {"alpha": "sample mean", "target_epsilon": "target ε equal to ε"}
    return meanings.get(axis, f"no {symbol(axis)}")


def settings(values: Mapping[str, Any], others: Mapping[str, Any] | None = None) -> str:
    """Settings as text. `others` are the rest of the run's settings, which are not printed.

    >>> settings({"gamma": 1, "epsilon_decay": None}, others={"final_epsilon": 0.05})
    'γ = 1, linear ε decay'
    """
    whole = {**(others or {}), **values}
    return ", ".join(_setting(axis, setting, whole) for axis, setting in values.items())


def _setting(axis: str, setting: Any, others: Mapping[str, Any]) -> str:
    if setting is None:
        return value(axis, None, others)
    if axis == "visits":
        return f"{setting}-visit"
    if axis == "weighting":
        return f"{setting} importance sampling"
    if axis in ("episodes", "steps") and isinstance(setting, int):
        return count(setting, axis[:-1])
    return f"{symbol(axis)} = {value(axis, setting)}"


def describe(values: Mapping[str, Any], without: Iterable[str] = ()) -> str:
    """The settings that a reader needs: not those that are unset, unused or at their usual value.

    Args:
        values: All the settings of a run.
        without: The names of those to leave out as well.

    >>> describe({"tol": 1e-8, "theta": 0.01, "gamma": 0.9, "steps": None}, without=["theta"])
    'γ = 0.9'
    """
    unused = {"max_sweeps", *without}
    if values.get("theta") is not None:
        unused.add("tol")
    if "policy" in values and values.get("behaviour") is None:
        unused.add("weighting")
    others = [key for key in values if key not in _LISTED_LAST and not key.startswith("env.")]
    return settings(
        {
            key: values[key]
            for key in (*_SYMBOLS, *others, *_LISTED_LAST)
            if values.get(key) is not None and key not in unused
            if (key, values[key]) not in _USUAL
        }
    )


def grid(axes: Mapping[str, list[Any]], others: Mapping[str, Any] | None = None) -> str:
    """Such as `γ in {1, 0.98} by ε in {0.1, 0.3}`."""
    parts = []
    for axis, values in axes.items():
        shown = [value(axis, setting, others) for setting in thinned(values, 8)]
        more = f" and {len(values) - len(shown):,} more" if len(shown) < len(values) else ""
        parts.append(f"{symbol(axis)} in {{{', '.join(shown)}{more}}}")
    return " by ".join(parts)


def thinned(values: list[Any], most: int) -> list[Any]:
    """Up to `most` of the values, evenly spread, with the first and the last."""
    if len(values) <= most:
        return values
    return [values[round(step * (len(values) - 1) / (most - 1))] for step in range(most)]


def count(amount: float, noun: str) -> str:
    """Such as `1 seed` or `2,500 episodes`."""
    return f"{fixed(amount, 0)} {noun}{'' if amount == 1 else 's'}"


def phrases(*parts: str) -> str:
    """The parts that are not empty, with commas between them."""
    return ", ".join(filter(None, parts))


def clauses(*parts: str) -> str:
    """The parts that are not empty, as one sentence with semicolons."""
    return capital("; ".join(filter(None, parts))) + "."


def listed(items: Iterable[str], most: int = 15) -> str:
    """Such as `a, b and c`, each once, with semicolons if the items have commas of their own."""
    words = list(dict.fromkeys(items))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    has_commas = any(", " in re.sub(r"\(.*?\)|\[.*?\]", "", word) for word in words)
    if has_commas and words[1:]:
        return f"{'; '.join(words[:-1])}; and {words[-1]}"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capital(text: str) -> str:
    """The text with its first letter in upper case, unless that is Greek or starts a file name."""
    if not text[:1].isascii() or re.match(r"[\w./-]+:\w", text):
        return text
    return text[:1].upper() + text[1:]


def sentences(*parts: str) -> str:
    """The parts that are not empty, as a paragraph."""
    return " ".join(capital(part) for part in parts if part)
