"""The model of a Gymnasium environment, given only if it is what `reset` and `step` do."""

import random
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from rlreport.envs.gym import known
from rlreport.envs.gym.audit import audited
from rlreport.envs.gym.sandbox import borrowed
from rlreport.envs.gym.spaces import Finite, layers
from rlreport.envs.simulator import ModelEnv
from rlreport.errors import InputError, ModelUnavailableError
from rlreport.mdp import MDP, Bools, Floats, rules, spaces
from rlreport.mdp.draws import set_draws
from rlreport.mdp.model import Origin


def from_gymnasium(env: gymnasium.Env[Any, Any], audit: bool = True) -> MDP:
    """The model of an environment, with Gymnasium's state and action numbers.

    The table is `P[s][a]`, a list of `(probability, next state, reward, terminated)`, and the
    start is `initial_state_distrib` or else is found from `reset`. An action that `P` leaves
    out, or that `info["action_mask"]` forbids, is not available. Blackjack has no table and gets
    its exact model. Lake, Cliff and Taxi get a layout and a goal.

    Gymnasium's own tasks are known to follow their tables. Any other class or wrapper is played,
    with fixed seeds, and compared with the table. The step at which it truncates episodes becomes
    the model's `max_steps`. The environment and its random state are left as they were.

    Args:
        env: An environment with finite spaces.
        audit: `False` takes a table that you know to be approximate, as it stands. Plan on the
            model, but score the policy on the environment.

    Raises:
        ModelUnavailableError: There is no table, or it is not what the environment does.
            Learners can still run on the environment.

    Examples:
        >>> import gymnasium
        >>> from rlreport import envs
        >>> envs.from_gymnasium(gymnasium.make("Taxi-v4"))
        MDP(500 states, 6 actions, 3,000 outcomes, episodic)
    """
    finite = Finite(env)
    if type(env) is ModelEnv:
        return replace(env.model, max_steps=finite.max_steps)
    try:
        _check_table(env, finite)
        if audit:
            known.refuse_incomplete_table(env.unwrapped)
        if all(map(known.is_trusted, layers(env))):
            return _read(env, finite, _attribute(env, "initial_state_distrib"))
        return _read_by_playing(env, finite, audit)
    except Exception as error:
        reason = error if isinstance(error, InputError) else f"trying it raised {error!r}"
        names = [type(layer).__name__ for layer in layers(env) if not known.is_trusted(layer)]
        name = " around ".join(names) or type(env.unwrapped).__name__
        raise ModelUnavailableError(f"cannot plan on {name}: {reason}") from error


def origin_of(env: Any, advice: Bools | None = None) -> Origin | None:
    """What `as_gymnasium` needs in order to look like `env`, or `None` if numbers will do."""
    shown = env.observation_space, env.action_space
    if advice is None and all(map(spaces.is_plain, shown)):
        return None
    return Origin(*deepcopy(shown), advice)


def _check_table(env: Any, finite: Finite) -> None:
    owner = next((layer for layer in layers(env) if hasattr(layer, "P")), env.unwrapped)
    if not (hasattr(owner, "P") or known.model_without_table(owner)):
        raise InputError("it has no table `P[state][action]`")
    inner = Finite(owner)
    if (inner.n_states, inner.n_actions) != (finite.n_states, finite.n_actions):
        raise InputError("a wrapper changes the states or the actions that the table lists")


def _read_by_playing(env: Any, finite: Finite, audit: bool) -> MDP:
    with borrowed(env) as rng:
        start = _attribute(env, "initial_state_distrib")
        if start is None and _attribute(env, "P") is not None:
            start = _find_start(lambda: finite.reset(env.reset())[0], finite.n_states, rng)
        claimed = _read(env, finite, start)
        if not audit:
            return claimed
        mdp = audited(env, finite, claimed)
        if _read(env, finite, start).digest != claimed.digest:
            raise InputError("its table changes as it runs")
    return mdp


def _find_start(reset: Callable[[], int], n_states: int, rng: np.random.Generator) -> Floats:
    """The probability of each state that `reset` returns. The audit then tests the answer.

    Where one uniform draw decides the start, bisection finds the probabilities to 12 places.
    Otherwise the starts that occur are taken as equally likely.
    """
    others = random.Random(0)

    def start_at(draw: float) -> int:
        set_draws(rng.bit_generator, 0, (int(draw * 2**64), others.getrandbits(64)), others)
        return reset()

    start = np.zeros(n_states)
    # Probabilities kept as float32 may sum to a little under 1.
    grid = np.linspace(1e-12, 1 - 1e-6, 1000).tolist()
    found = list(map(start_at, grid))
    # So small a shift is nothing to a uniform number, but changes a whole number completely.
    if found == [start_at(draw + 2**-33) for draw in grid]:
        spans = list(pairwise(zip([0.0, *grid, 1.0], [found[0], *found, found[-1]], strict=True)))
        while spans:
            (low, first), (high, last) = spans.pop()
            if first == last or high - low < 1e-15:
                start[first] += high - low
            else:
                middle = ((low + high) / 2, start_at((low + high) / 2))
                spans += [((low, first), middle), (middle, (high, last))]
        start = start.round(12)
    else:
        seen: set[int] = set()
        resets = 0
        while resets < 1000 + 30 * len(seen):
            seen.add(reset())
            resets += 1
        start[list(seen)] = 1
    return start / start.sum()


def _read(env: Any, finite: Finite, start: Any) -> MDP:
    """The model that the environment claims to follow."""
    base, table = env.unwrapped, _attribute(env, "P")
    is_own = table is getattr(base, "P", None)
    if is_own and isinstance(base, ModelEnv):
        mdp = base.model
        if mdp.observation is None:
            mdp = replace(mdp, start=start)
    elif table is None:
        mdp = known.model_without_table(base)  # type: ignore[assignment]
    else:
        states = _keys(env.observation_space, table)
        first_row = next(iter(table.values())) if isinstance(table, Mapping) else table[states[0]]
        actions = _keys(env.action_space, first_row)
        mdp = MDP(**rules.from_numbered_table(table, states, actions), start=start)
    advice = None
    if is_own:
        mdp, advice = known.with_layout(mdp, base), known.action_masks(base, mdp)
    if advice is not None and finite.uses_mask:
        mdp, advice = mdp.restricted(advice), None
    return replace(mdp, max_steps=finite.max_steps, origin=origin_of(env, advice))


def _keys(space: Any, table: Any) -> Sequence[Any]:
    """How the table names the elements of a space: as tuples, as themselves, or by number."""
    if isinstance(space, Discrete):
        return spaces.elements(space)
    if isinstance(table, Mapping) and isinstance(next(iter(table), None), tuple):
        return [_as_key(element) for element in spaces.elements(space)]
    return range(spaces.size(space))


def _as_key(element: Any) -> Any:
    if isinstance(element, np.ndarray):
        return tuple(element.ravel().tolist())
    if isinstance(element, dict):
        element = tuple(element.values())
    return tuple(map(_as_key, element)) if isinstance(element, tuple) else element


def _attribute(env: Any, name: str) -> Any:
    """The outermost attribute of this name: a wrapper may bring a table of its own."""
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
