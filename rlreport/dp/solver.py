"""`solve`, and the machinery that makes it fast. None of this is in the textbook's planners.

Nothing here calls BLAS, whose last digits depend on the processor. So neither the values nor the
choice between tied actions does.
"""

from rlreport.dp.engine.backups import Bellman
from rlreport.dp.engine.discounted import modified_policy_iteration
from rlreport.dp.engine.undiscounted import Undiscounted
from rlreport.dp.solution import Solution, Work
from rlreport.mdp import MDP
from rlreport.support import validation


def solve(mdp: MDP, gamma: float, tol: float = 1e-8) -> Solution:
    r"""The optimal values and an optimal policy, by the fastest method that we have.

    The method is modified policy iteration. It stops once the residual proves that no value is
    further than `tol` from the optimum. With $B_* v$ for the backup of the values $v$,

    $$\|v - v_*\|_\infty \le \frac{\|B_* v - v\|_\infty}{1 - \gamma} \le \mathrm{tol}$$

    At gamma 1 there is no such bound, so the final policy is evaluated exactly, and no action
    improves on it by more than rounding.

    Args:
        mdp: The model.
        gamma: The discount, from 0 to 1.
        tol: The largest error allowed in a value. Float64 can prove about
            $10^{-15} \max|v| / (1 - \gamma)$. Below that, the solution is as close as rounding
            allows, and its `bound` says how close.

    Raises:
        ConvergenceError: If a value is unbounded at gamma 1, or float64 can prove neither `tol`
            nor four digits of the largest value or reward.

    Examples:
        >>> from rlreport import dp, envs
        >>> best = dp.solve(envs.forest(3), gamma=0.9)
        >>> best.values.round(3), best.policy.tolist(), best.bound <= 1e-8
        (array([26.244, 29.484, 33.484]), [0, 0, 0], True)
    """
    bellman, tol = Bellman(mdp, gamma), validation.positive("tol", tol)
    if gamma == 1:
        model = Undiscounted(bellman, Work())
        model.check_bounded()
        return model.iterate_policies(model.guess())
    best = modified_policy_iteration(bellman, tol, Work())
    bellman.check_precision(best.bound or 0.0, best.values, tol)
    return best
