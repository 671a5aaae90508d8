"""Matches between any two players."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....tasks.backgammon.rules import START, apply_play, legal_plays, points_won, roll, workspace
from ...analysis.intervals import half_interval

Mover = Callable[[Array, tuple[int, int]], Array]  # from board and dice to the next board


def random_mover(rng: np.random.Generator) -> Mover:
    space = workspace()

    def move(board: Array, dice: tuple[int, int]) -> Array:
        plays, after = legal_plays(board, *dice, space), np.empty_like(board)
        low, high, _ = plays[rng.integers(len(plays))]
        apply_play(board, low, high, after)
        return after

    return move


def match(first: Mover, second: Mover, games: int, rng: np.random.Generator) -> dict[str, Any]:
    """The first player's results. They take turns to open, and a backgammon counts three points."""
    points = np.zeros(games)
    for game in range(games):
        board, turn = START, game % 2
        while not points_won(board):
            board = (second if turn % 2 else first)(board, roll(rng, turn == game % 2))
            turn += 1
        points[game] = points_won(board) * (1 if turn % 2 else -1)
    shares = {"wins": points > 0, "gammons_won": points > 1, "gammons_lost": points < -1}
    result = {name: float(values.mean()) for name, values in shares.items()}
    return result | {
        "points_per_game": float(points.mean()),
        "points_ci95": half_interval(points),
        "games": games,
    }
