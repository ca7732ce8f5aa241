"""A world that drives a Gymnasium environment through `reset` and `step`."""

from typing import Any

import numpy as np

from rlreport.envs.gym.spaces import Finite, seed_spaces
from rlreport.errors import InputError
from rlreport.learning.randomness import below
from rlreport.learning.settings import RunSettings
from rlreport.learning.world import Actions, World
from rlreport.mdp import DEFAULT_MAX_STEPS, Bools
from rlreport.support.jit.structs import in_python


class SteppedWorld(World):
    """Episodes played in an environment. Its action masks are learned as states are seen."""

    def __init__(self, env: Any, settings: RunSettings) -> None:
        self.env, self.spaces = env, Finite(env)
        asked, own = settings.max_steps, self.spaces.max_steps
        if asked and own and asked > own:
            raise InputError(
                f"max_steps is {asked:,}, but the environment's TimeLimit cuts episodes at "
                f"{own:,}: lift it with gymnasium.make(..., max_episode_steps={asked})"
            )
        seeds = settings.seeds()
        everything = np.ones((self.spaces.n_states, self.spaces.n_actions), bool)
        super().__init__(settings, Actions(everything), asked or own or DEFAULT_MAX_STEPS)
        self.masks: dict[int, bytes] = {}
        self.restricted, self.unused_seed = self.spaces.uses_mask, [seeds[0]]
        seed_spaces(env, seeds[0] + 1)

    @in_python
    def _start(self, anywhere: bool) -> int:
        if anywhere:
            raise InputError(
                "exploring starts must put the environment in a chosen state, which Gymnasium's "
                "reset cannot do: pass its model, envs.from_gymnasium(env), or use "
                "montecarlo.control"
            )
        seed = self.unused_seed.pop() if self.unused_seed else None
        state, info = self.spaces.reset(self.env.reset(seed=seed))
        if (mask := self.spaces.mask(info)) is not None:
            self._obey(state, mask)
        return state

    @in_python
    def _move(self, A: int) -> tuple[int, float, bool, bool]:
        spaces = self.spaces
        state, reward, ended, cut, info = spaces.step(self.env.step(spaces.action(A)))
        mask = spaces.mask(info) if self.restricted and not ended else None
        if mask is not None and (not cut or mask.any()):
            self._obey(state, mask)
        return state, reward, ended, cut

    def _obey(self, state: int, mask: Bools) -> None:
        """Allow only the actions of `mask` in this state. A given policy keeps to them too."""
        if self.masks.get(state) == mask.tobytes():
            return
        if state in self.masks or not mask.any():
            fault = "is not the same at each visit" if mask.any() else "allows no action"
            raise InputError(
                f'info["action_mask"] {fault} in state {state}: a table needs a fixed set of '
                "actions for each observation. If the mask is only advice, wrap the environment "
                "in envs.with_action_mask(env, obey=False)"
            )
        self.masks[state] = mask.tobytes()
        if not mask.all():
            actions = np.flatnonzero(mask)
            self.available[state] = mask
            self.choices[state, : len(actions)] = actions
            self.n_choices[state] = len(actions)
            self.Q[state, ~mask] = self.recorder.before[state, ~mask] = -np.inf
            self.pi[state] = actions[below(self.ties[state], len(actions))]
            for policy in self.policies:
                allowed = policy[state] * mask if policy[state, mask].any() else mask
                policy[state] = allowed / allowed.sum()
            if self.policies and (self.policies[0][state] > 0)[self.policies[-1][state] == 0].any():
                raise InputError(f"behaviour must cover the policy, but does not in state {state}")
