"""Feed-forward: how far each target must lead its planned angle, for a soft servo to put the joint there.

A servo gives stiffness * (target - angle) - damping * speed. So the lead is the torque that the plan needs, plus the
damping's, over the stiffness.
"""

from ..robots.loads import leg_inertia_kg_m2
from ..robots.model import GRAVITY_M_S2
from ..robots.symbolic import Expr, ca, clip, constant, low_pass, where
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .safety import SERVO_LAG_S

_TAKING_WEIGHT_S = 0.3
_ACCELERATION_FILTER_S = 0.005
_SLIDING_RAD_S = 0.1  # from here on, all of the dry friction is made up
_MOST_EXTRA_SAG = 1.5
_LEAST_SAG_RAD = 0.02  # a smaller one is lost in the encoders' errors
_GROUNDED_SHARE = 0.15  # of the weight


def feedback_trust(g: Graph, estimate: Estimate, mode: Expr) -> Expr:
    """Balancing needs the ground to push against. Legs that hang free, as on a stand, would only shake."""
    sagging = 1 + g.last("extra_sag") if g.model.has_encoders else 1
    return is_in(mode, Mode.STANDING, Mode.WALKING) * clip(
        2 * ca.fmin(_weight_share(g, estimate), sagging) - 0.5, 0, 1
    )


def _weight_share(g: Graph, estimate: Estimate) -> Expr:
    """That the feet carry, as far as the robot can tell."""
    return ca.sum1(estimate.load) / (g.model.mass_kg * GRAVITY_M_S2) if g.model.has_foot_forces else 1


def lead_rad(
    g: Graph, plan_rad: Expr, angles_rad: Expr, support_nm: Expr, estimate: Estimate, mode: Expr, fault: Expr
) -> Expr:
    model, config, servos = g.model, g.config.feedforward, g.model.servos
    compliance = constant(1 / servos.stiffness_nm_per_rad)
    speed, acceleration = _plan_rates(g, plan_rad)
    # On the tick of a new fault, the torques still rest on the readings that caused it.
    sag_rad = where(fault > g.last("fault"), g.last("sag", len(model.joints)), compliance * support_nm)
    sag_rad = config.load * g.keep("sag", sag_rad, "rad", "of each joint under its load", model.joints)
    sag_rad *= _sag_scale(g, sag_rad, plan_rad - angles_rad, speed, estimate, mode)
    drag_nm = constant(servos.damping_nm_s_per_rad + servos.viscous_friction_nm_s_per_rad) * speed
    drag_nm += constant(servos.dry_friction_nm) * clip(speed / _SLIDING_RAD_S, -1, 1)
    inertial_nm = constant(leg_inertia_kg_m2(model)) @ acceleration
    lead = sag_rad + compliance * (config.speed * drag_nm + config.inertia * inertial_nm)
    if servos.backlash_rad.any():  # the servo must cross its play before it pushes at all
        lead += clip(lead, -constant(servos.backlash_rad / 2), constant(servos.backlash_rad / 2))

    # The first move after power-on is made with the belly on the ground, or on a stand.
    rising = (1 - is_in(mode, Mode.ALIGNING)) * (1 - g.last("unaligned")) * g.period_s / _TAKING_WEIGHT_S
    carried = (1 - is_in(mode, Mode.OFF)) * ca.fmin(g.last("carried") + rising, 1)
    return g.keep("carried", carried, "", "share of the lead that is applied") * lead


def _plan_rates(g: Graph, plan_rad: Expr) -> tuple[Expr, Expr]:
    """The speed and the acceleration. The state holds them per tick, where `float` and `double` differ least."""
    joints = g.model.joints
    step = g.last("started") * (plan_rad - g.last("plan", len(joints)))
    change = step - g.last("plan_step", len(joints))
    change = low_pass(g.last("plan_step_change", len(joints)), change, _ACCELERATION_FILTER_S, g.period_s)
    g.keep("plan_step", step, "rad", "of each planned angle in this tick", joints)
    g.keep("plan_step_change", change, "rad", "since the tick before, filtered", joints)
    return step / g.period_s, change / g.period_s**2


def _sag_scale(
    g: Graph, sag_rad: Expr, behind_rad: Expr, speed_rad_s: Expr, estimate: Estimate, mode: Expr
) -> Expr:
    """One factor covers a robot that is heavier than its model, servos that are softer, and legs that hang free."""
    if not g.model.has_encoders:
        return 1
    behind_rad -= (g.model.encoder_lag_s + g.period_s) * speed_rad_s
    # In a joint that has just moved, a delay that the robot file does not know of would pass for sag.
    doubt_rad = SERVO_LAG_S * g.last("recent_speed", sag_rad.numel())
    behind_rad *= sag_rad**2 / (sag_rad**2 + doubt_rad**2 + 1e-12)
    missing = clip(ca.dot(sag_rad, behind_rad) / (ca.sumsqr(sag_rad) + _LEAST_SAG_RAD**2), -1, 1)
    adapting = is_in(mode, Mode.RISING, Mode.STANDING, Mode.WALKING) * (g.last("carried") >= 1)
    extra = g.last("extra_sag") + adapting * g.config.feedforward.adaptation_hz * g.period_s * missing
    # What it finds in the air is forgotten as soon as it is set down.
    on, grounded = 1 - is_in(mode, Mode.OFF), _weight_share(g, estimate) > _GROUNDED_SHARE
    landing = grounded * (1 - g.last("was_grounded"))
    extra = on * clip(where(landing * adapting, g.last("grounded_sag"), extra), -1, _MOST_EXTRA_SAG)
    g.keep(
        "grounded_sag",
        on * where(grounded, extra, g.last("grounded_sag")),
        "",
        "`extra_sag` when it last stood",
    )
    g.keep("was_grounded", grounded, "", "1 while the feet carry weight")
    return 1 + g.show(
        "extra_sag", extra, "", "share by which the joints sag more than the robot file predicts"
    )
