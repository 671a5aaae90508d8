"""TD-Gammon's network (Tesauro's 198 inputs, one sigmoid layer) and its search for the best play, compiled by Numba.

The network always judges a position for the side that has just moved, so one set of weights serves both colours.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import float32 as f32

from ....core.arrays import Array
from ....tasks.backgammon.rules import BAR, CHECKERS, apply_play, legal_plays, points_won, roll

INPUTS = 198
OUTPUTS = ("win", "gammon", "lose_gammon")
_PER_SIDE, _OPPONENT_ON_ROLL = 98, 197


class Net(NamedTuple):
    """The input that says whose roll it is never changes, so it is also the hidden layer's bias."""

    hidden_weights: Array  # inputs by hidden units
    output_weights: Array  # outputs by hidden units
    output_biases: Array


class Activity(NamedTuple):
    """Scratch space for one evaluation. Only the inputs that are not zero are listed."""

    active: Array
    levels: Array
    hidden: Array
    outputs: Array


def new_net(hidden: int, rng: np.random.Generator) -> Net:
    """Makes a randomly initialised network."""
    shapes = (INPUTS, hidden), (len(OUTPUTS), hidden)
    first, second = (rng.uniform(-0.1, 0.1, shape).astype(np.float32) for shape in shapes)
    return Net(first, second, np.array([0, -1.5, -1.5], np.float32))


def new_activity(net: Net) -> Activity:
    """Allocates the scratch space that `judge` needs."""
    return Activity(
        np.zeros(INPUTS, np.int64),
        *(np.zeros(size, np.float32) for size in (INPUTS, net.hidden_weights.shape[1], len(OUTPUTS))),
    )


@njit(cache=True)
def encode(board: Array, active: Array, levels: Array) -> int:
    """Lists the network's inputs that are not zero for a board, and returns how many there are."""
    count = 0
    for side in range(2):
        first, left = side * _PER_SIDE, CHECKERS - board[side, BAR]
        for point in range(BAR):
            checkers = board[side, point]
            left -= checkers
            for unit in range(min(checkers, 4)):
                active[count], levels[count] = first + 4 * point + unit, 1 if unit < 3 else (checkers - 3) / 2
                count += 1
        for unit, level in ((96, board[side, BAR] / 2), (97, left / CHECKERS)):
            if level:
                active[count], levels[count] = first + unit, level
                count += 1
    active[count], levels[count] = _OPPONENT_ON_ROLL, 1
    return count + 1


@njit(cache=True, fastmath=True, error_model="numpy")
def sigmoid(x: np.float32) -> np.float32:
    """The logistic function within 1e-4, by a continued fraction that vectorises where exp does not."""
    t = min(max(f32(0.5) * x, f32(-4.97)), f32(4.97))
    s = t * t
    above = f32(135135) + s * (f32(17325) + s * (f32(378) + s))
    below = f32(135135) + s * (f32(62370) + s * (f32(3150) + s * f32(28)))
    return f32(0.5) + f32(0.5) * t * above / below


@njit(cache=True, fastmath=True, error_model="numpy")
def judge(net: Net, board: Array, activity: Activity) -> int:
    """Evaluates a board into `activity.outputs`, exactly if the game is over. Returns the number of active inputs."""
    active, levels, hidden, outputs = activity
    points = points_won(board)
    if points:
        outputs[0], outputs[1], outputs[2] = 1, points > 1, 0
        return 0
    count, weights = encode(board, active, levels), net.hidden_weights
    hidden[:] = 0
    for index in range(count):
        row, level = active[index], levels[index]
        for unit in range(len(hidden)):
            hidden[unit] += level * weights[row, unit]
    for unit in range(len(hidden)):
        hidden[unit] = sigmoid(hidden[unit])
    for output in range(len(outputs)):
        total = net.output_biases[output]
        for unit in range(len(hidden)):
            total += net.output_weights[output, unit] * hidden[unit]
        outputs[output] = sigmoid(total)
    return count


@njit(cache=True, inline="always")
def equity(outputs: Array) -> float:
    """The expected points from the network's outputs, counting a backgammon as a gammon."""
    return 2 * outputs[0] - 1 + outputs[1] - outputs[2]


@njit(cache=True)
def play_best(
    net: Net, board: Array, dice: tuple[int, int], space: Array, activity: Activity, after: Array
) -> float:
    """Writes the position after the best play for the dice to `after`, and returns its equity."""
    plays = legal_plays(board, dice[0], dice[1], space)
    best, best_equity = 0, -np.inf
    for index in range(len(plays)):
        apply_play(board, plays[index, 0], plays[index, 1], after)
        judge(net, after, activity)
        value = points_won(after) or equity(activity.outputs)
        if value > best_equity:
            best, best_equity = index, value
    apply_play(board, plays[best, 0], plays[best, 1], after)
    return best_equity


@njit(cache=True)
def equity_after_replies(net: Net, board: Array, space: Array, activity: Activity) -> float:
    """The equity of the side that has just moved, averaged over the opponent's best reply to each roll."""
    if points_won(board):
        return points_won(board)
    total, after = 0.0, np.empty_like(board)
    for first in range(1, 7):
        for second in range(1, first + 1):
            chance = (1 if first == second else 2) / 36
            total -= chance * play_best(net, board, (first, second), space, activity, after)
    return total


@njit(cache=True)
def roll_out(
    net: Net, start: Array, games: int, rng: np.random.Generator, space: Array, activity: Activity
) -> Array:
    """The points that the side that has just moved wins in each game, with the network playing both sides."""
    results = np.zeros(games)
    for game in range(games):
        board, after, sign = start.copy(), np.empty_like(start), 1
        while not points_won(board):
            play_best(net, board, roll(rng, False), space, activity, after)
            board, after, sign = after, board, -sign
        results[game] = sign * points_won(board)
    return results
