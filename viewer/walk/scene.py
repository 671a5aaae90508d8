"""A walk as the window's process draws it."""

import time

import numpy as np

from ...robots.model import load_robot
from ...simulation.engines.bullet_body import pb
from ...simulation.engines.bullet_camera import CAMERA_PITCH_DEG, CAMERA_YAW_DEG, Stage
from ...tasks.gait.config import WalkConfig
from .overlay import TRAIL_POINTS, Frame

_MAX_LINES = TRAIL_POINTS + 17
_TEXT_S = 0.25  # replacing a text blocks for a whole frame
_HIDDEN = (0, 0, -100)


class WalkScene:
    def __init__(self, config: WalkConfig, client: int) -> None:
        self._stage = stage = Stage(client, load_robot(config.robot), config.world)
        self._spare = [pb.addUserDebugLine(_HIDDEN, _HIDDEN) for _ in range(_MAX_LINES)]
        self._drawn: dict[tuple[tuple[float, ...], ...], int] = {}
        self._text, self._text_due = pb.addUserDebugText(" ", _HIDDEN), 0.0
        self._focus = np.zeros(3)
        pb.resetDebugVisualizerCamera(3 * stage.size_m, CAMERA_YAW_DEG, CAMERA_PITCH_DEG - 6, self._focus)

    def draw(self, frame: tuple[tuple[str, Frame], str]) -> None:
        (title, walk), status = frame
        focus = self._stage.show(walk.base, walk.angles_rad)
        if not np.array_equal(focus, self._focus):
            yaw, pitch, distance = pb.getDebugVisualizerCamera()[8:11]  # as the user left them
            pb.resetDebugVisualizerCamera(distance, yaw, pitch, focus)
            self._focus = focus
        self._draw_lines(walk)
        if time.monotonic() > self._text_due:
            place = focus + self._stage.size_m * np.array([-1.25, -0.65, 1.05])
            text = "   ".join(filter(None, (title, walk.caption, status)))
            pb.addUserDebugText(text, place, (0.1, 0.1, 0.15), 1.2, replaceItemUniqueId=self._text)
            self._text_due = time.monotonic() + _TEXT_S

    def _draw_lines(self, walk: Frame) -> None:
        """Every call may wait for the window, so only the lines that changed are sent."""
        wanted = {
            (tuple(line.start), tuple(line.end), tuple(np.divide(line.colour, 255))) for line in walk.lines
        }
        outdated = [self._drawn.pop(line) for line in self._drawn.keys() - wanted]
        for line in wanted - self._drawn.keys():
            self._drawn[line] = handle = (outdated or self._spare).pop()
            pb.addUserDebugLine(*line, lineWidth=3, replaceItemUniqueId=handle)
        for handle in outdated:
            pb.addUserDebugLine(_HIDDEN, _HIDDEN, replaceItemUniqueId=handle)
        self._spare += outdated
