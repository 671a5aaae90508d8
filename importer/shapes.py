"""A link's shapes and mass, in any frame."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from ..core.arrays import Array


def moved(transform: Array, points: Array) -> Array:
    return points @ transform[:3, :3].T + transform[:3, 3]


def translation(offset: Array) -> Array:
    transform = np.eye(4)
    transform[:3, 3] = offset
    return transform


def rpy_of(transform: Array) -> Array:
    # At a quarter turn of pitch, any of the equal answers will do.
    with warnings.catch_warnings(action="ignore"):
        return Rotation.from_matrix(transform[:3, :3]).as_euler("xyz")


@dataclass(frozen=True, eq=False)
class Shape:
    link: str  # that it was declared in
    kind: str  # box, sphere, cylinder or mesh
    transform: Array
    size: Array  # a box's three sides; a radius; a radius and a length; or a mesh's scale
    file: str = ""
    mesh: Any = None  # None where the file is missing or unreadable
    rgba: Array | None = None

    @property
    def is_lost(self) -> bool:
        return self.kind == "mesh" and self.mesh is None

    def moved(self, transform: Array) -> Self:
        return replace(self, transform=transform @ self.transform)

    def points(self) -> Array:
        """Their hull is the shape's."""
        make: Any = trimesh.creation
        match self.kind:
            case "mesh":
                points = self.mesh.vertices * self.size
            case "box":
                points = make.box(self.size).vertices
            case "sphere":
                points = make.icosphere(2, self.size[0]).vertices
            case _:
                points = make.cylinder(*self.size, sections=16).vertices
        return moved(self.transform, np.asarray(points))


def box_around(link: str, points: Array) -> Shape:
    """Along the points' principal axes, or along the frame's if that is smaller."""
    principal = np.linalg.eigh(np.cov(points.T))[1]
    axes = min(
        (np.eye(3), principal * np.linalg.det(principal)),
        key=lambda axes: np.ptp(points @ axes, axis=0).prod(),
    )
    low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
    transform = translation(axes @ (low + high) / 2)
    transform[:3, :3] = axes
    return Shape(link, "box", transform, np.maximum(high - low, 1e-3))


@dataclass(frozen=True, eq=False)
class Mass:
    kg: float
    centre: Array
    inertia: Array  # about the centre

    @classmethod
    def none(cls) -> Self:
        return cls(0.0, np.zeros(3), np.zeros((3, 3)))

    @classmethod
    def of_box(cls, kg: float, box: Shape) -> "Mass":
        return cls(kg, np.zeros(3), np.diag(kg * (box.size @ box.size - box.size**2) / 12)).moved(
            box.transform
        )

    def moved(self, transform: Array) -> "Mass":
        return Mass(
            self.kg, moved(transform, self.centre), transform[:3, :3] @ self.inertia @ transform[:3, :3].T
        )

    def __add__(self, other: "Mass") -> "Mass":
        if not (kg := self.kg + other.kg):
            return self
        arm = other.centre - self.centre
        apart = self.kg * other.kg / kg * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return Mass(kg, self.centre + arm * other.kg / kg, self.inertia + other.inertia + apart)
