"""Fixed dispatchers. The paper gives each one line, so these are approximations.

All answer the learner's question: does this car stop for the down call at the floor that it is reaching?
"""

from numba import njit

from ...core.arrays import Array
from .building import FINISHED, State, another_stands_at, choose, next_choice
from .traffic import CAPACITY, DOWN, UP

HEURISTICS = ("sector", "dlb", "lqf", "huff", "esa")
SECTOR, DLB, LQF, HUFF, ESA = range(5)


@njit(cache=True)
def _owner(s: State, floor: int, balanced: bool) -> int:
    """Each car has a run of floors: a fixed one, or one that holds an equal share of those waiting."""
    if not balanced:
        return (floor - 1) * s.cars // (s.floors - 1)
    below = total = 0.0
    for other in range(1, s.floors):
        weight = s.waiting[other, DOWN] + 0.5  # the half keeps the zones even while few wait
        total += weight
        below += weight * ((other < floor) + (other == floor) / 2)
    return int(below / total * s.cars)


@njit(cache=True)
def _by_zone(s: State, car: int, balanced: bool) -> bool:
    """It rises to the highest call in its zone, and collects its zone on the way down; if balanced, all below too."""
    floor = s.floor[car]
    for above in range(floor + 1, s.floors if s.heading[car] == UP else 0):
        if s.waiting[above, DOWN] and _owner(s, above, balanced) == car:
            return False
    return _owner(s, floor, balanced) == car or (balanced and s.heading[car] == DOWN)


@njit(cache=True)
def _is_unanswered(s: State, car: int, floor: int) -> bool:
    """No other car stands there, or is about to come down past it with room."""
    for other in range(s.cars):
        if (
            other != car
            and s.heading[other] == DOWN
            and s.load[other] < CAPACITY
            and 0 <= s.floor[other] - floor <= 1
        ):
            return False
    return s.waiting[floor, DOWN] > 0 and not another_stands_at(s, car, floor)


@njit(cache=True)
def _by_rank(s: State, car: int, oldest_first: bool) -> bool:
    """Rising cars take the unanswered calls above them in order, the leading car first. Falling cars collect all."""
    floor, ahead, preferred = s.floor[car], 0, 0
    if s.heading[car] == DOWN:
        return True
    for other in range(s.cars):
        ahead += other != car and s.heading[other] == UP and s.load[other] == 0 and s.floor[other] >= floor
    for above in range(floor + 1, s.floors):
        older = s.pressed_s[above, DOWN] < s.pressed_s[floor, DOWN]
        preferred += _is_unanswered(s, car, above) and (older or not oldest_first)
    return preferred <= ahead and _is_unanswered(s, car, floor)


@njit(cache=True)
def _cost_to_empty(states: Array, people: Array, car: int, stop: bool) -> float:
    """The squared waits if nobody else arrived, and HUFF made all later choices."""
    copy = states.copy()
    s = copy[0]
    s.until = s.arrived
    choose(s, car, stop)
    car = next_choice(s, people)
    while s.boarded < s.arrived and car != FINISHED:
        choose(s, car, _by_rank(s, car, False))
        car = next_choice(s, people)
    return copy[0].finished_squares_s2 + copy[0].squares_s2


@njit(cache=True)
def stops(heuristic: int, states: Array, people: Array, car: int) -> bool:
    """Whether a fixed dispatcher stops the car here. ESA plays the future out in `people`, so give it a copy."""
    if heuristic == ESA:
        return _cost_to_empty(states, people, car, True) <= _cost_to_empty(states, people, car, False)
    if heuristic in (SECTOR, DLB):
        return _by_zone(states[0], car, heuristic == DLB)
    return _by_rank(states[0], car, heuristic == LQF)


@njit(cache=True)
def run_hour(heuristic: int, states: Array, people: Array) -> None:
    """Simulates an hour under a fixed dispatcher."""
    scratch = people.copy()
    car = next_choice(states[0], people)
    while car != FINISHED:
        choose(states[0], car, stops(heuristic, states, scratch, car))
        car = next_choice(states[0], people)
