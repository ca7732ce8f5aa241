"""The old name of `LiveTask.policy`."""

from typing import Any


def resolve(name: str, written: Any, task: Any, gamma: float, folder: Any) -> Any:
    """Old."""
    return task.policy(name, written, gamma)
