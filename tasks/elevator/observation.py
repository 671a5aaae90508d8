"""What a car knows when it chooses: the paper's 47 inputs, for ten floors."""

from numba import njit

from ...core.arrays import Array
from .building import People, State
from .traffic import CAPACITY, DOWN, DOWN_PROFILE, UP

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
            inputs[place], inputs[floors - 1 + place] = (
                1,
                (s.now_s - s.pressed_s[other, DOWN]) / _WAIT_SCALE_S,
            )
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


def truth_count(floors: int) -> int:
    return 7 * floors + len(DOWN_PROFILE) + 6


@njit(cache=True)
def observe_truth(s: State, people: People, car: int, inputs: Array) -> None:
    """What no real controller knows, for a critic: the queues, every car's place and load, and the time of the hour."""
    floors = s.floors
    inputs[:] = 0
    for floor in range(floors):
        person, waits_s = s.first[floor, DOWN], 0.0
        for _ in range(s.waiting[floor, DOWN]):
            waits_s, person = waits_s + s.now_s - people[person].arrives_s, people[person].behind
        if not _is_being_collected(s, floor):
            inputs[floor], inputs[floors + floor] = s.waiting[floor, DOWN] / 2, waits_s / (2 * _WAIT_SCALE_S)
    for other in range(s.cars):
        place = 2 * floors + 2 * s.floor[other] + s.heading[other]
        inputs[place] += 1
        inputs[4 * floors + s.floor[other]] += (s.standing[other] + 1) * (
            s.due_s[other] - s.now_s
        ) / s.stop_s + s.standing[other]
        inputs[5 * floors + s.floor[other]] += 2 * s.load[other] / CAPACITY
    inputs[6 * floors + s.floor[car]] = 1 if s.heading[car] == DOWN else -1
    interval = min(s.now_s / 300, len(DOWN_PROFILE) - 1e-9)
    inputs[7 * floors + int(interval)] = 1 - interval % 1
    inputs[7 * floors + int(interval) + 1] = interval % 1
    inputs[-5], inputs[-4], inputs[-3] = (s.arrived - s.boarded) / 10, s.waits_s / 200, s.squares_s2 / 6000
    inputs[-2], inputs[-1] = s.load[car] / CAPACITY, 1
