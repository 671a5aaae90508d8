"""A URDF as a checked tree of links and joints. PyBullet crashes on, or silently mends, much that is refused here."""

import xml.etree.ElementTree as ET
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from .urdf_checks import require_kilograms, require_own_servos
from .urdf_elements import JointElement, read_inertial, read_joint, text_of
from .urdf_lenient import keep_the_basics
from .urdf_xml import depth_first_joints, read_xml

_ROUNDING = 1e-12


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


def read_tree(path: Path, strict: bool = True) -> Tree:
    robot = read_xml(path, strict)
    for part in () if strict else robot:
        keep_the_basics(part)
    try:
        links, joints = robot.findall("link"), [read_joint(joint) for joint in robot.findall("joint")]
        tree = _connect([_link(link) for link in links], [_joint(joint) for joint in joints])
        if strict:
            _require_possible_inertias(tree)
            require_own_servos(robot, [joint.name for joint in tree.joints if joint.limits])
            require_kilograms(links, joints)
    except InputError as error:
        raise InputError(f"{path} is not a valid URDF for a robot file: {error}") from error
    return tree


def _link(link: ET.Element) -> Link:
    name, inertial = text_of(link, "name", "a link"), read_inertial(link)
    if not inertial.mass_kg or link.find("inertial/inertia") is None:
        raise InputError(f"link {name} needs an <inertial> with a positive mass and an inertia")
    return Link(name, inertial.mass_kg, inertial.com_in_link, inertial.inertia_kg_m2)


def _require_possible_inertias(tree: Tree) -> None:
    """PyBullet would make an impossible one zero."""
    for name, link in tree.links.items():
        least, middle, most = np.linalg.eigvalsh(link.inertia_kg_m2)
        if max(most - least - middle, -least) > _ROUNDING * abs(most):
            raise InputError(
                f"link {name} has an inertia that no body can have; correct it, or let `bisam import` replace it"
            )


def _joint(joint: JointElement) -> Joint:
    # Rounding turns cos(pi/2) into a true zero, which the symbolic kinematics then drop.
    placed = joint.name, joint.parent, joint.child, joint.transform_joint_to_parent.round(12), joint.axis
    if joint.kind == "fixed":
        return Joint(*placed, None)
    if joint.kind != "revolute":
        raise InputError(f"joint {joint.name} is {joint.kind}; joints must be revolute or fixed")
    if joint.mimic:
        raise InputError(
            f"joint {joint.name} mimics {joint.mimic.joint}; each joint must turn by its own servo"
        )
    limits = Limits(joint.lower, joint.upper, joint.velocity, joint.effort)
    if not np.isfinite(astuple(limits)).all() or joint.lower == joint.upper:
        raise InputError(
            f"joint {joint.name} needs a <limit> with lower < upper and a positive effort and velocity"
        )
    return Joint(*placed, limits, joint.friction, joint.damping)


def _connect(links: list[Link], joints: list[Joint]) -> Tree:
    ends = [(joint.name, joint.parent, joint.child) for joint in joints]
    root, order = depth_first_joints([link.name for link in links], ends)
    return Tree(
        root,
        {link.name: link for link in links},
        tuple(sorted(joints, key=lambda joint: order.index(joint.name))),
    )
