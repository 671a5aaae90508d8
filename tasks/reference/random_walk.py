"""A walk with no choices, for learning values alone: it pays 1 at the right end and 0 at the left."""

from ...core.arrays import Array
from ..checks import checked_count
from ..drawing import AGENT, GOAL, PALE, Canvas
from .table_task import Outcome, TableTask


class RandomWalk(TableTask):
    action_names = ("drift",)

    def __init__(self, states: int = 19, render_mode: str | None = None) -> None:
        """Without discounting, the value of state s is s / (states + 1)."""
        self._end = checked_count("states", states, 1, 99) + 1
        super().__init__(self._end + 1, [self._end // 2], render_mode)

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        if state in (0, self._end):
            return [(1, state, 0, True)]
        return [(0.5, after, after == self._end, after in (0, self._end)) for after in (state - 1, state + 1)]

    def _picture(self) -> Array:
        canvas = Canvas(self._end + 1, 3)
        for state in range(self._end + 1):
            canvas.box(state, 1, {0: PALE, self._end: GOAL}.get(state, "white"))
        canvas.disc(self.state + 0.5, 1.5, AGENT)
        return canvas.picture()
