"""A URDF as a checked tree of links and joints. PyBullet crashes on, or silently mends, much that is refused here."""

import xml.etree.ElementTree as ET
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.files import read_bytes

MAX_LINKS = 256


@dataclass(frozen=True)
class Link:
    name: str
    mass_kg: float
    com_in_link: Array


@dataclass(frozen=True)
class Limits:
    lower_rad: float
    upper_rad: float
    speed_rad_s: float
    torque_nm: float


@dataclass(frozen=True)
class Joint:
    name: str
    parent: str
    child: str
    transform_joint_to_parent: Array
    axis: Array
    limits: Limits | None  # None for a fixed joint


@dataclass(frozen=True)
class Tree:
    root: str
    links: dict[str, Link]
    joints: tuple[Joint, ...]  # depth first, so a parent comes before its children

    def driven_joints_above(self, link: str) -> list[str]:
        """The driven joints between the root and `link`, from the root outwards."""
        chain = []
        for joint in reversed(self.joints):
            if joint.child == link:
                link = joint.parent
                if joint.limits:
                    chain.insert(0, joint.name)
        return chain


def read_xml(path: Path) -> ET.Element:
    try:
        return ET.fromstring(read_bytes(path))
    except ET.ParseError as error:
        raise InputError(f"{path} is not well-formed XML: {error}") from error


def read_tree(path: Path) -> Tree:
    import yourdfpy  # takes half a second

    read_xml(path)  # yourdfpy would load what is left of a truncated file
    try:
        robot: Any = yourdfpy.URDF.load(str(path), build_scene_graph=False, load_meshes=False).robot
    except (ValueError, KeyError, AttributeError, IndexError, TypeError) as error:
        raise InputError(f"{path} is not a valid URDF: {error}") from error
    if len(robot.links) > MAX_LINKS:
        raise InputError(f"{path} has {len(robot.links)} links; the limit is {MAX_LINKS}")
    try:
        return _connect([_link(link) for link in robot.links], [_joint(joint) for joint in robot.joints])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _link(link: Any) -> Link:
    inertial = link.inertial
    if inertial is None or inertial.inertia is None or not 0 < (inertial.mass or 0) < np.inf:
        raise InputError(f"link {link.name} needs an <inertial> with a positive mass and an inertia")
    origin = np.eye(4) if inertial.origin is None else inertial.origin
    if not (np.isfinite(origin).all() and np.isfinite(inertial.inertia).all()):
        raise InputError(f"link {link.name} has an <inertial> that is not finite")
    return Link(link.name, inertial.mass, origin[:3, 3])


def _joint(joint: Any) -> Joint:
    # Rounding turns cos(pi/2) into a true zero, which the symbolic kinematics then drop.
    origin = np.eye(4) if joint.origin is None else joint.origin.round(12)
    if not np.isfinite(origin).all():
        raise InputError(f"joint {joint.name} has an <origin> that is not finite")
    if joint.type == "fixed":
        return Joint(joint.name, joint.parent, joint.child, origin, np.zeros(3), None)
    if joint.type != "revolute":
        raise InputError(f"joint {joint.name} is {joint.type}; joints must be revolute or fixed")
    numbers = [getattr(joint.limit, name, None) for name in ("lower", "upper", "velocity", "effort")]
    lower, upper, speed, torque = np.array(numbers, float).tolist()
    if not (-np.inf < lower < upper < np.inf and 0 < speed < np.inf and 0 < torque < np.inf):
        raise InputError(
            f"joint {joint.name} needs a <limit> with lower < upper and a positive effort and velocity"
        )
    if len(joint.axis) != 3 or not 0 < np.linalg.norm(joint.axis) < np.inf:
        raise InputError(f"joint {joint.name} needs an <axis> of three numbers, not all zero")
    axis = joint.axis / np.linalg.norm(joint.axis)
    return Joint(joint.name, joint.parent, joint.child, origin, axis, Limits(lower, upper, speed, torque))


def _connect(links: list[Link], joints: list[Joint]) -> Tree:
    for problem, names in (
        ("two links are named", [link.name for link in links]),
        ("two joints are named", [joint.name for joint in joints]),
        ("two joints lead to link", [joint.child for joint in joints]),
    ):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{problem} {repeated[0]}")
    by_name = {link.name: link for link in links}
    for joint in joints:
        if missing := {joint.parent, joint.child} - by_name.keys():
            raise InputError(f"joint {joint.name} names link {missing.pop()}, which does not exist")
    roots = sorted(by_name.keys() - {joint.child for joint in joints})
    if len(roots) != 1:
        raise InputError(f"exactly one link must have no parent, but these have none: {roots}")

    def below(link: str) -> list[Joint]:
        return [each for joint in joints if joint.parent == link for each in (joint, *below(joint.child))]

    ordered = below(roots[0])
    if cycle := sorted({joint.name for joint in joints} - {joint.name for joint in ordered}):
        raise InputError(f"joints {', '.join(cycle)} form a cycle")
    return Tree(roots[0], by_name, tuple(ordered))
