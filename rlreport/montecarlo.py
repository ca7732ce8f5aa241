r"""Monte Carlo methods: learn from the returns $G_t = \sum_k \gamma^k R_{t+k+1}$ of whole episodes.

`env` is an `MDP`, which compiled code samples, or a Gymnasium environment with finite spaces,
which is driven through `reset` and `step`. The budget, the step limit, the seed and the
checkpoints are the same for every learner: see `rlreport.learning`.
"""

from typing import Any, Literal

import numpy as np

from rlreport.learning import (
    Episode,
    World,
    epsilon_soft,
    follow,
    greedy,
    helper,
    learner,
    random_action,
    soft_chance,
)
from rlreport.mdp import Floats, Ints

__all__ = ["control", "exploring_starts", "off_policy_control", "predict"]


@learner("MC control")
def control(
    env: World,
    Q: Floats,
    pi: Ints,
    episode: Episode,
    gamma: float,
    epsilon: float = 0.1,
    visits: Literal["first", "every"] = "first",
    alpha: float | None = None,
) -> None:
    r"""On-policy control with an epsilon-greedy policy (Sutton and Barto, section 5.4).

    After each episode, for each pair visited,

    $$Q(S_t, A_t) \leftarrow Q(S_t, A_t) + \frac{1}{N(S_t, A_t)} \big(G_t - Q(S_t, A_t)\big)$$

    and the policy in $S_t$ becomes greedy. The first greedy policy is random.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.
        visits: Whether the `"first"` visit to a pair in an episode counts, or `"every"` one.
        alpha: A step size in place of $1/N$.

    Examples:
        >>> from rlreport import envs, montecarlo
        >>> run = montecarlo.control(envs.frozen_lake(["SFG"]), 1.0, epsilon=0.4, episodes=500)
        >>> run.policy[:2].tolist()
        [2, 2]
    """
    N = np.zeros(Q.shape)
    while env.running():
        episode.clear()
        S, over = env.reset(), False
        while not over:
            A = epsilon_soft(env, pi, S, epsilon)
            S2, R, _, over = env.step(A)
            episode.append(S, A, R)
            S = S2
        if env.interrupted:
            break
        G = 0.0
        for t in range(episode.length - 1, -1, -1):
            S, A, R = episode.at(t)
            G = gamma * G + R
            if visits == "every" or episode.first_visit(t):
                N[S, A] += 1
                step_size = 1 / N[S, A] if alpha is None else alpha
                Q[S, A] += step_size * (G - Q[S, A])
                pi[S] = greedy(env, Q, S)


@learner("MC exploring starts")
def exploring_starts(
    env: World,
    Q: Floats,
    pi: Ints,
    episode: Episode,
    gamma: float,
    visits: Literal["first", "every"] = "first",
    alpha: float | None = None,
) -> None:
    r"""Control with a greedy policy, from a random first pair (section 5.3).

    $S_0$ is uniform over the states in which some policy may have to act, and $A_0$ over the
    actions. After that $A_t = \arg\max_a Q(S_t, a)$. The update is that of `control`.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP`. A Gymnasium environment cannot be put in a chosen state.
        gamma: The discount.
        visits: Whether the `"first"` visit to a pair in an episode counts, or `"every"` one.
        alpha: A step size in place of $1/N$.

    Examples:
        >>> from rlreport import envs, montecarlo
        >>> run = montecarlo.exploring_starts(envs.blackjack(), 1.0, episodes=100_000)
        >>> int(run.policy[(20 * 11 + 10) * 2])  # stick on 20 against a 10
        0
    """
    N = np.zeros(Q.shape)
    while env.running():
        episode.clear()
        S, over = env.reset_anywhere(), False
        A = random_action(env, S)
        while not over:
            S2, R, _, over = env.step(A)
            episode.append(S, A, R)
            S, A = S2, pi[S2]
        if env.interrupted:
            break
        G = 0.0
        for t in range(episode.length - 1, -1, -1):
            S, A, R = episode.at(t)
            G = gamma * G + R
            if visits == "every" or episode.first_visit(t):
                N[S, A] += 1
                step_size = 1 / N[S, A] if alpha is None else alpha
                Q[S, A] += step_size * (G - Q[S, A])
                pi[S] = greedy(env, Q, S)


@learner("off-policy MC")
def off_policy_control(
    env: World, Q: Floats, pi: Ints, episode: Episode, gamma: float, epsilon: float = 0.1
) -> None:
    r"""Learn the greedy policy from an epsilon-greedy one, $b$ (section 5.7).

    From the end of an episode back to its last action that is not greedy,

    $$C(S_t, A_t) \leftarrow C(S_t, A_t) + W, \quad
    Q(S_t, A_t) \leftarrow Q(S_t, A_t) + \frac{W}{C(S_t, A_t)} \big(G_t - Q(S_t, A_t)\big), \quad
    W \leftarrow \frac{W}{b(A_t \mid S_t)}.$$

    Earlier steps have weight 0, so long episodes teach little, and one lucky episode can outweigh
    all others: check `effective_samples`.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.

    Examples:
        >>> from rlreport import envs, montecarlo
        >>> lake = envs.frozen_lake(["SFG"])
        >>> run = montecarlo.off_policy_control(lake, 1.0, epsilon=0.5, episodes=500)
        >>> run.values[:2].round().tolist()
        [99.0, 100.0]
    """
    C = np.zeros(Q.shape)
    while env.running():
        episode.clear()
        S, over = env.reset(), False
        while not over:
            A = epsilon_soft(env, pi, S, epsilon)
            b = soft_chance(env, pi, S, A, epsilon)
            S2, R, _, over = env.step(A)
            episode.append(S, A, R, b)
            S = S2
        if env.interrupted:
            break
        G, W = 0.0, 1.0
        for t in range(episode.length - 1, -1, -1):
            S, A, R = episode.at(t)
            G = gamma * G + R
            C[S, A] += W
            Q[S, A] += W / C[S, A] * (G - Q[S, A])
            pi[S] = greedy(env, Q, S)
            env.weigh(W, 1)
            if pi[S] != A:
                env.weigh(0.0, t)
                break
            W = min(W / episode.chance(t), 1e100)  # The cap keeps sums of squares finite.


@learner("MC prediction")
def predict(
    env: World,
    V: Floats,
    Q: Floats,
    episode: Episode,
    policy: Floats,
    gamma: float,
    behaviour: Floats | None = None,
    weighting: Literal["weighted", "ordinary"] = "weighted",
    visits: Literal["first", "every"] = "first",
    alpha: float | None = None,
) -> None:
    r"""Estimate $v_\pi$ and $q_\pi$ as means of returns (sections 5.1, 5.5 and 5.6).

    Off-policy, with $\rho_t = \prod_{k \ge t} \pi(A_k \mid S_k) / b(A_k \mid S_k)$ and sums over
    the $N$ visits to $s$,

    $$V_\text{ordinary}(s) = \frac{\sum \rho_t G_t}{N}, \qquad
    V_\text{weighted}(s) = \frac{\sum \rho_t G_t}{\sum \rho_t}.$$

    $Q$ uses $\rho_{t+1}$, since its first action is given. The return of an episode that the step
    limit cuts is too short, so check the result's `cut`.

    Give a budget of `episodes` or `steps`. Returns a `Prediction`, with its `values` and `q`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        policy: The policy $\pi$ to evaluate, as `policy[s]` or `policy[s, a]`.
        gamma: The discount.
        behaviour: The policy $b$ that acts, if not $\pi$. It must take every action that $\pi$ may.
        weighting: `"weighted"` or `"ordinary"` importance sampling.
        visits: Whether the `"first"` visit in an episode counts, or `"every"` one.
        alpha: A step size, which makes each mean above an exponentially weighted one.

    Examples:
        >>> from rlreport import envs, montecarlo
        >>> montecarlo.predict(envs.frozen_lake(["SFG"]), [2, 2, 2], 0.5, episodes=1).values
        array([ 49., 100.,   0.])
    """
    b = policy if behaviour is None else behaviour
    weighted = behaviour is not None and weighting == "weighted"
    N_v, C_v, N_q, C_q = np.zeros(V.shape), np.ones(V.shape), np.zeros(Q.shape), np.ones(Q.shape)
    while env.running():
        episode.clear()
        S, over = env.reset(), False
        while not over:
            A = follow(env, b, S)
            S2, R, _, over = env.step(A)
            episode.append(S, A, R)
            S = S2
        if env.interrupted:
            break
        G, W = 0.0, 1.0
        for t in range(episode.length - 1, -1, -1):
            S, A, R = episode.at(t)
            G = gamma * G + R
            if visits == "every" or episode.first_visit(t):
                average_in(Q, N_q, C_q, (S, A), G, W, alpha, weighted)
            if behaviour is not None:
                W *= policy[S, A] / b[S, A]
            if visits == "every" or episode.first_visit_to_state(t):
                average_in(V, N_v, C_v, S, G, W, alpha, weighted)
                if behaviour is not None:
                    env.weigh(W, 1)


@helper
def average_in(
    estimates: Floats,
    N: Floats,
    C: Floats,
    i: Any,
    G: float,
    W: float,
    alpha: float | None,
    weighted: bool,
) -> None:
    """Take a return `G` of weight `W` into estimate `i`, which has `N` returns of mean weight `C`.

    With the step size 1 / N, the weighted step is W / sum(W).
    """
    N[i] += 1
    step_size = 1 / N[i] if alpha is None else alpha
    if weighted:
        C[i] = (1 - step_size) * C[i] + step_size * W
        if C[i] > 0:
            estimates[i] += step_size * W / C[i] * (G - estimates[i])
    else:
        estimates[i] += step_size * (W * G - estimates[i])
