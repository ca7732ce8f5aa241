"""Train an agent class: through its own loop, through RL-Glue's methods, or by act and update."""

import inspect
import re
from collections.abc import Iterator, Mapping
from inspect import Parameter
from types import FunctionType
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.usercode import bytecode
from rlreport.usercode.names import role

_TRAINS = "train.*|fit|learn.*|run|solve|plan|.*(learning|sarsa|control|iteration|prediction)"
_ACTS = "act|(behaviou?r_)?policy|(get|choose|select|pick|take|sample)_?action|.*e(ps.*)?_?greedy.*"
_AFTER_EPISODE = "(decay|reduce|anneal|update)_(eps.*|explor.*)|(.*_)?decay|end_episode"
_TRANSITION = {"state", "action", "reward", "next_state", "next_action"}
_TRANSITION |= {"terminated", "truncated", "done", "info"}
_SETTINGS = {"alpha", "gamma", "epsilon"}


class Driver:
    """How to make and train the agents of a class.

    Args:
        cls: The class.
        method: The name of a method that does all the training. By default it is looked for.

    Attributes:
        parameters: What the constructor and the training take, by name.
        yields: Whether `run` yields the table after each episode. Otherwise it returns it.
        one_flag: Whether the agent is told only `done`, and so cannot tell a cut from an end.

    Raises:
        InputError: It is not clear which methods to call.
    """

    def __init__(self, cls: type, method: str = "") -> None:
        self._cls, self._methods = cls, bytecode.methods_of(cls)
        self._train = method or self._training_method()
        self._act = self._update = ""
        self.parameters = _parameters(cls.__init__) if "__init__" in self._methods else {}  # type: ignore[misc]
        self._for_constructor = list(self.parameters)
        self.yields = not self._train or inspect.isgeneratorfunction(getattr(cls, self._train))
        if self._train:
            self.parameters |= _parameters(getattr(cls, self._train))
        else:
            if "agent_step" in self._methods:
                self.parameters |= {key: _keyword(key, None) for key in self._glue_keys()}
            else:
                self._act, self._update = self._acting_method(), self._updating_method()
                for what in _SETTINGS.intersection(
                    self._roles(self._act) + self._roles(self._update)
                ):
                    self.parameters.setdefault(what, _keyword(what, Parameter.empty))
            self._episodes = next((n for n in self.parameters if role(n) == "episodes"), "episodes")
            self.parameters.setdefault(self._episodes, _keyword("episodes", Parameter.empty))
        self.one_flag = bool(self._update) and "done" in self._roles(self._update)

    def run(self, env: Any, arguments: Mapping[str, Any]) -> Any:
        """Make an agent and train it. Returns its table, or a generator if it `yields`."""
        agent = self._cls(**{n: arguments[n] for n in self._for_constructor if n in arguments})
        if not self._train:
            return self._episodes_of(agent, env, arguments)
        train = getattr(agent, self._train)
        taken = _parameters(getattr(self._cls, self._train))
        result = train(**{name: arguments[name] for name in taken if name in arguments})
        return result if self.yields else table_of(agent, result)

    def _episodes_of(self, agent: Any, env: Any, arguments: Mapping[str, Any]) -> Iterator[Any]:
        if "agent_init" in self._methods:
            agent.agent_init({key: arguments[key] for key in self._glue_keys() if key in arguments})
        play = self._act_and_update if self._act else _glue_episode
        given = {role(name): value for name, value in arguments.items()} | {"env": env}
        hooks = [name for name in self._named(_AFTER_EPISODE) if not self._roles(name)]
        for _ in range(arguments[self._episodes]):
            play(agent, given)
            for name in hooks:
                getattr(agent, name)()
            yield table_of(agent)

    def _act_and_update(self, agent: Any, given: dict[Any, Any]) -> None:
        """Play one episode. `given` has the environment and the settings, by role."""
        env, told, asked = given["env"], self._roles(self._update), self._roles(self._act)

        def choose(state: Any) -> Any:
            known = given | {"state": state, "info": info}
            return getattr(agent, self._act)(*(known[what] for what in asked))

        (state, info), episode, done = env.reset(), [], False
        update, action = getattr(agent, self._update), choose(state)
        while not done:
            next_state, reward, terminated, truncated, info = env.step(action)
            done = terminated or truncated
            step = given | {"state": state, "action": action, "reward": reward, "info": info}
            step |= {"next_state": next_state, "terminated": terminated, "truncated": truncated}
            step["done"] = done
            if "next_action" in told:
                step["next_action"] = choose(next_state)
            if told == ["episode"]:
                episode.append((state, action, reward))
            else:
                update(*(step[what] for what in told))
            if not done:
                action = step["next_action"] if "next_action" in told else choose(next_state)
            state = next_state
        if episode:
            update(episode)

    def _named(self, pattern: str) -> list[str]:
        return [name for name in self._methods if re.fullmatch(pattern, name, re.IGNORECASE)]

    def _roles(self, method: str) -> list[str]:
        """The role of each parameter of a method, up to the last that it needs or that we know."""
        parameters = list(_parameters(self._methods[method]).values())
        while parameters and parameters[-1].default is not Parameter.empty:
            if role(parameters[-1].name) in _TRANSITION:
                break
            parameters.pop()
        return [role(parameter.name) or parameter.name for parameter in parameters]

    def _calls(self, method: str) -> set[str]:
        """The names after a dot in a method, and in the other methods that it uses."""
        names = {method}
        for _ in self._methods:
            called = [self._methods[name] for name in names & self._methods.keys()]
            names |= bytecode.uses(
                function.__code__ for m in called for function in bytecode.functions_reached(m)
            ).attributes
        return names - {method}

    def _outermost(self, methods: list[str]) -> list[str]:
        return [m for m in methods if not any(m in self._calls(other) for other in methods)]

    def _training_method(self) -> str:
        """The method that plays or plans by itself, or nothing if the agent must be driven."""
        named = self._named(_TRAINS)
        loops = [name for name in named if self._calls(name) & {"step", "P"}]
        loops = [name for name in loops if "reward" not in self._roles(name)]
        loops = [name for name in loops if name.startswith(("train", "fit", "learn"))] or loops
        return self._only(self._outermost(loops), "trains it") if loops else ""

    def _acting_method(self) -> str:
        others = {"env", "info", "epsilon"}
        takes_state = [m for m in self._named(_ACTS) if set(self._roles(m)) - others == {"state"}]
        return self._only(self._outermost(takes_state), "chooses an action, such as act(state)")

    def _updating_method(self) -> str:
        def learns(roles: list[str]) -> bool:
            is_step = "reward" in roles and set(roles) <= _TRANSITION | _SETTINGS
            return is_step or roles == ["episode"]

        found = self._outermost([name for name in self._methods if learns(self._roles(name))])
        example = "update(state, action, reward, next_state, terminated)"
        return self._only(found, f"learns from a step, such as {example}")

    def _only(self, methods: list[str], job: str) -> str:
        if len(methods) == 1:
            return methods[0]
        name, found = self._cls.__name__, " and ".join(methods) or "none"
        raise InputError(
            f"{name} needs one method that {job}, and has {found}. If a method does all the "
            f"training, name it, as in {name}.train"
        )

    def _glue_keys(self) -> list[str]:
        """The keys that `agent_init` may look up in its dict."""
        init = self._methods.get("agent_init")
        texts = [text for text in init.__code__.co_consts if isinstance(text, str)] if init else []
        return [text for text in texts if text.isidentifier()]


def table_of(agent: Any, otherwise: Any = None) -> Any:
    """The attribute that is named like Q or else like V; or `otherwise`; or the only table."""
    tables = {
        name: value
        for name, value in vars(agent).items()
        if isinstance(value, np.ndarray | Mapping | list) or hasattr(value, "to_numpy")
    }
    for wanted in ("Q", "V"):
        if len(named := [name for name in tables if role(name) == wanted]) == 1:
            return tables[named[0]]
    if otherwise is not None:
        return otherwise
    unnamed = [n for n, table in tables.items() if not role(n) and not isinstance(table, list)]
    if len(unnamed) != 1:
        raise InputError(
            f"cannot tell which attribute of {type(agent).__name__} is its table; call it Q, or V"
        )
    return tables[unnamed[0]]


def _glue_episode(agent: Any, given: dict[Any, Any]) -> None:
    env = given["env"]
    action, truncated = agent.agent_start(env.reset()[0]), False
    while not truncated:
        state, reward, terminated, truncated, _ = env.step(action)
        if terminated:
            agent.agent_end(reward)
            return
        action = agent.agent_step(reward, state)


def _parameters(method: FunctionType | Any) -> dict[str, Parameter]:
    """The named parameters of a method, without `self`."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _keyword(name: str, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default)
