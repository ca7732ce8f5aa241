r"""Dynamic programming: exact values and optimal policies from a model.

The solvers seek $v_*$, the solution of the Bellman optimality equation

$$v_*(s) = \max_a \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma \, v_*(s')].$$

A solver that cannot reach it raises `ConvergenceError`.
"""

from rlreport.dp.exact import backward_induction, evaluate, solve
from rlreport.dp.operators import action_values, improve
from rlreport.dp.planners import policy_evaluation, policy_iteration, value_iteration
from rlreport.dp.solution import History, Solution

__all__ = [
    "History",
    "Solution",
    "action_values",
    "backward_induction",
    "evaluate",
    "improve",
    "policy_evaluation",
    "policy_iteration",
    "solve",
    "value_iteration",
]
