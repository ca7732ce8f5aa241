"""Stand between a learner and its environment, and look at its tables before each step.

The watcher also makes every step tell something. It adds a small random amount to most rewards, so
that no two values are equal. It cuts some episodes short, and ends others early, in states that
have values of their own.
"""

import random
import re
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from types import CodeType, FrameType
from typing import Any

import numpy as np

from rlreport.checking.history import History, Key, as_key
from rlreport.usercode.bytecode import is_users_code
from rlreport.usercode.names import role
from rlreport.usercode.source import describe_line
from rlreport.usercode.variables import Variable, callers, may_be_table, variables

STEPS, STEPS_WHILE_RANDOM = 6_000, 30_000
"""How many steps of one loop are enough, and how many while its epsilon is still near 1."""

SECONDS = 1.5
"""The processor time after which a slow loop has been watched for long enough."""

_HURRIED_STEPS = 5_000
_LONG_EPISODE = 200
_NOISE = 0.1

_EPSILON = re.compile(r"(?<![a-z])eps(?![a-z])|epsilon|explor", re.IGNORECASE)
_REWARD = re.compile(r"r$|(?!.*(tot|sum|cum|ep|avg|mean|max|best|all)).*rew", re.IGNORECASE)


class SeenEnough(BaseException):
    """Raised through the learner to stop it. `except Exception` does not catch this."""


@dataclass(slots=True)
class Step:
    """One call of `step`, as the learner saw it.

    Attributes:
        ended: Whether it was told `terminated`, or the one flag `done` for an end.
        early: Whether that end was the watcher's own.
        one_flag: Whether the learner has only `done`, and so cannot tell a cut from an end.
        epsilons: Each variable that may be epsilon, by name, as the action was taken.
        rewards: Each variable that may be the reward, by name, once the step had been used.
    """

    time: int
    episode: int
    state: Key
    action: Key
    reward: float
    next_state: Key
    ended: bool
    cut: bool
    early: bool
    one_flag: bool
    loop: "Loop"
    epsilons: dict[str, float]
    rewards: dict[str, float] = field(default_factory=dict)


@dataclass(eq=False)
class Loop:
    """A place in the code from which episodes are played, with the calls that led there.

    Attributes:
        place: The line of the user's file at which those calls begin.
        names: The functions on the way, and the classes of their agents.
        is_ours: Whether it is inside one of rlreport's own learners.
        settings: For `alpha` and `gamma`, the value of each variable that is named so.
        parameters: Those roles that a function on the way takes as a parameter.
    """

    place: str
    names: set[str]
    is_ours: bool
    histories: list[History] = field(default_factory=list)
    settings: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    parameters: set[str] = field(default_factory=set)
    epsilons: list[Variable] = field(default_factory=list)
    steps: int = 0
    episodes: int = 0
    hurried_steps: int = 0
    seconds: float = 0.0


@dataclass
class _Episode:
    """An episode that is being played. It has no loop before its first step."""

    state: Key = ()
    loop: Loop | None = None
    number: int = 0
    length: int = 0
    stop_at: int = 0
    is_hurried: bool = False


class Watcher:
    """Records the steps of the code that its creator calls, and the changes to that code's tables.

    Args:
        cuts: Whether to cut some episodes short.
        enough: The steps after which a loop is stopped.

    Attributes:
        histories: One for each array, list or dict that the code could see.
        hurried: Whether any step went unrecorded.
        may_have_missed: Whether a function was stopped that may have had more methods to run.
    """

    def __init__(self, cuts: bool = True, enough: int = STEPS) -> None:
        self.steps: list[Step] = []
        self.histories: list[History] = []
        self.hurried = self.may_have_missed = False
        self._cuts, self._enough = cuts, enough
        self._outermost = sys._getframe(1)
        self._random = random.Random(0)
        self._loops: dict[Any, Loop] = {}
        self._latest = _Episode()  # The episode of the last step.
        self._caller: FrameType | None = None
        self._episode, self._env, self._count = _Episode(), 0, 0
        self._paused: dict[int, _Episode] = {}
        self._next_is_cut = False
        self._epsilons: dict[str, Any] = {}
        self._clock = time.process_time()

    def turn_to(self, env: int) -> None:
        """Go on with an environment's episode. Code may pause one to test its policy in another."""
        self._paused[self._env] = self._episode
        self._env, self._episode = env, self._paused.get(env) or _Episode()

    def after_reset(self, state: Any) -> None:
        """Note the first state of an episode."""
        self._note_rewards()
        self._episode = _Episode(as_key(state))

    def before_step(self) -> None:
        """Look at the tables. Raises `SeenEnough` once this loop has shown all that it will."""
        frames = callers(sys._getframe(1), self._outermost)
        users = [frame for frame in frames if is_users_code(frame.f_code)]
        self.look()
        episode = self._episode
        loop = episode.loop or self._begin_episode(frames, users)
        self._latest = episode
        if episode.is_hurried:
            loop.hurried_steps += 1
            # Hurrying lets a function go on to its next method. A bare loop has none.
            if loop.hurried_steps > _HURRIED_STEPS or len(users) < 2:
                self.may_have_missed |= len(users) > 2
                raise SeenEnough
            return
        if episode.length > STEPS_WHILE_RANDOM:
            raise SeenEnough
        if loop.episodes <= 3 and episode.length < 3:
            self._search(loop, frames)
        self._caller = users[0] if users else None
        self._epsilons = {f"{v.name} {i}": v.get() for i, v in enumerate(loop.epsilons)}
        for frame in users:
            for name in _names_like(_EPSILON, frame.f_code):
                self._epsilons[f"{name} {frame.f_code.co_name}"] = frame.f_locals.get(name)

    def after_step(
        self, action: Any, state: Any, reward: Any, ended: bool, cut: bool, one_flag: bool
    ) -> tuple[Any, bool, bool]:
        """Record a step, and return the reward, `terminated` and `truncated` to pass on."""
        episode, loop = self._episode, self._episode.loop
        assert loop
        episode.length += 1
        if episode.is_hurried:
            return reward, True, False
        if episode.length == 1 or self._random.random() < 0.75:
            reward = float(reward) + self._random.uniform(0, -_NOISE if reward < 0 else _NOISE)
        early = False
        if not (ended or cut) and (
            episode.length == episode.stop_at or episode.length % _LONG_EPISODE == 0
        ):
            cut = self._next_is_cut and self._cuts and not one_flag
            ended = early = not cut
            self._next_is_cut = not self._next_is_cut
        epsilons = {name: float(v) for name, v in self._epsilons.items() if _is_chance(v)}
        before, episode.state = episode.state, as_key(state)
        self.steps.append(
            Step(
                time=len(self.steps),
                episode=episode.number,
                state=before,
                action=as_key(action),
                reward=float(reward),
                next_state=episode.state,
                ended=bool(ended),
                cut=bool(cut and not ended),
                early=early,
                one_flag=one_flag,
                loop=loop,
                epsilons=epsilons,
            )
        )
        loop.steps += 1
        return reward, ended, cut

    def look(self) -> None:
        """Note the changes since the last step. Call it also when the learner has returned."""
        self._note_rewards()
        if self._latest.loop and not self._latest.is_hurried:
            for history in self._latest.loop.histories:
                if history.is_open:
                    history.look(len(self.steps))

    def interrupt(self) -> None:
        """Stop following the tables of code that failed, perhaps in the middle of an update."""
        for history in self._latest.loop.histories if self._latest.loop else ():
            history.is_open = False

    def _begin_episode(self, frames: list[FrameType], users: list[FrameType]) -> Loop:
        stack = [(frame.f_code, frame.f_lineno) for frame in users]
        agents = [type(frame.f_locals.get(name)) for frame in users for name in ("self", "agent")]
        key = (*stack, *agents)
        loop = self._loops[key] = self._loops.get(key) or _new_loop(frames, users, agents)
        now = time.process_time()
        if loop is self._latest.loop:
            loop.seconds += now - self._clock
        self._clock, self._count = now, self._count + 1
        episode = self._episode
        episode.loop, episode.number = loop, self._count
        loop.episodes += 1

        is_random = min(filter(_is_chance, self._epsilons.values()), default=0) > 0.8
        enough = max(self._enough, STEPS_WHILE_RANDOM * is_random)
        episode.is_hurried = bool(loop.hurried_steps or loop.steps >= enough)
        episode.is_hurried |= loop.seconds > SECONDS and loop.steps >= 500
        if episode.is_hurried:
            self.hurried = True
            for history in loop.histories:
                history.is_open = history.is_open and not history.has_changed
        elif loop.episodes == 20:
            loop.histories = [h for h in loop.histories if h.has_changed or is_named(h)]
        usual_length = min(max(loop.steps // loop.episodes, 2), 30)
        episode.stop_at = self._random.randint(1, usual_length) if loop.episodes % 2 == 0 else 0
        if is_random and loop.steps > STEPS / 2:
            episode.stop_at = 1  # Epsilon often falls with each episode, so make them short.
        return loop

    def _search(self, loop: Loop, frames: list[FrameType]) -> None:
        """Find the tables and the settings that the code can see."""
        loop.epsilons = []
        theirs = [frame for frame in frames if frame.f_globals.get("__package__") != __package__]
        for variable in variables(theirs):
            value, what = variable.get(), role(variable.name)
            is_local = isinstance(variable.holder, FrameType)
            if may_be_table(value):
                self._follow(loop, variable)
            elif what in ("alpha", "gamma") and _is_chance(value):
                loop.settings[what].setdefault(variable.name, float(value))
                code = variable.holder.f_code if is_local else None
                if code and variable.name in code.co_varnames[: code.co_argcount]:
                    loop.settings[what][variable.name] = float(value)
                    loop.parameters.add(what)
            elif not is_local and _is_like(_EPSILON, variable.name):
                loop.epsilons.append(variable)

    def _follow(self, loop: Loop, variable: Variable) -> None:
        table = variable.get()
        history = next((h for h in self.histories if h.is_open and h.table is table), None)
        if history is None:
            history = History(variable, len(self.steps))
            is_log = len(history.shape or ()) == 1 and len(history.values) > 2_000
            if not history.is_open or (is_log and not is_named(history)):
                return
            self.histories.append(history)
        history.names.append(variable.name)
        if history not in loop.histories:
            loop.histories.append(history)

    def _note_rewards(self) -> None:
        if self._caller is not None and self.steps:
            names, values = _names_like(_REWARD, self._caller.f_code), self._caller.f_locals
            held = {name: values.get(name) for name in names}
            self.steps[-1].rewards = {n: float(v) for n, v in held.items() if isinstance(v, Real)}
        self._caller = None


def _new_loop(frames: list[FrameType], users: list[FrameType], agents: list[type]) -> Loop:
    functions = [f.f_code.co_qualname for f in users if f.f_code.co_name != "<module>"]
    names = {part for name in functions for part in name.split(".")} | {a.__name__ for a in agents}
    line = describe_line(users[-1].f_code.co_filename, users[-1].f_lineno) if users else ""
    inner = frames[: frames.index(users[0])] if users else frames
    is_ours = any(f.f_globals.get("__name__") == "rlreport.learning.running" for f in inner)
    return Loop(line, names, is_ours)


def is_named(history: History) -> bool:
    """Whether the code calls a table by a usual name for Q or V."""
    return any(role(name) in ("Q", "V") or name.lower().startswith("q") for name in history.names)


def _is_chance(value: Any) -> bool:
    is_number = isinstance(value, float | np.floating) or type(value) is int
    return is_number and bool(0 <= value <= 1)


def _is_like(pattern: re.Pattern[str], name: str) -> bool:
    if pattern is _REWARD:
        return bool(pattern.match(name))
    return role(name) == "epsilon" or (bool(pattern.search(name)) and not role(name))


@lru_cache(maxsize=256)
def _names_like(pattern: re.Pattern[str], code: CodeType) -> list[str]:
    is_module = code.co_name == "<module>"
    names = code.co_names if is_module else code.co_varnames + code.co_cellvars
    return [name for name in names if _is_like(pattern, name)]
