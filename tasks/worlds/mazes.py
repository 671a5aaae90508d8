"""Grid mazes with any start and any goal. A fifth of the pairs is kept for `reset(options={"held_out": True})`."""

from itertools import product
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ...core.arrays import Array
from ..checks import checked_choice
from ..drawing import AGENT, GOAL, ITEM, RENDERING, WALL, Canvas
from ..goals import GoalTask
from ..reference.grid import MOVES

Cell = tuple[int, int]
_HELD_OUT_SHARE = 0.2


class Maze(GoalTask):
    """A cell is given as its row and its column, each one-hot. The observation adds whether the key is held."""

    metadata = RENDERING
    threshold, ends_on_success = 0.5, True
    plan = (
        "...#.....",
        ".#.#.###.",
        ".#...#...",
        ".###.#.##",
        "...#.....",
        "##.#.###.",
        "...#...#.",
        ".#####.#.",
        ".......#.",
    )
    starts = goals = "."

    def __init__(self, render_mode: str | None = None) -> None:
        self._cells = {
            (row, column): symbol for row, line in enumerate(self.plan) for column, symbol in enumerate(line)
        }
        starts, goals = (
            [cell for cell, symbol in self._cells.items() if symbol == wanted]
            for wanted in (self.starts, self.goals)
        )
        pairs = [pair for pair in product(starts, goals) if pair[0] != pair[1]]
        held_out = np.random.default_rng(0).permutation(len(pairs)) < _HELD_OUT_SHARE * len(pairs)
        self.pairs = {
            kept: [pair for pair, out in zip(pairs, held_out, strict=True) if out == kept]
            for kept in (False, True)
        }
        size = len(self.plan) + len(self.plan[0])
        self.action_space = Discrete(len(MOVES))
        self._declare(Box(0, 1, (size + 1,)), Box(0, 1, (size,)), render_mode)

    def _encoded(self, cell: Cell) -> Array:
        code = np.zeros(len(self.plan) + len(self.plan[0]))
        code[cell[0]] = code[len(self.plan) + cell[1]] = 1
        return code

    def _start(self, options: dict[str, Any]) -> None:
        pairs = self.pairs[bool(options.get("held_out"))]
        self._cell, self._goal_cell = pairs[self.np_random.integers(len(pairs))]
        self.goal, self._has_key = self._encoded(self._goal_cell), False

    def _move(self, action: Any) -> None:
        down, right = MOVES[checked_choice(action, len(MOVES))]
        ahead = self._cell[0] + down, self._cell[1] + right
        symbol = self._cells.get(ahead, "#")
        if symbol != "#" and (symbol != "D" or self._has_key):
            self._cell, self._has_key = ahead, self._has_key or symbol == "K"

    def _sense(self) -> tuple[Array, Array]:
        place = self._encoded(self._cell)
        return np.append(place, self._has_key), place

    def _picture(self) -> Array:
        canvas = Canvas(len(self.plan[0]), len(self.plan))
        for (row, column), symbol in self._cells.items():
            locked = symbol in "KD" and not self._has_key
            canvas.box(
                column,
                row,
                WALL
                if symbol == "#"
                else GOAL
                if (row, column) == self._goal_cell
                else ITEM
                if locked
                else "white",
            )
            if locked:
                canvas.text(column + 0.5, row + 0.5, "key" if symbol == "K" else "door", "white", 0.35)
        canvas.disc(self._cell[1] + 0.5, self._cell[0] + 0.5, AGENT)
        return canvas.picture()


class KeyDoor(Maze):
    """Every goal lies behind a door that opens only to the key, which is on the far side of the first room."""

    plan = (
        "....#,,,,",
        "....#,,,,",
        "....D,,,,",
        "....#,,,,",
        "K...#,,,,",
    )
    starts, goals = ".", ","
