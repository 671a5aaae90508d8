"""Reads a maker's URDF or xacro file, with its meshes, into bodies, and notes what in it goes unused."""

import multiprocessing
import xml.etree.ElementTree as ET
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import trimesh

from ..core.arrays import Array
from ..core.errors import InputError, MissingExtraError
from ..core.processes import CONTEXT
from ..robots.urdf.checks import require_kilograms, require_own_servos
from ..robots.urdf.document import MAX_MESH_BYTES, find_mesh, is_xacro, parse_xml, require_urdf
from ..robots.urdf.elements import (
    ATTRIBUTES,
    Geometry,
    Joint,
    numbers,
    read_geometry,
)
from ..robots.urdf.tree import Tree, tree_of
from .bodies import RigidBody, Shape, translation

_XACRO_S = 30
# The children that URDF gives each element. Those of the robot's <sensor> and <material> are only cameras and colours.
_JOINT_DRIVE = ("axis", "limit", "dynamics", "safety_controller", "calibration", "mimic")
_CHILDREN = {
    "robot": ("link", "joint", "material", "transmission", "sensor"),
    "link": ("inertial", "visual", "collision", "material"),
    "inertial": ("origin", "mass", "inertia"),
    "joint": ("origin", "parent", "child", *_JOINT_DRIVE),
} | dict.fromkeys(("visual", "collision"), ("origin", "geometry", "material", "verbose"))


@dataclass(frozen=True)
class Source:
    xml: ET.Element
    tree: Tree
    root: RigidBody  # a body for each link
    load_mesh: Callable[[str], Any]

    def check(self, driven: Collection[str]) -> None:
        """The checks that presume a quadruped, and so wait until its legs are found."""

        def mesh_sides_m(shape: Geometry) -> Array | None:
            mesh = self.load_mesh(shape.file)
            return None if mesh is None else mesh.extents * abs(shape.size)

        require_own_servos(self.xml, driven)
        require_kilograms(self.xml, self.tree.links, self.tree.joints, mesh_sides_m)


def read_source(path: Path) -> Source:
    """Reads a URDF or xacro file into one `RigidBody` for each link."""
    robot = parse_xml(path)
    if is_xacro(robot) or path.suffix == ".xacro":
        robot = _expand_xacro(path)
    require_urdf(robot)
    tree, load = tree_of(robot), cache(lambda name: _load_mesh(path, name))
    joints = {joint.name: joint for joint in tree.joints}
    above = {
        each.child: replace(each, kind=each.kind.replace("continuous", "revolute")) for each in tree.joints
    }
    above[tree.root] = Joint("", "fixed", "", tree.root, np.eye(4), np.zeros(3))
    colours = {each.get("name"): each for each in robot.iter("material") if each.find("color") is not None}
    bodies = {}
    for link, (name, inertial) in zip(robot.findall("link"), tree.links.items(), strict=True):
        collisions, visuals = (
            [shape for each in link.findall(tag) for shape in _shapes(name, each, colours, load)]
            for tag in ("collision", "visual")
        )
        bodies[name] = RigidBody(
            name, above[name], inertial, collisions, visuals, _locked_position(above[name], joints)
        )
    for joint in tree.joints:
        bodies[joint.parent].children.append(bodies[joint.child])
    return Source(robot, tree, bodies[tree.root], load)


def _xacro_text(path: Path) -> tuple[bool, str]:
    xacrodoc: Any = import_module("xacrodoc")
    try:
        return True, xacrodoc.XacroDoc.from_file(path, resolve_packages=False).to_urdf_string()
    except Exception as error:  # a macro may raise anything
        return False, str(error) or type(error).__name__


def _expand_xacro(path: Path) -> ET.Element:
    if not find_spec("xacrodoc"):
        raise MissingExtraError("a xacro file", "xacro")
    with CONTEXT.Pool(1) as pool, TemporaryDirectory() as scratch:  # macros can expand without end
        try:
            worked, text = pool.apply_async(_xacro_text, [path]).get(_XACRO_S)
        except multiprocessing.TimeoutError as error:
            raise InputError(
                f"its macros did not finish expanding within the limit of {_XACRO_S} s"
            ) from error
        if not worked:
            raise InputError(f"xacro cannot expand it: {text}")
        (expanded := Path(scratch, path.name)).write_text(text, "utf-8")
        return parse_xml(expanded)


def _locked_position(joint: Joint, joints: Mapping[str, Joint], *followers: str) -> float:
    if not (mimic := joint.mimic):
        return float(np.clip(0, joint.lower_rad, joint.upper_rad))
    if mimic.joint not in joints or mimic.joint in followers:
        problem = "which in turn follows it" if mimic.joint in joints else "which does not exist"
        raise InputError(f"joint {joint.name} mimics joint {mimic.joint}, {problem}")
    leader = _locked_position(joints[mimic.joint], joints, joint.name, *followers)
    return mimic.multiplier * leader + mimic.offset


def _shapes(link: str, element: ET.Element, colours: dict[str | None, ET.Element], load: Any) -> list[Shape]:
    owner, material = f"link {link}", element.find("material")
    if (geometry := read_geometry(element, owner)) is None:
        return []
    if material is not None and material.find("color") is None:
        material = colours.get(material.get("name"))
    rgba = None if material is None else numbers(material.find("color"), "rgba", 4, owner, (0.8, 0.8, 0.8, 1))
    mesh = load(geometry.file) if geometry.kind == "mesh" else None
    shape = Shape(**vars(geometry), link=link, mesh=mesh, rgba=rgba)
    if shape.kind != "capsule":
        return [shape]
    ends = [
        shape.transform_to_link @ translation(np.array([0, 0, side * shape.size[1] / 2])) for side in (-1, 1)
    ]
    balls = [replace(shape, kind="sphere", transform_to_link=end, size=shape.size[:1]) for end in ends]
    return [replace(shape, kind="cylinder"), *balls] if shape.size[1] else balls[:1]


def _load_mesh(urdf: Path, name: str) -> Any:
    path = find_mesh(urdf, name)
    if path and path.stat().st_size > MAX_MESH_BYTES:
        raise InputError(f"mesh {path} is larger than the limit of {MAX_MESH_BYTES // 2**20} MiB")
    try:
        scene: Any = trimesh.load_scene(path, skip_materials=True)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
    except Exception:  # each of trimesh's readers fails in its own way
        return None
    return mesh if len(mesh.faces) > 1 and np.isfinite(mesh.vertices).all() else None


def note_unused_elements(source: Source, driven: Collection[str], notes: list[str]) -> None:
    """Adds notes on soft limits, gearing, calibration and vendor extensions, so that none is ignored in silence."""
    robot, softened = source.xml, {joint.name for joint in source.tree.joints if joint.has_soft_limits}
    if soft := [name for name in driven if name in softened]:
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
