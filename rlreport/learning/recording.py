"""Record a learner's tables at its checkpoints. This draws no random numbers."""

import numpy as np

from rlreport.learning.budget import NEVER
from rlreport.learning.randomness import best_action, top_two
from rlreport.mdp import Floats, Ints
from rlreport.support.jit.structs import Struct, as_index, compiled_apart

MARK = np.dtype(
    [(name, "i8") for name in ("at", "episodes", "steps", "finished_steps")]
    + [(name, "f8") for name in ("earned", "q_change", "value_sum", "squared_error")]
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
        points: Ints,
        *,
        Q: Floats,
        V: Floats,
        pi: Ints,
        ties: Ints,
        choices: Ints,
        n_choices: Ints,
        predicts: bool,
        follows_pi: bool,
        history: bool,
        rows: Ints,
        exact: Floats,
    ) -> None:
        self.Q, self.pi, self.ties = Q, pi, ties
        self.V = V if predicts else V.copy()  # In control, the greedy action's value.
        self.choices, self.n_choices = choices, n_choices
        self.predicts, self.follows_pi, self.rows, self.exact = predicts, follows_pi, rows, exact
        self.before, self.keeps_history = Q.copy(), history
        count = len(points) + 1
        self.marks = np.zeros(count + 1, MARK)
        self.marks["at"][: len(points)], self.marks["at"][len(points) :] = points, NEVER
        self.policies = np.empty((0 if predicts else count, len(Q)), np.int32)
        self.values = np.empty((count if predicts else 0, len(Q)))
        self.history = np.empty((len(points) if history else 0, *Q.shape))

    @compiled_apart
    def record(self, k: int, episodes: int, steps: int, finished_steps: int, earned: float) -> int:
        """Fill row `k`, and return the point of the budget at which the next one is due."""
        Q, V, before, exact = self.Q, self.V, self.before, self.exact
        n_states, n_actions = Q.shape
        change = 0.0
        for s in range(n_states):
            in_state = 0.0
            for a in range(n_actions):
                gap = abs(Q[s, a] - before[s, a])  # Not a number for an unavailable action.
                in_state = gap if gap > in_state else in_state
                before[s, a] = Q[s, a]
            change = in_state if in_state > change else change
            if k < len(self.history):
                for a in range(n_actions):
                    self.history[k, s, a] = Q[s, a]
            if self.predicts:
                self.values[k, s] = V[s]
                continue
            if self.follows_pi:
                action = as_index(self.pi[s])
            else:
                action = as_index(self.policies[k - 1, s]) if k else 0
                stale = k == 0 or in_state > 0 or Q[s, action] == -np.inf
                if stale and not Q[s, action] > top_two(Q, s)[1]:
                    action = best_action(Q[s], self.choices, self.n_choices[s], s, self.ties[s])
            self.policies[k, s], V[s] = action, Q[s, action]

        value_sum, squared_error = 0.0, 0.0
        for i in range(len(self.rows)):
            s = as_index(self.rows[i])
            value_sum += V[s]
            if len(exact):
                in_state = 0.0
                for a in range(n_actions):
                    error = Q[s, a] - exact[i, a]
                    in_state += error * error if abs(exact[i, a]) < np.inf else 0.0
                squared_error += in_state

        mark = self.marks[k]
        mark["episodes"], mark["steps"], mark["finished_steps"] = episodes, steps, finished_steps
        mark["earned"], mark["q_change"] = earned, change
        mark["value_sum"], mark["squared_error"] = value_sum, squared_error
        return self.marks[k + 1]["at"]
