"""What the arm tasks share. Positions are in the frame of the arm's base, which stands on the table."""

from typing import TYPE_CHECKING

import gymnasium
import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...robots.arms.model import load_arm
from ...robots.layout import XYZ, Field, Layout
from ..checks import checked_number
from ..goals import GoalTask

if TYPE_CHECKING:
    from ...simulation.arms.table import Tabletop

PERIOD_S = 0.05
MAX_MOVE_M = 0.05
MOVE = Field("move", f"{MAX_MOVE_M} m", "the tool's next target, from where it is", (XYZ,))
TOOL = [
    Field("tool", "m", "the point between the fingers", (XYZ,)),
    Field("tool_velocity", "m/s", "of that point", (XYZ,)),
]
# From the workspace's centre. The tool's targets stay in this box.
_TOOL_LOW_M, _TOOL_HIGH_M = (-0.26, -0.36, 0.015), (0.26, 0.36, 0.5)
_START_HEIGHT_M = 0.15
_BOUND = 1000


class ArmTask(GoalTask):
    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / PERIOD_S)}  # noqa: RUF012 (Gymnasium's own form)
    ends_on_success = False  # success is being on the goal when the episode ends
    period_s = PERIOD_S
    cubes, has_tray = 0, False
    # The box that goals come from, measured from the workspace's centre.
    goal_offsets_m: tuple[tuple[float, float, float], tuple[float, float, float]]

    def __init__(
        self, robot: str = "panda", threshold_m: float = 0.05, render_mode: str | None = None
    ) -> None:
        from ...simulation.arms.table import PHYSICS_RATE_HZ, open_table  # needs PyBullet

        self.threshold = checked_number("threshold_m", threshold_m, 0.001, 0.07)
        self.model = load_arm(robot)
        self.table: Tabletop = open_table(self.model, self.cubes, self.has_tray)
        self._open, self._steps = True, round(PERIOD_S * PHYSICS_RATE_HZ)
        self.goal_low, self.goal_high = self.table.centre + self.goal_offsets_m
        self._tool_low, self._tool_high = self.table.centre + (_TOOL_LOW_M, _TOOL_HIGH_M)
        self.observation_layout, self.action_layout = self._layouts()
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(self.action_layout),), np.float32)
        observations = gymnasium.spaces.Box(-_BOUND, _BOUND, (len(self.observation_layout),))
        self._declare(observations, gymnasium.spaces.Box(-_BOUND, _BOUND, (3,)), render_mode)
        self.start_pose = self._find_start_pose()

    def _layouts(self) -> tuple[Layout, Layout]:
        """Of the observation and the action."""
        raise NotImplementedError

    def _find_start_pose(self) -> Array:
        arm, start = self.table.arm, self.table.centre + (0, 0, _START_HEIGHT_M)
        pose = arm.rest
        for _ in range(20):
            arm.place(pose)
            pose = arm.solve(start, pointing_down=True, iterations=50)
        if np.linalg.norm(arm.tool_state()[0] - start) > 0.01:
            self.close()
            raise InputError(
                f"the arm cannot point down at {start.round(2).tolist()}; check workspace_centre, down_rpy and rest_pose"
            )
        return np.array([*pose[:-2], 0, 0])

    def _move_tool(self, move: Array, pointing_down: bool, opening: float = 0) -> None:
        """`opening` is the fingers' target, from 0 for closed to 1."""
        arm = self.table.arm
        target = np.minimum(
            np.maximum(arm.tool_state()[0] + MAX_MOVE_M * move, self._tool_low), self._tool_high
        )
        joints = arm.solve(target, pointing_down)
        joints[-2:] = opening * arm.upper[-2:]
        self._drive(joints)

    def _drive(self, joints: Array) -> None:
        self.table.arm.drive(joints)
        self.table.run(self._steps)

    def _picture(self) -> Array:
        return self.table.photograph(self.goal)

    def close(self) -> None:
        if self._open:
            self._open = False
            self.table.close()
