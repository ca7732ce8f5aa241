"""A study file once it has been read and checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlreport.errors import InputError
from rlreport.study.config.place import Place
from rlreport.study.methods.methods import Method
from rlreport.study.records import Experiment
from rlreport.support.text import slug


@dataclass(frozen=True)
class Study:
    """A checked study file.

    Attributes:
        folder: Where it lies.
        about: Its top-level keys, as `records.ABOUT` lists them.
        place: The file as a whole, for messages.
        envs: Each environment's keys by its name, with where they were written.
        experiments: One for each environment and method of each `[[experiments]]` table.
        places: Where each experiment was written, by its name.
        methods: Each experiment's method.
        timeouts: Each experiment's `timeout`, or `None` if it leaves that to its environment.
    """

    folder: Path
    about: dict[str, Any]
    place: Place
    envs: dict[str, tuple[dict[str, Any], Place]] = field(default_factory=dict)
    experiments: list[Experiment] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    timeouts: dict[str, float | None] = field(default_factory=dict)


def check_unique(what: str, name: str, others: list[str]) -> None:
    """Refuse a name whose files would be those of another."""
    for other in others:
        if slug(other) == slug(name):
            raise InputError(
                f"the {what} {name!r} would share its files with {other!r}; rename one"
            )
