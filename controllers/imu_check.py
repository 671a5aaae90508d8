"""Cross-checks of the IMU's signs: its attitude against its own gyro, against gravity, and against the standing legs.

A reversed axis turns the controller's levelling into a slow rocking that grows. Each check asks whether the readings would
agree far better with that axis reversed, so a push or a slip, which neither sign explains, raises no fault.
"""

import math

from ..robots.layout import XY, XYZ
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, least, low_pass, where
from .estimation import Estimate
from .graph import Graph
from .modes import Fault, Mode, is_in

_AXES = ("roll", "pitch")
_MEMORY_S = 1.0  # of a turn; short enough to forget a gyro's bias
_EVIDENCE_S = 0.4
_GAP_FILTER_S = 0.2
_LEG_EVIDENCE_S = 3.0
_QUICKEST_S = 0.08
_OFF_THE_BELLY = 0.3  # of the way up
_BETTER_SHARE = 0.15  # of the squared disagreement, that may be left when an axis is reversed
_THIN_STANCE = 0.1  # of the square of half the stance's width

# Smaller disagreements may be noise, play, delay, or the offset of a foot that has yet to step.
_LEAST_GYRO_GAP_RAD = math.radians(2.5)
_LEAST_JUMP_RAD = math.radians(10)  # in one tick
_LEAST_LEG_GAP_RAD = math.radians(4)
_LEAST_LEAN_RAD = {"crawl": math.radians(9), "trot": math.radians(5)}


def check_imu(g: Graph, estimate: Estimate) -> Expr:
    """The fault that names a reversed axis, or 0."""
    on = is_in(g.last("mode"), Mode.ALIGNING, Mode.RISING, Mode.STANDING, Mode.WALKING)
    turn_rad = estimate.attitude - g.last("attitude", 2)
    reverse = _against_the_gyro(g, estimate, turn_rad, on) + _against_gravity(g, estimate, on)
    # A trot's feet slip and miss the ground too often to be a witness.
    crawling = is_in(g.last("mode"), Mode.STANDING, Mode.WALKING) * (1 - g.trotting)
    crawling *= (1 - estimate.on_shins) * (1 - estimate.lifted)
    reverse += _against_the_legs(g, estimate, turn_rad, crawling)
    falling = on * (estimate.acceleration[2] < -1.5 * GRAVITY_M_S2)
    upside_down = g.count("falling_ticks", falling, "that gravity has seemed reversed") > g.ticks(_EVIDENCE_S)
    fault = where(upside_down, int(Fault.IMU_VERTICAL), 0)
    return where(reverse[0], int(Fault.IMU_ROLL), where(reverse[1], int(Fault.IMU_PITCH), fault))


def _against_the_gyro(g: Graph, estimate: Estimate, turn_rad: Expr, on: Expr) -> Expr:
    turns = ca.horzcat(turn_rad, g.period_s * estimate.angular_rate[:2])
    jumped = on * (ca.fabs(turns[:, 0] - turns[:, 1]) > _LEAST_JUMP_RAD)
    turns = on * (g.last("imu_turn", 2, 2) * (1 - g.period_s / _MEMORY_S) + turns)
    turned, spun = ca.horzsplit(g.keep("imu_turn", turns, "rad", "recent", ("attitude", "gyro"), _AXES))
    gaps = on * low_pass(
        g.last("gyro_gap", 2, 2), ca.horzcat(turned - spun, turned + spun) ** 2, _GAP_FILTER_S, g.period_s
    )
    g.keep("gyro_gap", gaps, "rad^2", "between the two turns", ("as_read", "reversed"), _AXES)
    return jumped + _is_better(gaps[:, 1], gaps[:, 0], _LEAST_GYRO_GAP_RAD)


def _against_gravity(g: Graph, estimate: Estimate, on: Expr) -> Expr:
    """The force that holds the body is vertical on average. A reversed axis leans it by twice the body's tilt."""
    support = ca.repmat(estimate.acceleration + constant((0, 0, GRAVITY_M_S2)), 1, 2)
    if g.model.has_foot_forces:
        # In a trot only they catch an IMU that is turned round whole. A lying foot leans one diagonal, and not both.
        diagonals_n = estimate.force[:, [0, 1]] + estimate.force[:, [3, 2]]
        off_its_belly = g.last("risen") > _OFF_THE_BELLY
        support = where(g.trotting * off_its_belly, 2 * diagonals_n / g.model.mass_kg, support)
    # A plain mean at first, since a trot that starts on a slope has no time to lose.
    on_s = g.count("on_ticks", on, "since power came on") * g.period_s
    filter_s = ca.fmin(on_s - on * g.period_s, _EVIDENCE_S)
    support = on * low_pass(g.last("mean_support", 3, 2), support / GRAVITY_M_S2, filter_s, g.period_s)
    attitude = on * low_pass(g.last("mean_attitude", 2), estimate.attitude, filter_s, g.period_s)
    g.keep("mean_support", support, "g", "the supporting force", ("lf_rh", "rf_lh"), XYZ)
    g.keep("mean_attitude", attitude, "rad", "meanwhile", _AXES)
    leaning = 1 - estimate.lifted
    for x, y, z in map(ca.vertsplit, ca.horzsplit(support)):
        lean_rad = ca.vertcat(-y, x) / ca.fmax(z, 0.5)
        leaning *= _is_better(
            (lean_rad - 2 * attitude) ** 2, lean_rad**2, g.by_gait(*_LEAST_LEAN_RAD.values())
        )
    ticks = g.keep(
        "leaning_ticks", leaning * (g.last("leaning_ticks", 2) + 1), "ticks", "that it has leant so", _AXES
    )
    return ticks > g.ticks(clip(on_s / 2, _QUICKEST_S, _EVIDENCE_S))


def _against_the_legs(g: Graph, estimate: Estimate, turn_rad: Expr, on: Expr) -> Expr:
    """Standing feet do not move, so the legs show how the body turns."""
    shares = g.last("load_share", 4)
    if g.model.has_foot_forces:
        shares = clip(estimate.load / (g.model.mass_kg * GRAVITY_M_S2), 0, shares)
    weights = shares**2
    weights /= ca.fmax(ca.sum1(weights), 0.1)
    arms_m = estimate.feet[:2, :] - estimate.feet[:2, :] @ weights
    levers_m = ca.vertcat(arms_m[1, :], -arms_m[0, :])  # how far a roll and a pitch lift each foot
    weighted = levers_m @ ca.diag(weights)
    spread = weighted @ levers_m.T
    inverse = ca.inv_minor(spread + constant(_THIN_STANCE * g.model.rest_feet[1, 0] ** 2) * ca.SX.eye(2))
    heights_m = g.keep("foot_height", estimate.feet_in_root[2, :].T, "m", "in the root frame", LEGS)
    seen = inverse @ ca.horzcat(weighted @ (g.last("foot_height", 4) - heights_m), spread @ ca.diag(turn_rad))
    seen = on * (g.last("leg_turn", 2, 3) * (1 - g.period_s / _MEMORY_S) + seen)
    meaning = "recent: by the legs, and what they should show of the IMU's roll and of its pitch"
    legs, roll, pitch = ca.horzsplit(g.keep("leg_turn", seen, "rad", meaning, ("legs", *_AXES), XY))
    gaps = [ca.sumsqr(legs - a * roll - b * pitch) for a, b in ((1, 1), (-1, 1), (1, -1), (-1, -1))]
    # A foot that slips off an edge can look like a reversal for a moment, so the earlier agreement counts too.
    gaps = ca.vertcat(*gaps) * _LEG_EVIDENCE_S / _GAP_FILTER_S
    gaps = on * low_pass(g.last("leg_gap", 4), gaps, _LEG_EVIDENCE_S, g.period_s)
    g.keep("leg_gap", gaps, "rad^2", "between the two turns, by what is reversed", ("none", *_AXES, "both"))
    best = least(ca.vertsplit(gaps[1:]))
    pitch_alone = best == gaps[2]
    return _is_better(best, gaps[0], _LEAST_LEG_GAP_RAD) * ca.vertcat(1 - pitch_alone, pitch_alone)


def _is_better(reversed_rad2: Expr, as_read_rad2: Expr, least_rad: Expr) -> Expr:
    return (as_read_rad2 > least_rad**2) * (reversed_rad2 < _BETTER_SHARE * as_read_rad2)
