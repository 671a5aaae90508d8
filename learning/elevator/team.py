"""The cars' networks and their learning, compiled.

Each network is one flat row: input weights (inputs by hidden), then output weights (2 by hidden), then two biases.
A team has one row that all cars share, or one for each.

The two outputs are the expected cost of the situation, and how much more stopping costs than passing.
A choice's own cost is the first plus the second times (stopped - the chance of stopping). With one output for
each choice instead, the swings of the traffic would leak into their difference, which is far smaller.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Array
from ...tasks.elevator.building import FINISHED, choose, next_choice, take_cost
from ...tasks.elevator.observation import observe
from ...tasks.elevator.traffic import MAX_CARS

_BATCH = 64
# The second output is small but decides everything, so it has a finer scale and most of the say in the hidden layer.
_EXTRA_SCALE, _EXTRA_EMPHASIS = 0.1, 10.0
_LARGEST_ERROR = 5.0
_LEAST_COST = 0.1
_LEAST_CHANCE = 0.002
_MEAN_MEMORY, _SQUARE_MEMORY = 0.9, 0.999


class Team(NamedTuple):
    weights: Array
    # For Adam, by network: the gradient summed so far, its running mean and mean square, and the count of decisions.
    gradients: Array
    means: Array
    squares: Array
    counts: Array


def new_team(networks: int, inputs: int, hidden: int, rng: np.random.Generator) -> Team:
    weights = rng.uniform(-0.3, 0.3, (networks, (inputs + 2) * hidden + 2)).astype(np.float32)
    weights[:, inputs * hidden :] *= 0.01
    weights[:, -2] = 1  # costs are scaled to average one
    return Team(
        weights,
        np.zeros_like(weights),
        np.zeros_like(weights),
        np.ones_like(weights),
        np.zeros(networks, np.int64),
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def costs(weights: Array, inputs: Array, hidden: Array) -> tuple[float, float]:
    units = len(hidden)
    hidden[:] = 0
    for index in range(len(inputs)):
        level = inputs[index]
        if level:
            row = weights[index * units : (index + 1) * units]
            for unit in range(units):
                hidden[unit] += level * row[unit]
    outputs, expected, extra = weights[len(inputs) * units :], weights[-2], weights[-1]
    for unit in range(units):
        hidden[unit] = np.float32(1) / (np.float32(1) + math.exp(-max(hidden[unit], np.float32(-30))))
        expected += outputs[unit] * hidden[unit]
        extra += outputs[units + unit] * hidden[unit]
    return expected, _EXTRA_SCALE * extra


@njit(cache=True, fastmath=True, error_model="numpy")
def _learn(
    team: Team, network: int, inputs: Array, hidden: Array, surprise: float, error: np.float32, rate: float
) -> None:
    """Move the cost of one past choice by its error. `surprise` is stopped - its chance. It uses up `hidden`."""
    weights, gradient, units = team.weights[network], team.gradients[network], len(hidden)
    extra_error, first = error * np.float32(_EXTRA_EMPHASIS * surprise), len(inputs) * units
    gradient[-2] += error
    gradient[-1] += extra_error
    for unit in range(units):
        gradient[first + unit] += error * hidden[unit]
        gradient[first + units + unit] += extra_error * hidden[unit]
        hidden[unit] *= (error * weights[first + unit] + extra_error * weights[first + units + unit]) * (
            np.float32(1) - hidden[unit]
        )
    for index in range(len(inputs)):
        level = inputs[index]
        if level:
            row = gradient[index * units : (index + 1) * units]
            for unit in range(units):
                row[unit] += level * hidden[unit]
    team.counts[network] += 1
    if team.counts[network] % _BATCH == 0:
        means, squares, step = team.means[network], team.squares[network], np.float32(rate)
        for index in range(len(weights)):
            means[index] += np.float32(1 - _MEAN_MEMORY) * (
                gradient[index] + np.float32(1e-20) - means[index]
            )
            squares[index] += np.float32(1 - _SQUARE_MEMORY) * (
                gradient[index] ** 2 + np.float32(1e-8) - squares[index]
            )
            weights[index] += step * means[index] / np.sqrt(squares[index])
            gradient[index] = 0


class Memory(NamedTuple):
    """An hour's choices. Each has the cost and the discount since its car's previous one."""

    inputs: Array
    hidden: Array
    cars: Array
    surprises: Array
    chosen_costs: Array
    best_costs: Array
    costs: Array
    discounts: Array


def new_memory(choices: int, inputs: int, hidden: int) -> Memory:
    layers = (np.zeros((choices, size), np.float32) for size in (inputs, hidden))
    return Memory(next(layers), next(layers), np.zeros(choices, np.int64), *np.zeros((5, choices)))


@njit(cache=True)
def run_hour(
    weights: Array,
    hidden: Array,
    states: Array,
    people: Array,
    temperature: float,
    rng: np.random.Generator,
    memory: Memory,
) -> int:
    """With a temperature of 0 the team acts greedily. Otherwise it fills `memory`, at most, and returns how far."""
    s, inputs, count = states[0], np.zeros(memory.inputs.shape[1], np.float32), 0
    car = next_choice(s, people)
    while car != FINISHED:
        observe(s, car, inputs)
        expected, extra = costs(weights[car % len(weights)], inputs, hidden)
        stop = best = extra <= 0
        if temperature:
            chance = 1 / (1 + math.exp(min(extra / (temperature * max(expected, _LEAST_COST)), 50)))
            chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
            stop = rng.random() < chance
            if count == len(memory.cars):
                break
            memory.inputs[count], memory.cars[count], memory.surprises[count] = inputs, car, stop - chance
            memory.hidden[count], memory.chosen_costs[count] = hidden, expected + (stop - chance) * extra
            memory.best_costs[count] = expected + (best - chance) * extra
            memory.costs[count], memory.discounts[count] = take_cost(s, car)
            count += 1
        choose(s, car, stop)
        car = next_choice(s, people)
    return count


@njit(cache=True)
def learn_from_hour(
    team: Team, memory: Memory, count: int, rate: float, trace_decay: float, cost_scale: float
) -> float:
    """Semi-Markov Q(lambda): a car's step runs from one of its choices to the next, however long that takes.

    Returns the mean absolute TD error.
    """
    targets, errors = np.full(MAX_CARS, np.nan), 0.0
    for index in range(count - 1, -1, -1):
        car, onwards, guess = memory.cars[index], memory.best_costs[index], memory.chosen_costs[index]
        if not math.isnan(targets[car]):
            # Against the guess made at the time: a network just fitted to what followed a choice would misjudge it.
            # Relative to that guess, so that a few crowded moments do not drown the rest.
            error = np.float32(min((targets[car] - guess) / (0.3 + abs(guess)), _LARGEST_ERROR))
            _learn(
                team,
                car % len(team.weights),
                memory.inputs[index],
                memory.hidden[index],
                memory.surprises[index],
                error,
                rate,
            )
            errors += abs(error)
            onwards += trace_decay * (targets[car] - onwards)
        targets[car] = cost_scale * memory.costs[index] + memory.discounts[index] * onwards
    return errors / max(count, 1)
