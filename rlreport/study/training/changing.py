"""Score a learner on its environment as that stood at each checkpoint.

An environment may remember things from one episode to the next: a bandit draws its arms once, and
a maze moves its wall after 1,000 steps. A new environment would then be another task. So the state
of the one that is trained on is saved at each checkpoint, and put back before each scoring episode.
"""

import io
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from rlreport.envs.gym.spaces import Finite, layers, seed_spaces
from rlreport.mdp import Ints
from rlreport.support import seeding
from rlreport.usercode.inputs import is_users

_WALK_STEPS = 1000

_CODE = (FunctionType, MethodType)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_NEVER_COPIED = (*_GENERATORS, gymnasium.Env, gymnasium.Space, type, ModuleType, *_CODE)


class Watched(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The environment to train on. It saves its state as each checkpoint passes.

    Args:
        env: A new environment.
        checkpoints: The counts of steps, or of episodes, at which to save.
        by_steps: Whether they count steps.
    """

    def __init__(self, env: Any, checkpoints: Sequence[int], by_steps: bool) -> None:
        super().__init__(env)
        self._first = _State(env)
        self._saved: list[_State] = []
        self._checkpoints, self._by_steps = checkpoints, by_steps
        self._used, self._has_stepped = 0, False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Start an episode."""
        if self._has_stepped and not self._by_steps:
            self._count()
        self._has_stepped = False
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        """Take an action."""
        result = self.env.step(action)
        self._has_stepped = True
        if self._by_steps:
            self._count()
        return result

    def copies(self, make: Callable[[], Any], policy: Ints) -> list[Any] | None:
        """The environment at each checkpoint, to be asked for once, after training.

        Args:
            make: Makes a new environment of the task.
            policy: The learned policy, which steers a walk that tests the copies.

        Returns:
            `[]` if the environment remembers nothing, so that a new one is as good. `None` if it
            remembers something that cannot be copied.
        """
        last = _State(self.env)
        saved = self._saved + [last] * (len(self._checkpoints) - len(self._saved))
        self._first.restore()
        expected = _walk(make(), policy)
        self._first.restore()
        if _walk(self.env, policy) != expected:
            return None
        self._first.restore()
        self.env.reset(seed=0)
        untrained = _after_reset(self.env)
        last.restore()
        if _after_reset(self.env) == untrained:
            return []
        return [_Frozen(self.env, state) for state in saved]

    def _count(self) -> None:
        self._used += 1
        done = len(self._saved)
        if done < len(self._checkpoints) and self._used == self._checkpoints[done]:
            self._saved.append(_State(self.env))


class _Frozen(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment that begins every episode from one saved state."""

    def __init__(self, env: Any, state: "_State") -> None:
        super().__init__(env)
        self._state = state

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """The seed goes to the generators. Given to `reset`, it might draw another task."""
        self._state.restore()
        if seed is not None:
            _seed_generators(self.env, seed)
        return self.env.reset(options=options)


class _State:
    """A copy of all the variables of an environment, but for its generators, which run on.

    Attributes:
        content: The copy. Two states with the same content behave alike.
        shared: The objects that the copy refers to and does not hold.
    """

    def __init__(self, env: Any) -> None:
        self._owners = list({id(owner): owner for owner in _owners(env)}.values())
        self.shared: list[Any] = []
        file = io.BytesIO()
        _Saver(file, self.shared).dump([_variables(owner) for owner in self._owners])
        self.content = file.getvalue()

    def restore(self) -> None:
        """Put the variables back as they were."""
        saved = _Loader(io.BytesIO(self.content), self.shared).load()
        for owner, variables in zip(self._owners, saved, strict=True):
            if isinstance(owner, type | CellType):
                for name in _variables(owner).keys() - variables.keys():
                    delattr(owner, name)
                for name, value in variables.items():
                    setattr(owner, name, value)
            else:
                holder = owner.__globals__ if isinstance(owner, FunctionType) else vars(owner)
                for name in _variables(owner).keys() - variables.keys():
                    del holder[name]
                holder.update(variables)


def _owners(env: Any) -> Iterator[Any]:
    """What holds an environment's variables: its layers, and the user's classes and closures.

    A function stands for the global variables of its file.
    """
    files = set()
    for layer in layers(env):
        if not isinstance(layer, gymnasium.wrappers.PassiveEnvChecker):
            yield layer
        for holder in (layer, *type(layer).__mro__):
            functions = [f for f in vars(holder).values() if isinstance(f, FunctionType)]
            for function in functions:
                if is_users(function.__code__.co_filename):
                    yield holder
                    yield from function.__closure__ or ()
                    if id(function.__globals__) not in files:
                        files.add(id(function.__globals__))
                        yield function


def _variables(owner: Any) -> dict[str, Any]:
    if isinstance(owner, CellType):
        return {"cell_contents": owner.cell_contents}
    names = owner.__globals__ if isinstance(owner, FunctionType) else vars(owner)
    return {name: value for name, value in names.items() if not name.startswith(("__", "_abc_"))}


def _shared(number: int) -> Any:
    """Stands in a pickle for an object that was not copied. `_Loader` puts in its own function."""


class _Saver(pickle.Pickler):
    """Pickles values, and lists in `shared` whatever is not to be copied or cannot be."""

    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file)
        self._shared = shared

    def reducer_override(self, value: Any) -> Any:
        if value is _shared:
            return NotImplemented
        if not isinstance(value, _NEVER_COPIED):
            try:
                if not isinstance(parts := value.__reduce_ex__(4), str):
                    return parts
            except (TypeError, pickle.PicklingError):  # Such as an open file.
                pass
        self._shared.append(value)
        return _shared, (len(self._shared) - 1,)


class _Loader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file)
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        is_ours = (module, name) == (__name__, _shared.__name__)
        return self._shared.__getitem__ if is_ours else super().find_class(module, name)


def _seed_generators(env: Any, seed: int) -> None:
    """Seed every generator of an environment. Its `np_random` draws as after `reset(seed=seed)`."""
    own = env.unwrapped.np_random
    own.bit_generator.state = type(own.bit_generator)(seed).state
    others = [x for x in _State(env).shared if isinstance(x, _GENERATORS) and x is not own]
    for number, generator in enumerate(others):
        sequence = np.random.SeedSequence([seed, number, 1])
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(sequence).state
        else:
            generator.seed(int(sequence.generate_state(1)[0]))


def _seed_everything(env: Any) -> None:
    seeding.seed_globals(0)
    seed_spaces(env, 1)
    _seed_generators(env, 0)


def _after_reset(env: Any) -> bytes:
    """All that an environment holds as it begins an episode, from fixed random numbers."""
    _seed_everything(env)
    env.reset()
    env.unwrapped._np_random_seed = 0  # Gymnasium's note of the last seed, which changes nothing.
    return _State(env).content


def _walk(env: Any, policy: Ints) -> list[Any]:
    """What happens in a seeded walk whose episodes follow the policy more or less closely."""
    _seed_everything(env)
    finite, rng = Finite(env), random.Random(0)
    state, info = finite.reset(env.reset(seed=0))
    seen, epsilon = [], 0.0
    for step in range(1, _WALK_STEPS + 1):
        mask = finite.mask(info)
        allowed = range(finite.n_actions) if mask is None else np.flatnonzero(mask).tolist()
        action = int(policy[state])
        if action not in allowed or rng.random() < epsilon:
            action = rng.choice(allowed)
        state, reward, ended, cut, info = finite.step(env.step(finite.action(action)))
        seen.append((state, reward, ended, cut))
        if ended or cut or step % 200 == 0:
            (state, info), epsilon = finite.reset(env.reset()), rng.random()
    return seen
