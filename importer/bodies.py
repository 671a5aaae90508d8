"""A robot as a tree of rigid bodies, which importing merges and mends in place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Array
from .shapes import Mass, Shape, box_around

_DENSITY_KG_M3 = 500  # of the box around a part, which is partly air
_LEAST_MASS_SHARE = 0.002
_BARE_SIDE_SHARE = 0.05  # of the robot's size, for a body without a shape


@dataclass(eq=False)
class Hinge:
    """The joint above a body, of any type. A limit that the file lacks is infinite."""

    name: str
    kind: str
    origin: Array  # in the parent's frame
    axis: Array
    lower: float = -np.inf
    upper: float = np.inf
    torque_nm: float = np.inf
    speed_rad_s: float = np.inf
    mimics: str = ""  # the joint that it follows
    friction_nm: float = 0.0
    damping_nm_s_per_rad: float = 0.0
    locked_at: float = 0.0  # if it is not driven: nearest to zero, or where the joint that it follows puts it

    @property
    def is_bounded(self) -> bool:
        """A whole turn or more is no limit for a leg."""
        return self.upper - self.lower < 2 * np.pi - 0.01

    @property
    def home(self) -> float:
        """Zero, unless that is near an end, as it is for a servo that counts from 0 to 180 degrees."""
        return (
            self.neutral if self.is_bounded and abs(self.neutral) > 0.3 * (self.upper - self.lower) else 0.0
        )

    @property
    def neutral(self) -> float:
        return (self.lower + self.upper) / 2 if self.is_bounded else float(np.clip(0, self.lower, self.upper))

    def transform(self, position: float) -> Array:
        motion = np.eye(4)
        if self.kind == "prismatic":
            motion[:3, 3] = self.axis * position
        elif self.kind == "revolute":
            motion[:3, :3] = Rotation.from_rotvec(self.axis * position).as_matrix()
        return self.origin @ motion


@dataclass(eq=False)
class Body:
    name: str
    hinge: Hinge
    mass: Mass
    collisions: list[Shape]
    visuals: list[Shape]
    children: list["Body"] = field(default_factory=list)
    frames: dict[str, Array] = field(default_factory=dict)  # of the links that were merged into it

    def walk(self) -> Iterator["Body"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def move_contents(self, transform: Array) -> None:
        """Express all that it holds in another frame."""
        self.mass = self.mass.moved(transform)
        self.collisions, self.visuals = (
            [shape.moved(transform) for shape in each] for each in (self.collisions, self.visuals)
        )
        self.frames = {name: transform @ frame for name, frame in self.frames.items()}
        for child in self.children:
            child.hinge.origin = transform @ child.hinge.origin

    def merge(self, locked: set["Body"]) -> None:
        """Absorb each of `locked` into its parent."""
        children, self.children = self.children, []
        for child in children:
            child.merge(locked)
            if child not in locked:
                self.children.append(child)
                continue
            child.frames[child.name] = np.eye(4)
            child.move_contents(child.hinge.transform(child.hinge.locked_at))
            self.mass, self.frames = self.mass + child.mass, self.frames | child.frames
            self.collisions, self.visuals = self.collisions + child.collisions, self.visuals + child.visuals
            self.children += child.children

    def transforms(self, angles: Mapping["Body", float], own: Array | None = None) -> dict["Body", Array]:
        """Of every body, in this one's frame. A joint that is not in `angles` is at zero."""
        found: dict[Body, Array] = {self: np.eye(4) if own is None else own}
        for child in self.children:
            found |= child.transforms(angles, found[self] @ child.hinge.transform(angles.get(child, 0)))
        return found

    def points(self) -> Array:
        """Of its collision shapes, or else of its looks."""
        for shapes in (self.collisions, self.visuals):
            if found := [shape.points() for shape in shapes if not shape.is_lost]:
                return np.concatenate(found)
        return np.zeros((0, 3))


def mend_masses(root: Body, size_m: float, notes: list[str]) -> None:
    """PyBullet would give a link without a mass 1 kg, and one with an impossible inertia none."""
    boxes = {}
    for body in root.walk():
        ends = np.array([np.zeros(3), *(child.hinge.origin[:3, 3] for child in body.children)])
        points = body.points()
        padded = np.concatenate(
            [
                ends + sign * _BARE_SIDE_SHARE * size_m / 2 * np.eye(3)[axis]
                for axis in range(3)
                for sign in (-1, 1)
            ]
        )
        boxes[body] = box_around(body.name, points if len(points) else padded)
    guesses = {body: _DENSITY_KG_M3 * float(box.size.prod()) for body, box in boxes.items()}
    known = [body for body in boxes if body.mass.kg]
    scale = min(1, sum(body.mass.kg for body in known) / sum(guesses[body] for body in known)) if known else 1
    total_kg, weighed, reshaped = sum(body.mass.kg or scale * guesses[body] for body in boxes), [], []
    for body, box in boxes.items():
        least, middle, most = np.linalg.eigvalsh(body.mass.inertia)
        if not body.mass.kg:
            body.mass = Mass.of_box(max(scale * guesses[body], _LEAST_MASS_SHARE * total_kg), box)
            weighed.append(f"{body.name} {body.mass.kg:.3g} kg")
        elif least <= 0 or most > 1.05 * (least + middle) or most > body.mass.kg * size_m**2:
            body.mass = Mass(body.mass.kg, body.mass.centre, Mass.of_box(body.mass.kg, box).inertia)
            reshaped.append(body.name)
        elif most > least + middle - 1e-4 * most:  # by rounding
            body.mass = Mass(
                body.mass.kg,
                body.mass.centre,
                body.mass.inertia + (1.001 * most - least - middle) * np.eye(3),
            )
    if weighed:
        notes.append(f"Links without a mass were given one from their size: {', '.join(weighed)}.")
    if reshaped:
        notes.append(
            f"Impossible inertias were replaced by those of the links' shapes: {', '.join(reshaped)}."
        )
