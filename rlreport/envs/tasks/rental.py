"""Jack's car rental."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product, repeat
from typing import Any

import numpy as np

from rlreport.mdp import MDP, Floats, Grid
from rlreport.support import validation

MOST_CARS, MOST_MOVED = 20, 5
FLEETS = list(product(range(MOST_CARS + 1), repeat=2))


def car_rental(modified: bool = False) -> MDP:
    """Jack's car rental, Sutton and Barto's example 4.2. It never ends; the book uses gamma 0.9.

    A state is the number of cars at each of two locations in the evening, 10 and 10 at first.
    An action is the number moved overnight from the first to the second, from -5 to 5, at 2 a
    car. A rental earns 10. Requests are Poisson with means 3 and 4 and returns with means 3 and
    2, with no tail cut off. Cars past 20 are lost. A day's reward is its expected value, so the
    values are exact but a learner meets less noise than Jack would.

    Args:
        modified: Exercise 4.7: one car moves to the second location for free, and a location
            with more than 10 cars after the move pays 4 for parking.

    Examples:
        >>> from rlreport import envs
        >>> envs.car_rental().actions
        (-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5)
    """
    modified = validation.flag("modified", modified)

    def moves(cars: tuple[int, int]) -> range:
        return range(-min(cars[1], MOST_MOVED), min(cars[0], MOST_MOVED) + 1)

    def outcomes(cars: tuple[int, int], moved: int) -> Iterator[Any]:
        first, second = min(cars[0] - moved, MOST_CARS), min(cars[1] + moved, MOST_CARS)
        rented_first, left_first = _day(first, requests=3, returns=3)
        rented_second, left_second = _day(second, requests=4, returns=2)
        reward = 10 * (rented_first + rented_second) - 2 * abs(moved)
        if modified:
            reward += 2 * (moved > 0) - 4 * (first > 10) - 4 * (second > 10)
        chances = np.outer(left_first, left_second).ravel().tolist()
        return zip(chances, FLEETS, repeat(reward), repeat(False))

    layout = Grid(rows="Cars at the first location", columns="Cars at the second location")
    return MDP.from_outcomes(outcomes, start=(10, 10), actions=moves, layout=layout)


@cache
def _day(cars: int, requests: float, returns: float) -> tuple[float, Floats]:
    """At one location: the mean number of rentals, and the chance of each count in the evening."""
    mean, evening = 0.0, np.zeros(MOST_CARS + 1)
    for rented, chance in enumerate(_poisson(requests, at_most=cars)):
        mean += chance * rented
        left = cars - rented
        evening[left:] += chance * _poisson(returns, at_most=MOST_CARS - left)
    return float(mean), evening


def _poisson(mean: float, at_most: int) -> Floats:
    """The chance of each count up to `at_most`, which also takes all the larger ones."""
    chances = [math.exp(-mean) * mean**count / math.factorial(count) for count in range(at_most)]
    return np.array([*chances, 1 - math.fsum(chances)])
