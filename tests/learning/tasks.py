"""Small tasks, and every learner behind one signature."""

from functools import cache

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from rlreport import MDP, envs, estimated, montecarlo, td
from rlreport.envs.gym.spaces import Finite
from rlreport.mdp.policy import uniform


class Script(gymnasium.Env):
    """Replays `state, reward, state, reward...` whatever the actions, and then ends."""

    def __init__(self, *episodes, n_states=2, n_actions=1):
        self.observation_space, self.action_space = Discrete(n_states), Discrete(n_actions)
        self.episodes, self.actions = iter(episodes), []

    def reset(self, *, seed=None, options=None):
        state, *self.rest = next(self.episodes)
        return state, {}

    def step(self, action):
        self.actions.append(action)
        reward, state, *self.rest = [*self.rest, 0] if len(self.rest) == 1 else self.rest
        return state, reward, not self.rest, False, {}


@cache
def model(name, **options):
    return envs.from_gymnasium(gymnasium.make(name, **options))


def bandit(*rewards):
    """One state, in which each action ends the episode."""
    n = len(rewards)
    return MDP(1, n, range(n + 1), [1] * n, [0] * n, rewards, [True] * n, [1])


def treadmill(reward=1.0):
    """One state and one action that never end."""
    return MDP.from_arrays([[[1.0]]], [[reward]])


def random_mdp(seed, n_states=5, n_actions=3, ending=1):
    """A step may lead to any state, or to the last one, which ends, `ending` times as often."""
    rng = np.random.default_rng(seed)
    P = rng.dirichlet([1] * (n_states - 1) + [ending], (n_actions, n_states))
    return MDP.from_arrays(P, rng.normal(size=P.shape), terminal=[n_states - 1])


def _predicting(predict):
    def uniformly(env, gamma, **settings):
        if isinstance(env, MDP):
            return predict(env, uniform(env), gamma, **settings)
        known = Finite(env)
        policy = np.full((known.n_states, known.n_actions), 1 / known.n_actions)
        return predict(env, policy, gamma, **settings)

    return uniformly


CONTROL = {
    "mc": montecarlo.control,
    "exploring_starts": montecarlo.exploring_starts,
    "off_policy": montecarlo.off_policy_control,
    "sarsa": td.sarsa,
    "expected_sarsa": td.expected_sarsa,
    "q_learning": td.q_learning,
    "estimated": estimated.control,
    "double_q": td.double_q_learning,
    "n_step_sarsa": td.n_step_sarsa,
    "sarsa_lambda": td.sarsa_lambda,
    "dyna_q": td.dyna_q,
}
LEARNERS = CONTROL | {
    "mc_predict": _predicting(montecarlo.predict),
    "td_predict": _predicting(td.predict),
    "n_step_predict": _predicting(td.n_step_predict),
}
STEPPERS = [name for name in LEARNERS if name != "exploring_starts"]
