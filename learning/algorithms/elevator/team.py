"""How the cars choose, and learn from an hour of choices, compiled.

A car's network gives the expected cost of its situation, and how much more stopping costs than passing. That
difference is far smaller than the swings of the traffic, so it is learned against a critic that sees the whole
building and explains most of them. The critic is used in training only.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ....core.arrays import Array
from ....tasks.elevator.building import FINISHED, choose, next_choice, take_cost
from ....tasks.elevator.observation import INPUTS, observe, observe_truth, truth_count
from ....tasks.elevator.traffic import MAX_CARS
from .networks import Networks, costs, descend

CRITIC_UNITS = 32
_EXTRA_EMPHASIS = 30.0  # the difference decides everything, so it has most of the say in the hidden layer
_LEAST_COST, _LEAST_CHANCE, _LARGEST_ERROR = 0.1, 0.002, 5.0


class Memory(NamedTuple):
    """An hour's choices. Each has the cost and the discount since its car's previous one."""

    inputs: Array
    hidden: Array
    truths: Array
    critic_hidden: Array
    cars: Array
    surprises: Array  # stopped, minus the chance of stopping
    expected: Array
    extras: Array
    values: Array  # the critic's
    costs: Array
    discounts: Array


def new_memory(choices: int, floors: int, hidden: int) -> Memory:
    a, b, c, d = (
        np.zeros((choices, size), np.float32) for size in (INPUTS, hidden, truth_count(floors), CRITIC_UNITS)
    )
    return Memory(a, b, c, d, np.zeros(choices, np.int64), *np.zeros((6, choices)))


@njit(cache=True)
def run_greedily(weights: Array, inputs: Array, hidden: Array, states: Array, people: Array) -> None:
    """A team has one network that all cars share, or one for each."""
    s = states[0]
    car = next_choice(s, people)
    while car != FINISHED:
        observe(s, car, inputs)
        choose(s, car, costs(weights[car % len(weights)], inputs, hidden)[1] <= 0)
        car = next_choice(s, people)


@njit(cache=True)
def explore(
    team: Networks,
    critic: Networks,
    states: Array,
    people: Array,
    temperature: float,
    rng: np.random.Generator,
    memory: Memory,
) -> int:
    """Run an hour under Boltzmann exploration. Returns the number of choices in `memory`."""
    s, count = states[0], 0
    car = next_choice(s, people)
    while car != FINISHED and count < len(memory.cars):
        observe(s, car, memory.inputs[count])
        observe_truth(s, people, car, memory.truths[count])
        expected, extra = costs(
            team.weights[car % len(team.weights)], memory.inputs[count], memory.hidden[count]
        )
        chance = 1 / (1 + math.exp(min(extra / (temperature * max(expected, _LEAST_COST)), 50)))
        chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
        stop = rng.random() < chance
        memory.cars[count], memory.surprises[count] = car, stop - chance
        memory.expected[count], memory.extras[count] = expected, extra
        memory.values[count] = costs(critic.weights[0], memory.truths[count], memory.critic_hidden[count])[0]
        memory.costs[count], memory.discounts[count] = take_cost(s, car)
        count += 1
        choose(s, car, stop)
        car = next_choice(s, people)
    return count


@njit(cache=True)
def _relative(error: float, value: float) -> np.float32:
    """So that a few crowded moments do not drown the rest."""
    return np.float32(min(max(error / (0.3 + abs(value)), -_LARGEST_ERROR), _LARGEST_ERROR))


@njit(cache=True)
def learn(
    team: Networks,
    critic: Networks,
    memory: Memory,
    count: int,
    rate: float,
    trace_decay: float,
    cost_scale: float,
) -> float:
    """Semi-Markov TD(lambda): a car's step runs from one of its choices to the next, however long that takes.

    Errors are against the outputs given at the time, since a network just fitted to what followed a choice would
    misjudge it. Returns the critic's mean absolute error.
    """
    targets, errors = np.full(MAX_CARS, np.nan), 0.0
    for index in range(count - 1, -1, -1):
        car, value, surprise = memory.cars[index], memory.values[index], memory.surprises[index]
        onwards = value
        if not math.isnan(targets[car]):
            unexplained = targets[car] - value - surprise * memory.extras[index]
            error = _relative(unexplained, value)
            descend(critic, 0, memory.truths[index], memory.critic_hidden[index], error, np.float32(0), rate)
            own_error = _relative(value - memory.expected[index], value)
            extra_error = np.float32(_EXTRA_EMPHASIS * surprise * error)
            descend(
                team,
                car % len(team.weights),
                memory.inputs[index],
                memory.hidden[index],
                own_error,
                extra_error,
                rate,
            )
            onwards, errors = value + trace_decay * unexplained, errors + abs(float(error))
        targets[car] = cost_scale * memory.costs[index] + memory.discounts[index] * onwards
    return errors / max(count, 1)
