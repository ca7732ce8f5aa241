"""The world that a learner is handed. It owns the budget, the cuts and the checkpoints."""

import numpy as np

from rlreport.errors import InputError
from rlreport.learning.budget import NEVER
from rlreport.learning.randomness import RandomStream, below, many_bits, next_bits, uniform
from rlreport.learning.recording import Recorder
from rlreport.learning.settings import RunSettings
from rlreport.mdp import Bools, Floats, Ints
from rlreport.support.jit.structs import Struct


class Actions:
    """The actions that are available in each state: the first `n_choices[s]` of `choices[s]`."""

    def __init__(self, available: Bools) -> None:
        self.available, self.restricted = np.ascontiguousarray(available), not available.all()
        self.choices = np.argsort(~self.available, axis=1, kind="stable").astype(np.uint32)
        self.n_choices = available.sum(axis=1).astype(np.uint32)


class World(Struct):
    """The `env` of a learner's function: an environment whose states and actions are numbers.

    Attributes:
        n_states: The number of states that the learner can tell apart.
        n_actions: The number of actions.
        steps: Steps taken so far.
        episodes: Episodes finished so far.
        visits: How often each action was taken in each state, as `visits[S, A]`.
        available: Whether an action may be taken, as `available[S, A]`.
        interrupted: Whether a budget of steps ran out in the middle of this episode.
    """

    recorder: Recorder

    def __init__(self, settings: RunSettings, actions: Actions, max_steps: int) -> None:
        available, seeds = actions.available, settings.seeds()
        self.n_states, self.n_actions = available.shape
        self.by_steps, self.budget, self.max_steps = (
            settings.by_steps,
            settings.budget,
            int(max_steps),
        )
        self.most_steps = self.budget if self.by_steps else NEVER
        self.most_episodes = NEVER if self.by_steps else self.budget
        self.initial, self.epsilon, self.alpha = settings.initial, settings.epsilon, settings.alpha
        self.decays = self.epsilon.changes() or self.alpha.changes()
        self.decays_each_step = self.by_steps and (self.epsilon.slope != 0 or self.alpha.slope != 0)
        self.stream = RandomStream(seeds[1])
        self.global_seeds = seeds[3], (seeds[3] + 1) % 2**32  # for `random` and `np.random`

        self.available, self.restricted = available, actions.restricted
        self.choices, self.n_choices = actions.choices, actions.n_choices

        self.Q = np.where(available, settings.initial, -np.inf)
        self.V = np.full(self.n_states, settings.initial)
        self.ties = many_bits(seeds[2], self.n_states)
        self.pi = self.choices[np.arange(self.n_states), below(self.ties, self.n_choices)]
        self.policies: list[Floats] = []  # The one to evaluate, and any other that acts.
        self.last_greedy = self.pi.copy()
        self.visits = np.zeros(available.shape, np.int64)

        self.state, self.steps, self.episodes, self.cuts = 0, 0, 0, 0
        self.earned, self.total_earned, self.finished_steps = 0.0, 0.0, 0
        self.first_step, self.last_step = 0, 0
        self.ready, self.playing, self.interrupted, self.stop = False, False, False, False
        self.due = 0  # The count of steps at which `step` must next do more than take a step.
        self.marks_made, self.next_mark = 0, 0
        self.weights, self.weight_sum, self.weight_squares = 0, 0.0, 0.0

    def running(self) -> bool:
        """Whether the budget allows another episode."""
        if self.playing:  # The learner left its last episode early.
            self._finish(False)
        self._catch_up(0)
        self.ready = not self.spent()
        return self.ready

    def spent(self) -> bool:
        """Whether the budget is used up, so that no step will follow."""
        return self.steps >= self.most_steps or self.episodes >= self.most_episodes

    def reset(self) -> int:
        """Begin an episode, and return its first state."""
        self._begin()
        self.state = self._start(False)
        return self.state

    def reset_anywhere(self) -> int:
        """Begin an episode in a state drawn uniformly from those that some policy can reach."""
        self._begin()
        self.state = self._start(True)
        return self.state

    def step(self, A: int) -> tuple[int, float, bool, bool]:
        """Take action `A`, and return `S2, R, ended, over`.

        `ended` says that the task itself ended, so that nothing follows `S2`. `over` is also true
        when the episode is cut by the step limit or by the budget.
        """
        if self.steps >= self.due:
            if not self.playing:
                raise InputError("the learner called env.step after the episode was over")
            self._catch_up(1)
        exists = 0 <= A < self.n_actions
        if not exists or (self.restricted and not self.available[self.state, A]):
            raise InputError("the learner took an action that is not available in its state")
        self.visits[self.state, A] += 1
        S2, R, ended, cut = self._move(A)
        self.state = S2
        self.steps += 1
        self.earned += R
        over = ended or cut or self.steps == self.last_step
        if over:
            if ended or cut or self.steps - self.first_step == self.max_steps:
                self._finish(ended)
            else:
                self.playing, self.interrupted, self.due = False, True, 0
        return S2, R, ended, over

    def random(self) -> float:
        """A random number in [0, 1), from the run's seed."""
        return uniform(next_bits(self.stream))

    def weigh(self, W: float, times: int) -> None:
        """Count returns of importance weight `W` towards the result's `effective_samples`."""
        self.weights += times
        self.weight_sum += times * W
        self.weight_squares += times * W * W

    def _start(self, anywhere: bool) -> int:
        """The first state of an episode."""
        raise NotImplementedError

    def _move(self, A: int) -> tuple[int, float, bool, bool]:
        """The next state, the reward, and whether the episode ended or was cut."""
        raise NotImplementedError

    def _begin(self) -> None:
        if not self.ready:
            raise InputError("the learner must call env.reset once in each `while env.running():`")
        self.ready, self.playing, self.earned = False, True, 0.0
        self.first_step, self.last_step = self.steps, self.steps + self.max_steps
        if self.last_step > self.most_steps:
            self.last_step = self.most_steps

    def _finish(self, ended: bool) -> None:
        self.playing, self.due = False, 0
        self.episodes += 1
        self.cuts += not ended
        self.total_earned += self.earned
        self.finished_steps = self.steps

    def _catch_up(self, ahead: int) -> None:
        """Do what had to wait until the learner had learned from the last step.

        Within a step its action is chosen already, so epsilon is set one step `ahead`.
        """
        if self.stop:
            raise InterruptedError
        spent = self.steps if self.by_steps else self.episodes
        if spent >= self.next_mark:
            self.mark()
        if self.decays:
            self.epsilon.advance(spent + ahead if self.by_steps else spent, self.episodes)
            self.alpha.advance(spent, self.episodes)
        if self.decays_each_step:
            self.due = 0
        else:
            self.due = self.next_mark if self.by_steps else NEVER

    def mark(self) -> None:
        """Record the next checkpoint."""
        totals = self.episodes, self.steps, self.finished_steps, self.total_earned
        self.next_mark = self.recorder.record(self.marks_made, *totals)
        self.marks_made += 1

    def start_recording(self, recorder: Recorder) -> None:
        """Have this recorder take the checkpoints."""
        self.recorder, self.next_mark = recorder, int(recorder.marks[0]["at"])

    def observations(self) -> Ints | None:
        """What the learner sees in each state, where that is not the state itself."""
        return None

    def reachable(self) -> Ints:
        """The states in which some policy may have to act, as far as is known."""
        return np.arange(self.n_states)
