"""One game of a person against the network."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...learning.algorithms.td_gammon.player import Player
from ...tasks.backgammon.positions import board_of, describe, parse, plays_from, position_id
from ...tasks.backgammon.rules import START, points_won, roll
from .display import board_text, ranking

HELP = (
    "You are O, and move from 24 towards 1. Type a play such as 24/18 13/11, bar/22, 6/off or 8/5(2).\n"
    "Also: hint, best (play the hint), board, set ID (take over a position), help, quit."
)
_HINTS = 5
_NOTABLE_LOSS = 0.08
_WINS = ("", "1 point", "a gammon: 2 points", "a backgammon: 3 points")
_NAMES = ("bisam", "you")


class Game:
    def __init__(
        self, player: Player, rng: np.random.Generator, ask: Callable[[str], str], tell: Callable[[str], None]
    ) -> None:
        self._player, self._rng, self._ask, self._tell = player, rng, ask, tell

    def play(self) -> int | None:
        """The points that the person won, or None if they quit."""
        self._tell(HELP)
        board, dice = START, roll(self._rng, True)
        persons_turn = dice[0] > dice[1]
        self._tell(
            f"\nYou roll {dice[0]} and bisam {dice[1]}, so {'you start' if persons_turn else 'bisam starts'}."
        )
        while True:
            if persons_turn:
                if (after := self._persons_move(board, dice)) is None:
                    return None
            else:
                best = self._player.rank(board, dice)[0].play
                self._tell(
                    f"bisam rolls {dice[0]}-{dice[1]}, and plays from its side: {describe(board, best)}"
                )
                after = best.board
            if points := points_won(after):
                self._tell(f"\n{board_text(after[::-1] if persons_turn else after, _NAMES)}")
                self._tell(f"{'You win' if persons_turn else 'bisam wins'} {_WINS[points]}.")
                return points if persons_turn else -points
            board, dice, persons_turn = after, roll(self._rng, False), not persons_turn

    def _persons_move(self, board: Array, dice: tuple[int, int]) -> Array | None:
        self._tell(f"\n{board_text(board, _NAMES)}")
        while len(plays := plays_from(board, dice)) > 1:
            text = self._ask(f"You roll {dice[0]}-{dice[1]}. Your play:").strip()
            word, _, argument = text.partition(" ")
            try:
                match word.lower():
                    case "quit" | "q" | "exit":
                        self._tell(f"To go on later, type: set {position_id(board)}")
                        return None
                    case "" | "help" | "?":
                        self._tell(HELP)
                    case "hint" | "h":
                        for row in ranking(board, self._player.rank(board, dice)[:_HINTS]):
                            self._tell("  {play:28}equity {equity:+.3f}, wins {win:.0%}".format(**row))
                    case "best":
                        return self._player.move(board, dice)
                    case "board" | "set":
                        board = unfinished(board_of(argument)) if word.lower() == "set" else board
                        self._tell(board_text(board, _NAMES))
                    case _:
                        return self._reviewed(board, dice, parse(board, dice, text).board)
            except InputError as error:
                self._tell(f"No: {error}.")
        self._tell(f"You roll {dice[0]}-{dice[1]}, and have no choice: {describe(board, plays[0])}")
        return plays[0].board

    def _reviewed(self, board: Array, dice: tuple[int, int], after: Array) -> Array:
        best, *_ = ranked = self._player.rank(board, dice)
        loss = best.equity - next(each.equity for each in ranked if np.array_equal(each.play.board, after))
        if loss > _NOTABLE_LOSS:
            self._tell(f"(bisam rates {describe(board, best.play)} better, by {loss:.2f} points.)")
        return after


def unfinished(board: Array) -> Array:
    """The board itself; one on which the game is over is refused."""
    if not board.any(axis=1).all():
        raise InputError(f"in {position_id(board)} the game is already over")
    return board
