"""An arm: its URDF, and a robot file that says what the URDF does not."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated

from pydantic import Strict

from ...core.errors import InputError
from ...core.files import described_files, read_bytes, write_bytes, write_toml
from ...core.schema import Number, Since, Table, Vector3, setting
from ..robot_file import LENIENT_URDF_MEANING, read_robot_file
from ..urdf.document import MAX_MESH_BYTES, add_box, add_child, add_fixed_link, find_mesh, read_xml
from ..urdf.tree import depth_first_joints

ARM_FILE_VERSION = 2
_SHIPPED = Path(__file__).parents[2] / "urdf" / "arms"
_IN_PYBULLET = "pybullet_data:"
_GRIPPER_RGBA = (0.25, 0.27, 0.3, 1)
_GRIPPER_MOMENT_KG_M2 = 1e-4


class ArmFile(Table):
    urdf: str
    lenient_urdf: bool | None = setting(None, "", LENIENT_URDF_MEANING, since=Since(2, True))
    joints: list[str]
    rest_pose: list[float]
    fingers: list[str] = setting(
        [], "", "two prismatic joints that close at zero; without them, a gripper is fitted"
    )
    tool_link: str
    flange_m: float = setting(0.0, "m", "along tool_link's z axis to where a fitted gripper begins", -1, 1)
    down_rpy: Vector3
    workspace_centre: Annotated[tuple[Number, Number], Strict(False)]


@dataclass(frozen=True)
class ArmModel:
    file: ArmFile
    urdf_path: Path

    def urdf(self) -> ET.Element:
        """Loads the URDF, with its mesh paths made absolute."""
        robot = read_xml(self.urdf_path, strict=not self.file.lenient_urdf)
        for mesh in robot.iter("mesh"):
            if not (found := find_mesh(self.urdf_path, name := mesh.get("filename", ""))):
                raise InputError(f"{self.urdf_path}: mesh {name} does not exist")
            mesh.set("filename", str(found))
        return robot

    def copy_to(self, folder: Path) -> Path:
        """Copy the robot file, URDF and meshes, so that a run outlives them. Returns the new robot file."""
        table = self.file.model_dump(exclude_none=True)
        if self.file.urdf.startswith(_IN_PYBULLET):
            table.pop("lenient_urdf", None)  # these read the same either way, and a sweep compares the copies
        else:
            robot, table["urdf"] = self.urdf(), "arm.urdf"
            for number, mesh in enumerate(robot.iter("mesh")):
                source = Path(mesh.attrib["filename"])
                mesh.set("filename", f"{number}{source.suffix}")
                write_bytes(folder / mesh.attrib["filename"], read_bytes(source, MAX_MESH_BYTES))
            write_bytes(folder / "arm.urdf", ET.tostring(robot))
        write_toml(folder / "robot.toml", table, ARM_FILE_VERSION)
        return folder / "robot.toml"


def shipped_arms() -> dict[str, str]:
    """The name and description of each arm that comes with the package."""
    return described_files(_SHIPPED)


def load_arm(name: str | Path) -> ArmModel:
    """Loads a shipped arm by name, or an arm's robot file by path."""
    path, file = read_robot_file(name, _SHIPPED, ArmFile, ARM_FILE_VERSION)
    folder = path.parent
    if file.urdf.startswith(_IN_PYBULLET) and (data := find_spec("pybullet_data")) and data.origin:
        folder = Path(data.origin).parent
    model = ArmModel(file, (folder / file.urdf.removeprefix(_IN_PYBULLET)).resolve())
    try:
        _check(file, model.urdf())
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return model


def fit_gripper(robot: ET.Element, link: str, flange_m: float) -> tuple[list[str], str]:
    """Adds a parallel gripper to a URDF. Returns its finger joints and the link between the fingers.

    It points along the z axis of `link`, and opens along its y axis to 8 cm.
    """
    add, fingers = partial(add_fixed_link, robot, moment_kg_m2=_GRIPPER_MOMENT_KG_M2), []
    palm, _ = add("bisam_palm", link, (0, 0, flange_m), 0.5)
    add("bisam_grasp", "bisam_palm", (0, 0, 0.1), 0.001)
    boxes = [(palm, (0.05, 0.12, 0.04), (0.0, 0.0, 0.02))]
    for name, side in (("bisam_left_finger", 1), ("bisam_right_finger", -1)):
        finger, joint = add(name, "bisam_palm", (0, 0, 0.04), 0.1)
        joint.set("type", "prismatic")
        add_child(joint, "axis", xyz=(0, side, 0))
        add_child(joint, "limit", lower=0, upper=0.04, effort=20, velocity=0.2)
        boxes.append((finger, (0.02, 0.01, 0.07), (0, side * 0.005, 0.035)))
        fingers.append(joint.attrib["name"])
    for (part, sides_m, centre_m), role in product(boxes, ("visual", "collision")):
        add_box(part, role, sides_m, centre_m, _GRIPPER_RGBA)
    return fingers, "bisam_grasp"


def _check(file: ArmFile, robot: ET.Element) -> None:
    links = [link.get("name", "") for link in robot.findall("link")]
    joints = {joint.get("name", ""): joint for joint in robot.findall("joint")}
    root, _ = depth_first_joints(links, joints.values())
    if file.tool_link not in links or file.tool_link == root:
        raise InputError(
            f"tool_link = {file.tool_link!r} is not a moving link of the URDF; links: {', '.join(links)}"
        )
    if len(file.rest_pose) != len(file.joints) or not file.joints or len(file.fingers) not in (0, 2):
        raise InputError("rest_pose needs one angle for each of joints, and fingers two joints or none")
    movable = [name for name, joint in joints.items() if joint.get("type") != "fixed"]
    if sorted(file.joints + file.fingers) != sorted(movable):
        raise InputError(
            f"joints and fingers must together name each movable joint once: {', '.join(movable)}"
        )
    for name, angle in zip(file.joints + file.fingers, file.rest_pose + [0] * len(file.fingers), strict=True):
        kind = "prismatic" if name in file.fingers else "revolute"
        limit = {key: value for tag in joints[name].findall("limit") for key, value in tag.items()}
        try:
            lower, upper, effort, speed = (
                float(limit[key]) for key in ("lower", "upper", "effort", "velocity")
            )
        except (KeyError, ValueError):
            lower = upper = effort = speed = 0
        if joints[name].get("type") != kind or not (lower < upper and effort > 0 and speed > 0):
            raise InputError(
                f"joint {name} must be {kind}, with a <limit> that has lower < upper and a positive effort and velocity"
            )
        if not lower <= angle <= upper:
            raise InputError(f"joint {name} rests at {angle}, outside its limits of {lower} to {upper}")
