"""Find the row and the column that a user means by a state and an action."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport.errors import InputError
from rlreport.mdp.model import MDP
from rlreport.support import validation

Lookup = Callable[[Any], int | None]
"""A function that gives the number of a key, or `None` for a key that it does not know."""


class Indexing:
    """How tables are keyed: by a model's names, or by an environment's observations and actions.

    Attributes:
        model: The model, also where it lies behind `envs.as_gymnasium`. Otherwise `None`.
        n_observations: The number of states that a learner can tell apart.
        n_states: The rows of a table once it is read: the model's states, or else observations.
        n_actions: The number of actions.
    """

    def __init__(self, source: Any) -> None:
        model = source if isinstance(source, MDP) else getattr(source, "model", None)
        self.model = model if isinstance(model, MDP) else None
        self._spaced = source.origin if isinstance(source, MDP) else source
        self._shapes: list[tuple[int, ...]] = []
        if self._spaced is None:
            self.n_observations, self.n_actions = source.n_observations, source.n_actions
        elif hasattr(self._spaced, "observation_space"):
            from rlreport.mdp import spaces

            self._shapes.append(spaces.shape(self._spaced.observation_space))
            self.n_observations = spaces.size(self._spaced.observation_space)
            self.n_actions = spaces.size(self._spaced.action_space, "action")
            validation.table_size(self.n_observations, self.n_actions)
        else:
            raise InputError(f"expected an MDP or an environment, not {type(source).__name__}")
        self.n_states = self.model.n_states if self.model else self.n_observations
        self._shapes += [(self.n_states,), (self.n_observations,)]
        if self.model and self.model.layout:
            cells = self.model.layout.cells
            if np.array_equal(cells[0].ravel(), np.arange(self.n_states)):
                self._shapes.append(cells[0].shape)

    def keys(self) -> Sequence[Any]:
        """What the user calls each observation."""
        if self._spaced is not None:
            from rlreport.mdp import spaces

            return spaces.elements(self._spaced.observation_space)
        assert self.model
        return self.model.states if self.model.observation is None else range(self.n_observations)

    def rows(self) -> Lookup:
        """The number of each observation, by what the user calls it."""
        if self._spaced is not None:
            return _in_space(self._spaced.observation_space)
        return _among(self.keys())

    def numbered_rows(self) -> Lookup:
        """The same for a table that is keyed by plain numbers."""
        return _among(range(self.n_states))

    def columns(self) -> Lookup:
        """The number of each action, by what the user calls it or else by its number."""
        if self._spaced is not None:
            named = _in_space(self._spaced.action_space)
            is_numeric = self._spaced.action_space.shape == ()
        else:
            assert self.model
            named = _among(self.model.actions)
            is_numeric = any(isinstance(name, Real) for name in self.model.actions)
        if is_numeric:  # A stake of 0 that does not exist must not be read as the first stake.
            return named
        numbered = _among(range(self.n_actions))
        return lambda key: numbered(key) if (found := named(key)) is None else found

    def flattened(self, table: NDArray[Any], per_action: bool) -> NDArray[Any] | None:
        """A row for each state, from an array shaped like the observation. `None` if it is not."""
        tail = (self.n_actions,) if per_action else ()
        if table.shape not in [shape + tail for shape in self._shapes]:
            return None
        return self.per_state(table.reshape(-1, *tail))

    def per_state(self, table: NDArray[Any]) -> NDArray[Any]:
        """A row for each state, from a row for each state or for each observation."""
        if self.model and self.model.observation is not None and len(table) != self.n_states:
            return table[self.model.observation]
        return table

    def describe_shape(self, per_action: bool) -> str:
        """The shape that an array should have, for a message."""
        return str(self._shapes[0] + ((self.n_actions,) if per_action else ()))

    def describe_state(self, state: int | np.integer[Any]) -> str:
        """A state in words, for a message."""
        return f"state {self.model.states[int(state)]!r}" if self.model else f"state {state}"

    def n_rows(self, found: Iterable[int]) -> int:
        """Whether these rows are observations or, if any is past those, the model's states."""
        is_past = any(row >= self.n_observations for row in found)
        return self.n_states if is_past else self.n_observations


def _in_space(space: Any) -> Lookup:
    from rlreport.mdp import spaces

    return _forgiving(spaces.numbering(space))


def _among(names: Sequence[Any]) -> Lookup:
    if isinstance(names, range):
        return _forgiving(lambda key: names.index(index(key)))
    return _forgiving({name: number for number, name in enumerate(names)}.__getitem__)


def _forgiving(number: Callable[[Any], int]) -> Lookup:
    def lookup(key: Any) -> int | None:
        try:
            return number(key)
        except (LookupError, TypeError, ValueError):
            return None

    return lookup
