"""Legs: footholds and swing paths in the path frame."""

import math

from ..robots.layout import XYZ
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, low_pass, shorten, towards, where
from .behaviour import Intent
from .correction import Correction
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .odometry import speed_trim
from .posture import Body, smooth_step
from .reflexes import Steps, search_speed_m_s
from .strides import body_speed_at

_LEVELLING_S = 0.5  # time constant with which the body rises and sinks with the mean of its feet
_MAX_STEP_SHARE = 0.4  # of the body's height: how far a foot may stand above or below the rest
_BACKING_SHARE = 0.02  # of the height: how far a stubbed foot draws back
_MAX_CATCH_SHARE = 0.3  # of the height
_LOWERING_SWINGS = 5  # the rate at which a trotting foot that landed early gives up the rest of its lift
_CATCH_FILTER_S = 0.02
_UNDOING_S = 0.025


def swing_path(progress: Expr) -> tuple[Expr, Expr]:
    """The shares of the stride covered and of the clearance gained. The foot rises before it moves."""
    return smooth_step((progress - 0.1) / 0.8), ca.sin(math.pi * progress) ** 2


def place_feet(
    g: Graph, estimate: Estimate, intent: Intent, body: Body, steps: Steps, correction: Correction
) -> Expr:
    """Foot centres in the root frame."""
    gait, homes, search_step_m = g.gait, intent.homes, search_speed_m_s(g) * g.period_s
    ground, extra_velocity = g.last("ground", 3, 4), correction.velocity + speed_trim(g)
    ground -= (
        ca.vertcat(
            body_speed_at(ground, intent.velocity + extra_velocity),
            -_height_rates(g, ground, estimate, intent, body),
        )
        * g.period_s
    )
    ground += ca.vertcat(g.last("rolled", 2, 4) * ca.repmat(1 - steps.swing.T, 2, 1), ca.SX.zeros(1, 4))

    covered, raised = swing_path(steps.progress)
    last_covered = g.last("covered", 4)
    # Each tick closes its share of the way that is left, so a foothold may move while the foot flies.
    closing = steps.swing * clip((covered - last_covered) / ca.fmax(1 - last_covered, 1e-6), 0, 1)
    ahead_s = gait.stance_s / 2 + gait.swing_s * (1 - steps.progress)
    footholds = homes + body_speed_at(homes, intent.wished_velocity + extra_velocity) * ca.repmat(
        ahead_s.T, 2, 1
    )
    footholds += g.trotting * _catch(g, estimate, body) + correction.footholds_m
    goals = ca.vertcat(footholds, body.ground.height_at(footholds) + steps.climbed_m)
    ground += (goals - ground) * ca.repmat(closing.T, 3, 1)

    # A foot that touches or stubs stays where the encoders saw it, which undoes the overshoot of the delays.
    last_lift, behind = g.last("lift", 4), estimate.feet_in_root - g.last("planned_foot", 3, 4)
    backing = shorten(estimate.force[:2, :] @ steps.stubbed, 1) * _BACKING_SHARE * gait.height_m
    ground[:2, :] += (behind[:2, :] + backing) * ca.repmat(steps.stubbed.T, 2, 1)
    kept = steps.touched_down * g.by_gait(1, g.config.trot.yielding)
    overshoot = clip(behind[2, :].T, 0, gait.clearance_m / 2)
    kept *= g.model.has_foot_forces
    undone = (kept + steps.regained) * overshoot
    climbed = steps.climbing * g.config.reflexes.climb_m * g.period_s / g.config.reflexes.climb_s
    heights = ground[2, :] + (kept * last_lift + undone + climbed - steps.searching * search_step_m).T
    ground = ca.vertcat(
        ground[:2, :], clip(heights, -_MAX_STEP_SHARE * gait.height_m, _MAX_STEP_SHARE * gait.height_m)
    )
    ground = where(is_in(g.last("mode"), Mode.OFF), constant(g.model.rest_feet * [[1], [1], [0]]), ground)
    clearance_m = ca.fmax(gait.clearance_m + correction.clearance_m, 0)
    lowered = g.by_gait(
        towards(last_lift, 0, search_step_m), last_lift * (1 - _LOWERING_SWINGS * g.period_s / gait.swing_s)
    )
    lift = where(steps.swing, clearance_m * raised, ca.fmax(lowered, 0) * (1 - kept))

    g.keep("covered", steps.swing * covered, "", "share of the stride that a swing has covered", LEGS)
    g.keep("ground", ground, "m", "the point under each foot, in the path frame", LEGS, XYZ)
    g.show("lift", lift, "m", "planned height of each foot above the ground", LEGS)
    # Undone in one tick, a crawling foot's overshoot would take a stiff servo to its torque limit.
    sunk = low_pass(g.last("sunk", 4) + (1 - g.trotting) * undone, 0, _UNDOING_S, g.period_s)
    g.keep("sunk", sunk, "m", "the overshoot of a touchdown that is still to be undone", LEGS)
    feet = body.to_root(ground + ca.vertcat(ca.SX.zeros(2, 4), (lift - sunk).T))
    return g.show("planned_foot", feet, "m", "foot centres in the root frame", LEGS, XYZ)


def _catch(g: Graph, estimate: Estimate, body: Body) -> Expr:
    """How far a body that tips carries its COM. A trotting foot steps there to catch it."""
    trot = g.config.trot
    tipped = estimate.attitude - body.attitude + trot.catch_s * estimate.angular_rate[:2]
    tipped = low_pass(
        g.last("tipped", 2), tipped - shorten(tipped, trot.catch_slack_rad), _CATCH_FILTER_S, g.period_s
    )
    g.keep("tipped", tipped, "rad", "expected, beyond the slack", ("roll", "pitch"))
    return trot.height_m * shorten(trot.catch_share * ca.vertcat(tipped[1], -tipped[0]), _MAX_CATCH_SHARE)


def _height_rates(g: Graph, ground: Expr, estimate: Estimate, intent: Intent, body: Body) -> Expr:
    """If the body is not at its planned attitude, the ground is not where the plan has it."""
    trusted = is_in(intent.mode, Mode.RISING, Mode.STANDING, Mode.WALKING)
    gain_hz = g.by_gait(g.config.posture.attitude_gain_hz, g.config.trot.attitude_gain_hz)
    error = trusted * gain_hz * (estimate.attitude - body.attitude)
    rates = error[0] * ground[1, :] - error[1] * ground[0, :] - body.ground.centre[2] / _LEVELLING_S
    # In someone's arms the IMU says nothing of the ground, so the feet get ready for a level one.
    return where(estimate.lifted, -ground[2, :] / _LEVELLING_S, rates)
