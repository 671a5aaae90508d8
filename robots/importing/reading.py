"""A URDF or xacro file as people publish it. Each fault is named with its element."""

import multiprocessing
import xml.etree.ElementTree as ET
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from ...core.arrays import Array
from ...core.errors import InputError, MissingExtraError
from ...core.processes import CONTEXT
from ..urdf_xml import MAX_MESH_BYTES, depth_first_joints, find_mesh, read_xml
from .bodies import Body, Hinge
from .shapes import Mass, Shape, translation

_XACRO_S = 30
_SIZES = {"box": {"size": 3}, "sphere": {"radius": 1}} | {
    kind: {"radius": 1, "length": 1} for kind in ("cylinder", "capsule")
}
_JOINT_KINDS = ("revolute", "continuous", "fixed", "prismatic", "floating", "planar", "spherical")


def read_bodies(path: Path) -> Body:
    """A body for each link."""
    robot = read_xml(path)
    if any("xacro" in element.tag for element in robot.iter()) or path.suffix == ".xacro":
        robot = _expand_xacro(path)
    if robot.tag != "robot":
        raise InputError(f"its top element is <{robot.tag}>, and a URDF's is <robot>")
    links, joints = robot.findall("link"), robot.findall("joint")
    ends = [
        (
            _text(joint, "name", "a joint"),
            *(
                _text(joint.find(tag), "link", f"<{tag}> of joint {joint.get('name')}")
                for tag in ("parent", "child")
            ),
        )
        for joint in joints
    ]
    root, _ = depth_first_joints([_text(link, "name", "a link") for link in links], ends)
    hinges = {child: _hinge(joint) for joint, (_, _, child) in zip(joints, ends, strict=True)}
    hinges[root] = Hinge("", "fixed", np.eye(4), np.zeros(3))
    colours = {each.get("name"): each for each in robot.iter("material") if each.find("color") is not None}
    load = cache(lambda name: _load_mesh(path, name))
    bodies = {}
    for link in links:
        name = link.attrib["name"]
        shapes = (
            [_shape(name, each, colours, load) for each in link.findall(tag)]
            for tag in ("collision", "visual")
        )
        collisions, visuals = ([shape for shape in each if shape] for each in shapes)
        bodies[name] = Body(name, hinges[name], _mass(link), collisions, visuals)
    for _, parent, child in ends:
        bodies[parent].children.append(bodies[child])
    return bodies[root]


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
        return read_xml(expanded)


def _text(element: ET.Element | None, attribute: str, owner: str) -> str:
    if element is None or not element.get(attribute):
        raise InputError(f"{owner} has no {attribute}")
    return element.attrib[attribute]


def _numbers(
    element: ET.Element | None, attribute: str, count: int, owner: str, default: Any = None
) -> Array:
    if element is None or not element.get(attribute, "").strip():
        if default is None:
            raise InputError(f"{owner} lacks its {attribute}")
        return np.array(default, float).reshape(count)
    text = element.attrib[attribute]
    try:
        numbers = np.array([float(word) for word in text.split()])
    except ValueError:
        numbers = np.zeros(0)
    if len(numbers) != count or not np.isfinite(numbers).all():
        hint = (
            "; it looks like xacro, so import the .xacro file"
            if "$" in text
            else "; use decimal points and spaces" * ("," in text)
        )
        wanted = "a number" if count == 1 else f"{count} numbers"
        raise InputError(f'{owner}: <{element.tag} {attribute}="{text:.60}"> must be {wanted}{hint}')
    return numbers


def _origin(parent: ET.Element, owner: str) -> Array:
    xyz, rpy = (_numbers(parent.find("origin"), name, 3, owner, np.zeros(3)) for name in ("xyz", "rpy"))
    transform = translation(xyz)
    transform[:3, :3] = Rotation.from_euler("xyz", rpy).as_matrix()
    return transform


def _mass(link: ET.Element) -> Mass:
    inertial, owner = link.find("inertial"), f"link {link.get('name')}"
    if inertial is None:
        return Mass.none()
    kg = _numbers(inertial.find("mass"), "value", 1, owner, 0).item()
    if kg < 0:
        raise InputError(f"{owner}: its mass of {kg} is negative")
    entries = [
        _numbers(inertial.find("inertia"), "i" + "".join(sorted(a + b)), 1, owner, 0)
        for a in "xyz"
        for b in "xyz"
    ]
    return Mass(kg, np.zeros(3), np.reshape(entries, (3, 3)) * (kg > 0)).moved(_origin(inertial, owner))


def _hinge(joint: ET.Element) -> Hinge:
    name, kind, limit = joint.attrib["name"], joint.get("type"), joint.find("limit")
    owner = f"joint {name}"
    if kind not in _JOINT_KINDS:
        raise InputError(f"{owner}: type {kind!r} must be one of {', '.join(_JOINT_KINDS)}")
    hinge = Hinge(
        name,
        kind.replace("continuous", "revolute"),
        _origin(joint, owner),
        np.zeros(3),
        mimics=joint.find("mimic") is not None,
    )
    if hinge.kind not in ("revolute", "prismatic"):
        return hinge
    axis = _numbers(joint.find("axis"), "xyz", 3, owner, (1, 0, 0))
    lower, upper, effort, speed = (
        _numbers(limit, key, 1, owner, 0).item() for key in ("lower", "upper", "effort", "velocity")
    )
    if not axis.any():
        raise InputError(f"{owner}: its <axis> is zero")
    if lower > upper and kind != "continuous":
        raise InputError(f"{owner}: its <limit> has lower = {lower} above upper = {upper}")
    hinge.axis = axis / np.linalg.norm(axis)
    # Exporters write zeros for what they do not know. Limits on a continuous joint are meant, though others ignore them.
    if lower < upper:
        hinge.lower, hinge.upper = lower, upper
    hinge.torque_nm, hinge.speed_rad_s = (value if value > 0 else np.inf for value in (effort, speed))
    hinge.friction_nm, hinge.damping_nm_s_per_rad = (
        _numbers(joint.find("dynamics"), key, 1, owner, 0).item() for key in ("friction", "damping")
    )
    if min(hinge.friction_nm, hinge.damping_nm_s_per_rad) < 0:
        raise InputError(f"{owner}: its <dynamics> has a negative friction or damping")
    return hinge


def _shape(link: str, element: ET.Element, colours: dict[str | None, ET.Element], load: Any) -> Shape | None:
    owner, geometry, material = f"link {link}", element.find("geometry/*"), element.find("material")
    if geometry is None:
        return None
    if material is not None and material.find("color") is None:
        material = colours.get(material.get("name"))
    rgba = (
        None if material is None else _numbers(material.find("color"), "rgba", 4, owner, (0.8, 0.8, 0.8, 1))
    )
    if geometry.tag == "mesh":
        file = geometry.get("filename", "")
        return Shape(
            link,
            "mesh",
            _origin(element, owner),
            _numbers(geometry, "scale", 3, owner, (1, 1, 1)),
            file,
            load(file),
            rgba,
        )
    if geometry.tag not in _SIZES:
        raise InputError(f"{owner}: <{geometry.tag}> must be a mesh or one of {', '.join(_SIZES)}")
    size = np.concatenate(
        [_numbers(geometry, name, count, owner) for name, count in _SIZES[geometry.tag].items()]
    )
    return Shape(link, geometry.tag, _origin(element, owner), size, rgba=rgba) if size.min() > 0 else None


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
