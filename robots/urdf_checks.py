"""What makes a URDF's robot another than the one that we would simulate, though each element is sound."""

import xml.etree.ElementTree as ET
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from .urdf_elements import Geometry, Inertial, JointElement, read_geometry, read_inertial

_MOST_DENSITY_KG_M3 = 20_000  # tungsten's, which no link filled with a motor comes near
_LEAST_SIDE_SHARE = 0.1  # of the robot's size: a link may hold a motor that its shapes leave out
_PLACEHOLDER_SIDE_M = 0.005
_TRANSMITTED = ("joint", "flexJoint", "rollJoint", "gap_joint", "passive_joint")


def require_own_servos(robot: ET.Element, driven: Collection[str]) -> None:
    """The controller gives each driven joint its own target, and the engines simulate an open tree."""
    for transmission in robot.iter("transmission"):
        joints = sorted({each.get("name", "") for each in transmission if each.tag in _TRANSMITTED})
        if len(joints) > 1 and set(joints) & set(driven):
            raise InputError(
                f"transmission {transmission.get('name')} couples the joints {' and '.join(joints)}, and each must "
                "turn by its own servo. If your firmware takes targets for the joints, delete the <transmission>"
            )
    links = {link.get("name") for link in robot.findall("link")} - {"world"}
    for closure in (
        *robot.findall("gazebo/joint"),
        *robot.findall("loop_joint"),
        *robot.findall("constraint"),
    ):
        ends = [end.get("link") or (end.text or "").strip() for end in closure]
        if len(joined := [end for end in ends if end in links]) > 1:
            raise InputError(
                f"<{closure.tag}> {closure.get('name')} closes a chain between the links {' and '.join(joined)}; "
                "a leg must be one open chain"
            )


def require_kilograms(
    links: Sequence[ET.Element],
    joints: Sequence[JointElement],
    mesh_sides_m: Callable[[Geometry], Array | None] = lambda _: None,
) -> None:
    """Refuses links that are heavier than any matter of their size, as they are with a mass in grams."""
    size_m = _size_m(joints)
    masses_kg, too_dense, shapeless = {}, [], set()
    for link in links:
        name = link.attrib["name"]
        masses_kg[name] = (inertial := read_inertial(link)).mass_kg
        shapes = [read_geometry(each, f"link {name}") for each in link if each.tag in ("collision", "visual")]
        boxes = [
            _sides_m(shape) if shape.kind != "mesh" else mesh_sides_m(shape) for shape in shapes if shape
        ]
        boxes = [sides for sides in boxes if sides is not None and sides.max() > _PLACEHOLDER_SIDE_M]
        if not boxes:
            shapeless.add(name)
            boxes.append(_sides_of_inertia_m(inertial))
        mounts = [joint.transform_joint_to_parent[:3, 3] for joint in joints if joint.parent == name]
        boxes.append(np.ptp([np.zeros(3), *mounts], axis=0))
        room_m3 = max(np.maximum(sides, _LEAST_SIDE_SHARE * size_m).prod() for sides in boxes)
        if masses_kg[name] > _MOST_DENSITY_KG_M3 * room_m3:
            too_dense.append(name)
    # A link without a shape may be a point mass, such as a battery.
    others_kg = sum(kg for name, kg in masses_kg.items() if name not in too_dense)
    least_kg = {name: others_kg if name in shapeless else others_kg / 5 for name in too_dense}
    if heavy := [
        f"{name} ({masses_kg[name]:g} kg)" for name in too_dense if masses_kg[name] > least_kg[name]
    ]:
        raise InputError(
            f"link {', '.join(heavy[:6])}{' and others' * (len(heavy) > 6)}: no matter of that size weighs so much, "
            "so the mass looks like grams; a URDF must be in metres and kilograms"
        )


def _size_m(joints: Sequence[JointElement]) -> float:
    """The longest way along its links, not counting the joints that only place the robot in the world."""
    above = {joint.child: joint for joint in joints}
    parents = [joint.parent for joint in joints]

    def reach_m(link: str) -> tuple[float, bool]:
        if (joint := above.get(link)) is None:
            return 0.0, False
        length_m, has_branched = reach_m(joint.parent)
        has_branched = has_branched or parents.count(joint.parent) > 1
        return length_m + has_branched * float(
            np.linalg.norm(joint.transform_joint_to_parent[:3, 3])
        ), has_branched

    return max((reach_m(link)[0] for link in above), default=0.0)


def _sides_of_inertia_m(inertial: Inertial) -> Array:
    """Of the solid box that has this mass and inertia."""
    moments = np.linalg.eigvalsh(inertial.inertia_kg_m2) / (inertial.mass_kg or 1)
    return np.sqrt(np.maximum(0, 6 * (moments.sum() - 2 * moments)))


def _sides_m(shape: Geometry) -> Array:
    if shape.kind == "box":
        return shape.size
    across_m = 2 * shape.size[0]
    return np.array([across_m, across_m, shape.size[1:].sum() + across_m * (shape.kind != "cylinder")])
