"""Settings of the simulated world, none of which a controller is told."""

import math
from typing import Literal

import numpy as np

from ..core.arrays import Array
from ..core.schema import Table, Vector3, setting


class PhysicsConfig(Table):
    engine: Literal["pybullet", "mujoco"] = setting("pybullet", "", "pybullet, or mujoco with that extra")
    rate_hz: int = setting(240, "Hz", "physics steps a second; a multiple of control.rate_hz", 100, 10000)
    solver_iterations: int = setting(20, "", "constraint solver iterations a step", 5, 1000)
    mass_scale: float = setting(
        1.0, "", "multiplies the URDF's masses, without the controller knowing", 0.1, 10
    )


class TerrainConfig(Table):
    kind: Literal["flat", "slope"] = setting("flat", "", "flat or slope")
    slope_deg: float = setting(5.0, "deg", "rise along the world's x axis, if kind is slope", -30, 30)
    friction: float = setting(0.9, "", "friction coefficient between feet and ground", 0.05, 5)

    @property
    def pitch_rad(self) -> float:
        """The rotation about y that takes level ground to this one."""
        return -math.radians(self.slope_deg) if self.kind == "slope" else 0.0

    @property
    def normal(self) -> Array:
        return np.array([math.sin(self.pitch_rad), 0, math.cos(self.pitch_rad)])

    def height_above(self, points: Array) -> Array:
        """Distance of world points (the last axis) from the ground."""
        return points @ self.normal

    @property
    def quaternion(self) -> Array:
        return np.array([0, math.sin(self.pitch_rad / 2), 0, math.cos(self.pitch_rad / 2)])


class PayloadConfig(Table):
    mass: float = setting(0.0, "kg", "an extra mass that the controller is not told about", 0, 100)
    position: Vector3 = setting((0.0, 0.0, 0.12), "m", "where it sits, in the root link's frame")


class SensorConfig(Table):
    noise_scale: float = setting(1.0, "", "multiplies the robot file's sensor noise", 0, 100)
    bias_scale: float = setting(1.0, "", "multiplies the robot file's sensor biases", 0, 100)
    extra_delay_s: float = setting(0.0, "s", "added to the robot file's sensor delays", 0, 0.5)


class ServoConfig(Table):
    extra_delay_s: float = setting(0.0, "s", "added to the robot file's servo delay", 0, 0.5)


class WorldConfig(Table):
    start: Literal["standing", "lying"] = setting(
        "standing", "", "the robot's pose at time zero: standing or lying"
    )
    physics: PhysicsConfig = PhysicsConfig()
    terrain: TerrainConfig = TerrainConfig()
    payload: PayloadConfig = PayloadConfig()
    sensors: SensorConfig = SensorConfig()
    servos: ServoConfig = ServoConfig()
