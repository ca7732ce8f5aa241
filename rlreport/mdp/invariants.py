"""Refuse arrays that do not describe a model, and say where they go wrong."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp.layout import Layout

if TYPE_CHECKING:
    from rlreport.mdp.model import MDP

PER_OUTCOME = ("probability", "successor", "reward", "ended", "goal")
"""The fields of an `MDP` that have an entry for each outcome."""


def pair_of(mdp: "MDP", outcome: Any) -> Any:
    """The number of the state-action pair to which an outcome, or each of several, belongs."""
    return np.searchsorted(mdp.offsets, outcome, "right") - 1


def check_shapes(mdp: "MDP") -> None:
    """Refuse arrays whose sizes do not agree."""
    lengths = dict.fromkeys(PER_OUTCOME, len(mdp.probability))
    lengths |= dict.fromkeys(("start", "observation"), mdp.n_states)
    lengths["offsets"] = mdp.n_states * mdp.n_actions + 1
    for name, length in lengths.items():
        if (array := getattr(mdp, name)) is not None and array.shape != (length,):
            raise InputError(f"{name} must have shape ({length},), not {array.shape}")
    if mdp.offsets[0] != 0 or mdp.offsets[-1] != len(mdp.probability):
        raise InputError("offsets must run from 0 to the number of outcomes")
    if (mdp.offsets[1:] < mdp.offsets[:-1]).any():
        raise InputError("offsets must never decrease")
    if mdp.observation is not None and mdp.observation.min() < 0:
        raise InputError("observation must not be negative")
    if mdp.layout is not None and not (
        isinstance(mdp.layout, Layout) and np.max(mdp.layout.cells) < mdp.n_states
    ):
        raise InputError(f"layout must be a Layout of states from 0 to {mdp.n_states - 1}")


def check_outcomes(mdp: "MDP") -> None:
    """Refuse the first outcome that has an impossible value."""
    rules = {
        "probability": (mdp.probability >= 0, "must be 0 or more"),
        "reward": (np.isfinite(mdp.reward), "must be finite"),
        "successor": (
            (mdp.successor >= 0) & (mdp.successor < mdp.n_states),
            f"must be a state from 0 to {mdp.n_states - 1}",
        ),
    }
    if mdp.goal is not None:
        rules["goal"] = (mdp.ended | ~mdp.goal, "must end the episode")
    for name, (good, rule) in rules.items():
        if not good.all():
            outcome = good.argmin()
            place = mdp.describe_pair(pair_of(mdp, outcome))
            raise InputError(f"a {name} of {place} is {getattr(mdp, name)[outcome]}; it {rule}")
