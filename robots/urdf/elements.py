"""Reads single URDF elements, up to version 1.2, into joints, inertials and shapes. Errors name the element."""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ..symbolic import constant, evaluate, rotation_from_quaternion, rotation_from_rpy

JOINT_KINDS = ("revolute", "continuous", "fixed", "prismatic", "floating", "planar", "spherical")
AXIAL_KINDS = ("revolute", "continuous", "prismatic")
INERTIA_KEYS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_SIZES = {"box": {"size": 3}, "sphere": {"radius": 1}} | {
    kind: {"radius": 1, "length": 1} for kind in ("cylinder", "capsule")
}
ATTRIBUTES = {
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "axis": ("xyz",),
    "mass": ("value",),
    "inertia": INERTIA_KEYS,
    "limit": ("lower", "upper", "effort", "velocity", "acceleration", "deceleration", "jerk"),
    "safety_controller": ("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"),
    "dynamics": ("damping", "friction"),
    "mesh": ("filename", "scale"),
    "mimic": ("joint", "multiplier", "offset"),
}


@dataclass(frozen=True)
class Mimic:
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Joint:
    """A <joint>. A limit that the file lacks is infinite. A prismatic joint's units are metres and newtons."""

    name: str
    kind: str
    parent: str
    child: str
    transform_joint_to_parent: Array
    axis: Array
    lower_rad: float = -math.inf  # these two are the stricter of <limit> and <safety_controller>
    upper_rad: float = math.inf
    torque_nm: float = math.inf
    speed_rad_s: float = math.inf
    friction_nm: float = 0.0  # these two are its <dynamics>
    damping_nm_s_per_rad: float = 0.0
    has_soft_limits: bool = False
    mimic: Mimic | None = None

    @property
    def is_driven(self) -> bool:
        return self.kind != "fixed"


@dataclass(frozen=True, eq=False)
class Inertial:
    mass_kg: float
    com_in_link: Array
    inertia_kg_m2: Array  # about the COM, along the link's axes


MASSLESS = Inertial(0.0, np.zeros(3), np.zeros((3, 3)))


@dataclass(frozen=True, eq=False)
class Geometry:
    kind: str  # box, sphere, cylinder, capsule or mesh
    transform_to_link: Array
    size: Array  # a box's three sides; a radius; a radius and a length; or a mesh's scale
    file: str = ""


def only_child(parent: ET.Element | None, tag: str, owner: str) -> ET.Element | None:
    """The child with that tag, or None. Two that differ are refused, since readers disagree on which counts."""
    found = [] if parent is None else parent.findall(tag)
    if len({repr([(each.tag, sorted(each.items())) for each in element.iter()]) for element in found}) > 1:
        raise InputError(f"{owner} has two <{tag}> that differ; keep one")
    if found:
        _refuse_misspellings(found[0], owner)
    return found[0] if found else None


def _refuse_misspellings(element: ET.Element, owner: str) -> None:
    """Refuses misspelt attributes. A maker's own are let through, except in an <origin>, where any may move it."""
    known = ATTRIBUTES.get(element.tag, ())
    lacking = [name for name in known if name not in element.attrib]
    for name in (name for name in element.attrib if name not in known and "{" not in name):
        if element.tag == "origin" or get_close_matches(name.lower(), lacking, cutoff=0.65):
            raise InputError(f"{owner}: <{element.tag}> has no attribute {name}, only {', '.join(known)}")


def text_of(element: ET.Element | None, attribute: str, owner: str) -> str:
    """A required attribute. Here and below, `owner` names the link or joint in error messages."""
    if element is None or not element.get(attribute):
        raise InputError(f"{owner} has no {attribute}")
    return element.attrib[attribute]


def numbers(element: ET.Element | None, attribute: str, count: int, owner: str, default: Any = None) -> Array:
    """An attribute that holds `count` numbers. Without a `default`, it is required."""
    if element is None or not element.get(attribute, "").strip():
        if default is None:
            raise InputError(f"{owner} lacks its {attribute}")
        return np.array(default, float).reshape(count)
    text = element.attrib[attribute]
    try:  # Python reads 1_0 as ten, and the engines as one
        values = np.array([float(word) for word in text.replace("_", "?").split()])
    except ValueError:
        values = np.zeros(0)
    may_be_endless = element.tag in ("limit", "safety_controller")
    if len(values) != count or (np.isnan(values) if may_be_endless else ~np.isfinite(values)).any():
        hint = (
            "; it looks like xacro, so import the .xacro file"
            if "$" in text
            else "; use decimal points and spaces" * ("," in text)
        )
        wanted = "a number" if count == 1 else f"{count} numbers"
        raise InputError(f'{owner}: <{element.tag} {attribute}="{text:.60}"> must be {wanted}{hint}')
    return values


def number(element: ET.Element | None, attribute: str, owner: str, default: float) -> float:
    """An optional attribute that holds one number."""
    return numbers(element, attribute, 1, owner, default).item()


def read_origin(parent: ET.Element, owner: str) -> Array:
    """The <origin> inside `parent`, as a 4x4 transform."""
    origin, transform = only_child(parent, "origin", owner), np.eye(4)
    transform[:3, 3] = numbers(origin, "xyz", 3, owner, np.zeros(3))
    if origin is not None and "quat_xyzw" in origin.attrib:
        if "rpy" in origin.attrib:
            raise InputError(f"{owner}: its <origin> has both rpy and quat_xyzw; keep one")
        xyzw = _unit(numbers(origin, "quat_xyzw", 4, owner), f"{owner}: its quat_xyzw")
        transform[:3, :3] = evaluate(rotation_from_quaternion(constant(xyzw)))
    elif (rpy := numbers(origin, "rpy", 3, owner, np.zeros(3))).any():
        transform[:3, :3] = evaluate(rotation_from_rpy(*rpy))
    return transform


def _unit(vector: Array, name: str) -> Array:
    if not 0 < (length := math.hypot(*vector)) < math.inf:
        raise InputError(f"{name} is zero")
    return vector / length


def read_axis(joint: ET.Element, owner: str) -> Array:
    """A joint's axis, as a unit vector in the joint's frame."""
    xyz = numbers(only_child(joint, "axis", owner), "xyz", 3, owner, (1, 0, 0))
    return _unit(xyz, f"{owner}: its <axis>")


def read_inertial(link: ET.Element) -> Inertial:
    """A link's mass, centre of mass and inertia. What the file lacks is zero."""
    owner = f"link {link.get('name')}"
    if (inertial := only_child(link, "inertial", owner)) is None:
        return MASSLESS
    if (mass_kg := number(only_child(inertial, "mass", owner), "value", owner, 0)) < 0:
        raise InputError(f"{owner}: its mass of {mass_kg} is negative")
    entries, origin = only_child(inertial, "inertia", owner), read_origin(inertial, owner)
    inertia = np.array(
        [[number(entries, "i" + "".join(sorted(a + b)), owner, 0) for a in "xyz"] for b in "xyz"]
    )
    return Inertial(mass_kg, origin[:3, 3], origin[:3, :3] @ inertia @ origin[:3, :3].T * (mass_kg > 0))


def read_geometry(element: ET.Element, owner: str) -> Geometry | None:
    """The shape of a <collision> or <visual>. None for a placeholder, which has no shape or no size."""
    geometry = only_child(element, "geometry", owner)
    if geometry is None or not len(geometry):
        return None
    if len(geometry) > 1 and element.tag == "collision":
        raise InputError(f"{owner} has two shapes in one <geometry>; give each its own <collision>")
    _refuse_misspellings(shape := geometry[0], owner)
    if shape.tag == "mesh":
        size = numbers(shape, "scale", 3, owner, (1, 1, 1))  # a negative one mirrors it
    elif shape.tag in _SIZES:
        size = np.concatenate(
            [numbers(shape, name, count, owner) for name, count in _SIZES[shape.tag].items()]
        )
        if size.min() < 0:
            raise InputError(f"{owner}: its <{shape.tag}> has a negative size")
    else:
        raise InputError(f"{owner}: <{shape.tag}> must be a mesh or one of {', '.join(_SIZES)}")
    if not (size[0] if shape.tag == "capsule" else size.all()):
        return None
    return Geometry(shape.tag, read_origin(element, owner), size, shape.get("filename", ""))


def read_joint(joint: ET.Element) -> Joint:
    """A <joint> of any type, with its limits, dynamics and mimic."""
    name, kind = text_of(joint, "name", "a joint"), joint.get("type", "")
    owner = f"joint {name}"
    if kind not in JOINT_KINDS:
        raise InputError(f"{owner}: type {kind!r} must be one of {', '.join(JOINT_KINDS)}")
    parent, child = (
        text_of(only_child(joint, tag, owner), "link", f"<{tag}> of {owner}") for tag in ("parent", "child")
    )
    placed = name, kind, parent, child, read_origin(joint, owner)
    if kind not in AXIAL_KINDS:
        return Joint(*placed, np.zeros(3))
    limit, dynamics, mimic = (only_child(joint, tag, owner) for tag in ("limit", "dynamics", "mimic"))
    for key in ("acceleration", "deceleration", "jerk"):
        if 0 < number(limit, key, owner, 0) < math.inf:
            raise InputError(
                f"{owner}: the controller cannot keep to the {key} in its <limit>; "
                "delete that attribute if the drive can do without"
            )
    friction, damping = (number(dynamics, key, owner, 0) for key in ("friction", "damping"))
    if min(friction, damping) < 0:
        raise InputError(f"{owner}: its <dynamics> has a negative friction or damping")
    hard = _hard_limits(limit, kind, owner)
    soft = _within_soft_limits(hard, only_child(joint, "safety_controller", owner), owner)
    # Exporters write 0 or -1 for what they do not know.
    effort, velocity = (max(0, number(limit, key, owner, 0)) or math.inf for key in ("effort", "velocity"))
    axis, mimicked = read_axis(joint, owner), None if mimic is None else _mimic(mimic, owner)
    return Joint(*placed, axis, *soft, effort, velocity, friction, damping, soft != hard, mimicked)


def _mimic(mimic: ET.Element, owner: str) -> Mimic:
    leader = text_of(mimic, "joint", f"<mimic> of {owner}")
    return Mimic(leader, number(mimic, "multiplier", owner, 1), number(mimic, "offset", owner, 0))


def _hard_limits(limit: ET.Element | None, kind: str, owner: str) -> tuple[float, float]:
    """The position limits in <limit>. A continuous joint's are honoured, though other readers ignore them."""
    lower, upper = (number(limit, key, owner, 0) for key in ("lower", "upper"))
    if lower == upper == 0 or (kind == "continuous" and lower >= upper):
        return -math.inf, math.inf
    if lower > upper:
        raise InputError(f"{owner}: its <limit> has lower = {lower} above upper = {upper}")
    return lower, upper


def _within_soft_limits(
    hard: tuple[float, float], safety: ET.Element | None, owner: str
) -> tuple[float, float]:
    keys = "soft_lower_limit", "soft_upper_limit"
    if not any(number(safety, key, owner, 0) for key in keys):  # 0 and 0 are placeholders
        return hard
    soft = number(safety, keys[0], owner, -math.inf), number(safety, keys[1], owner, math.inf)
    lower, upper = max(hard[0], soft[0]), min(hard[1], soft[1])
    if lower > upper:
        raise InputError(
            f"{owner}: the soft limits of its <safety_controller>, {soft[0]:g} to {soft[1]:g}, "
            f"leave nothing of its <limit> of {hard[0]:g} to {hard[1]:g}"
        )
    return lower, upper
