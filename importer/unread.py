"""Notes on what a maker's file says beside the robot's links and joints, so that nothing is passed over in silence."""

import xml.etree.ElementTree as ET
from collections.abc import Collection

from ..robots.urdf_elements import ATTRIBUTES
from .reading import Source

_PLACED = ("origin", "geometry", "material", "verbose")
# The children that URDF gives each element. Those of the robot's <sensor> and <material> are only cameras and colours.
_CHILDREN = {
    "robot": ("link", "joint", "material", "transmission", "sensor"),
    "link": ("inertial", "visual", "collision", "material"),
    "inertial": ("origin", "mass", "inertia"),
    "visual": _PLACED,
    "collision": _PLACED,
    "joint": (
        "origin",
        "parent",
        "child",
        "axis",
        "limit",
        "dynamics",
        "safety_controller",
        "calibration",
        "mimic",
    ),
}


def note_the_rest(source: Source, driven: Collection[str], notes: list[str]) -> None:
    robot = source.xml
    if soft := [name for name in driven if source.joints[name].has_soft_limits]:
        notes.append(
            "The soft limits of <safety_controller> are these joints' position limits, and the controller's own "
            f"safety layer stands in for its gains: {', '.join(soft)}."
        )
    geared = {
        joint.get("name")
        for transmission in robot.iter("transmission")
        if any(_is_geared(each) for each in transmission.iter())
        for joint in transmission.iter("joint")
    }
    homed = {joint.get("name") for joint in robot.findall("joint[calibration]")}
    for names, element in (
        (geared, "a <transmission> with a reduction or offset"),
        (homed, "a <calibration>"),
    ):
        if listed := [name for name in driven if name in names]:
            notes.append(
                f"These joints have {element}. Targets and limits are the joint's own, so enter it in the "
                f"bundle's calibration.toml unless the firmware applies it: {', '.join(listed)}."
            )
    if extras := _extensions(robot):
        notes.append(f"These are no part of URDF, and were not read: {', '.join(sorted(extras))}.")


def _is_geared(element: ET.Element) -> bool:
    neutral = {"mechanicalReduction": 1, "mechanical_reduction": 1, "offset": 0}.get(element.tag)
    try:
        return neutral is not None and float(element.text or neutral) != neutral
    except ValueError:
        return True


def _extensions(element: ET.Element) -> set[str]:
    if element.tag in ATTRIBUTES:
        return {f"<{element.tag} {name}>" for name in element.attrib if name not in ATTRIBUTES[element.tag]}
    known, found = _CHILDREN.get(element.tag, ()), set()
    for child in element if known else ():
        found |= _extensions(child) if child.tag in known else {f"<{child.tag.rpartition('}')[2]}>"}
    return found
