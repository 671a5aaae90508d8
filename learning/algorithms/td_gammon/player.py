"""Backgammon players, a trained one and a random one, and matches between any two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....tasks.backgammon.positions import Play, board_of, checked_dice, plays_from, position_id
from ....tasks.backgammon.rules import START, apply_play, legal_plays, points_won, roll, workspace
from ...analysis.intervals import half_interval
from ...envs.policy import EnvPolicy
from ..protocol import Snapshot
from .network import Net, equity, equity_after_replies, judge, new_activity, play_best, roll_out

_DEEPER_CANDIDATES = 8


@dataclass(frozen=True)
class Ranked:
    play: Play
    equity: float
    chances: Array  # the network's own: win, gammon, lose a gammon
    plies: int


class Player(EnvPolicy):
    """With `plies` = 2, it weighs the opponent's replies to the network's eight favourites."""

    def __init__(self, policy: Snapshot, plies: int = 1) -> None:
        super().__init__(self._choose, policy.about)
        self.snapshot = policy
        self._net, self._plies = Net(*(policy.arrays[name].copy() for name in Net._fields)), plies
        self._scratch = workspace(), new_activity(self._net)

    def rank(self, board: Array, dice: Sequence[int]) -> list[Ranked]:
        ranked, activity = [], self._scratch[1]
        for play in plays_from(board, dice):
            judge(self._net, play.board, activity)
            value = float(points_won(play.board) or equity(activity.outputs))
            ranked.append(Ranked(play, value, activity.outputs.copy(), 1))
        ranked.sort(key=lambda each: -each.equity)
        if self._plies == 2:
            deeper = [
                replace(
                    each, equity=equity_after_replies(self._net, each.play.board, *self._scratch), plies=2
                )
                for each in ranked[:_DEEPER_CANDIDATES]
            ]
            ranked[: len(deeper)] = sorted(deeper, key=lambda each: -each.equity)
        return ranked

    def move(self, board: Array, dice: Sequence[int]) -> Array:
        if self._plies == 2:
            return self.rank(board, dice)[0].play.board
        after = np.empty_like(board)
        play_best(self._net, board, checked_dice(dice), *self._scratch, after)
        return after

    def roll_out(self, board: Array, games: int, rng: np.random.Generator) -> Array:
        return roll_out(self._net, board, games, rng, *self._scratch)

    def _choose(self, observation: Any) -> Any:
        """From (position ID, dice) to the next position's ID, or from the environment's observation to its action."""
        if not isinstance(observation, np.ndarray):
            identifier, dice = observation
            return position_id(self.move(board_of(identifier), dice))
        board, dice = board_of(position_id(observation[:50])), observation[50:].tolist()
        best = self.move(board, dice)
        return next(
            index for index, play in enumerate(plays_from(board, dice)) if np.array_equal(play.board, best)
        )


Mover = Callable[[Array, tuple[int, int]], Array]  # from board and dice to the next board


def random_mover(rng: np.random.Generator) -> Mover:
    """A player who picks evenly among the legal plays."""
    space = workspace()

    def move(board: Array, dice: tuple[int, int]) -> Array:
        plays, after = legal_plays(board, *dice, space), np.empty_like(board)
        low, high, _ = plays[rng.integers(len(plays))]
        apply_play(board, low, high, after)
        return after

    return move


def match(first: Mover, second: Mover, games: int, rng: np.random.Generator) -> dict[str, Any]:
    """Plays games and returns the first player's results. They take turns to open; a backgammon counts three points."""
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
