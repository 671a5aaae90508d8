"""TD(lambda) with eligibility traces, while the network plays itself."""

import numpy as np
from numba import njit

from ....core.arrays import Array
from ....tasks.backgammon.rules import START, points_won, roll
from .network import Activity, Net, judge, play_best


@njit(cache=True, fastmath=True)
def _apply_errors(weights: Array, traces: Array, errors: Array, decay: np.float32) -> None:
    """Move the weights along each output's trace, and let the traces fade."""
    first, second, third = traces[0], traces[1], traces[2]
    a, b, c = errors[0], errors[1], errors[2]
    for index in range(len(weights)):
        weights[index] += a * first[index] + b * second[index] + c * third[index]
        first[index] *= decay
        second[index] *= decay
        third[index] *= decay


@njit(cache=True, fastmath=True)
def _add_gradients(
    net: Net, activity: Activity, count: int, traces: Array, mover: int, slopes: Array
) -> None:
    """Traces are kept as player 0 sees the game. For player 1 a win is a loss, and the two gammons swap."""
    active, levels, hidden, outputs = activity
    units, after_hidden = len(hidden), net.hidden_weights.size
    for output in range(3):
        trace = traces[output if mover == 0 or output == 0 else 3 - output]
        slope = (
            outputs[output]
            * (np.float32(1) - outputs[output])
            * np.float32(-1 if mover == 1 and output == 0 else 1)
        )
        for unit in range(units):
            slopes[unit] = (
                slope * net.output_weights[output, unit] * hidden[unit] * (np.float32(1) - hidden[unit])
            )
            trace[after_hidden + output * units + unit] += slope * hidden[unit]
        trace[after_hidden + 3 * units + output] += slope
        for index in range(count):
            row, level = trace[active[index] * units : (active[index] + 1) * units], levels[index]
            for unit in range(units):
                row[unit] += level * slopes[unit]


@njit(cache=True)
def learn_from_games(
    net: Net,
    weights: Array,
    games: int,
    rate: float,
    decay: float,
    rng: np.random.Generator,
    space: Array,
    activity: Activity,
) -> tuple[int, int, float]:
    """Trains by self-play, and returns the turns played, the gammons and the summed squared TD error.

    `net`'s arrays are views of `weights`.
    """
    traces, slopes = np.zeros((3, len(weights)), np.float32), np.zeros_like(activity.hidden)
    before, now, errors = np.zeros(3, np.float32), np.zeros(3, np.float32), np.zeros(3, np.float32)
    turns, gammons, squares = 0, 0, 0.0
    for _ in range(games):
        board, after, turn = START.copy(), np.empty_like(START), 0
        traces[:] = 0
        while not points_won(board):
            play_best(net, board, roll(rng, turn == 0), space, activity, after)
            board, after, mover = after, board, turn % 2
            count, outputs = judge(net, board, activity), activity.outputs
            now[0] = 1 - outputs[0] if mover else outputs[0]
            now[1], now[2] = outputs[1 + mover], outputs[2 - mover]
            if turn:
                for output in range(3):
                    errors[output] = rate * (now[output] - before[output])
                squares += (now[0] - before[0]) ** 2
                _apply_errors(weights, traces, errors, np.float32(decay))
            before[:] = now
            _add_gradients(net, activity, count, traces, mover, slopes)
            turn += 1
        turns, gammons = turns + turn, gammons + (points_won(board) > 1)
    return turns, gammons, squares
