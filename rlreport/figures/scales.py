"""Axes of numbers and axes of names. Lengths are points."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import cast

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axis import Axis
from numpy.typing import NDArray

from rlreport.errors import InputError
from rlreport.figures.sheet import INK, PAD
from rlreport.figures.typeset import LINE, TEXT, height, longest_word, width, wrap
from rlreport.mdp import Floats
from rlreport.support import formatting

LABEL_ROOM = 75.0
"""The widest that the name of a row may be."""

_UNITS = [(1e9, 1e9, "G"), (1e6, 1e6, "M"), (2e4, 1e3, "k")]


def column(data: pd.DataFrame, name: str, log: bool = False) -> Floats:
    """A column of numbers, with NaN for each that the scale has no place for."""
    values = _named(data, name).to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values) & ((values > 0) | (not log)), values, np.nan)


def names(data: pd.DataFrame, name: str | None) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's place among a column's distinct labels, and those in order of appearance."""
    if name is None:
        return np.zeros(len(data), np.intp), [""]
    codes, labels = pd.factorize(_named(data, name), use_na_sentinel=False)
    return codes, [
        ""
        if pd.isna(label)
        else formatting.significant(label, 10)
        if isinstance(label, float)
        else str(label)
        for label in labels
    ]


def _named(data: pd.DataFrame, name: str) -> pd.Series:
    if name not in data:
        raise InputError(f"the chart needs a column {name!r}; the data have {list(data.columns)}")
    return data[name]


class _Ticks(ticker.ScalarFormatter):
    """Labels such as 0.5, 25k and 10⁻⁶, as plain text. Matplotlib's own powers need mathtext."""

    def format_ticks(self, values: list[float]) -> list[str]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        largest = max(abs(low), abs(high))
        if self.axis.get_scale() != "linear":
            powers = [math.log10(value) for value in values if value > 0]
            extreme = high > 1e4 or (low or min(filter(None, values), default=1)) < 1e-3
            if extreme and all(power.is_integer() for power in powers):
                return [_power_of_ten(value) for value in values]
            return [_with_unit(value, abs(value)) for value in values]
        if 2e4 <= largest < 1e12:
            return [_with_unit(value, largest) for value in values]
        return super().format_ticks(values)

    def set_locs(self, locs: list[float]) -> None:
        assert isinstance(self.axis, Axis)
        large = 2e4 <= max(map(abs, self.axis.get_view_interval())) < 1e12
        super().set_locs([] if large or self.axis.get_scale() != "linear" else locs)


def _power_of_ten(value: float) -> str:
    if value in (0, 1) or value < 0:
        return formatting.number(value)
    return formatting.power_of_ten(round(math.log10(value)))


def _with_unit(value: float, largest: float) -> str:
    for least, unit, suffix in _UNITS:
        if value and least <= largest < 1e12:
            return formatting.number(value / unit, 10) + suffix
    return formatting.significant(value, 10)


def number_ticks(axis: Axis, length: float, whole: bool = False) -> None:
    """Give an axis few and short ticks, unless its ticks have been chosen already."""
    if isinstance(axis.get_major_formatter(), ticker.ScalarFormatter | ticker.LogFormatter):
        axis.set_major_formatter(_Ticks())
        axis.set_minor_formatter(ticker.NullFormatter())
    if not axis.isDefault_majloc or axis.have_units() or axis.axes.name != "rectilinear":
        return
    low, high = sorted(axis.get_view_interval())
    most = max(2, min(6, int(length / (18 if axis is axis.axes.yaxis else 28))))
    axis.set_minor_locator(ticker.NullLocator())
    if axis.get_scale() == "symlog":
        cast(ticker.SymmetricalLogLocator, axis.get_major_locator()).set_params(numticks=most + 1)
    elif axis.get_scale() == "log" and (decades := math.log10(high / low)) >= 1:
        subs = (1, 2, 5) if 3 * decades <= most + 1 else (1, 3) if decades < 2 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=most + 2))
    else:
        if not isinstance(locator := axis.get_major_locator(), ticker.MaxNLocator):
            axis.set_major_locator(locator := ticker.AutoLocator())
        largest = max(abs(low), abs(high))
        if high - low < 0.01 * largest or largest < 1e-3:
            most = min(most, 3)  # The labels will have many digits.
        locator.set_params(nbins=most, **({"integer": True} if whole else {}))


def span(values: Floats, log: bool, margin: float) -> tuple[float, float]:
    """The ends of an axis that holds the values, even if they are all alike or none is finite."""
    known = np.log10(values[values > 0]) if log else values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
    extra = margin * (high - low)
    if high - low <= 1e-9 * abs(high):
        extra = 0.5 if log else 0.1 * abs(high) or 1.0
    return (10 ** (low - extra), 10 ** (high + extra)) if log else (low - extra, high + extra)


def are_numerals(labels: Iterable[str]) -> bool:
    """Whether these names of states or actions are all numbers."""
    return all(re.fullmatch(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?", label) for label in labels)


def are_whole(values: Floats) -> bool:
    """Whether the values count something, so that ticks between them would mislead."""
    known = np.unique(values[~np.isnan(values)])
    return known.size > 2 and bool(np.all(known % 1 == 0))


def entitle(axis: Axis, title: str, room: float = math.inf) -> None:
    """Set the title of an axis. A lone letter stands upright."""
    axis.set_label_text(wrap(title, room), color=INK, **TEXT)
    if len(title) == 1 and axis is axis.axes.yaxis:
        axis.label.set(rotation=0, ha="right", va="center")
    axis.labelpad = PAD


def stride(needed: float, pitch: float) -> int:
    """The round number of cells, each `pitch` long, from one label to the next."""
    return next(n * 10**e for e in count() for n in (1, 2, 5) if n * 10**e * pitch >= needed)


def name_rows(
    axis: Axis, labels: Sequence[str], pitch: float, starts: Sequence[float] = (0,), turn: int = 0
) -> float:
    """Name cells one unit long from each of `starts`, thinned to fit. Returns the widest name."""
    wrapped = [wrap(label, LABEL_ROOM, most=3) for label in labels]
    shown = range(0, len(labels), stride(height(*wrapped) - 1, pitch))
    spots = [start + index + 0.5 for start in starts for index in shown]
    axis.set_ticks(spots, [wrapped[i] for i in shown] * len(starts), rotation=turn, **TEXT)
    return width(*(wrapped[index] for index in shown))


def name_columns(axis: Axis, labels: Sequence[str], pitch: float) -> None:
    """Name cells one unit wide: level if the names' words fit, and otherwise on end."""
    if longest_word(labels) + 1.5 <= pitch:
        level = [wrap(label, pitch - 1.5) for label in labels]
        if height(*level) <= 3 * LINE:
            axis.set_ticks(np.arange(len(labels)) + 0.5, level, **TEXT)
            return
    name_rows(axis, labels, pitch, turn=90)


def number_columns(
    axis: Axis, labels: Sequence[object], pitch: float, starts: Sequence[float] = (0,)
) -> None:
    """Name only as many cells as stay level, for labels that count up."""
    needed = width(*map(wrap, [*labels[:12], *labels[-1:]]))
    step = 1 if needed <= pitch and len(labels) <= 12 else stride(needed + 2 * PAD, pitch)
    # Beside another panel, the last label must keep clear of that one's first.
    end = len(labels) - (int(needed / pitch) if len(starts) > 1 else 0)
    shown = range(0, min(len(labels), max(1, end)), step)
    spots = [start + index + 0.5 for start in starts for index in shown]
    axis.set_ticks(spots, [wrap(labels[index]) for index in shown] * len(starts), **TEXT)
