"""Values for the parameters that stand beside a setting, so that the check sees the update alone.

A check needs epsilon and alpha to stay where it puts them, and a planner to run until it converges.
"""

import re
from collections.abc import Mapping
from typing import Any

from rlreport.usercode.parameters import REQUIRED

_END = "min|max|start|end|init|initial|final|floor|0"
_RATES = {"epsilon": "epsilon|eps|exploration(_rate)?", "alpha": "alpha|lr|learning_rate"}
_THRESHOLD = "theta|tol|tolerance|eps|epsilon|delta|(convergence_)?threshold"
_SWEEP_LIMIT = "((max|n|num)_?)?(iters?|iterations?|sweeps)"


def ends_of(setting: str, defaults: Mapping[str, Any]) -> list[str]:
    """The parameters that say where a schedule of epsilon or alpha starts or stops."""
    rate = _RATES[setting]
    pattern = f"({_END})_?({rate})|({rate})_?({_END})"
    return [name for name in _matching(pattern, defaults) if defaults[name] is not None]


def without_decay(defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The value that switches off each decay: 1 for a factor, and 0 for a rate."""
    values = {}
    for name in _matching(".*decay.*", defaults):
        default = defaults[name]
        if default is REQUIRED:
            values[name] = 1.0
        elif isinstance(default, bool):
            values[name] = False
        elif isinstance(default, float) and default < 1:
            values[name] = 1.0 if default >= 0.5 else 0.0
    return values


def thresholds(defaults: Mapping[str, Any]) -> list[str]:
    """The parameters that say when a planner's sweeps stop."""
    return _matching(_THRESHOLD, defaults)


def low_sweep_limits(defaults: Mapping[str, Any], needed: int) -> list[str]:
    """The parameters that limit a planner's sweeps, and have no default that allows `needed`."""
    return [
        name
        for name in _matching(_SWEEP_LIMIT, defaults)
        if defaults[name] is REQUIRED or (type(defaults[name]) is int and defaults[name] < needed)
    ]


def _matching(pattern: str, defaults: Mapping[str, Any]) -> list[str]:
    return [name for name in defaults if re.fullmatch(pattern, name, re.IGNORECASE)]
