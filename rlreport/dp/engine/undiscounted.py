"""Gamma 1, where a policy need not end its episodes and a value need not be finite.

A policy has values when, from every state, it either ends the episode or comes to rest: it
reaches a loop that earns nothing. The optimal values are the best among such policies.
"""

from dataclasses import replace

import numpy as np

from rlreport.dp.engine.backups import Bellman, best_of, largest
from rlreport.dp.engine.discounted import modified_policy_iteration
from rlreport.dp.engine.graph import Graph, per_pair
from rlreport.dp.engine.linear import Evaluator
from rlreport.dp.engine.packed import Packed, Window
from rlreport.dp.solution import Solution, Work
from rlreport.errors import ConvergenceError
from rlreport.mdp import MDP, Bools, Floats, Ints

NEARLY_ONE = 0.9999
"""The discount whose optimal policy is the first guess at the undiscounted one."""

LONG_EPISODE = 1_000
"""Past this many expected steps, a policy takes tens of thousands of sweeps to evaluate."""

SHORT_EPISODE = 20
"""An expected number of steps that no usual step limit cuts."""

TIE = 1e-13
"""Action values tie when they differ by this share of the largest state value."""

ADVICE = "use a gamma below 1, or a horizon"


class Undiscounted:
    """A model in which every state has a way to end or to rest. Any other is refused."""

    def __init__(self, bellman: Bellman, work: Work, who: str = "every policy"):
        self.bellman, self.work, self.graph = bellman, work, Graph(bellman.mdp)
        every = bellman.mdp.available
        rest = self.graph.resting(every)
        self.can_rest = np.asarray(rest.any(axis=1))
        self.way_out = self.graph.way_out(every, rest)
        if self.way_out.min() < 0:
            raise ConvergenceError(
                f"from {bellman.first_state(self.way_out < 0)}, {who} collects "
                "rewards for ever and never ends the episode, so at gamma 1 its value is "
                f"unbounded or has no limit; {ADVICE}"
            )
        self._evaluator = Evaluator(Window(bellman), work)
        self._steps = np.zeros(bellman.n_states)

    def check_bounded(self) -> None:
        """Refuse a model with a loop that gains, however little.

        A small gain is lost in the rounding of large values. So the loops are solved apart from
        the rest of the model: first those that never lose, by the signs of their rewards alone.
        """
        mdp, rewards = self.bellman.mdp, self.graph.rewards
        if not (rewards[per_pair(mdp, mdp.ended) == 0] > 0).any():
            return
        for allowed, paid in (rewards >= 0, np.sign(rewards)), (True, rewards):
            loops = self.graph.repeatable(mdp.available & allowed)
            if (rewards[loops] > 0).any():
                apart = Undiscounted(Bellman(_loops_alone(mdp, loops, paid), 1.0), Work())
                apart.iterate_policies(apart.guess())

    def guess(self) -> Ints:
        """A policy that is nearly optimal, found without any exact evaluation."""
        nearby = Bellman(self.bellman.mdp, NEARLY_ONE)
        return modified_policy_iteration(nearby, 0.0, self.work).policy

    def quick_way_out(self) -> Ints:
        """A policy that heads for the end of the episode, and takes no notice of the rewards.

        Where heading straight there takes very long, as on slippery ice with holes that restart,
        it is the policy with the shortest episodes.
        """
        if largest(self._expected_steps(self._pack(self.way_out))) <= LONG_EPISODE:
            return self.way_out
        mdp = self.bellman.mdp
        timed = Bellman(replace(mdp, reward=np.full(len(mdp.reward), -1.0)), NEARLY_ONE)
        return self._with_way_out(modified_policy_iteration(timed, 0.0, Work()).policy)

    def evaluate(self, policy: Ints, guess: Floats) -> tuple[Floats, float]:
        """The values of a policy that ends or rests, and a bound on their error.

        The bound is their residual times the most steps that the policy is expected to take.
        """
        table, values = self._pack(policy), guess.copy()
        residual = self._solve(table, values, 0.0) + self.bellman.rounding(values)
        steps = largest(self._expected_steps(table))
        return values, residual * steps if steps < np.inf else np.inf

    def iterate_policies(self, policy: Ints, tol: float = 0.0) -> Solution:
        """Policy iteration from any policy, which is first given a way out wherever it has none.

        Ties go to the first action, if that policy provably earns the values to within `tol`.
        """
        bellman, zeros = self.bellman, np.zeros(len(policy))
        policy = self._with_way_out(policy)
        values, bound = self.evaluate(policy, zeros)
        if not bound <= max(largest(values) / 100, 1e-8):  # Too slow to end to be improved on.
            policy = self._with_way_out(self.guess())
            values, bound = self.evaluate(policy, zeros)
        while True:
            q, greedy, best = bellman.look_ahead(values)
            self.work.count(bellman.n_pairs, largest(best - values), improving=True)
            gain, noise = best - q[np.arange(len(q)), policy], 2 * bellman.rounding(values)
            margin = noise + 2 * bound
            # Sure changes come first. Those that may be rounding must then prove themselves.
            if (sure := self.can_rest & (values < -margin)).any():
                changed = np.where(sure, self.way_out, policy)
            else:
                sure = gain > margin
                changed = np.where(sure if sure.any() else gain > noise, greedy, policy)
            trapped = self._trapped(changed, may_rest=values <= margin)
            if sure.any() and trapped.any():
                raise ConvergenceError(
                    f"from {bellman.first_state(trapped)} a policy can gain "
                    "reward for ever without ending the episode, so at gamma 1 its value is "
                    f"unbounded; {ADVICE}"
                )
            changed[trapped] = policy[trapped]
            if (changed == policy).all():
                break
            after, after_bound = self.evaluate(changed, values)
            if not (sure.any() or (after - values).max() > bound + after_bound):
                break
            policy, values, bound = changed, after, after_bound
        bellman.check_precision(bound, values)
        if tol and ((first := self.first_of_ties(policy, q)) != policy).any():
            earned, error = self.evaluate(first, values)
            if (error := error + largest(earned - values)) <= max(bound, tol):
                policy, bound = first, error
        return self.work.close(values, q, policy, bound)

    def first_of_ties(self, policy: Ints, q: Floats) -> Ints:
        """The first of each state's best actions, or `policy` if those make episodes longer.

        On slippery ice they can wander for thousands of steps, and a step limit would cut them.
        """
        first = greedy_way_out(self.bellman, self.graph, q, first=True)
        if first.min() < 0 or (first == policy).all():
            return policy
        allowed = np.maximum(1.25 * self._expected_steps(self._pack(policy)), SHORT_EPISODE)
        return first if (self._expected_steps(self._pack(first)) <= allowed).all() else policy

    def _pack(self, policy: Ints) -> Packed:
        resting = self.graph.resting(self._pairs(policy)).any(axis=1)
        return self._evaluator.window.table(np.where(resting, np.int32(-1), policy))

    def _expected_steps(self, table: Packed) -> Floats:
        """A bound on the moves from each state to an end or a rest, at most a quarter too high."""
        residual = self._solve(table._replace(reward=np.ones(len(self._steps))), self._steps, 0.1)
        if residual < 1:
            return self._steps / (1 - residual)
        self._steps[:] = 0
        return np.full(len(self._steps), np.inf)

    def _solve(self, table: Packed, values: Floats, goal: float) -> float:
        """Solve in place, and return the residual that is left, rounding included."""
        self._evaluator.solve(table, values, goal)
        residual = table.apply(values, np.empty_like(values))
        size = largest(values) + largest(table.reward)
        return residual + self.bellman.precision * size

    def _pairs(self, policy: Ints) -> Bools:
        return policy[:, None] == np.arange(self.bellman.mdp.n_actions)

    def _trapped(self, policy: Ints, may_rest: Bools) -> Bools:
        pairs = self._pairs(policy)
        return self.graph.trapped(pairs, self.graph.resting(pairs & may_rest[:, None]))

    def _with_way_out(self, policy: Ints) -> Ints:
        return np.where(self._trapped(policy, self.can_rest), self.way_out, policy)


def greedy_way_out(bellman: Bellman, graph: Graph, q: Floats, first: bool = False) -> Ints:
    """A greedy policy that ends the episode, or rests where that is best; -1 where none does.

    Of tied actions it takes one that heads for the end or, with `first`, the first wherever the
    first ones get there too.
    """
    best = best_of(q)[:, None]
    slack = TIE * largest(best) + 2 * bellman.rounding(best)
    tied, may_rest = q >= best - slack, abs(best) <= slack
    if first:
        taken = tied.argmax(axis=1)[:, None] == np.arange(q.shape[1])
        tied = np.where(graph.trapped(taken, graph.resting(taken & may_rest))[:, None], tied, taken)
    return graph.way_out(tied, graph.resting(tied & may_rest))


def _loops_alone(mdp: MDP, loops: Bools, rewards: Floats) -> MDP:
    """The pairs in `loops` with these `rewards[s, a]`, and one more action: to stop, for free."""
    sizes, state_ends = np.diff(mdp.offsets), mdp.offsets[mdp.n_actions :: mdp.n_actions]
    with_stop = np.column_stack([sizes.reshape(loops.shape), np.ones(mdp.n_states, np.int64)])
    return MDP(
        mdp.n_states,
        mdp.n_actions + 1,
        offsets=np.append(0, with_stop.cumsum()),
        probability=np.insert(mdp.probability * np.repeat(loops, sizes), state_ends, 1.0),
        successor=np.insert(mdp.successor, state_ends, 0),
        reward=np.insert(np.repeat(rewards, sizes), state_ends, 0.0),
        ended=np.insert(mdp.ended, state_ends, True),
        start=mdp.start,
        state_names=mdp.state_names,
    )
