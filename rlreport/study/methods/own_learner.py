"""Run a user's learner on a recording environment, and return what ours return."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from rlreport import usercode
from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats
from rlreport.study.methods.account import Account, StopLearning
from rlreport.study.methods.curve import Curve
from rlreport.study.methods.environments import RecordedEnv, RecordedModel
from rlreport.study.records import Kind
from rlreport.support import seeding
from rlreport.support.timing import timed
from rlreport.usercode.parameters import Parameters
from rlreport.usercode.tables import Tables, given_policy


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
) -> SimpleNamespace:
    """A result like `learning.Run`, and its seconds. `world` is a model or an environment.

    For a function that does not yield, the tables of its checkpoints hold only the last.
    """
    unit = "episodes" if settings["episodes"] else "steps"
    stop_at_budget = parameters.yields and unit not in parameters.names
    account = Account(seed, max_steps, unit, checkpoints, stop_at_budget)
    env = RecordedModel(world, account) if isinstance(world, MDP) else RecordedEnv(world, account)

    def seed_exploration() -> None:
        """Done again as training begins, or an `np.random.seed(0)` would make all runs alike."""
        env.action_space.seed(account.seed_for(0, 1))
        seeding.seed_globals(account.seed_for(0, 3))

    seed_exploration()
    account.at_first_reset = seed_exploration
    tables = Tables(function, env, "q" if kind == "control" else None)
    curve = Curve(env, account, tables, parameters.yields, settings.get("policy"), exact_q, history)
    account.at_checkpoint = curve.note_midway
    call = parameters.bind(function, env, _arguments(parameters, settings, env, max_steps), seed)

    def learn() -> None:
        with suppress(StopLearning):
            for _ in tables.follow(call):
                if tables.count == 1:
                    tables.latest()  # A table of the wrong shape is refused at once.

    with usercode.watching(lambda: account.steps):
        seconds = timed(learn)[1]
    if curve.error:
        raise curve.error
    if not account.steps:
        raise InputError(
            "the function never called env.step on the environment that it was handed; if it "
            'plans, say kind = "planner"'
        )
    if unit == "episodes":
        account.leave_episode()
    result = curve.finish(len(checkpoints))
    result.seconds = seconds
    return result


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
