"""A rest pose and a lying pose inside the joints' limits, and the limits that a file leaves out."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from ..core.arrays import Array
from ..core.errors import InputError
from ..robots.model import GRAVITY_M_S2
from .bodies import Body, Hinge
from .legs import Limb
from .shapes import moved
from .upright import hips_of, sprawls

_HEIGHT_SHARES = (0.68, 0.62, 0.74, 0.8, 0.56, 0.84, 0.52, 0.44)  # of the leg's length, the best first
_SPRAWLED_HEIGHT_SHARES = (0.45, 0.38, 0.52, 0.3)
_SPREAD_SHARE, _SPRAWL_SHARE = 0.05, 0.42
_REST_GAP_RAD, _LYING_GAP_RAD = 0.3, 0.08
_KNEE_ROOM_SHARE = 0.05
_STARTS, _LOWERING_STEPS = 10, 24
_FOLDING_RAD = 0.2  # that such a knee may fold beyond its lying angle
_FREE_RANGE_RAD = 1.2  # that a joint without limits is given beyond its two poses


@dataclass(frozen=True)
class Stance:
    rest: list[Array]  # the angles of each leg
    lying: list[Array]
    drop_m: float  # that is left under the belly when it lies


class _Chain:
    def __init__(self, root: Body, leg: Limb) -> None:
        self.leg, self._hinges = leg, [body.hinge for body in leg.bodies]
        self._base = root.transforms({})[leg.bodies[0]] @ np.linalg.inv(self._hinges[0].origin)
        self.neutral = np.array([hinge.neutral for hinge in self._hinges])
        self._lower, self._upper = np.array(
            [
                (max(each.lower, each.neutral - np.pi), min(each.upper, each.neutral + np.pi))
                for each in self._hinges
            ]
        ).T

    def points(self, angles: Array) -> Array:
        """Each joint, and then the foot."""
        transform, points = self._base, []
        for hinge, angle in zip(self._hinges, angles, strict=True):
            transform = transform @ hinge.transform(angle)
            points.append(transform[:3, 3])
        return np.array([*points, moved(transform, self.leg.foot)])

    def solve(self, foot: Array, start: Array, near: Array, gap_rad: float) -> Array | None:
        gap = np.minimum(gap_rad, (self._upper - self._lower) / 4)
        bounds = self._lower + gap, self._upper - gap

        def errors(angles: Array) -> Array:
            return np.concatenate(
                [(self.points(angles)[-1] - foot) / self.leg.length_m, 3e-3 * (angles - near)]
            )

        angles = least_squares(errors, np.clip(start, *bounds), bounds=bounds, max_nfev=60, xtol=1e-5).x
        return angles if np.linalg.norm(errors(angles)[:3]) < 1e-3 else None

    def best(self, foot: Array) -> Array | None:
        """Near the middle of the limits. Between equals, the knee points backwards, or for an insect upwards."""
        starts = self.neutral + np.random.default_rng(0).uniform(-1.3, 1.3, (_STARTS, len(self.neutral)))
        found = [
            angles
            for start in starts
            if (angles := self.solve(foot, start, self.neutral, _REST_GAP_RAD)) is not None
        ]

        def cost(angles: Array) -> float:
            knee = (self.points(angles)[2] - foot) / self.leg.length_m
            return float(
                np.square(angles - self.neutral).sum()
                + 0.2 * knee[0]
                - 2 * knee[2]
                + 100 * (knee[2] < 2 * _KNEE_ROOM_SHARE)
            )

        return min(found, key=cost, default=None)


def find_stance(root: Body, legs: list[Limb]) -> Stance:
    chains, hips, insect = [_Chain(root, leg) for leg in legs], hips_of(root, legs), sprawls(root, legs)
    length_m = min(leg.length_m for leg in legs)
    if insect:
        outwards = np.array([np.diff(chain.points(chain.neutral)[:3:2, :2], axis=0)[0] for chain in chains])
        homes = hips[:, :2] + _SPRAWL_SHARE * length_m * outwards / np.linalg.norm(
            outwards, axis=1, keepdims=True
        )
    else:
        sides = np.array([1, -1, 1, -1])
        wide = (
            np.array(
                [
                    chain.points(np.r_[chain.leg.bodies[0].hinge.home, chain.neutral[1:]])[[1, -1], 1]
                    for chain in chains
                ]
            )
            * sides[:, None]
        )
        homes = np.column_stack(
            [
                hips[:, 0],
                sides
                * (np.minimum(wide.max(axis=1), wide[:, 0] + 0.3 * length_m) + _SPREAD_SHARE * length_m),
            ]
        )
    rest: list[Array | None] = []
    for share in _SPRAWLED_HEIGHT_SHARES if insect else _HEIGHT_SHARES:
        feet = np.column_stack([homes, np.full(4, hips[:, 2].mean() - share * length_m)])
        rest = [chain.best(foot) for chain, foot in zip(chains, feet, strict=True)]
        found = [angles for angles in rest if angles is not None]
        if len(found) == 4:
            # The shifts reach equally far both ways, so the feet belong around the COM.
            feet[:, 0] += np.clip(
                _com(root, legs, found)[0] - feet[:, 0].mean(), -0.1 * length_m, 0.1 * length_m
            )
            centred = [
                chain.solve(foot, angles, chain.neutral, _REST_GAP_RAD)
                for chain, foot, angles in zip(chains, feet, found, strict=True)
            ]
            centred = [angles for angles in centred if angles is not None]
            return _with_lying_pose(root, chains, centred if len(centred) == 4 else found)
    stuck = next(leg for leg, angles in zip(legs, rest, strict=True) if angles is None)
    raise InputError(
        f"no pose inside the limits of {', '.join(stuck.joints)} puts that foot below its hip; check their axes and limits"
    )


def _com(root: Body, legs: list[Limb], pose: list[Array]) -> Array:
    angles = {
        body: angle
        for leg, each in zip(legs, pose, strict=True)
        for body, angle in zip(leg.bodies, each, strict=True)
    }
    masses = [body.mass.moved(transform) for body, transform in root.transforms(angles).items()]
    return sum(masses[1:], masses[0]).centre


def _with_lying_pose(root: Body, chains: list[_Chain], rest: list[Array]) -> Stance:
    """Straight down, until the belly or a knee meets the ground or a joint its limit."""
    feet = np.array([chain.points(angles)[-1] for chain, angles in zip(chains, rest, strict=True)])
    in_legs, leg = {body for chain in chains for body in chain.leg.bodies}, chains[0].leg
    belly_m = min(
        moved(frame, body.points())[:, 2].min(initial=0)
        for body, frame in root.transforms({}).items()
        if body not in in_legs
    )
    top_m = min(belly_m + leg.radius_m, hips_of(root, [leg])[0, 2] - 0.2 * leg.length_m)
    lying = rest
    for height_m in np.linspace(feet[0, 2], top_m, _LOWERING_STEPS)[1:]:
        feet[:, 2] = height_m
        solved = (
            chain.solve(foot, angles, angles, _LYING_GAP_RAD)
            for chain, foot, angles in zip(chains, feet, lying, strict=True)
        )
        lower = [
            angles
            for chain, angles in zip(chains, solved, strict=True)
            if angles is not None
            and chain.points(angles)[:-1, 2].min() > height_m + _KNEE_ROOM_SHARE * leg.length_m
        ]
        if len(lower) < 4 or top_m < feet[0, 2] - 1e-9:
            break
        lying = lower
    if lying is rest:
        raise InputError(
            "its legs cannot lower its body from the standing pose; check their limits and the trunk's collision shapes"
        )
    return Stance(rest, lying, belly_m + leg.radius_m - chains[0].points(lying[0])[-1, 2])


def fill_limits(
    legs: list[Limb], trunk: list[Body], stance: Stance, mass_kg: float, notes: list[str]
) -> None:
    length_m = legs[0].length_m
    guesses = {
        "torque_nm": float(f"{0.45 * mass_kg * GRAVITY_M_S2 * length_m:.2g}"),
        "speed_rad_s": round(5 / length_m**0.5, 1),
    }
    spans = {body.hinge: (-0.3, 0.3) for body in trunk} | {
        body.hinge: _span(rest_rad, lying_rad, _FREE_RANGE_RAD if index < 2 else _FOLDING_RAD)
        for leg, rest, lying in zip(legs, stance.rest, stance.lying, strict=True)
        for index, (body, rest_rad, lying_rad) in enumerate(zip(leg.bodies, rest, lying, strict=True))
    }
    if free := [hinge for hinge in spans if not hinge.is_bounded]:
        for hinge in free:
            hinge.lower, hinge.upper = np.clip(np.round(spans[hinge], 2), hinge.lower, hinge.upper).tolist()
        notes.append(
            f"Joints without position limits, or with a whole turn, were given some; check them: {_names(free, spans)}."
        )
    if weak := [hinge for hinge in spans if hinge.torque_nm < guesses["torque_nm"] / 4]:
        notes.append(
            f"These joints look too weak to carry {mass_kg:.3g} kg; "
            f"check their effort and the masses: {_names(weak, spans)}."
        )
    if vast := [
        hinge
        for hinge in spans
        if np.inf > hinge.torque_nm > 20 * guesses["torque_nm"] or np.inf > hinge.speed_rad_s >= 100
    ]:
        notes.append(
            f"These joints' effort or velocity looks like a placeholder, and protects nothing: {_names(vast, spans)}."
        )
    for name, guess in guesses.items():
        if lacking := [hinge for hinge in spans if not np.isfinite(getattr(hinge, name))]:
            for hinge in lacking:
                setattr(hinge, name, guess)
            notes.append(f"Joints without that limit were given {name} = {guess}: {_names(lacking, spans)}.")


def _span(rest_rad: float, lying_rad: float, beyond_lying_rad: float) -> tuple[float, float]:
    if lying_rad < rest_rad:
        return lying_rad - beyond_lying_rad, rest_rad + _FREE_RANGE_RAD
    return rest_rad - _FREE_RANGE_RAD, lying_rad + beyond_lying_rad


def _names(some: list[Hinge], every: Collection[Hinge]) -> str:
    return "all" if len(some) == len(every) else ", ".join(hinge.name for hinge in some)
