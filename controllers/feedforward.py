"""Feed-forward: how far each target must lead its planned angle, for a soft servo to put the joint there.

A servo gives stiffness * (target - angle) - damping * speed. So the lead is the torque that the plan needs, plus the
damping's, over the stiffness.
"""

from ..robots.loads import leg_inertia_kg_m2
from ..robots.symbolic import Expr, ca, clip, constant, where
from .graph import JOINTS, Graph, State, kept, shown
from .modes import Mode, is_in
from .safety import SERVO_LAG_S, Plan

_TAKING_WEIGHT_S = 0.3
_ACCELERATION_FILTER_S = 0.005
_SLIDING_RAD_S = 0.1  # from here on, all of the dry friction is made up
_MOST_EXTRA_SAG = 1.5
_LEAST_SAG_RAD = 0.02  # a smaller one is lost in the encoders' errors
_GROUNDED_SHARE = 0.15  # of the weight


class SagAdaptation(State, needs="encoders"):
    """One factor covers a robot that is heavier than its model, servos that are softer, and legs that hang free."""

    extra_sag: Expr = shown(
        "extra_sag", "", "share by which the joints sag more than the robot file predicts"
    )
    grounded_sag: Expr = kept("", "`extra_sag` when it last stood")
    was_grounded: Expr = kept("", "1 while the feet carry weight")


class FeedForward(State):
    adaptation: SagAdaptation
    # Speed and acceleration are held per tick, where `float` and `double` differ least.
    plan_step_rad: Expr = kept("rad", "of each planned angle in this tick", JOINTS)
    plan_step_change_rad: Expr = kept("rad", "since the tick before, filtered", JOINTS)
    sag_rad: Expr = kept("rad", "of each joint under its load", JOINTS)
    carried: Expr = kept("", "share of the lead that is applied")
    lead_rad: Expr


def lead_plan(
    g: Graph,
    last: FeedForward,
    plan: Plan,
    last_plan: Plan,
    measured_rad: Expr,
    torques_nm: Expr,
    weight_share: Expr,
    mode: Expr,
    new_fault: Expr,
) -> FeedForward:
    """Find the lead that makes up each joint's load, drag, inertia and play. The feet carry `weight_share`."""
    model, config, servos = g.model, g.config.feedforward, g.model.servos
    compliance, on = constant(1 / servos.stiffness_nm_per_rad), 1 - is_in(mode, Mode.OFF)
    step = last_plan.started * (plan.angles_rad - last_plan.angles_rad)
    change = g.low_pass(last.plan_step_change_rad, step - last.plan_step_rad, _ACCELERATION_FILTER_S)
    speed, acceleration = step / g.period_s, change / g.period_s**2
    # On the tick of a new fault, the torques still rest on the readings that caused it.
    sag_rad = where(new_fault, last.sag_rad, compliance * torques_nm)
    expected_rad, adaptation = config.load * sag_rad, last.adaptation
    if model.has_encoders:
        behind_rad = plan.angles_rad - measured_rad - (model.encoder_lag_s + g.period_s) * speed
        adapting = is_in(mode, Mode.RISING, Mode.STANDING, Mode.WALKING) * (last.carried >= 1)
        missing = _missing_share(expected_rad, behind_rad, last_plan.recent_speed_rad_s)
        adaptation = _adapt(g, adaptation, missing, weight_share > _GROUNDED_SHARE, adapting, on)

    drag_nm = constant(servos.damping_nm_s_per_rad + servos.viscous_friction_nm_s_per_rad) * speed
    drag_nm += constant(servos.dry_friction_nm) * clip(speed / _SLIDING_RAD_S, -1, 1)
    inertial_nm = constant(leg_inertia_kg_m2(model)) @ acceleration
    lead = expected_rad * (1 + adaptation.extra_sag)
    lead += compliance * (config.speed * drag_nm + config.inertia * inertial_nm)
    if servos.backlash_rad.any():  # the servo must cross its play before it pushes at all
        lead += clip(lead, -constant(servos.backlash_rad / 2), constant(servos.backlash_rad / 2))

    # The first move after power-on is made with the belly on the ground, or on a stand.
    rising = (1 - is_in(mode, Mode.ALIGNING)) * (1 - last_plan.unaligned) * g.period_s / _TAKING_WEIGHT_S
    carried = on * ca.fmin(last.carried + rising, 1)
    return FeedForward(adaptation, step, change, sag_rad, carried, carried * lead)


def _missing_share(sag_rad: Expr, behind_rad: Expr, recent_speed_rad_s: Expr) -> Expr:
    """In a joint that has just moved, a delay that the robot file does not know of would pass for sag."""
    behind_rad *= sag_rad**2 / (sag_rad**2 + (SERVO_LAG_S * recent_speed_rad_s) ** 2 + 1e-12)
    return clip(ca.dot(sag_rad, behind_rad) / (ca.sumsqr(sag_rad) + _LEAST_SAG_RAD**2), -1, 1)


def _adapt(
    g: Graph, last: SagAdaptation, missing: Expr, grounded: Expr, adapting: Expr, on: Expr
) -> SagAdaptation:
    """What it finds in the air is forgotten as soon as it is set down."""
    extra = last.extra_sag + adapting * g.config.feedforward.adaptation_hz * g.period_s * missing
    landing = grounded * (1 - last.was_grounded)
    extra = on * clip(where(landing * adapting, last.grounded_sag, extra), -1, _MOST_EXTRA_SAG)
    return SagAdaptation(extra, on * where(grounded, extra, last.grounded_sag), grounded)
