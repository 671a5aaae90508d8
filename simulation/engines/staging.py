"""The URDF as an engine should load it: masses scaled, payload attached, mesh paths absolute."""

import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager

from ...robots.model import RobotModel
from ...robots.urdf_xml import as_file, read_xml
from ..world import PayloadConfig, WorldConfig

PAYLOAD_LINK = "bisam_payload"
_PAYLOAD_DENSITY_KG_M3 = 3000


@contextmanager
def staged_urdf(model: RobotModel, world: WorldConfig, with_looks: bool = False) -> Iterator[str]:
    robot = read_xml(model.urdf_path, strict=not model.file.lenient_urdf)
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(model.urdf_path.parent / mesh.attrib["filename"]))
    for part in (*robot.iterfind("link/inertial/mass"), *robot.iterfind("link/inertial/inertia")):
        part.attrib = {name: repr(float(value) * world.physics.mass_scale) for name, value in part.items()}
    if world.payload.mass > 0:
        _attach(robot, model.tree.root, world.payload)
    for link in () if with_looks else robot.iter("link"):  # their meshes are slow to load
        link[:] = [part for part in link if part.tag != "visual"]
    for link in robot.iterfind("link"):  # only PyBullet would take its friction from these
        link[:] = [part for part in link if part.tag != "contact"]
    for joint in robot.iterfind("joint"):  # the actuator model applies these
        joint[:] = [part for part in joint if part.tag != "dynamics"]
    with as_file(robot) as path:
        yield path


def _attach(robot: ET.Element, root: str, payload: PayloadConfig) -> None:
    side_m = (payload.mass / _PAYLOAD_DENSITY_KG_M3) ** (1 / 3)
    inertia = max(payload.mass * side_m**2 / 6, 1e-9)
    link = f"""<link name="{PAYLOAD_LINK}">
        <inertial>
          <mass value="{payload.mass}"/>
          <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>
        </inertial>
        <visual>
          <geometry><box size="{side_m} {side_m} {side_m}"/></geometry>
          <material name="{PAYLOAD_LINK}"><color rgba="0.2 0.4 0.8 1"/></material>
        </visual>
      </link>"""
    robot.append(ET.fromstring(link))
    joint = ET.SubElement(robot, "joint", name=f"{PAYLOAD_LINK}_mount", type="fixed")
    ET.SubElement(joint, "parent", link=root)
    ET.SubElement(joint, "child", link=PAYLOAD_LINK)
    ET.SubElement(joint, "origin", xyz=" ".join(map(str, payload.position)))
