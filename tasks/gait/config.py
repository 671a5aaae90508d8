"""A walk's settings: the robot, its controller, the command and the simulated world."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from ...controllers.config import ControllerConfig, Velocity
from ...controllers.controller import ControllerSpec
from ...controllers.reach import check_reach, check_velocity
from ...controllers.shifting import Source
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.schema import Table, setting
from ...robots.model import load_robot
from ...robots.world import WorldConfig

_MAX_PAYLOAD_DISTANCE_M = 2


class RewardConfig(Table):
    margin: float = setting(0.2, "", "weight of the margin ratio that a decision leads to", 0, 100)
    progress: float = setting(1.0, "", "weight of the gain in that ratio", 0, 100)
    effort: float = setting(0.01, "", "weight of minus the squared action", 0, 100)
    shift: float = setting(0.002, "", "weight of minus the squared shift, in units of its limits", 0, 100)
    tilt: float = setting(0.2, "1/rad", "weight of minus the deviation from the planned attitude", 0, 100)


class WalkConfig(WorldConfig, ControllerConfig):
    robot: str = setting("bisam", "", "a shipped robot's name, or a robot file")
    command: Velocity = Velocity()
    reward: RewardConfig = RewardConfig()

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        physics_hz, control_hz = self.physics.rate_hz, self.control.rate_hz
        if physics_hz % control_hz:
            valid = [str(rate) for rate in range(25, physics_hz + 1) if physics_hz % rate == 0]
            raise ValueError(
                f"control.rate_hz = {control_hz}: the control period must be a multiple of the physics step. "
                f"With physics.rate_hz = {physics_hz}, valid rates are {', '.join(valid)}"
            )
        if np.linalg.norm(self.payload.position) > _MAX_PAYLOAD_DISTANCE_M:
            raise ValueError(
                f"payload.position = {list(self.payload.position)}: must be in metres, "
                f"within {_MAX_PAYLOAD_DISTANCE_M} m of the root link"
            )
        return self

    def controller_spec(
        self, source: Source, actor: Array | None = None, *limits: Mapping[str, Mapping[str, float]]
    ) -> ControllerSpec:
        """Raises `InputError` if the robot cannot walk like this."""
        model = load_robot(self.robot)
        config = ControllerConfig(**{name: getattr(self, name) for name in ControllerConfig.model_fields})
        narrowed = model.narrowed_limits(*limits)
        check_reach(model, config, narrowed)
        check_velocity(model, config, self.command)
        return ControllerSpec(model, config, narrowed, source, actor)

    def require_motion(self) -> None:
        if not any(self.command.model_dump().values()):
            raise InputError(
                "command.vx, command.vy and command.yaw_rate are all 0, so no step would be taken; set one"
            )
