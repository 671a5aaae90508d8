"""Posture, part one: where to shift the body so that three feet can carry the coming step."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..robots.layout import XY
from ..robots.model import GRAVITY_M_S2
from ..robots.symbolic import Expr, ca, clip, constant, length, low_pass, towards, where
from . import trot_shift
from .actor import ACTORS, OBSERVATION, OBSERVATION_LIMIT, Shifter, feature_names, mean_action
from .behaviour import Intent
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .polygons import axis_margins, inradius, safest_point
from .posture import com_gain

_ARRIVAL_S = 0.06  # time constant of the last stretch of a shift
_BRAKING_SHARE = 0.75  # of the acceleration, so that the approach has some in reserve
_ON_THE_SPOT_SHARE = 0.4  # of the acceleration
_BRAKING_LEAN_S = 0.15
_LIFTING_SHARE = 0.85
_STEADY_S = 0.08


class Event(IntEnum):
    NONE = 0
    DECISION = 1  # the next tick acts on this tick's observation
    STEP = 2  # the leg has lifted or was skipped; the observation is the last for its triangle


@dataclass(frozen=True)
class Shift:
    offset_m: Expr
    safe_to_lift: Expr


def shift_body(
    g: Graph, shifter: Shifter, exploration: Expr, estimate: Estimate, intent: Intent, waiting: Expr
) -> Shift:
    """While `waiting`, the body must not move onto a foot that has yet to find the ground."""
    config = g.config.posture
    gait = g.config.gait
    gain = com_gain(g.model)
    source = shifter.source_in("crawl")
    limit = ca.vertcat(config.max_shift_x_m, config.max_shift_y_m)
    shift, goal, mid_step = g.last("shift", 2), g.last("shift_goal", 2), g.last("mid_step")
    walking = is_in(intent.mode, Mode.WALKING)
    four_down = walking * (1 - mid_step) * (1 - intent.pausing)
    until_lift_off_s = (1 - mid_step) * ca.dot(g.last("until_lift_off", 4), g.last("stepping_leg", 4))

    # Decisions look at where the COM will be in mid-swing, once the shift already asked for is made.
    # That makes a decision's effect visible at once, however slowly the body follows.
    travel = intent.velocity[:2] * (until_lift_off_s + gait.swing_s / 2)
    # The encoders show the body where it was a delay ago, and it has yet to make up that part of the shift.
    behind = (
        (estimate.feet_in_root - g.last("planned_foot", 3, 4))[:2, :] @ (1 - g.last("stepping_leg", 4)) / 3
    )
    unshifted = gain * (travel - shift + behind)

    move = (g.last("event") == int(Event.DECISION)) * _action(g, shifter, exploration)
    trot_goal = trot_shift.aim(g, shifter.source_in("trot"), move, gain, estimate)
    if source == "learned":
        goal += move * config.max_increment_m
    elif source == "model":
        centre = estimate.urdf_com[:2] + unshifted
        best = safest_point(estimate.triangle, centre - gain * limit, centre + gain * limit)
        free = (until_lift_off_s > config.settle_s / 2) + g.last("held")  # a late step leaves no other time
        goal = where(four_down * free, (best - centre) / gain, goal)
    if source != "none":
        goal = clip(goal, -limit, limit)
        goal += four_down * _backing_off(g, estimate, estimate.com[:2] + gain * (goal - shift)) / gain
    goal = g.by_gait(ca.fmax(mid_step, 1 - intent.pausing) * clip(goal, -limit, limit), trot_goal)
    # After a fault the shift stays while the lifted foot comes down.
    goal = where(is_in(intent.mode, Mode.HOLDING), g.last("shift_goal", 2), walking * goal)

    settled = g.show(
        "settled_com",
        estimate.com[:2] + unshifted + gain * goal,
        "m",
        "expected in mid-swing, in the level frame",
        XY,
    )
    settled_margin_m = estimate.triangle.margin(settled)
    safe_m = g.config.reflexes.safe_margin_m
    deciding = four_down * ((until_lift_off_s > config.settle_s) + (settled_margin_m < safe_m) > 0)
    way_m = g.by_gait(axis_margins(estimate.triangle, settled), trot_shift.feel_tipping(g, estimate))
    _observe(g, way_m, goal / g.by_gait(limit, g.config.trot.max_shift_m), g.by_gait(deciding, walking))
    g.show(
        "margin_ratio",
        settled_margin_m / inradius(estimate.triangle),
        "",
        "expected in mid-swing; 1 is the best",
    )

    shift, speed = _follow(g, goal, waiting * (source != "none"), intent)
    # What is left of the move must be gentle: braking tips the robot as a misplaced COM would.
    lean_m = (length(goal - shift) + length(speed) * _BRAKING_LEAN_S) / 2
    # The centre of pressure shows what the COM cannot: that the body rocks, or a side has unloaded.
    pressure_margin_m = estimate.triangle.margin(estimate.pressure_centre)
    worst_m = ca.fmin(ca.fmin(estimate.margin_m, settled_margin_m) - lean_m, pressure_margin_m)
    # Decisions stop at the full margin, so asking for all of it here could wait for ever.
    # While a step lasts, the margins are still those of its own triangle, and say nothing of the next.
    steady = g.count(
        "safe_ticks",
        (worst_m >= _LIFTING_SHARE * safe_m) * (1 - waiting) * (1 - mid_step),
        "that a lift-off has looked safe",
    )
    return Shift(shift, 1 if source == "none" else steady >= g.ticks(_STEADY_S))


def _backing_off(g: Graph, estimate: Estimate, com: Expr) -> Expr:
    """The move that keeps `com` far enough inside the four feet for the body to brake there."""
    config, sides = g.config.posture, estimate.quadrilateral
    braking = _BRAKING_SHARE * ca.vertcat(config.acceleration_x_m_s2, config.acceleration_y_m_s2)
    lean_m = braking * g.config.gait.height_m / GRAVITY_M_S2  # how far braking moves the centre of pressure
    return sum(
        normal * ca.fmax(config.edge_guard_m + ca.dot(ca.fabs(normal), lean_m) - distance_m, 0)
        for normal, distance_m in zip(sides.normals, sides.distances(com), strict=True)
    )


def _action(g: Graph, shifter: Shifter, exploration: Expr) -> Expr:
    if not shifter.learned_gaits:
        return 0
    weights = [
        g.parameter(
            ACTORS[gait], "", f"weights of the {gait}'s learned shift", XY, feature_names(shifter.grid_size)
        )
        for gait in shifter.learned_gaits
    ]
    # Choosing between two results takes far less code than choosing between all their weights.
    actions = [mean_action(each, g.last("observation", 4), shifter.grid_size) for each in weights]
    return clip((g.by_gait(*actions) if len(actions) == 2 else actions[0]) + exploration, -1, 1)


def _observe(g: Graph, margins_m: Expr, shift_share: Expr, deciding: Expr) -> None:
    g.show(
        "ssm", margins_m, "m", "way to the coming triangle's middle, or to where a trot's diagonals cross", XY
    )
    half_stance_m = constant(np.abs(g.model.rest_feet[:2]).mean(axis=1)) * g.by_gait(
        1, trot_shift.STANCE_SHARE
    )
    observation = clip(
        ca.vertcat(margins_m / half_stance_m, shift_share), -OBSERVATION_LIMIT, OBSERVATION_LIMIT
    )
    g.show("observation", observation, "", "SSM over half the stance, and shift over its limit", OBSERVATION)

    ticks = g.count("deciding_ticks", deciding, "since decisions began") - 1
    interval = g.ticks(g.by_gait(g.config.posture.decision_s, trot_shift.CYCLES_A_DECISION * g.gait.period_s))
    waited = g.count("since_decision", g.last("event") != int(Event.DECISION), "since the last decision") + 1
    decision = (ticks >= 0) * (waited >= interval)
    step = g.last("undecided") * g.last("mid_step") * (1 - g.trotting)
    g.keep(
        "undecided",
        ca.fmax(decision, g.last("undecided") * (1 - step)) * (1 - g.trotting),
        "",
        "1 until a decision's step is taken",
    )
    event = decision * int(Event.DECISION) + step * int(Event.STEP)
    g.show("event", event, "", "1 before the actor decides, 2 when the step that it prepared begins")


def _follow(g: Graph, goal: Expr, waiting: Expr, intent: Intent) -> tuple[Expr, Expr]:
    """Move to the goal within the acceleration limits, then round the corners, which would rock the body."""
    config = g.config.posture
    acceleration = ca.vertcat(config.acceleration_x_m_s2, config.acceleration_y_m_s2)
    # Stepping on the spot, the COM comes nearer to single feet, and a brisk start would overload them.
    share = where(g.trotting + ca.sumsqr(intent.wished_velocity) > 0, 1, _ON_THE_SPOT_SHARE)
    gap, speed = (1 - waiting) * (goal - g.last("raw_shift", 2)), g.last("raw_shift_speed", 2)
    braking_speed = ca.sqrt(2 * _BRAKING_SHARE * share * acceleration * ca.fabs(gap))
    wanted = clip(gap / _ARRIVAL_S, -braking_speed, braking_speed)
    braking = speed * (wanted - speed) < 0  # always in full, since a stop may come at full speed
    speed = towards(speed, wanted, where(braking, 1, share) * acceleration * g.period_s)
    raw = g.keep(
        "raw_shift", g.last("raw_shift", 2) + speed * g.period_s, "m", "the shift before smoothing", XY
    )
    smoothing_s = g.by_gait(config.smoothing_s, trot_shift.SMOOTHING_CYCLES * g.config.trot.period_s)
    shift = low_pass(g.last("shift", 2), raw, smoothing_s, g.period_s)
    g.keep("raw_shift_speed", speed, "m/s", "of the shift before smoothing", XY)
    g.show("shift_goal", goal, "m", "where the shift is heading", XY)
    return g.show("shift", shift, "m", "of the body from its path", XY), (
        shift - g.last("shift", 2)
    ) / g.period_s
