"""The textbook's planners as users call them: each box, with the checks around it."""

import math
from typing import Any

import numpy as np

from rlreport.dp import boxes
from rlreport.dp.engine.backups import Bellman
from rlreport.dp.engine.discounted import iterate_policies
from rlreport.dp.engine.undiscounted import Undiscounted, greedy_way_out
from rlreport.dp.operators import greedy
from rlreport.dp.solution import MAX_SWEEPS, Count, Positive, Solution, Work
from rlreport.errors import ConvergenceError, InputError
from rlreport.mdp import MDP, Floats, Ints
from rlreport.mdp.policy import chain, chances, read_policy
from rlreport.support import validation

PATIENCE = 10_000
"""Sweeps have stalled when their largest change has not fallen for this many."""


def value_iteration(
    mdp: MDP,
    gamma: float,
    tol: Positive = 1e-8,
    *,
    theta: Positive | None = None,
    in_place: bool | None = True,
    max_sweeps: Count = MAX_SWEEPS,
    record: bool = False,
    history: bool = False,
) -> Solution:
    r"""Value iteration, as in Sutton and Barto's section 4.4.

    From values of 0, sweep the states in order until no value changes by $\theta$ or more:

    $$v(s) \leftarrow \max_a \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma \, v(s')]$$

    Args:
        mdp: The model.
        gamma: The discount, from 0 to 1.
        tol: The largest error allowed in a value, as in `solve`. It sets
            $\theta = \mathrm{tol} \, (1 - \gamma) / 2 \gamma$. At gamma 1, $\theta$ is `tol`
            itself, and the greedy policy is then evaluated and improved exactly.
        theta: Give $\theta$ in place of `tol`, and get the last sweep's values as they are.
            Their error can be $\gamma \theta / (1 - \gamma)$.
        in_place: Use each new value at once, as the book does. With `False`, a sweep reads only
            the values of the sweep before.
        max_sweeps: Give up after this many.
        record: Keep each sweep's largest change, as `residuals`.
        history: Keep each sweep's values and greedy policy.

    Returns:
        A `Solution`: the values, their `q` and greedy policy, and the work done.

    Raises:
        ConvergenceError: As in `solve`; at `max_sweeps`; or if `theta` stops the sweeps at gamma 1
            on values that no greedy policy earns.

    Examples:
        >>> from rlreport import dp, envs
        >>> lake = envs.frozen_lake(["SFFG"])
        >>> dp.value_iteration(lake, gamma=1.0, theta=1e-9, record=True).residuals
        array([100., 100., 100.,   0.])
    """
    bellman, work = Bellman(mdp, gamma), Work(max_sweeps, record, history)
    stop = _StoppingRule(bellman, tol, theta)
    V, old_V = _first_values(bellman, in_place, work)
    for delta in boxes.value_iteration(bellman.model, V, old_V, bellman.gamma, stop.theta):
        work.count(bellman.n_pairs, delta, improving=True)
        _end_sweep(bellman, V, old_V, work)
        if stop.has_stalled(delta):
            break
    return stop.finish(V, greedy(bellman, V).policy, work)


def policy_iteration(
    mdp: MDP,
    gamma: float,
    tol: Positive = 1e-8,
    *,
    theta: Positive | None = None,
    first_policy: Any = None,
    max_sweeps: Count = MAX_SWEEPS,
    record: bool = False,
    history: bool = False,
) -> Solution:
    r"""Policy iteration, as in Sutton and Barto's section 4.3.

    Evaluate the policy by sweeps in place, until no value changes by $\theta$ or more. Make it
    greedy on those values, and repeat until no action changes:

    $$\pi_{k+1}(s) = \arg\max_a \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma \, v_{\pi_k}(s')]$$

    Each evaluation starts from the values of the one before. An action is kept unless another is
    better by more than rounding, so ties cannot make the policies cycle. Only at the end do ties go
    to the first action.

    Args:
        mdp: The model.
        gamma: The discount, from 0 to 1.
        tol: The largest error allowed in a value. It sets $\theta$ as in `value_iteration`.
        theta: Give $\theta$ in place of `tol`, and get the last values as they are.
        first_policy: An action for each state, as an array, a dict or a function. By default it
            is greedy on the rewards. At gamma 1, where a policy that never ends may have no
            values, the default heads for the end of the episode, by the quickest way if the
            straight one takes over 1,000 steps.
        max_sweeps: Give up after this many, of evaluation and improvement together.
        record: Keep each sweep's largest change, as `residuals`. For a sweep of improvement,
            that is the largest gap between a state's value and its best action's.
        history: Keep each round's policy, with its evaluated values.

    Returns:
        A `Solution`: the values, their `q` and greedy policy, and the work done.

    Raises:
        ConvergenceError: As in `value_iteration`, or if `first_policy` has no values at gamma 1.

    Examples:
        >>> from rlreport import dp, envs
        >>> found = dp.policy_iteration(envs.forest(3), 0.9, first_policy=[1, 1, 1], history=True)
        >>> found.history.policies.tolist()
        [[1, 1, 1], [0, 0, 0]]
    """
    bellman, work = Bellman(mdp, gamma), Work(max_sweeps, record, history)
    stop = _StoppingRule(bellman, tol, theta)
    V = np.zeros(mdp.n_states)
    if first_policy is not None:
        pi = _read_first_policy(bellman, first_policy)
    elif stop.undiscounted:
        pi = stop.undiscounted.quick_way_out()
    else:
        pi = greedy(bellman, V).policy
    pi = pi.astype(np.int64)  # A copy, which the box may change.
    for kind, delta in boxes.policy_iteration(bellman.model, pi, V, bellman.gamma, stop.theta):
        if kind == boxes.IMPROVEMENT:
            work.count(bellman.n_pairs, delta, improving=True)
            continue
        work.count(mdp.n_states, delta)
        stalled = stop.has_stalled(delta)
        if delta < stop.theta or stalled:
            work.frame(V, pi)
        if stalled:
            break
    return stop.finish(V, pi.astype(np.int32), work)


def policy_evaluation(
    mdp: MDP,
    policy: Any,
    gamma: float,
    theta: Positive = 1e-10,
    *,
    in_place: bool = True,
    max_sweeps: Count = MAX_SWEEPS,
    record: bool = False,
    history: bool = False,
) -> Solution:
    r"""Iterative policy evaluation, as in Sutton and Barto's section 4.1.

    From values of 0, sweep the states in order until no value changes by `theta` or more:

    $$v(s) \leftarrow \sum_a \pi(a \mid s) \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma v(s')]$$

    `policy` is as in `evaluate`, which is exact and faster, and the other arguments are those of
    `value_iteration`.

    Returns:
        A `Solution`: the policy's values, with the `q` and the policy that are greedy on them.

    Examples:
        >>> from rlreport import dp, envs
        >>> uniform = [[0.25] * 4] * 16
        >>> dp.policy_evaluation(envs.gridworld(), uniform, gamma=1.0).values[:4].round(3)
        array([  0., -14., -20., -22.])
    """
    bellman, work = Bellman(mdp, gamma), Work(max_sweeps, record, history)
    theta, table = validation.positive("theta", theta), read_policy(mdp, policy)
    followed, pi = Bellman(chain(mdp, table), gamma), chances(table, mdp.n_actions)
    if gamma == 1:
        Undiscounted(followed, Work(), "the policy")  # Refuses one whose sweeps would never settle.
    V, old_V = _first_values(bellman, in_place, work)
    pairs = int(np.count_nonzero(pi))
    for delta in boxes.policy_evaluation(bellman.model, pi, V, old_V, bellman.gamma, theta):
        work.count(pairs, delta)
        _end_sweep(bellman, V, old_V, work)
    bound = followed.bound(followed.sweep(V, followed.blank()), V) if gamma < 1 else None
    ahead = greedy(bellman, V)
    return work.close(V, ahead.q, ahead.policy, bound)


class _StoppingRule:
    """The threshold that a box is given, and the checks that make its result safe to return.

    Attributes:
        theta: The threshold.
        undiscounted: At gamma 1, the model, which is known to have finite optimal values.
    """

    def __init__(self, bellman: Bellman, tol: float, theta: float | None):
        self._bellman, self._tol = bellman, validation.positive("tol", tol)
        self._must_prove_tol = theta is None
        self._least, self._waited, self._patience = math.inf, 0, PATIENCE
        self.undiscounted, gamma = None, bellman.gamma
        if gamma == 1:
            self.undiscounted = Undiscounted(bellman, Work())
            self.undiscounted.check_bounded()
            self._patience += bellman.n_states  # News of the end may move one state in a sweep.
        if theta is not None:
            self.theta = validation.positive("theta", theta)
        elif 0 < gamma < 1:
            self.theta = self._tol * (1 - gamma) / (2 * gamma)
        else:
            self.theta = self._tol

    def has_stalled(self, delta: float) -> bool:
        """Whether to stop sweeps that will not reach `tol`, given the latest one's change.

        Rounding can keep them circling, and so at gamma 1 can a loop that breaks even.
        """
        self._waited = 0 if delta < self._least else self._waited + 1
        self._least = math.inf if delta < self.theta else min(self._least, delta)
        return self._must_prove_tol and self._waited > self._patience

    def finish(self, values: Floats, policy: Ints, work: Work) -> Solution:
        """The box's result if it keeps the promise of `tol` or `theta`, or else the exact one."""
        bellman = self._bellman
        residual = bellman.sweep(values, ahead := bellman.blank())
        if self.undiscounted and self._must_prove_tol:
            exact = self.undiscounted.iterate_policies(policy, self._tol)
        elif self.undiscounted:
            way_out = self._way_out(self.undiscounted, values, ahead.q)
            return work.close(
                values, ahead.q, self.undiscounted.first_of_ties(way_out, ahead.q), None
            )
        elif self._must_prove_tol and residual > bellman.goal(self._tol, values):
            exact = iterate_policies(bellman, self._tol, ahead.best, Work())
        else:
            bellman.break_ties(values, ahead)
            exact = Work().close(values, ahead.q, ahead.policy, bellman.bound(residual, values))
        if self._must_prove_tol:
            bellman.check_precision(exact.bound or 0.0, exact.values, self._tol)
        return work.close(exact.values, exact.q, exact.policy, exact.bound)

    def _way_out(self, model: Undiscounted, values: Floats, q: Floats) -> Ints:
        """A greedy policy that earns the values. At gamma 1, sweeps can settle on false ones."""
        bellman, advice = self._bellman, "use a smaller theta, or tol in its place"
        if (way_out := greedy_way_out(bellman, model.graph, q)).min() < 0:
            raise ConvergenceError(
                "the sweeps stopped on values that no greedy policy earns: from "
                f"{bellman.first_state(way_out < 0)} it would loop for ever; {advice}"
            )
        if (worse := model.can_rest & (values < -self.theta)).any():
            raise ConvergenceError(
                f"the sweeps stopped on a value below 0 for {bellman.first_state(worse)}, "
                "where a policy can go on for ever at no cost; use tol in place of theta"
            )
        return way_out


def _first_values(bellman: Bellman, in_place: bool | None, work: Work) -> tuple[Floats, Floats]:
    """The values that a sweep writes and those that it reads, which are one array if in place."""
    V = np.zeros(bellman.n_states)
    old_V = V if in_place or in_place is None else V.copy()
    _end_sweep(bellman, V, old_V, work)
    return V, old_V


def _end_sweep(bellman: Bellman, V: Floats, old_V: Floats, work: Work) -> None:
    if old_V is not V:
        old_V[:] = V
    if work.history:
        work.frame(V, greedy(bellman, V).policy)


def _read_first_policy(bellman: Bellman, first_policy: Any) -> Ints:
    policy = read_policy(bellman.mdp, first_policy, "first_policy")
    if policy.ndim == 2:
        if (policy.max(axis=1) < 1).any():
            raise InputError("first_policy must give one action for each state, not probabilities")
        policy = policy.argmax(axis=1)
    if bellman.gamma == 1:  # Refuses a policy whose sweeps would never settle.
        Undiscounted(Bellman(chain(bellman.mdp, policy), 1.0), Work(), "first_policy")
    return policy
