"""Writes what an import produces: a tidy URDF that both engines take, and a commented robot file."""

import textwrap
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from scipy.spatial.transform import Rotation

from ..core.arrays import Array
from ..core.files import VERSION_KEY
from ..core.schema import SETTINGS_VERSION
from ..robots.robot_file import RobotFile
from ..robots.urdf.elements import INERTIA_KEYS, Inertial, Joint
from ..tasks.gait.walk_env import WalkTask
from .bodies import RigidBody, Shape, box_around, rpy_of, translation
from .legs import Limb

_FOOT_MASS_SHARE = 1e-3  # of the last link's, so that the engines keep the foot as a link
_GREY, _DARK = np.array([0.78, 0.8, 0.84, 1]), np.array([0.2, 0.22, 0.26, 1])
_ABOUT = {
    "legs": "Left or right, front or hind. Joints and poses run from the body outwards, in radians.\n"
    "Without encoders, lay the robot in its lying_pose before every power-on.",
    "feet": "Each foot is a ball. The radius must equal the URDF's.",
    "servos": "Torque, speed and position limits are in the URDF. The robot's drives must have this stiffness and damping.\n"
    "A table [servos.joints.NAME] gives one joint its own values, which win over these.",
    "imu": "Where the IMU sits, in metres and radians from this link's frame.",
    "sensors": "Standard deviations in each sensor's own SI unit.\n"
    "Delete the table of encoders or foot_force if the robot has none.",
    "speeds": "The forward speed of each gait where command.vx is not given.",
    "defaults": "Any keys of `bisam list crawl`, scaled to this robot. A config or --set overrides them.",
}


def tidy_shapes(root: RigidBody, legs: list[Limb], notes: list[str]) -> None:
    """Drops unreadable meshes, and replaces each collision mesh by the box around it."""
    lasts = {leg.bodies[-1] for leg in legs}
    for role, cost in (("visuals", "only the looks"), ("collisions", "those parts' contact with the ground")):
        if lost := sorted(
            {shape.file for body in root.walk() for shape in getattr(body, role) if shape.is_lost}
        ):
            notes.append(f"Meshes that are missing or unreadable cost {cost}: {', '.join(lost)}.")
    if any(shape.kind == "mesh" for body in set(root.walk()) - lasts for shape in body.collisions):
        notes.append("Each collision mesh is replaced by the box around it.")
    for body in root.walk():
        collisions = [shape for shape in body.collisions if not shape.is_lost]
        visuals = [shape for shape in body.visuals if not shape.is_lost]
        body.visuals = visuals if visuals and len(visuals) == len(body.visuals) else visuals + collisions
        body.collisions = [
            box_around(shape.points()) if shape.kind == "mesh" else shape for shape in collisions
        ]


def add_feet(root: RigidBody, legs: list[Limb], radius_m: float) -> list[str]:
    """Adds a ball as each foot, and returns their links. Each shin becomes a rod, so only the ball touches level ground."""
    taken, names = {name for body in root.walk() for name in (body.name, body.joint.name)}, []
    for leg in legs:
        last, length_m = leg.bodies[-1], float(np.linalg.norm(leg.foot))
        along = leg.foot / length_m
        rod = translation(along * (length_m - 2 * radius_m) / 2)
        rod[:3, :3] = Rotation.align_vectors([along], [(0, 0, 1)])[0].as_matrix()
        last.collisions = [Shape("cylinder", rod, np.array([radius_m / 2, length_m - 2 * radius_m]))]
        last.visuals = last.visuals or last.collisions
        name = leg.toe or f"{last.name}_foot"
        while name in taken or f"{name}_mount" in taken:
            name += "_"
        ball = Shape("sphere", np.eye(4), np.array([radius_m]), rgba=_DARK)
        kg = _FOOT_MASS_SHARE * last.inertial.mass_kg
        mount = last.frames[leg.toe] if leg.toe else translation(leg.foot)
        joint = Joint(f"{name}_mount", "fixed", last.name, name, mount, np.zeros(3))
        inertial = Inertial(kg, np.zeros(3), 0.4 * kg * radius_m**2 * np.eye(3))
        last.inertial = replace(last.inertial, mass_kg=last.inertial.mass_kg - kg)
        last.children.append(RigidBody(name, joint, inertial, [ball], [ball]))
        names.append(name)
    return names


def write_urdf(root: RigidBody, path: Path) -> None:
    """Writes a URDF with one link for each body. Its meshes go beside it, as STL."""
    robot, files = ET.Element("robot", name="imported"), {}
    for body in root.walk():
        link = _add(robot, "link", name=body.name)
        inertial = _add(link, "inertial")
        _add(inertial, "origin", xyz=body.inertial.com_in_link)
        _add(inertial, "mass", value=body.inertial.mass_kg)
        entries = body.inertial.inertia_kg_m2[np.triu_indices(3)]
        _add(inertial, "inertia", **dict(zip(INERTIA_KEYS, entries, strict=True)))
        for role, shapes in (("visual", body.visuals), ("collision", body.collisions)):
            for shape in shapes:
                element = _add(link, role)
                _add_origin(element, shape.transform_to_link)
                if shape.kind == "mesh" and shape.file not in files:
                    files[shape.file] = f"{len(files)}.stl"
                    shape.mesh.export(path.parent / files[shape.file])
                _add_geometry(_add(element, "geometry"), shape, files)
                if role == "visual":
                    rgba = _GREY if shape.rgba is None else shape.rgba
                    _add(_add(element, "material", name=_words(rgba)), "color", rgba=rgba)
        for child in body.children:
            _add_joint(robot, child.joint, body.name, child.name)
    ET.indent(robot)
    ET.ElementTree(robot).write(path, encoding="utf-8", xml_declaration=True)


def _add_joint(robot: ET.Element, joint: Joint, parent: str, child: str) -> None:
    element = _add(robot, "joint", name=joint.name, type=joint.kind)
    _add(element, "parent", link=parent)
    _add(element, "child", link=child)
    _add_origin(element, joint.transform_joint_to_parent)
    if joint.kind == "revolute":
        _add(element, "axis", xyz=joint.axis)
        stops = {"lower": joint.lower_rad, "upper": joint.upper_rad}
        _add(element, "limit", **stops, effort=joint.torque_nm, velocity=joint.speed_rad_s)
        if joint.friction_nm or joint.damping_nm_s_per_rad:
            _add(element, "dynamics", damping=joint.damping_nm_s_per_rad, friction=joint.friction_nm)


def _words(value: Any) -> str:
    if isinstance(value, str):
        return value
    return " ".join(f"{round(number, 15) + 0:.15g}" for number in np.ravel(value).tolist())


def _add(parent: ET.Element, tag: str, **attributes: Any) -> ET.Element:
    return ET.SubElement(parent, tag, {name: _words(value) for name, value in attributes.items()})


def _add_origin(parent: ET.Element, transform: Array) -> None:
    _add(parent, "origin", xyz=transform[:3, 3], rpy=rpy_of(transform))


def _add_geometry(geometry: ET.Element, shape: Shape, files: dict[str, str]) -> None:
    if shape.kind == "mesh":
        _add(geometry, "mesh", filename=files[shape.file], scale=shape.size)
    elif shape.kind == "box":
        _add(geometry, "box", size=shape.size)
    else:
        _add(geometry, shape.kind, **dict(zip(("radius", "length"), shape.size, strict=False)))


def _comment(text: str, first: str = "# ", others: str = "# ") -> str:
    printable = "".join(each if each.isprintable() or each == "\n" else "?" for each in text)
    return "\n".join(
        textwrap.fill(line, 110, initial_indent=first, subsequent_indent=others)
        for line in printable.splitlines()
    )


def _line(name: str, value: Any) -> str:
    items = [
        tomli_w.dumps({"": each}).partition(" = ")[2].strip()
        for each in (value if isinstance(value, list | tuple) else [value])
    ]
    return f"{name} = [{', '.join(items)}]" if isinstance(value, list | tuple) else f"{name} = {items[0]}"


def robot_text(file: RobotFile, source: str, notes: list[str]) -> str:
    """The TOML text of a robot file, with the import's notes and each key's meaning as comments."""
    about = {
        key: (unit, meaning)
        for key, _, unit, meaning in (*file.keys_in_depth(), *WalkTask().keys_in_depth("defaults."))
    }
    lines = [
        _comment(f"Imported from {source}, with these assumptions:"),
        *(_comment(note, "# - ", "#   ") for note in notes),
    ]

    def add(table: dict[str, Any], path: tuple[str, ...]) -> None:
        plain = {name: value for name, value in table.items() if not isinstance(value, dict)}
        header = ".".join(tomli_w.dumps({name: 0}).removesuffix(" = 0\n") for name in path)  # quotes names
        if len(path) == 1:
            lines.extend(["", _comment(_ABOUT[path[0]])])
        if path == ("servos", "joints") and table:
            warning = "These are guesses too, and win over [servos]. Correct or delete them with it."
            lines.extend(["", _comment(warning)])
        if plain and path:
            lines.append("\n" * (not lines[-1].startswith("#")) + f"[{header}]")
        for name, value in plain.items():
            unit, meaning = about.get(".".join((*path, name)), ("", ""))
            explained = meaning and path[:1] != ("sensors",)
            lines.append(
                f"{_line(name, value):36}  # {f'[{unit}] ' * bool(unit)}{meaning}"
                if explained
                else _line(name, value)
            )
        for name in [name for name in table if name not in plain]:
            add(table[name], (*path, name))

    unsaid = {} if file.servos.guessed else {"servos": {"guessed"}}
    add({VERSION_KEY: SETTINGS_VERSION} | file.model_dump(exclude_none=True, exclude=unsaid), ())
    return "\n".join(lines) + "\n"
