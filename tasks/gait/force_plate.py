"""For a robot without foot sensors: the margin as the simulator's forces show it. Only the reward reads this."""

import numpy as np

from ...controllers.runtime.loop import Loop
from ...simulation.robot import SimulatedRobot
from .scoring import heading, stability

_EVERY_TICKS = 5
_MEMORY_S = 3.0


class ForcePlate:
    def __init__(self, loop: Loop[SimulatedRobot]) -> None:
        self._loop, self._signal = loop, loop.controller.signal
        self._offset, self._samples = 0j, 0
        loop.watchers.append(self._weigh)

    def _weigh(self) -> None:
        """The ground's force passes through the true COM, as in the estimation layer."""
        loop, layout = self._loop, self._loop.robot.truth_layout
        forces = loop.robot.truth[layout["true.force"]].reshape(4, 3)
        if loop.ticks % _EVERY_TICKS or self._signal("risen")[0] < 1 or forces[:, 2].sum() <= 0:
            return
        feet, com = self._signal("foot").reshape(4, 3), self._signal("com")
        level = forces[:, :2] @ (1, 1j) * np.exp(-1j * heading(loop.robot.truth[None, layout["base"]])[0])
        heights = com[2] - feet[:, 2] + loop.controller.spec.model.file.feet.radius_m
        offset = (feet[:, :2] @ (1, 1j) @ forces[:, 2] + level @ heights) / forces[:, 2].sum() - com[:2] @ (
            1,
            1j,
        )
        self._samples += 1
        self._offset += (offset - self._offset) / min(
            self._samples, _MEMORY_S / (_EVERY_TICKS * loop.controller.spec.period_s)
        )

    def margin_ratio(self) -> float:
        com = self._signal("settled_com") + (self._offset.real, self._offset.imag)
        margin_m, inradius_m = stability(
            self._signal("foot").reshape(1, 4, 3), com[None], int(self._signal("stepping_leg").argmax())
        )
        return float(margin_m[0] / inradius_m[0])
