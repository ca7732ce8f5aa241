"""The old names, until their users have moved to `environment`."""

from typing import Any

from rlreport.study.tasks.environment import KEYS, SOURCES
from rlreport.study.values import anything, each

ONLY_WITH = {name: key.goes_with for name, key in KEYS.items()}
ENV_AXES = {name: key.read for name, key in KEYS.items() if key.is_axis}
ENV = {name: key.check for name, key in KEYS.items()} | ENV_AXES
OPTION_AXIS = each(anything)
__all__ = ["SOURCES"]


def suits(key: str, env: dict[str, Any]) -> bool:
    """Whether a key means anything for the source of this environment."""
    return any(k in env or k == f'model = "{env.get("model")}"' for k in ONLY_WITH[key])
