"""The rules and a trained player against GNU Backgammon's engine.

It needs `pip install gnubg-nn`, which is GPL and which the product never imports.
"""

import os
import sys
import time
from contextlib import closing

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import gnubg_nn
import numpy as np

from bisam.core.arrays import Array
from bisam.learning.algorithms.td_gammon.player import Mover, Player, match, random_mover
from bisam.learning.policies import open_policy, resolve
from bisam.tasks.backgammon.positions import plays_from
from bisam.tasks.backgammon.rules import START, points_won, roll

SEED, POSITIONS, GAMES, GNUBG_GAMES = 200, 100_000, 10_000, 2000


def key_board(key: str) -> Array:
    """gnubg gives the position after a play with the mover still second."""
    return np.array(gnubg_nn.board_from_position_key(key), np.int8)[::-1]


def positions_with_other_plays(count: int, rng: np.random.Generator) -> int:
    board, wrong, move = START, 0, random_mover(rng)
    for _ in range(count):
        board, dice = START if points_won(board) else board, roll(rng, False)
        theirs = {key_board(key).tobytes() for key in gnubg_nn.moves(board.tolist(), *dice)} or {
            board[::-1].tobytes()
        }
        ours = [play.board.tobytes() for play in plays_from(board, dice)]
        wrong += sorted(ours) != sorted(theirs)
        board = move(board, dice)
    return wrong


def after_moves(board: Array, moves: list[tuple[int, int]]) -> Array:
    """Points count from 0, the bar is 24, and off is negative."""
    other, mine = board.copy()
    for source, target in moves:
        mine[source] -= 1
        if target >= 0:
            mine[target] += 1
            other[24], other[23 - target] = other[24] + other[23 - target], 0
    return np.array([mine, other])


def legal(choose: Mover) -> Mover:
    """Guards against a misreading of gnubg's answers, which would weaken it."""

    def move(board: Array, dice: tuple[int, int]) -> Array:
        plays = [play.board for play in plays_from(board, dice)]
        after = plays[0] if len(plays) == 1 else choose(board, dice)
        assert any(np.array_equal(after, each) for each in plays), (board, dice)
        return after

    return move


def pubeval(board: Array, dice: tuple[int, int]) -> Array:
    points = gnubg_nn.pub_best_move(board.tolist(), *dice)
    return after_moves(board, list(zip(points[::2], points[1::2], strict=True)))


def gnubg(board: Array, dice: tuple[int, int]) -> Array:
    return after_moves(
        board, [(source - 1, target - 1) for source, target in gnubg_nn.best_move(board.tolist(), *dice)]
    )


def games_a_second() -> float:
    algorithm, config = resolve("backgammon", None, {"seed": SEED})
    with closing(algorithm.trainer(config, open_policy("backgammon").snapshot)) as trainer:
        trainer.advance(1, lambda: False)  # compiles
        started = time.process_time()
        while trainer.steps < 3001:
            trainer.advance(3001, lambda: False)
        return 3000 / (time.process_time() - started)


def main() -> None:
    rng = np.random.default_rng(SEED)
    player = Player(open_policy(sys.argv[1] if sys.argv[1:] else "backgammon").snapshot)
    against_pubeval = match(player.move, legal(pubeval), GAMES, rng)
    print(f"against pubeval: {against_pubeval}", flush=True)
    print(
        f"against GNU Backgammon, no look-ahead: {match(player.move, legal(gnubg), GNUBG_GAMES, rng)}",
        flush=True,
    )
    print(
        f"positions of {POSITIONS} whose plays differ from gnubg's: {(wrong := positions_with_other_plays(POSITIONS, rng))}"
    )
    print(f"self-play with learning: {(speed := games_a_second()):.0f} games a second")
    sys.exit(
        bool(
            wrong
            or speed < 500
            or against_pubeval["wins"] < 0.62
            or against_pubeval["points_per_game"] < 0.35
        )
    )


if __name__ == "__main__":
    main()
