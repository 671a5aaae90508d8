"""The trot's shift. Two feet leave no margin, so the COM belongs where the diagonals cross."""

from ..robots.layout import XY
from ..robots.symbolic import Expr, ca, clip, constant, low_pass
from .actor import Source
from .estimation import Estimate
from .graph import Graph

# One to make the move, and two to feel its effect, since a trot may rock at half its own rate.
CYCLES_A_DECISION = 3
SMOOTHING_CYCLES = 0.25
STANCE_SHARE = 0.3  # of half the stance: a way that the actor sees as 1
_WAY_PER_RAD = 5  # heights: roughly how far off a COM is that keeps the body rolled by a radian


def aim(g: Graph, source: Source, move: Expr, com_gain: float, estimate: Estimate) -> Expr:
    trot, goal = g.config.trot, g.last("shift_goal", 2)
    if source == "learned":
        goal = goal + move * trot.max_increment_m
    elif source == "model":
        way = constant(g.model.rest_feet[:2].mean(axis=1)) - estimate.urdf_com[:2] - g.last("shift", 2)
        goal = low_pass(
            goal, g.last("shift", 2) + way / com_gain, CYCLES_A_DECISION * trot.period_s, g.period_s
        )
    return clip(goal * (source != "none"), -trot.max_shift_m, trot.max_shift_m)


def feel_tipping(g: Graph, estimate: Estimate) -> Expr:
    """The way to the crossing, as the IMU alone suggests it. The foot forces' biases would put it off by too much.

    A COM to one side rolls the body that way on both diagonals. One ahead rolls it towards each swinging front leg in turn.
    """
    trot, swing = g.config.trot, g.last("swing", 4)
    off_plan = estimate.attitude - g.last("planned_attitude", 2)
    rolling = estimate.angular_rate[0] * trot.swing_s / 4
    felt = ca.vertcat(
        rolling * (swing[0] - swing[1]),
        off_plan[0],
        ca.sumsqr(estimate.angular_rate[:2]),
        ca.sumsqr(off_plan),
    )
    ticks, means = g.last("since_decision") - g.ticks(trot.period_s) + 2, g.last("tipping_means", 4)
    means = means + (ticks > 0) * (felt - means) / ca.fmax(ticks, 1)
    g.keep(
        "tipping_means",
        means,
        "",
        "over the whole cycles before a decision",
        (*XY, "square_rate", "square_angle"),
    )
    g.show(
        "tipping_rate",
        ca.sqrt(means[2]),
        "rad/s",
        "RMS of the roll and pitch rates since the trot's last shift",
    )
    g.show(
        "tipping_angle", ca.sqrt(means[3]), "rad", "RMS of the deviation from the planned attitude, likewise"
    )
    return _WAY_PER_RAD * trot.height_m * ca.vertcat(trot.fore_aft_feel, 1) * means[:2]
