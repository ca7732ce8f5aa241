"""Tabular reinforcement learning, scored exactly and written up as a site."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlreport import dp, envs, estimated, montecarlo, scoring, stats, td
    from rlreport.checking import check
    from rlreport.mdp import MDP
    from rlreport.notebook import train
    from rlreport.study.results import load

__version__ = "0.3.0"
__all__ = [
    "MDP",
    "check",
    "dp",
    "envs",
    "estimated",
    "load",
    "montecarlo",
    "scoring",
    "stats",
    "td",
    "train",
]

_HOMES = {
    "MDP": "rlreport.mdp",
    "check": "rlreport.checking",
    "load": "rlreport.study.results",
    "train": "rlreport.notebook",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without Numba or pandas."""
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"rlreport.{name}")
    raise AttributeError(f"module 'rlreport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
