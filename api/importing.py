"""Importing a quadruped."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.outputs import check_force, check_picture_name
from ..importer import steps
from ..robots.model import load_robot
from ..robots.robot_file import RobotFile
from ..viewer.walk.portrait import draw_portrait
from .arguments import PathLike


@dataclass(frozen=True)
class ImportedRobot:
    """A new robot file. It can stand wherever a path is wanted, as in the setting `robot`."""

    path: Path
    file: RobotFile
    mass_kg: float
    hip_distance_m: float
    leg_length_m: float
    assumptions: list[str]

    def __fspath__(self) -> str:
        return str(self.path)


def import_robot(
    urdf: PathLike,
    out: PathLike,
    *,
    forward: str | None = None,
    up: str | None = None,
    sensors: Sequence[str] | None = None,
    imu: str | None = None,
    stiffness: float | None = None,
    damping: float | None = None,
    servo_hz: float = 0,
    dead_band_deg: float = 0,
    backlash_deg: float = 0,
    picture: PathLike | None = None,
    force: bool = False,
) -> ImportedRobot:
    """Writes a robot file from a URDF or xacro file. `stiffness` is in Nm/rad, and `damping` in Nm s/rad."""
    check_force(force, "--picture", picture)
    if picture:
        check_picture_name(Path(picture), force, "--picture")
        Path(picture).parent.mkdir(parents=True, exist_ok=True)
    forward, up = (("+" + axis.lower())[-2:] if axis and len(axis) < 3 else axis for axis in (forward, up))
    listed = sensors.replace(",", " ").lower().split() if isinstance(sensors, str) else sensors
    hardware = steps.Hardware(
        forward,
        up,
        None if listed is None else tuple(listed),
        servo_hz,
        dead_band_deg,
        backlash_deg,
        imu,
        stiffness,
        damping,
    )
    imported = steps.import_robot(Path(urdf), out := Path(out), hardware)
    model = load_robot(out)
    if picture:
        draw_portrait(model, Path(picture))
    return ImportedRobot(
        out, imported.file, model.mass_kg, imported.hip_distance_m, imported.leg_length_m, imported.notes
    )
