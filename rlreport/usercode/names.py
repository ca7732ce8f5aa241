"""The names that people usually give to the things of reinforcement learning."""

import re
from functools import lru_cache

_COUNT = "(n|num|nb|no|number)_?(of_)?"
_EPSILON = "(epsilon|eps|epsi|exploration(_rate|_prob|_proba)?|explore_(rate|prob)|exp_rate|ε)"
_ALPHA = "(alpha|lr|learn(ing)?_?rate|step_?size|α)"
_START, _END = "(max|start|starting|init|initial|0)", "(min|minimum|end|final|floor)"
_STATE = "(s|st|state|obs|observation)"

PATTERNS = {
    "env": "env|environment",
    "P": "p|transitions",
    "n_states": f"ns|({_COUNT}(states?|obs|observations))"
    "|(state|obs)s?_?(space_)?(size|n|count|dim|shape)",
    "n_actions": f"na|{_COUNT}actions?|act(ion)?s?_?(space_)?(size|n|num|count|dim)",
    "states": "states",
    "actions": "actions|action_list",
    "get_actions": "get_?(legal|possible|valid|available)?_?actions|action_?fn",
    "observation_space": "(observation|obs|state)_space",
    "action_space": "action_space",
    "Q": "q(_?(tables?|tab|values?|vals?|matrix|sa|func|function))?|action_values?",
    "V": "v(_?(table|values?))?|values?(_?(table|function|func|fn))?|state_values?",
    "seed": "seed|random_seed|random_state",
    "rng": "rng",
    "gamma": "gamma|discount(_?factor|_rate)?|reward_decay|γ",
    "episodes": f"({_COUNT}|(total|max)_?)?(train(ing)?_)?episodes|{_COUNT}(episode|eps)"
    "|episodes?_(num|count)",
    "steps": "steps|total_(time)?steps",
    "max_steps": "max_steps(_per_episode)?",
    "alpha": _ALPHA,
    "first_alpha": f"{_START}_?{_ALPHA}|{_ALPHA}_?{_START}",
    "last_alpha": f"{_END}_?{_ALPHA}|{_ALPHA}_?{_END}",
    "epsilon": _EPSILON,
    "first_epsilon": f"{_START}_?{_EPSILON}|{_EPSILON}_?{_START}",
    "last_epsilon": f"{_END}_?{_EPSILON}|{_EPSILON}_?{_END}",
    "decay": ".*decay.*",
    "threshold": "theta|tol|tolerance|delta|(convergence_)?threshold",
    "sweeps": f"({_COUNT}|max_?)?(iters?|iterations?|sweeps)",
    "policy": "policy|pi|target_policy",
    "behaviour": "behaviou?r(_policy)?",
    "state": f"((cur|curr|current|old|prev|previous|last)_?)?{_STATE}(_?(0|t|idx|index))?",
    "action": "((cur|curr|current|old|prev|previous|last)_?)?(a|act|action)(_?(0|t))?",
    "reward": "r|rew|reward",
    "next_state": f"(next|new|n)_?{_STATE}|{_STATE}_?(2|_|p|next|new|prime)",
    "next_action": "(next|new|n)_?(a|act|action)|(a|act|action)_?(2|_|p|next|new|prime)",
    "terminated": "(is_)?(terminated|terminal|term|ended)",
    "truncated": "truncated|trunc",
    "done": "(is_)?done",
    "info": "info",
    "episode": "episode|trajectory",
}
"""A pattern for the names of each role. A name has the first role that it matches."""


@lru_cache(maxsize=4096)
def role(name: str) -> str | None:
    """What a variable or parameter of this name usually holds, or `None` for an unusual name.

    Examples:
        >>> role("LEARNING_RATE"), role("s_prime"), role("colour")
        ('alpha', 'next_state', None)
    """
    name = name.lstrip("_")
    matches = (role for role, names in PATTERNS.items() if re.fullmatch(names, name, re.IGNORECASE))
    return next(matches, None)
