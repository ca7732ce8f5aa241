"""The three planners of Sutton and Barto's chapter 4, each as the book's box has it.

Each function changes `V` in place and yields after every sweep, so that its caller can count,
record and interrupt it. `rlreport.dp.planners` calls them and checks what they return.
"""

from collections.abc import Iterator

import numpy as np

from rlreport.dp.engine.backups import Dynamics, expected_update, rounding_gap
from rlreport.mdp import Floats, Ints
from rlreport.support.compiled import kernel

EVALUATION, IMPROVEMENT = 0, 1
"""The two kinds of sweep in policy iteration."""


@kernel
def policy_evaluation(
    model: Dynamics, pi: Floats, V: Floats, old_V: Floats, gamma: float, theta: float
) -> Iterator[float]:
    """Iterative policy evaluation, from section 4.1. `pi[s, a]` is the probability of an action.

    `old_V` is `V` itself, as in the book, or for synchronous sweeps a copy from the sweep before.
    """
    while True:
        delta = 0.0
        for s in range(len(V)):
            v = V[s]
            total = 0.0
            for a in range(model.n_actions):
                if pi[s, a] > 0:
                    total += pi[s, a] * expected_update(model, s, a, old_V, gamma)
            V[s] = total
            delta = max(delta, abs(v - V[s]))
        yield delta
        if delta < theta:
            break


@kernel
def policy_iteration(
    model: Dynamics, pi: Ints, V: Floats, gamma: float, theta: float
) -> Iterator[tuple[int, float]]:
    """Policy iteration, from section 4.3. `pi[s]` is an action, and is changed in place.

    An action stays unless another is better by more than rounding, so that ties cannot make the
    policies cycle. That is the book's exercise 4.4.
    """
    policy_stable = False
    while not policy_stable:
        # Policy evaluation
        while True:
            delta = 0.0
            for s in range(len(V)):
                v = V[s]
                V[s] = expected_update(model, s, pi[s], V, gamma)
                delta = max(delta, abs(v - V[s]))
            yield EVALUATION, delta
            if delta < theta:
                break

        # Policy improvement
        policy_stable = True
        delta = 0.0
        for s in range(len(V)):
            best = expected_update(model, s, pi[s], V, gamma)
            for a in range(model.n_actions):
                q = expected_update(model, s, a, V, gamma)
                if q > best and q - best > rounding_gap(model, s, a, pi[s], V):
                    pi[s], best = a, q
                    policy_stable = False
            delta = max(delta, abs(best - V[s]))
        yield IMPROVEMENT, delta


@kernel
def value_iteration(
    model: Dynamics, V: Floats, old_V: Floats, gamma: float, theta: float
) -> Iterator[float]:
    """Value iteration, from section 4.4.

    `old_V` is `V` itself, as in the book, or for synchronous sweeps a copy from the sweep before.
    """
    while True:
        delta = 0.0
        for s in range(len(V)):
            v = V[s]
            best = -np.inf
            for a in range(model.n_actions):
                best = max(best, expected_update(model, s, a, old_V, gamma))
            V[s] = best
            delta = max(delta, abs(v - V[s]))
        yield delta
        if delta < theta:
            break
