"""The frozen lake: its maps, typed or drawn at random, and its model."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats, Ints, Layout
from rlreport.mdp.arrays import handed_over
from rlreport.support import validation

MAX_OUTCOMES = 12 * validation.MAX_STATES
"""As many outcomes as the largest slippery lake has."""

_FORM = "the map must be rows of the letters S (start), F (frozen), H (hole) and G (goal)"
_ACTIONS = ("left", "down", "right", "up")


def frozen_lake(
    rows: str | Iterable[str],
    slippery: bool = False,
    rewards: tuple[float, float, float] = (100, -10, -1),
    holes: str = "end",
    success_rate: float = 1 / 3,
) -> MDP:
    """The model of a lake. With `holes="end"` it is Gymnasium's `FrozenLake-v1`.

    States are numbered row by row, and the actions are left, down, right and up.

    Args:
        rows: The map, as a list of rows or one text: `S` start, `F` frozen, `H` hole, `G` goal.
            Letter case, blank lines and spaces do not matter. With several starts, each is
            equally likely.
        slippery: Whether the agent may slide to either side of the way it chose.
        rewards: The reward for entering a goal, a hole and any other cell.
        holes: `"end"` if a hole ends the episode, `"restart"` if it sends the agent back to the
            start, with the hole's reward, and the episode goes on.
        success_rate: On a slippery lake, the probability of moving the chosen way.

    Examples:
        >>> from rlreport import envs
        >>> envs.frozen_lake(["SFH", "FFG"], slippery=True)
        MDP(6 states, 4 actions, 56 outcomes, episodic)
    """
    restart = validation.choice("holes", holes, ("end", "restart")) == "restart"
    at_goal, in_hole, on_ice = _rewards(rewards)
    turns, chances = _slides(slippery, success_rate)
    clean = read_map(rows)
    letters = np.array(clean).view("U1").reshape(len(clean), -1)
    start, hole, goal = (letters.ravel() == letter for letter in "SHG")

    # Each action has an outcome per slide, but in a hole or a goal only one: to stay and end.
    still = hole | goal
    targets = neighbours(*letters.shape)[:, (np.arange(4)[:, None] + turns) % 4]
    targets[still] = np.flatnonzero(still)[:, None, None]
    kept = np.ones(targets.shape, dtype=bool)
    kept[still, :, 1:] = False
    offsets = np.append(0, np.cumsum(np.repeat(np.where(still, 1, len(turns)), 4)))
    successor = targets[kept]
    moved = np.repeat(~still, np.diff(offsets[::4]))
    probability = np.broadcast_to(chances, kept.shape)[kept]
    reward = np.select([goal, hole], [at_goal, in_hole], on_ice)[successor]
    probability[~moved], reward[~moved] = 1.0, 0.0
    table = {
        "offsets": offsets,
        "probability": probability,
        "successor": successor,
        "reward": reward,
        "ended": still[successor],
        "goal": goal[successor] & moved,
    }
    if restart:
        table = _restarting(table, hole[successor] & moved, np.flatnonzero(start))
    table["start"] = start / start.sum()
    return MDP(letters.size, 4, **handed_over(table), layout=map_layout(letters))


def map_layout(marks: Any, kind: str = "lake", actions: tuple[str, ...] = _ACTIONS) -> Layout:
    """The layout of a map with a letter for each cell, whose states are numbered row by row."""
    letters = np.asarray(marks).astype("U1")[None]
    cells = np.arange(letters.size, dtype=np.int32).reshape(letters.shape)
    return Layout(kind, cells, np.where(np.isin(letters, list("SGHC")), letters, ""), actions)


def neighbours(n_rows: int, n_columns: int) -> Ints:
    """The cell to the left of, below, to the right of and above each cell; itself at an edge."""
    cells = np.arange(n_rows * n_columns, dtype=np.int32).reshape(n_rows, n_columns)
    edged = np.pad(cells, 1, mode="edge")
    sides = edged[1:-1, :-2], edged[2:, 1:-1], edged[1:-1, 2:], edged[:-2, 1:-1]
    return np.stack(sides, axis=-1).reshape(-1, 4)


def _rewards(rewards: Any) -> list[float]:
    if not isinstance(rewards, list | tuple | np.ndarray) or len(rewards) != 3:
        raise InputError(f"rewards must be three numbers (goal, hole, step), not {rewards!r}")
    return [validation.finite(f"rewards[{index}]", reward) for index, reward in enumerate(rewards)]


def _slides(slippery: bool, success_rate: float) -> tuple[Ints, Floats]:
    """Each quarter turn away from the chosen way, and its probability."""
    straight = validation.fraction("success_rate", success_rate)
    if not validation.flag("slippery", slippery):
        return np.array([0]), np.array([1.0])
    return np.array([-1, 0, 1]), np.array([(1 - straight) / 2, straight, (1 - straight) / 2])


def _restarting(table: dict[str, Any], fell: Any, starts: Ints) -> dict[str, Any]:
    """Replace each fall into a hole by an outcome for each start."""
    falls = int(fell.sum())
    if len(fell) + falls * (len(starts) - 1) > MAX_OUTCOMES:
        raise InputError(
            f"restarting from {len(starts):,} starts is past the limit of {MAX_OUTCOMES:,} outcomes"
        )
    if len(starts) > 1:
        copies = np.where(fell, len(starts), 1)
        offsets = np.append(0, np.cumsum(copies))[table.pop("offsets")]
        table = {name: np.repeat(column, copies) for name, column in table.items()}
        table["offsets"], fell = offsets, np.repeat(fell, copies)
    table["probability"][fell] /= len(starts)
    table["successor"][fell] = np.tile(starts, falls)
    table["ended"][fell] = False
    return table


def read_map(rows: str | Iterable[Any]) -> list[str]:
    r"""The rows of a map in capitals, from one text or a list of rows.

    Errors count rows and columns from 1, blank rows included, as an editor does.

    Examples:
        >>> from rlreport.envs.tasks.lake import read_map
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
