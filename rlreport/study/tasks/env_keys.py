"""The old home of `SOURCES`."""

from rlreport.study.tasks.environment import SOURCES

__all__ = ["SOURCES"]
