"""What stored results say about their tasks, experiments and examples."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from rlreport.study.measures import SCORE_COLUMNS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from rlreport.mdp import MDP

Kind = Literal["planner", "control", "prediction"]

SOLVED_SHARE = 0.95
"""How near the optimum a score must be to be at the task's threshold."""

_LEAST_SUCCESS = 0.01
"""Below this the optimal policy hardly ever reaches the goal, so success says little."""

CURVE_COLUMNS = (
    "episodes",
    "steps",
    "success",
    "return",
    "training_return",
    "estimate",
    "error",
    "sweep",
    "residual",
    "episode_length",
    "q_change",
    "mean_value",
    "q_error",
)

SETTING_ORDER = (
    *("gamma", "epsilon", "final_epsilon", "epsilon_decay", "target_epsilon"),
    *("alpha", "final_alpha", "alpha_decay", "n", "trace_decay", "traces", "planning_steps"),
    *("initial", "visits", "weighting", "episodes", "steps", "max_steps"),
    *("tol", "theta", "in_place", "max_sweeps", "policy", "behaviour", "first_policy"),
)
"""The order of the usual settings in `runs.csv`, among axes and on pages. Any other follows them.

Cells are numbered in this order, so it is part of the stored format. A new setting needs no entry.
"""

POLICIES = ("policy", "behaviour", "first_policy")
"""The settings whose value is a policy."""

PUBLISHED_TASKS = ("cliff", "lake", "taxi", "lakes")
"""The values of an environment's key `published`."""

LABEL_COLUMNS = ("experiment", "stage", "cell", "best", "env", "task")
"""The columns of `runs.csv` that come before the settings."""

RESULT_COLUMNS = (
    "seed",
    *(name for name in SCORE_COLUMNS if name not in ("solved_steps", "seconds")),
    "optimal_return",
    "optimal_success",
    "exact",
    "solved_steps",
    "checkpoints",
    "run",
)
"""Those that come after them."""

RUN_COLUMNS = (*LABEL_COLUMNS, "method", *RESULT_COLUMNS, "seconds")

SHOWN = (
    "training_return",
    "episode_length",
    "q_change",
    "mean_value",
    "q_error",
    "time",
    "convergence",
    "policies",
    "trajectory",
    "nothing",
)
"""What an experiment's `show` can ask for."""

ABOUT: dict[str, Any] = {
    "title": "Study",
    "author": "",
    "url": "",
    "year": None,
    "seed_offset": 0,
    "figures": [],
    "site": {"home": "", "course": True, "manual": True, "paper": [], "template": ""},
}
"""What a study says about itself, with the values that it has if it says nothing."""

_FIGURES_OF_KEY = {
    "published": "rlreport.reproductions.cozma_harris:figures",
    "textbook": "rlreport.reproductions.sutton_barto:figures",
}
"""The function that each key adds to a study's `figures`. They lie above this layer."""


def all_figures(listed: list[str], tables: Iterable[dict[str, Any]]) -> list[str]:
    """A study's `figures`, and those that a key in its environments or experiments stands for."""
    used = {key for table in tables for key, value in table.items() if value}
    implied = [figures for key, figures in _FIGURES_OF_KEY.items() if key in used]
    return list(dict.fromkeys([*listed, *implied]))


@dataclass(frozen=True)
class Task:
    """An environment with one value for each of its options.

    Scores are NaN where they do not apply: success with no goal, and all four with no model.

    Attributes:
        name: Unique in the study: the environment's name, then any options that are swept.
        env: The name of its `[envs]` table.
        title: What to call it in text.
        source: Where it comes from, in words.
        options: The swept options that set it apart from the environment's other tasks.
        n_states: The number of states.
        n_actions: The number of actions.
        max_steps: The step limit of episodes and scores. `None` scores with no limit.
        no_model: Why scores are estimates. Empty when there is a model, and they are exact.
        goal_reachable: Whether any policy can succeed. `None` for a task with no goal.
        optimal_return: The best expected return within the limit.
        optimal_success: The success probability of the policy that earns it.
        random_return: The expected return of the uniformly random policy.
        random_success: Its success probability.
        published: Which of the published study's tasks this is, if any.
        model: The model with its layout, stored for all but very large tasks.
        limit_from: Who set `max_steps`: the `study`, the `environment`, or rlreport's `default`.
            Empty in results that did not record it.
        planned_on: The approximate model that planners were given, in words, if there is one.
        map_for_each_run: Whether each run drew its own map. The four scores are then means over
            the runs' maps, and `runs.csv` has each map's optimum.
        limit_is_success: Whether lasting until the step limit is the aim, as in CartPole.
        bins: For a binned observation, the `name`, `low`, `high` and `count` of each quantity.
    """

    name: str
    env: str
    title: str
    source: str
    options: dict[str, Any]
    n_states: int
    n_actions: int
    max_steps: int | None
    no_model: str
    goal_reachable: bool | None
    optimal_return: float
    optimal_success: float
    random_return: float
    random_success: float
    published: str
    model: "MDP | None" = field(default=None, repr=False, compare=False)
    limit_from: str = ""
    planned_on: str = ""
    map_for_each_run: bool = False
    limit_is_success: bool = False
    bins: list[dict[str, Any]] = field(default_factory=list)

    @property
    def solved_at(self) -> tuple[str, float]:
        """The score, and its level, that count as near the optimum."""
        passed_by_chance = self.random_success >= SOLVED_SHARE * self.optimal_success
        if self.optimal_success >= _LEAST_SUCCESS and not passed_by_chance:
            return "success", SOLVED_SHARE * self.optimal_success
        gap = self.optimal_return - self.random_return
        return "return", self.random_return + SOLVED_SHARE * gap


@dataclass(frozen=True)
class Experiment:
    """One method on one environment, over a grid of settings.

    Attributes:
        name: Unique in the study.
        env: The name of its `[envs]` table.
        method: The method's name in the study file.
        kind: Whether the method plans on the model, learns a policy or predicts values.
        label: What to call the method in text.
        settings: The settings that all cells share.
        axes: The values of each swept setting. An environment's option is `env.NAME`.
            Cells are numbered through the product of the axes, the last changing fastest.
        seeds: The first seed of each cell, and how many. `(0, 0)` for a planner.
        fresh_seeds: The same for the rerun of each task's best cell.
        checkpoints: How many times a learner is scored, or `None` for the default.
        spacing: `even` or `log`: how those are spread over the budget.
        comparisons: The titles of the comparisons that it takes part in.
        textbook: The textbook figure that it belongs to, if any.
        usual_label: What the method is called, whatever this experiment's own `label`.
        own: Whether the method is the user's own function.
        properties: What the method declares about itself. `iteration` is `sweep` for a planner
            that improves its policy in every sweep, and `round` for one that evaluates each policy
            in full. `final_only` marks a user's learner whose table could be seen only at the end.
            `family` is what a title calls a learner's family of methods, such as `MC`.
        choose_by: The score whose mean chooses the best cell. A prediction's is its `error`.
        show: The extra figures that were asked for, or `["nothing"]`.
        draw_axes: The axes to draw, up to two. With none, the report chooses.
        map_tasks: The tasks to draw maps of, by name, or `["all"]`. With none, the report chooses.
    """

    name: str
    env: str
    method: str
    kind: Kind
    label: str
    settings: dict[str, Any]
    axes: dict[str, list[Any]]
    seeds: tuple[int, int]
    fresh_seeds: tuple[int, int]
    checkpoints: int | None
    spacing: str
    comparisons: list[str]
    textbook: str
    usual_label: str = ""
    own: bool = False
    properties: dict[str, Any] = field(default_factory=dict)
    choose_by: str = "return"
    show: list[str] = field(default_factory=list)
    draw_axes: list[str] = field(default_factory=list)
    map_tasks: list[str] = field(default_factory=list)

    @property
    def max_steps(self) -> int | None:
        """Where training episodes were cut, if the experiment sets one limit of its own."""
        return self.settings.get("max_steps")

    def cell(self, number: int) -> dict[str, Any]:
        """The value of each axis in a cell."""
        values = {}
        for axis, choices in reversed(self.axes.items()):
            number, index = divmod(number, len(choices))
            values[axis] = choices[index]
        return dict(reversed(values.items()))


@dataclass(frozen=True)
class Example:
    """One run kept in full: the first reported seed of an experiment's best cell on a task.

    Attributes:
        experiment: The experiment's name.
        task: The task's name.
        method: The method's name in the study file.
        label: What to call the method in text.
        kind: As in `Experiment`.
        settings: Every setting of the run, `gamma` among them.
        seed: `None` for a planner.
        arrays: Always `values[s]` and `q[s, a]`, and for all but predictors `policy[s]`.
            Learners add `visits[s, a]`, `checkpoint_episodes[k]` and `checkpoint_steps[k]`;
            control adds `checkpoint_q[k, s, a]`, `checkpoint_policies[k, s]`,
            `checkpoint_success[k]` and `checkpoint_return[k]`; prediction adds
            `checkpoint_values[k, s]`. Planners add `history_values[frame, s]` and
            `history_policies[frame, s]` on small tasks, cut short if the frames are many,
            and `history_length`, the number of frames before the cut. Policy evaluation adds
            `given_policy[s, a]` and `history_q[frame, s, a]`; its `policy` is the greedy one.
            With a model, predictors add the policy's `exact_values[s]`, and control adds
            `optimal_q[s, a]` (undiscounted, with the whole step limit to go) and `regret[s]`,
            the return that the learned policy loses from each state.
    """

    experiment: str
    task: str
    method: str
    label: str
    kind: Kind
    settings: dict[str, Any]
    seed: int | None
    arrays: "dict[str, NDArray[Any]]" = field(default_factory=dict, repr=False, compare=False)
