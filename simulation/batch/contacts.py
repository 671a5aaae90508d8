"""Where a robot touches the ground, and with what force, as expressions. Every robot has a ground of its own.

Feet are balls. The other links' collision shapes become capsules, of which each body's deepest point pushes back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np

from ...core.arrays import Array
from ...robots.layout import Field, Layout
from ...robots.model import RobotModel
from ...robots.symbolic import Expr, ca, clip, where
from ...robots.urdf.document import read_xml
from ...robots.urdf.elements import Geometry, read_geometry
from .compiler import look_up
from .dynamics import Load, MovingBody, Placed

_CREEP_S = 0.5  # friction is viscous up to its limit, with the foot's stiffness times this as its coefficient
_SLENDER = 2.0  # a box that is this much longer than it is wide is one capsule
_FAR_M = 1e3

GROUND = Layout(
    [
        Field("friction", "", "between the robot and the ground"),
        Field("slope", "", "rise of the plane along x"),
        Field("floor", "m", "height of that plane at the origin, which lies under the height field"),
        Field(
            "field", "", "a square height field about the origin", (("start", "cells", "grid_m", "scale"),)
        ),
        Field("stairs", "m", "along x", (("first", "tread", "rise", "count"),)),
    ]
)


@dataclass(frozen=True)
class GroundFeatures:
    """The features that any of a batch's grounds have. The kernels leave the others out."""

    slope: bool = False
    field: bool = False
    stairs: bool = False


@dataclass(frozen=True)
class Gap:
    """From the ground to a ball, whose centre is given about the root link's origin."""

    distance_m: Expr  # of the ball's surface; negative where it sinks in
    normal: Expr
    centre_m: Expr
    radius_m: Expr

    @property
    def point_m(self) -> Expr:
        return self.centre_m - self.radius_m * self.normal


def _either(first: Expr, a: Gap, b: Gap) -> Gap:
    pairs = zip(vars(a).values(), vars(b).values(), strict=True)
    return Gap(*(x if ca.is_equal(ca.SX(x), ca.SX(y)) else where(first, x, y) for x, y in pairs))


def _nearer(a: Gap, b: Gap) -> Gap:
    return _either(a.distance_m <= b.distance_m, a, b)


@dataclass(frozen=True)
class Surface:
    """One robot's ground, seen from where its root link is."""

    ground: dict[str, Expr]
    relief: GroundFeatures
    root_m: Expr

    def height_m(self, x: Expr, y: Expr) -> Expr:
        """Under a point of the world."""
        height_m = self._sheet(x, y, self.relief.field)[0]
        if self.relief.stairs:
            first, tread, rise, count = ca.vertsplit(self.ground["stairs"])
            height_m += rise * clip(ca.floor((x - first) / tread) + 1, 0, count)
        return height_m

    def _sheet(self, x: Expr, y: Expr, with_field: bool) -> tuple[Expr, Expr]:
        """The height of the plane and the field on it, and their gradient. Cells split as in the other engines."""
        slope = self.ground["slope"] if self.relief.slope else ca.SX(1, 1)
        if not with_field:
            return slope * x, ca.vertcat(slope, ca.SX(1, 1))
        start, cells, grid_m, scale = ca.vertsplit(self.ground["field"])
        along, across = x * (1 / grid_m) + cells / 2, y * (1 / grid_m) + cells / 2
        inside = (ca.fmin(along, across) >= 0) * (ca.fmax(along, across) < cells)
        u, v = along - ca.floor(along), across - ca.floor(across)
        upper, corner = u + v > 1, start + ca.floor(across) * (cells + 1) + ca.floor(along)
        ahead, beside, own = (look_up(corner + step) for step in (1, cells + 1, upper * (cells + 2)))
        gradient = where(upper, ca.vertcat(own - beside, own - ahead), ca.vertcat(ahead - own, beside - own))
        height = own + gradient[0] * (u - upper) + gradient[1] * (v - upper)
        return (
            slope * x + where(inside, scale * height, self.ground["floor"]),
            ca.vertcat(slope, 0) + inside * scale * (1 / grid_m) * gradient,
        )

    def _riser(self, x: Expr) -> tuple[Expr, Expr, Expr]:
        """The nearest one's x, and the heights of its foot and its edge."""
        first, tread, rise, count = ca.vertsplit(self.ground["stairs"])
        index = clip(ca.floor((x - first) * (1 / tread) + 0.5), 0, count - 1)
        low_m = rise * index + ca.fmin(rise, 0)
        return first + tread * index, low_m, low_m + ca.fabs(rise)

    def gaps(self, centre_m: Expr, radius_m: Expr, with_field: bool = True) -> list[Gap]:
        """To the sheet or the tread below, and to the nearest stair."""
        x, y, z = ca.vertsplit(self.root_m + centre_m)
        height_m, gradient = self._sheet(x, y, with_field and self.relief.field)
        upward = 1 / ca.sqrt(1 + ca.sumsqr(gradient))
        normal = ca.vertcat(-gradient * upward, upward)
        if not self.relief.stairs:
            return [Gap((z - height_m) * upward - radius_m, normal, centre_m, radius_m)]
        (riser_m, low_m, edge_m), rise = self._riser(x), self.ground["stairs"][2]
        out, up = ca.sign(rise) * (riser_m - x), z - edge_m
        is_inside, is_above = ca.fmax(out, up) <= 0, up >= out
        way = ca.vertcat(ca.fmax(out, 0) + is_inside * (1 - is_above), ca.fmax(up, 0) + is_inside * is_above)
        distance_m = ca.sqrt(ca.sumsqr(way) + 1e-20)
        way *= 1 / distance_m
        distance_m = where(is_inside, ca.fmax(out, up), distance_m) + (rise == 0) * _FAR_M
        return [
            Gap((z - height_m - low_m) * upward - radius_m, normal, centre_m, radius_m),
            Gap(distance_m - radius_m, ca.vertcat(-ca.sign(rise) * way[0], 0, way[1]), centre_m, radius_m),
        ]

    def nearest_to_edge(self, start_m: Expr, end_m: Expr) -> Expr:
        """The point of a segment that a stair's edge would meet."""
        riser_m, _, edge_m = self._riser(self.root_m[0] + (start_m[0] + end_m[0]) / 2)
        along, to_edge = (
            (end_m - start_m)[[0, 2]],
            ca.vertcat(riser_m, edge_m) - (self.root_m + start_m)[[0, 2]],
        )
        return start_m + (end_m - start_m) * clip(ca.dot(along, to_edge) / (ca.sumsqr(along) + 1e-12), 0, 1)


@dataclass(frozen=True, eq=False)
class Capsule:
    """All points within a radius of one or two ends, which are given in a body's frame."""

    body: int
    ends_m: Array
    radius_m: float


def capsules_of(model: RobotModel, bodies: list[MovingBody]) -> list[Capsule]:
    """Those that stand in for the collision shapes of every link but the feet."""
    links = {link.get("name"): link for link in read_xml(model.urdf_path, strict=False).iterfind("link")}
    capsules = []
    for index, body in enumerate(bodies):
        for name, link_to_body in body.transforms_link_to_body.items():
            elements = links[name].iterfind("collision") if name not in model.feet else ()
            for shape in filter(None, (read_geometry(each, f"link {name}") for each in elements)):
                to_body = link_to_body @ shape.transform_to_link
                capsules += [
                    Capsule(index, ends_m @ to_body[:3, :3].T + to_body[:3, 3], radius_m)
                    for ends_m, radius_m in _rounded(shape, model)
                ]
    return capsules


def _rounded(shape: Geometry, model: RobotModel) -> Iterator[tuple[Array, float]]:
    """Capsules' ends and radii, in the shape's own frame. A mesh counts as the box around it."""
    centre_m, sides_m = np.zeros(3), shape.size
    if shape.kind == "mesh":
        import trimesh  # takes half a second

        corners_m = trimesh.load_mesh(model.urdf_path.parent / shape.file).bounds * shape.size
        centre_m, sides_m = corners_m.mean(axis=0), np.ptp(corners_m, axis=0)
    elif shape.kind != "box":
        radius_m, length_m = shape.size[0], shape.size[1] if shape.kind != "sphere" else 0
        half_m = length_m / 2 - radius_m * (shape.kind == "cylinder")
        yield np.outer([-1, 1] if half_m > 0 else [0], (0, 0, half_m)), radius_m
        return
    thin, middle, long = np.argsort(sides_m)
    is_slender = sides_m[long] > _SLENDER * sides_m[middle] and sides_m[middle] < _SLENDER * sides_m[thin]
    radius_m = float(sides_m[thin] + sides_m[middle if is_slender else thin]) / 4
    reach_m = np.diag(sides_m / 2 - radius_m)
    for side in [0] if is_slender else [-1, 1]:
        yield centre_m + side * reach_m[middle] + np.outer([-1, 1], reach_m[long]), radius_m


def _pressing(model: RobotModel, body: int, placed: Placed, gap: Gap, grip_n: Expr, step_s: float) -> Load:
    """A spring and a damper along the normal, and friction of at most `grip_n`, as they will be a step from now."""
    feet, normal = model.file.feet, gap.normal
    velocity = placed.velocity_at(gap.point_m) + step_s * ca.cross(
        placed.velocity[:3], placed.velocity_at(gap.centre_m)
    )
    damping = feet.stiffness_n_per_m * step_s + feet.damping_n_s_per_m * (gap.distance_m < 0)
    push_n = -feet.stiffness_n_per_m * gap.distance_m - damping * ca.dot(velocity, normal)
    sliding, touches = velocity - ca.dot(velocity, normal) * normal, push_n > 0
    drag = touches * ca.fmin(_CREEP_S * feet.stiffness_n_per_m, grip_n / ca.sqrt(ca.sumsqr(sliding) + 1e-10))
    mass_kg = step_s * drag * ca.SX.eye(3) + step_s * (touches * damping - drag) * normal @ normal.T
    return Load(body, gap.point_m, ca.fmax(push_n, 0) * normal - drag * sliding, mass_kg)


def foot_loads(
    model: RobotModel,
    bodies: list[MovingBody],
    placed: list[Placed],
    surface: Surface,
    last_n: Expr,
    step_s: float,
) -> list[tuple[Gap, list[Load]]]:
    """For each foot, its gap and its contacts: one, or two where it may stand against a riser.

    Friction is bounded by `last_n`, the last step's normal forces.
    """
    feet = []
    for leg, foot in enumerate(model.feet):
        body = next(index for index, each in enumerate(bodies) if foot in each.transforms_link_to_body)
        centre_m = placed[body].point(bodies[body].transforms_link_to_body[foot][:3, 3])
        first, *others = surface.gaps(centre_m, model.file.feet.radius_m)
        gap = reduce(_nearer, others, first)
        landing_n = (
            model.file.feet.stiffness_n_per_m
            * step_s
            * ca.fmax(-placed[body].velocity_at(centre_m)[2], 0)
            / 3
        )
        grip_n = surface.ground["friction"] * where(last_n[leg] > 0, last_n[leg], landing_n)
        loads = [_pressing(model, body, placed[body], gap, grip_n, step_s)]
        for other in others:
            farther = _either(first.distance_m <= other.distance_m, other, first)
            # Just behind an edge, the tread below is buried, and the edge beside a foot lies in its own tread.
            is_new = ca.dot(farther.normal, gap.normal) < 0.5
            farther = Gap(farther.distance_m + (1 - is_new) * _FAR_M, *list(vars(farther).values())[1:])
            loads.append(_pressing(model, body, placed[body], farther, 0, step_s))
        feet.append((gap, loads))
    return feet


def body_loads(
    model: RobotModel, capsules: list[Capsule], placed: list[Placed], surface: Surface, step_s: float
) -> list[tuple[Gap, Load]]:
    """The deepest contact of each body. A rigid trunk has one at each corner, so that it can lie flat."""
    contacts = []
    for body, own in groupby(capsules, lambda capsule: capsule.body):
        groups: dict[tuple[bool, ...], list[Gap]] = {}
        for capsule in own:
            points = [
                (placed[body].point(end_m), tuple(end_m[:2] > 1e-6) * (body == 0)) for end_m in capsule.ends_m
            ]
            if surface.relief.stairs and len(points) == 2:
                points.append((surface.nearest_to_edge(points[0][0], points[1][0]), points[0][1]))
            for point_m, corner in points:
                groups.setdefault(corner, []).extend(
                    surface.gaps(point_m, capsule.radius_m, with_field=False)
                )
        for gaps in groups.values():
            gap = reduce(_nearer, gaps)
            if surface.relief.field:  # looking it up is slow, so only the lowest point does
                on_field = surface.gaps(gap.centre_m, gap.radius_m)[0]
                gap = _either(surface.ground["field"][3] != 0, on_field, gap)
            weight_n = ca.fmax(-model.file.feet.stiffness_n_per_m * gap.distance_m, 0)
            contacts.append(
                (
                    gap,
                    _pressing(model, body, placed[body], gap, surface.ground["friction"] * weight_n, step_s),
                )
            )
    return contacts
