"""Write urdf/bisam.urdf. Each link's inertia follows from its shapes, so the two cannot disagree."""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Point = tuple[float, float, float]
X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
COLOURS = {"shell": "0.93 0.52 0.14 1", "metal": "0.78 0.80 0.84 1", "dark": "0.20 0.22 0.26 1"}
THIGH_M, SHANK_M, CANNON_M, FOOT_RADIUS_M = 0.23, 0.23, 0.12, 0.025


@dataclass(frozen=True)
class Solid:
    geometry: str
    attributes: dict[str, object]
    centre: Point
    rpy: Point
    volume: float
    inertia_per_kg: np.ndarray  # about the centre, along the link's axes
    collides: bool


def box(size: Point, centre: Point, collides: bool = True) -> Solid:
    squares = np.square(size)
    inertia = (squares.sum() - squares) / 12
    return Solid("box", {"size": size}, centre, (0, 0, 0), math.prod(size), inertia, collides)


def ball(radius: float, centre: Point = (0, 0, 0), collides: bool = True) -> Solid:
    volume, inertia = 4 / 3 * math.pi * radius**3, np.full(3, 0.4 * radius**2)
    return Solid("sphere", {"radius": radius}, centre, (0, 0, 0), volume, inertia, collides)


def rod(axis: Point, radius: float, length: float, centre: Point = (0, 0, 0), collides: bool = True) -> Solid:
    inertia = np.where(axis, radius**2 / 2, (3 * radius**2 + length**2) / 12)
    rpy = (math.pi / 2 * axis[1], math.pi / 2 * axis[0], 0)
    attributes: dict[str, object] = {"radius": radius, "length": length}
    return Solid("cylinder", attributes, centre, rpy, math.pi * radius**2 * length, inertia, collides)


def element(parent: ET.Element, tag: str, **attributes: object) -> ET.Element:
    def text(value: object) -> str:
        if isinstance(value, str):
            return value
        return " ".join(f"{round(number, 12) + 0:.9g}" for number in np.ravel(np.asarray(value, float)))

    return ET.SubElement(parent, tag, {name: text(value) for name, value in attributes.items()})


def add_link(robot: ET.Element, name: str, mass_kg: float, colour: str, *solids: Solid) -> None:
    masses = mass_kg * np.array([solid.volume for solid in solids]) / sum(solid.volume for solid in solids)
    com = masses @ np.array([solid.centre for solid in solids]) / mass_kg
    inertia = np.zeros((3, 3))
    for mass, solid in zip(masses, solids, strict=True):
        arm = solid.centre - com
        inertia += mass * (np.diag(solid.inertia_per_kg) + arm @ arm * np.eye(3) - np.outer(arm, arm))
    link = element(robot, "link", name=name)
    inertial = element(link, "inertial")
    element(inertial, "origin", xyz=com)
    element(inertial, "mass", value=mass_kg)
    entries = {
        f"i{'xyz'[row]}{'xyz'[column]}": inertia[row, column]
        for row, column in np.transpose(np.triu_indices(3))
    }
    element(inertial, "inertia", **entries)
    for solid in solids:
        for role in ("visual", "collision") if solid.collides else ("visual",):
            shape = element(link, role)
            element(shape, "origin", xyz=solid.centre, rpy=solid.rpy)
            element(element(shape, "geometry"), solid.geometry, **solid.attributes)
            if role == "visual":
                element(shape, "material", name=colour)


def add_joint(
    robot: ET.Element,
    name: str,
    parent: str,
    child: str,
    origin: Point,
    axis: Point | None = None,
    range_rad: tuple[float, float] = (0, 0),
    torque_nm: float = 60,
    speed_rad_s: float = 6,
) -> None:
    joint = element(robot, "joint", name=name, type="revolute" if axis else "fixed")
    element(joint, "parent", link=parent)
    element(joint, "child", link=child)
    element(joint, "origin", xyz=origin)
    if axis:
        element(joint, "axis", xyz=axis)
        element(
            joint, "limit", lower=min(range_rad), upper=max(range_rad), effort=torque_nm, velocity=speed_rad_s
        )


def add_trunk(robot: ET.Element) -> None:
    for name, mass_kg, end in (("chest", 3.4, 1), ("abdomen", 3.2, -1)):
        back = rod(X, 0.098, 0.125, (end * 0.0675, 0, -0.005))
        battery = box((0.125, 0.13, 0.15), (end * 0.0675, 0, -0.132))
        add_link(robot, name, mass_kg, "shell", back, battery)
    add_joint(robot, "spine_roll", "chest", "abdomen", (0, 0, 0), X, (-0.35, 0.35), speed_rad_s=3)
    for side, inner, girdle, mass_kg, end in (
        ("front", "chest", "shoulders", 2.5, 1),
        ("rear", "abdomen", "pelvis", 2.9, -1),
    ):
        gimbal = f"{side}_gimbal"
        add_link(robot, gimbal, 0.35, "dark", ball(0.078))
        barrel = rod(X, 0.088, 0.15, (end * 0.11, 0, 0))
        rump = ball(0.088, (end * 0.185, 0, 0), collides=False)
        axle = rod(Y, 0.04, 0.22, (end * 0.16, 0, 0), collides=False)
        tail = [rod(X, 0.012, 0.16, (-0.32, 0, 0.05), collides=False)] if end < 0 else []
        add_link(robot, girdle, mass_kg, "shell", barrel, rump, axle, *tail)
        add_joint(
            robot, f"spine_{side}_yaw", inner, gimbal, (end * 0.16, 0, 0), Z, (-0.45, 0.45), speed_rad_s=3
        )
        add_joint(robot, f"spine_{side}_pitch", gimbal, girdle, (0, 0, 0), Y, (-0.35, 0.35), speed_rad_s=3)
    neck = rod(Z, 0.034, 0.11, (-0.015, 0, 0.045), collides=False)
    skull = ball(0.056, (0.01, 0, 0.115))
    muzzle = box((0.10, 0.058, 0.048), (0.075, 0, 0.098), collides=False)
    ears = [box((0.014, 0.028, 0.05), (-0.008, y, 0.17), collides=False) for y in (-0.034, 0.034)]
    add_link(robot, "head", 0.7, "dark", neck, skull, muzzle, *ears)
    add_joint(robot, "head_mount", "shoulders", "head", (0.225, 0, 0.035))


def add_leg(robot: ET.Element, leg: str) -> None:
    left, front = (1 if leg[0] == "l" else -1), (1 if leg[1] == "f" else -1)
    add_link(robot, f"{leg}_hip", 0.6, "dark", rod(Y, 0.052, 0.075))
    for part, mass_kg, colour, length, width in (
        ("thigh", 0.9, "metal", THIGH_M, 0.058),
        ("shank", 0.55, "metal", SHANK_M, 0.040),
        ("cannon", 0.25, "shell", CANNON_M - FOOT_RADIUS_M, 0.026),
    ):
        bone = box((width, 0.7 * width, length), (0, 0, -length / 2))
        add_link(
            robot, f"{leg}_{part}", mass_kg, colour, bone, rod(Y, 0.72 * width, 1.45 * width, collides=False)
        )
    add_link(robot, f"{leg}_foot", 0.1, "dark", ball(FOOT_RADIUS_M))
    # Elbows point backwards and knees forwards, so front and hind ranges mirror each other.
    girdle, hip = "shoulders" if front > 0 else "pelvis", (front * 0.16, left * 0.15, 0)
    for joint, parent, child, origin, axis, range_rad, torque_nm in (
        ("hip_roll", girdle, f"{leg}_hip", hip, X, (-0.5 * left, 0.7 * left), 60),
        ("hip_pitch", f"{leg}_hip", f"{leg}_thigh", (0, 0, 0), Y, (-0.7 * front, 2.3 * front), 60),
        ("knee", f"{leg}_thigh", f"{leg}_shank", (0, 0, -THIGH_M), Y, (-0.1 * front, -2.95 * front), 60),
        ("ankle", f"{leg}_shank", f"{leg}_cannon", (0, 0, -SHANK_M), Y, (-0.5 * front, 2.0 * front), 40),
    ):  # fmt: skip
        add_joint(robot, f"{leg}_{joint}", parent, child, origin, axis, range_rad, torque_nm)
    add_joint(robot, f"{leg}_foot_mount", f"{leg}_cannon", f"{leg}_foot", (0, 0, -CANNON_M))


def urdf_text() -> str:
    robot = ET.Element("robot", name="bisam")
    robot.append(ET.Comment(" Written by scripts/build_urdf.py. A reconstruction: see docs/robot.md. "))
    for name, rgba in COLOURS.items():
        element(element(robot, "material", name=name), "color", rgba=rgba)
    add_trunk(robot)
    for leg in ("lf", "rf", "lh", "rh"):
        add_leg(robot, leg)
    ET.indent(robot)
    return f'<?xml version="1.0"?>\n{ET.tostring(robot, encoding="unicode")}\n'


if __name__ == "__main__":
    (Path(__file__).parents[1] / "urdf" / "bisam.urdf").write_bytes(urdf_text().encode())
