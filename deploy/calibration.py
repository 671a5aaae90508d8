"""The calibration file: how one physical robot is wired. docs/hardware.md describes it."""

from collections import Counter
from pathlib import Path
from typing import Any

import tomli_w

from ..core.errors import InputError
from ..core.files import VERSION_KEY, read_toml, write_bytes
from ..core.schema import Table, Vector3, setting
from ..robots.model import RobotModel
from ..robots.robot_file import LEGS

CALIBRATION_VERSION = 1
CALIBRATION_NAME = "calibration.toml"
_HEADER = """\
# How one physical robot is wired. `bisam run BUNDLE --port PORT --identify` fills this in by asking.
#
# confirmed: set it to true only if your robot's joints really are wired as in the template.
# joints: counts = zero_offset + direction * counts_per_rad * angle, on the firmware's `channel` (from 0).
#         The limits are optional; the stricter of these and the controller's wins.
# imu:    rpy turns the IMU frame of the robot file into the frame of the real chip, in radians.
# feet:   newtons = scale * (counts - zero), along the foot link's x, y and z. A negative scale flips an axis.

"""


class JointCalibration(Table):
    channel: int = setting(..., "", "the joint's place in the firmware's arrays", 0, 255)
    direction: int = setting(..., "", "1 if counts rise with the URDF's angle, else -1", -1, 1)
    zero_offset: float = setting(..., "counts", "the reading at the URDF's zero angle", -1e7, 1e7)
    counts_per_rad: float = setting(..., "counts/rad", "the scale, without its sign", 1e-3, 1e6)
    lower_rad: float | None = None
    upper_rad: float | None = None
    speed_rad_s: float | None = None


class ImuCalibration(Table):
    rpy: Vector3


class FootCalibration(Table):
    channel: int = setting(..., "", "the foot's place in the firmware's array", 0, 3)
    scale: Vector3
    zero: Vector3


class Calibration(Table):
    confirmed: bool = setting(False, "", "true vouches for joints that are wired as in the template")
    joints: dict[str, JointCalibration]
    imu: ImuCalibration
    feet: dict[str, FootCalibration]

    def limits(self) -> dict[str, dict[str, float]]:
        keys = {"lower_rad", "upper_rad", "speed_rad_s"}
        return {
            name: joint.model_dump(include=keys, exclude_none=True) for name, joint in self.joints.items()
        }

    def is_assumed(self, model: RobotModel) -> bool:
        """Whether the joints' wiring is still the template's, and nobody has vouched for it."""
        wiring: Any = {"joints": {"__all__": {"channel", "direction", "zero_offset", "counts_per_rad"}}}
        return not self.confirmed and self.model_dump(include=wiring) == template(model).model_dump(
            include=wiring
        )


def template(model: RobotModel) -> Calibration:
    """For firmware that already speaks SI units in the URDF's order and directions."""
    joints = {
        name: JointCalibration(
            channel=channel,
            direction=1,
            zero_offset=0,
            counts_per_rad=1,
            **{key: value for key, value in limits.items() if key != "torque_nm"},
        )
        for channel, (name, limits) in enumerate(model.limits_by_joint(model.limits).items())
    }
    feet = {
        leg: FootCalibration(channel=channel, scale=(1, 1, 1), zero=(0, 0, 0))
        for channel, leg in enumerate(LEGS)
    }
    return Calibration(joints=joints, imu=ImuCalibration(rpy=(0, 0, 0)), feet=feet)


def read_unchecked(path: Path) -> Calibration:
    return Calibration.parse(read_toml(path, CALIBRATION_VERSION), path)


def read_calibration(path: Path, model: RobotModel) -> Calibration:
    calibration = read_unchecked(path)
    if problems := _problems(calibration, model):
        raise InputError(f"{path}: " + "\n".join(problems))
    return calibration


def _problems(calibration: Calibration, model: RobotModel) -> list[str]:
    problems = []
    for section, entries, names in (
        ("joints", calibration.joints, model.joints),
        ("feet", calibration.feet, LEGS),
    ):
        if unknown := [name for name in entries if name not in names]:
            problems.append(f"unknown {section}: {', '.join(unknown)}; this robot has {', '.join(names)}")
        if missing := [name for name in names if name not in entries]:
            problems.append(f"missing {section}: {', '.join(missing)}")
        for channel, uses in Counter(entry.channel for entry in entries.values()).items():
            users = " and ".join(name for name, entry in entries.items() if entry.channel == channel)
            if uses > 1:
                problems.append(f"{section} {users} all use channel {channel}")
            if channel >= len(names):
                problems.append(f"{section}.{users}.channel = {channel}: must be from 0 to {len(names) - 1}")
    problems += [
        f"joints.{name}.direction must be 1 or -1"
        for name, joint in calibration.joints.items()
        if not joint.direction
    ]
    problems += [
        f"feet.{name}.scale must not hold a zero"
        for name, foot in calibration.feet.items()
        if not all(foot.scale)
    ]
    if max(map(abs, calibration.imu.rpy)) > 6.3:
        problems.append(f"imu.rpy = {list(calibration.imu.rpy)}: must be in radians")
    try:
        model.narrowed_limits(calibration.limits())
    except InputError as error:
        problems.append(str(error))
    return problems


def write_calibration(path: Path, calibration: Calibration) -> None:
    table = {VERSION_KEY: CALIBRATION_VERSION, **calibration.model_dump(exclude_none=True)}
    write_bytes(path, (_HEADER + tomli_w.dumps(table)).encode())
