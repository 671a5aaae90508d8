"""A plain parallel gripper, for an arm whose URDF has none."""

import xml.etree.ElementTree as ET

FINGERS = ["bisam_left_finger_joint", "bisam_right_finger_joint"]
GRASP_LINK = "bisam_grasp"


def fit_gripper(robot: ET.Element, link: str, flange_m: float) -> None:
    """It points along the link's z axis, and opens along its y axis to 8 cm."""
    _add(robot, "bisam_palm", link, (0, 0, flange_m), 0.5, (0.05, 0.12, 0.04), (0, 0, 0.02))
    _add(robot, GRASP_LINK, "bisam_palm", (0, 0, 0.1), 0.001)
    for name, side in zip(FINGERS, (1, -1), strict=True):
        joint = _add(
            robot,
            name.removesuffix("_joint"),
            "bisam_palm",
            (0, 0, 0.04),
            0.1,
            (0.02, 0.01, 0.07),
            (0, side * 0.005, 0.035),
        )
        joint.set("type", "prismatic")
        ET.SubElement(joint, "axis", xyz=f"0 {side} 0")
        ET.SubElement(joint, "limit", lower="0", upper="0.04", effort="20", velocity="0.2")


def _add(
    robot: ET.Element,
    name: str,
    parent: str,
    origin: tuple[float, ...],
    mass_kg: float,
    size: tuple[float, ...] = (),
    centre: tuple[float, ...] = (0, 0, 0),
) -> ET.Element:
    def text(numbers: tuple[float, ...]) -> str:
        return " ".join(map(str, numbers))

    shape = f'<origin xyz="{text(centre)}"/><geometry><box size="{text(size)}"/></geometry>'
    colour = '<material name="bisam_gripper"><color rgba="0.25 0.27 0.3 1"/></material>'
    shapes = f"<visual>{shape}{colour}</visual><collision>{shape}</collision>" if size else ""
    inertia = '<inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/>'
    robot.append(
        ET.fromstring(
            f'<link name="{name}"><inertial><mass value="{mass_kg}"/>{inertia}</inertial>{shapes}</link>'
        )
    )
    joint = ET.SubElement(robot, "joint", name=f"{name}_joint", type="fixed")
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=name)
    ET.SubElement(joint, "origin", xyz=text(origin))
    return joint
