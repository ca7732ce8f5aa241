"""Keep users' names as text in file names and in CSV."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rlreport.support.files import digest

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = tuple("=+-@\t\r'")
_RESERVED = re.compile(r"aux|con|nul|prn|(com|lpt)[0-9]", re.IGNORECASE)
_LONGEST_STEM = 80


def slug(name: str) -> str:
    """A short name that is safe in a path, a link and a LaTeX label.

    >>> slug("../Lac gelé (8×8)")
    'lac-gele-8x8'
    """
    plain = unicodedata.normalize("NFKD", name.casefold().replace("×", "x"))
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    short = "-".join(re.findall(r"[a-z0-9]+", plain))[:60].rstrip("-")
    letters_lost = any(letter.isalnum() and not letter.isascii() for letter in plain)
    if short and not letters_lost and len(plain) <= 60:
        return short
    return f"{short}-{digest(name)[:6]}".lstrip("-")


def file_stem(name: str) -> str:
    """The name, unless Windows reserves it or it could make a path too long there.

    >>> file_stem("lake-scores"), file_stem("aux")
    ('lake-scores', 'aux-page')
    """
    if _RESERVED.fullmatch(name):
        return f"{name}-page"
    if len(name) > _LONGEST_STEM:
        return f"{name[: _LONGEST_STEM - 7].rstrip('-')}-{digest(name)[:6]}"
    return name


def numbered(name: str, separator: str) -> Iterator[str]:
    """The name, then the name with 2, 3 and so on, to try until one is free."""
    yield name
    yield from (f"{name}{separator}{number}" for number in itertools.count(2))


def to_csv(table: "pd.DataFrame", digits: int = 10, header: bool = True) -> str:
    """CSV in which an apostrophe stands before any text that a spreadsheet would run."""
    safe = table.copy(deep=False)
    for column, kind in table.dtypes.items():
        if kind.kind == "O" and any(_guard(v) is not v for v in set(table[column].tolist())):
            safe[column] = table[column].map(_guard)
    names = header and list(map(_guard, table.columns))
    return safe.to_csv(index=False, header=names, float_format=f"%.{digits}g", lineterminator="\n")


def unguarded(value: Any) -> Any:
    """A cell without the apostrophe that keeps a spreadsheet from running it."""
    return value.removeprefix("'") if isinstance(value, str) else value


def _guard(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value
