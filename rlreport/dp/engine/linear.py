"""Solve a policy's equations $v = r + W v$: by sweeps where they converge, else by factorising."""

import math

import numpy as np

from rlreport.dp.engine.backups import largest
from rlreport.dp.engine.factors import Factors
from rlreport.dp.engine.packed import Packed, Window
from rlreport.dp.solution import Work
from rlreport.mdp import Floats, Ints
from rlreport.support.compiled import kernel


class Evaluator:
    """Evaluates one policy after another, and remembers which method suits the model.

    Every method works on `values` in place, from the guess that they hold, until their residual
    is at most `goal`. All but `relax` also stop when it is down to rounding.
    """

    def __init__(self, window: Window, work: Work):
        self.window, self.bellman, self.work = window, window.bellman, work
        self._direct = False
        self._factors: Factors | None = None

    def evaluate(self, policy: Ints, values: Floats, goal: float) -> None:
        """Solve the equations of this policy."""
        self.solve(self.window.table(policy), values, goal)

    def solve(self, table: Packed, values: Floats, goal: float) -> None:
        """Solve for the error and remove it, a few times over, so that rounding cannot build up."""
        residual = np.empty_like(values)
        for _ in range(4):
            size = self._sweep(table, values, residual)
            enough = max(goal, self.bellman.precision * largest(values))
            if size <= enough:
                return
            residual -= values
            values += self._error(table._replace(reward=residual), max(enough / 2, 1e-6 * size))

    def relax(self, table: Packed, values: Floats, goal: float, budget: int) -> bool:
        """At most `budget` Gauss-Seidel sweeps, forwards and back, with Anderson acceleration.

        Acceleration can stagnate, so it starts again now and then, with more sweeps to a step.
        """
        start, past = values.copy(), np.zeros((4, len(values)))
        steps, stride = 0, 2
        while budget > 0:
            for sweep in range(stride):
                if self._sweep(table, values, values, backward=sweep % 2 == 1) <= goal:
                    return True
            _accelerate(values, start, past, steps)
            budget, steps = budget - stride, steps + 1
            if steps == 48:
                steps, stride = 0, 3 * stride if stride < 50 else 2
        return False

    def _error(self, table: Packed, goal: float) -> Floats:
        """Sweep until that has cost as much as factorising would, and then factorise.

        Once factors have proved both needed and cheap, later policies go straight to them.
        """
        if self._factors and self._factors.weight is table.weight:
            return self._factors.solve(table.reward)
        if not self._direct:
            error, budget = np.zeros_like(table.reward), factoring_cost(len(table.reward))
            # A small model gets a few milliseconds more, which may spare compiling the factors.
            budget = max(budget, 600 - len(table.reward))
            if self.relax(table, error, goal, budget):
                return error
            if self.relax(table, error, goal, further := _fill_in(table)):
                return error
            self._direct = further <= 2 * budget
        self._factors = Factors(table)
        return self._factors.solve(table.reward)

    def _sweep(
        self, table: Packed, values: Floats, target: Floats, backward: bool = False
    ) -> float:
        change = table.apply(values, target, backward)
        self.work.count(len(values), change)
        return change


def factoring_cost(n_states: int) -> int:
    """About as many sweeps as it costs to factorise the equations of a grid."""
    return 50 + 2 * math.isqrt(n_states)


def _fill_in(table: Packed) -> int:
    """The further sweeps that factorising would cost, which are many on a well-connected graph.

    The factors hold a dense block about as wide as the widest front of a breadth-first search.
    """
    from scipy.sparse import csgraph, csr_array

    n, used = len(table.reward), int(table.offsets[-1])
    graph = csr_array(table.pattern(), shape=(n, n))
    movers = np.flatnonzero(np.diff(table.offsets))
    steps = csgraph.dijkstra(graph, indices=movers[:: 1 + len(movers) // 4])
    fronts = [np.bincount(row[row < np.inf].astype(int)).max() for row in steps]
    return int(max(fronts, default=0)) ** 3 // (2 * (n + used))


@kernel
def _accelerate(values: Floats, start: Floats, past: Floats, steps: int) -> None:
    """Replace `values` by the mix of the last three results whose changes cancel best.

    `start` holds what the latest result was swept from, and `past` the two before it, each with
    its change. Both move on a step.
    """
    newer, older = 2 * (steps % 2), 2 - 2 * (steps % 2)
    aa = ab = bb = ac = bc = 0.0
    for i in range(len(values)):
        change = values[i] - start[i]
        a, b = change - past[newer + 1, i], change - past[older + 1, i]
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        ac, bc = ac + a * change, bc + b * change
    x = y = 0.0
    determinant = aa * bb - ab * ab
    if steps >= 2 and determinant > 1e-12 * aa * bb:
        x, y = (ac * bb - bc * ab) / determinant, (bc * aa - ac * ab) / determinant
    elif steps >= 1 and aa > 0:
        x = ac / aa
    for i in range(len(values)):
        value = values[i]
        mixed = value - x * (value - past[newer, i]) - y * (value - past[older, i])
        past[older, i], past[older + 1, i] = value, value - start[i]
        values[i] = start[i] = mixed
