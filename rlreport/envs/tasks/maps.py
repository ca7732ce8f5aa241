"""Lake maps: read as people type them, or drawn at random."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.support import validation

_FORM = "the map must be rows of the letters S (start), F (frozen), H (hole) and G (goal)"


def read_map(rows: str | Iterable[Any]) -> list[str]:
    r"""The rows of a map in capitals, from one text or a list of rows.

    Errors count rows and columns from 1, blank rows included, as an editor does.

    Examples:
        >>> from rlreport.envs.tasks.maps import read_map
        >>> read_map("s f\r\n\r\nh g \r\n")
        ['SF', 'HG']
    """
    clean: list[str] = []
    for number, line in enumerate(_lines(rows), start=1):
        if not (row := _letters(line, number)):
            continue
        if clean and len(row) != len(clean[0]):
            raise InputError(
                f"the map is ragged: row {number} ends at column {len(row)}, "
                f"but the first row ends at column {len(clean[0])}"
            )
        clean.append(row)
        validation.table_size(len(clean) * len(row), 4)
    if not any("S" in row for row in clean):
        raise InputError(f"the map {'has no start, S' if clean else 'is empty'}; {_FORM}")
    return clean


def random_map(size: int = 8, frozen: float = 0.8, seed: int = 0) -> list[str]:
    """A square map with a path from the start, top left, to the goal, bottom right.

    It equals Gymnasium's `generate_random_map(size, frozen, seed)`.

    Args:
        size: The number of rows and of columns.
        frozen: The probability that a cell is frozen. Below about 0.59 a large map almost never
            has a path, and after a bounded number of draws that is an error.
        seed: The seed of the draws.

    Examples:
        >>> from rlreport import envs
        >>> envs.random_map(4, seed=1)
        ['SHFH', 'FFHF', 'FFFF', 'FFFG']
    """
    from scipy import ndimage

    size, frozen = validation.count("size", size, least=2), validation.fraction("frozen", frozen)
    validation.table_size(size * size, 4)
    rng = np.random.default_rng(validation.count("seed", seed, least=0))
    draws = int(np.clip(30_000_000 // size**2, 15, 20_000))
    for _ in range(draws):
        ice = rng.random((size, size)) < frozen
        ice[0, 0] = ice[-1, -1] = True
        floes, _ = ndimage.label(ice)
        if floes[0, 0] == floes[-1, -1]:
            letters = np.where(ice, b"F", b"H")
            letters[0, 0], letters[-1, -1] = b"S", b"G"
            return [row.tobytes().decode() for row in letters]
    raise InputError(
        f"frozen = {frozen:g} is too low: none of {draws:,} maps of size {size} "
        "had a path from the start to the goal"
    )


def _lines(rows: Any) -> list[str]:
    if isinstance(rows, str):
        return rows.splitlines()
    try:
        return [_text(row) for row in rows]
    except (TypeError, UnicodeDecodeError):
        raise InputError(f"{_FORM}, as one text or a list of texts") from None


def _text(row: Any) -> str:
    """A row as text. Gymnasium keeps its own maps as arrays of bytes."""
    if isinstance(row, bytes):
        return row.decode()
    return row if isinstance(row, str) else "".join(map(_text, row))


def _letters(line: str, number: int) -> str:
    """One row without its spaces. `SF FG` may be two rows or one, so it is refused."""
    line = line.lstrip("\ufeff")
    if bad := re.search(r"[^SFHGsfhg\s]", line):
        raise InputError(
            f"the map has {bad.group()!r} at row {number}, column {bad.start() + 1}; {_FORM}"
        )
    words = line.upper().split()
    row = "".join(words)
    if 1 < len(words) < len(row):
        raise InputError(
            f"row {number} of the map has groups of letters with spaces between them; "
            "give each row a line of its own"
        )
    return row
