"""What a controller may know of a robot and do to it, whether simulated or real."""

from collections.abc import Sequence
from typing import Protocol

from ..core.arrays import Array
from .layout import XYZ, Field, Layout
from .robot_file import LEGS

IMU_VECTORS = ("imu.angular_rate", "imu.angular_acceleration", "imu.linear_acceleration")


def sensor_layout(joints: Sequence[str]) -> Layout:
    """The entries of the sensor vector that `Robot.read` returns."""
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


def truth_layout(joints: Sequence[str]) -> Layout:
    """The ground truth: what only a simulator knows. A real robot's recording has these columns too, as NaN."""
    return Layout(
        [
            Field(
                "base", "m", "pose of the root link's frame in the world", ((*XYZ, "qx", "qy", "qz", "qw"),)
            ),
            Field("torque", "Nm", "servo torques", (joints,)),
            Field("true.q", "rad", "joint angles", (joints,)),
            Field("true.com", "m", "centre of mass in the world, payload included", (XYZ,)),
            Field("true.foot", "m", "foot centres in the world", (LEGS, XYZ)),
            Field("true.force", "N", "of the ground on each foot, in the world frame", (LEGS, XYZ)),
            Field("true.tilt", "rad", "between the root link's z axis and the ground's normal"),
            Field("true.body_contact", "", "1 while any link but a foot presses on the ground"),
        ]
    )
