"""A URDF or xacro file as people publish it. Each fault is named with its element."""

import multiprocessing
import xml.etree.ElementTree as ET
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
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
from ..robots.urdf_checks import require_kilograms, require_own_servos
from ..robots.urdf_elements import (
    Geometry,
    JointElement,
    numbers,
    read_geometry,
    read_inertial,
    read_joint,
    text_of,
)
from ..robots.urdf_xml import MAX_MESH_BYTES, depth_first_joints, find_mesh, is_xacro, parse_xml, require_urdf
from .bodies import Body, Hinge
from .shapes import Mass, Shape, translation

_XACRO_S = 30


@dataclass(frozen=True)
class Source:
    xml: ET.Element
    joints: dict[str, JointElement]
    root: Body  # a body for each link
    load_mesh: Callable[[str], Any]

    def check(self, driven: Collection[str]) -> None:
        """The checks that presume a quadruped, and so wait until its legs are found."""

        def mesh_sides_m(shape: Geometry) -> Array | None:
            mesh = self.load_mesh(shape.file)
            return None if mesh is None else mesh.extents * abs(shape.size)

        require_own_servos(self.xml, driven)
        require_kilograms(self.xml.findall("link"), list(self.joints.values()), mesh_sides_m)


def read_source(path: Path) -> Source:
    robot = parse_xml(path)
    if is_xacro(robot) or path.suffix == ".xacro":
        robot = _expand_xacro(path)
    require_urdf(robot)
    links, elements = robot.findall("link"), [read_joint(joint) for joint in robot.findall("joint")]
    root, _ = depth_first_joints(
        [text_of(link, "name", "a link") for link in links],
        [(joint.name, joint.parent, joint.child) for joint in elements],
    )
    joints = {joint.name: joint for joint in elements}
    hinges = {joint.child: _hinge(joint, joints) for joint in elements}
    hinges[root] = Hinge("", "fixed", np.eye(4), np.zeros(3))
    colours = {each.get("name"): each for each in robot.iter("material") if each.find("color") is not None}
    load = cache(lambda name: _load_mesh(path, name))
    bodies = {link.attrib["name"]: _body(link, hinges[link.attrib["name"]], colours, load) for link in links}
    for joint in elements:
        bodies[joint.parent].children.append(bodies[joint.child])
    return Source(robot, joints, bodies[root], load)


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


def _body(link: ET.Element, hinge: Hinge, colours: dict[str | None, ET.Element], load: Any) -> Body:
    name, inertial = link.attrib["name"], read_inertial(link)
    collisions, visuals = (
        [shape for each in link.findall(tag) for shape in _shapes(name, each, colours, load)]
        for tag in ("collision", "visual")
    )
    mass = Mass(inertial.mass_kg, inertial.com_in_link, inertial.inertia_kg_m2)
    return Body(name, hinge, mass, collisions, visuals)


def _hinge(joint: JointElement, joints: Mapping[str, JointElement]) -> Hinge:
    return Hinge(
        joint.name,
        joint.kind.replace("continuous", "revolute"),
        joint.transform_joint_to_parent,
        joint.axis,
        joint.lower,
        joint.upper,
        joint.effort,
        joint.velocity,
        joint.mimic.joint if joint.mimic else "",
        joint.friction,
        joint.damping,
        _locked_position(joint, joints),
    )


def _locked_position(joint: JointElement, joints: Mapping[str, JointElement], *followers: str) -> float:
    if not (mimic := joint.mimic):
        return float(np.clip(0, joint.lower, joint.upper))
    if mimic.joint not in joints or mimic.joint in followers:
        problem = "which in turn follows it" if mimic.joint in joints else "which does not exist"
        raise InputError(f"joint {joint.name} mimics joint {mimic.joint}, {problem}")
    return (
        mimic.multiplier * _locked_position(joints[mimic.joint], joints, joint.name, *followers)
        + mimic.offset
    )


def _shapes(link: str, element: ET.Element, colours: dict[str | None, ET.Element], load: Any) -> list[Shape]:
    owner, material = f"link {link}", element.find("material")
    if (geometry := read_geometry(element, owner)) is None:
        return []
    if material is not None and material.find("color") is None:
        material = colours.get(material.get("name"))
    rgba = None if material is None else numbers(material.find("color"), "rgba", 4, owner, (0.8, 0.8, 0.8, 1))
    transform, size = geometry.transform_shape_to_link, geometry.size
    if geometry.kind != "capsule":
        mesh = load(geometry.file) if geometry.kind == "mesh" else None
        return [Shape(link, geometry.kind, transform, size, geometry.file, mesh, rgba)]
    ends = [transform @ translation(np.array([0, 0, side * size[1] / 2])) for side in (-1, 1)]
    balls = [Shape(link, "sphere", end, size[:1], rgba=rgba) for end in ends]
    return [Shape(link, "cylinder", transform, size, rgba=rgba), *balls] if size[1] else balls[:1]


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
