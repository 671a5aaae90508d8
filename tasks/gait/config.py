"""A walk's settings: the robot, its controller, the command and the simulated world."""

from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from ...controllers.actor import Source
from ...controllers.config import GaitConfig, GaitName
from ...controllers.joint_policy import JointPolicy
from ...controllers.runtime.config import DriveConfig, JointLimitTable
from ...controllers.runtime.controller import ControllerSpec
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.schema import part
from ...robots.model import load_robot
from ...simulation.heightmap import is_picture, read_heightmap
from ...simulation.world import WorldConfig

_MAX_PAYLOAD_DISTANCE_M = _MAX_PAYLOAD_SHARE = 2
# The keys that only some kinds of terrain have.
TERRAINS_WITH = {
    "terrain.slope_deg": ("slope",),
    "terrain.height": ("rough", "stairs", "heightmap"),
    "terrain.grid_m": ("rough", "heightmap"),
    "terrain.file": ("heightmap",),
    "terrain.cells": ("rough",),
    "terrain.tread_m": ("stairs",),
    "terrain.stairs": ("stairs",),
}


class WalkConfig(DriveConfig):
    """A robot that is driven in a simulated world."""

    world: WorldConfig = part()

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if self.world.start == "standing" and not load_robot(self.robot).has_encoders:
            raise ValueError(
                "start = standing: a robot without encoders cannot know its pose, so it starts lying"
            )
        physics_hz, control_hz = self.world.physics.rate_hz, self.controller.control.rate_hz
        if physics_hz % control_hz:
            valid = [str(rate) for rate in range(25, physics_hz + 1) if physics_hz % rate == 0]
            raise ValueError(
                f"control.rate_hz = {control_hz}: the control period must be a multiple of the physics step. "
                f"With physics.rate_hz = {physics_hz}, valid rates are {', '.join(valid)}"
            )
        if self.world.terrain.kind == "heightmap":
            read_heightmap(self.world.terrain.file, 1)
        if np.linalg.norm(self.world.payload.position) > _MAX_PAYLOAD_DISTANCE_M:
            raise ValueError(
                f"payload.position = {list(self.world.payload.position)}: must be in metres, "
                f"within {_MAX_PAYLOAD_DISTANCE_M} m of the root link"
            )
        return self

    def idle_keys(
        self, named: Collection[str], training: bool, drawn: Collection[str] = ()
    ) -> dict[str, str]:
        """`drawn` are the keys that each episode draws anew.

        Someone who asks for flat ground, no pushes or no payload may keep the details, as in a loop over values.
        """
        idle, kind = super().idle_keys(named, training), self.world.terrain.kind
        if "terrain.kind" not in drawn and not (kind == "flat" and "terrain.kind" in named):
            idle |= {
                key: f"it needs terrain.kind = {' or '.join(kinds)}, and that is {kind}"
                for key, kinds in TERRAINS_WITH.items()
                if kind not in kinds
            }
        if kind != "heightmap" and "terrain.kind" not in named:
            idle["terrain.file"] = "it needs terrain.kind = heightmap"
        if kind == "heightmap" and not is_picture(self.world.terrain.file):
            idle["terrain.height"] = "the heights in a .npy file are metres"
        for size, value, details in (
            (
                "pushes.impulse_n_s",
                self.world.pushes.impulse_n_s,
                ("pushes.direction", "pushes.every_s", "pushes.duration_s"),
            ),
            ("payload.mass", self.world.payload.mass, ("payload.position",)),
        ):
            if not (value or size in named or size in drawn):
                idle |= dict.fromkeys(details, f"{size} is 0")
        return idle

    def other_gaits_keys(self) -> dict[str, str]:
        """The keys that are idle in a walk that never changes its gait, and why."""
        if self.command.gait == "crawl":
            return {"trot": "command.gait is crawl, whose keys are under gait"}
        # A trotting robot too stands up to gait.height_m.
        keys = (f"gait.{name}" for name in GaitConfig.model_fields if name != "height_m")
        return dict.fromkeys(keys, "command.gait is trot, whose keys are under trot")

    def controller_spec(
        self,
        source: Source,
        actors: Mapping[GaitName, Array] | None = None,
        *limits: JointLimitTable,
        joint_policy: JointPolicy | None = None,
    ) -> ControllerSpec:
        mass_kg, payload_kg = load_robot(self.robot).mass_kg, self.world.payload.mass
        if payload_kg > _MAX_PAYLOAD_SHARE * mass_kg:
            raise InputError(
                f"payload.mass = {payload_kg:g}: this robot weighs {mass_kg:.3g} kg, and can carry no more than twice that"
            )
        return super().controller_spec(source, actors, *limits, joint_policy=joint_policy)

    def require_motion(self) -> None:
        if not any(self.command.vector):
            raise InputError(
                "command.vx, command.vy and command.yaw_rate are all 0, so no step would be taken; set one"
            )
