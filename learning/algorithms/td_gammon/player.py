"""A trained network as a player."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....tasks.backgammon.positions import Play, board_of, checked_dice, plays_from, position_id
from ....tasks.backgammon.rules import points_won, workspace
from ...envs.policy import EnvPolicy
from ..protocol import Snapshot
from .network import Net, equity, judge, new_activity
from .search import equity_after_replies, play_best, roll_out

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
            ranked.append(
                Ranked(
                    play,
                    float(points_won(play.board) or equity(activity.outputs)),
                    activity.outputs.copy(),
                    1,
                )
            )
        ranked.sort(key=lambda each: -each.equity)
        if self._plies == 2:
            deeper = [
                Ranked(
                    each.play,
                    equity_after_replies(self._net, each.play.board, *self._scratch),
                    each.chances,
                    2,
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
