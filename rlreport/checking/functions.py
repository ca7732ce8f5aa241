"""Check a function or an agent class, by calling it on the check's own tasks."""

import io
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from numpy.typing import NDArray

from rlreport import usercode
from rlreport.checking import learners, planners, tasks
from rlreport.checking.calling import Candidate, MisuseError, items_of
from rlreport.checking.history import History
from rlreport.checking.rules import VISITS
from rlreport.checking.verdicts import (
    STANDARDS,
    Request,
    Standard,
    Verdict,
    not_checked,
    strictly,
    verdict,
)
from rlreport.checking.watching import SeenEnough, Watcher, is_named
from rlreport.errors import InputError
from rlreport.mdp.policy import chances
from rlreport.support import seeding
from rlreport.usercode.tables import given_policy
from rlreport.usercode.variables import Variable, may_be_table

GAMMA, ALPHA, EPSILON, EPISODES = 0.9, 0.4, 0.2, 1_000

Task = Callable[[], Any] | None

NO_TABLE = "No array or dict changed as a table of values does. Call the table Q, or V."
NEVER_STEPS = "It never called step on an environment."


def check(
    function: Callable[..., Any],
    method: str | None = None,
    *,
    visits: str | None = None,
    names: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    strict: bool = False,
) -> Verdict:
    """Run a function or an agent class on small tasks, and say whether it is a given method.

    The code runs in this process, with no time limit and with its prints hidden.

    Args:
        function: A function that takes an environment and its settings, or an agent class.
        method: `mc_control`, `mc_prediction`, `td_prediction`, `sarsa`, `expected_sarsa`,
            `q_learning`, `value_iteration`, `policy_iteration` or `policy_evaluation`. With none,
            the verdict says which method it is.
        visits: For Monte Carlo, `"first"` (the default) or `"every"`.
        names: The function's own names for settings, such as `{"alpha": "rate"}`.
        settings: Values for its other parameters, such as `{"verbose": False}`.
        strict: Whether a note fails too.

    Returns:
        The verdict, which is true if the code passed.

    Raises:
        InputError: The method is unknown, or a parameter of the function has no value.

    Examples:
        >>> import rlreport
        >>> from rlreport import td
        >>> rlreport.check(td.q_learning, "q_learning")
        This is Q-learning, with α = 0.4, γ = 0.9, and ε = 0.2.
        >>> print(rlreport.check(td.sarsa, "q_learning").message.splitlines()[-1])
        Known mistake: the target uses the action taken next, which is SARSA.
    """
    request = Request((method,) if method else (), visits, names or {}, settings or {}, strict)
    if not callable(function):
        raise MisuseError(f"give the function itself, not {function!r}")
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return strictly(check_function(function, request.standards[0], request), strict)


def check_function(
    function: Any, standard: Standard | None, request: Request, task: Task = None
) -> Verdict:
    """The verdict on a function or class. With no `standard`, it says which method that is.

    `task` makes an environment for a learner, in place of the check's own.
    """
    candidate = Candidate(function, request)
    evaluates = standard.evaluates if standard else candidate.needs("policy")
    # It may expect a policy as probabilities or as actions, and must be right for one of them.
    policies = [tasks.mixed_policy(), tasks.fixed_policy()] if evaluates else [None]
    verdicts = []
    for policy in policies:
        try:
            with seeding.seeded(0), usercode.explained():
                verdicts.append(_examine(candidate, standard, policy, task))
        except InputError as error:
            verdicts.append(not_checked(f"It could not be run: {error}"))
        if verdicts[-1].passed:
            return verdicts[-1]
    if name := candidate.unknown:
        raise MisuseError(
            f"the check has no value for {name!r}; give one with `--set {name}=VALUE`, or say "
            f"which setting it is with `--name SETTING={name}`"
        )
    return max(verdicts, key=lambda found: found.checked)


def _examine(
    candidate: Candidate, standard: Standard | None, policy: NDArray[Any] | None, task: Task = None
) -> Verdict:
    if standard and standard.plans:
        if policy is not None and candidate.gets("policy", {"policy": True}) is None:
            raise InputError("it has no parameter for the policy; call it policy")
        return planners.Exam(candidate, policy).verdict(standard)
    training = _Training(candidate, standard, policy, task, decay=0.999)
    # A decay may be a factor or an amount. If epsilon is soon gone, it was an amount.
    if candidate.needs("decay") and training.epsilon_vanished():
        training = _Training(candidate, standard, policy, task, decay=0.0001)
    if standard is None and not training.watcher.steps and not training.error:
        planner = STANDARDS["value_iteration" if policy is None else "policy_evaluation"]
        return _examine(candidate, planner, policy)
    return training.verdict()


class _Training:
    """One watched call of a learner."""

    def __init__(
        self, candidate: Candidate, standard: Standard | None, policy: Any, task: Task, decay: float
    ) -> None:
        self._standard = standard
        is_mc = bool(standard and standard.update in VISITS)
        self.watcher = Watcher(cuts=not is_mc, enough=8 * EPISODES)
        inner = task() if task else tasks.environment(tasks.tangle())
        env = tasks.CheckEnv(inner, self.watcher, candidate.one_flag)
        offered = _settings(candidate, standard.update if standard and is_mc else None, decay)
        given = [candidate.gets(name, offered) for name in ("gamma", "alpha", "epsilon")]
        self._given = learners.Given(*given)
        if policy is not None and candidate.gets("policy", {"policy": True}):
            offered["policy"] = given_policy(policy, env, by_state=False)
            self._given = self._given._replace(policy=chances(policy, tasks.N_ACTIONS))

        self.error: InputError | None = None
        self._results: list[History] = []
        try:
            with usercode.explained():
                for result in candidate.results(env, offered):
                    if not self._results and len(self.watcher.steps) > 500:
                        self._keep(result)
        except SeenEnough:
            if len(self.watcher.steps) < 500:
                raise
        except InputError as error:
            self.error = error
        if not self.error or self._has_trained():
            self.watcher.look()

    def epsilon_vanished(self) -> bool:
        """Whether a variable for epsilon was near 0 at the last step."""
        return any(
            min(step.epsilons.values(), default=1) < 0.02 for step in self.watcher.steps[-1:]
        )

    def verdict(self) -> Verdict:
        """The verdict on what was seen. An error matters little once the training is over."""
        watcher, standard = self.watcher, self._standard
        found = learners.findings(watcher.histories, watcher.steps, self._given)
        if not any(finding.updates for finding in found) and not watcher.hurried:
            at_end = [result.as_one_change() for result in self._results]
            found = [
                f for f in learners.findings(at_end, watcher.steps, self._given) if f.updates
            ] or found
        result = not_checked(NO_TABLE if watcher.steps else NEVER_STEPS)
        tables = [h.names[0] for h in watcher.histories if is_named(h) and not h.has_changed]
        if standard and tables and self._given.gamma and len(watcher.steps) > 500 and not found:
            never = f"After {len(watcher.steps):,} steps, no value in {tables[0]} has changed."
            result = verdict(False, [f"This is not {standard.label}.", never])
        elif found and standard:
            best = max(
                found,
                key=lambda f: (f.is_attempt_at(standard), f.experience.is_q != standard.evaluates),
            )
            result = learners.judge(best, standard, self._results)
        elif found:
            result = learners.identify(found[0])
        if not self.error or (result.checked and not result.passed):
            return result
        if not (result.passed and self._has_trained()):
            raise self.error
        notes = [*result.notes, f"After its training it stopped with {self.error}"]
        return verdict(True, result.message.splitlines()[:1], notes)

    def _has_trained(self) -> bool:
        steps = self.watcher.steps
        return self.watcher.hurried or (bool(steps) and steps[-1].episode >= EPISODES)

    def _keep(self, result: Any) -> None:
        """Copy the tables in a result, to compare them with the one that was trained."""
        self.watcher.look()
        variables = [
            Variable([item], 0, "result") for item in items_of(result) if may_be_table(item)
        ]
        copies = [History(variable, len(self.watcher.steps)) for variable in variables]
        self._results = [copy for copy in copies if copy.is_open and not self.watcher.hurried]


def _settings(candidate: Candidate, visits: str | None, decay: float) -> dict[str, Any]:
    """The settings to offer a learner. Its schedules keep their own defaults."""
    offered: dict[str, Any] = {"gamma": GAMMA, "episodes": EPISODES, "seed": 0}
    offered |= {"epsilon": EPSILON, "first_epsilon": EPSILON, "alpha": ALPHA, "first_alpha": ALPHA}
    needed = {"last_epsilon": 0.1, "last_alpha": 0.1, "decay": decay, "sweeps": EPISODES}
    needed["steps"] = 5 * EPISODES
    offered |= {name: value for name, value in needed.items() if candidate.needs(name)}
    if candidate.gets("episodes", offered) is None:
        offered["steps"] = needed["steps"]
    if isinstance(own := candidate.default("epsilon"), float) and 0.5 < own < 1:
        del offered["epsilon"]  # It may mean the chance of being greedy.
    if visits:
        offered["visits"] = visits
        if candidate.default("alpha") is None:
            del offered["alpha"]
    return offered
