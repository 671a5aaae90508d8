"""What every reader of a URDF must check before PyBullet sees it, since two roots or a cycle crash it."""

import os
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from ..core.errors import InputError
from ..core.files import MAX_TEXT_BYTES, described_files, read_bytes

MAX_LINKS = 256
MAX_MESH_BYTES = 256 * 2**20


def read_xml(path: Path) -> ET.Element:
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
