"""A point on a plane must get from one corner to a goal near the other."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...core.arrays import Array
from ..checks import checked_action
from ..drawing import AGENT, GOAL, RENDERING, Canvas
from ..goals import GoalTask

_SIDE = 5


class PointWorld(GoalTask):
    metadata = RENDERING
    threshold, ends_on_success = 0.15, True

    def __init__(self, render_mode: str | None = None) -> None:
        self.action_space = Box(-1, 1, (2,), np.float32)
        self._declare(Box(0, _SIDE, (2,), np.float32), Box(0, _SIDE, (2,), np.float32), render_mode)

    def _start(self, options: dict[str, Any]) -> None:
        self._path, self.goal = [np.zeros(2)], self.np_random.uniform(3.5, 4.5, 2)

    def _move(self, action: Any) -> None:
        place = self._path[-1] + checked_action(action, self.action_space)
        self._path = [*self._path[-49:], np.clip(place, 0, _SIDE)]

    def _sense(self) -> tuple[Array, Array]:
        return self._path[-1], self._path[-1]

    def _picture(self) -> Array:
        canvas = Canvas(_SIDE + 1, _SIDE + 1)
        goal, *path = np.array([self.goal, *self._path]) * (1, -1) + (0.5, _SIDE + 0.5)
        canvas.box(0.5, 0.5, "white", _SIDE, _SIDE)
        canvas.disc(goal[0], goal[1], GOAL, self.threshold)
        canvas.line(np.array(path), AGENT, 0.02)
        canvas.disc(path[-1][0], path[-1][1], AGENT, 0.08)
        return canvas.picture()
