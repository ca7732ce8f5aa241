"""How a learner chooses actions. Only available actions are chosen, and ties favour none."""

from typing import Any

from rlreport.learning.randomness import below, best_action, next_bits, top_two, uniform
from rlreport.learning.world import World
from rlreport.mdp import Floats, Ints
from rlreport.support.jit.structs import (
    as_index,
    check_pair,
    check_row,
    compiled_form,
    either,
    helper,
)


@helper
def epsilon_greedy(env: World, Q: Floats, S: int, epsilon: float) -> int:
    """With chance `epsilon` a random action, and otherwise a greedy one."""
    bits = next_bits(env.stream)
    exploit, explore = _greedy(env, Q, S, bits), _any_action(env, S, bits)
    return explore if uniform(bits) < epsilon else exploit


@helper
def epsilon_soft(env: World, pi: Ints, S: int, epsilon: float) -> int:
    """With chance `epsilon` a random action, and otherwise `pi[S]`."""
    check_row(pi, S)
    bits = next_bits(env.stream)
    exploit, explore = as_index(pi[S]), _any_action(env, S, bits)
    return explore if uniform(bits) < epsilon else exploit


@helper
def soft_chance(env: World, pi: Ints, S: int, A: int, epsilon: float) -> float:
    """The chance that `epsilon_soft` takes action `A`."""
    check_row(pi, S)
    return epsilon / env.n_choices[S] + (1 - epsilon) * (1.0 if pi[S] == A else 0.0)


@helper
def greedy(env: World, Q: Floats, S: int) -> int:
    """An action with the highest `Q[S, a]`."""
    return _greedy(env, Q, S, next_bits(env.stream))


@helper
def random_action(env: World, S: int) -> int:
    """An action drawn uniformly from those that are available."""
    check_row(env.n_choices, S)
    return _any_action(env, S, next_bits(env.stream))


@helper
def follow(env: World, policy: Floats, S: int) -> int:
    """An action drawn with the probabilities `policy[S, a]`."""
    check_row(policy, S)
    left, chosen, row = uniform(next_bits(env.stream)), 0, _listed(policy[S])
    for a in range(len(row)):
        chosen = a if (left >= 0) & (row[a] > 0) else chosen
        left -= row[a]
    return chosen


def best(Q: Floats, S: int) -> float:
    """The highest `Q[S, a]`. An action that is not available has the value minus infinity."""
    return max(_listed(Q[S]))


@compiled_form(best)
def _best(Q: Floats, S: int) -> float:
    check_row(Q, S)
    top = Q[S, 0]
    for a in range(1, Q.shape[1]):
        top = Q[S, a] if Q[S, a] > top else top
    return top


@helper
def expected(env: World, Q: Floats, S: int, epsilon: float) -> float:
    """The mean of `Q[S, a]` under the epsilon-greedy policy."""
    check_pair(Q, S, env.n_actions - 1)
    top, total, row = best(Q, S), 0.0, _listed(Q[S])
    if env.restricted:
        for k in range(env.n_choices[S]):
            total += row[env.choices[S, k]]
    else:
        for a in range(len(row)):
            total += row[a]
    return epsilon / env.n_choices[S] * total + (1 - epsilon) * top


@helper
def _any_action(env: World, S: int, bits: int) -> int:
    if env.restricted:
        return as_index(env.choices[S, below(bits, as_index(env.n_choices[S]))])
    return below(bits, env.n_actions)


def _greedy(env: World, Q: Floats, S: int, bits: int) -> int:
    row = _listed(Q[S])
    top = max(row)
    if row.count(top) == 1 and not env.restricted:
        return row.index(top)
    return best_action(row, env.choices, env.n_choices[S], S, bits)


@compiled_form(_greedy)
def _greedy_as_last_time(env: World, Q: Floats, S: int, bits: int) -> int:
    """Try the action that was greedy last time: the processor runs on while it is checked."""
    check_row(env.last_greedy, S)
    check_pair(Q, S, env.n_actions - 1)
    if Q.shape[1] == 2 and not env.restricted:  # Comparing two is quicker than a wrong guess.
        return either(Q[S, 0] == Q[S, 1], below(bits, 2), as_index(Q[S, 1] > Q[S, 0]))
    guess = as_index(env.last_greedy[S])
    if not Q[S, guess] > top_two(Q, S)[1]:
        guess = best_action(Q[S], env.choices, env.n_choices[S], S, bits)
        env.last_greedy[S] = guess
    return guess


def _listed(row: Floats) -> Any:
    """A row of a table as a list, which Python reads much faster than an array."""
    return row.tolist()


@compiled_form(_listed)
def _row_itself(row: Floats) -> Any:
    return row
