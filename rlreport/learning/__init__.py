"""What a learner is handed: a world that owns the budget, ways to choose actions, and memories.

Every learner takes these keywords. Give either `episodes` or `steps`.

| keyword | meaning |
|---|---|
| `episodes` | A budget of episodes. |
| `steps` | A budget of environment steps, spent exactly. |
| `max_steps` | Where an episode is cut: by default the environment's own limit, or else 1,000. |
| `seed` | Fixes every random choice, the environment's too. |
| `initial` | The value at which every estimate starts. |
| `checkpoints` | Increasing points of the budget at which to record the learner. |
| `history` | Whether checkpoints keep the action values too. |
| `exact_q` | The exact action values, against which checkpoints measure `q_error`. |

A learner with an `epsilon` also takes `final_epsilon`, which is reached in a straight line over
the budget, and `epsilon_decay`, a factor for each episode, with `final_epsilon` as its floor.
`final_alpha` and `alpha_decay` do the same for `alpha`.
"""

from rlreport.learning.choosing import (
    best,
    epsilon_greedy,
    epsilon_soft,
    expected,
    follow,
    greedy,
    random_action,
    soft_chance,
)
from rlreport.learning.decorator import learner
from rlreport.learning.memory import Episode, LastOutcomes, Pairs
from rlreport.learning.results import Checkpoints, Prediction, Run
from rlreport.learning.running import NotCompiledWarning
from rlreport.learning.settings import Fraction, LookAhead, Repeats
from rlreport.learning.world import World
from rlreport.mdp import DEFAULT_MAX_STEPS
from rlreport.support.jit.structs import helper

__all__ = [
    "DEFAULT_MAX_STEPS",
    "Checkpoints",
    "Episode",
    "Fraction",
    "LastOutcomes",
    "LookAhead",
    "NotCompiledWarning",
    "Pairs",
    "Prediction",
    "Repeats",
    "Run",
    "World",
    "best",
    "epsilon_greedy",
    "epsilon_soft",
    "expected",
    "follow",
    "greedy",
    "helper",
    "learner",
    "random_action",
    "soft_chance",
]
