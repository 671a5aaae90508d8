"""A URDF as the robot files of format 1 read it. What was stored with one must stay the robot that it was."""

import math
import xml.etree.ElementTree as ET

from .urdf_elements import INERTIA_KEYS

_CHILDREN = {
    "link": ("inertial",),
    "inertial": ("origin", "mass", "inertia"),
    "joint": ("parent", "child", "origin", "axis", "limit", "dynamics"),
}
_ATTRIBUTES = {
    "origin": ("xyz", "rpy"),
    "axis": ("xyz",),
    "mass": ("value",),
    "inertia": INERTIA_KEYS,
    "limit": ("lower", "upper", "effort", "velocity"),
    "dynamics": ("damping", "friction"),
}


def keep_the_basics(part: ET.Element) -> None:
    """Strip a link or joint of all but its place, mass and hard limits. Of two elements, the first counts."""
    part[:] = [first for tag in _CHILDREN.get(part.tag, ()) if (first := part.find(tag)) is not None]
    if part.tag in _ATTRIBUTES:
        part.attrib = {name: text for name, text in part.items() if name in _ATTRIBUTES[part.tag]}
    if part.tag == "origin":
        part.attrib = {name: " ".join(text.split()[:3]) for name, text in part.items()}
    if part.tag == "dynamics":
        part.attrib = {name: text for name, text in part.items() if _is_positive(text)}
    for child in part:
        keep_the_basics(child)


def _is_positive(text: str) -> bool:
    try:
        return 0 < float(text) < math.inf
    except ValueError:
        return False
