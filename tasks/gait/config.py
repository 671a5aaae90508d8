"""A walk's settings: the robot, its controller, the command and the simulated world."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from ...controllers.actor import Source
from ...controllers.config import Command, ControllerConfig, GaitConfig, GaitName
from ...controllers.controller import ControllerSpec
from ...controllers.reach import check_reach, check_velocity
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.schema import setting
from ...robots.model import load_robot
from ...robots.world import WorldConfig

_MAX_PAYLOAD_DISTANCE_M = 2


class WalkConfig(WorldConfig, ControllerConfig):
    robot: str = setting("bisam", "", "a shipped robot's name, or a robot file")
    command: Command = Command()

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

    @property
    def commanded_gait(self) -> GaitConfig:
        return self.settings_of(self.command.gait)

    def controller_spec(
        self,
        source: Source,
        actors: Mapping[GaitName, Array] | None = None,
        *limits: Mapping[str, Mapping[str, float]],
    ) -> ControllerSpec:
        """Raises `InputError` if the robot cannot walk like this."""
        model = load_robot(self.robot)
        config = ControllerConfig(**{name: getattr(self, name) for name in ControllerConfig.model_fields})
        narrowed = model.narrowed_limits(*limits)
        check_reach(model, config, narrowed, self.command.gait)
        check_velocity(model, config, self.command)
        return ControllerSpec(model, config, narrowed, source, dict(actors or {}))

    def require_motion(self) -> None:
        if not any(self.command.vector):
            raise InputError(
                "command.vx, command.vy and command.yaw_rate are all 0, so no step would be taken; set one"
            )
