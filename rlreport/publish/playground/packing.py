"""Models and learners in the form that the playground's scripts read.

A page opened from disk may not `fetch`, so each data file is a script that hands over one object.
"""

import json
import math
import zlib
from base64 import b64encode
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlreport.mdp import MDP, Ints, Layout, names
from rlreport.study.records import Example

_MODEL_ARRAYS = {
    "offsets": "i4",
    "probability": "f8",
    "successor": "i4",
    "reward": "f8",
    "ended": "u1",
    "goal": "u1",
    "start": "f8",
    "reachable": "u1",
}


def path(name: str) -> str:
    """Where the file of this name lies, from `playground/`."""
    return f"data/{name}.js"


def script(name: str, content: dict[str, Any]) -> str:
    """The text of a data file."""
    return f"receive({json.dumps(name)}, {json.dumps(content, separators=(',', ':'))});\n"


def task(model: MDP, settings: dict[str, Any]) -> dict[str, Any]:
    """A model with its board. The playground's planners start from those in `settings`."""
    layout = _board(model)
    named = model.reachable.copy()
    named[layout.cells[layout.cells >= 0]] = layout.kind == "list"  # On a map, its place names it.
    arrays = {
        name: _packed(array, kind)
        for name, kind in _MODEL_ARRAYS.items()
        if (array := getattr(model, name)) is not None
    }
    if model.observation is not None:
        _, first, group = np.unique(model.observation, return_index=True, return_inverse=True)
        arrays["lookalike"] = _packed(first[group], "i4")
    return {
        "layout": asdict(layout) | {"cells": layout.cells.tolist(), "marks": layout.marks.tolist()},
        "names": {s: names.label(model.states[s]) for s in np.flatnonzero(named).tolist()},
        "isGame": _is_game(model),
        "defaults": {
            "gamma": settings.get("gamma", 0.9),
            "inPlace": settings.get("in_place") is not False,
            "theta": _positive(settings.get("theta")),
            "tol": _positive(settings.get("tol")) or 1e-8,
        },
        "arrays": arrays,
    }


def learner(run: Example, most: int) -> dict[str, Any]:
    """A learner's tables at up to `most` checkpoints, evenly spread and ending with the last.

    A checkpoint at which the learner was just as at the next one is never among them.
    """
    q, policies = run.arrays["checkpoint_q"], run.arrays["checkpoint_policies"]
    changes = (q[:-1] != q[1:]).any(axis=(1, 2)) | (policies[:-1] != policies[1:]).any(axis=1)
    distinct = np.append(np.flatnonzero(changes), len(q) - 1)
    stages = np.unique(distinct[np.linspace(len(distinct) - 1, 0, most).round().astype(int)])
    return {
        "steps": run.arrays["checkpoint_steps"][stages].tolist(),
        "episodes": run.arrays["checkpoint_episodes"][stages].tolist(),
        "arrays": {"q": _packed(q[stages], "f4"), "policies": _packed(policies[stages], "i4")},
    }


def _board(model: MDP) -> Layout:
    """The model's own map, or else its states in a list of rows, each labelled with its name."""
    layout = model.layout
    if layout is None or not model.reachable[layout.cells[layout.cells >= 0]].any():
        states = np.flatnonzero(model.reachable)
        actions = tuple(map(names.label, model.actions))
        title = "" if isinstance(model.states[0], str) else "State"
        return _listed(states, np.full(len(states), ""), actions, title)
    if layout.kind == "line":
        return _listed(
            layout.cells.ravel(), layout.marks.ravel(), layout.actions, layout.column_title
        )
    return layout


def _listed(states: Ints, marks: ArrayLike, actions: tuple[str, ...], title: str) -> Layout:
    width = len(states) if len(states) < 10 else max(10, math.isqrt(len(states)))
    padding = 0, -len(states) % width
    cells = np.pad(states, padding, constant_values=-1).reshape(1, -1, width)
    letters = np.pad(marks, padding, constant_values="").reshape(cells.shape)
    return Layout("list", cells.astype(np.int32), letters, actions, column_title=title)


def _is_game(model: MDP) -> bool:
    """Whether the only reward comes at the end, and is a gain or a loss."""
    paid_only_at_end = not model.reward[~model.ended].any()
    return bool(paid_only_at_end and model.reward.min() < 0 < model.reward.max())


def _positive(setting: Any) -> float | None:
    """A setting if it is a positive number, or else None. A user's method may set it freely."""
    return setting if isinstance(setting, int | float) and setting > 0 else None


def _packed(array: ArrayLike, kind: str) -> tuple[str, str]:
    """An array's type, and its bytes: little-endian, compressed and in base 64.

    With the type `i4`, each number is stored as its difference from the one before. On a grid
    those differences repeat, so they compress well.
    """
    numbers = np.diff(np.ravel(array), prepend=0) if kind == "i4" else array
    raw = np.asarray(numbers, dtype=f"<{kind}").tobytes()
    return kind, b64encode(zlib.compress(raw)).decode()
