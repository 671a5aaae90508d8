"""Balance: how the body's velocity differs from its plan, which feet carry it, and the joint torques that hold it there.

Its feedback asks for an acceleration in proportion to an error. That damps the slow sway of soft legs, and is too weak
to stir the fast modes that the sensors' delays would feed.
"""

import numpy as np

from ..robots.layout import XY, XYZ
from ..robots.loads import holding_torques_nm, load_shares
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, rotation_from_rpy, shorten, towards, where
from .behaviour import Situation
from .estimation import Estimate
from .gaits import Movement, body_speed_at, com_gain
from .graph import VELOCITY, Graph, State, kept, shown
from .modes import Mode, is_in

_MAX_ACCELERATION_M_S2 = GRAVITY_M_S2 / 2
_GYRATION_SHARE = 0.7  # a body's squared radius of gyration, over the square of half its stance
_ODOMETRY_FILTER_S = 0.015
_SETTLING_S = 0.035  # for a foot to stand firm, where no sensor tells
_FOUR_FEET = 0.25  # the sum of the squares of four equal shares
_MAX_TRIM_SHARE = 0.5  # of the top speed


class Odometry(State, needs="encoders"):
    """Leg odometry: the body's motion as the standing feet show it."""

    velocity_error: Expr = shown(
        "velocity_error", "m/s, rad/s", "of the body, measured minus planned", VELOCITY
    )
    speed_trim: Expr = kept("m/s, rad/s", "added to the trot's planned velocity", VELOCITY)
    expected_velocity: Expr = kept("m/s, rad/s", "the planned one, as late as the encoders show it", VELOCITY)
    measured_foot_m: Expr = kept("m", "foot centres in the root frame", LEGS, XYZ)
    settled_share: Expr = kept("", "follows `load_share` slowly, on a robot without foot forces", LEGS)


class Balance(State):
    odometry: Odometry
    body_position_m: Expr = kept("m", "planned, in the path frame", XYZ)
    body_velocity_m_s: Expr = kept("m/s", "planned, in the level frame", XYZ)
    planned_acceleration_m_s2: Expr = kept("m/s^2", "of the root link, in the level frame", XY)
    unloaded: Expr = kept("", "0 for a foot that takes its full share of the weight", LEGS)
    load_share: Expr = shown("load_share", "", "of the weight, planned for each foot", LEGS)
    torques_nm: Expr  # of each joint


def carried_share(g: Graph, estimate: Estimate) -> Expr:
    """The share of the weight that the feet carry, as far as the robot can tell."""
    return ca.sum1(estimate.load_n) / g.weight_n if g.model.has_foot_forces else 1


def support_body(
    g: Graph,
    last: Balance,
    now: Situation,
    movement: Movement,
    blind: Expr,
    last_com_offset_m: Expr,
    last_air_ticks: Expr,
    last_extra_sag: Expr,
) -> Balance:
    """Share the weight among the feet so that the body follows its plan, and find the torques that this takes."""
    model, config, estimate, intent = g.model, g.config.balance, now.estimate, now.intent
    moving = 1 - is_in(intent.mode, Mode.OFF, Mode.ALIGNING)
    position_m = movement.root_in_path_m
    velocity = (position_m - last.body_position_m) / g.period_s + ca.vertcat(intent.velocity[:2], 0)
    planned = (moving * velocity - last.body_velocity_m_s) / g.period_s
    odometry = last.odometry
    if model.has_encoders:
        odometry = _follow_feet(g, odometry, now, last_air_ticks, velocity, moving)

    # Feedback needs the ground to push against. Legs that hang free, as on a stand, would only shake.
    trust = clip(2 * ca.fmin(carried_share(g, estimate), 1 + last_extra_sag) - 0.5, 0, 1)
    trust *= is_in(intent.mode, Mode.STANDING, Mode.WALKING)
    sway = trust * intent.gait.sway_damping_hz * odometry.velocity_error[:2]
    felt = shorten(com_gain(model) * planned - ca.vertcat(sway, 0), _MAX_ACCELERATION_M_S2)
    felt += ca.vertcat(0, 0, GRAVITY_M_S2)

    # The ground's force turns the body where its line misses the COM.
    half_stance_m = abs(model.rest_feet[:2]).mean(axis=1)
    tipping = config.rocking_damping_hz * estimate.angular_rate_rad_s[:2]
    tipping += config.levelling_hz2 * (estimate.attitude_rad - movement.attitude_rad)
    miss_m = trust * constant(_GYRATION_SHARE * half_stance_m**2 / GRAVITY_M_S2)
    miss_m *= ca.vertcat(tipping[1], -tipping[0])

    attitude_rad = where(blind, movement.attitude_rad, estimate.attitude_rad)
    root_to_level = rotation_from_rpy(attitude_rad[0], attitude_rad[1])
    contacts = estimate.feet_in_root_m - root_to_level[2, :].T * model.file.feet.radius_m
    arms = root_to_level @ (contacts - estimate.pose.com) - ca.vertcat(last_com_offset_m, 0)
    arms = arms[:2, :] - felt[:2] @ arms[2, :] / felt[2] - miss_m
    unloaded = towards(last.unloaded, movement.unloading, g.period_s / intent.gait.handover_s)
    shares = load_shares(arms, 1 - unloaded, intent.gait.thin_stance * half_stance_m[1] ** 2)
    torques_nm = holding_torques_nm(model, estimate.pose, contacts, shares, root_to_level.T @ felt)
    return Balance(odometry, position_m, moving * velocity, planned[:2], unloaded, shares, torques_nm)


def _follow_feet(
    g: Graph, last: Odometry, now: Situation, air_ticks: Expr, planned_m_s: Expr, moving: Expr
) -> Odometry:
    """The turning rate comes from the legs too, since a gyro's bias would walk the robot in a circle."""
    model, estimate, intent, feet = g.model, now.estimate, now.intent, now.estimate.feet_in_root_m
    planned = moving * ca.vertcat(planned_m_s[:2], intent.velocity[2])
    expected = g.low_pass(last.expected_velocity, planned, model.encoder_lag_s + g.period_s)
    moved = (feet - last.measured_foot_m)[:2, :] - now.footwork.rolled_m
    rocking = ca.skew(ca.vertcat(estimate.angular_rate_rad_s[:2], 0)) @ feet
    errors = -moved / g.period_s - rocking[:2, :] - body_speed_at(feet, expected)

    # A foot counts by the square of its share of the weight. One with little load may slip, or be in the air.
    if model.has_foot_forces:
        settled, firm = ca.SX.zeros(4), (air_ticks == 0) * ca.fmax(estimate.load_n / g.weight_n, 0) ** 2
    else:
        settled = g.low_pass(last.settled_share, now.load_share, _SETTLING_S)
        firm = ca.fmin(now.load_share, settled) ** 2
    weights = firm / ca.fmax(ca.sum1(firm), _FOUR_FEET)
    arms = feet[:2, :] - feet[:2, :] @ firm / ca.fmax(ca.sum1(firm), 1e-6)
    turning = (arms[0, :] * errors[1, :] - arms[1, :] * errors[0, :]) @ weights
    error = ca.vertcat(errors @ weights, turning / np.square(model.rest_feet[:2]).sum(axis=0).mean())
    error = g.low_pass(last.velocity_error, moving * error, _ODOMETRY_FILTER_S)

    # Soft legs land a little off their footholds, which adds to every stride or takes from it.
    trot, reach_m = g.config.trot, abs(model.rest_feet[0]).max()
    most = _MAX_TRIM_SHARE * trot.max_stride_x_m / trot.stance_s * constant((1, 1, 1 / reach_m))
    trim = clip(last.speed_trim - trot.speed_trim_hz * g.period_s * error, -most, most)
    trim *= intent.gait.dynamic * is_in(intent.mode, Mode.WALKING)
    return Odometry(error, trim, expected, feet, settled)
