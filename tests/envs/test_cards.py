"""Blackjack's model against Gymnasium's `step`, played with every order of cards."""

from collections import defaultdict
from itertools import product

import pytest
from gymnasium.envs.toy_text import blackjack

from rlreport import envs
from rlreport.envs.gym.spaces import Finite
from rlreport.errors import InputError

CHANCE = {card: blackjack.deck.count(card) / 13 for card in range(1, 11)}


class Shoe(list):
    """Stands in for the generator. It deals the listed cards, then raises IndexError."""

    def choice(self, _deck):
        return self.pop()


def play(env, player, dealer, action, chance):
    """Yield the chance and the result of every way in which the step can go."""
    pending = [((), chance)]
    while pending:
        cards, chance = pending.pop()
        env.player, env.dealer, env.np_random = list(player), list(dealer), Shoe(cards[::-1])
        try:
            yield chance, env.step(action)[:3]
        except IndexError:
            pending += [((*cards, card), chance * p) for card, p in CHANCE.items()]


def assert_exact(env, mdp, player, card, action):
    finite, real, listed = Finite(env), defaultdict(float), defaultdict(float)
    for hidden, p in CHANCE.items():
        for chance, (seen, reward, ended) in play(env, player, [card, hidden], action, p):
            real[finite.state(seen), reward, ended] += chance
    state = finite.state((blackjack.sum_hand(player), card, blackjack.usable_ace(player)))
    pair = 2 * (703 + card if blackjack.is_natural(player) else state) + action
    for at in range(mdp.offsets[pair], mdp.offsets[pair + 1]):
        key = mdp.observation[mdp.successor[at]], mdp.reward[at], mdp.ended[at]
        listed[key] += mdp.probability[at]
    assert listed == pytest.approx(real, abs=1e-12)


@pytest.mark.parametrize(("sab", "natural"), list(product([True, False], repeat=2)))
def test_sticking(sab, natural):
    env, mdp = blackjack.BlackjackEnv(sab=sab, natural=natural), envs.blackjack(sab, natural)
    for player, card in product([[1, 10], [1, 5, 5], [10, 8], [2, 2]], [1, 7, 10]):
        assert_exact(env, mdp, player, card, 0)


def test_hitting():
    env, mdp = blackjack.BlackjackEnv(sab=True), envs.blackjack()
    for player in [*map(list, product(CHANCE, repeat=2)), [1, 5, 5], [1, 1, 10], [10, 10, 1]]:
        assert_exact(env, mdp, player, 4, 1)


def test_the_deal():
    start = envs.blackjack().start
    assert start[704:].sum() == pytest.approx(8 / 169)
    assert start[(20 * 11 + 10) * 2] == pytest.approx((4 / 13) ** 3)


@pytest.mark.parametrize("start", [(22, 2, 0), (11, 2, 1), (13, 0, 1), (13, 2), 13, "13"])
def test_an_impossible_start_is_refused(start):
    with pytest.raises(InputError, match="start must be"):
        envs.blackjack(start=start)
