"""Record a learner's tables at its checkpoints. This draws no random numbers."""

import ctypes
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rlreport.learning.budget import NEVER
from rlreport.learning.choosing import search, top_two
from rlreport.mdp import Floats, Ints
from rlreport.support.jit.compiling import ENABLED, compiled
from rlreport.support.jit.structs import Struct, compiled_form, whole

if TYPE_CHECKING:
    from rlreport.learning.world import World

MARK = np.dtype(
    [(name, "i8") for name in ("at", "episodes", "steps", "finished_steps")]
    + [(name, "f8") for name in ("earned", "q_change", "value_sum", "squared_error")]
)
_PROTOTYPE = ctypes.CFUNCTYPE(
    ctypes.c_int64, ctypes.c_void_p, *[ctypes.c_int64] * 4, ctypes.c_double
)


class Recorder(Struct):
    """A row for each checkpoint, and a last one for the end of the run.

    Attributes:
        follows_pi: Whether the learner keeps a policy of its own, which is then the one recorded.
        rows: The row of `Q` for each state that counts towards a mean.
        exact: The exact action values of those states, or no rows if they were not given.
    """

    def __init__(
        self,
        world: "World",
        points: Ints,
        *,
        predicts: bool,
        follows_pi: bool,
        history: bool,
        rows: Ints,
        exact: Floats,
    ) -> None:
        self.Q, self.pi, self.ties = world.Q, world.pi, world.ties
        self.V = world.V if predicts else world.V.copy()  # In control, the greedy action's value.
        self.choices, self.n_choices = world.choices, world.n_choices
        self.predicts, self.follows_pi, self.rows, self.exact = predicts, follows_pi, rows, exact
        self.before, self.keeps_history = world.Q.copy(), history
        count = len(points) + 1
        self.marks = np.zeros(count + 1, MARK)
        self.marks["at"][: len(points)], self.marks["at"][len(points) :] = points, NEVER
        self.policies = np.empty((0 if predicts else count, world.n_states), np.int32)
        self.values = np.empty((count if predicts else 0, world.n_states))
        self.history = np.empty((len(points) if history else 0, *world.Q.shape))
        self.code = 0  # The type that is compiled for must have this attribute already.

    def compile(self) -> None:
        """Compile `record`, and keep its address for a compiled box to call."""
        if ENABLED:
            self.code = _address(self._numba_type_)


def record(
    recorder: Recorder, k: int, episodes: int, steps: int, finished_steps: int, earned: float
) -> int:
    """Fill row `k`, and return the point of the budget at which the next one is due."""
    numbers = int(k), int(episodes), int(steps), int(finished_steps), float(earned)
    if not ENABLED:
        with np.errstate(invalid="ignore"):
            return int(_record(recorder, *numbers))
    return int(_PROTOTYPE(_address(recorder._numba_type_))(recorder.pack(), *numbers))


@compiled_form(record)
def _record_by_address(
    recorder: Recorder, k: int, episodes: int, steps: int, finished_steps: int, earned: float
) -> int:
    """Call the one compiled `_record`, so that it is not compiled again as a part of each box."""
    return _call(recorder.code, (recorder, k, episodes, steps, finished_steps, earned))


@intrinsic
def _call(context: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(args[0].type, [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.int64(address, arguments), emit


@cache
def _address(recorder_type: Any) -> int:
    signature = types.int64(recorder_type, *[types.int64] * 4, types.float64)
    _record.compile(signature)
    return int(types.CompileResultWAP(_record.overloads[signature.args]).address)


@compiled(
    no_cpython_wrapper=True,
    no_cfunc_wrapper=False,
    _nrt=False,
    error_model="numpy",
)
def _record(
    recorder: Recorder, k: int, episodes: int, steps: int, finished_steps: int, earned: float
) -> Any:
    Q, V, before, exact = recorder.Q, recorder.V, recorder.before, recorder.exact
    n_states, n_actions = Q.shape
    change = 0.0
    for s in range(n_states):
        in_state = 0.0
        for a in range(n_actions):
            gap = abs(Q[s, a] - before[s, a])  # Not a number for an unavailable action.
            in_state = gap if gap > in_state else in_state
            before[s, a] = Q[s, a]
        change = in_state if in_state > change else change
        if k < len(recorder.history):
            for a in range(n_actions):
                recorder.history[k, s, a] = Q[s, a]
        if recorder.predicts:
            recorder.values[k, s] = V[s]
            continue
        if recorder.follows_pi:
            action = whole(recorder.pi[s])
        else:
            action = whole(recorder.policies[k - 1, s]) if k else 0
            stale = k == 0 or in_state > 0 or Q[s, action] == -np.inf
            if stale and not Q[s, action] > top_two(Q, s)[1]:
                action = search(Q[s], recorder.choices, recorder.n_choices[s], s, recorder.ties[s])
        recorder.policies[k, s], V[s] = action, Q[s, action]

    value_sum, squared_error = 0.0, 0.0
    for i in range(len(recorder.rows)):
        s = whole(recorder.rows[i])
        value_sum += V[s]
        if len(exact):
            in_state = 0.0
            for a in range(n_actions):
                error = Q[s, a] - exact[i, a]
                in_state += error * error if abs(exact[i, a]) < np.inf else 0.0
            squared_error += in_state

    mark = recorder.marks[k]
    mark["episodes"], mark["steps"], mark["finished_steps"] = episodes, steps, finished_steps
    mark["earned"], mark["q_change"] = earned, change
    mark["value_sum"], mark["squared_error"] = value_sum, squared_error
    return recorder.marks[k + 1]["at"]
