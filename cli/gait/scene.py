"""A walk as the window's process draws it."""

import time

import numpy as np

from ...robots.engines.bullet_body import pb
from ...robots.engines.bullet_camera import CAMERA_PITCH_DEG, CAMERA_YAW_DEG, Stage
from ...robots.model import load_robot
from ...tasks.gait.config import WalkConfig
from .overlay import TRAIL_POINTS, Frame

_MAX_LINES = TRAIL_POINTS + 17
_TEXT_S = 0.25  # replacing a text blocks for a whole frame
_HIDDEN = (0, 0, -100)


class WalkScene:
    def __init__(self, config: WalkConfig, client: int) -> None:
        self._stage = stage = Stage(client, load_robot(config.robot), config)
        self._lines = [pb.addUserDebugLine(_HIDDEN, _HIDDEN, lineWidth=3) for _ in range(_MAX_LINES)]
        self._text, self._text_due = pb.addUserDebugText(" ", _HIDDEN), 0.0
        self._focus = np.zeros(3)
        pb.resetDebugVisualizerCamera(2.1 * stage.size_m, CAMERA_YAW_DEG, CAMERA_PITCH_DEG - 6, self._focus)

    def draw(self, frame: tuple[tuple[str, Frame], str]) -> None:
        (title, walk), status = frame
        focus = self._stage.show(walk.base, walk.angles_rad)
        if not np.array_equal(focus, self._focus):
            yaw, pitch, distance = pb.getDebugVisualizerCamera()[8:11]  # as the user left them
            pb.resetDebugVisualizerCamera(distance, yaw, pitch, focus)
            self._focus = focus
        lines = [(line.start, line.end, np.divide(line.colour, 255)) for line in walk.lines]
        lines += [(_HIDDEN, _HIDDEN, (0, 0, 0))] * (_MAX_LINES - len(lines))
        for handle, line in zip(self._lines, lines, strict=False):
            pb.addUserDebugLine(*line, lineWidth=3, replaceItemUniqueId=handle)
        if time.monotonic() > self._text_due:
            place = focus + self._stage.size_m * np.array([-1.2, -0.6, 1.1])
            text = "   ".join(filter(None, (title, walk.caption, status)))
            pb.addUserDebugText(text, place, (0.1, 0.1, 0.15), 1.3, replaceItemUniqueId=self._text)
            self._text_due = time.monotonic() + _TEXT_S
