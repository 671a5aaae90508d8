"""The steps of an import, from a maker's file to a robot file and a folder with its tidy URDF."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.files import new_folder, write_bytes
from ..core.keys import with_keys
from ..robots.model import GRAVITY_M_S2, model_of
from ..robots.robot_file import LEGS, RobotFile
from .bodies import RigidBody, mend_masses, moved, rpy_of
from .legs import find_legs
from .reading import note_unused_elements, read_source
from .scaling import hardware_for, servo_gains, settings_for
from .stance import fill_limits, find_stance
from .upright import DIRECTIONS, hips_of, set_upright
from .writing import add_feet, robot_text, tidy_shapes, write_urdf

_SENSORS = {"imu": None, "encoders": "encoders", "forces": "foot_force"}
_HARMLESS_DROP_SHARE = 0.2  # of a leg's length
_SAME_RADIUS_SHARE = 0.02
_LEG_RANGE_M, _MASS_RANGE_KG = (0.04, 2.0), (0.05, 500.0)


@dataclass(frozen=True)
class Hardware:
    """What a URDF cannot say."""

    forward: str | None = None
    up: str | None = None
    sensors: tuple[str, ...] | None = None
    servo_hz: float = 0.0
    dead_band_deg: float = 0.0
    backlash_deg: float = 0.0
    imu: str | None = None  # the link that is its frame
    stiffness_nm_per_rad: float | None = None
    damping_nm_s_per_rad: float | None = None

    def __post_init__(self) -> None:
        for flag, value in (("forward", self.forward), ("up", self.up)):
            if value is not None and value not in DIRECTIONS:
                raise InputError(f"--{flag} {value}: must be one of {', '.join(DIRECTIONS)}")
        if self.sensors is not None and not {"imu"} <= set(self.sensors) <= set(_SENSORS):
            raise InputError(
                f"--sensors {','.join(self.sensors)}: must be imu, and any of encoders and forces, with commas between"
            )
        if self.stiffness_nm_per_rad is not None and not 0.01 <= self.stiffness_nm_per_rad <= 1e6:
            raise InputError(
                f"--stiffness {self.stiffness_nm_per_rad:g}: must be from 0.01 to a million Nm/rad"
            )


@dataclass(frozen=True)
class Imported:
    file: RobotFile
    notes: list[str]
    hip_distance_m: float
    leg_length_m: float


def import_robot(source: Path, out: Path, hardware: Hardware) -> Imported:
    """Converts a URDF or xacro file into the robot file `out`, and a folder beside it with a tidy URDF."""
    folder = out.with_name(f"{out.stem}_model")
    if out.suffix != ".toml":
        raise InputError(f"--out {out}: must end in .toml")
    if taken := [path for path in (out, folder) if path.exists()]:
        raise InputError(
            f"{taken[0]} already exists, and may hold your edits; delete {out} and {folder}, or choose another --out"
        )
    with new_folder(folder) as scratch:
        try:
            imported = _convert(source, scratch / "robot.urdf", f"{folder.name}/robot.urdf", hardware)
        except InputError as error:
            raise InputError(str(error) if str(source) in str(error) else f"{source}: {error}") from error
        text = robot_text(imported.file, source.name, imported.notes)
    write_bytes(out, text.encode())
    return imported


def _convert(source: Path, urdf: Path, urdf_name: str, hardware: Hardware) -> Imported:
    original, notes = read_source(source), []
    root = original.root
    if root.name == "world":  # MuJoCo's own name for the ground
        root.name = "world_link"
    legs, trunk = find_legs(root, notes)
    legs = set_upright(root, legs, hardware.forward, hardware.up, notes)
    driven = [*(body for leg in legs for body in leg.bodies), *trunk]
    original.check(names := [body.joint.name for body in driven])
    note_unused_elements(original, names, notes)
    leg_m, hips_m = float(np.mean([leg.length_m for leg in legs])), float(np.ptp(hips_of(root, legs)[:, 0]))
    mend_masses(root, max(leg_m, hips_m), notes)
    mass_kg = sum(body.inertial.mass_kg for body in root.walk())
    for what, value, unit, (least, most) in (
        ("legs are", leg_m, "m", _LEG_RANGE_M),
        ("mass is", mass_kg, "kg", _MASS_RANGE_KG),
    ):
        if not least <= value <= most:
            raise InputError(
                f"its {what} {value:.4g} {unit}, outside {least:g} to {most:g}; a URDF must be in metres and kilograms"
            )
    stance = find_stance(root, legs)
    if stance.drop_m > _HARMLESS_DROP_SHARE * leg_m:
        notes.append(
            f"Its legs cannot lower its belly below {stance.drop_m:.2f} m. Support it whenever the power goes on or off."
        )
    fill_limits(legs, trunk, stance, mass_kg, notes)
    at_rest = root.transforms(dict(zip(legs[0].bodies, stance.rest[0], strict=True)))
    height_m = -moved(at_rest[legs[0].bodies[-1]], legs[0].foot)[2]
    radius_m = float(f"{np.mean([leg.radius_m for leg in legs]):.4g}")
    if np.ptp([leg.radius_m for leg in legs]) > _SAME_RADIUS_SHARE * radius_m:
        radii = ", ".join(f"{leg.radius_m:.3g}" for leg in legs)
        notes.append(f"The feet have the radii {radii} m, and all were given their mean.")
    tidy_shapes(root, legs, notes)
    feet = add_feet(root, legs, radius_m)
    write_urdf(root, urdf)

    table: dict[str, Any] = {"urdf": urdf_name, "trunk": [body.joint.name for body in trunk], "legs": {}}
    for name, leg, foot, rest, lying in zip(LEGS, legs, feet, stance.rest, stance.lying, strict=True):
        poses = {"rest_pose": (rest.round(4) + 0).tolist(), "lying_pose": (lying.round(4) + 0).tolist()}
        table["legs"][name] = {"foot": foot, "joints": leg.joints} | poses
    table |= hardware_for(height_m, mass_kg) | {"imu": _imu_mount(root, hardware.imu, notes)}
    table["servos"] |= servo_gains(
        [body.joint for body in driven],
        hardware.stiffness_nm_per_rad,
        hardware.damping_nm_s_per_rad,
        mass_kg * GRAVITY_M_S2 * leg_m,
        notes,
    )
    table = with_keys(table, {"feet.radius_m": radius_m} | _described(hardware, notes))
    speeds, settings = settings_for(model_of(RobotFile.parse(table), urdf), leg_m, hips_m, notes)
    notes.append(
        "Delays, noise, armature and the feet's stiffness are typical values, scaled to the robot's size and mass."
    )
    return Imported(
        RobotFile.parse(table | {"speeds": speeds, "defaults": with_keys({}, settings)}), notes, hips_m, leg_m
    )


def _imu_mount(root: RigidBody, link: str | None, notes: list[str]) -> dict[str, Any]:
    frames = {
        name: (body.name, frame)
        for body in root.walk()
        for name, frame in (body.frames | {body.name: np.eye(4)}).items()
    }
    if link is None:
        hint = next((name for name in frames if "imu" in name.lower()), "LINK")
        notes.append(
            f"The IMU is taken to sit at the root link's origin, with x forward and z up. If not, import with --imu {hint}."
        )
    elif link not in frames:
        raise InputError(f"--imu {link} is not one of its links: {', '.join(frames)}")
    body, frame = frames[link or root.name]
    return {
        "link": body,
        "position": (frame[:3, 3].round(6) + 0).tolist(),
        "rpy": (rpy_of(frame).round(6) + 0).tolist(),
    }


def _described(hardware: Hardware, notes: list[str]) -> dict[str, Any]:
    if hardware.sensors is None:
        notes.append(
            "It is taken to have joint encoders and foot force sensors. If it has only an IMU, import with --sensors imu."
        )
    keys: dict[str, Any] = {
        f"sensors.{key}": None for name, key in _SENSORS.items() if name not in (hardware.sensors or _SENSORS)
    }
    return keys | {
        "servos.update_rate_hz": hardware.servo_hz,
        "servos.dead_band_rad": round(math.radians(hardware.dead_band_deg), 6),
        "servos.backlash_rad": round(math.radians(hardware.backlash_deg), 6),
    }
