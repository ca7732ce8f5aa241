"""Which states lead to which: searches that run backwards along a model's outcomes."""

from functools import cached_property

import numpy as np

from rlreport.dp.engine.backups import EPSILON
from rlreport.mdp import MDP, Bools, Floats, Ints
from rlreport.support.compiled import kernel

_ROUNDS = 8
"""How often `Graph.repeatable` splits the states into classes. Each round removes more pairs."""


class Graph:
    """The pairs that can lead to each state. The end of an episode is one more state, the last."""

    def __init__(self, mdp: MDP):
        self.mdp = mdp
        self._targets = np.where(mdp.ended, np.int32(mdp.n_states), mdp.successor)
        self._first = np.empty(mdp.n_states + 3, np.int64)
        self._pairs = np.empty(len(self._targets), np.int32)
        n_pairs, n_targets = mdp.available.size, mdp.n_states + 1
        reverse(n_pairs, n_targets, mdp.offsets.copy(), self._targets, self._first, self._pairs)

    @cached_property
    def rewards(self) -> Floats:
        """Each pair's expected reward."""
        return expected_rewards(self.mdp)

    def upstream(self, sources: Bools) -> Ints:
        """The states that can reach one of the `sources`, nearest first."""
        return self._reaching(np.append(sources, False), self.mdp.available)

    def resting(self, allowed: Bools) -> Bools:
        """The `allowed` pairs that earn nothing, and after which allowed pairs need never earn."""
        return self._closed(allowed & (self.rewards == 0))

    def trapped(self, allowed: Bools, rest: Bools) -> Bools:
        """The states from which `allowed` pairs reach neither an end nor a pair in `rest`."""
        trapped = np.ones(self.mdp.n_states + 1, dtype=bool)
        trapped[self._reaching(np.append(rest.any(axis=1), True), allowed)] = False
        return trapped[:-1]

    def way_out(self, allowed: Bools, rest: Bools) -> Ints:
        """An `allowed` action for each state that heads for an end or a rest; -1 where trapped.

        It is the one most likely to move to a state that is fewer steps from there.
        """
        mdp = self.mdp
        resting = np.asarray(rest.any(axis=1))
        order = self._reaching(np.append(resting, True), allowed)
        rank = np.full(mdp.n_states + 1, mdp.n_states + 1, np.int32)
        rank[order] = np.arange(len(order))
        rank[-1] = -1
        own = np.repeat(rank[:-1], np.diff(mdp.offsets[:: mdp.n_actions]))
        progress = per_pair(mdp, mdp.probability * (rank[self._targets] < own))
        merit = np.where(resting[:, None], rest, progress * allowed)
        top = merit.max(axis=1, keepdims=True)
        first_best = (merit >= top * (1 - 1e-12)).argmax(axis=1)
        return np.where(top[:, 0] > 0, first_best, -1).astype(np.int32)

    def repeatable(self, allowed: Bools) -> Bools:
        """The `allowed` pairs, without most of those that no policy can take again and again.

        A pair goes if it may end the episode, or may lead to a state with no way back.
        """
        from scipy.sparse import csgraph, csr_array

        mdp, sizes = self.mdp, np.diff(self.mdp.offsets)
        tails = np.repeat(np.arange(len(sizes)) // mdp.n_actions, sizes)
        kept = allowed & (per_pair(mdp, mdp.ended) == 0)
        for _ in range(_ROUNDS):
            kept = self._closed(kept)
            used = np.repeat(kept, sizes)
            edges = np.ones(used.sum()), (tails[used], mdp.successor[used])
            graph = csr_array(edges, shape=(mdp.n_states, mdp.n_states))
            _, label = csgraph.connected_components(graph, connection="strong")
            leaving = kept & (per_pair(mdp, label[tails] != label[mdp.successor]) > 0)
            if not leaving.any():
                break
            kept &= ~leaving
        return kept

    def _reaching(self, sources: Bools, allowed: Bools) -> Ints:
        """The `sources`, and then the states whose `allowed` pairs can reach one, nearest first."""
        return self._search(allowed.flatten(), np.where(sources, 0, 1))

    def _closed(self, allowed: Bools) -> Bools:
        """The `allowed` pairs after which there is always another to take, or an end."""
        kept = allowed.flatten()
        self._search(kept, allowed.sum(axis=1))
        return kept.reshape(allowed.shape)

    def _search(self, unused: Bools, needed: Ints) -> Ints:
        queue, n_actions = np.empty(len(needed), np.int32), self.mdp.n_actions
        found = search_back(len(needed), n_actions, self._first, self._pairs, unused, needed, queue)
        return queue[:found]


def per_pair(mdp: MDP, terms: Floats | Bools) -> Floats:
    """Add up a number for each outcome into `totals[s, a]`, which is 0 where not available."""
    totals, starts = np.zeros(mdp.available.shape), mdp.offsets[:-1][mdp.available.ravel()]
    totals[mdp.available] = np.add.reduceat(terms, starts, dtype=np.float64)
    return totals


def expected_rewards(mdp: MDP) -> Floats:
    """Each pair's expected reward, exactly 0 where its terms cancel to within rounding."""
    terms = mdp.probability * mdp.reward
    total = per_pair(mdp, terms)
    return np.where(abs(total) > 4 * EPSILON * per_pair(mdp, abs(terms)), total, 0.0)


@kernel
def reverse(
    n_pairs: int, n_targets: int, offsets: Ints, targets: Ints, first: Ints, pairs: Ints
) -> None:
    """A counting sort: `pairs[first[s]:first[s + 1]]` become the pairs that lead to `s`."""
    for s in range(n_targets + 2):
        first[s] = 0
    for i in range(offsets[n_pairs]):
        first[targets[i] + 2] += 1
    for s in range(n_targets + 1):
        first[s + 1] += first[s]
    for pair in range(n_pairs):
        for i in range(offsets[pair], offsets[pair + 1]):
            place = first[targets[i] + 1]
            pairs[place] = pair
            first[targets[i] + 1] = place + 1


@kernel
def search_back(
    n_states: int,
    n_actions: int,
    first: Ints,
    pairs: Ints,
    unused: Bools,
    needed: Ints,
    queue: Ints,
) -> int:
    """Search breadth first against the arrows, and return how many states were put in `queue`.

    A state is found once `needed[s]` of its `unused` pairs lead to states already found, so the
    search starts from those that need none. It crosses off the pairs and counts down as it goes.
    """
    head = length = np.int64(0)
    for s in range(n_states):
        if needed[s] == 0:
            queue[length] = s
            length += 1
    while head < length:
        for i in range(first[queue[head]], first[queue[head] + 1]):
            pair = np.uint32(pairs[i])
            if unused[pair]:
                unused[pair] = False
                state = pair // np.uint32(n_actions)
                needed[state] -= 1
                if needed[state] == 0:
                    queue[length] = state
                    length += 1
        head += 1
    return int(length)
