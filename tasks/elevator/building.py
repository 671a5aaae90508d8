"""The discrete-event simulation, compiled. The fast training loop and the environment both use it.

The whole state is one record, so that it can be copied for a look-ahead. Floor 0 is the lobby.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from ...core.arrays import Array
from .traffic import CAPACITY, DOWN, MAX_CARS, MAX_FLOORS, UP, BuildingConfig

State = Any  # a record of STATE
People = Any  # an array of PASSENGER records
NO_CHOICE, FINISHED = -1, -2
GIVE_UP_S = 2 * 3600  # an hour's traffic that takes this long is never cleared
DISCOUNT_PER_S = 0.01
STATE = np.dtype(
    [
        ("floors", "i8"), ("cars", "i8"), ("floor_s", "f8"), ("stop_s", "f8"), ("turn_s", "f8"),
        ("now_s", "f8"), ("arrived", "i8"), ("until", "i8"), ("boarded", "i8"), ("delivered", "i8"),
        ("waiting", "i8", (MAX_FLOORS, 2)), ("first", "i8", (MAX_FLOORS, 2)), ("pressed_s", "f8", (MAX_FLOORS, 2)),
        # A moving car's floor is the one that it reaches at `due_s`.
        ("floor", "i8", MAX_CARS), ("heading", "i8", MAX_CARS), ("standing", "i8", MAX_CARS), ("due_s", "f8", MAX_CARS),
        ("load", "i8", MAX_CARS), ("riders", "i8", (MAX_CARS, CAPACITY)), ("buttons", "i8", (MAX_CARS, MAX_FLOORS)),
        # The sums of the present waits and of their squares, and of the squares of the finished ones.
        ("waits_s", "f8"), ("squares_s2", "f8"), ("finished_squares_s2", "f8"),
        # For each car, the team's discounted cost since that car last decided, and the discount so far.
        ("squared_cost", "i8"), ("cost", "f8", MAX_CARS), ("discount", "f8", MAX_CARS),
    ]
)  # fmt: skip


def new_state(config: BuildingConfig, people: Array, squared_cost: bool = True) -> Array:
    """The state at the start of an hour, as an array of one record. The cars are empty, spread out and rising."""
    states = np.zeros(1, STATE)
    for name, value in config.model_dump(include={"floors", "cars", "floor_s", "stop_s", "turn_s"}).items():
        states[name] = value
    states["until"], states["squared_cost"], states["discount"] = len(people), squared_cost, 1
    states["floor"][0, : config.cars] = np.arange(config.cars) * config.floors // config.cars
    return states


@njit(cache=True)
def _pass_time(s: State, until_s: float) -> None:
    """The cost is a parabola times a slow exponential, for which Simpson's rule is as good as exact."""
    span, count = until_s - s.now_s, s.arrived - s.boarded
    if span <= 0:
        return
    fade, cost = math.exp(-DISCOUNT_PER_S * span / 2), 0.0
    for weight, later in ((1.0, 0.0), (4 * fade, span / 2), (fade * fade, span)):
        level = (
            s.squares_s2 + 2 * later * s.waits_s + count * later**2
            if s.squared_cost
            else s.waits_s + count * later
        )
        cost += weight * level * span / 6
    for car in range(s.cars):
        s.cost[car] += s.discount[car] * cost
        s.discount[car] *= fade * fade
    s.squares_s2 += 2 * span * s.waits_s + count * span**2
    s.waits_s += count * span
    s.now_s = until_s


@njit(cache=True)
def another_stands_at(s: State, car: int, floor: int) -> bool:
    """Whether another car is standing at the floor."""
    for other in range(s.cars):  # noqa: SIM110 (Numba has no any)
        if other != car and s.standing[other] and s.floor[other] == floor:
            return True
    return False


@njit(cache=True)
def _move_on(s: State, car: int, delay_s: float) -> None:
    floor, heading = s.floor[car], s.heading[car]
    if floor == (s.floors - 1 if heading == UP else 0):
        s.heading[car], delay_s = 1 - heading, delay_s + s.turn_s
    s.floor[car] += 1 if s.heading[car] == UP else -1
    s.standing[car], s.due_s[car] = 0, s.now_s + delay_s + s.floor_s


@njit(cache=True)
def choose(s: State, car: int, stop: bool) -> None:
    """Stop at the floor that the car is reaching, or pass it."""
    if stop:
        s.standing[car], s.due_s[car] = 1, s.now_s + s.stop_s / 2
    else:
        _move_on(s, car, 0.0)


@njit(cache=True)
def _reach_floor(s: State, car: int) -> bool:
    """Act if the rules leave no choice. Returns whether the dispatcher must choose."""
    floor, rising, empty = s.floor[car], s.heading[car] == UP, s.load[car] == 0
    may_collect = s.load[car] < CAPACITY and not another_stands_at(s, car, floor)
    up_call = may_collect and s.waiting[floor, UP] > 0 and (rising or floor == 0)
    down_call = may_collect and s.waiting[floor, DOWN] > 0 and (empty or not rising)
    must_stop = s.buttons[car, floor] > 0 or up_call or (down_call and floor == s.floors - 1)
    if down_call and not must_stop:
        return True
    choose(s, car, must_stop)
    return False


@njit(cache=True)
def _let_off(s: State, people: People, car: int) -> None:
    for seat in range(s.load[car]):
        person = people[s.riders[car, seat]]
        if person.destination == s.floor[car]:
            s.load[car] -= 1
            s.riders[car, seat] = s.riders[car, s.load[car]]
            s.buttons[car, person.destination] -= 1
            s.due_s[car] = person.delivered_s = s.now_s + person.leaving_s
            s.delivered += 1
            return


@njit(cache=True)
def _let_on(s: State, people: People, car: int) -> None:
    floor, heading = s.floor[car], s.heading[car]
    person, wait_s = people[s.first[floor, heading]], s.now_s - people[s.first[floor, heading]].arrives_s
    s.riders[car, s.load[car]] = s.first[floor, heading]
    s.load[car] += 1
    s.buttons[car, person.destination] += 1
    s.waiting[floor, heading] -= 1
    s.first[floor, heading] = person.behind
    person.boarded_s, person.car, s.due_s[car] = s.now_s, car, s.now_s + person.boarding_s
    s.boarded += 1
    s.finished_squares_s2 += wait_s**2
    s.waits_s, s.squares_s2 = (
        (s.waits_s - wait_s, s.squares_s2 - wait_s**2) if s.boarded < s.arrived else (0.0, 0.0)
    )


@njit(cache=True)
def _serve(s: State, people: People, car: int) -> None:
    """The next thing that a car does with its doors open."""
    floor, heading = s.floor[car], s.heading[car]
    if s.buttons[car, floor]:
        _let_off(s, people, car)
    elif s.waiting[floor, heading] and s.load[car] < CAPACITY:
        _let_on(s, people, car)
    elif not s.load[car] and (s.waiting[floor, 1 - heading] or (heading == DOWN and floor < s.floors - 1)):
        # It turns for callers, and given the choice it goes up.
        s.heading[car], s.due_s[car] = 1 - heading, s.now_s + s.turn_s
    else:
        _move_on(s, car, s.stop_s / 2)


@njit(cache=True)
def next_event(s: State, people: People) -> int:
    """Simulates one event. Returns the car that must now choose, or NO_CHOICE, or FINISHED."""
    if s.delivered == s.until or s.now_s > GIVE_UP_S:
        return FINISHED
    car = 0
    for other in range(1, s.cars):
        car = other if s.due_s[other] < s.due_s[car] else car
    if s.arrived < s.until and people[s.arrived].arrives_s <= s.due_s[car]:
        person = people[s.arrived]
        _pass_time(s, person.arrives_s)
        heading = DOWN if person.destination < person.origin else UP
        if not s.waiting[person.origin, heading]:
            s.first[person.origin, heading], s.pressed_s[person.origin, heading] = s.arrived, s.now_s
        s.waiting[person.origin, heading] += 1
        s.arrived += 1
        return NO_CHOICE
    _pass_time(s, s.due_s[car])
    if s.standing[car]:
        _serve(s, people, car)
    elif _reach_floor(s, car):
        return car
    return NO_CHOICE


@njit(cache=True)
def next_event_s(s: State, people: People) -> float:
    """The time of the next event."""
    return min(s.due_s[: s.cars].min(), people[s.arrived].arrives_s if s.arrived < s.until else math.inf)


@njit(cache=True)
def next_choice(s: State, people: People) -> int:
    """Simulates until a car must choose, and returns that car, or FINISHED."""
    car = NO_CHOICE
    while car == NO_CHOICE:
        car = next_event(s, people)
    return car


@njit(cache=True)
def take_cost(s: State, car: int) -> tuple[float, float]:
    """The discounted cost since this was last called for the car, and the discount over that time."""
    cost, discount = s.cost[car], s.discount[car]
    s.cost[car], s.discount[car] = 0, 1
    return cost, discount


def measures(people: Array) -> dict[str, float]:
    """An hour's waiting and journey times. Whoever was never served counts until the simulation gave up."""
    waits, totals = (
        np.nan_to_num(people[name], nan=GIVE_UP_S) - people["arrives_s"]
        for name in ("boarded_s", "delivered_s")
    )
    values = {
        "wait": waits,
        "squared_wait": waits**2,
        "system_time": totals,
        "percent_over_60": 100 * (waits > 60),
    }
    return {name: float(each.sum() / max(len(each), 1)) for name, each in values.items()}
