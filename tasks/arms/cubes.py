"""Bring a cube to a goal, by pushing or by picking it up. Only contact and friction move it."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...robots.layout import XYZ, Field, Layout
from ...simulation.arms.layout import CUBE_M
from ..actions import checked_action
from . import demonstrations
from .base import MOVE, TOOL, ArmTask

_MIN_DISTANCE_M = 0.08  # no episode starts solved
_LOWEST_LIFT_M = 0.07  # a goal in the air cannot be reached from the table
_CUBE = [
    Field("opening", "m", "between the fingers"),
    Field("cube", "m", "its centre", (XYZ,)),
    Field("cube_from_tool", "m", "cube minus tool", (XYZ,)),
    Field("cube_attitude", "rad", "as fixed-axis angles", (("roll", "pitch", "yaw"),)),
    Field("cube_velocity", "m/s", "of its centre", (XYZ,)),
    Field("cube_spin", "rad/s", "its angular velocity", (XYZ,)),
]


class Push(ArmTask):
    """The fingers stay closed."""

    cubes = 1
    goal_offsets_m = ((-0.15, -0.15, CUBE_M / 2), (0.15, 0.15, CUBE_M / 2))
    _cube = 0  # the one that is observed

    def _layouts(self) -> tuple[Layout, Layout]:
        return Layout([*TOOL, *_CUBE]), Layout([MOVE])

    def _on_the_table(self) -> Array:
        return np.append(self.np_random.uniform(self.goal_low[:2], self.goal_high[:2]), CUBE_M / 2)

    def _start(self, options: dict[str, Any]) -> None:
        cube = self.goal = self._on_the_table()
        while np.linalg.norm(self.goal - cube) < _MIN_DISTANCE_M:
            self.goal = self._on_the_table()
        self.table.start(self.start_pose, cube[None])

    def _move(self, action: Any) -> None:
        self._move_tool(checked_action(action, self.action_space), pointing_down=True)

    def _sense(self) -> tuple[Array, Array]:
        arm = self.table.arm
        tool, cube = arm.tool_state(), self.table.cube_state(self._cube)
        return np.concatenate(
            [tool.ravel(), [arm.joint_state()[0, -2:].sum()], cube[0], cube[0] - tool[0], cube[1:].ravel()]
        ), cube[0]

    def demonstration(self, observation: dict[str, Array]) -> Array:
        """What a scripted rule would do now."""
        return demonstrations.push(
            observation["observation"][:3], observation["achieved_goal"], observation["desired_goal"]
        )


class PickPlace(Push):
    """Half of the goals are in the air."""

    goal_offsets_m = ((-0.15, -0.2, CUBE_M / 2), (0.15, 0.2, 0.25))

    def _layouts(self) -> tuple[Layout, Layout]:
        return super()._layouts()[0], Layout(
            [MOVE, Field("grip", "", "the fingers' target: -1 closed, 1 open")]
        )

    def _start(self, options: dict[str, Any]) -> None:
        super()._start(options)
        if self.np_random.random() < 0.5:
            self.goal[2] = self.np_random.uniform(CUBE_M / 2 + _LOWEST_LIFT_M, self.goal_high[2])

    def _move(self, action: Any) -> None:
        action = checked_action(action, self.action_space)
        self._move_tool(action[:3], pointing_down=True, opening=(action[3] + 1) / 2)

    def demonstration(self, observation: dict[str, Array]) -> Array:
        state = observation["observation"]
        return demonstrations.pick_place(
            state[:3], float(state[6]), observation["achieved_goal"], observation["desired_goal"]
        )
