r"""Temporal-difference methods: after each step, move an estimate towards $R + \gamma V(S')$.

The value after a step that ends the episode is 0. A step limit ends nothing: the last step of a
cut episode still bootstraps. The keywords that all learners share are in `rlreport.learning`.
"""

from typing import Literal

import numpy as np

from rlreport.learning import (
    Fraction,
    LastOutcomes,
    LookAhead,
    Pairs,
    Repeats,
    World,
    best,
    epsilon_greedy,
    expected,
    follow,
    greedy,
    learner,
)
from rlreport.mdp import Floats

__all__ = [
    "double_q_learning",
    "dyna_q",
    "expected_sarsa",
    "n_step_predict",
    "n_step_sarsa",
    "predict",
    "q_learning",
    "sarsa",
    "sarsa_lambda",
]


@learner("TD(0) prediction")
def predict(
    env: World, V: Floats, Q: Floats, policy: Floats, gamma: float, alpha: float = 0.1
) -> None:
    r"""Estimate $v_\pi$ by TD(0) (section 6.1). $Q(S, A)$ moves towards the same target.

    $$V(S) \leftarrow V(S) + \alpha \big(R + \gamma V(S') - V(S)\big)$$

    Give a budget of `episodes` or `steps`. Returns a `Prediction`, with its `values` and `q`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        policy: The policy to evaluate, as `policy[s]` or `policy[s, a]`.
        gamma: The discount.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> td.predict(envs.frozen_lake(["SFG"]), [2, 2, 2], 1.0, alpha=0.5, episodes=2).values
        array([24.25, 75.  ,  0.  ])
    """
    while env.running():
        S, over = env.reset(), False
        while not over:
            A = follow(env, policy, S)
            S2, R, ended, over = env.step(A)
            target = R if ended else R + gamma * V[S2]
            V[S] += alpha * (target - V[S])
            Q[S, A] += alpha * (target - Q[S, A])
            S = S2


@learner("SARSA")
def sarsa(env: World, Q: Floats, gamma: float, epsilon: float = 0.1, alpha: float = 0.1) -> None:
    r"""Learn the values of the epsilon-greedy policy that acts (section 6.4).

    $$Q(S, A) \leftarrow Q(S, A) + \alpha \big(R + \gamma Q(S', A') - Q(S, A)\big)$$

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> td.sarsa(envs.frozen_lake(["SFG"]), 1.0, episodes=100).policy[:2].tolist()
        [2, 2]
    """
    while env.running():
        S, over = env.reset(), False
        A = epsilon_greedy(env, Q, S, epsilon)
        while not over:
            S2, R, ended, over = env.step(A)
            A2 = epsilon_greedy(env, Q, S2, epsilon)
            target = R if ended else R + gamma * Q[S2, A2]
            Q[S, A] += alpha * (target - Q[S, A])
            S, A = S2, A2


@learner("Q-learning")
def q_learning(
    env: World, Q: Floats, gamma: float, epsilon: float = 0.1, alpha: float = 0.1
) -> None:
    r"""Learn the optimal action values while acting epsilon-greedily (section 6.5).

    $$Q(S, A) \leftarrow Q(S, A) + \alpha \big(R + \gamma \max_a Q(S', a) - Q(S, A)\big)$$

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> run = td.q_learning(envs.frozen_lake(["SFG"]), 1.0, alpha=1.0, episodes=50)
        >>> run.values[:2].tolist()
        [99.0, 100.0]
    """
    while env.running():
        S, over = env.reset(), False
        while not over:
            A = epsilon_greedy(env, Q, S, epsilon)
            S2, R, ended, over = env.step(A)
            target = R if ended else R + gamma * best(Q, S2)
            Q[S, A] += alpha * (target - Q[S, A])
            S = S2


@learner("Expected SARSA")
def expected_sarsa(
    env: World,
    Q: Floats,
    gamma: float,
    epsilon: float = 0.1,
    target_epsilon: Fraction | None = None,
    alpha: float = 0.1,
) -> None:
    r"""SARSA with the next action averaged out (section 6.6).

    $$Q(S, A) \leftarrow Q(S, A)
    + \alpha \Big(R + \gamma \sum_a \pi(a \mid S') Q(S', a) - Q(S, A)\Big)$$

    $\pi$ is epsilon-greedy. With `target_epsilon=0` this is Q-learning.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.
        target_epsilon: The epsilon of $\pi$. By default $\pi$ is the policy that acts.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> lake = envs.frozen_lake(["SFG"])
        >>> greedy = td.expected_sarsa(lake, 1.0, target_epsilon=0, episodes=50)
        >>> bool((greedy.q == td.q_learning(lake, 1.0, episodes=50).q).all())
        True
    """
    softness = epsilon if target_epsilon is None else target_epsilon
    while env.running():
        S, over = env.reset(), False
        while not over:
            A = epsilon_greedy(env, Q, S, epsilon)
            S2, R, ended, over = env.step(A)
            target = R if ended else R + gamma * expected(env, Q, S2, softness)
            Q[S, A] += alpha * (target - Q[S, A])
            S = S2


@learner("Double Q-learning")
def double_q_learning(
    env: World, Q: Floats, gamma: float, epsilon: float = 0.1, alpha: float = 0.1
) -> None:
    r"""Q-learning in which one table picks the next action and another values it (section 6.7).

    $$Q_1(S, A) \leftarrow Q_1(S, A)
    + \alpha \Big(R + \gamma Q_2\big(S', \arg\max_a Q_1(S', a)\big) - Q_1(S, A)\Big)$$

    A coin decides which table is updated. The learner acts on their mean, and reports it as $Q$.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        epsilon: The chance of a uniformly random action.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> run = td.double_q_learning(envs.frozen_lake(["SFG"]), 1.0, alpha=1.0, episodes=50)
        >>> run.values[:2].tolist()
        [99.0, 100.0]
    """
    Q1, Q2 = Q.copy(), Q.copy()
    while env.running():
        S, over = env.reset(), False
        while not over:
            A = epsilon_greedy(env, Q, S, epsilon)
            S2, R, ended, over = env.step(A)
            if env.random() < 0.5:
                target = R if ended else R + gamma * Q2[S2, greedy(env, Q1, S2)]
                Q1[S, A] += alpha * (target - Q1[S, A])
            else:
                target = R if ended else R + gamma * Q1[S2, greedy(env, Q2, S2)]
                Q2[S, A] += alpha * (target - Q2[S, A])
            Q[S, A] = (Q1[S, A] + Q2[S, A]) / 2
            S = S2


@learner("n-step TD prediction")
def n_step_predict(
    env: World,
    V: Floats,
    Q: Floats,
    policy: Floats,
    gamma: float,
    n: LookAhead = 4,
    alpha: float = 0.1,
) -> None:
    r"""Estimate $v_\pi$ from $n$ rewards and then the estimate (section 7.1).

    $$G = R_{\tau+1} + \dots + \gamma^{n-1} R_{\tau+n} + \gamma^n V(S_{\tau+n}), \qquad
    V(S_\tau) \leftarrow V(S_\tau) + \alpha \big(G - V(S_\tau)\big)$$

    With `n=1` this is TD(0). With `n` past the length of the episodes it is every-visit Monte
    Carlo with a constant step size.

    Give a budget of `episodes` or `steps`. Returns a `Prediction`, with its `values` and `q`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        policy: The policy to evaluate, as `policy[s]` or `policy[s, a]`.
        gamma: The discount.
        n: How many rewards come before the estimate.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> lake = envs.frozen_lake(["SFG"])
        >>> td.n_step_predict(lake, [2, 2, 2], 1.0, n=2, alpha=1, episodes=1).values
        array([ 99., 100.,   0.])
    """
    m = n + 1  # Only the last n + 1 steps are needed, so time t is kept at t % m.
    S, A, R = np.zeros(m, np.int64), np.zeros(m, np.int64), np.zeros(m)
    while env.running():
        S[0], ended, over = env.reset(), False, False
        t = tau = 0
        while not over or tau < t:
            if not over:
                A[t % m] = follow(env, policy, S[t % m])
                S[(t + 1) % m], R[(t + 1) % m], ended, over = env.step(A[t % m])
                t += 1
            if over or t - tau == n:  # Update time tau, from the rewards up to time t.
                G = 0.0 if ended else V[S[t % m]]
                for i in range(t, tau, -1):
                    G = R[i % m] + gamma * G
                s, a = S[tau % m], A[tau % m]
                V[s] += alpha * (G - V[s])
                Q[s, a] += alpha * (G - Q[s, a])
                tau += 1


@learner("n-step SARSA")
def n_step_sarsa(
    env: World, Q: Floats, gamma: float, n: LookAhead = 4, epsilon: float = 0.1, alpha: float = 0.1
) -> None:
    r"""SARSA that looks $n$ steps ahead (section 7.2).

    $$G = R_{\tau+1} + \dots + \gamma^{n-1} R_{\tau+n} + \gamma^n Q(S_{\tau+n}, A_{\tau+n}), \qquad
    Q(S_\tau, A_\tau) \leftarrow Q(S_\tau, A_\tau) + \alpha \big(G - Q(S_\tau, A_\tau)\big)$$

    With `n=1` this is SARSA.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        n: How many rewards come before the estimate.
        epsilon: The chance of a uniformly random action.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> lake = envs.frozen_lake(["SFG"])
        >>> one = td.n_step_sarsa(lake, 1.0, n=1, episodes=50)
        >>> bool((one.q == td.sarsa(lake, 1.0, episodes=50).q).all())
        True
    """
    m = n + 1  # Only the last n + 1 steps are needed, so time t is kept at t % m.
    S, A, R = np.zeros(m, np.int64), np.zeros(m, np.int64), np.zeros(m)
    while env.running():
        S[0], ended, over = env.reset(), False, False
        A[0] = epsilon_greedy(env, Q, S[0], epsilon)
        t = tau = 0
        while not over or tau < t:
            if not over:
                S[(t + 1) % m], R[(t + 1) % m], ended, over = env.step(A[t % m])
                t += 1
                A[t % m] = epsilon_greedy(env, Q, S[t % m], epsilon)
            if over or t - tau == n:  # Update time tau, from the rewards up to time t.
                G = 0.0 if ended else Q[S[t % m], A[t % m]]
                for i in range(t, tau, -1):
                    G = R[i % m] + gamma * G
                s, a = S[tau % m], A[tau % m]
                Q[s, a] += alpha * (G - Q[s, a])
                tau += 1


@learner("SARSA(λ)")
def sarsa_lambda(
    env: World,
    Q: Floats,
    visited: Pairs,
    gamma: float,
    trace_decay: Fraction = 0.9,
    traces: Literal["replacing", "accumulating"] = "replacing",
    epsilon: float = 0.1,
    alpha: float = 0.1,
) -> None:
    r"""SARSA that shares each error among the pairs of the episode, by their traces (section 12.7).

    $$\delta = R + \gamma Q(S', A') - Q(S, A), \qquad
    Q(s, a) \leftarrow Q(s, a) + \alpha \delta z(s, a), \qquad
    z(s, a) \leftarrow \gamma \lambda z(s, a)$$

    With $\lambda = 0$ this is SARSA. A visit sets a `"replacing"` trace to 1, and
    adds 1 to an `"accumulating"` one, which can make the values diverge when alpha is large.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        trace_decay: $\lambda$, from 0 to 1.
        traces: `"replacing"` or `"accumulating"`.
        epsilon: The chance of a uniformly random action.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> td.sarsa_lambda(envs.frozen_lake(["SFG"]), 1.0, episodes=100).policy[:2].tolist()
        [2, 2]
    """
    z = np.zeros(Q.shape)
    while env.running():
        S, over = env.reset(), False
        A = epsilon_greedy(env, Q, S, epsilon)
        while not over:
            S2, R, ended, over = env.step(A)
            A2 = epsilon_greedy(env, Q, S2, epsilon)
            delta = (R if ended else R + gamma * Q[S2, A2]) - Q[S, A]
            z[S, A] = 1.0 if traces == "replacing" else z[S, A] + 1
            visited.add(S, A)
            for i in range(visited.count):  # The trace of every other pair is 0.
                s, a = visited.at(i)
                Q[s, a] += alpha * delta * z[s, a]
                z[s, a] *= gamma * trace_decay
            S, A = S2, A2
        while visited.count:
            z[visited.pop()] = 0.0


@learner("Dyna-Q")
def dyna_q(
    env: World,
    Q: Floats,
    model: LastOutcomes,
    gamma: float,
    planning_steps: Repeats = 10,
    epsilon: float = 0.1,
    alpha: float = 0.1,
) -> None:
    r"""Q-learning that also replays `planning_steps` remembered steps after each one (section 8.2).

    Its model keeps the last outcome of each action, so it is exact only where moves have no
    chance in them. With `planning_steps=0` this is Q-learning.

    Give a budget of `episodes` or `steps`. Returns a `Run`, with its `policy`, `q` and `values`.

    Args:
        env: An `MDP` or a Gymnasium environment.
        gamma: The discount.
        planning_steps: How many remembered steps follow each real one.
        epsilon: The chance of a uniformly random action.
        alpha: The step size.

    Examples:
        >>> from rlreport import envs, td
        >>> run = td.dyna_q(envs.frozen_lake(["SFG"]), 1.0, alpha=1.0, episodes=5)
        >>> run.values[:2].tolist()
        [99.0, 100.0]
    """
    while env.running():
        S, over = env.reset(), False
        while not over:
            A = epsilon_greedy(env, Q, S, epsilon)
            S2, R, ended, over = env.step(A)
            target = R if ended else R + gamma * best(Q, S2)
            Q[S, A] += alpha * (target - Q[S, A])
            model.store(S, A, R, S2, ended)
            for _ in range(planning_steps):
                s, a = model.random_pair(env)
                r, s2, ends = model.outcome(s, a)
                target = r if ends else r + gamma * best(Q, s2)
                Q[s, a] += alpha * (target - Q[s, a])
            S = S2
