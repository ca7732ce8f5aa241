"""Turn a box, a function that reads like the textbook's pseudo-code, into a public learner."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.learning import budget
from rlreport.learning.recording import MARK, Recorder
from rlreport.learning.results import Prediction, Run, collect
from rlreport.learning.running import run_box
from rlreport.learning.settings import TABLES, checked, is_memory, own_settings, public_signature
from rlreport.learning.simulated import SimulatedWorld
from rlreport.learning.world import World
from rlreport.mdp import MDP, Floats
from rlreport.mdp.arrays import numbers
from rlreport.mdp.policy import chances, read_policy


def learner(label: str) -> Callable[[Callable[..., None]], Any]:
    """Make a learner from a function that plays episodes in `env` and updates its tables.

    The function is handed what its parameters ask for: `env`, the tables `Q`, `V` and `pi` by
    name, and a memory such as `Episode` by annotation. Any other parameter is a setting. One that
    takes a `policy` predicts, and the others control.

    The learner takes an environment, those settings and the keywords that all learners share. It
    has the attributes `label`, `kind` (`"control"` or `"prediction"`) and `box`, the function.

    Examples:
        >>> from rlreport import envs
        >>> from rlreport.learning import best, learner, random_action
        >>> @learner("Q-learning from random moves")
        ... def wander(env, Q, gamma):
        ...     while env.running():
        ...         S, over = env.reset(), False
        ...         while not over:
        ...             A = random_action(env, S)
        ...             S2, R, ended, over = env.step(A)
        ...             Q[S, A] = R if ended else R + gamma * best(Q, S2)
        ...             S = S2
        >>> wander(envs.frozen_lake(["SFG"]), 1.0, episodes=20).values.tolist()
        [99.0, 100.0, 0.0]
    """
    if not isinstance(label, str):
        raise InputError('a learner needs a label: write @learner("My method")')
    return partial(_make_learner, label)


def _make_learner(label: str, function: Callable[..., None]) -> Any:
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    predicts = any(parameter.name == "policy" for parameter in parameters)
    signature = public_signature(function.__name__, parameters, Prediction if predicts else Run)
    defaults = {p.name: p.default for p in signature.parameters.values()}
    prepare = partial(_arguments, parameters, signature)

    def bound(*args: Any, **named: Any) -> dict[str, Any]:
        try:
            return defaults | signature.bind(*args, **named).arguments
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None

    def learn(*args: Any, **named: Any) -> Prediction:
        world, seconds = run_box(function, partial(prepare, bound(*args, **named)))
        return collect(world, seconds)

    def check(*args: Any, **named: Any) -> None:
        """Refuse the arguments that `learn` would refuse, without compiling or running the box."""
        prepare(bound(*args, **named))

    update_wrapper(learn, function)
    kind = "prediction" if predicts else "control"
    vars(learn).update(__signature__=signature, box=function, label=label, kind=kind, check=check)
    return learn


def _arguments(
    parameters: list[inspect.Parameter],
    signature: inspect.Signature,
    given: dict[str, Any],
    **changes: Any,
) -> dict[str, Any]:
    """A new world and all else that the box is handed, for the `given` settings with `changes`."""
    given = given | changes
    values, settings = checked(signature, [p.name for p in own_settings(parameters)], given)
    env = given["env"]
    if isinstance(env, MDP):
        world: World = SimulatedWorld(env, settings)
    else:
        from rlreport.learning.stepped import SteppedWorld

        world = SteppedWorld(env, settings)
    world.start_recording(_recorder(world, given, [parameter.name for parameter in parameters]))
    if "policy" in values:
        policies = _policies(world, env, values["policy"], values.get("behaviour"))
        values, world.policies = values | policies, list(policies.values())
    values |= {"env": world} | {name: getattr(world, name) for name in TABLES}
    return {p.name: p.annotation(world) if is_memory(p) else values[p.name] for p in parameters}


def _recorder(world: World, given: dict[str, Any], names: list[str]) -> Recorder:
    history, shows, states = bool(given["history"]), world.observations(), world.reachable()
    width = world.n_states * (1 + world.n_actions * history) + MARK.itemsize // 8
    unit = "steps" if world.by_steps else "episodes"
    exact = np.empty((0, world.n_actions))
    if given["exact_q"] is not None:
        exact = numbers("exact_q", given["exact_q"])
        shape = world.n_states if shows is None else len(shows), world.n_actions
        if exact.shape != shape:
            raise InputError(f"exact_q must have shape {shape}, not {exact.shape}")
        exact = np.ascontiguousarray(exact[states])
    return Recorder(
        budget.marks(given["checkpoints"], unit, world.budget, width),
        Q=world.Q,
        V=world.V,
        pi=world.pi,
        ties=world.ties,
        choices=world.choices,
        n_choices=world.n_choices,
        predicts="policy" in names,
        follows_pi="pi" in names,
        history=history,
        rows=(states if shows is None else shows[states]).astype(np.uint32),
        exact=exact,
    )


def _policies(world: World, env: Any, policy: Any, behaviour: Any) -> dict[str, Floats]:
    """The policy to evaluate, and the one that acts if that is another."""
    target = _probabilities(world, env, policy, "policy")
    if behaviour is None:
        return {"policy": target}
    acting = _probabilities(world, env, behaviour, "behaviour")
    if (uncovered := (target > 0) & (acting == 0)).any():
        state, action = np.argwhere(uncovered)[0]
        raise InputError(
            f"behaviour must cover the policy, but never takes action {action} in state {state}"
        )
    return {"policy": target, "behaviour": acting}


def _probabilities(world: World, env: Any, policy: Any, name: str) -> Floats:
    """A policy as a row of probabilities for each observation."""
    table, shows = chances(read_policy(env, policy, name), world.n_actions), world.observations()
    if shows is None:
        if isinstance(env, MDP) or len(table) == world.n_states:
            return table.copy()
        shows = env.unwrapped.model.observation  # Its policies have a row for each model state.
    seen = np.full((world.n_states, world.n_actions), 1 / world.n_actions)
    seen[shows] = table
    if (differs := (seen[shows] != table).any(axis=1)).any():
        alike = np.flatnonzero(shows == shows[differs.argmax()]).tolist()
        raise InputError(f"{name} must act alike in states {alike}, which look alike to a learner")
    return seen
