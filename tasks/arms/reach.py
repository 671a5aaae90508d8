"""Bring the tool to a goal anywhere in a box of 0.4 by 0.6 by 0.4 m, and keep it there."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...robots.layout import Field, Layout
from ..checks import checked_action
from .base import MOVE, TOOL, ArmTask

MAX_TURN_RAD = 0.1


class Reach(ArmTask):
    goal_offsets_m = ((-0.2, -0.3, 0.05), (0.2, 0.3, 0.45))

    def _layouts(self) -> tuple[Layout, Layout]:
        return Layout(TOOL), Layout([MOVE])

    def _start(self, options: dict[str, Any]) -> None:
        self.table.start(self.start_pose, np.zeros((0, 3)))
        self.goal = self.np_random.uniform(self.goal_low, self.goal_high)

    def _move(self, action: Any) -> None:
        self._move_tool(checked_action(action, self.action_space), pointing_down=False)

    def _sense(self) -> tuple[Array, Array]:
        tool = self.table.arm.tool_state()
        return tool.ravel(), tool[0]


class ReachJoints(Reach):
    """The same, with no inverse kinematics: the policy turns the joints."""

    def _layouts(self) -> tuple[Layout, Layout]:
        joints = (self.model.file.joints,)
        state = [
            Field("angle", "rad", "of each joint", joints),
            Field("speed", "rad/s", "of each joint", joints),
        ]
        return Layout([*state, TOOL[0]]), Layout(
            [Field("turn", f"{MAX_TURN_RAD} rad", "each joint's next target, from its angle", joints)]
        )

    def _move(self, action: Any) -> None:
        angles = self.table.arm.joint_state()[0, :-2]
        self._drive(np.append(angles + MAX_TURN_RAD * checked_action(action, self.action_space), (0, 0)))

    def _sense(self) -> tuple[Array, Array]:
        tool = self.table.arm.tool_state()[0]
        return np.append(self.table.arm.joint_state()[:, :-2], tool), tool
