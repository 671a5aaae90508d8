"""How far a standing foot may travel: an ellipse around its place at rest."""

import numpy as np

from ..robots.model import RobotModel
from ..robots.symbolic import Expr, ca, clip, constant, greatest, least, length, where
from .config import GaitConfig

_USABLE_SHARE = 0.95  # the rest absorbs short holds without slowing the body
_BRAKING_S = 0.3


def home_positions(model: RobotModel, spread_m: Expr = 0) -> Expr:
    """The middle of each foot's stride, a column for each leg."""
    return constant(model.rest_feet[:2]) + constant(np.sign(model.rest_feet[:2]) * [[0], [1]]) * spread_m


def body_speed_at(points: Expr, velocity: Expr) -> Expr:
    """How the body moves over each column of `points`, for a velocity (vx, vy, yaw rate)."""
    return ca.vertcat(velocity[0] - velocity[2] * points[1, :], velocity[1] + velocity[2] * points[0, :])


def in_radii(gait: GaitConfig, vectors: Expr) -> Expr:
    return ca.vertcat(vectors[0, :] * 2 / gait.max_stride_x_m, vectors[1, :] * 2 / gait.max_stride_y_m)


def stride_share(gait: GaitConfig, homes: Expr, velocity: Expr) -> Expr:
    """The longest stride that `velocity` needs, where 1 is the longest that the gait allows."""
    half_strides = in_radii(gait, body_speed_at(homes, velocity) * gait.stance_s / 2)
    return greatest(length(half_strides[:, leg]) for leg in range(4)) / _USABLE_SHARE


def speed_share(gait: GaitConfig, offsets: Expr, speeds: Expr, until_lift_off_s: Expr, swing: Expr) -> Expr:
    """The share of the body's `speeds` at which no foot leaves its ellipse before its turn to step."""
    shares = []
    for leg in range(4):
        offset, drift = in_radii(gait, offsets[:, leg]), -in_radii(gait, speeds[:, leg])
        outwards = ca.dot(offset, drift) / length(drift)
        room = ca.sqrt(ca.fmax(outwards**2 - ca.sumsqr(offset) + 1, 0)) - outwards
        shares.append(
            where(swing[leg], 1, room / (length(drift) * ca.fmax(until_lift_off_s[leg], _BRAKING_S)))
        )
    return clip(least(shares), 0, 1)
