"""`bisam/Backgammon-v0`: one game against a player who moves at random."""

from typing import Any

import gymnasium
import numpy as np

from ...core.arrays import Array
from ..checks import checked_choice
from ..drawing import AGENT, INK, PALE, RENDERING, WALL, Canvas
from .positions import plays_from, position_id
from .rules import BAR, CHECKERS, START, points_won, roll

MOST_PLAYS = 2220


def spaces() -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
    """The observation space and the action space."""
    return gymnasium.spaces.Box(0, CHECKERS, (52,), np.int8), gymnasium.spaces.Discrete(MOST_PLAYS)


class Backgammon(gymnasium.Env[Array, int]):
    """It observes the board's 50 counts and the dice. Action a takes play a modulo their number, in `successors`' order."""

    metadata = RENDERING | {"render_fps": 1}

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space, self.action_space = spaces()
        self.render_mode = render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._board, self._dice = START, roll(self.np_random, True)
        if self._dice[0] < self._dice[1]:
            self._move(int(self.np_random.integers(2**31)))
        return self._observe()

    def _move(self, choice: int) -> int:
        plays = plays_from(self._board, self._dice)
        self._board, self._dice = plays[choice % len(plays)].board, roll(self.np_random, False)
        return points_won(self._board)

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if points := self._move(checked_choice(action, MOST_PLAYS)):
            self._board = self._board[::-1].copy()
        else:
            points = -self._move(int(self.np_random.integers(2**31)))
        observation, info = self._observe()
        return observation, float(points), points != 0, False, info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        info = {
            "position_id": position_id(self._board),
            "dice": self._dice,
            "plays": len(plays_from(self._board, self._dice)),
        }
        return np.append(self._board, self._dice).astype(np.int8), info

    def render(self) -> Any:
        if not self.render_mode:
            return None
        canvas = Canvas(13, 12)
        canvas.box(6, 0, PALE, 1, 12)
        for side, colour in enumerate((WALL, AGENT)):
            for index, count in enumerate(self._board[side].tolist()):
                point = index if side else BAR - 1 - index
                column = 11 - point if point < 12 else point - 12
                x, top = (6.5, bool(side)) if index == BAR else (column + 0.5 + (column > 5), point >= 12)
                if side and index < BAR:
                    canvas.text(x, 5.5 if top else 6.5, str(index + 1), height=0.35)
                for height in range(min(count, 5)):
                    canvas.disc(x, height + 0.5 if top else 11.5 - height, colour, 0.46)
                if count > 5:
                    canvas.text(x, 4.5 if top else 7.5, str(count), "white")
        canvas.text(6.5, 6, "{}-{}".format(*self._dice), INK, 0.5)
        return canvas.picture()
