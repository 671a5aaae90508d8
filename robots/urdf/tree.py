"""A URDF as a checked tree of links and joints. PyBullet crashes on, or silently mends, much that is refused here."""

import math
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from .checks import require_kilograms, require_own_servos, require_possible_inertias
from .document import read_xml
from .elements import ATTRIBUTES, Inertial, Joint, read_inertial, read_joint, text_of

# All that robot files of format 1 read. What was stored with one must stay the robot that it was.
_BASIC_CHILDREN = {
    "link": ("inertial",),
    "inertial": ("origin", "mass", "inertia"),
    "joint": ("parent", "child", "origin", "axis", "limit", "dynamics"),
}
_BASIC_ATTRIBUTES = ATTRIBUTES | {"origin": ("xyz", "rpy"), "limit": ("lower", "upper", "effort", "velocity")}


@dataclass(frozen=True)
class Tree:
    root: str
    links: dict[str, Inertial]
    joints: tuple[Joint, ...]  # depth first, so a parent comes before its children

    @property
    def driven_joints(self) -> list[Joint]:
        return [joint for joint in self.joints if joint.is_driven]

    def driven_joints_above(self, link: str) -> list[str]:
        """The driven joints between the root and `link`, from the root outwards."""
        chain = []
        for joint in reversed(self.joints):
            if joint.child == link:
                link = joint.parent
                if joint.is_driven:
                    chain.insert(0, joint.name)
        return chain


def tree_of(robot: ET.Element) -> Tree:
    """Reads the links and joints of any URDF document, whatever kind of robot it describes."""
    joints = {(joint := read_joint(element)).name: joint for element in robot.findall("joint")}
    links = [(text_of(link, "name", "a link"), read_inertial(link)) for link in robot.findall("link")]
    root, order = depth_first_joints([name for name, _ in links], robot.findall("joint"))
    return Tree(root, dict(links), tuple(joints[name] for name in order))


def read_tree(path: Path, strict: bool = True) -> Tree:
    """Reads a quadruped's URDF, in which every link needs a mass, and every moving joint a servo with limits."""
    robot = read_xml(path, strict)
    for part in () if strict else robot:
        _keep_the_basics(part)
    try:
        tree = tree_of(robot)
        for link, (name, inertial) in zip(robot.findall("link"), tree.links.items(), strict=True):
            if not inertial.mass_kg or link.find("inertial/inertia") is None:
                raise InputError(f"link {name} needs an <inertial> with a positive mass and an inertia")
        for joint in tree.driven_joints:
            _require_servo(joint)
        if strict:
            require_possible_inertias(tree.links)
            require_own_servos(robot, [joint.name for joint in tree.driven_joints])
            require_kilograms(robot, tree.links, tree.joints)
    except InputError as error:
        raise InputError(f"{path} is not a valid URDF for a robot file: {error}") from error
    return replace(tree, joints=tuple(map(_rounded, tree.joints)))


def _rounded(joint: Joint) -> Joint:
    """Turns cos(pi/2) into a true zero, which the symbolic kinematics then drop."""
    return replace(joint, transform_joint_to_parent=joint.transform_joint_to_parent.round(12))


def _require_servo(joint: Joint) -> None:
    owner, limits = (
        f"joint {joint.name}",
        (joint.lower_rad, joint.upper_rad, joint.speed_rad_s, joint.torque_nm),
    )
    if joint.kind != "revolute":
        raise InputError(f"{owner} is {joint.kind}; joints must be revolute or fixed")
    if joint.mimic:
        raise InputError(f"{owner} mimics {joint.mimic.joint}; each joint must turn by its own servo")
    if not np.isfinite(limits).all() or joint.lower_rad == joint.upper_rad:
        raise InputError(f"{owner} needs a <limit> with lower < upper and a positive effort and velocity")


def depth_first_joints(links: Sequence[str], elements: Iterable[ET.Element]) -> tuple[str, list[str]]:
    """The root link, and the <joint> elements' names with parents first. Two roots or a cycle would crash PyBullet."""
    joints = [(each.get("name", ""), _link_at(each, "parent"), _link_at(each, "child")) for each in elements]
    for problem, names in (
        ("two links are named", links),
        ("two joints are named", [name for name, _, _ in joints]),
        ("two joints lead to link", [child for _, _, child in joints]),
    ):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{problem} {repeated[0]}")
    for name, *ends in joints:
        if missing := set(ends) - set(links):
            raise InputError(f"joint {name} names link {missing.pop()}, which does not exist")
    roots = sorted(set(links) - {child for _, _, child in joints})
    if len(roots) != 1:
        raise InputError(
            f"exactly one link must have no parent, but these have none: {roots}"
            if roots
            else "it has no root link: its joints form a cycle, or it has no links"
        )

    def below(link: str) -> list[str]:
        return [each for name, parent, child in joints if parent == link for each in (name, *below(child))]

    ordered = below(roots[0])
    if cycle := sorted({name for name, _, _ in joints} - set(ordered)):
        raise InputError(f"joints {', '.join(cycle)} form a cycle")
    return roots[0], ordered


def _link_at(joint: ET.Element, end: str) -> str:
    return "" if (element := joint.find(end)) is None else element.get("link", "")


def _keep_the_basics(part: ET.Element) -> None:
    """Strip a link or joint of all but its place, mass and hard limits. Of two elements, the first counts."""
    part[:] = [first for tag in _BASIC_CHILDREN.get(part.tag, ()) if (first := part.find(tag)) is not None]
    if part.tag in _BASIC_ATTRIBUTES:
        part.attrib = {name: text for name, text in part.items() if name in _BASIC_ATTRIBUTES[part.tag]}
    if part.tag == "origin":
        part.attrib = {name: " ".join(text.split()[:3]) for name, text in part.items()}
    if part.tag == "dynamics":
        part.attrib = {name: text for name, text in part.items() if _is_positive(text)}
    for child in part:
        _keep_the_basics(child)


def _is_positive(text: str) -> bool:
    try:
        return 0 < float(text) < math.inf
    except ValueError:
        return False
