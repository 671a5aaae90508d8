"""Leg odometry: how the body's velocity differs from its plan, as the standing feet show it."""

from dataclasses import dataclass

import numpy as np

from ..robots.layout import XY, XYZ
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, low_pass
from .behaviour import VELOCITY, Intent
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .posture import Body
from .strides import body_speed_at

_FILTER_S = 0.015
_SETTLING_S = 0.035  # for a foot to stand firm, where no sensor tells
_FOUR_FEET = 0.25  # the sum of the squares of four equal shares
_MAX_TRIM_SHARE = 0.5  # of the top speed


@dataclass(frozen=True)
class Motion:
    planned_acceleration_m_s2: Expr  # of the root link, in the level frame
    velocity_error_m_s: Expr  # measured minus planned, along x and y; zero without encoders


def follow_motion(g: Graph, estimate: Estimate, intent: Intent, body: Body) -> Motion:
    moving = 1 - is_in(intent.mode, Mode.OFF, Mode.ALIGNING)
    velocity = (body.position - g.last("body_position", 3)) / g.period_s + ca.vertcat(intent.velocity[:2], 0)
    acceleration = (moving * velocity - g.last("body_velocity", 3)) / g.period_s
    g.keep("body_position", body.position, "m", "planned, in the path frame", XYZ)
    g.keep("planned_acceleration", acceleration[:2], "m/s^2", "of the root link, in the level frame", XY)
    g.keep("body_velocity", moving * velocity, "m/s", "planned, in the level frame", XYZ)
    if not g.model.has_encoders:
        return Motion(acceleration, ca.SX.zeros(2))
    planned = moving * ca.vertcat(velocity[:2], intent.velocity[2])
    error = low_pass(
        g.last("velocity_error", 3), moving * _velocity_error(g, estimate, planned), _FILTER_S, g.period_s
    )
    g.show("velocity_error", error, "m/s, rad/s", "of the body, measured minus planned", VELOCITY)

    # Soft legs land a little off their footholds, which adds to every stride or takes from it.
    trot, reach_m = g.config.trot, abs(g.model.rest_feet[0]).max()
    most = _MAX_TRIM_SHARE * trot.max_stride_x_m / trot.stance_s * constant((1, 1, 1 / reach_m))
    trim = clip(g.last("speed_trim", 3) - trot.speed_trim_hz * g.period_s * error, -most, most)
    trim *= g.trotting * is_in(intent.mode, Mode.WALKING)
    g.keep("speed_trim", trim, "m/s, rad/s", "added to the trot's planned velocity", VELOCITY)
    return Motion(acceleration, error[:2])


def speed_trim(g: Graph) -> Expr:
    return g.last("speed_trim", 3) if g.model.has_encoders else 0


def _velocity_error(g: Graph, estimate: Estimate, planned: Expr) -> Expr:
    """The turning rate comes from the legs too, since a gyro's bias would walk the robot in a circle."""
    expected = low_pass(
        g.last("expected_velocity", 3), planned, g.model.encoder_lag_s + g.period_s, g.period_s
    )
    g.keep(
        "expected_velocity",
        expected,
        "m/s, rad/s",
        "the planned one, as late as the encoders show it",
        VELOCITY,
    )
    feet = g.keep("measured_foot", estimate.feet_in_root, "m", "foot centres in the root frame", LEGS, XYZ)
    moved = (feet - g.last("measured_foot", 3, 4))[:2, :] - g.last("rolled", 2, 4)
    rocking = ca.skew(ca.vertcat(estimate.angular_rate[:2], 0)) @ feet
    errors = -moved / g.period_s - rocking[:2, :] - body_speed_at(feet, expected)
    firm = _firmness(g, estimate)
    weights = firm / ca.fmax(ca.sum1(firm), _FOUR_FEET)
    arms = feet[:2, :] - feet[:2, :] @ firm / ca.fmax(ca.sum1(firm), 1e-6)
    turning = (arms[0, :] * errors[1, :] - arms[1, :] * errors[0, :]) @ weights
    return ca.vertcat(errors @ weights, turning / np.square(g.model.rest_feet[:2]).sum(axis=0).mean())


def _firmness(g: Graph, estimate: Estimate) -> Expr:
    """The square of each foot's share of the weight. A foot with little load may slip, or be in the air."""
    if g.model.has_foot_forces:
        down = g.last("air_ticks", 4) == 0
        return down * ca.fmax(estimate.load / (g.model.mass_kg * GRAVITY_M_S2), 0) ** 2
    planned = g.last("load_share", 4)
    settled = low_pass(g.last("settled_share", 4), planned, _SETTLING_S, g.period_s)
    return ca.fmin(planned, g.keep("settled_share", settled, "", "follows `load_share` slowly", LEGS)) ** 2
