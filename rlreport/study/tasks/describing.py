"""Say in words where a task comes from, for its page."""

from pathlib import Path
from typing import Any

from rlreport import envs
from rlreport.mdp import MDP
from rlreport.support import validation

_SHOWN = ("bins", "action_mask", "reset_options")


def describe(keys: dict[str, Any], made: Any) -> str:
    """Where a model or an environment comes from, in words."""
    shown = keys.get("options", {}) | {key: keys[key] for key in _SHOWN if key in keys}
    listed = ", ".join(f"{name} = {_brief(value)}" for name, value in shown.items())
    given = f" with {listed}" if listed else ""
    if "id" in keys:
        spec = made.unwrapped.spec
        return f"Gymnasium's {spec.id if spec else keys['id']}{given}"
    if "task" in keys:
        return f"rlreport's task {validation.choice('task', keys['task'], envs.TASKS)}{given}"
    if "function" in keys:
        return f"the function {Path(keys['function']).name}{given}"
    if "arrays" in keys:
        return f"the arrays in {Path(keys['arrays']).name}"
    return _describe_lake(keys, made)


def _brief(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if len(text) <= 40 else "..."


def _describe_lake(keys: dict[str, Any], model: MDP) -> str:
    assert model.layout is not None
    _, height, width = model.layout.cells.shape
    origin = ""
    if keys["map_seed"] == "run":
        origin = f" drawn anew for each run from its seed ({keys['frozen']:.0%} frozen)"
    elif "size" in keys:
        origin = f" drawn at random (seed {keys['map_seed']}, {keys['frozen']:.0%} frozen)"
    goal, hole, step = keys["rewards"]
    kind = "slippery lake" if keys["slippery"] else "lake"
    fall = "ends the episode" if keys["holes"] == "end" else "sends the agent back to the start"
    return (
        f"a {kind} of {height}×{width} cells{origin}, which pays {goal:g} for the goal, "
        f"{hole:g} for a hole and {step:g} for any other step, and where a hole {fall}"
    )
