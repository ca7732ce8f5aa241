from dataclasses import replace

from rlreport.analysis import words
from rlreport.analysis.exhibit import Credit, Exhibit, Page
from rlreport.analysis.runs import Runs, all_runs, names
from rlreport.reproductions.sutton_barto import chapter_4, chapter_5, chapter_6, chapters_7_and_8
from rlreport.study.results import Results
from rlreport.support.text import slug

__all__ = ["figures"]

CREDIT = Credit(
    "R. S. Sutton and A. G. Barto, Reinforcement Learning: An Introduction, 2nd edition, "
    "MIT Press, 2018",
    """@book{sutton2018,
  author = {Sutton, Richard S. and Barto, Andrew G.},
  title = {Reinforcement Learning: An Introduction},
  edition = {Second},
  publisher = {MIT Press},
  year = {2018}
}""",
)

FIGURES = {
    "figure 4.1": chapter_4.policy_evaluation,
    "figure 4.2": chapter_4.car_rental,
    "figure 4.3": chapter_4.gambler,
    "figure 5.1": chapter_5.blackjack_values,
    "figure 5.2": chapter_5.blackjack_policy,
    "figure 5.3": chapter_5.importance_sampling,
    "figure 5.4": chapter_5.infinite_variance,
    "figure 5.5": chapter_5.racetrack,
    "example 6.2": chapter_6.random_walk,
    "example 6.5": chapter_6.windy_gridworld,
    "example 6.6": chapter_6.cliff_walking,
    "figure 6.5": chapter_6.maximisation_bias,
    "figure 7.2": chapters_7_and_8.n_step_td,
    "figure 8.2": chapters_7_and_8.dyna_maze,
}
"""In the book's order. Each function takes the runs of its figure's experiments."""


def figures(results: Results) -> list[Page]:
    """The page "Sutton and Barto", or nothing if the study names no textbook figure."""
    found, exhibits = all_runs(results), []
    for name, make in FIGURES.items():
        if used := [runs for runs in found if runs.experiment.textbook == name]:
            exhibits.append(_credited(make(used), name, used))
    if not exhibits:
        return []
    opening = (
        "These are our own runs of figures in Sutton and Barto's Reinforcement Learning: An "
        "Introduction (2nd edition), with the exact answer beside each where there is one."
    )
    return [Page("sutton-and-barto", "Sutton and Barto", "Reproductions", opening, exhibits)]


def _credited(exhibit: Exhibit, name: str, used: list[Runs]) -> Exhibit:
    return replace(
        exhibit,
        title=f"{words.capital(name)}: {exhibit.title}",
        caption=f"{exhibit.caption} After Sutton and Barto's {name}; the runs are our own.",
        experiments=names(used),
        topics=[slug(name)],
        credit=[CREDIT],
    )
