"""Say where in the study file an error lies."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlreport.errors import RlreportError


@dataclass(frozen=True)
class Place:
    """A table of the study file: `()`, `("envs", name)` or `("experiments", index)`."""

    file: Path
    text: str = field(repr=False)
    table: tuple[str | int, ...] = ()

    def inside(self, *table: str | int) -> "Place":
        """Another table of the same file."""
        return Place(self.file, self.text, table)

    @contextmanager
    def blame(self, key: str = "") -> Iterator[None]:
        """Put the file, the line and the table before the message of any error inside."""
        try:
            yield
        except RlreportError as error:
            raise type(error)(f"{self.describe(key)}: {error}") from None

    def describe(self, key: str = "") -> str:
        """Such as `study.toml, line 12, experiment 2`."""
        parts = [str(self.file)]
        if line := self._line(key):
            parts.append(f"line {line}")
        match self.table:
            case ("envs", name):
                parts.append(f"environment {name!r}")
            case ("experiments", int(index)):
                parts.append(f"experiment {index + 1}")
        return ", ".join(parts)

    def _line(self, key: str) -> int | None:
        """The key's line, or else the table's. `tomllib` keeps no positions."""
        assignment = re.compile(rf"""\s*["']?{re.escape(key)}["']?\s*[=.]""", re.IGNORECASE)
        table: tuple[str | int, ...] = ()
        header, experiments = None, 0
        for number, line in enumerate(self.text.split("\n"), 1):
            if line.lstrip().startswith("["):
                with suppress(tomllib.TOMLDecodeError):
                    [(name, inner)] = tomllib.loads(line).items()
                    experiments += isinstance(inner, list)
                    index = experiments - 1 if name.lower() == "experiments" else None
                    table = (name.lower(), *([index] if index is not None else list(inner)[:1]))
                    if table == self.table or (not self.table and name == key):
                        header = header or number
            elif key and table == self.table and assignment.match(line):
                return number
            elif header is None and self._opens_inline(table, line):
                header = number
        return header

    def _opens_inline(self, table: tuple[str | int, ...], line: str) -> bool:
        """Whether a line of `table` holds this one, as `envs.lake = { ... }` does."""
        if self.table[: len(table)] != table or "=" not in line:
            return False
        written = [part.strip(" \t\"'") for part in line.partition("=")[0].split(".")]
        wanted = list(self.table[len(table) :])
        return bool(wanted) and written[: len(wanted)] == wanted
