"""A URDF as a checked tree of links and joints. PyBullet crashes on, or silently mends, much that is refused here."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from .urdf_xml import depth_first_joints, read_xml


@dataclass(frozen=True)
class Link:
    name: str
    mass_kg: float
    com_in_link: Array
    inertia_kg_m2: Array  # about the COM, along the link's axes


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
    friction_nm: float = 0.0  # these two are its <dynamics>
    damping_nm_s_per_rad: float = 0.0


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


def read_tree(path: Path) -> Tree:
    import yourdfpy  # takes half a second

    read_xml(path)  # yourdfpy would load what is left of a truncated file
    try:
        robot: Any = yourdfpy.URDF.load(str(path), build_scene_graph=False, load_meshes=False).robot
    except (ValueError, KeyError, AttributeError, IndexError, TypeError) as error:
        raise InputError(f"{path} is not a valid URDF: {error}") from error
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
    return Link(link.name, inertial.mass, origin[:3, 3], origin[:3, :3] @ inertial.inertia @ origin[:3, :3].T)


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
    limits = Limits(lower, upper, speed, torque)
    return Joint(joint.name, joint.parent, joint.child, origin, axis, limits, *_dynamics(joint))


def _dynamics(joint: Any) -> list[float]:
    with suppress(ValueError):
        values = [float(getattr(joint.dynamics, name, None) or 0) for name in ("friction", "damping")]
        if all(0 <= value < np.inf for value in values):
            return values
    raise InputError(
        f"joint {joint.name} needs numbers from 0 up as the friction and damping of its <dynamics>"
    )


def _connect(links: list[Link], joints: list[Joint]) -> Tree:
    ends = [(joint.name, joint.parent, joint.child) for joint in joints]
    root, order = depth_first_joints([link.name for link in links], ends)
    return Tree(
        root,
        {link.name: link for link in links},
        tuple(sorted(joints, key=lambda joint: order.index(joint.name))),
    )
