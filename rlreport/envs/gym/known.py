"""What an environment declares about itself, and what Gymnasium's own tasks leave unsaid.

Other modules ask here, and need not tell one of Gymnasium's tasks from another. Any environment
can declare these properties in its `metadata`:

- `limit_is_success`: to last until the step limit is what the agent is after.
- `mask_is_advice`: `info["action_mask"]` is only a hint, and every action is available.
- `bounds`: `(low, high)` for putting its observations into bins.
- `quantities`: a name for each number in an observation, for the axes of a figure.
"""

import inspect
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import classic_control, toy_text

from rlreport.envs.tasks import cards
from rlreport.envs.tasks.lake import map_layout
from rlreport.errors import InputError
from rlreport.mdp import MDP, Bools, Layout

PASSIVE_WRAPPERS = (
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
)
"""Wrappers that only check, record or render."""

_STOPS = ("red", "green", "yellow", "blue")
_TABLE_TASKS = (toy_text.CliffWalkingEnv, toy_text.FrozenLakeEnv, toy_text.TaxiEnv)

_TRUSTED = (
    *_TABLE_TASKS,
    toy_text.BlackjackEnv,
    *PASSIVE_WRAPPERS,
    gymnasium.Wrapper,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)

_METADATA: dict[type, dict[str, Any]] = {
    toy_text.TaxiEnv: {"mask_is_advice": True},
    classic_control.CartPoleEnv: {
        "limit_is_success": True,
        "bounds": ((-2.4, -3.0, -0.21, -2.0), (2.4, 3.0, 0.21, 2.0)),
        "quantities": ("Cart position", "Cart velocity", "Pole angle", "Pole angular velocity"),
    },
    classic_control.MountainCarEnv: {"quantities": ("Position", "Velocity")},
}


def declared(env: Any, name: str) -> Any:
    """The value of one of the properties above, or `None`."""
    if name in env.metadata:
        return env.metadata[name]
    for kind, metadata in _METADATA.items():
        if isinstance(env.unwrapped, kind):
            return metadata.get(name)
    return None


def is_trusted(layer: Any) -> bool:
    """Whether this class, with nothing patched, follows its table or passes on what it is given."""
    kind = type(layer)
    if kind not in _TRUSTED or (isinstance(layer, gymnasium.Wrapper) and "P" in vars(layer)):
        return False
    if kind is toy_text.BlackjackEnv and toy_text.blackjack.deck != cards.DECK:
        return False
    methods = [
        getattr(layer, name) for name in ("step", "reset", "_get_obs") if hasattr(layer, name)
    ]
    return all(
        inspect.ismethod(method)
        and method.__self__ is layer
        and method.__func__.__globals__["__name__"].startswith("gymnasium.")
        for method in methods
    )


def keeps_state_in_s(base: Any) -> bool:
    """Whether setting `base.s` puts the task in that state."""
    return isinstance(base, _TABLE_TASKS)


def refuse_incomplete_table(base: Any) -> None:
    """Refuse an option whose effect the table is known to leave out."""
    if isinstance(base, toy_text.TaxiEnv) and base.fickle_passenger and base.fickle_probability > 0:
        raise InputError(
            "with fickle_passenger, `step` may change the destination, which the table leaves out"
        )


def model_without_table(base: Any) -> MDP | None:
    """The exact model of a task that has no table of its own."""
    if isinstance(base, toy_text.BlackjackEnv):
        return cards.blackjack(bool(base.sab), bool(base.natural))
    return None


def action_masks(base: Any, mdp: MDP) -> Bools | None:
    """The mask in every state, for a task that can tell it without being played."""
    if isinstance(base, toy_text.TaxiEnv) and mdp.available.shape == (500, 6):
        return np.array([base.action_mask(state) for state in range(500)], dtype=bool)
    return None


def with_layout(mdp: MDP, base: Any) -> MDP:
    """Add the layout and the goal, if `mdp` has the states of Gymnasium's Lake, Cliff or Taxi."""
    states, shape = np.arange(mdp.n_states), (mdp.n_states, mdp.n_actions)
    if isinstance(base, toy_text.FrozenLakeEnv) and shape == (np.size(base.desc), 4):
        layout = map_layout(base.desc)
        arrived = layout.marks.ravel() == "G"
    elif isinstance(base, toy_text.CliffWalkingEnv) and shape == (base._cliff.size, 4):
        marks = np.where(base._cliff, "C", "")
        marks.flat[base.start_state_index], marks[-1, -1] = "S", "G"
        layout = map_layout(marks, "cliff", ("up", "right", "down", "left"))
        arrived = layout.marks.ravel() == "G"
    elif isinstance(base, toy_text.TaxiEnv) and shape == (500, 6):
        layout = _taxi_layout(base)
        arrived = states // 4 % 5 == states % 4  # The passenger is at the destination.
    else:
        return mdp
    entering = arrived[mdp.successor] & np.repeat(~arrived, np.diff(mdp.offsets[:: mdp.n_actions]))
    if not mdp.ended[entering].all():  # The table was edited, and the goal is no longer an end.
        return mdp
    return replace(mdp, layout=layout, goal=entering)


def _taxi_layout(env: Any) -> Layout:
    """Gymnasium's `TaxiEnv`: for each destination, the three places to wait and then the ride."""
    aboard = len(_STOPS)
    trips = [(at, to) for to, at in product(range(aboard), range(aboard + 1)) if at != to]
    rows, columns = np.indices((5, 5))
    marks = np.full((len(trips), 5, 5), "")
    for panel, (at, to) in zip(marks, trips, strict=True):
        panel[env.locs[to]] = "G"
        if at != aboard:
            panel[env.locs[at]] = "P"
    places = [f"At {stop}" for stop in _STOPS] + ["Aboard"]
    return Layout(
        kind="taxi",
        cells=np.array([env.encode(rows.copy(), columns, *trip) for trip in trips], np.int32),
        marks=marks,
        actions=("down", "up", "right", "left", "pick up", "drop off"),
        panels=tuple(f"{places[at]}, going to {_STOPS[to]}" for at, to in trips),
        walls=tuple((int(r), int(c)) for r, c in np.argwhere(env.desc[1:-1, 2:-1:2] == b"|")),
    )


def map_attributes(layout: Layout | None) -> dict[str, Any]:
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
        stops = np.argwhere(marks[:: len(_STOPS)] == "G")[:, 1:].tolist()
        return {
            "desc": np.asarray(toy_text.taxi.MAP, dtype="c"),
            "locs": [tuple(stop) for stop in stops],
            "encode": partial(task.encode, None),  # type: ignore[arg-type]
            "decode": partial(task.decode, None),  # type: ignore[arg-type]
        }
    return {}
