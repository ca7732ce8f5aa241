"""The course's own examples. Every study's playground has them, so the theory can link to them."""

from collections.abc import Iterator
from typing import Any

from rlreport.mdp import MDP
from rlreport.publish.playground import packing

TITLES = {"course-crossing": "Crossing (course)", "course-gridworld": "Gridworld (course)"}


def task(key: str) -> dict[str, Any]:
    """The content of the data file of one of the `TITLES`."""
    model, source = _crossing() if key == "course-crossing" else _gridworld()
    about = {"key": key, "title": TITLES[key], "source": source, "maxSteps": None}
    return packing.task(model, {"gamma": 1.0, "theta": 1e-6}) | about


def _crossing() -> tuple[MDP, str]:
    from rlreport.publish.course import crossing

    def outcomes(state: str, action: str) -> Iterator[tuple[float, str, float, bool]]:
        for reached, chance in crossing.MOVES[state, action].items():
            yield chance, reached, crossing.REWARD[action], reached == crossing.END

    model = MDP.from_outcomes(outcomes, crossing.STATES[0], crossing.ACTIONS, goal=crossing.END)
    return model, "a river to cross by a rock: wading is slow, and a jump may end back on the bank"


def _gridworld() -> tuple[MDP, str]:
    from rlreport import envs

    return envs.gridworld(), "Sutton and Barto's example 4.1, where each step costs 1"
