"""Turn per-action matrices, as pymdptoolbox takes them, into flat arrays of outcomes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport.errors import InputError
from rlreport.support import validation

SUM_TOLERANCE = 1e-6
"""How far probabilities may sum from 1: enough for float32, too little for 0.33 three times."""

AXES = {"ass": ("[a, s, s']", 0), "sas": ("[s, a, s']", 1), "ssa": ("[s, s', a]", 2)}
"""For each value of `axes`, how an array is indexed, and which axis holds the action."""


def numbers(name: str, value: Any) -> NDArray[np.float64]:
    """`value` as a dense array of floats."""
    try:
        return np.asarray(value.toarray() if _is_sparse(value) else value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None


def without_rounding(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """The probabilities, with 0 for any that rounding took below it, as in `1 - 0.9 - 0.1`."""
    if not (below := chances < 0).any():
        return chances
    return np.where(below & (chances >= -SUM_TOLERANCE), 0.0, chances)


def frozen(name: str, value: Any, dtype: Any) -> NDArray[Any]:
    """`value` as a read-only array that no later edit of the caller's can reach."""
    if _is_frozen(value) and value.dtype == dtype and value.flags.c_contiguous:
        return value
    try:
        array = np.array(value, dtype=dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind == "i" and not np.array_equal(array, value):
        raise InputError(f"{name} must hold whole numbers that fit in {array.dtype}")
    array.flags.writeable = False
    return array


def handed_over(fields: dict[str, Any]) -> dict[str, Any]:
    """Make newly built arrays read-only, so that a model takes them with no copy."""
    for value in fields.values():
        while isinstance(value, np.ndarray):
            value.flags.writeable = False
            value = value.base
    return fields


def _is_frozen(value: Any) -> bool:
    """Whether this array is read-only, and so is any of which it is a view."""
    if not isinstance(value, np.ndarray) or value.flags.writeable:
        return False
    return value.base is None or _is_frozen(value.base)


def outcomes(
    P: Any, R: Any, start: Any, terminal: Any, terminal_reward: str | None, axes: str
) -> dict[str, Any]:
    """The fields of the `MDP` that these matrices describe."""
    from scipy import sparse

    if _is_table(P):
        raise InputError(
            "P is a table of (probability, next state, reward, ended), not a matrix for each "
            "action: use MDP.from_table(P)"
        )
    if axes != "ass":
        P = _action_first("P", P, axes)
        R = _action_first("R", R, axes) if _is_per_move(R) else R
    moves = _matrices("P", P)
    n_actions, n_states = len(moves), moves[0].shape[0]
    validation.table_size(n_states, n_actions)
    ends = _terminal_mask(terminal, n_states)

    # Stacked, row a * S + s holds pair (s, a). Terminal states get rows of the identity.
    stacked = sparse.vstack([*moves, sparse.eye_array(n_states)], format="csr")
    states = np.arange(n_states)[:, None]
    blocks = np.where(ends[:, None], n_actions, np.arange(n_actions))
    table = stacked[(blocks * n_states + states).ravel()]
    pair = np.repeat(np.arange(n_states * n_actions), np.diff(table.indptr))
    state, action = np.divmod(pair, n_actions)
    if _is_per_move(R):
        by_pair = None
        reward = _move_rewards(R, n_states, n_actions)[action * n_states + state, table.indices]
    else:
        by_pair = _pair_rewards(R, n_states, n_actions)
        reward = by_pair[state, action]
    is_paid = _pays_in_terminal_states(by_pair, ends, terminal_reward)
    is_taken = ~ends[state] & (table.data != 0) & (reward != -np.inf)
    check_all_used(range(n_actions), action[is_taken])
    return {
        "n_states": n_states,
        "n_actions": n_actions,
        "offsets": table.indptr,
        "probability": table.data,
        "successor": table.indices,
        "reward": reward if is_paid else np.where(ends[state], 0.0, reward),
        "ended": ends[state] if is_paid else ends[table.indices],
        "start": _start(start, ends),
    }


def check_all_used(actions: Sequence[Any], taken: NDArray[Any]) -> None:
    """Refuse an action whose number is not among those `taken` by the possible outcomes."""
    counts = np.bincount(taken, minlength=len(actions))
    if counts.any() and not counts.all():
        raise InputError(
            f"action {actions[int(counts.argmin())]!r} is not available in any state: it has no "
            "outcomes. Check how it is spelt, or leave it out"
        )


def suggest_axes(P: Any, axes: str) -> str:
    """Advice for a `P` that is probabilities in another order of axes, but not in this one."""
    fitting = {}
    for order, (indexed, _) in AXES.items():
        with suppress(InputError):
            totals = _action_first("P", P, order).sum(axis=2)
            if (np.minimum(abs(totals), abs(totals - 1)) <= SUM_TOLERANCE).all():
                fitting[order] = f'; if it is P{indexed}, give axes = "{order}"'
    return "" if axes in fitting else "".join(fitting.values())


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "toarray")


def _is_table(P: Any) -> bool:
    """Whether this is `P[state][action]` in Gymnasium's form: dicts, or four levels of lists."""
    for _ in range(3):
        if isinstance(P, Mapping):
            return isinstance(next(iter(P.values()), None), Mapping)
        if not (isinstance(P, list | tuple) and P):
            return False
        P = P[0]
    return isinstance(P, list | tuple)


def _is_per_move(R: Any) -> bool:
    """Whether `R` has three axes. Each row of a `numpy.matrix` has two, but the whole has too."""
    if isinstance(R, np.matrix) or _is_sparse(R) or not np.iterable(R):
        return False
    first = next(iter(R), 0)
    return _is_sparse(first) or numbers("R", first).ndim == 2


def _action_first(name: str, value: Any, axes: str) -> NDArray[np.float64]:
    array, (indexed, action_axis) = numbers(name, value), AXES[axes]
    if array.ndim != 3 or len(set(np.delete(array.shape, action_axis))) > 1:
        raise InputError(
            f'with axes = "{axes}", {name} must be {name}{indexed}, but it has shape {array.shape}'
        )
    return np.moveaxis(array, action_axis, 0)


def _matrices(name: str, value: Any) -> list[Any]:
    """One square sparse matrix for each action."""
    from scipy import sparse

    form = f"{name} must hold one square matrix {name}[a][s, s'] for each action"
    if not np.iterable(value) or isinstance(value, dict | str):
        raise InputError(form)
    parts = [m if _is_sparse(m) else numbers(f"{name}[{a}]", m) for a, m in enumerate(value)]
    if not parts:
        raise InputError(f"{form}, but it is empty")
    for action, part in enumerate(parts):
        if part.ndim != 2 or part.shape != (parts[0].shape[0],) * 2:
            raise InputError(f"{form}, but {name}[{action}] has shape {part.shape}")
    return [sparse.csr_array(part, dtype=np.float64) for part in parts]


def _move_rewards(R: Any, n_states: int, n_actions: int) -> Any:
    """`R[a][s, s']`, stacked so that row `a * n_states + s` holds pair (s, a)."""
    from scipy import sparse

    parts = _matrices("R", R)
    if (shape := (len(parts), *parts[0].shape)) != (n_actions, n_states, n_states):
        raise _misshapen(shape, n_states, n_actions)
    return sparse.vstack(parts, format="csr")


def _pair_rewards(R: Any, n_states: int, n_actions: int) -> NDArray[np.float64]:
    """`R[s, a]`, from that or from `R[s]`, which a matrix holds as one row or one column."""
    table = numbers("R", R)
    is_matrix = isinstance(R, np.matrix) or _is_sparse(R)
    if table.shape == (n_states, n_actions):
        return table
    if table.shape == (n_states,) or (is_matrix and table.shape in [(1, n_states), (n_states, 1)]):
        return np.broadcast_to(table.reshape(-1, 1), (n_states, n_actions))
    raise _misshapen(table.shape, n_states, n_actions)


def _misshapen(shape: tuple[int, ...], n_states: int, n_actions: int) -> InputError:
    return InputError(
        f"R has shape {shape}, but P has {n_states} states and {n_actions} actions: "
        "give R[s, a], R[s] or R[a][s, s']"
    )


def _pays_in_terminal_states(
    rewards: NDArray[np.float64] | None, ends: NDArray[np.bool_], choice: str | None
) -> bool:
    """Textbooks differ on this, so a reward that may be meant is never dropped in silence."""
    if choice is not None:
        is_paid = validation.choice("terminal_reward", choice, ("paid", "ignored")) == "paid"
        if is_paid and rewards is None:
            raise InputError(
                'terminal_reward = "paid" needs R[s] or R[s, a]: '
                "R[a][s, s'] already pays for entering a terminal state"
            )
        return is_paid
    if rewards is None or not ends.any():
        return False
    own = ends & ((rewards != 0) & (rewards != -np.inf)).any(axis=1)
    others = rewards if ends.all() else rewards[~ends]
    if (others == others[0]).all():
        own &= (rewards != others[0]).any(axis=1)
    if own.any():
        state = own.argmax()
        reward = rewards[state][np.nan_to_num(rewards[state], neginf=0).nonzero()][0]
        raise InputError(
            f"terminal state {state} has a reward of its own, {reward:g}. Say which is meant: "
            'terminal_reward = "paid" if the agent collects it there, as in Russell and '
            'Norvig\'s 4x3 world, or "ignored" if nothing counts once the state is entered'
        )
    return False


def _terminal_mask(terminal: Any, n_states: int) -> NDArray[np.bool_]:
    mask = np.zeros(n_states, dtype=bool)
    if terminal is None:
        return mask
    given = np.atleast_1d(sorted(terminal) if isinstance(terminal, set) else terminal)
    if given.dtype == bool and given.shape == mask.shape:
        return given.copy()
    states = numbers("terminal", given)
    # A flag for each state, saved as 0 and 1: as a list it would name every state or repeat one.
    # With one state, [0] is the only list that names it, and so is taken as a list.
    if states.shape == mask.shape and np.isin(states, (0, 1)).all() and states.tolist() != [0]:
        return states.astype(bool)
    if given.dtype == bool or states.ndim != 1 or not np.isin(states, range(n_states)).all():
        raise InputError(
            f"terminal must list states from 0 to {n_states - 1}, or be {n_states} booleans"
        )
    mask[states.astype(np.int64)] = True
    return mask


def _start(start: Any, ends: NDArray[np.bool_]) -> NDArray[np.float64]:
    if start is None:
        if ends.all():
            raise InputError("terminal names every state, so no episode can start")
        return ~ends / (~ends).sum()
    given = numbers("start", start)
    if given.ndim:
        return given.copy()
    if (state := validation.count("start", given.item(), least=0)) >= len(ends):
        raise InputError(f"start is {state}, but states run from 0 to {len(ends) - 1}")
    return (np.arange(len(ends)) == state).astype(np.float64)
