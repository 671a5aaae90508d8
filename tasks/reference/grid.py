"""A grid world from a text map."""

from collections.abc import Sequence
from typing import Any

from ...core.arrays import Array
from ...core.errors import InputError
from ..drawing import AGENT, DANGER, GOAL, WALL, Canvas
from ..settings import checked_count, checked_number
from .maps import MOVES, checked_map, read_map, start_cells
from .table_task import Outcome, TableTask


class GridWorld(TableTask):
    """Entering a goal or a pit ends the episode. A move into a wall or off the map stays put."""

    action_names = ("up", "right", "down", "left")

    def __init__(
        self,
        map: str | Sequence[str] = "rooms",
        slip: float = 0,
        goal_reward: float = 100,
        pit_reward: float = -100,
        step_reward: float = 0,
        change_at: int = 3000,
        render_mode: str | None = None,
    ) -> None:
        """`map` is a name, a file or a list of rows. The walls change after `change_at` steps in all."""
        if not (isinstance(map, str | list | tuple) and all(isinstance(row, str) for row in map)):
            raise InputError(f"task.map = {map!r}: must be a map's name, a file, or a list of rows")
        self.rows = read_map(map) if isinstance(map, str) else checked_map(map, "task.map")
        self.shape, self._symbols = (len(self.rows), len(self.rows[0])), "".join(self.rows)
        self._slip = checked_number("slip", slip, 0, 1)
        self._change_at = checked_count("change_at", change_at, 0, 10**12)
        rewards = {"goal_reward": goal_reward, "pit_reward": pit_reward, "step_reward": step_reward}
        self._rewards = dict(
            zip(
                "GX.",
                (checked_number(name, value, -1e6, 1e6) for name, value in rewards.items()),
                strict=True,
            )
        )
        self.walls, self._steps = "#1" if change_at else "#2", 0
        super().__init__(
            len(self._symbols),
            [row * self.shape[1] + column for row, column in start_cells(self.rows)],
            render_mode,
        )

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        if self._symbols[state] in "GX#":
            return [(1, state, 0, True)]
        # A slip goes to either side of the move that was meant.
        chances = {action: 1 - self._slip, (action + 1) % 4: self._slip / 2, (action - 1) % 4: self._slip / 2}
        return [(chance, *self._move(state, move)) for move, chance in chances.items() if chance]

    def _move(self, state: int, move: int) -> tuple[int, float, bool]:
        (rows, columns), (row, column) = self.shape, divmod(state, self.shape[1])
        row, column = row + MOVES[move][0], column + MOVES[move][1]
        if 0 <= row < rows and 0 <= column < columns and self.rows[row][column] not in self.walls:
            state = row * columns + column
        return (
            state,
            self._rewards.get(self._symbols[state], self._rewards["."]),
            self._symbols[state] in "GX",
        )

    def age(self, steps: int) -> None:
        """Be the world as it is after this many steps."""
        self._steps = steps
        if self.walls == "#1" and steps >= self._change_at and set(self._symbols) & set("12"):
            self.walls = "#2"
            self._tabulate()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        result = super().step(action)
        self._steps += 1
        if self._steps == self._change_at:
            self.age(self._steps)
        return result

    def _picture(self) -> Array:
        canvas = Canvas(self.shape[1], self.shape[0])
        for state, symbol in enumerate(self._symbols):
            row, column = divmod(state, self.shape[1])
            canvas.box(
                column, row, WALL if symbol in self.walls else {"G": GOAL, "X": DANGER}.get(symbol, "white")
            )
        row, column = divmod(self.state, self.shape[1])
        canvas.disc(column + 0.5, row + 0.5, AGENT)
        return canvas.picture()
