"""The units of work: a cell of an experiment's grid, and a job, which is a cell on one seed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rlreport.study.methods.builtin import Method
from rlreport.study.tasks.tasks import LiveTask
from rlreport.usercode import Inputs


@dataclass(frozen=True, eq=False)
class Cell:
    """One value for each setting of an experiment.

    `key` hashes all that its runs depend on. `timeout` is the seconds after which a user's code
    that shows no progress is stopped.
    """

    experiment: str
    number: int
    method: Method
    task: LiveTask
    settings: dict[str, Any]
    checkpoints: tuple[int, ...]
    key: str
    timeout: float

    @property
    def max_steps(self) -> int | None:
        """Where a training episode is cut. Scores keep the task's limit."""
        return self.settings.get("max_steps") or self.task.max_steps

    @property
    def most_steps(self) -> int:
        """The most environment steps that one run can take."""
        if self.method.kind == "planner":
            return 0
        if episodes := self.settings.get("episodes"):
            return int(episodes * (self.max_steps or 0))
        return int(self.settings["steps"])

    @property
    def in_python(self) -> bool:
        """Whether its runs call a user's code or `step`, and so need a helper process."""
        return self.method.own or self.task.model is None

    @property
    def inputs(self) -> Inputs:
        """The user's files and packages that its runs are known to depend on."""
        return self.task.inputs | self.method.inputs

    def describe(self) -> str:
        """The words that begin a message about one of its runs."""
        return (
            f"experiment {self.experiment!r} on {self.task.about['name']!r} "
            f"at gamma {self.settings['gamma']:g}"
        )


class Job(NamedTuple):
    """A run to be made: a cell and a seed. An `example` keeps its tables instead of its scores."""

    cell: Cell
    seed: int
    example: bool = False

    @property
    def key(self) -> str:
        """Its name in the cache and in `runs.csv`."""
        key = f"{self.cell.key}-{self.seed}"
        return f"{key}-example" if self.example else key
