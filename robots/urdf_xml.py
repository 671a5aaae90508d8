"""What every reader of a URDF must check before PyBullet sees it, since two roots or a cycle crash it."""

import os
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.files import MAX_TEXT_BYTES, described_files, read_bytes
from .urdf_elements import INERTIA_KEYS, number, numbers, only_child, read_axis, read_joint, read_origin

MAX_LINKS = 256
MAX_MESH_BYTES = 256 * 2**20
_VERSIONS = ("1.0", "1.1", "1.2")


def read_xml(path: Path, strict: bool = True) -> ET.Element:
    """A URDF in the plain form of version 1.0, which every engine reads as we do. Unless `strict`, as it stands."""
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
    return any("xacro" in element.tag for element in robot.iter())


def require_urdf(robot: ET.Element) -> None:
    if robot.tag != "robot":
        raise InputError(f"its top element is <{robot.tag}>, and a URDF's is <robot>")
    if is_xacro(robot):
        raise InputError("it holds xacro macros, which only `bisam import` expands")
    if (version := robot.get("version", "1.0").strip()) not in _VERSIONS:
        raise InputError(
            f'<robot version="{version:.20}">: the URDF version must be one of {", ".join(_VERSIONS)}'
        )


def _spell_out(robot: ET.Element) -> None:
    """The engines know no quaternions, and each has defaults and extensions of its own."""
    robot[:] = [each for each in robot if each.tag != "mujoco"]
    for part in (*robot.findall("link"), *robot.findall("joint")):
        owner = f"{part.tag} {part.get('name')}"
        for placed in (part, *part):
            if (origin := only_child(placed, "origin", owner)) is None:
                continue
            transform = read_origin(placed, owner)
            rpy = (
                _rpy(transform)
                if "quat_xyzw" in origin.attrib
                else numbers(origin, "rpy", 3, owner, (0, 0, 0))
            )
            _replace(placed, "origin", xyz=transform[:3, 3], rpy=rpy)
        if part.get("type") in ("revolute", "continuous", "prismatic"):
            _replace(part, "axis", xyz=read_axis(part, owner))
        if part.get("type") == "revolute" and (limit := only_child(part, "limit", owner)) is not None:
            ends = [number(limit, key, owner, 0) for key in ("lower", "upper")]
            if not (
                any(ends) and np.isfinite(ends).all()
            ):  # without hard stops, the soft limits are all there is
                ends = [(joint := read_joint(part)).lower, joint.upper]
            if np.isfinite(ends).all():
                limit.attrib |= {"lower": repr(ends[0]), "upper": repr(ends[1])}
        for inertial in part.findall("inertial"):
            if (entries := only_child(inertial, "inertia", owner)) is not None:
                _replace(
                    inertial, "inertia", **{key: numbers(entries, key, 1, owner, 0) for key in INERTIA_KEYS}
                )


def _replace(parent: ET.Element, tag: str, **attributes: Array) -> None:
    parent[:] = [each for each in parent if each.tag != tag]
    ET.SubElement(
        parent, tag, {name: " ".join(map(repr, values.tolist())) for name, values in attributes.items()}
    )


def _rpy(transform: Array) -> Array:
    # Roll comes last, from what the yaw leaves, so that it is right at a quarter turn of pitch too.
    yaw = np.arctan2(transform[1, 0], transform[0, 0])
    forward, left = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]]) @ transform[:2, :3]
    return np.array([np.arctan2(-left[2], left[1]), np.arctan2(-transform[2, 0], forward[0]), yaw])


def parse_xml(path: Path) -> ET.Element:
    """As it stands in the file, but for a default namespace."""
    try:
        robot = ET.fromstring(read_bytes(path))
    except (ET.ParseError, LookupError, ValueError) as error:  # the last two for its declared encoding
        if "amplification" in str(error):  # expat's own guard, which acts from 8 MiB on
            raise InputError(
                f"{path}: its entities expand past the limit of {2 * MAX_TEXT_BYTES // 2**20} MiB"
            ) from error
        raise InputError(f"{path} is not well-formed XML: {error}") from error
    if (
        sum(
            len(each.tag) + len(each.text or "") + len(each.tail or "") + sum(map(len, each.attrib.values()))
            for each in robot.iter()
        )
        > 2 * MAX_TEXT_BYTES
    ):
        raise InputError(f"{path}: its entities expand past the limit of {2 * MAX_TEXT_BYTES // 2**20} MiB")
    namespace = robot.tag.removesuffix(robot.tag.rpartition("}")[2])
    for each in robot.iter():
        each.tag = each.tag.removeprefix(namespace)
    if len(links := robot.findall("link")) > MAX_LINKS:
        raise InputError(f"{path} has {len(links)} links; the limit is {MAX_LINKS}")
    return robot


def find_robot_file(name: str | Path, shipped: Path) -> Path:
    path = shipped / f"{name}.toml" if name in described_files(shipped) else Path(name)
    if path.suffix.lower() == ".toml" and not path.exists():
        raise InputError(f"the robot file {path} does not exist")
    if not path.is_file():
        raise InputError(
            f"robot = {name}: must be a robot file (.toml) or one of: {', '.join(described_files(shipped))}"
        )
    return path


def find_mesh(urdf: Path, name: str) -> Path | None:
    """From the URDF's folder or one above it. A package's folder may have any name, and lie beside those too."""
    scheme, _, rest = unquote(name).replace("\\", "/").rpartition("://")
    endings = [rest, rest.partition("/")[2]] if scheme in ("package", "model") else [rest]
    places = (folder / ending for folder in urdf.resolve().parents for ending in endings)
    return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113 (it never raises)


@contextmanager
def as_file(robot: ET.Element) -> Iterator[str]:
    ET.indent(robot)  # PyBullet cannot parse very long lines
    with TemporaryDirectory() as folder:
        path = Path(folder, "robot.urdf")
        ET.ElementTree(robot).write(path, encoding="utf-8")
        yield str(path)


def depth_first_joints(links: Sequence[str], joints: Sequence[Sequence[str]]) -> tuple[str, list[str]]:
    """The root link, and the joints with each parent before its children. A joint is (name, parent, child)."""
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
