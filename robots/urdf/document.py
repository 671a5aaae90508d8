"""A URDF as an XML document: loading it within size limits, finding its meshes, and editing it for an engine."""

import os
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.files import MAX_TEXT_BYTES, read_bytes
from ..rotations import rpy_from_rotation
from . import elements
from .elements import number, numbers, only_child

MAX_LINKS = 256
MAX_MESH_BYTES = 256 * 2**20
_VERSIONS = ("1.0", "1.1", "1.2")


def read_xml(path: Path, strict: bool = True) -> ET.Element:
    """Loads a URDF in the plain form of version 1.0, which every engine reads as we do. Unless `strict`, as it stands."""
    robot = parse_xml(path)
    if not strict:
        return robot
    try:
        require_urdf(robot)
        _spell_out(robot)
    except InputError as error:
        raise InputError(f"{path} is not a valid URDF: {error}") from error
    return robot


def is_xacro(robot: ET.Element) -> bool:
    """Whether the document holds xacro macros."""
    return any("xacro" in element.tag for element in robot.iter())


def require_urdf(robot: ET.Element) -> None:
    """Refuses XML that is not a plain URDF of a version that we know."""
    if robot.tag != "robot":
        raise InputError(f"its top element is <{robot.tag}>, and a URDF's is <robot>")
    if is_xacro(robot):
        raise InputError("it holds xacro macros, which only `bisam import` expands")
    if (version := robot.get("version", "1.0").strip()) not in _VERSIONS:
        raise InputError(
            f'<robot version="{version:.20}">: the URDF version must be one of {", ".join(_VERSIONS)}'
        )


def _spell_out(robot: ET.Element) -> None:
    """Writes out every default, and turns quaternions into angles: each engine would read those its own way."""
    remove_children(robot, "mujoco")
    for part in (*robot.findall("link"), *robot.findall("joint")):
        owner = f"{part.tag} {part.get('name')}"
        for placed in (part, *part):
            if (origin := only_child(placed, "origin", owner)) is None:
                continue
            transform, rpy = elements.read_origin(placed, owner), numbers(origin, "rpy", 3, owner, (0, 0, 0))
            if "quat_xyzw" in origin.attrib:
                rpy = rpy_from_rotation(transform)
            _replace(placed, "origin", xyz=transform[:3, 3], rpy=rpy)
        if part.get("type") in elements.AXIAL_KINDS:
            _replace(part, "axis", xyz=elements.read_axis(part, owner))
        if part.get("type") == "revolute" and (limit := only_child(part, "limit", owner)) is not None:
            ends = [number(limit, key, owner, 0) for key in ("lower", "upper")]
            if not (any(ends) and np.isfinite(ends).all()):  # no hard stops, so the soft limits stand in
                ends = [(joint := elements.read_joint(part)).lower_rad, joint.upper_rad]
            if np.isfinite(ends).all():
                limit.attrib |= {"lower": repr(ends[0]), "upper": repr(ends[1])}
        for inertial in part.findall("inertial"):
            if (inertia := only_child(inertial, "inertia", owner)) is not None:
                entries = {key: number(inertia, key, owner, 0) for key in elements.INERTIA_KEYS}
                _replace(inertial, "inertia", **entries)


def _replace(parent: ET.Element, tag: str, **attributes: ArrayLike) -> None:
    remove_children(parent, tag)
    add_child(parent, tag, **attributes)


def parse_xml(path: Path) -> ET.Element:
    """The XML as it stands in the file, but for a default namespace. Files past the size limits are refused."""
    too_large = f"{path}: its entities expand past the limit of {2 * MAX_TEXT_BYTES // 2**20} MiB"
    try:
        robot = ET.fromstring(read_bytes(path))
    except (ET.ParseError, LookupError, ValueError) as error:  # the last two for its declared encoding
        if "amplification" in str(error):  # expat's own guard, which acts from 8 MiB on
            raise InputError(too_large) from error
        raise InputError(f"{path} is not well-formed XML: {error}") from error
    texts = (
        text for each in robot.iter() for text in (each.tag, each.text, each.tail, *each.attrib.values())
    )
    if sum(len(text or "") for text in texts) > 2 * MAX_TEXT_BYTES:
        raise InputError(too_large)
    namespace = robot.tag.removesuffix(robot.tag.rpartition("}")[2])
    for each in robot.iter():
        each.tag = each.tag.removeprefix(namespace)
    if len(links := robot.findall("link")) > MAX_LINKS:
        raise InputError(f"{path} has {len(links)} links; the limit is {MAX_LINKS}")
    return robot


def find_mesh(urdf: Path, name: str) -> Path | None:
    """Looks for a mesh file from the URDF's folder and each one above it. A package's folder may have any name."""
    scheme, _, rest = unquote(name).replace("\\", "/").rpartition("://")
    endings = [rest, rest.partition("/")[2]] if scheme in ("package", "model") else [rest]
    places = (folder / ending for folder in urdf.resolve().parents for ending in endings)
    return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113 (it never raises)


def add_child(parent: ET.Element, tag: str, **attributes: ArrayLike) -> ET.Element:
    """Appends an element. Each attribute is a text, a number or several numbers."""
    texts = {name: " ".join(map(str, np.ravel(value).tolist())) for name, value in attributes.items()}
    return ET.SubElement(parent, tag, texts)


def remove_children(parent: ET.Element, *tags: str) -> None:
    """Deletes the children that have one of those tags."""
    parent[:] = [each for each in parent if each.tag not in tags]


def add_fixed_link(
    robot: ET.Element, name: str, parent: str, position_m: ArrayLike, mass_kg: float, moment_kg_m2: float
) -> tuple[ET.Element, ET.Element]:
    """Adds a link without a shape, with that moment of inertia about every axis. Returns it and its joint."""
    link = add_child(robot, "link", name=name)
    inertial = add_child(link, "inertial")
    add_child(inertial, "mass", value=mass_kg)
    add_child(inertial, "inertia", ixx=moment_kg_m2, iyy=moment_kg_m2, izz=moment_kg_m2, ixy=0, ixz=0, iyz=0)
    joint = add_child(robot, "joint", name=f"{name}_joint", type="fixed")
    add_child(joint, "parent", link=parent)
    add_child(joint, "child", link=name)
    add_child(joint, "origin", xyz=position_m)
    return link, joint


def add_box(link: ET.Element, role: str, sides_m: ArrayLike, centre_m: ArrayLike, rgba: ArrayLike) -> None:
    """Adds a box to a link, with the `role` "visual" or "collision"."""
    element = add_child(link, role)
    add_child(element, "origin", xyz=centre_m)
    add_child(add_child(element, "geometry"), "box", size=sides_m)
    if role == "visual":
        add_child(add_child(element, "material", name=link.attrib["name"]), "color", rgba=rgba)


@contextmanager
def as_file(robot: ET.Element) -> Iterator[str]:
    """Writes the document to a temporary file, for an engine to load, and yields its path."""
    ET.indent(robot)  # PyBullet cannot parse very long lines
    with TemporaryDirectory() as folder:
        path = Path(folder, "robot.urdf")
        ET.ElementTree(robot).write(path, encoding="utf-8")
        yield str(path)
