"""Dynamic programming on a model that is estimated from episodes.

It spends environment steps, as Monte Carlo does, so the two can be compared in one unit.
The keywords that all learners share are in `rlreport.learning`.
"""

from typing import Any

import numpy as np

from rlreport import dp
from rlreport.errors import ConvergenceError
from rlreport.learning import DEFAULT_MAX_STEPS, World, best, epsilon_greedy, learner, random_action
from rlreport.mdp import MDP, Floats
from rlreport.support.jit.structs import Struct, check_pair, in_python

__all__ = ["Counts", "control"]


class Counts(Struct):
    """How often each action led to each outcome, and the plan that is best if that is the truth.

    The outcomes of a pair are a chain of links. Link `i` is the first of pair `i`, and `next` is 0
    at the last. An outcome is twice the next state, plus 1 if the episode ended.
    """

    def __init__(self, env: World) -> None:
        self.used, self.n_actions, self.gamma = env.Q.size, env.n_actions, 0.0
        self.pair, self.outcome, self.count, self.next = np.zeros((4, 2 * self.used), np.int64)
        self.reward = np.zeros(2 * self.used)
        self.tried = np.zeros(env.n_states, np.uint32)
        self.q, self.policy = env.Q.copy(), env.pi.copy()
        self.available, self.initial = env.available, env.initial
        self.horizon, self.digest = min(env.max_steps, DEFAULT_MAX_STEPS), ""
        # A solver breaks ties by the order of the actions, so it gets each state's in a random one.
        self.order = np.random.default_rng(env.ties[0]).random(env.Q.shape).argsort(axis=1)

    def add(self, S: int, A: int, R: float, S2: int, ended: bool) -> None:
        """Count one step."""
        check_pair(self.q, S, A)
        check_pair(self.q, S2, 0)
        pair, outcome = S * self.n_actions + A, 2 * S2 + ended
        link = pair
        if self.count[link] == 0:
            self.tried[S] += 1
        while self.count[link] > 0 and self.outcome[link] != outcome:
            if self.next[link] == 0:
                if self.used == len(self.next):
                    self.grow()
                self.next[link] = self.used
                self.used += 1
            link = self.next[link]
        self.pair[link], self.outcome[link] = pair, outcome
        self.count[link] += 1
        self.reward[link] += R

    def has_untried(self, env: World, S: int) -> bool:
        """Whether some available action has never been taken in `S`."""
        check_pair(self.q, S, 0)
        return self.tried[S] < env.n_choices[S]

    def untried(self, env: World, S: int) -> int:
        """A random one of those actions."""
        A = random_action(env, S)
        while self.count[S * self.n_actions + A] > 0 and self.has_untried(env, S):
            A = random_action(env, S)
        return A

    def backup(self, Q: Floats, S: int, A: int, gamma: float) -> float:
        """The mean of $R + \\gamma \\max_a Q(S', a)$ over the counted outcomes of a pair."""
        check_pair(self.q, S, A)
        link, total, count = S * self.n_actions + A, 0.0, 0
        while True:
            total += self.reward[link]
            count += self.count[link]
            if self.outcome[link] & 1 == 0:
                total += self.count[link] * gamma * best(Q, self.outcome[link] >> 1)
            link = self.next[link]
            if link == 0:
                return total / count

    def plan(self, env: World, Q: Floats, gamma: float) -> None:
        """Solve the counts, and put the solution in `Q`.

        Checkpoints show this plan from now on: at gamma 1, later backups leave ties that loop.
        """
        check_pair(Q, len(self.q) - 1, self.n_actions - 1)
        self.gamma = gamma
        self.solve()
        for s in range(len(self.q)):
            env.pi[s] = self.policy[s]
            for a in range(self.n_actions):
                Q[s, a] = self.q[s, a]
        env.recorder.Q, env.recorder.follows_pi = self.q, True

    @in_python
    def solve(self) -> None:
        """Solve the model, unless it is the one that was solved last."""
        place = self.order.argsort(axis=1)
        model = self._model(place)
        if model.digest != self.digest:
            try:
                solution = dp.solve(model, self.gamma)
            except ConvergenceError:
                solution = dp.backward_induction(model, self.gamma, self.horizon)
            self.digest, self.q[:] = model.digest, np.take_along_axis(solution.q, place, axis=1)
            self.policy[:] = self.order[np.arange(model.n_states), solution.policy]

    @in_python
    def grow(self) -> None:
        """Make room for as many links again."""
        for name in ("pair", "outcome", "count", "next", "reward"):
            setattr(self, name, np.pad(getattr(self, name), (0, self.used)))

    def _model(self, place: Any) -> MDP:
        """The counts as a model, in which action `a` of state `s` has the number `place[s, a]`."""
        n_states, n_actions = place.shape
        number = (place + np.arange(n_states)[:, None] * n_actions).ravel()
        later = np.arange(number.size, self.used)
        links = np.concatenate([np.flatnonzero(self.available), later])
        pair = number[np.where(links < number.size, links, self.pair[links])]
        order = np.argsort(pair, kind="stable")
        pair, links = pair[order], links[order]
        outcome, count = self.outcome[links], self.count[links]
        tried, count = count > 0, np.maximum(count, 1)
        return MDP(
            n_states,
            n_actions,
            offsets=np.append(0, np.cumsum(np.bincount(pair, minlength=number.size))),
            probability=count / np.bincount(pair, count)[pair],
            successor=outcome >> 1,
            reward=np.where(tried, self.reward[links] / count, self.initial),
            ended=(outcome & 1 == 1) | ~tried,
            start=np.full(n_states, 1 / n_states),
        )


@learner("DP on an estimated model")
def control(env: World, Q: Floats, model: Counts, gamma: float, epsilon: float = 0.1) -> None:
    r"""Count what each action led to, and plan on the counts as if they were the truth.

    $$\hat p(s' \mid s, a) = \frac{N(s, a, s')}{N(s, a)}, \qquad
    Q(s, a) = \hat r(s, a) + \gamma \sum_{s'} \hat p(s' \mid s, a) \max_{a'} Q(s', a')$$

    - **Exploring.** In each state it tries every action once. After that it is epsilon-greedy.
    - **Pairs never tried** are assumed to end the episode with reward `initial`. Where steps
      cost something, the default of 0 is optimistic, so plans lead towards the unknown.
    - **Planning.** Each step backs up the pair just tried. `dp.solve` plans in full whenever the
      steps have grown by half, and at the end. Checkpoints show the latest full plan, once
      there is one.
    - **At gamma 1** the counts may show a loop with no way out, or one that pays for ever. That
      plan is then the best one for `max_steps` steps, or 1,000 if that is fewer.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment. Only its samples are used.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.

    Examples:
        >>> from rlreport import envs, estimated
        >>> estimated.control(envs.frozen_lake(["SFG"]), 1.0, steps=200).q[0].tolist()
        [98.0, 98.0, 99.0, 98.0]
    """
    next_plan = max(100, env.n_states)
    while env.running():
        S, over = env.reset(), False
        while not over:
            if model.has_untried(env, S):
                A = model.untried(env, S)
            else:
                A = epsilon_greedy(env, Q, S, epsilon)
            S2, R, ended, over = env.step(A)
            model.add(S, A, R, S2, ended)
            Q[S, A] = model.backup(Q, S, A, gamma)
            if env.steps == next_plan or env.spent():
                model.plan(env, Q, gamma)
                next_plan += next_plan // 2
            S = S2
