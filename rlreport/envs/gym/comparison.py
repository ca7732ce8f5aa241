"""Play an environment, and hold each thing that it does against what its table lists."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlreport.envs.gym.spaces import Finite
from rlreport.errors import ModelUnavailableError
from rlreport.mdp import MDP

RESET = -1
"""`reset` is counted as one more state-action pair."""

LEAST_EVIDENCE = 30.0
"""A frequency is refused when its chance under the table is below `exp(-LEAST_EVIDENCE)`."""

_HINT = "; `initial_state_distrib` must give the probability of each start"


@dataclass
class Counted:
    """One distinct outcome of a pair, and how often it has been seen."""

    successor: int
    shown: int | None
    reward: float
    ended: bool
    probability: float = 0.0
    seen: int = 0

    def __str__(self) -> str:
        return _describe(self.shown, self.reward, self.ended)


class Comparison:
    """An environment in play, with a count of each outcome that it has given.

    Attributes:
        play: What takes a step.
        state: The model's state, or `None` between episodes.
        tries: How often each pair has been played.
        cut_at: The step at which the environment truncates episodes, once it has done so.
        allowed: The table's available actions, less those that a mask was seen to forbid.
        masks: The mask that the environment gave in each state reached, as bytes, or `None`.
        restrictions: How many masks have forbidden an action that the table lists.
    """

    def __init__(self, env: Any, finite: Finite, mdp: MDP) -> None:
        self.env, self.finite, self.mdp = env, finite, mdp
        self.play: Callable[[Any], Any] = env.step
        self.state: int | None = None
        self.tries: dict[int, int] = defaultdict(int)
        self.cut_at: int | None = None
        self.allowed = mdp.available.copy()
        self.masks: dict[int, bytes | None] = {}
        self.restrictions = 0
        self._length = self._longest = 0
        self._outcomes: dict[int, list[Counted]] = {}
        self._starts = {
            self._shown(state): Counted(state, self._shown(state), 0.0, False, mdp.start[state])
            for state in mdp.start.nonzero()[0].tolist()
        }

    def reset(self) -> int:
        """Start an episode, and return its state."""
        shown, info = self.finite.reset(self.env.reset())
        if (outcome := self._starts.get(shown)) is None:
            raise ModelUnavailableError(f"`reset` gave state {shown}, which is not a start{_HINT}")
        outcome.seen += 1
        self.tries[RESET] += 1
        self.state, self._length = outcome.successor, 0
        self._note_mask(outcome.successor, info)
        return outcome.successor

    def step(self, pair: int) -> None:
        """Play the action of `pair`, whose state must be the present one."""
        action = self.finite.action(pair % self.mdp.n_actions)
        shown, reward, ended, cut, info = self.finite.step(self.play(action))
        self._length += 1
        for outcome in self.outcomes(pair):
            close = math.isclose(outcome.reward, reward, rel_tol=2e-7, abs_tol=1e-12)
            if close and outcome.ended == ended and outcome.shown in (shown, None):
                break
        else:
            raise ModelUnavailableError(
                f"in {self._name(pair)}, `step` gave {_describe(shown, reward, ended)} at step "
                f"{self._length:,} of an episode, but the table lists only "
                + " or ".join(map(str, self.outcomes(pair)[:4]))
                + (" or others" if len(self.outcomes(pair)) > 4 else "")
            )
        outcome.seen += 1
        self.tries[pair] += 1
        self.state = None if ended or cut else outcome.successor
        if not ended:
            self._check_cut(cut)
        if self.state is not None:
            self._note_mask(self.state, info)

    def allowed_pairs(self, state: int) -> list[int]:
        """The pairs that may be played in a state."""
        return (state * self.mdp.n_actions + self.allowed[state].nonzero()[0]).tolist()

    def outcomes(self, pair: int) -> list[Counted]:
        """The outcomes of `pair`. Where an episode ends matters only if it may be a goal."""
        if pair == RESET:
            return list(self._starts.values())
        if pair not in self._outcomes:
            mdp = self.mdp
            merged: dict[tuple[int | None, float, bool], Counted] = {}
            for at in range(mdp.offsets[pair], mdp.offsets[pair + 1]):
                successor, ended = int(mdp.successor[at]), bool(mdp.ended[at])
                shown = None if ended and mdp.goal is None else self._shown(successor)
                key = (shown, float(mdp.reward[at]), ended)
                merged.setdefault(key, Counted(successor, *key)).probability += mdp.probability[at]
            self._outcomes[pair] = list(merged.values())
        return self._outcomes[pair]

    def mismatch(self, pair: int) -> float:
        """How far the frequencies of `pair` are from its probabilities."""
        return max(_evidence(e.seen, self.tries[pair], e.probability) for e in self.outcomes(pair))

    def check_frequencies(self) -> None:
        """Test each outcome alone, and then pooled with like outcomes of other pairs."""
        pools: dict[tuple[Any, ...], list[int]] = defaultdict(lambda: [0, 0])
        for pair, tries in self.tries.items():
            for rank, outcome in enumerate(self.outcomes(pair)):
                chance, share = outcome.probability, outcome.seen / max(tries, 1)
                if _evidence(outcome.seen, tries, chance) > LEAST_EVIDENCE:
                    raise ModelUnavailableError(
                        f"`reset` gave state {outcome.shown} in {share:.1%} of {tries:,} tries, "
                        f"not {chance:.1%}{_HINT}"
                        if pair == RESET
                        else f"in {self._name(pair)}, `step` gave {outcome} in {share:.1%} of "
                        f"{tries:,} tries, but the table says {chance:.1%}"
                    )
                action, effect = pair % self.mdp.n_actions, (outcome.reward, outcome.ended)
                for likeness in (None, rank, (action, rank), ("effect", effect)):
                    pool = pools[round(chance, 12), pair == RESET, likeness]
                    pool[0] += outcome.seen
                    pool[1] += tries
        for (chance, is_reset, _), (seen, tries) in pools.items():
            if _evidence(seen, tries, chance) > LEAST_EVIDENCE:
                raise ModelUnavailableError(
                    f"{'starts' if is_reset else 'outcomes'} to which the table gives "
                    f"{chance:.1%} came in {seen / tries:.1%} of {tries:,} tries"
                )

    def _note_mask(self, state: int, info: Any) -> None:
        mask = self.finite.mask(info)
        seen = None if mask is None else mask.tobytes()
        if state in self.masks:
            if seen != self.masks[state]:
                raise ModelUnavailableError(
                    f"its action mask in state {state} differs from one visit to another"
                )
            return
        self.masks[state] = seen
        if mask is None:
            return
        if (unlisted := mask & ~self.allowed[state]).any():
            pair = self._name(state * self.mdp.n_actions + int(unlisted.argmax()))
            raise ModelUnavailableError(f"its action mask allows {pair}, which the table lacks")
        if not mask.any():
            raise ModelUnavailableError(f"its action mask allows no action in state {state}")
        self.restrictions += bool((mask != self.allowed[state]).any())
        self.allowed[state] = mask

    def _check_cut(self, cut: bool) -> None:
        """Truncation at one fixed step is a step limit. Any other is a rule that `P` lacks."""
        if cut:
            self.cut_at = min(self._length, self.cut_at or self._length)
        self._longest = max(self._longest, self._length - bool(cut))
        if self.cut_at is not None and self._longest >= self.cut_at:
            raise ModelUnavailableError(
                f"`step` truncated one episode at step {self.cut_at:,} but let another go on"
            )

    def _shown(self, state: int) -> int:
        return state if self.mdp.observation is None else int(self.mdp.observation[state])

    def _name(self, pair: int) -> str:
        return "state {}, action {}".format(*divmod(pair, self.mdp.n_actions))


def _describe(shown: int | None, reward: float, ended: bool) -> str:
    parts = [f"reward {reward:.9g}"]
    if shown is not None:
        parts.insert(0, f"state {shown}")
    if ended:
        parts.append("ended")
    return f"({', '.join(parts)})"


def _evidence(seen: int, tries: int, probability: float) -> float:
    """The exponent in Chernoff's bound on the chance of a count this far from its mean."""
    sides = (seen, probability), (tries - seen, max(1 - probability, 1e-12))
    return sum(count * math.log(count / (tries * chance)) for count, chance in sides if count)
