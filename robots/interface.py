"""What a controller may know of a robot and do to it, whether simulated or real."""

from collections.abc import Sequence
from typing import Protocol

from ..core.arrays import Array
from .layout import XYZ, Field, Layout
from .robot_file import LEGS

IMU_VECTORS = ("imu.angular_rate", "imu.angular_acceleration", "imu.linear_acceleration")


def sensor_layout(joints: Sequence[str]) -> Layout:
    return Layout(
        [
            Field("q", "rad", "joint encoders", (joints,)),
            Field(
                "imu.attitude",
                "rad",
                "of the IMU frame; roll lifts its +y, pitch dips its +x",
                (("roll", "pitch"),),
            ),
            Field("imu.angular_rate", "rad/s", "in the IMU frame", (XYZ,)),
            Field("imu.angular_acceleration", "rad/s^2", "in the IMU frame", (XYZ,)),
            Field("imu.linear_acceleration", "m/s^2", "in the IMU frame; +9.81 upwards at rest", (XYZ,)),
            Field(
                "foot_sensor", "N", "force of the ground on each foot, in the foot link's frame", (LEGS, XYZ)
            ),
            Field("sensor_age", "s", "time since these readings were last refreshed"),
        ]
    )


class Robot(Protocol):
    def read(self) -> Array:
        """The newest readings, in `sensor_layout` order. The array is valid until the next `wait`."""
        ...

    def write(self, targets_rad: Array, powered: bool) -> None:
        """Send joint targets, or release all torque if not `powered`."""
        ...

    def wait(self) -> None:
        """Let one control period pass."""
        ...

    def close(self) -> None: ...
