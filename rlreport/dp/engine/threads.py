"""Share a synchronous sweep of a large model between cores, with the same result on any number."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

from numba import config

from rlreport.mdp import MDP

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_SHARE = 250_000
"""The fewest outcomes that are worth a thread."""


def shares(mdp: MDP) -> list[slice]:
    """A run of states for each thread in a sweep."""
    n_states, outcomes = mdp.n_states, len(mdp.successor)
    count = max(1, min(config.NUMBA_NUM_THREADS, outcomes // LEAST_SHARE, n_states))
    return [slice(*ends) for ends in pairwise(n_states * i // count for i in range(count + 1))]


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Do the work for all items at once."""
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(len(items) - 1) as pool:
        others = pool.map(work, items[1:])
        return [work(items[0]), *others]
