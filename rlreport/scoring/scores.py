"""The scores that users ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats, Ints
from rlreport.mdp.arrays import numbers
from rlreport.mdp.indexing import Indexing
from rlreport.mdp.policy import chain, read_policy, uniform
from rlreport.scoring import limited, unlimited
from rlreport.support import validation

T = TypeVar("T", float, Floats)


@dataclass(frozen=True)
class Score(Generic[T]):
    """What a policy achieves within the step limit: numbers, or arrays of one for each policy.

    Attributes:
        success: The probability of reaching the goal. NaN for a task with no goal.
        expected_return: The expected sum of rewards.
        looping: The probability of reaching a state from which the policy can never end the
            episode.
        unfinished: The probability that the step limit cuts the episode. Where it is not small,
            the limit may decide the score: compare the score with `max_steps=None`.

    Examples:
        >>> from rlreport import envs, scoring
        >>> scoring.score(envs.frozen_lake(["SFG"]), [2, 0, 0], max_steps=10)
        Score(success=0.0, expected_return=-10.0, looping=1.0, unfinished=1.0)
    """

    success: T
    expected_return: T
    looping: T
    unfinished: T


def score(mdp: MDP, policy: Any, max_steps: int | None) -> Score[float]:
    r"""The exact `Score` of a policy.

    With $d_0$ the start distribution, and $P_\pi$ the chance of each move that does not end the
    episode, the return within $H$ steps is $\sum_{t < H} d_0^\top P_\pi^t \, r_\pi$.

    With `max_steps=None` there is no limit. A policy that may go on losing for ever then has a
    return of `-inf`, and one that may go on gaining `inf`. A figure is NaN if the sum is
    undecided, or if episodes last too long for floating point to measure.

    Args:
        mdp: The model.
        policy: An action for each state, or a probability for each action: an array, `policy[s]` or
            `policy[s, a]`; one shaped like the observation, such as `policy[total, dealer, ace]`;
            a dict; or a function of the state.
        max_steps: The step limit, or `None`.

    Raises:
        InputError: If the policy takes an action that is not available or draws one at random, or
            if a huge limit on a large model would take more than a few minutes.

    Examples:
        >>> from rlreport import envs, scoring
        >>> scoring.score(envs.frozen_lake(["SFG"]), [2, 2, 2], max_steps=None)
        Score(success=1.0, expected_return=99.0, looping=0.0, unfinished=0.0)
    """
    _check(mdp)
    table = read_policy(mdp, policy)
    if table.ndim == 2:
        mdp, table = chain(mdp, table), np.zeros(mdp.n_states, np.int32)
    return Score(*_exact(mdp, table[None], max_steps)[:, 0].tolist())


def score_each(mdp: MDP, policies: ArrayLike, max_steps: int | None) -> Score[Floats]:
    """The exact `score` of each row of `policies[k, s]`, such as a run's checkpoints.

    The other arguments are those of `score`. The `Score` holds arrays, with an entry for each row.

    Examples:
        >>> from rlreport import envs, scoring
        >>> scoring.score_each(envs.frozen_lake(["SFG"]), [[0, 0, 0], [2, 2, 2]], 10).success
        array([0., 1.])
    """
    _check(mdp)
    return Score(*_exact(mdp, _rows(policies, mdp), max_steps))


def optimum(mdp: MDP, max_steps: int | None) -> Score[float]:
    r"""The best return, $\max_\pi \mathbb{E}_\pi \sum_{t < H} R_{t+1}$, and its policy's success.

    Returns the `Score` on the model within `max_steps`, which may be `None`. Of policies with the
    same return, the one that succeeds most counts. Under a limit the best action depends on the
    steps left, so `looping` and `unfinished` are NaN. With no limit and values that are not all
    finite, the return is `inf`, `-inf` or NaN, and the rest is NaN.

    Examples:
        >>> from rlreport import envs, scoring
        >>> scoring.optimum(envs.frozen_lake(["SFG"]), max_steps=10)
        Score(success=1.0, expected_return=99.0, looping=nan, unfinished=nan)
    """
    _check(mdp)
    if max_steps is None:
        best = Score(*unlimited.optimum(mdp))
    else:
        best = Score(*limited.optimum(mdp, _limit(max_steps)), np.nan, np.nan)
    return replace(best, success=np.nan) if mdp.goal is None else best


def random_policy(mdp: MDP, max_steps: int | None) -> Score[float]:
    """The exact `score` of choosing evenly among the available actions: no learning at all.

    Examples:
        >>> from rlreport import envs, scoring
        >>> scoring.random_policy(envs.frozen_lake(["SG"]), max_steps=1).success
        0.25
    """
    _check(mdp)
    return score(mdp, uniform(mdp), max_steps)


def goal_reachable(mdp: MDP) -> bool:
    """Whether any policy can succeed. False for a task with no goal.

    Examples:
        >>> from rlreport import envs, scoring
        >>> scoring.goal_reachable(envs.frozen_lake(["SH", "HG"]))
        False
    """
    _check(mdp)
    if mdp.goal is None:
        return False
    beside_goal = np.logical_or.reduceat(mdp.goal, mdp.offsets[: -1 : mdp.n_actions])
    return bool((beside_goal & mdp.reachable).any())


def estimate(
    env: Any, policies: Any, episodes: int, max_steps: int | None, seed: int = 0
) -> Score[Any]:
    r"""The mean return, $\frac{1}{n} \sum_i G_i$, in new episodes. It needs no model.

    The environment, its spaces and the global generators are seeded. Every policy meets the same
    random stream, which is not the one that a learner gets from the same seed. Where an action
    mask forbids all that the policy would do, an allowed action is drawn at random.

    Args:
        env: A Gymnasium environment with finite spaces, or a model.
        policies: One policy, in any form that `score` takes, or a list or an array of several.
        episodes: How many episodes each policy plays.
        max_steps: The step limit. `None` is a learner's default limit.
        seed: The seed of the episodes.

    Returns:
        A `Score` of numbers for one policy, and of arrays for several. `success` and `looping` are
            NaN, and `unfinished` is the share of episodes that a step limit cut.

    Examples:
        >>> import gymnasium
        >>> from rlreport import scoring
        >>> env = gymnasium.make("CliffWalking-v1")
        >>> scoring.estimate(env, [[0] * 48], episodes=3, max_steps=5).expected_return
        array([-5.])
    """
    from rlreport import td

    episodes, seed = validation.count("episodes", episodes), validation.count("seed", seed, least=0)
    settings: Any = {"episodes": episodes, "checkpoints": [episodes], "max_steps": max_steps}
    rows, is_one = _one_or_several(env, policies)
    returns, unfinished = np.empty((2, len(rows)))
    for k, policy in enumerate(rows):
        if k == 0 or not np.array_equal(policy, rows[k - 1]):
            played = td.predict(env, policy, 0.0, alpha=1, seed=seed + 2**64, **settings)
        returns[k] = played.checkpoints.training_return[0]
        unfinished[k] = played.cut
    if is_one:
        return Score(np.nan, float(returns[0]), np.nan, float(unfinished[0]))
    return Score(np.full_like(returns, np.nan), returns, np.full_like(returns, np.nan), unfinished)


def _one_or_several(env: Any, policies: Any) -> tuple[list[Any], bool]:
    """The policies as tables, and whether only one was given. Several come first, if they fit."""
    if isinstance(policies, list | tuple | np.ndarray) and len(policies):
        try:
            return [
                read_policy(env, row, f"policies[{k}]") for k, row in enumerate(policies)
            ], False
        except InputError:
            if isinstance(policies[0], Mapping) or callable(policies[0]):
                raise
            if np.shape(policies[0])[:1] == (Indexing(env).n_states,) != (len(policies),):
                raise
    return [read_policy(env, policies)], True


def _check(mdp: MDP) -> None:
    if not isinstance(mdp, MDP):
        raise InputError(
            f"an exact score needs an MDP, not {type(mdp).__name__}: "
            "use envs.from_gymnasium(env), or scoring.estimate"
        )


def _limit(max_steps: int) -> int:
    return min(validation.count("max_steps", max_steps), 2**62)


def _rows(policies: ArrayLike, mdp: MDP) -> Ints:
    """The policies as checked actions, `[k, s]`. Rows are read singly only if one is in doubt."""
    table: Any = policies if isinstance(policies, np.ndarray) else numbers("policies", policies)
    if table.ndim != 2:
        raise InputError(f"policies must be a table of actions [k, s], not of shape {table.shape}")
    fits = table.dtype.kind in "iu" and table.shape[1] == mdp.n_states and table.size
    fits = fits and table.min() >= 0 and table.max() < mdp.n_actions
    if not (fits and (mdp.available.all() or mdp.available[np.arange(mdp.n_states), table].all())):
        rows = [read_policy(mdp, row, f"policies[{k}]") for k, row in enumerate(table)]
        table = np.reshape(rows, (len(rows), mdp.n_states))
    return np.require(table, np.int32, ["C", "W"])


def _exact(mdp: MDP, policies: Ints, max_steps: int | None) -> Floats:
    """The fields of a `Score`, with a column for each policy."""
    if max_steps is None:
        scores = np.reshape([unlimited.score(mdp, policy) for policy in policies], (-1, 4)).T
    else:
        scores = limited.score_each(mdp, policies, _limit(max_steps))
    for row in limited.SUCCESS, limited.LOOPING, limited.UNFINISHED:
        scores[row] = np.minimum(scores[row], 1.0)  # Rounding can take a probability past 1.
    if mdp.goal is None:
        scores[limited.SUCCESS] = np.nan
    return scores
