"""Gridworlds. A state is a `(row, column)`, with row 0 at the top."""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Any

from rlreport.mdp import MDP
from rlreport.support import validation

Cell = tuple[int, int]

MOVES = {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}
DIAGONALS = {"up-left": (-1, -1), "down-left": (1, -1), "down-right": (1, 1), "up-right": (-1, 1)}


def gridworld() -> MDP:
    """Sutton and Barto's example 4.1: a 4 by 4 grid, -1 a step, and two corners that end it.

    The actions are left, down, right and up. An episode starts in any other cell.

    Examples:
        >>> from rlreport import envs
        >>> envs.gridworld()
        MDP(16 states, 4 actions, 64 outcomes, episodic)
    """
    corners = [(0, 0), (3, 3)]

    def outcomes(cell: Cell, action: str) -> Iterator[Any]:
        to = _moved(cell, MOVES[action], shape=(4, 4))
        yield 1.0, to, -1.0, to in corners

    starts = [cell for cell in product(range(4), range(4)) if cell not in corners]
    return MDP.from_outcomes(outcomes, starts, MOVES, goal=corners, layout="grid")


def windy_gridworld(kings_moves: bool = False) -> MDP:
    """Sutton and Barto's example 6.5: -1 a step, and a wind that pushes the agent upwards.

    The wind is that of the column which the agent leaves.

    Args:
        kings_moves: Exercise 6.9: the agent may also move diagonally.

    Examples:
        >>> from rlreport import dp, envs
        >>> mdp = envs.windy_gridworld()
        >>> float(dp.solve(mdp, gamma=1).values[mdp.states.index((3, 0))])
        -15.0
    """
    wind, goal = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0), (3, 7)
    moves = MOVES | DIAGONALS if validation.flag("kings_moves", kings_moves) else MOVES

    def outcomes(cell: Cell, action: str) -> Iterator[Any]:
        down, right = moves[action]
        to = _moved(cell, (down - wind[cell[1]], right), shape=(7, 10))
        yield 1.0, to, -1.0, to == goal

    return MDP.from_outcomes(outcomes, start=(3, 0), actions=moves, goal=goal, layout="grid")


def dyna_maze() -> MDP:
    """The maze of Sutton and Barto's figure 8.2. Only the goal pays, 1; the book uses gamma 0.95.

    Examples:
        >>> from rlreport import envs
        >>> envs.dyna_maze()
        MDP(47 states, 4 actions, 188 outcomes, episodic)
    """
    walls, goal = {(1, 2), (2, 2), (3, 2), (4, 5), (0, 7), (1, 7), (2, 7)}, (0, 8)

    def outcomes(cell: Cell, action: str) -> Iterator[Any]:
        to = _moved(cell, MOVES[action], shape=(6, 9), walls=walls)
        yield 1.0, to, float(to == goal), to == goal

    return MDP.from_outcomes(outcomes, start=(2, 0), actions=MOVES, goal=goal, layout="grid")


def four_by_three(step_reward: float = -0.04) -> MDP:
    """Russell and Norvig's 4x3 world, with exits that pay +1, the goal, and -1.

    A move goes the chosen way with probability 0.8, and to either side with 0.1. An exit pays
    with the step that enters it. At gamma 1 the other cells then have the values that they have
    when every state, exits included, pays for being in it.

    Args:
        step_reward: What every step pays.

    Examples:
        >>> from rlreport import dp, envs
        >>> mdp = envs.four_by_three()
        >>> round(float(mdp.start @ dp.solve(mdp, gamma=1).values), 3)
        0.705
    """
    step_reward = validation.finite("step_reward", step_reward)
    exits = {(0, 3): 1.0, (1, 3): -1.0}

    def outcomes(cell: Cell, action: str) -> Iterator[Any]:
        down, right = MOVES[action]
        for chance, move in (0.8, (down, right)), (0.1, (right, down)), (0.1, (-right, -down)):
            to = _moved(cell, move, shape=(3, 4), walls=[(1, 1)])
            yield chance, to, step_reward + exits.get(to, 0.0), to in exits

    return MDP.from_outcomes(outcomes, start=(2, 0), actions=MOVES, goal=(0, 3), layout="grid")


def _moved(cell: Cell, move: Cell, shape: Cell, walls: Collection[Cell] = ()) -> Cell:
    """Where a move leads. It stops at the edge, and a move into a wall goes nowhere."""
    row = min(max(cell[0] + move[0], 0), shape[0] - 1)
    column = min(max(cell[1] + move[1], 0), shape[1] - 1)
    return cell if (row, column) in walls else (row, column)
