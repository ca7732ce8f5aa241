"""Time learners on request, with whichever release of rlreport is on the path.

Each line of input is `[learner, task, "model" or "step", steps]` as JSON, and each line of output
is that run's steps per second of processor time.
"""

import json
import sys
import time
from functools import cache
from pkgutil import resolve_name
from typing import Any

import gymnasium

from rlreport import envs
from rlreport.mdp.policy import uniform

GAMMA, EPSILON, ALPHA, MAX_STEPS = 0.99, 0.3, 0.1, 500
"""The middle of the published study's epsilons, and its step limit for Taxi."""

TD = {"epsilon": EPSILON, "alpha": ALPHA}
LEARNERS: dict[str, dict[str, Any]] = {
    "montecarlo.control": {"epsilon": EPSILON},
    "montecarlo.exploring_starts": {},
    "montecarlo.off_policy_control": {"epsilon": EPSILON},
    "montecarlo.predict": {},
    "td.sarsa": TD,
    "td.expected_sarsa": TD,
    "td.q_learning": TD,
    "td.predict": {"alpha": ALPHA},
    "estimated.control": {"epsilon": EPSILON},
    "td.double_q_learning": TD,
    "td.n_step_predict": {"alpha": ALPHA},
    "td.n_step_sarsa": TD,
    "td.sarsa_lambda": TD,
    "td.dyna_q": TD,
}


def make(task: str) -> gymnasium.Env[int, int]:
    """A Gymnasium task with the benchmark's step limit."""
    return gymnasium.make(task, max_episode_steps=MAX_STEPS)


@cache
def model(task: str) -> Any:
    """The model of a Gymnasium id, or of one of `envs.TASKS`."""
    return envs.TASKS[task]() if task in envs.TASKS else envs.from_gymnasium(make(task))


def rate(name: str, task: str, path: str, steps: int) -> float:
    """The steps per second of one run. A predictor follows the random policy."""
    learn, mdp, settings = resolve_name(f"rlreport.{name}"), model(task), LEARNERS[name]
    if "predict" in name:
        settings = settings | {"policy": uniform(mdp)}
    env = mdp if path == "model" else make(task)
    began = time.process_time()
    learn(env, gamma=GAMMA, steps=steps, max_steps=MAX_STEPS, **settings)
    return steps / (time.process_time() - began)


if __name__ == "__main__":
    for line in sys.stdin:
        print(rate(*json.loads(line)), flush=True)
