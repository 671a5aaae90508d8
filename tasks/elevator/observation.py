"""What a car knows when it chooses: 47 inputs, as in the paper. docs/elevators.md lists them."""

from numba import njit

from ...core.arrays import Array
from .building import People, State
from .traffic import CAPACITY, DOWN, DOWN_PROFILE, UP

INPUTS = 47
_WAIT_SCALE_S = 30
_BOARDING_S = 2  # a guess for each stop, since queues are hidden
# Where each group of inputs begins.
_CALLS, _AGES, _TO_LOBBY, _FROM_ABOVE, _RISING, _SINGLE = 0, 8, 17, 23, 29, 37
_NEAR = 4  # calls that are farther away share the outermost inputs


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
def _spread(inputs: Array, first: int, count: int, place: float) -> None:
    """Share a one between the two inputs nearest to `place`."""
    place = min(max(place, 0), count - 1.001)
    inputs[first + int(place)] += 1 - place % 1
    inputs[first + int(place) + 1] += place % 1


@njit(cache=True)
def _falling_s(s: State, car: int, to_floor: int) -> float:
    """Until a falling car reaches that floor, if it stops at every lit button on the way."""
    seconds = s.due_s[car] - s.now_s + s.standing[car] * s.stop_s / 2 + (s.floor[car] - to_floor) * s.floor_s
    for floor in range(to_floor + 1, s.floor[car] + 1 - s.standing[car]):
        seconds += (s.stop_s + _BOARDING_S) * (s.waiting[floor, DOWN] > 0)
    return seconds


@njit(cache=True)
def _place_other(s: State, other: int, floor: int, inputs: Array) -> None:
    """By time and not by floor, since the team's skill is to keep its cars evenly spaced in time."""
    tall, standing, there, load = (s.floors - 1) / 9, s.standing[other], s.floor[other], s.load[other]
    if s.heading[other] == UP and not (standing and there > 0 and load == 0):  # else it is about to turn
        behind = (s.due_s[other] - s.now_s + standing * s.stop_s / 2) / s.floor_s
        _spread(inputs, _RISING, 8, 5 + (there - behind - floor) / (2.2 * tall))
    elif there > floor:
        _spread(inputs, _FROM_ABOVE, 6, _falling_s(s, other, floor) / (7 * tall))
        inputs[_SINGLE] += (there - floor) / (4 * tall)
    else:
        unloading_s = load + s.stop_s * (load > 0 and not (standing and there == 0))
        _spread(inputs, _TO_LOBBY, 6, (_falling_s(s, other, 0) + unloading_s) / (12 * tall))
    inputs[_SINGLE + 1] += 2 * load / CAPACITY


@njit(cache=True)
def observe(s: State, car: int, inputs: Array) -> None:
    """Writes a car's observation to `inputs`: the buttons and the cars, but not how many people wait."""
    floor, top, oldest = s.floor[car], s.floor[car], True
    inputs[:] = 0
    for other in range(1, s.floors):
        if s.waiting[other, DOWN] and not _is_being_collected(s, other):
            place = _NEAR + min(max(other - floor, -_NEAR), _NEAR)
            inputs[_CALLS + place - (other > floor)] += other != floor  # its own floor's button is always lit
            inputs[_AGES + place] += (s.now_s - s.pressed_s[other, DOWN]) / _WAIT_SCALE_S
            top, oldest = max(top, other), oldest and s.pressed_s[other, DOWN] >= s.pressed_s[floor, DOWN]
    for other in range(s.cars):
        if other != car:
            _place_other(s, other, floor, inputs)
    third, own = (s.floors - 1) / 3, inputs[_SINGLE + 2 :]
    own[0], own[1], own[2], own[3] = (
        floor / third - 5 / 3,
        s.heading[car] == UP,
        floor >= s.floors - 2,
        2 * s.load[car] / CAPACITY,
    )
    own[4], own[5], own[6], own[7] = (top - floor) / third, top == floor, oldest, 1


def truth_count(floors: int) -> int:
    """The number of values that `observe_truth` writes."""
    return 7 * floors + len(DOWN_PROFILE) + 6


@njit(cache=True)
def observe_truth(s: State, people: People, car: int, inputs: Array) -> None:
    """Writes the ground truth for a critic: the queues, every car's place and load, and the time of the hour."""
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
