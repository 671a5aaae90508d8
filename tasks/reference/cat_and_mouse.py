"""A mouse gathers cheese on an 8 by 8 grid with walls, until the cat catches it."""

from itertools import product
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete, Tuple

from ..checks import checked_choice
from ..drawing import AGENT, DANGER, RENDERING, WALL, Canvas

_PLAN = ("........", ".##...#.", ".#....#.", "....#...", "...##...", ".#......", ".##..##.", "........")
_SIDE = len(_PLAN)
_MOVES = [move for move in product((-1, 0, 1), repeat=2) if any(move)]
_FLOOR = [cell for cell, symbol in enumerate("".join(_PLAN)) if symbol == "."]
_CHEESE, _CAUGHT = 50, -100
Observation = tuple[int, int, int]  # the cells of mouse, cat and cheese


def _moved(cell: int, move: tuple[int, ...]) -> int:
    row, column = cell // _SIDE + move[0], cell % _SIDE + move[1]
    return (
        row * _SIDE + column
        if 0 <= row < _SIDE and 0 <= column < _SIDE and _PLAN[row][column] == "."
        else cell
    )


def _chased(cat: int, mouse: int) -> int:
    gaps = (mouse // _SIDE - cat // _SIDE, mouse % _SIDE - cat % _SIDE)
    return _moved(cat, tuple((gap > 0) - (gap < 0) for gap in gaps))


_AFTER_MOVE = [[_moved(cell, move) for move in _MOVES] for cell in range(_SIDE**2)]
_AFTER_CHASE = [[_chased(cat, mouse) for mouse in range(_SIDE**2)] for cat in range(_SIDE**2)]


class CatAndMouse(gymnasium.Env[Observation, int]):
    """The mouse moves first. The cat steps towards it, or at random if a wall is in the way."""

    metadata = RENDERING
    action_names = ("up left", "up", "up right", "left", "right", "down left", "down", "down right")

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space: Any = Tuple([Discrete(_SIDE**2)] * 3)
        self.action_space: Any = Discrete(len(_MOVES))
        self.render_mode = render_mode

    def _free_cell(self, *taken: int) -> int:
        while (cell := _FLOOR[int(self.np_random.random() * len(_FLOOR))]) in taken:
            pass
        return cell

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._mouse = self._free_cell()
        self._cat = self._free_cell(self._mouse)
        self._cheese, self._eaten = self._free_cell(self._mouse, self._cat), 0
        return (self._mouse, self._cat, self._cheese), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._mouse, reward = _AFTER_MOVE[self._mouse][checked_choice(action, len(_MOVES))], 0.0
        if self._mouse != self._cat:
            if self._mouse == self._cheese:
                self._cheese = self._free_cell(self._mouse, self._cat)
                self._eaten += 1
                reward = _CHEESE
            ahead = _AFTER_CHASE[self._cat][self._mouse]
            self._cat = (
                ahead
                if ahead != self._cat
                else _AFTER_MOVE[self._cat][int(self.np_random.random() * len(_MOVES))]
            )
        caught = self._mouse == self._cat
        return (
            (self._mouse, self._cat, self._cheese),
            reward + _CAUGHT * caught,
            caught,
            False,
            {"measures": {"cheese": self._eaten}},
        )

    def render(self) -> Any:
        if not self.render_mode:
            return None
        canvas = Canvas(_SIDE, _SIDE)
        for cell in range(_SIDE**2):
            canvas.box(cell % _SIDE, cell // _SIDE, "white" if cell in _FLOOR else WALL)
        for cell, colour, name in (
            (self._cheese, "#c9a400", "cheese"),
            (self._mouse, AGENT, "mouse"),
            (self._cat, DANGER, "cat"),
        ):
            canvas.disc(cell % _SIDE + 0.5, cell // _SIDE + 0.5, colour, 0.45)
            canvas.text(cell % _SIDE + 0.5, cell // _SIDE + 0.5, name, "white", 0.24)
        return canvas.picture()
