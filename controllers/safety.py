"""Safety: the first and last layer. It screens the inputs, latches faults and limits the targets."""

import math
from dataclasses import dataclass

import numpy as np

from ..robots.interface import IMU_VECTORS
from ..robots.symbolic import Expr, ca, clip, constant, greatest, least, towards, where
from .estimation import Estimate
from .graph import Graph
from .modes import Fault, Mode, is_in

_ABSURD = 1e6  # no sensor reads this in SI units, and its square still fits a float
SERVO_LAG_S = 0.08  # a moving joint may trail its target by this much without counting as stuck
_MOVING_RAD_S = 0.02
_ENCODER_TRAVEL_RAD = 0.02  # more than backlash and a count: encoders must have changed by then
_ARRIVED_RAD = 0.01
_JAMMED_SLACK_RAD = 0.03


@dataclass(frozen=True)
class Limits:
    lower_rad: Expr
    upper_rad: Expr
    gap_rad: Expr  # that planned angles keep from both
    speed_rad_s: Expr


def joint_limits(g: Graph) -> Limits:
    joints, config = g.model.joints, g.config.safety
    lower = g.parameter("limits.lower_rad", "rad", "lowest angle of each joint", joints)
    upper = g.parameter("limits.upper_rad", "rad", "highest angle of each joint", joints)
    speed = g.parameter("limits.speed_rad_s", "rad/s", "top speed of each joint", joints)
    gap = ca.fmin(config.limit_gap_rad, (upper - lower) / 2)
    return Limits(lower, upper, gap, speed * config.speed_share)


def screen(inputs: Expr) -> tuple[Expr, Expr]:
    """The inputs with zero in place of every unusable one, and whether all were usable."""
    usable = ca.fabs(inputs) < _ABSURD  # false for NaN
    return where(usable, inputs, 0), least(ca.vertsplit(usable))


def watch(
    g: Graph,
    sensors: dict[str, Expr],
    command: dict[str, Expr],
    usable: Expr,
    estimate: Estimate,
    limits: Limits,
    contradiction: Expr,
) -> Expr:
    """`contradiction` is the fault that the sensors' cross-checks found, or 0.

    Returns the first fault, which stays until the robot is off and no longer asked to stand."""
    config, joints = g.config.safety, len(g.model.joints)
    off = is_in(g.last("mode"), Mode.OFF)
    recent_speed = g.last("recent_speed", joints)
    lag = tracking_error(sensors["q"], g.last("plan", joints), g.last("target", joints), recent_speed)
    beyond = ca.fmax(limits.lower_rad - sensors["q"], sensors["q"] - limits.upper_rad)
    frozen, age_s = _frozen(g, sensors, ca.mmax(recent_speed)), sensors["sensor_age"]
    fault = contradiction
    # Where two apply, the later is the likelier cause.
    for kind, present in (
        (Fault.STOP_REQUESTED, command["stop"] > 0.5),
        (Fault.TRACKING, (1 - off) * (ca.mmax(lag) > config.max_tracking_error_rad)),
        (
            Fault.OUT_OF_RANGE,
            ca.mmax(beyond) > where(off, config.max_start_error_rad, config.max_tracking_error_rad),
        ),
        (Fault.TILT, estimate.tilt_rad > config.max_tilt_deg * math.pi / 180),
        (Fault.FROZEN_SENSORS, frozen),
        (Fault.STALE_SENSORS, age_s > config.stale_s * (1 - frozen / 2)),
        (Fault.NOT_FINITE, 1 - usable),
    ):
        fault = where(present, int(kind), fault)
    latched = g.last("fault") * (1 - off * (command["stand"] <= 0.5))
    meaning = ", ".join(f"{each.value} {each.name.lower().replace('_', ' ')}" for each in Fault)
    return g.show("fault", where(latched > 0, latched, fault), "", meaning)


def tracking_error(angles_rad: Expr, plan_rad: Expr, targets_rad: Expr, speed_rad_s: Expr) -> Expr:
    """How far each joint is from its plan, beyond a servo's lag. Without its load it may be anywhere up to its target."""
    nearest_rad = clip(angles_rad, ca.fmin(plan_rad, targets_rad), ca.fmax(plan_rad, targets_rad))
    return ca.fabs(angles_rad - nearest_rad) - SERVO_LAG_S * speed_rad_s


def _frozen(g: Graph, sensors: dict[str, Expr], speed_rad_s: Expr) -> Expr:
    """Whether any group of sensors repeats itself exactly although the robot walks."""
    moving = is_in(g.last("mode"), Mode.WALKING) * (speed_rad_s > _MOVING_RAD_S)
    groups = {
        "encoders": sensors["q"],
        "imu": ca.vertcat(*(sensors[name] for name in ("imu.attitude", *IMU_VECTORS))),
        "forces": ca.vec(sensors["foot_sensor"]),
    }
    present = {"encoders": g.model.has_encoders, "imu": True, "forces": g.model.has_foot_forces}
    groups, frozen = {name: readings for name, readings in groups.items() if present[name]}, {}
    for name, readings in groups.items():
        # Unequal weights, so that two opposite changes do not cancel.
        digest = ca.dot(readings, constant(np.sqrt(np.arange(readings.numel()) + 2)))
        same = g.keep(f"{name}_digest", digest, "", f"weighted sum of the {name}") == g.last(f"{name}_digest")
        ticks = g.count(f"{name}_same_ticks", same * moving, f"without a change in the {name}")
        frozen[name] = ticks >= g.ticks(g.config.safety.stale_s)
        if name == "encoders":
            travel = same * (g.last("unseen_travel") + moving * speed_rad_s * g.period_s)
            frozen[name] *= (
                g.keep("unseen_travel", travel, "rad", "since the encoders changed") > _ENCODER_TRAVEL_RAD
            )
    return greatest(frozen.values())


def limit_plan(
    g: Graph, wanted_rad: Expr, sensors: dict[str, Expr], mode: Expr, fault: Expr, limits: Limits
) -> Expr:
    joints, slow_step_rad = g.model.joints, g.config.behaviour.align_speed_rad_s * g.period_s
    off, aligning = is_in(mode, Mode.OFF), is_in(mode, Mode.ALIGNING)
    # While off, the plan follows the joints, so that power comes on without a jerk.
    measured_rad = clip(sensors["q"], limits.lower_rad, limits.upper_rad)
    last = where(g.last("started"), g.last("plan", len(joints)), measured_rad)
    # A wrong calibration shows during the first move, so a stop then freezes every joint.
    unaligned = ca.fmax(aligning, g.last("unaligned") * is_in(mode, Mode.HOLDING))
    wanted_rad = where(off, measured_rad, where(unaligned * (1 - aligning), last, wanted_rad))
    # A jammed joint's plan retreats to its encoder, while the others lie down.
    slack_rad = _JAMMED_SLACK_RAD + SERVO_LAG_S * g.last("recent_speed", len(joints))
    low = ca.fmin(measured_rad - slack_rad, last + slow_step_rad)
    high = ca.fmax(measured_rad + slack_rad, last - slow_step_rad)
    jammed = (fault == int(Fault.TRACKING)) * (sensors["sensor_age"] <= g.config.safety.stale_s)
    wanted_rad = where(jammed, clip(wanted_rad, low, high), wanted_rad)
    # In the first move all joints arrive together, or the feet would drag over the ground.
    share = where(aligning, ca.fmin(slow_step_rad / ca.fmax(ca.mmax(ca.fabs(wanted_rad - last)), 1e-9), 1), 1)
    plan = towards(last, last + share * (wanted_rad - last), limits.speed_rad_s * g.period_s)
    plan = clip(plan, limits.lower_rad, limits.upper_rad)

    recent_speed = ca.fmax(
        ca.fabs(plan - last) / g.period_s,
        g.last("recent_speed", len(joints)) * math.exp(-g.period_s / SERVO_LAG_S),
    )
    g.keep(
        "recent_speed",
        recent_speed,
        "rad/s",
        "each planned angle's speed, fading as its servo catches up",
        joints,
    )
    g.keep("started", 1, "", "0 before the first tick")
    g.keep("unaligned", unaligned, "", "1 until the first move after power-on is done")
    g.keep(
        "arrived",
        ca.mmax(ca.fabs(wanted_rad - plan)) < _ARRIVED_RAD,
        "",
        "1 if no speed limit holds the plan back",
    )
    g.show("powered", 1 - off, "", "0 while the servos are released")
    return g.show(
        "plan", plan, "rad", "where the joints should be; the targets lead it on soft servos", joints
    )


def limit_targets(g: Graph, wanted_rad: Expr, plan_rad: Expr, limits: Limits) -> Expr:
    last = where(g.last("started"), g.last("target", len(g.model.joints)), plan_rad)
    targets = clip(
        towards(last, wanted_rad, limits.speed_rad_s * g.period_s), limits.lower_rad, limits.upper_rad
    )
    return g.keep("target", targets, "rad", "joint targets", g.model.joints)
