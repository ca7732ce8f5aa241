"""Call the function that is being checked, as a study would, and read its tables."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rlreport.checking.tasks import CheckEnv
from rlreport.errors import InputError
from rlreport.mdp import Floats
from rlreport.usercode.parameters import REQUIRED, read_parameters
from rlreport.usercode.tables import Tables, given_policy, values_of


class MisuseError(InputError):
    """A check was asked for in a way that says nothing about the function."""


class Candidate:
    """A function that is being checked.

    Args:
        function: It takes the environment, and settings by name.
        kind: `control`, `prediction` or `planner`.
        names: Its own name for each setting that it calls something unusual.
        extra: Values for its other parameters.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        kind: str,
        names: Mapping[str, str],
        extra: Mapping[str, Any],
    ) -> None:
        self._function, self._kind, self._extra = function, kind, dict(extra)
        try:
            self.parameters = read_parameters(function, kind, dict(names))
        except InputError as error:
            raise MisuseError(str(error)) from None
        self.require(*extra)

    @property
    def defaults(self) -> dict[str, Any]:
        """The default of each of its settings that the user has given no value."""
        names = self.parameters.names
        return {name: self.parameters.defaults[name] for name in names if name not in self._extra}

    def has(self, setting: str) -> bool:
        """Whether its signature lists the setting."""
        return setting in self.parameters.names

    def require(self, *settings: str) -> None:
        """Refuse a function that cannot be handed these settings."""
        for setting in settings:
            if not self.parameters.takes(setting):
                others = ", ".join(self.parameters.names.values()) or "none"
                raise MisuseError(
                    f"the function has no parameter for {setting}; its settings are {others}. If "
                    f"one of those is meant, say so with `--name {setting}=ITS_NAME`"
                )

    def left_at_default(self, settings: Mapping[str, Any]) -> list[str]:
        """Its parameters that nobody gives a value."""
        return [name for name in self.defaults if name not in settings]

    def tables(self, env: CheckEnv, settings: dict[str, Any]) -> Iterator[Floats]:
        """Each table that it yields, or else the one that it returns: Q for control, or else V."""
        for name in self.left_at_default(settings):
            if self.parameters.defaults[name] is REQUIRED:
                raise MisuseError(
                    f"the check has no value for {name!r}; give one with `--set {name}=VALUE`, or "
                    f"say which setting it is with `--name SETTING={name}`"
                )
        settings = self._extra | settings
        policy = settings.get("policy")
        if policy is not None:
            settings["policy"] = given_policy(policy, env, self._kind == "planner")
        call = self.parameters.bind(self._function, env, settings, seed=0)
        tables = Tables(self._function, env, "q" if self._kind == "control" else None)

        def latest() -> Floats:
            table = tables.latest()
            return table if self._kind == "control" else values_of(table, policy)

        for _ in tables.follow(lambda: self._table_in(call())):
            yield latest()
        if self._kind != "planner" and not env.steps:
            raise InputError("it never called step on the environment that it was handed")
        if not self.parameters.yields:
            yield latest()

    def _table_in(self, result: Any) -> Any:
        """Our own methods, and copies of them, return a record that holds their tables."""
        if hasattr(result, "q"):
            return result.q if self._kind == "control" else result.values
        return result
