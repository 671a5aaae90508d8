"""Choosing a play: by the network alone, by looking at the opponent's replies, or by playing games out."""

import numpy as np
from numba import njit

from ....core.arrays import Array
from ....tasks.backgammon.rules import apply_play, legal_plays, points_won, roll
from .network import Activity, Net, equity, judge


@njit(cache=True)
def play_best(
    net: Net, board: Array, dice: tuple[int, int], space: Array, activity: Activity, after: Array
) -> float:
    """Write the best position to `after`, and return its equity."""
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
    """For the side that has just moved, averaged over the opponent's best reply to each roll."""
    if points_won(board):
        return points_won(board)
    total, after = 0.0, np.empty_like(board)
    for first in range(1, 7):
        for second in range(1, first + 1):
            total -= (
                (1 if first == second else 2)
                / 36
                * play_best(net, board, (first, second), space, activity, after)
            )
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
