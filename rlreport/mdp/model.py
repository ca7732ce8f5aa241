"""The `MDP` class."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlreport.errors import InputError
from rlreport.mdp import names, rules, search
from rlreport.mdp.arrays import (
    AXES,
    SUM_TOLERANCE,
    frozen,
    handed_over,
    outcomes,
    suggest_axes,
    without_rounding,
)
from rlreport.mdp.layout import Layout
from rlreport.support import validation

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Outcome = tuple[float, int, float, bool]
"""A probability, the next state, the reward, and whether the episode ends."""

DEFAULT_MAX_STEPS = 1000
"""The step limit of a task that has none of its own."""

_DTYPES = {
    "offsets": np.int64,
    "probability": np.float64,
    "successor": np.int32,
    "reward": np.float64,
    "ended": np.bool_,
    "goal": np.bool_,
    "start": np.float64,
    "observation": np.int32,
}
_PER_OUTCOME = ("probability", "successor", "reward", "ended", "goal")


class Origin(NamedTuple):
    """What the Gymnasium environment behind a model shows to an algorithm.

    Attributes:
        observation_space: Its observations, whose numbers are the model's.
        action_space: Its actions, likewise.
        advice: Its `info["action_mask"]` in each state, where that mask is not binding.
    """

    observation_space: Any
    action_space: Any
    advice: Bools | None = None


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    r"""A finite Markov decision process: the dynamics $p(s', r \mid s, a)$ as flat arrays.

    The outcomes of action `a` in state `s` lie at `offsets[i]:offsets[i + 1]`, where
    `i = s * n_actions + a`. Outcomes that share a successor add up, and nothing counts after an
    outcome that is `ended`. The arrays are read-only copies and hold no outcome of probability 0.

    An action is not available in a state if it has no outcomes there. Probabilities that are all
    0, or a reward of minus infinity, say the same, and those outcomes are dropped. Every state
    must have an available action.

    Attributes:
        n_states: The number of states.
        n_actions: The number of actions.
        offsets: Where each state-action pair's outcomes begin.
        probability: Each outcome's probability.
        successor: Each outcome's next state.
        reward: Each outcome's reward.
        ended: Whether the outcome ends the episode.
        start: The probability that an episode starts in each state.
        goal: Whether the outcome ends the episode in success. `None` for a task with no goal.
        observation: What a learner sees in each state, where that is not the state itself.
        max_steps: The environment's own step limit, which learners take as their default.
        layout: How to draw the states, if they lie on a grid or a line.
        state_names: What each state stands for, if not its number. Read them from `states`.
        action_names: Likewise for actions. Read them from `actions`.
        origin: The spaces of the Gymnasium environment that the model describes, if they are
            not plain numbers. This is not saved with results.

    Examples:
        >>> from rlreport import MDP
        >>> MDP.from_arrays([[[0.5, 0.5], [0.0, 1.0]]], [[1.0], [0.0]], terminal=[1])
        MDP(2 states, 1 actions, 3 outcomes, episodic)
    """

    n_states: int
    n_actions: int
    offsets: Ints
    probability: Floats
    successor: Ints
    reward: Floats
    ended: Bools
    start: Floats
    goal: Bools | None = None
    observation: Ints | None = None
    max_steps: int | None = None
    layout: Layout | None = None
    state_names: Sequence[Any] | None = None
    action_names: Sequence[Any] | None = None
    origin: Origin | None = None

    def __post_init__(self) -> None:
        for name in ("n_states", "n_actions"):
            object.__setattr__(self, name, validation.count(name, getattr(self, name)))
        validation.table_size(self.n_states, self.n_actions)
        if self.max_steps is not None:
            object.__setattr__(self, "max_steps", validation.count("max_steps", self.max_steps))
        for name, size in {"state_names": self.n_states, "action_names": self.n_actions}.items():
            object.__setattr__(self, name, names.checked(name, getattr(self, name), size))
        for name in _DTYPES:
            self._store(name, getattr(self, name))
        _check_shapes(self)
        self._drop_impossible()
        _check_outcomes(self)
        self._normalise()

    @classmethod
    def from_outcomes(
        cls,
        outcomes: Callable[[Any, Any], Iterable[tuple[float, Any, float, bool]]],
        start: Any,
        actions: Iterable[Any] | Callable[[Any], Iterable[Any]],
        goal: Any = None,
        layout: Any = None,
        max_steps: int | None = None,
        max_states: int = search.MAX_STATES,
    ) -> Self:
        """Build a model from a task's rules. Its states are found by following them from the start.

        States and actions are any hashable values, which `states` and `actions` then keep. They
        are numbered in sorted order where they can be compared, except that a list of actions
        keeps its own order. The rules are never asked about a state that only ends episodes.

        Args:
            outcomes: `outcomes(state, action)` yields, or returns a list of,
                `(probability, next state, reward, ended)`. With none, the action is not available.
                It lists every outcome, and must not draw one at random.
            start: A state, a list of equally likely states, or a dict of probabilities.
            actions: A list, or a function that lists the actions available in a state.
            goal: The state whose entry is a success, a list of them, or a function that tells
                whether a state is one. Each that is named must be a state that the rules reach.
                With no goal, the task has no success rate.
            layout: How to draw the states: `"grid"` if each is a `(row, column)`, `"line"`, a
                function that gives a state's `(row, column)`, or a `Grid` or a `Line` with titles.
            max_steps: The task's own step limit.
            max_states: Rules that produce more states than this, or three times as many outcomes,
                are taken never to stop and are refused.

        Examples:
            >>> from rlreport import MDP
            >>> def outcomes(capital, stake):
            ...     yield 0.4, capital + stake, float(capital + stake == 4), capital + stake == 4
            ...     yield 0.6, capital - stake, 0.0, capital == stake
            >>> def stakes(capital):
            ...     return range(1, min(capital, 4 - capital) + 1)
            >>> mdp = MDP.from_outcomes(outcomes, start=2, actions=stakes, goal=4, layout="line")
            >>> mdp.actions, mdp.available[1].tolist()
            ((1, 2), [True, False])
        """
        found = rules.from_rules(outcomes, start, actions, goal, layout, max_states)
        return cls(**handed_over(found), max_steps=max_steps)

    @classmethod
    def from_table(
        cls,
        P: Any,
        start: Any = None,
        goal: Any = None,
        layout: Any = None,
        max_steps: int | None = None,
    ) -> Self:
        """Build a model from a bare table in Gymnasium's form, as dicts or as lists.

        Args:
            P: `P[state][action]` lists `(probability, next state, reward, ended)`. An action that
                is left out is not available, and a state that only ends episodes may be left out.
            start: As in `from_outcomes`, or a probability for each state. By default, uniform over
                the states that are not terminal. A list that can be read in two ways is refused.
            goal: As in `from_outcomes`.
            layout: As in `from_outcomes`.
            max_steps: The task's own step limit.

        Examples:
            >>> from rlreport import MDP
            >>> MDP.from_table({"home": {"leave": [(1.0, "away", 1.0, True)]}}).states
            ('away', 'home')
        """
        return cls(**rules.from_table(P, start, goal, layout), max_steps=max_steps)

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        start: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        terminal_reward: str | None = None,
        axes: str = "ass",
    ) -> Self:
        r"""Build a model from $P_a(s, s') = p(s' \mid s, a)$ and $r(s, a)$, as pymdptoolbox does.

        A row of zeros in `P`, or minus infinity in `R`, marks an action that is not available.

        Args:
            P: `P[a][s, s']`, dense or SciPy sparse.
            R: `R[s, a]`, `R[s]`, or `R[a][s, s']`, dense or sparse.
            start: A state, or a probability for each. By default, uniform over the states that
                are not terminal.
            terminal: The states that end an episode, as a list or a boolean mask. Their rows of
                `P` are ignored. With none, the task is continuing.
            terminal_reward: What `R[s]` or `R[s, a]` means in a terminal state. `"paid"`: the
                agent collects it there, in one last step, so it is that state's value.
                `"ignored"`: the episode ends on entry. You must choose unless that reward is 0
                or the one that all states share, and then it is ignored.
            axes: The order of the axes of `P`, and of an `R` with three. `"sas"` is `P[s, a, s']`,
                as in QuantEcon, and `"ssa"` is `P[s, s', a]`, as in R's MDPtoolbox.

        Examples:
            >>> from rlreport import MDP
            >>> P = [[[0.5, 0.5], [0.8, 0.2]], [[0.0, 1.0], [0.1, 0.9]]]
            >>> MDP.from_arrays(P, [[5, 10], [-1, 2]]).start
            array([0.5, 0.5])
        """
        axes = validation.choice("axes", axes, AXES)
        try:
            return cls(**handed_over(outcomes(P, R, start, terminal, terminal_reward, axes)))
        except InputError as error:
            raise InputError(f"{error}{suggest_axes(P, axes)}") from None

    def endless(self) -> Self:
        """The same table with no outcome marked as an end, so every episode goes on for ever.

        Examples:
            >>> from rlreport import envs
            >>> envs.frozen_lake(["SFG"]).endless()
            MDP(3 states, 4 actions, 12 outcomes, continuing)
        """
        return replace(self, ended=np.zeros_like(self.ended), goal=None)

    def restricted(self, available: ArrayLike) -> Self:
        """The same task with only the actions for which `available[s, a]` is true.

        Examples:
            >>> from rlreport import envs
            >>> envs.forest(2).restricted([[True, False], [True, True]]).available.sum(axis=1)
            array([1, 2])
        """
        mask = np.asarray(available, dtype=bool)
        if mask.shape != self.available.shape:
            raise InputError(f"available must have shape {self.available.shape}, not {mask.shape}")
        return replace(self, probability=self.probability * self._per_outcome(mask))

    def with_plain_names(self) -> Self:
        """The same model with names made only of numbers, text and tuples, as results keep them."""
        if self.state_names is None and self.action_names is None:
            return self
        return replace(
            self,
            state_names=tuple(map(names.plain, self.states)),
            action_names=tuple(map(names.plain, self.actions)),
        )

    @property
    def states(self) -> Sequence[Any]:
        """What each state's number stands for. `states.index(name)` is the number of a name."""
        return self.state_names or range(self.n_states)

    @property
    def actions(self) -> Sequence[Any]:
        """What each action's number stands for."""
        return self.action_names or range(self.n_actions)

    @cached_property
    def available(self) -> Bools:
        """Whether each action may be taken in each state, as `available[s, a]`."""
        mask = (self.offsets[1:] > self.offsets[:-1]).reshape(self.n_states, self.n_actions)
        mask.flags.writeable = False
        return mask

    @property
    def n_observations(self) -> int:
        """The number of states that a learner can tell apart."""
        return self.n_states if self.observation is None else int(self.observation.max()) + 1

    def describe_pair(self, pair: int | np.integer[Any]) -> str:
        """Pair number `s * n_actions + a` in words, for a message."""
        state, action = divmod(int(pair), self.n_actions)
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"

    @cached_property
    def reachable(self) -> Bools:
        """The states in which some policy may have to act."""
        from scipy.sparse import csgraph, csr_array

        # Ends lead to one extra node, which also leads to every start.
        hub, starts = self.n_states, np.flatnonzero(self.start)
        targets = np.concatenate([np.where(self.ended, hub, self.successor), starts])
        rows = np.append(self.offsets[:: self.n_actions], len(targets))
        graph = csr_array((np.ones(len(targets)), targets, rows), shape=(hub + 1, hub + 1))
        mask = np.zeros(hub + 1, dtype=bool)
        mask[csgraph.breadth_first_order(graph, hub, return_predecessors=False)] = True
        return mask[:hub]

    @cached_property
    def digest(self) -> str:
        """A hash of everything that a solver or a learner can see of the model."""
        digest = hashlib.sha256(repr((self.n_states, self.n_actions)).encode())
        for name in _DTYPES:
            if (array := getattr(self, name)) is not None:
                digest.update(name.encode())
                digest.update(array.data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        return (
            f"MDP({self.n_states:,} states, {self.n_actions:,} actions, "
            f"{len(self.probability):,} outcomes, "
            f"{'episodic' if self.ended.any() else 'continuing'})"
        )

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """Unpickle through the constructor: Numba compiles again for arrays that are writable."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def _store(self, name: str, value: ArrayLike | None) -> None:
        if value is not None:
            object.__setattr__(self, name, frozen(name, value, _DTYPES[name]))

    def _per_outcome(self, per_pair: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_pair, np.diff(self.offsets))

    def _drop_impossible(self) -> None:
        """Drop outcomes that never happen, and all those of an action that is forbidden."""
        kept = without_rounding(self.probability) != 0
        if (forbidding := kept & (self.reward == -np.inf)).any():
            allowed = np.ones(self.n_states * self.n_actions, dtype=bool)
            allowed[_pair_of(self, np.flatnonzero(forbidding))] = False
            kept &= self._per_outcome(allowed)
        if not kept.all():
            self._store("offsets", np.append(0, np.cumsum(kept))[self.offsets])
            for name in _PER_OUTCOME:
                if (array := getattr(self, name)) is not None:
                    self._store(name, array[kept])
        if (stuck := np.diff(self.offsets[:: self.n_actions]) == 0).any():
            raise InputError(
                f"state {self.states[stuck.argmax()]!r} has no available action: for each, the "
                "probabilities sum to 0 or the reward is minus infinity. If episodes end there, "
                "mark it as terminal"
            )

    def _normalise(self) -> None:
        """Make probabilities that nearly sum to 1 do so."""
        self._store("start", without_rounding(self.start))
        total = self.start.sum()
        if not ((self.start >= 0).all() and abs(total - 1) <= SUM_TOLERANCE):
            raise InputError(f"start must be probabilities that sum to 1; they sum to {total:.9g}")
        has_outcomes = self.available.ravel()
        totals = np.add.reduceat(self.probability, self.offsets[:-1][has_outcomes])
        gaps = abs(totals - 1)
        if gaps.max() > SUM_TOLERANCE:
            pair, total = np.flatnonzero(has_outcomes)[gaps.argmax()], totals[gaps.argmax()]
            raise InputError(
                f"the probabilities of {self.describe_pair(pair)} sum to {total:.9g}, not 1"
            )
        # Sums within rounding stay as they are, so that rebuilding a model never changes it.
        if abs(total - 1) > 1e-13:
            self._store("start", self.start / total)
        if gaps.max() > 1e-13:
            counts = np.diff(self.offsets)[has_outcomes]
            self._store("probability", self.probability / np.repeat(totals, counts))


def _pair_of(mdp: MDP, outcome: Any) -> Any:
    """The number of the state-action pair to which an outcome, or each of several, belongs."""
    return np.searchsorted(mdp.offsets, outcome, "right") - 1


def _check_shapes(mdp: MDP) -> None:
    """Refuse arrays whose sizes do not agree."""
    lengths = dict.fromkeys(_PER_OUTCOME, len(mdp.probability))
    lengths |= dict.fromkeys(("start", "observation"), mdp.n_states)
    lengths["offsets"] = mdp.n_states * mdp.n_actions + 1
    for name, length in lengths.items():
        if (array := getattr(mdp, name)) is not None and array.shape != (length,):
            raise InputError(f"{name} must have shape ({length},), not {array.shape}")
    if mdp.offsets[0] != 0 or mdp.offsets[-1] != len(mdp.probability):
        raise InputError("offsets must run from 0 to the number of outcomes")
    if (mdp.offsets[1:] < mdp.offsets[:-1]).any():
        raise InputError("offsets must never decrease")
    if mdp.observation is not None and mdp.observation.min() < 0:
        raise InputError("observation must not be negative")
    if mdp.layout is not None and not (
        isinstance(mdp.layout, Layout) and np.max(mdp.layout.cells) < mdp.n_states
    ):
        raise InputError(f"layout must be a Layout of states from 0 to {mdp.n_states - 1}")


def _check_outcomes(mdp: MDP) -> None:
    """Refuse the first outcome that has an impossible value."""
    rules = {
        "probability": (mdp.probability >= 0, "must be 0 or more"),
        "reward": (np.isfinite(mdp.reward), "must be finite"),
        "successor": (
            (mdp.successor >= 0) & (mdp.successor < mdp.n_states),
            f"must be a state from 0 to {mdp.n_states - 1}",
        ),
    }
    if mdp.goal is not None:
        rules["goal"] = (mdp.ended | ~mdp.goal, "must end the episode")
    for name, (good, rule) in rules.items():
        if not good.all():
            outcome = good.argmin()
            place = mdp.describe_pair(_pair_of(mdp, outcome))
            raise InputError(f"a {name} of {place} is {getattr(mdp, name)[outcome]}; it {rule}")
