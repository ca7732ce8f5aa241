r"""The river crossing: the theory pages' running example, small enough to do on paper.

It is worked with dictionaries and not by `rlreport.dp`, so that building a page compiles nothing.
Every policy finishes, so every value exists at $\gamma = 1$.
"""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

STATES = ("bank", "rock")
ACTIONS = ("wade", "jump")
END = "far side"

REWARD = {"wade": -3.0, "jump": -1.0}
MOVES = {
    ("bank", "wade"): {"rock": 1.0},
    ("bank", "jump"): {"bank": 0.5, "rock": 0.5},
    ("rock", "wade"): {END: 1.0},
    ("rock", "jump"): {"bank": 0.5, END: 0.5},
}

Values = dict[str, float]
"""A number for each state."""

Table = dict[str, dict[str, float]]
"""A number for each state and action: action values, or a policy's probabilities."""


def policy(bank: str, rock: str, epsilon: float = 0.0) -> Table:
    """The policy that is epsilon-greedy about one action on the bank and one on the rock.

    Examples:
        >>> policy("jump", "wade", epsilon=0.2)["bank"]
        {'wade': 0.1, 'jump': 0.9}
    """
    return {
        state: {a: epsilon / len(ACTIONS) + (1 - epsilon) * (a == greedy) for a in ACTIONS}
        for state, greedy in zip(STATES, (bank, rock), strict=True)
    }


def deterministic() -> list[tuple[str, ...]]:
    """Every choice of an action on the bank and an action on the rock."""
    return list(product(ACTIONS, repeat=len(STATES)))


def values(pi: Table, gamma: float = 1.0) -> Values:
    r"""$v_\pi$, by solving the Bellman expectation equations.

    Examples:
        >>> values(policy("jump", "jump"))
        {'bank': -6.0, 'rock': -4.0}
    """
    return _total(pi, dict.fromkeys(STATES, REWARD), gamma)


def q(v: Values, gamma: float = 1.0) -> Table:
    """The action values, by one step of look-ahead from the state values `v`."""
    return {s: {a: REWARD[a] + gamma * _next(v, s, a) for a in ACTIONS} for s in STATES}


def greedy(table: Table) -> tuple[str, ...]:
    """The action with the highest value in each state."""
    return tuple(max(ACTIONS, key=table[state].__getitem__) for state in STATES)


def best(gamma: float = 1.0) -> tuple[str, ...]:
    """The optimal action in each state, by trying every deterministic policy."""
    return max(deterministic(), key=lambda pair: sum(values(_chosen(pair), gamma).values()))


def optimal(gamma: float = 1.0) -> Values:
    r"""The optimal values, $v_*$."""
    return values(_chosen(best(gamma)), gamma)


def sweeps(
    count: int, pi: Table | None = None, gamma: float = 1.0, in_place: bool = False
) -> list[Values]:
    """The values from zero and after each sweep: of evaluating `pi`, or of value iteration."""
    frames = [dict.fromkeys(STATES, 0.0)]
    for _ in range(count):
        new = dict(frames[-1])
        for state in STATES:
            row = q(new if in_place else frames[-1], gamma)[state]
            new[state] = max(row.values()) if pi is None else _mean(pi[state], row)
        frames.append(new)
    return frames


def distance(u: Values, v: Values) -> float:
    """The largest difference in any state."""
    return max(abs(u[state] - v[state]) for state in STATES)


def sweeps_to(theta: float, pi: Table, in_place: bool) -> int:
    """How many sweeps evaluate `pi` until the largest change is below `theta`."""
    changes = (distance(*pair) for pair in pairwise(sweeps(200, pi, in_place=in_place)))
    return next(k for k, change in enumerate(changes, 1) if change < theta)


def variances(pi: Table) -> Values:
    r"""The variance of the undiscounted return, from $G_t^2 = R^2 + 2 R G_{t+1} + G_{t+1}^2$."""
    v = values(pi)
    gain = {s: {a: r * r + 2 * r * _next(v, s, a) for a, r in REWARD.items()} for s in STATES}
    return {state: square - v[state] ** 2 for state, square in _total(pi, gain, 1.0).items()}


def every_visit_mean() -> float:
    """The expected every-visit estimate of the rock after one episode of always jumping.

    The return from the last visit is one jump, and each earlier visit adds a round trip. So the
    mean of an episode's returns lies, on average, half way between the last and the first.
    """
    return (REWARD["jump"] + values(policy("jump", "jump"))["rock"]) / 2


def squared_errors(episodes: int) -> tuple[float, float]:
    r"""The mean squared errors of first-visit and every-visit MC on the bank, for jump then wade.

    An episode has $k$ jumps with chance $2^{-k}$. Leaving out the wade, which adds the same to
    every return, its returns from the bank are $-k, \dots, -1$, and the true value is $-2$.
    """
    k = np.arange(60.0)
    chance = np.where(k > 0, 0.5**k, 0.0)
    error = 2 * k - k * (k + 1) / 2  # The sum of an episode's returns, less k times the truth.
    # By the number of visits in all episodes: its chance, and that times the mean summed error
    # and its square.
    total, summed, squared = np.ones(1), np.zeros(1), np.zeros(1)
    for _ in range(episodes):
        squared = (
            np.convolve(squared, chance)
            + 2 * np.convolve(summed, chance * error)
            + np.convolve(total, chance * error**2)
        )
        summed = np.convolve(summed, chance) + np.convolve(total, chance * error)
        total = np.convolve(total, chance)
    every = np.sum(squared[1:] / np.arange(1, len(squared)) ** 2)
    return variances(policy("jump", "wade"))["bank"] / episodes, float(every)


@dataclass(frozen=True)
class Step:
    """One step of an episode, with the undiscounted return that follows it."""

    state: str
    action: str
    reward: float
    G: float


def episode(path: str) -> list[Step]:
    """The steps of a finished episode, written as its states and actions in turn.

    Examples:
        >>> [step.G for step in episode("bank jump rock wade")]
        [-4.0, -3.0]
    """
    words = path.split()
    steps, G, successor = [], 0.0, END
    for state, action in reversed(list(zip(words[::2], words[1::2], strict=True))):
        if successor not in MOVES[state, action]:
            raise ValueError(f"in {path!r}, {action} from the {state} cannot reach the {successor}")
        G, successor = REWARD[action] + G, state
        steps.append(Step(state, action, REWARD[action], G))
    return steps[::-1]


def first_visit_q(steps: list[Step]) -> Table:
    """The first-visit estimates after one episode, and 0 for a pair that it did not try."""
    table = {state: dict.fromkeys(ACTIONS, 0.0) for state in STATES}
    for step in reversed(steps):
        table[step.state][step.action] = step.G
    return table


def n_step_returns(steps: list[Step], v: Values) -> list[float]:
    """The undiscounted n-step return of an episode's first step, for each n up to its length."""
    first = steps[0]
    return [first.G - later.G + v[later.state] for later in steps[1:]] + [first.G]


def ratio(steps: list[Step], target: Table, behaviour: Table) -> float:
    """The importance-sampling ratio of a whole episode."""
    return float(np.prod([target[s.state][s.action] / behaviour[s.state][s.action] for s in steps]))


def _chosen(actions: tuple[str, ...]) -> Table:
    bank, rock = actions
    return policy(bank, rock)


def _mean(probabilities: dict[str, float], numbers: dict[str, float]) -> float:
    """An expectation, in which the far side has the value 0."""
    return sum(p * numbers.get(key, 0.0) for key, p in probabilities.items())


def _next(v: Values, state: str, action: str) -> float:
    return _mean(MOVES[state, action], v)


def _total(pi: Table, gain: Table, gamma: float) -> Values:
    """The expected discounted sum, under `pi`, of a gain for each state and action."""
    chain = [
        [_mean(pi[s], {a: MOVES[s, a].get(to, 0.0) for a in ACTIONS}) for to in STATES]
        for s in STATES
    ]
    each_step = [_mean(pi[state], gain[state]) for state in STATES]
    total = np.linalg.solve(np.eye(len(STATES)) - gamma * np.array(chain), each_step)
    return dict(zip(STATES, total.tolist(), strict=True))
