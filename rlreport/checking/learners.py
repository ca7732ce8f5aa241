"""Judge a learner from what the watcher saw: which rule its table follows, and how it acts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rlreport.checking import behaviour, rules, wording
from rlreport.checking.experience import Experience, line_up
from rlreport.checking.history import History, Key
from rlreport.checking.rules import VISITS, Replay, Rule
from rlreport.checking.verdicts import (
    STANDARDS,
    Standard,
    Verdict,
    not_checked,
    standard_of,
    verdict,
)
from rlreport.checking.watching import Loop, Step, is_named
from rlreport.checking.wording import number, operand
from rlreport.mdp import Floats

_MOST_TERMS = 8
_TOO_LITTLE = "It trained too little to show which method it is. Give it more episodes."


class Given(NamedTuple):
    """The settings that the check passed to a function. `None` stands for one that it did not."""

    gamma: float | None = None
    alpha: float | None = None
    epsilon: float | None = None
    policy: Floats | None = None


@dataclass(frozen=True, eq=False)
class Finding:
    """One table that was trained, and how well each update explains it, the best first.

    Attributes:
        given: What the check passed, or `None` where the code ran as it stands.
    """

    experience: Experience
    replays: list[Replay]
    given: Given | None

    @property
    def loop(self) -> Loop:
        """Where the code trained it."""
        return self.experience.steps[-1].loop

    @property
    def updates(self) -> list[str]:
        """The updates that explain the most changes, if that is more than half of them."""
        best = self.replays[0].share if self.replays else 0
        return [r.rule.update for r in self.replays if r.share == best > 0.5]

    def update_for(self, standard: Standard) -> str:
        """The update that the table should follow. TD(0) for Q is SARSA under a fixed policy."""
        return "taken" if standard.update == "state" and self.experience.is_q else standard.update

    def is_attempt_at(self, standard: Standard) -> bool:
        """Whether it follows that method's update inside episodes, and has no other's name."""
        named = [s.names for s in STANDARDS.values() if any(map(s.is_named, self.loop.names))]
        if named and standard.names not in named:
            return False
        is_suitable = standard.evaluates or self.experience.is_q
        is_sarsa = standard.update == "state" and self.experience.is_q and self.given is None
        return self.update_for(standard) in self.updates and is_suitable and not is_sarsa

    def setting(self, name: str) -> float | None:
        """`gamma` or `alpha` as it was passed, or else the innermost variable of that name."""
        passed = getattr(self.given, name, None)
        return passed or next(reversed(self.loop.settings[name].values()), None)


def findings(histories: list[History], steps: list[Step], given: Given | None) -> list[Finding]:
    """The tables that were trained, without the sums, counts and policies that lay beside them."""
    found: list[Finding] = []
    for history in sorted((h for h in histories if h.has_changed), key=lambda h: not is_named(h)):
        experience = line_up(history, steps)
        if experience and not is_named(history) and _is_beside(experience, found):
            continue
        loop = steps[history.until - 1].loop
        gammas = [*loop.settings["gamma"].values(), 1.0]
        gammas += [given.gamma] if given and given.gamma else []
        finding = experience and Finding(experience, rules.fit(experience, gammas), given)
        is_explained = finding and finding.updates
        if not is_explained and (everything := line_up(history, steps, every_episode=True)):
            # A mean of returns may be worked out only now and then, or at the very end.
            means = [Rule(visits, gamma, "mean") for visits in VISITS for gamma in set(gammas)]
            replays = [rules.replay(everything, rule) for rule in means]
            if exact := [replay for replay in replays if replay.share == 1]:
                finding = Finding(everything, exact, given)
        found += [finding] if finding else []
    explained = [f for f in found if f.updates]
    others = [f for f in found if not f.updates and not _is_beside(f.experience, explained)]
    # Where the check made the call, the only tables are the algorithm's own.
    others = [f for f in others if is_named(f.experience.history)] or (others[:1] if given else [])
    return sorted(explained + others, key=lambda finding: finding.experience.times[0])


def identify(finding: Finding) -> Verdict:
    """Say which method a table follows, and judge it as that method."""
    if not finding.updates:
        return not_checked(
            f"The changes to {finding.experience.history.names[0]} follow none of the methods that "
            "can be checked. Name the method with --as to see the first number that differs."
        )
    update = finding.updates[0]
    if update not in VISITS:
        return judge(finding, next(s for s in STANDARDS.values() if s.update == update))
    controls = finding.experience.is_q and bool(finding.given or finding.experience.epsilons)
    method = "mc_control" if controls else "mc_prediction"
    return judge(finding, standard_of(method, "every" if update == "every" else "first"))


def judge(finding: Finding, standard: Standard, results: Sequence[History] = ()) -> Verdict:
    """Hold one table against a method. `results` are the tables that the function gave back."""
    experience = finding.experience
    if not (experience.is_q or standard.evaluates):
        return not_checked(f"It learns a value for each state, but {standard.label} learns Q.")
    rule, mistakes = _right_rule(finding, finding.update_for(standard))
    if rule is None:
        return not_checked(
            f"Its changes do not follow {standard.label}, and there is no number to show. Keep the "
            "settings in variables called alpha, gamma and epsilon."
        )
    replay = rules.replay(experience, rule)
    wrong_number, more_mistakes = _wrong_number(finding, replay)
    acts = behaviour.Behaviour()
    if finding.given and finding.given.policy is not None:
        acts = behaviour.following(experience, finding.given.policy)
    elif not standard.evaluates:
        acts = _behaviour(
            finding, rule.epsilon if rule.update == "mean" and not wrong_number else None
        )

    if wrong_number and rule.update in VISITS and experience.layout.is_inferred:
        return not_checked("Its table is not indexed by the states that the environment returns.")
    if wrong_number or acts.fault:
        right_updates = "" if wrong_number else "Its updates are right, but its actions are not."
        lines = [wrong_number, *wording.known(mistakes + more_mistakes), right_updates, acts.fault]
        return verdict(False, [f"This is not {standard.label}.", *lines])
    if replay.share < 1 or _is_ambiguous(finding, replay) or acts.doubt:
        return not_checked(acts.doubt or _TOO_LITTLE)
    if other_table := _other_table(experience, results):
        return verdict(False, [f"Its updates are those of {standard.label}.", other_table])
    settings = [_describe_alpha(rule), f"γ = {number(rule.gamma, 4)}", acts.summary]
    *first, last = filter(None, settings)
    summary = f"{', '.join(first)}{',' * (len(first) > 1)} and {last}"
    notes = [*_notes(finding, replay), acts.note]
    return verdict(True, [f"This is {standard.label}, with {summary}."], notes)


def _is_ambiguous(finding: Finding, replay: Replay) -> bool:
    """Whether another update, or a mistake at a cut, would have given the same numbers."""
    if replay.rule.update in VISITS:
        return False
    cuts = finding.experience.each("cut") & ~finding.experience.each("one_flag")
    next_values = replay.ahead[cuts if cuts.any() else replay.inside]
    return len(finding.updates) > 1 or not next_values.any()


def _is_beside(experience: Experience, found: list[Finding]) -> bool:
    """Whether a table changed in the same episodes as one that a rule explains."""
    return any(
        np.isin(experience.episodes, f.experience.episodes).any() for f in found if f.updates
    )


def _behaviour(finding: Finding, in_target: Any) -> behaviour.Behaviour:
    given = finding.given.epsilon if finding.given else None
    return behaviour.epsilon_greedy(finding.experience, given, in_target)


def _right_rule(finding: Finding, update: str) -> tuple[Rule | None, list[str]]:
    """The rule that the table should follow, and the known mistakes of the one that it does."""
    gamma, alpha = finding.setting("gamma"), finding.setting("alpha")
    constant: dict[str, Any] = {"schedule": "nothing", "alphas": (alpha, alpha)}
    epsilons = [values for _, values in finding.experience.epsilons]
    epsilon = getattr(finding.given, "epsilon", None) or next(iter(epsilons), None)
    if update == "mean" and update not in finding.updates and epsilon is None:
        return None, []
    if not finding.updates:
        if gamma is None or (alpha is None and update not in VISITS):
            return None, []
        rule = Rule(update, gamma, "mean", epsilon=epsilon)
        return (replace(rule, **constant) if alpha else rule), []

    mistakes = []
    best = next((r for r in finding.replays if r.rule.update == update in finding.updates), None)
    rule = best.rule if best else replace(finding.replays[0].rule, update=update, epsilon=epsilon)
    is_exact = finding.replays[0].share == 1
    if not best and is_exact:
        mistakes.append(wording.OTHER_UPDATES[finding.updates[0]])
    if rule.schedule == "mean" and update not in VISITS:
        return (replace(rule, **constant) if alpha else None), mistakes

    is_passed = getattr(finding.given, "gamma", None) or "gamma" in finding.loop.parameters
    others = [] if finding.given else finding.loop.settings["gamma"].values()
    if gamma and is_passed and not any(_is_close(rule.gamma, g) for g in [gamma, *others]):
        mistakes += [wording.NO_DISCOUNT] if is_exact and _is_close(rule.gamma, 1) else []
        rule = replace(rule, gamma=gamma)
    if rule.schedule == "mean":
        return rule, mistakes
    if alpha and finding.given and finding.given.alpha:
        least = alpha if rule.schedule == "nothing" else 0.45 * alpha
        if not 0.999 * least <= rule.first_alpha <= 1.001 * alpha:
            rule = replace(rule, **constant)
    elif alpha and _is_close(rule.first_alpha, rule.gamma) and rule.schedule == "nothing":
        if not any(_is_close(rule.gamma, v) for v in finding.loop.settings["alpha"].values()):
            rule = replace(rule, **constant)  # It has gamma in the place of alpha.
    elif update in VISITS and not alpha and (finding.given or rule.schedule == "visits"):
        rule = replace(rule, schedule="mean")
    return rule, mistakes


def _wrong_number(finding: Finding, replay: Replay) -> tuple[str, list[str]]:
    """The first change that the rule does not give, with its arithmetic; and mistakes at ends."""
    experience, history = finding.experience, finding.experience.history
    ended, cut, early = (experience.each(name) for name in ("ended", "cut", "early"))
    wrong, start = replay.wrong.copy(), history.first_values
    if len(start) and start.all() and not (ended & ~early).any():
        wrong |= ended & replay.bootstrapped  # No terminal state's values can be 0.
    shown = np.flatnonzero(wrong & ~np.isnan(replay.expected))
    if not len(shown):
        return _stray_change(experience, replay), []

    mistakes = []
    if replay.share == 1 and replay.rule.update not in VISITS:
        at_ends, at_cuts = wrong & ended, wrong & cut
        if at_ends.any() and all(_looks_ahead(replay, t, start) for t in np.flatnonzero(at_ends)):
            mistakes.append(wording.PAST_END)
        if at_cuts.any() and replay.stopped[at_cuts].all():
            mistakes.append(wording.CUT_ENDS)
    # A difference in the sixth digit is a poor example.
    errors = abs(replay.new - replay.expected)[shown] > 1e-3 * abs(replay.expected[shown])
    return _working(experience, replay, int(shown[errors.argmax()])), mistakes


def _looks_ahead(replay: Replay, t: Any, first_values: Floats) -> bool:
    """Whether a wrong target after an end added the next state's value, or an initial value."""
    alpha = np.broadcast_to(replay.rule.alphas[1], len(replay.old))[t]
    added = (replay.new[t] - replay.expected[t]) / alpha / replay.rule.gamma
    return bool(replay.bootstrapped[t] or np.isclose(first_values, added, rtol=1e-4).any())


def _stray_change(experience: Experience, replay: Replay) -> str:
    """The first change to an entry that no step had led to."""
    if replay.rule.update in VISITS and replay.rule.schedule == "mean" and replay.share == 1:
        return ""
    times, entries, old, new = experience.history.changes
    size = len(experience.history.values) + 1
    is_stray = ~np.isin(times * size + entries, experience.due * size + experience.entries)
    is_stray &= np.isin(times - 1, experience.times[experience.entries >= 0]) & ~np.isnan(old)
    is_stray &= ~(
        (new == 0) & np.isin(times, experience.episode_ends)
    )  # Clearing a terminal state.
    if experience.layout.is_inferred or not is_stray.any():
        return ""
    first = int(is_stray.argmax())
    t = int(np.searchsorted(experience.times, times[first] - 1))
    return (
        f"{_describe_step(experience, t)}. Then {_entry_name(experience, entries[first])} changed "
        f"from {number(old[first])} to {number(new[first])}, though that step was not taken there."
    )


def _working(experience: Experience, replay: Replay, t: int) -> str:
    rule, name = replay.rule, _entry_name(experience, experience.entries[t])
    rewards, old = experience.rewards[rule.reading], operand(replay.old[t])
    terms = [rewards[t]] if experience.steps[t].ended else [rewards[t], replay.ahead[t]]
    if rule.update in VISITS:
        terms = list(rewards[t : t + experience.episode_ends[t] - experience.times[t]])
    gamma = number(rule.gamma)
    factors = ["", f"{gamma} × ", *(f"{gamma}^{k} × " for k in range(2, _MOST_TERMS))]
    shown = [factor + operand(term) for factor, term in zip(factors, terms, strict=False)]
    target = " + ".join(shown + ["..."] * (len(terms) > _MOST_TERMS))

    with np.errstate(all="ignore"):
        whole = replay.ahead[t] if rule.update in VISITS else terms[0] + rule.gamma * sum(terms[1:])
        alpha = (replay.expected[t] - replay.old[t]) / (whole - replay.old[t])
    same = (experience.entries == experience.entries[t]) & (
        experience.episodes == experience.episodes[t]
    )
    working = f"{name} = {old} + {number(alpha)} × ({target} − {old})"
    if np.isnan(alpha) or (rule.update == "every" and same.sum() > 1):
        working = f"the return {target} is the latest of those that give {name}"
    return (
        f"{_describe_step(experience, t)}.\nIt set {name} to {number(replay.new[t])}, but:\n"
        f"    {working} = {number(replay.expected[t])}"
    )


def _describe_step(experience: Experience, t: int) -> str:
    step = experience.steps[t]
    episode = int(experience.first[: t + 1].sum())
    place = int((experience.episodes[: t + 1] == step.episode).sum())
    result = "ended the episode" if step.ended else f"led to state {_text(step.next_state)}"
    if step.cut:
        result += ", where a step limit cut the episode"
    return (
        f"In episode {episode:,}, step {place}, action {_text(step.action)} in state "
        f"{_text(step.state)} paid {number(step.reward)} and {result}"
    )


def _text(key: Key) -> str:
    return repr(key[0] if len(key) == 1 else key)


def _entry_name(experience: Experience, entry: Any) -> str:
    key = ", ".join(map(repr, experience.history.key(int(entry))))
    return f"{'Q' if experience.is_q else 'V'}[{key}]"


def _other_table(experience: Experience, results: Sequence[History]) -> str:
    """What shows that a function gave back a table other than the one that it trained."""
    history, entries = experience.history, np.unique(experience.entries[experience.entries >= 0])
    differences = []
    for result in results:
        places = np.array([result.entry(history.key(entry)) for entry in entries])
        trained, values = history.at(entries, np.array(result.until)), result.values
        is_policy = (values >= 0).all() and np.isclose(
            values.sum() * experience.rows.shape[1], len(values)
        )
        if (places >= 0).mean() < 0.5 or is_policy:
            continue
        differs = (
            (places >= 0) & ~np.isclose(values[places], trained, rtol=1e-5) & ~np.isnan(trained)
        )
        if not differs.any():
            return ""
        i = differs.argmax()
        differences.append(
            f"But the table that it gives back has {_entry_name(experience, entries[i])} = "
            f"{number(values[places[i]])}, where the one that it trained has {number(trained[i])}."
        )
    return next(iter(differences), "")


def _describe_alpha(rule: Rule) -> str:
    alpha = number(rule.first_alpha, 4 if rule.schedule == "nothing" else 2)
    return {
        "mean": "sample means",
        "nothing": f"α = {alpha}",
        "time": f"α falling from {alpha}",
        "visits": f"α falling from {alpha} with the visits",
    }[rule.schedule]


def _notes(finding: Finding, replay: Replay) -> Iterator[str]:
    experience, rule = finding.experience, replay.rule
    ended, cut, one_flag = (experience.each(name) for name in ("ended", "cut", "one_flag"))
    if (ended & experience.last & replay.bootstrapped).any():
        yield wording.RELIES_ON_ZERO
    if (cut & ~experience.last).any():
        yield "It steps on after truncated = True, so a step limit does not stop its episodes."
    if rule.update in VISITS and len(finding.updates) > 1:
        yield "No episode came back to a state, so first visits were not told from later ones."
    if rule.update not in VISITS and not (ended.any() and (cut.any() or one_flag.any())):
        yield f"No episode was {'cut' if ended.any() else 'ended'}, so that was not tested."
    if rule.reading:
        yield "It changes the reward before it learns from it."
    used = {"gamma": rule.gamma, "alpha": rule.first_alpha if rule.schedule == "nothing" else None}
    for setting, value in used.items():
        variables = {} if getattr(finding.given, setting, None) else finding.loop.settings[setting]
        if value and variables and not any(_is_close(value, v) for v in variables.values()):
            name, held = list(variables.items())[-1]
            yield f"Its variable {name} is {number(held)}, but it uses {number(value, 4)}."


def _is_close(found: float, wanted: float) -> bool:
    return abs(found - wanted) <= 5e-4 * wanted
