"""The tidy URDF: one link for each rigid body, a ball for each foot, and only shapes that both engines take."""

import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Array
from .bodies import Body, Hinge
from .legs import Limb
from .shapes import Mass, Shape, box_around, rpy_of, translation

_FOOT_MASS_SHARE = 1e-3  # of the last link's, so that the engines keep the foot as a link
_GREY, _DARK = np.array([0.78, 0.8, 0.84, 1]), np.array([0.2, 0.22, 0.26, 1])


def tidy_shapes(root: Body, legs: list[Limb], notes: list[str]) -> None:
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
            box_around(body.name, shape.points()) if shape.kind == "mesh" else shape for shape in collisions
        ]


def add_feet(root: Body, legs: list[Limb], radius_m: float) -> list[str]:
    """Returns their links. The last link of each leg becomes a rod, so that nothing but the ball touches level ground."""
    taken, names = {name for body in root.walk() for name in (body.name, body.hinge.name)}, []
    for leg in legs:
        last, length_m = leg.bodies[-1], float(np.linalg.norm(leg.foot))
        along = leg.foot / length_m
        rod = translation(along * (length_m - 2 * radius_m) / 2)
        rod[:3, :3] = Rotation.align_vectors([along], [(0, 0, 1)])[0].as_matrix()
        last.collisions = [
            Shape(last.name, "cylinder", rod, np.array([radius_m / 2, length_m - 2 * radius_m]))
        ]
        last.visuals = last.visuals or last.collisions
        name = leg.toe or f"{last.name}_foot"
        while name in taken or f"{name}_mount" in taken:
            name += "_"
        ball = Shape(name, "sphere", np.eye(4), np.array([radius_m]), rgba=_DARK)
        kg = _FOOT_MASS_SHARE * last.mass.kg
        hinge = Hinge(
            f"{name}_mount", "fixed", last.frames[leg.toe] if leg.toe else translation(leg.foot), np.zeros(3)
        )
        last.mass = replace(last.mass, kg=last.mass.kg - kg)
        last.children.append(
            Body(name, hinge, Mass(kg, np.zeros(3), 0.4 * kg * radius_m**2 * np.eye(3)), [ball], [ball])
        )
        names.append(name)
    return names


def write_urdf(root: Body, path: Path) -> None:
    """Its meshes go beside it, as STL."""
    robot, files = ET.Element("robot", name="imported"), {}
    for body in root.walk():
        link = _add(robot, "link", name=body.name)
        inertial = _add(link, "inertial")
        _add(inertial, "origin", xyz=body.mass.centre)
        _add(inertial, "mass", value=body.mass.kg)
        _add(
            inertial,
            "inertia",
            **{f"i{'xyz'[a]}{'xyz'[b]}": body.mass.inertia[a, b] for a in range(3) for b in range(a, 3)},
        )
        for role, shapes in (("visual", body.visuals), ("collision", body.collisions)):
            for shape in shapes:
                element = _add(link, role)
                _add_origin(element, shape.transform)
                if shape.kind == "mesh" and shape.file not in files:
                    files[shape.file] = f"{len(files)}.stl"
                    shape.mesh.export(path.parent / files[shape.file])
                _add_geometry(_add(element, "geometry"), shape, files)
                if role == "visual":
                    rgba = _GREY if shape.rgba is None else shape.rgba
                    _add(_add(element, "material", name=_words(rgba)), "color", rgba=rgba)
        for child in body.children:
            hinge = child.hinge
            joint = _add(robot, "joint", name=hinge.name, type=hinge.kind)
            _add(joint, "parent", link=body.name)
            _add(joint, "child", link=child.name)
            _add_origin(joint, hinge.origin)
            if hinge.kind == "revolute":
                _add(joint, "axis", xyz=hinge.axis)
                _add(
                    joint,
                    "limit",
                    lower=hinge.lower,
                    upper=hinge.upper,
                    effort=hinge.torque_nm,
                    velocity=hinge.speed_rad_s,
                )
                if hinge.friction_nm or hinge.damping_nm_s_per_rad:
                    _add(joint, "dynamics", damping=hinge.damping_nm_s_per_rad, friction=hinge.friction_nm)
    ET.indent(robot)
    ET.ElementTree(robot).write(path, encoding="utf-8", xml_declaration=True)


def _words(value: Any) -> str:
    return (
        value
        if isinstance(value, str)
        else " ".join(f"{round(number, 15) + 0:.15g}" for number in np.ravel(value).tolist())
    )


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
        _add(
            geometry,
            shape.kind,
            **dict(zip(("radius", "length"), shape.size, strict=False)),
        )
