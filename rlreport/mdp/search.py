"""Find a task's states by following its rules from the start, and list every outcome."""

from array import array
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from rlreport.errors import InputError
from rlreport.mdp.arrays import SUM_TOLERANCE

MAX_STATES = 1_000_000
"""How many states the rules may produce by default. Endless rules get there in seconds."""

OUTCOMES_PER_STATE = 3
"""The limit on outcomes, as a multiple of the limit on states."""

FORM = "(probability, next state, reward, ended)"


class Search:
    """The outcomes found so far, with states and actions numbered as they were met.

    Attributes:
        states: The number of each state.
        actions: The number of each action.
        live: The states in which the agent acts. Any other is entered only as an episode ends.
        pairs: For each pair that was tried: its state, its action and where its outcomes end.
    """

    def __init__(self, states: Iterable[Any], max_states: int) -> None:
        self.states = {state: number for number, state in enumerate(states)}
        self.actions: dict[Any, int] = {}
        self.live: list[Any] = []
        self.pairs = array("q")
        self.probability, self.reward = array("d"), array("d")
        self.successor, self.ended = array("i"), array("b")
        self._is_live = bytearray(len(self.states))
        self._max_states = max_states

    def run(
        self,
        outcomes: Callable[[Any, Any], Any],
        actions_in: Callable[[Any], Iterable[Any]],
        first: Iterable[Any],
    ) -> None:
        """List the outcomes of the `first` states, and of all in which an episode can go on."""
        for state in first:
            self._queue(state, self.states[state])
        largest, next_look = 5_000 + 10 * _size(self.live[0]), 8
        for done, state in enumerate(self.live):  # The list grows as states are found.
            number, tried = self.states[state], len(self.pairs)
            for action in actions_in(state):
                self._add(state, action, self._listed(outcomes, state, action))
                try:
                    column = self.actions.setdefault(action, len(self.actions))
                except TypeError:
                    raise InputError(f"an action must be hashable, not {action!r}") from None
                self.pairs.extend((number, column, len(self.probability)))
            if len(self.pairs) == tried:
                raise InputError(
                    f"state {state!r} has no actions, but an episode can start or go on there; "
                    "outcomes that lead to it must have ended=True"
                )
            if len(self.states) > self._max_states:
                raise self._endless(f"{self._max_states:,} states")
            if done == next_look:
                next_look += done // 4
                if _size(self.live[-1]) > largest:
                    raise InputError(
                        f"the rules keep producing larger states, {len(self.states):,} so far: "
                        "a state must not hold a history or a number that grows without bound"
                    )

    def _listed(self, outcomes: Callable[[Any, Any], Any], state: Any, action: Any) -> list[Any]:
        room = OUTCOMES_PER_STATE * self._max_states - len(self.probability)
        try:
            result = outcomes(state, action)
            listed = list(islice(result, room + 1)) if hasattr(result, "__iter__") else None
        except Exception as error:
            error.add_note(f"This was while listing the outcomes of {_pair(state, action)}.")
            raise
        if listed is None:
            raise InputError(
                f"the outcomes of {_pair(state, action)} must be yielded, or returned as a list, "
                f"each as {FORM}; got {result!r}"
            )
        if len(listed) > room:
            raise self._endless(f"{OUTCOMES_PER_STATE * self._max_states:,} outcomes")
        return listed

    def _add(self, state: Any, action: Any, listed: list[Any]) -> None:
        numbers, is_live = self.states, self._is_live
        probabilities, successors = self.probability, self.successor
        rewards, ends = self.reward, self.ended
        try:
            for outcome in listed:
                probability, successor, reward, ended = outcome
                if 0 >= probability >= -SUM_TOLERANCE:  # Such as 1 - 0.9 - 0.1.
                    continue
                if (number := numbers.get(successor)) is None:
                    number = numbers[successor] = len(numbers)
                    is_live.append(False)
                if not (ended or is_live[number]):
                    self._queue(successor, number)
                probabilities.append(probability)
                successors.append(number)
                rewards.append(reward)
                ends.append(_FLAGS[ended])
        except (LookupError, TypeError, ValueError, OverflowError):
            raise InputError(
                f"each outcome of {_pair(state, action)} must be {FORM}, with a state that is "
                f"hashable, such as a number or a tuple, and ended True or False; got {outcome!r}"
            ) from None

    def _queue(self, state: Any, number: int) -> None:
        self._is_live[number] = True
        self.live.append(state)

    def _endless(self, limit: str) -> InputError:
        return InputError(
            f"the rules produced more than {limit}, the latest state being "
            f"{self.live[-1]!r:.200}. Bound whatever grows in a state, or end the episode; "
            "if the task really is this large, raise max_states"
        )


_FLAGS = {False: 0, True: 1}


def _pair(state: Any, action: Any) -> str:
    return f"state {state!r}, action {action!r}"


def _size(state: Any) -> float:
    try:
        return len(repr(state))
    except (RecursionError, ValueError):  # Nested too deeply, or a number too long to print.
        return float("inf")
