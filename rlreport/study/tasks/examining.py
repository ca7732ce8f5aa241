"""Find out what a task is: its model if it has one, its limit, and whether it repeats itself.

All of it runs inside `UserCode`, and in a helper process if the code is a user's.
"""

import inspect
import secrets
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rlreport import dp, envs, usercode
from rlreport.envs.gym.making import Binned
from rlreport.envs.gym.sampling import walk
from rlreport.envs.gym.spaces import Finite, layers, seed_spaces
from rlreport.errors import InputError, ModelUnavailableError
from rlreport.mdp import MDP, Floats
from rlreport.study.tasks import sources
from rlreport.study.tasks.environment import Environment
from rlreport.study.tasks.model_files import state_name
from rlreport.support import seeding
from rlreport.support.files import digest
from rlreport.support.validation import suggest

_WALK_STEPS = 1000

_TABLES_DIFFER = "two copies of the environment have different tables"
_WALKS_DIFFER = "two copies of the environment behave differently from the same seed"


@dataclass(frozen=True)
class Facts:
    """What is known of a task before any run.

    Attributes:
        source: Where it comes from, in words.
        n_states: The number of states.
        n_actions: The number of actions.
        model: The exact model, if there is one.
        cut_at: The step at which a Gymnasium environment cuts its own episodes.
        limit_is_success: Whether the aim is to last until the limit.
        no_model: Why there is no exact model.
        behaviour: With no exact model, a hash of a seeded walk and of any approximate model.
        approximate_model: The model that the study asks planners to use.
        planned_on: That model, in words.
        bins: As in `records.Task`.
    """

    source: str
    n_states: int
    n_actions: int
    model: MDP | None = None
    cut_at: int | None = None
    limit_is_success: bool = False
    no_model: str = ""
    behaviour: str = ""
    approximate_model: MDP | None = None
    planned_on: str = ""
    bins: list[dict[str, Any]] = field(default_factory=list)


def examine(keys: Environment) -> Facts:
    """The facts of the task with these keys. One that cannot be repeated is refused."""
    first_map = replace(keys, map_seed=0) if keys.map_seed == "run" else keys
    with _fresh_modules():
        made = sources.make(first_map)
        source = sources.describe(keys, made)
        if keys.endless:
            source += ", with no episode ever ending"
        if isinstance(made, MDP):
            facts = Facts(source, made.n_states, made.n_actions, made.with_plain_names())
        else:
            facts = _of_environment(made, source, keys)

    if facts.model is None:
        if keys.endless or keys.start is not None:
            raise InputError(f"endless and start need a model, but {facts.no_model}")
        return _without_model(facts, keys)
    if sources.runs_users_code(keys):
        known = made.digest if isinstance(made, MDP) else None
        _repeatable(lambda: _model_of(sources.make(keys)).digest, _TABLES_DIFFER, known)
    return replace(facts, model=adjusted(facts.model, keys))


def new_environment(keys: Environment, seed: int) -> Any:
    """The same environment for every seed, with its spaces and the global generators seeded."""
    seeding.seed_globals(0)
    env = sources.make(keys)
    # Each gets a stream of its own, which is not the one that `reset(seed=seed)` starts.
    seeds = np.random.default_rng([seed, 2])
    seed_spaces(env, int(seeds.integers(2**62)))
    env.unwrapped.np_random = seeds.spawn(1)[0]  # For a `reset` that does not pass its seed on.
    seeding.seed_globals(seed)
    return env


def adjusted(model: MDP, keys: Environment) -> MDP:
    """The model with the study's `start` and `endless`."""
    if keys.start is not None:
        if isinstance(keys.start, str) or keys.table:
            if (name := state_name(str(keys.start))) not in model.states:
                names = map(str, model.states[:20])
                raise InputError(f"unknown start {keys.start!r}; {suggest(keys.start, names)}")
            start = model.states.index(name)
        elif not 0 <= (start := keys.start) < model.n_states:
            raise InputError(f"start is {start}, but states run from 0 to {model.n_states - 1}")
        model = replace(model, start=(np.arange(model.n_states) == start).astype(float))
    return model.endless() if keys.endless else model


def _fresh_modules() -> usercode.UserCode:
    """A block that shares no module of the user's with the one before, just as runs share none."""
    return usercode.UserCode(usercode.current().folder)


def _of_environment(env: Any, source: str, keys: Environment) -> Facts:
    finite = Finite(env)
    facts = Facts(source, finite.n_states, finite.n_actions)
    bins = env.quantities if isinstance(env, Binned) else []
    facts = replace(facts, limit_is_success=finite.limit_is_success, bins=bins)
    if keys.model:
        return replace(facts, no_model="the study asks for an approximate model")
    try:
        model = envs.from_gymnasium(env).with_plain_names()
    except ModelUnavailableError as reason:
        return replace(facts, no_model=str(reason))
    return replace(facts, n_states=model.n_states, model=model, cut_at=model.max_steps)


def _without_model(facts: Facts, keys: Environment) -> Facts:
    behaviour = _repeatable(lambda: _walk(new_environment(keys, 0)), _WALKS_DIFFER)
    with _fresh_modules():
        facts = replace(
            facts, behaviour=behaviour, cut_at=envs.step_limit(new_environment(keys, 0))
        )
    if not keys.model:
        return facts
    with _fresh_modules():
        model, planned_on = _approximate_model(keys)
    if sources.runs_users_code(keys) and keys.model != "sampled":
        _repeatable(lambda: _approximate_model(keys)[0].digest, _TABLES_DIFFER, model.digest)
    if model.n_states < facts.n_states or model.n_actions != facts.n_actions:
        raise InputError(
            f"the model has {model.n_states:,} states and {model.n_actions:,} actions, but the "
            f"environment has {facts.n_states:,} and {facts.n_actions:,}"
        )
    behaviour = digest(behaviour, model.digest)
    return replace(facts, behaviour=behaviour, approximate_model=model, planned_on=planned_on)


def _plan(model: MDP) -> Floats:
    """What steers the sampling. All of a task's planners share its model, whatever their gamma."""
    return dp.solve(model, gamma=0.99).q


def _approximate_model(keys: Environment) -> tuple[MDP, str]:
    if keys.model == "sampled":
        steps, seed = keys.model_steps, keys.model_seed
        model = envs.sample_model(new_environment(keys, seed), steps, seed, _plan)
        words = f"a model estimated from {steps:,} sampled steps"
    elif keys.model == "approximate":
        model = envs.from_gymnasium(new_environment(keys, 0), audit=False)
        words = "the environment's approximate table"
    else:
        options = keys.options if keys.function else keys.given("bins", "low", "high")
        model = _model_of(sources.called(keys.model, options))
        words = f"the approximate model from {Path(keys.model).name}"
    return model.with_plain_names(), words


def _model_of(made: Any) -> MDP:
    return made if isinstance(made, MDP) else envs.from_gymnasium(made, audit=False)


def _walk(env: Any) -> str:
    """A hash of a seeded random walk."""
    env.reset(seed=0)
    try:
        return digest(list(islice(walk(env, Finite(env), 0, _WALK_STEPS, {}), _WALK_STEPS)))
    except InputError as error:
        method = "reset" if str(error).startswith("reset") else "step"
        codes = [getattr(getattr(layer, method), "__code__", None) for layer in layers(env)]
        where = usercode.place([(code.co_filename, code.co_firstlineno) for code in codes if code])
        raise InputError(f"{error} (see {method}{where})" if where else str(error)) from None


def _repeatable(measure: Callable[[], str], fault: str, first: str | None = None) -> str:
    """What `measure` gives from a fresh start, as it did at `first`. If that varies, say why."""
    unseeded: list[str] = []

    def note_and_draw(bits: int) -> int:
        stack = traceback.walk_stack(inspect.currentframe())
        unseeded.append(usercode.place([(f.f_code.co_filename, n) for f, n in stack][::-1]))
        return secrets.randbits(bits)

    if first is None:
        with _fresh_modules():
            first = measure()
    with _fresh_modules(), seeding.entropy_from(note_and_draw):
        if measure() == first:
            return first

    if places := list(filter(None, unseeded)):
        cause = (
            f"A random generator with no seed is used{places[0]}. Give it a seed, or draw from "
            "self.np_random in reset and step"
        )
    else:
        cause = (
            "It must not depend on the clock, on os.urandom or secrets, on the addresses of "
            "objects, or on a file that it changes; draw from self.np_random"
        )
    raise InputError(f"{fault}, so no result could be repeated. {cause}")
