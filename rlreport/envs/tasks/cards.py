"""The exact model of Blackjack, dealt from an infinite deck."""

from collections import defaultdict
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Tuple

from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats, Layout, Outcome, rules
from rlreport.mdp.model import Origin
from rlreport.support import validation

DECK = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10]

_CARDS = {card: DECK.count(card) / len(DECK) for card in range(1, 11)}
_SHAPE = (32, 11, 2)  # An observation: the player's sum, the dealer's card, a usable ace.
_OBSERVATIONS = 32 * 11 * 2
_HANDS = [(total, 0) for total in range(4, 22)] + [(total, 1) for total in range(12, 22)]

Hand = tuple[int, int]
"""A hand's sum, and 1 if an ace counts as 11 in it."""


def blackjack(
    sab: bool = True, natural: bool = False, start: tuple[int, int, int] | None = None
) -> MDP:
    """The exact model of Gymnasium's `Blackjack-v1`. Action 0 sticks and action 1 hits.

    The observation (sum, dealer's card, usable ace) is state `(sum * 11 + card) * 2 + ace`.
    Observations alone are not Markov, since a natural (an ace and a ten as dealt) earns more
    than another 21. So ten more states, 704 to 713, hold a natural against each dealer's card,
    and `observation` says what each state shows.

    Args:
        sab: Sutton and Barto's rule: a natural wins unless the dealer has one too.
        natural: A win with a natural pays 1.5. As in Gymnasium, `sab` overrides this.
        start: An observation from which every episode starts, in place of the deal. It is never
            a natural.

    Examples:
        >>> from rlreport import envs
        >>> mdp = envs.blackjack()
        >>> mdp.n_states, int(mdp.observation[710]) == (21 * 11 + 7) * 2 + 1
        (714, True)
    """
    sab, natural = validation.flag("sab", sab), validation.flag("natural", natural)
    states = range(_OBSERVATIONS + len(_CARDS))
    # Nobody acts on a bust or an impossible hand: there, the episode just ends.
    P: list[list[list[Outcome]]] = [[[(1.0, state, 0.0, True)]] * 2 for state in states]
    for card in _CARDS:
        for hand in _HANDS:
            state = _state(hand, card)
            P[state] = [_stick(state, hand[0], card), _hit(hand, card)]
        state = _natural(card)
        stick = _stick(state, 21, card, win=1.5 if natural and not sab else 1.0, outright=sab)
        P[state] = [stick, _hit((21, 1), card)]
    return MDP(
        **rules.from_numbered_table(P, states, range(2)),
        start=_deal(len(states)) if start is None else np.equal(states, _chosen(start)),
        observation=np.append(range(_OBSERVATIONS), [_state((21, 1), card) for card in _CARDS]),
        layout=_layout(),
        state_names=[*np.ndindex(_SHAPE), *((21, card, 1, "natural") for card in _CARDS)],
        origin=Origin(Tuple(map(Discrete, _SHAPE)), Discrete(2)),
    )


def _state(hand: Hand, card: int) -> int:
    return (hand[0] * _SHAPE[1] + card) * _SHAPE[2] + hand[1]


def _natural(card: int) -> int:
    return _OBSERVATIONS + card - 1


def _add(hand: Hand, card: int) -> Hand:
    low = hand[0] - 10 * hand[1] + card
    return (low + 10, 1) if (hand[1] or card == 1) and low <= 11 else (low, 0)


@cache
def _dealer(hand: Hand) -> dict[int, float]:
    """The probability of each final score, 0 for a bust, of a dealer who sticks on 17."""
    if hand[0] >= 17:
        return {hand[0] if hand[0] <= 21 else 0: 1.0}
    scores: dict[int, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for score, rest in _dealer(_add(hand, card)).items():
            scores[score] += chance * rest
    return scores


def _stick(
    state: int, total: int, card: int, win: float = 1.0, outright: bool = False
) -> list[Outcome]:
    """The dealer plays on. An `outright` hand beats every hand but a natural."""
    rewards: dict[float, float] = defaultdict(float)
    for hidden, chance in _CARDS.items():
        beaten = outright and {card, hidden} != {1, 10}
        for score, rest in _dealer(_add(_add((0, 0), card), hidden)).items():
            reward = win if beaten or total > score else -1.0 if total < score else 0.0
            rewards[reward] += chance * rest
    return [(chance, state, reward, True) for reward, chance in sorted(rewards.items())]


def _hit(hand: Hand, card: int) -> list[Outcome]:
    hands = [(chance, _add(hand, drawn)) for drawn, chance in _CARDS.items()]
    return [(p, _state(new, card), -1 if new[0] > 21 else 0, new[0] > 21) for p, new in hands]


def _deal(n_states: int) -> Floats:
    start = np.zeros(n_states)
    for first, second, card in product(_CARDS, repeat=3):
        hand = _add(_add((0, 0), first), second)
        state = _natural(card) if hand[0] == 21 else _state(hand, card)
        start[state] += _CARDS[first] * _CARDS[second] * _CARDS[card]
    return start


def _chosen(start: Any) -> int:
    for hand, card in product(_HANDS, _CARDS):
        if np.iterable(start) and list(start) == [hand[0], card, hand[1]]:
            return _state(hand, card)
    raise InputError(
        "start must be (the player's sum, the dealer's card from 1 to 10, usable ace), with a sum "
        f"from 4 to 21, or from 12 with a usable ace; not {start!r}"
    )


def _layout() -> Layout:
    totals = range(21, 3, -1)
    cells = [
        _state((total, ace), card) if (total, ace) in _HANDS else -1
        for ace, total, card in product((1, 0), totals, _CARDS)
    ]
    shape = (2, len(totals), len(_CARDS))
    return Layout(
        kind="blackjack",
        cells=np.array(cells, dtype=np.int32).reshape(shape),
        marks=np.full(shape, ""),
        actions=("stick", "hit"),
        panels=("Usable ace", "No usable ace"),
        rows=tuple(map(str, totals)),
        columns=("A", *map(str, range(2, 11))),
        row_title="Player's sum",
        column_title="Dealer's card",
    )
