"""Decide what a learner's table means, where it can be read in two ways.

A square table may be `Q[s, a]` or `Q[a, s]`. A dict that leaves out the actions never tried may
count them as 0, or choose among the others only. The actions that the learner took tell which.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import Bools, Floats, Ints

_ORDER_UNKNOWN = (
    "it is square, and the learner's actions do not show whether it is Q[s, a] or Q[a, s]; "
    "return a dict with a row for each state, such as dict(enumerate(Q))"
)
_GAPS_UNKNOWN = (
    "it leaves out actions, and the learner's choices do not show whether those count as 0 or are "
    "never chosen; give every action of a state an entry, with -inf for one that is never chosen"
)


def is_transposed(
    tables: Sequence[Floats],
    visits: Sequence[Ints],
    is_by_state: bool,
    backup: Callable[[Floats], Floats] | None = None,
) -> bool:
    """Whether square tables are `Q[a, s]`.

    Args:
        tables: The table at each checkpoint.
        visits: How often each action had been taken by then, `[s, a]`.
        is_by_state: Whether the table is a dict of rows, which is `Q[s][a]` unless shown otherwise.
        backup: Gives Q from V by one step of the task's model, if there is one.

    Raises:
        InputError: If the two readings give different policies, and nothing tells them apart.
    """
    last = tables[-1]
    usual, turned = (q == q.max(axis=1, keepdims=True) for q in (last, last.T))
    if np.array_equal(usual, turned):
        return False
    # A pair that was never tried still has its initial value.
    fits = [
        all(len(np.unique(read(q)[n == 0])) <= 1 for q, n in zip(tables, visits, strict=True))
        for read in (np.asarray, np.transpose)
    ]
    if fits[0] != fits[1]:
        return fits[1]
    # Otherwise, late in training the learner mostly takes its greedy actions.
    late = visits[-1] - (visits[len(visits) // 2 - 1] if len(visits) > 1 else 0)
    differ = (usual != turned).any(axis=1) & late.any(axis=1)
    for_usual, for_turned = ((late * best).sum(axis=1)[differ] for best in (usual, turned))
    if differ.sum() > 1 and (for_turned > 2 * for_usual + 10).all():
        return True
    lead, total = for_usual.sum() - for_turned.sum(), for_usual.sum() + for_turned.sum()
    if lead >= 4 * np.sqrt(total):
        return False
    # A learner that acts at random still learns a table that nearly fits the Bellman equation.
    if backup:
        misfits = [
            np.mean([np.std(read(q) - backup(read(q).max(axis=1))) for q in tables])
            for read in (np.asarray, np.transpose)
        ]
        if 1.5 * min(misfits) < max(misfits):
            return bool(misfits[1] < misfits[0])
    if not is_by_state:
        raise InputError(_ORDER_UNKNOWN)
    return False


def ignores_gaps(table: Floats, given: Bools, available: Bools, tries: Ints) -> bool:
    """Whether a learner chooses only among the actions that its dict has an entry for.

    The readings differ in states whose entries are all below 0. A learner that counts a missing
    entry as 0 prefers it there, so it fills the gaps at least as fast as random choices would.

    Args:
        table: The last table, with 0 for what it leaves out.
        given: Which entries it has.
        available: Which actions can be taken.
        tries: In how many episodes each action was taken, `[s, a]`.

    Raises:
        InputError: If it left more gaps than such a learner should, but not clearly more.
    """
    below = given.any(axis=1) & (np.where(given, table, -np.inf).max(axis=1) < 0)
    n_actions = available[below].sum(axis=1)
    gaps = (available & ~given)[below].sum()
    by_chance = (n_actions * (1 - 1 / n_actions) ** tries[below].sum(axis=1)).sum()
    allowed = by_chance + 3 * np.sqrt(by_chance) + 0.05 * n_actions.sum()
    if allowed < gaps <= 2 * allowed:
        raise InputError(_GAPS_UNKNOWN)
    return bool(gaps > allowed)
