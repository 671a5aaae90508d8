"""What a car knows when it chooses: the paper's 47 inputs, for ten floors."""

from numba import njit

from ...core.arrays import Array
from .building import State
from .traffic import DOWN, UP

_WAIT_SCALE_S = 30
_FOOTPRINT = (1.0, 0.6, 0.3)  # on the floors that a moving car is about to reach; negative if it rises


def input_count(floors: int) -> int:
    return 5 * floors - 3


@njit(cache=True)
def _is_being_collected(s: State, floor: int) -> bool:
    """Then its button has gone dark."""
    collected = False
    for car in range(s.cars):
        collected |= (
            s.standing[car] > 0 and s.floor[car] == floor and (s.heading[car] == DOWN or s.load[car] == 0)
        )
    return collected


@njit(cache=True)
def observe(s: State, car: int, inputs: Array) -> None:
    """In order: down buttons and their ages, the car's place and heading, the others' footprint, two flags, and a one.

    Like a real controller, it sees the buttons but not how many people stand behind them.
    Floors are counted upwards from the car's own, and wrap, so that what it learns on one floor carries to the others.
    """
    floors, floor = s.floors, s.floor[car]
    inputs[:] = 0
    highest = oldest = True
    for other in range(1, floors):
        if s.waiting[other, DOWN] and not _is_being_collected(s, other):
            place = (other - floor) % (floors - 1)
            inputs[place], inputs[floors - 1 + place] = 1, (s.now_s - s.pressed_s[other, DOWN]) / _WAIT_SCALE_S
            highest &= other <= floor
            oldest &= s.pressed_s[other, DOWN] >= s.pressed_s[floor, DOWN]
    inputs[2 * (floors - 1) + 2 * (floor - 1) + s.heading[car]] = 1
    footprint = 4 * floors - 6
    for other in range(s.cars):
        for ahead in range(0 if other == car else 1 if s.standing[other] else len(_FOOTPRINT)):
            reached = s.floor[other] + (ahead if s.heading[other] == UP else -ahead)
            if 0 <= reached < floors:
                inputs[footprint + (reached - floor) % floors] += _FOOTPRINT[ahead] * (
                    1 if s.heading[other] == DOWN else -1
                )
    inputs[-3], inputs[-2], inputs[-1] = highest, oldest, 1
