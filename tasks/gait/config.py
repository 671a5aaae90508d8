"""A walk's settings: the robot, its controller, the command and the simulated world."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from ...controllers.actor import Source
from ...controllers.config import Command, ControllerConfig, GaitConfig, GaitName
from ...controllers.reach import check_reach, check_velocity
from ...controllers.runtime.controller import ControllerSpec
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.schema import setting
from ...robots.model import RobotModel, load_robot
from ...sim_configs import merge
from ...simulation.world import WorldConfig

_MAX_PAYLOAD_DISTANCE_M = _MAX_PAYLOAD_SHARE = 2
# The keys that only some kinds of terrain have.
TERRAINS_WITH = {
    "terrain.slope_deg": ("slope",),
    "terrain.height": ("rough", "stairs"),
    "terrain.grid_m": ("rough",),
    "terrain.cells": ("rough",),
    "terrain.tread_m": ("stairs",),
    "terrain.stairs": ("stairs",),
}


class WalkConfig(WorldConfig, ControllerConfig):
    robot: str = setting("bisam", "", "a shipped robot's name, or a robot file")
    command: Command = Command()
    default_gait: ClassVar[GaitName] = "crawl"

    @model_validator(mode="before")
    @classmethod
    def _over_the_robots_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        robot, command = table.get("robot", "bisam"), table.get("command", {})
        if not (isinstance(robot, str) and isinstance(command, dict)):
            return table
        model = load_robot(robot)
        if not model.has_encoders and table.get("start") == "standing":
            raise ValueError(
                "start = standing: a robot without encoders cannot know its pose, so it starts lying"
            )
        return merge(cls._defaults_of(model, command.get("gait", cls.default_gait)), table)

    @classmethod
    def _defaults_of(cls, model: RobotModel, gait: Any) -> dict[str, Any]:
        own = {
            "command": {
                "gait": gait,
                "vx": model.file.speeds.trot if gait == "trot" else model.file.speeds.crawl,
            }
        }
        defaults = {
            key: value
            for key, value in model.file.defaults.items()
            if key in cls.model_fields or key != "randomise"
        }
        return merge(own | ({} if model.has_encoders else {"start": "lying"}), defaults)

    @classmethod
    def carried_to(cls, table: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        """A policy's settings, except where another robot has other defaults, and except its speeds in another gait."""
        own_robot, own_gait = (
            table.get("robot", "bisam"),
            table.get("command", {}).get("gait", cls.default_gait),
        )
        robot, command = given.get("robot"), given.get("command")
        if isinstance(robot, str):
            models = load_robot(own_robot), load_robot(robot)
            old, new = (cls._defaults_of(model, own_gait) for model in models)
            if models[0].file.servos != models[1].file.servos:
                # A policy from before the feed-forward has it switched off, and other servos may need it.
                old = merge(ControllerConfig.earlier_values(), old)
            table = _without_changed(table, old, new)
        if isinstance(command, dict) and command.get("gait", own_gait) != own_gait:
            table = table | {"command": {}}
        return table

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

    def is_drawn(self, key: str, training: bool) -> bool:
        """Whether each episode has a value of its own for it."""
        return False

    def idle_keys(self, named: Collection[str], training: bool) -> dict[str, str]:
        """Someone who asks for flat ground, no pushes or no payload may keep the details, as in a loop over values."""
        idle, kind = super().idle_keys(named, training), self.terrain.kind
        if not self.is_drawn("terrain.kind", training) and not (kind == "flat" and "terrain.kind" in named):
            idle |= {
                key: f"it needs terrain.kind = {' or '.join(kinds)}, and that is {kind}"
                for key, kinds in TERRAINS_WITH.items()
                if kind not in kinds
            }
        for size, value, details in (
            (
                "pushes.impulse_n_s",
                self.pushes.impulse_n_s,
                ("pushes.direction", "pushes.every_s", "pushes.duration_s"),
            ),
            ("payload.mass", self.payload.mass, ("payload.position",)),
        ):
            if not (value or size in named or self.is_drawn(size, training)):
                idle |= dict.fromkeys(details, f"{size} is 0")
        return idle

    def other_gaits_keys(self) -> dict[str, str]:
        """The keys that are idle in a walk that never changes its gait, and why."""
        if self.command.gait == "crawl":
            return {"trot": "command.gait is crawl, whose keys are under gait"}
        keys = (
            f"gait.{name}" for name in GaitConfig.model_fields if name != "height_m"
        )  # it stands up to that
        return dict.fromkeys(keys, "command.gait is trot, whose keys are under trot")

    def controller_spec(
        self,
        source: Source,
        actors: Mapping[GaitName, Array] | None = None,
        *limits: Mapping[str, Mapping[str, float]],
    ) -> ControllerSpec:
        """Raises `InputError` if the robot cannot walk like this."""
        model = load_robot(self.robot)
        config = ControllerConfig(**{name: getattr(self, name) for name in ControllerConfig.model_fields})
        if self.payload.mass > _MAX_PAYLOAD_SHARE * model.mass_kg:
            raise InputError(
                f"payload.mass = {self.payload.mass:g}: this robot weighs {model.mass_kg:.3g} kg, "
                "and can carry no more than twice that"
            )
        narrowed = model.narrowed_limits(*limits)
        check_reach(model, config, narrowed, self.command.gait)
        check_velocity(model, config, self.command)
        return ControllerSpec(model, config, narrowed, source, dict(actors or {}))

    def require_motion(self) -> None:
        if not any(self.command.vector):
            raise InputError(
                "command.vx, command.vy and command.yaw_rate are all 0, so no step would be taken; set one"
            )


def _without_changed(table: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_changed(value, old.get(key, {}), new.get(key, {})) if isinstance(value, dict) else value
        for key, value in table.items()
        if isinstance(value, dict) or old.get(key) == new.get(key)
    }
