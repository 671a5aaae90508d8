"""Support polygons seen from above. Points are columns; legs come in the order lf, rf, lh, rh."""

from dataclasses import dataclass
from itertools import combinations

from ..robots.symbolic import Expr, ca, clip, greatest, least, length, where

ANTICLOCKWISE = (0, 2, 3, 1)


@dataclass(frozen=True)
class Polygon:
    corners: list[Expr]  # anticlockwise
    sides_m: list[Expr]  # side i runs from corner i to the next
    normals: list[Expr]  # unit vectors, pointing inwards

    @classmethod
    def through(cls, corners: list[Expr]) -> "Polygon":
        edges = [end - start for start, end in zip(corners, corners[1:] + corners[:1], strict=True)]
        sides = [length(edge) for edge in edges]
        return cls(
            corners,
            sides,
            [ca.vertcat(-edge[1], edge[0]) / side for edge, side in zip(edges, sides, strict=True)],
        )

    def distances(self, point: Expr) -> list[Expr]:
        return [
            ca.dot(normal, point - corner) for normal, corner in zip(self.normals, self.corners, strict=True)
        ]

    def margin(self, point: Expr) -> Expr:
        """Distance to the nearest side's line, negative outside."""
        return least(self.distances(point))


def all_feet(feet: Expr) -> Polygon:
    """The quadrilateral of the four feet."""
    return Polygon.through([feet[:2, leg] for leg in ANTICLOCKWISE])


def triangle_without(feet: Expr, lifted: Expr) -> Polygon:
    """The triangle of three feet. `lifted` is 1 for the fourth, and 0 for the others."""
    around = ANTICLOCKWISE * 2
    return Polygon.through(
        [
            sum(lifted[leg] * feet[:2, around[place + ahead]] for place, leg in enumerate(ANTICLOCKWISE))
            for ahead in (1, 2, 3)
        ]
    )


def incentre(triangle: Polygon) -> Expr:
    """The point that is farthest from all three sides."""
    opposite = triangle.sides_m[1:] + triangle.sides_m[:1]
    return sum(side * corner for side, corner in zip(opposite, triangle.corners, strict=True)) / sum(opposite)


def inradius(triangle: Polygon) -> Expr:
    """The largest margin that any point has, kept above zero so that it can divide."""
    return ca.fmax(triangle.distances(incentre(triangle))[0], 1e-3)


def axis_margins(triangle: Polygon, point: Expr) -> Expr:
    """(SSMx, SSMy): half the room ahead of `point` minus half the room behind it, along each axis.

    That is the way to the middle of the chord through the point. A line that misses the triangle
    uses the nearest corner, which keeps the value continuous and pointing back inside.
    """
    middles = []
    for along, across in ((0, 1), (1, 0)):
        first, middle, last = _sorted_by(across, triangle.corners)
        line = clip(point[across], first[across], last[across])
        bent_side = where(
            line < middle[across], _cross(first, middle, across, line), _cross(middle, last, across, line)
        )
        middles.append((_cross(first, last, across, line) + bent_side)[along] / 2)
    return ca.vertcat(*middles) - point


def _sorted_by(axis: int, points: list[Expr]) -> list[Expr]:
    points = list(points)
    for low, high in ((0, 1), (1, 2), (0, 1)):
        swap, a, b = points[low][axis] > points[high][axis], points[low], points[high]
        points[low], points[high] = where(swap, b, a), where(swap, a, b)
    return points


def _cross(start: Expr, end: Expr, axis: int, line: Expr) -> Expr:
    return start + (end - start) * ((line - start[axis]) / greatest([end[axis] - start[axis], 1e-6]))


def safest_point(triangle: Polygon, low: Expr, high: Expr) -> Expr:
    """The point with the largest margin in the box from `low` to `high`.

    It is the incentre if that lies in the box. If not, it lies on a face that looks towards the
    incentre, where two sides are equally far or at an end.
    """
    nearest = clip(incentre(triangle), low, high)
    best, best_margin = nearest, triangle.margin(nearest)
    distances = triangle.distances(nearest)
    for axis in (0, 1):
        for a, b in combinations(range(3), 2):
            closing = triangle.normals[a][axis] - triangle.normals[b][axis]
            move = (distances[b] - distances[a]) * closing / (closing**2 + 1e-9)
            candidate = ca.SX(nearest)
            candidate[axis] = clip(nearest[axis] + move, low[axis], high[axis])
            margin = triangle.margin(candidate)
            best, best_margin = where(margin > best_margin, candidate, best), ca.fmax(margin, best_margin)
    return best
