"""Small networks with two outputs, and Adam, compiled.

Each is one flat row: input weights (inputs by hidden), then output weights (2 by hidden), then two biases.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ....core.arrays import Array

_BATCH = 64
_EXTRA_SCALE = 0.1  # the second output is a small difference, so it gets a finer scale
_MEAN_MEMORY, _SQUARE_MEMORY = 0.9, 0.999


class Networks(NamedTuple):
    weights: Array
    # For Adam, by network: the gradient summed so far, its running mean and mean square, and the count of decisions.
    gradients: Array
    means: Array
    squares: Array
    counts: Array


def weight_count(inputs: int, hidden: int) -> int:
    return (inputs + 2) * hidden + 2


def new_networks(count: int, inputs: int, hidden: int, rng: np.random.Generator) -> Networks:
    weights = rng.uniform(-0.3, 0.3, (count, weight_count(inputs, hidden))).astype(np.float32)
    weights[:, inputs * hidden :] *= 0.01
    weights[:, -2] = 1  # costs are scaled to average one
    return Networks(
        weights,
        np.zeros_like(weights),
        np.zeros_like(weights),
        np.ones_like(weights),
        np.zeros(count, np.int64),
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
def descend(
    networks: Networks,
    network: int,
    inputs: Array,
    hidden: Array,
    error: np.float32,
    extra_error: np.float32,
    rate: float,
) -> None:
    """Move the two outputs of a past evaluation by their errors. It uses up `hidden`."""
    weights, gradient, units = networks.weights[network], networks.gradients[network], len(hidden)
    first = len(inputs) * units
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
    networks.counts[network] += 1
    if networks.counts[network] % _BATCH == 0:
        means, squares, step = networks.means[network], networks.squares[network], np.float32(rate)
        for index in range(len(weights)):
            means[index] += np.float32(1 - _MEAN_MEMORY) * (
                gradient[index] + np.float32(1e-20) - means[index]
            )
            squares[index] += np.float32(1 - _SQUARE_MEMORY) * (
                gradient[index] ** 2 + np.float32(1e-8) - squares[index]
            )
            weights[index] += step * means[index] / np.sqrt(squares[index])
            gradient[index] = 0
