"""The rules, compiled. The fast training loop, the environment and the terminal game all use these.

A board is int8[2, 25]. Row 1 is the side on roll, and each side counts from its own ace point, with the bar last.
"""

import numpy as np
from numba import njit

from ...core.arrays import Array

BAR, CHECKERS = 24, 15
MAX_PLAYS = 8192  # with the half-played ones; the richest known position has 2,220 whole plays
START = np.array([[0, 0, 0, 0, 0, 5, 0, 3, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0]] * 2, np.int8)
# A play is three numbers. The first two hold the mover's checkers, four bits a point, and which blots were hit,
# so two plays lead to one position exactly if those are equal. The third holds its moves, a byte each.
_LOW_POINTS, _HIT_SHIFT = 15, 40


@njit(cache=True, inline="always")
def _count(low: int, high: int, point: int) -> int:
    return (low >> 4 * point if point < _LOW_POINTS else high >> 4 * (point - _LOW_POINTS)) & 15


@njit(cache=True, inline="always")
def _added(low: int, high: int, point: int, change: int) -> tuple[int, int]:
    if point < _LOW_POINTS:
        return low + (change << 4 * point), high
    return low, high + (change << 4 * (point - _LOW_POINTS))


@njit(cache=True)
def _extend(board: Array, plays: Array, first: int, last: int, die: int, level: int, end: int) -> int:
    """Append each way of adding one move to plays[first:last], unless plays[level:end] has it. Returns the new end."""
    for index in range(first, last):
        low, high, moves = plays[index, 0], plays[index, 1], plays[index, 2]
        farthest = BAR
        while farthest >= 0 and not _count(low, high, farthest):
            farthest -= 1
        for source in range(farthest, BAR - 1 if farthest == BAR else -1, -1):
            target = source - die
            if not _count(low, high, source):
                continue
            if target < 0 and (farthest > 5 or (target < -1 and source < farthest)):
                continue
            if target >= 0 and board[0, 23 - target] > 1:
                continue
            new_low, new_high = _added(low, high, source, -1)
            if target >= 0:
                new_low, new_high = _added(new_low, new_high, target, 1)
                new_high |= np.int64(board[0, 23 - target]) << _HIT_SHIFT + target
            seen = False
            for other in range(level, end):
                if plays[other, 0] == new_low and plays[other, 1] == new_high:
                    seen = True
                    break
            if not seen:
                plays[end, 0], plays[end, 1], plays[end, 2] = (
                    new_low,
                    new_high,
                    moves << 8 | source << 3 | die,
                )
                end += 1
    return end


@njit(cache=True)
def legal_plays(board: Array, first_die: int, second_die: int, plays: Array) -> Array:
    """Lists the legal plays for a roll, as rows of the workspace `plays`. With no legal move, that is one empty play."""
    low = high = 0
    for point in range(BAR + 1):
        low, high = _added(low, high, point, np.int64(board[1, point]))  # pyright: ignore[reportArgumentType]
    plays[0, 0], plays[0, 1], plays[0, 2] = low, high, 0
    larger, smaller = max(first_die, second_die), min(first_die, second_die)
    if larger == smaller:
        first, last = 0, 1
        for _ in range(4):
            end = _extend(board, plays, first, last, larger, last, last)
            if end > last:
                first, last = last, end
        return plays[first:last]
    after_larger = _extend(board, plays, 0, 1, larger, 1, 1)
    after_smaller = _extend(board, plays, 0, 1, smaller, after_larger, after_larger)
    end = _extend(board, plays, 1, after_larger, smaller, after_smaller, after_smaller)
    end = _extend(board, plays, after_larger, after_smaller, larger, after_smaller, end)
    # Both dice if possible, or else the larger.
    if end > after_smaller:
        return plays[after_smaller:end]
    if after_larger > 1:
        return plays[1:after_larger]
    return plays[1:after_smaller] if after_smaller > 1 else plays[:1]


@njit(cache=True)
def apply_play(board: Array, low: int, high: int, after: Array) -> None:
    """Write the position after a play, with the opponent on roll. `after` must not be `board`."""
    after[1, BAR] = board[0, BAR]
    for point in range(BAR + 1):
        after[0, point] = _count(low, high, point)
    for point in range(BAR):
        hit = high >> _HIT_SHIFT + point & 1
        after[1, 23 - point] = board[0, 23 - point] - hit
        after[1, BAR] += hit


@njit(cache=True)
def points_won(board: Array) -> int:
    """The points won by the side that has just moved: 0 so far, 1, 2 for a gammon, or 3 for a backgammon."""
    for point in range(BAR + 1):
        if board[0, point]:
            return 0
    if board[1].sum() < CHECKERS:
        return 1
    return 3 if board[1, 18:].sum() else 2


@njit(cache=True)
def roll(rng: np.random.Generator, opening: bool) -> tuple[int, int]:
    """Rolls two dice. The opening roll is never a double."""
    while True:
        first, second = divmod(int(rng.random() * 36), 6)
        if first != second or not opening:
            return first + 1, second + 1


def workspace() -> Array:
    """Allocates the array that `legal_plays` writes into."""
    return np.empty((MAX_PLAYS, 3), np.int64)
