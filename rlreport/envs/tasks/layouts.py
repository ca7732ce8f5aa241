"""Where the states of a lake, of Gymnasium's Cliff and of its Taxi sit on a grid."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from gymnasium.envs import toy_text
from numpy.typing import ArrayLike

from rlreport.mdp import Layout

LAKE_ACTIONS = ("left", "down", "right", "up")

_RANKS = ("red", "green", "yellow", "blue")


def grid(kind: str, marks: ArrayLike, actions: tuple[str, ...]) -> Layout:
    """One panel whose states are numbered row by row. Plain cells may be marked `F`."""
    letters = np.asarray(marks).astype("U1")[None]
    cells = np.arange(letters.size, dtype=np.int32).reshape(letters.shape)
    return Layout(kind, cells, np.where(np.isin(letters, list("SGHC")), letters, ""), actions)


def lake(letters: ArrayLike) -> Layout:
    """A lake, from the letter of each cell."""
    return grid("lake", letters, LAKE_ACTIONS)


def cliff(env: Any) -> Layout:
    """Gymnasium's `CliffWalkingEnv`."""
    marks = np.where(env._cliff, "C", "")
    marks.flat[env.start_state_index], marks[-1, -1] = "S", "G"
    return grid("cliff", marks, ("up", "right", "down", "left"))


def taxi(env: Any) -> Layout:
    """Gymnasium's `TaxiEnv`: for each destination, the three places to wait and then the ride."""
    aboard = len(_RANKS)
    trips = [(at, to) for to, at in product(range(aboard), range(aboard + 1)) if at != to]
    rows, columns = np.indices((5, 5))
    marks = np.full((len(trips), 5, 5), "")
    for panel, (at, to) in zip(marks, trips, strict=True):
        panel[env.locs[to]] = "G"
        if at != aboard:
            panel[env.locs[at]] = "P"
    places = [f"At {rank}" for rank in _RANKS] + ["Aboard"]
    return Layout(
        kind="taxi",
        cells=np.array([env.encode(rows.copy(), columns, *trip) for trip in trips], np.int32),
        marks=marks,
        actions=("down", "up", "right", "left", "pick up", "drop off"),
        panels=tuple(f"{places[at]}, going to {_RANKS[to]}" for at, to in trips),
        walls=tuple((int(r), int(c)) for r, c in np.argwhere(env.desc[1:-1, 2:-1:2] == b"|")),
    )


def attributes(layout: Layout | None) -> dict[str, Any]:
    """What Gymnasium's task with this layout offers for reading its map and its states."""
    if layout is None:
        return {}
    marks, task = layout.marks, toy_text.TaxiEnv
    if layout.kind == "lake":
        letters = np.where(marks[0] == "", "F", marks[0]).astype("S1")
        return {"desc": letters, "nrow": len(letters), "ncol": len(letters[0])}
    if layout.kind == "cliff":
        return {"shape": marks[0].shape, "start_state_index": int((marks == "S").argmax())}
    if layout.kind == "taxi":
        ranks = np.argwhere(marks[:: len(_RANKS)] == "G")[:, 1:].tolist()
        return {
            "desc": np.asarray(toy_text.taxi.MAP, dtype="c"),
            "locs": [tuple(rank) for rank in ranks],
            "encode": partial(task.encode, None),  # type: ignore[arg-type]
            "decode": partial(task.decode, None),  # type: ignore[arg-type]
        }
    return {}
