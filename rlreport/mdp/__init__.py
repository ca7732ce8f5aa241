"""The model of a finite Markov decision process."""

from rlreport.mdp.layout import Grid, Layout, Line
from rlreport.mdp.model import DEFAULT_MAX_STEPS, MDP, Bools, Floats, Ints, Outcome

__all__ = [
    "DEFAULT_MAX_STEPS",
    "MDP",
    "Bools",
    "Floats",
    "Grid",
    "Ints",
    "Layout",
    "Line",
    "Outcome",
]
