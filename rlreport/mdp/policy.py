"""Check a policy that a user gives, and follow it on a model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlreport.errors import InputError
from rlreport.mdp.arrays import SUM_TOLERANCE, numbers, without_rounding
from rlreport.mdp.draws import Draws, first_by_chance
from rlreport.mdp.indexing import Indexing
from rlreport.mdp.model import MDP, Bools, Floats
from rlreport.mdp.tables import read_dict, row_lookup


def read_policy(source: Any, policy: Any, name: str = "policy") -> NDArray[Any]:
    """A policy as int32 actions, `policy[s]`, or as float64 probabilities, `policy[s, a]`.

    Args:
        source: A model, whose names a dict or a function then uses for states and actions, or an
            environment, whose observations and actions they use. Arrays always hold numbers.
        policy: An array or nested lists, flat or shaped like the observation; a dict; or a
            function of the state. For each state it gives an action, a probability for each
            action, or a dict of probabilities. A dict may leave out the states that it never
            leads to; where there is no model to tell which those are, it acts at random in them.
            A function that draws its action at random is refused: it must give probabilities.
        name: What to call the policy in a message.

    Examples:
        >>> from rlreport import envs
        >>> from rlreport.mdp.policy import read_policy
        >>> read_policy(envs.forest(3), lambda age: int(age == 2)).tolist()
        [0, 0, 1]
    """
    indexing = Indexing(source)
    if isinstance(policy, Mapping):
        table = _from_dict(indexing, policy, name)
    elif callable(policy):
        table = _from_function(indexing, policy, name)
    else:
        table = _from_array(indexing, numbers(name, policy), name)
    table = as_policy(table, indexing.n_states, indexing.n_actions, name=name)
    return check_available(indexing.model, table, name) if indexing.model else table


def as_policy(
    policy: ArrayLike, n_states: int, n_actions: int, name: str = "policy"
) -> NDArray[Any]:
    """Return `policy[s]` as int32 actions, or `policy[s, a]` as float64 probabilities."""
    table = numbers(name, policy)
    if table.shape == (n_states,):
        bad = ~((table >= 0) & (table < n_actions) & (table == np.floor(table)))
        if bad.any():
            state = bad.argmax()
            raise InputError(
                f"{name}[{state}] is {table[state]:g}, but actions run from 0 to {n_actions - 1}. "
                "If these are the values of states, dp.improve gives their greedy policy"
            )
        return table.astype(np.int32)
    if table.shape != (n_states, n_actions):
        raise InputError(
            f"{name} has shape {table.shape}; give an action for each state, ({n_states},), "
            f"or probabilities, ({n_states}, {n_actions})"
        )
    table = without_rounding(table)
    totals = table.sum(axis=1)
    bad = ~((table >= 0).all(axis=1) & (abs(totals - 1) <= SUM_TOLERANCE))
    if bad.any():
        state = bad.argmax()
        raise InputError(
            f"{name}[{state}] must be probabilities that sum to 1, not {table[state].tolist()}. "
            "If this is a Q-table, give its greedy policy, such as Q.argmax(axis=-1)"
        )
    return np.ascontiguousarray(table / totals[:, None])


def uniform(mdp: MDP) -> Floats:
    """The random policy, `policy[s, a]`: each available action is equally likely."""
    return mdp.available / mdp.available.sum(axis=1, keepdims=True)


def check_available(mdp: MDP, policy: NDArray[Any], name: str = "policy") -> NDArray[Any]:
    """Refuse a policy from `as_policy` that takes an action which is not available.

    A state that no episode can reach does not matter, and there the action is replaced.
    """
    if mdp.available.all():
        return policy
    forbidden = (chances(policy, mdp.n_actions) > 0) & ~mdp.available
    if (matters := forbidden & mdp.reachable[:, None]).any():
        raise InputError(
            f"{name} takes an action that is not available: {mdp.describe_pair(matters.argmax())}"
        )
    wrong = np.asarray(forbidden.any(axis=1))
    if policy.ndim == 1:
        return np.where(wrong, mdp.available.argmax(axis=1), policy).astype(np.int32)
    return np.where(wrong[:, None], uniform(mdp), policy)


def chances(policy: NDArray[Any], n_actions: int) -> Floats:
    """A checked policy as probabilities, `policy[s, a]`."""
    return policy if policy.ndim == 2 else (policy[:, None] == np.arange(n_actions)).astype(float)


def chain(mdp: MDP, policy: NDArray[Any]) -> MDP:
    """The model with one action, which is to follow a checked policy."""
    taken = chances(check_available(mdp, policy), mdp.n_actions)
    return replace(
        mdp,
        n_actions=1,
        offsets=mdp.offsets[:: mdp.n_actions],
        probability=mdp.probability * np.repeat(taken, np.diff(mdp.offsets)),
        action_names=None,
        origin=None,
    )


def _from_array(indexing: Indexing, array: Floats, name: str) -> Floats:
    for per_action in (False, True):
        if (flat := indexing.flattened(array, per_action)) is not None:
            return flat
    raise InputError(
        f"{name} has shape {array.shape}; give an action for each state, "
        f"{indexing.describe_shape(False)}, or probabilities, {indexing.describe_shape(True)}"
    )


def _from_function(indexing: Indexing, policy: Callable[[Any], Any], name: str) -> NDArray[Any]:
    """The function is asked only about the states in which an episode may have to act."""
    keys, model = indexing.keys(), indexing.model
    if model is None:
        rows = list(range(len(keys)))
    elif model.observation is None:
        rows = np.flatnonzero(model.reachable).tolist()
    else:
        rows = np.unique(model.observation[model.reachable]).tolist()
    draws = Draws()
    with draws.watching():
        choices = {row: policy(keys[row]) for row in rows}
    if (place := first_by_chance(lambda row: policy(keys[row]), rows, draws)) is not None:
        raise InputError(
            f"{name} chooses at random in state {keys[rows[place]]!r}, and one draw is not the "
            "policy. Have it return the probability of each action; to score what an agent has "
            "learned, give its greedy action, with no exploration and no random tie-breaking"
        )
    return _from_choices(indexing, choices, name)


def _from_dict(indexing: Indexing, policy: Mapping[Any, Any], name: str) -> NDArray[Any]:
    rows = row_lookup(indexing, policy)
    choices = {rows(key): choice for key, choice in policy.items()}
    if None in choices:  # The keys are (state, action), or one of them is a mistake.
        if len(choices) > 1:
            stray = next(key for key in policy if rows(key) is None)
            raise InputError(f"{name} has the key {stray!r}, which is not a state")
        table, given = read_dict(indexing, policy, name)
        return _completed(indexing, table, np.asarray(given.any(axis=1)), name)
    if default := getattr(policy, "default_factory", None):
        choices = {row: default() for row in range(indexing.n_observations)} | choices
    return _from_choices(indexing, choices, name)


def _from_choices(indexing: Indexing, choices: dict[Any, Any], name: str) -> NDArray[Any]:
    """Each choice is an action, a probability for each action, or a dict of probabilities."""
    columns = indexing.columns()
    table = np.zeros((indexing.n_rows(choices), indexing.n_actions))
    given = np.zeros(len(table), dtype=bool)
    for row, choice in choices.items():
        if isinstance(choice, float | np.floating) and columns(choice) is None:
            choice = int(choice) if float(choice).is_integer() else choice
        if (column := columns(choice)) is not None:
            table[row, column] = 1
        elif isinstance(choice, Mapping) and None not in map(columns, choice):
            for action, chance in choice.items():
                table[row, columns(action)] = numbers(name, chance)
        elif isinstance(choice, list | tuple | np.ndarray) and len(choice) == indexing.n_actions:
            table[row] = numbers(name, choice)
        elif choice is not None:
            raise InputError(
                f"{name} gives {choice!r} for {indexing.describe_state(row)}, which is neither an "
                f"action nor a probability for each of the {indexing.n_actions} actions"
            )
        given[row] = choice is not None
    return _completed(indexing, indexing.per_state(table), indexing.per_state(given), name)


def _completed(indexing: Indexing, table: Floats, given: Bools, name: str) -> NDArray[Any]:
    """Fill in the states that were left out, and give actions where nothing is left to chance."""
    if (model := indexing.model) is None:
        table[~given] = 1 / indexing.n_actions
    elif not given.all():
        table[~given, model.available[~given].argmax(axis=1)] = 1
        table = as_policy(table, model.n_states, model.n_actions, name=name)
        if (missed := chain(model, table).reachable & ~given).any():
            raise InputError(
                f"{name} has no action for {indexing.describe_state(missed.argmax())}, "
                "which an episode can reach"
            )
    is_certain = ((table == 1).sum(axis=1) == 1) & ((table != 0).sum(axis=1) == 1)
    return table.argmax(axis=1) if is_certain.all() else table
