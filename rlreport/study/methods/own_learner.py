"""Run a user's learner on a recording environment, and return what ours return."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rlreport import dp, usercode
from rlreport.errors import InputError
from rlreport.learning.recording import Recorder
from rlreport.learning.results import Checkpoints, Prediction, Run, checkpoints_of
from rlreport.mdp import MDP, Bools, Floats, Ints
from rlreport.mdp.tables import read_table
from rlreport.study.methods import readings
from rlreport.study.methods.recorded import Account, RecordedEnv, RecordedModel, StopLearning
from rlreport.study.records import Kind
from rlreport.support import seeding
from rlreport.support.timing import timed
from rlreport.usercode import variables
from rlreport.usercode.bytecode import is_users_code
from rlreport.usercode.parameters import Parameters
from rlreport.usercode.tables import Tables, given_policy, values_of


class _Snapshot(NamedTuple):
    """A learner at one checkpoint.

    Attributes:
        totals: Its episodes, its steps, and the steps and the rewards of its finished episodes.
        table: Its Q or V. `None` if it could not be seen.
        given: Which entries the table has.
        visits: How often it had taken each action. Kept only if a table of Q is square.
    """

    totals: tuple[int, int, int, float]
    table: Floats | None
    given: Bools | None
    visits: Ints | None


class _Variables:
    """Copies of the tables among the variables of a function that shows its own only at the end."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._copies: list[tuple[variables.Variable, list[tuple[Floats, Bools]]]] | None = None

    def copy(self) -> None:
        """Take a checkpoint. It must be called from inside the user's function."""
        if self._copies is None:
            frames = variables.callers(inspect.currentframe())
            found = variables.variables([f for f in frames if is_users_code(f.f_code)])
            self._copies = [(one, []) for one in found if variables.may_be_table(one.get())]
        kept = []
        for variable, copies in self._copies:
            with suppress(InputError):
                copies.append(read_table(self._env, variable.get()))
                kept.append((variable, copies))
        self._copies = kept

    def history_of(self, returned: Floats, visits: Ints) -> list[tuple[Floats, Bools]]:
        """The copies of the variable that ends as the `returned` table, if one was learned."""
        self.copy()
        for _, (*copies, (last, _)) in self._copies or []:
            if copies and np.array_equal(last, returned):
                # One that stood still, and then changed nearly everywhere, was filled at the end.
                stood_still = len(copies) > 1 and np.array_equal(copies[0][0], copies[-1][0])
                changed = (copies[-1][0] != last).reshape(len(last), -1) & (visits > 0)
                if not (stood_still and 2 * changed.sum() > np.count_nonzero(visits)):
                    return copies
        return []


def run(
    function: Callable[..., Any],
    parameters: Parameters,
    kind: Kind,
    world: Any,
    settings: dict[str, Any],
    *,
    seed: int,
    max_steps: int,
    checkpoints: Sequence[int],
    history: bool = False,
    exact_q: Floats | None = None,
) -> Prediction:
    """Train a user's function on `world`, a model or an environment. In control, return a `Run`.

    If its table cannot be seen while it trains, the checkpoints have the last table alone.
    """
    unit = "episodes" if settings["episodes"] else "steps"
    stop_at_budget = parameters.yields and unit not in parameters.names
    account = Account(seed, max_steps, unit, checkpoints, stop_at_budget)
    env = RecordedModel(world, account) if isinstance(world, MDP) else RecordedEnv(world, account)
    tables = Tables(function, env, "q" if kind == "control" else None)
    snapshots: list[_Snapshot] = []
    live = None if parameters.yields else _Variables(env)
    errors: list[InputError] = []

    def seed_exploration() -> None:
        """Done again as training begins, or an `np.random.seed(0)` would make all runs alike."""
        env.action_space.seed(account.seed_for(0, 1))
        seeding.seed_globals(account.seed_for(0, 3))

    def at_checkpoint() -> None:
        """It is called inside the user's function, which might catch an ordinary error."""
        try:
            if live:
                live.copy()
            snapshots.append(_snapshot(env, account, tables, parameters.yields))
        except InputError as error:
            errors.append(error)
            raise StopLearning from None

    def learn() -> None:
        with suppress(StopLearning):
            for _ in tables.follow(call):
                if tables.count == 1:
                    tables.latest()  # A table of the wrong shape is refused at once.

    seed_exploration()
    account.at_first_reset, account.at_checkpoint = seed_exploration, at_checkpoint
    call = parameters.bind(function, env, _arguments(parameters, settings, env, max_steps), seed)
    with usercode.watching(lambda: account.steps):
        seconds = timed(learn)[1]
    if errors:
        raise errors[0]
    if not account.steps:
        raise InputError(
            "the function never called env.step on the environment that it was handed; if it "
            'plans, say kind = "planner"'
        )
    if unit == "episodes":
        account.leave_episode()

    # A function that stopped early keeps its last table at the later checkpoints.
    last = _snapshot(env, account, tables, parameters.yields, is_last=True)
    visits, tries = _counts(env, account)
    if live and snapshots:
        for k, (seen, given) in enumerate(live.history_of(tables.latest(), visits)):
            snapshots[k] = snapshots[k]._replace(table=_masked(seen, env), given=given)
    later = last._replace(table=None) if snapshots and snapshots[-1].table is None else last
    snapshots += [*[later] * (len(checkpoints) - len(snapshots) - 1), last]
    policies = None
    if kind == "control":
        try:
            snapshots, policies = _greedy_policies(
                snapshots, env, account, tables.result, tries, settings["gamma"]
            )
        except InputError as error:
            raise tables.fault(str(error)) from None
    policy = settings.get("policy")
    points = _record(snapshots, policies, policy, env, exact_q, history)

    table = snapshots[-1].table
    assert table is not None
    shared: dict[str, Any] = {
        "values": values_of(table, policy),
        "q": table if table.ndim == 2 else np.full(visits.shape, np.nan),
        "steps": account.steps,
        "episodes": account.episodes,
        "cut": account.cut / max(account.episodes, 1),
        "visits": visits,
        "effective_samples": None,
        "checkpoints": points,
        "seconds": seconds,
    }
    return Prediction(**shared) if policies is None else Run(**shared, policy=policies[-1])


def _arguments(
    parameters: Parameters, settings: dict[str, Any], env: Any, max_steps: int
) -> dict[str, Any]:
    """The settings as the function gets them. It keeps its own step limit if that is tighter."""
    arguments = dict(settings)
    for name in ("policy", "behaviour"):
        if arguments.get(name) is not None:
            arguments[name] = given_policy(arguments[name], env, by_state=False)
    if "max_steps" in parameters.names and "max_steps" not in settings:
        own = parameters.defaults["max_steps"]
        arguments["max_steps"] = min(own, max_steps) if isinstance(own, int) else max_steps
    return arguments


def _snapshot(
    env: Any, account: Account, tables: Tables, yields: bool, is_last: bool = False
) -> _Snapshot:
    """The learner as it stands. Before its first yield, its table counts as all zeros."""
    table = given = None
    shape = env.available.shape
    if tables.count or is_last:
        table, given = tables.latest_entries()
    elif yields:
        table, given = np.zeros(shape), np.ones(shape, bool)
    table = None if table is None else _masked(table, env)
    totals = account.episodes, account.steps, account.lengths, account.earned
    visits = _counts(env, account)[0].copy() if shape[0] == shape[1] else None
    return _Snapshot(totals, table, given, visits)


def _masked(table: Floats, env: Any) -> Floats:
    """The table, with `-inf` for the actions that are known not to be available."""
    return np.where(env.available, table, -np.inf) if table.ndim == 2 else table


def _counts(env: Any, account: Account) -> Ints:
    """`Account.count_pairs` as two tables `[s, a]`. States that look alike share their counts."""
    counts = account.count_pairs(env.available.size).reshape(2, *env.available.shape)
    if not isinstance(env, RecordedModel) or (shown := env.model.observation) is None:
        return counts
    pooled = np.zeros((2, env.model.n_observations, env.nA), counts.dtype)
    for total, part in zip(pooled, counts, strict=True):
        np.add.at(total, shown, part)
    return pooled[:, shown]


def _greedy_policies(
    snapshots: list[_Snapshot], env: Any, account: Account, result: Any, tries: Ints, gamma: float
) -> tuple[list[_Snapshot], Ints]:
    """The snapshots with their tables as the learner meant them, and the policy of each table."""
    shown: list[Any] = [one for one in snapshots if one.table is not None]
    if shown[-1].visits is not None and env.available.all():
        first = result[0] if isinstance(result, tuple) else result
        is_by_state = isinstance(first, Mapping) and not any(map(np.isscalar, first.values()))
        model = getattr(env, "model", None)
        backup = partial(dp.action_values, model, gamma=gamma) if model else None
        history = [one.table for one in shown], [one.visits for one in shown]
        if readings.is_transposed(*history, is_by_state, backup):
            shown = [one._replace(table=one.table.T, given=one.given.T) for one in shown]
    ignores_gaps = readings.ignores_gaps(shown[-1].table, shown[-1].given, env.available, tries)

    # Ties go to the action that comes first in an order drawn for each observation.
    draws = np.random.default_rng(account.seed_for(0, 2))
    order = draws.random(env.available.shape)
    if isinstance(env, RecordedModel) and env.model.observation is not None:
        order = draws.random((env.model.n_observations, env.nA))[env.model.observation]
    policies = []
    for one in shown:
        table = one.table
        if ignores_gaps:
            table = np.where(one.given | ~one.given.any(axis=1, keepdims=True), table, -np.inf)
        policies.append(np.where(table == table.max(axis=1)[:, None], order, -1).argmax(axis=1))
    return snapshots[: -len(shown)] + shown, np.array(policies, np.int32)


def _record(
    snapshots: list[_Snapshot],
    policies: Ints | None,
    policy: Any,
    env: Any,
    exact_q: Floats | None,
    history: bool,
) -> Checkpoints:
    """The snapshots, put through the recorder that takes the checkpoints of our own learners."""
    shape, last = env.available.shape, snapshots[-1].table
    assert last is not None
    states = env.model.reachable if isinstance(env, RecordedModel) else np.ones(shape[0], bool)
    exact = np.empty((0, shape[1]))
    if exact_q is not None and last.ndim == 2:
        exact = np.where(np.isfinite(last), exact_q, -np.inf)[states]
    recorder = Recorder(
        np.arange(len(snapshots)),
        Q=np.full(shape, np.nan),
        V=np.full(shape[0], np.nan),
        pi=np.zeros(shape[0], np.uint32),
        ties=np.zeros(0, np.int64),  # These three break ties, which `policies` has done.
        choices=np.zeros((0, 0), np.uint32),
        n_choices=np.zeros(0, np.uint32),
        predicts=policies is None,
        follows_pi=True,
        history=history,
        rows=np.flatnonzero(states).astype(np.uint32),
        exact=exact,
    )
    hidden = sum(one.table is None for one in snapshots)
    for k, one in enumerate(snapshots):
        if one.table is not None:
            recorder.Q[:] = one.table.reshape(shape[0], -1)
            recorder.before[np.isinf(recorder.Q) | np.isinf(recorder.before)] = np.nan
            if policies is None:
                recorder.V[:] = values_of(one.table, policy)
            else:
                recorder.pi[:] = policies[k - hidden]
        recorder.record(k, *one.totals)
    recorder.marks["q_change"][: hidden + 1] = np.nan  # The table before the first is not known.
    points = checkpoints_of(recorder)
    kept = {name: getattr(points, name) for name in ("policies", "values", "q")}
    return replace(points, **{name: t[hidden:] for name, t in kept.items() if t is not None})
