"""Balance: which feet carry the body, and the joint torques that hold it on its plan.

Its feedback asks for an acceleration in proportion to an error. That damps the slow sway of soft legs, and is too weak
to stir the fast modes that the sensors' delays would feed.
"""

from ..robots.loads import holding_torques_nm, load_shares
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, constant, rotation_from_rpy, shorten, towards, where
from .estimation import Estimate, is_blind
from .graph import Graph
from .odometry import Motion
from .posture import Body, com_gain
from .rhythm import Beat

_MAX_ACCELERATION_M_S2 = GRAVITY_M_S2 / 2
_TROT_HANDOVER = 0.25  # of the swing's time
_GYRATION_SHARE = 0.7  # a body's squared radius of gyration, over the square of half its stance
_THIN_STANCE = {"crawl": 0.001, "trot": 0.08}  # of the square of half the stance's width


def support_torques_nm(
    g: Graph, estimate: Estimate, body: Body, motion: Motion, beat: Beat, swing: Expr, trust: Expr
) -> Expr:
    """`trust` scales the feedback, from 0 to 1."""
    model, config = g.model, g.config.balance
    sway = (
        trust * g.by_gait(config.sway_damping_hz, g.config.trot.sway_damping_hz) * motion.velocity_error_m_s
    )
    acceleration = com_gain(model) * motion.planned_acceleration_m_s2 - ca.vertcat(sway, 0)
    felt = shorten(acceleration, _MAX_ACCELERATION_M_S2) + ca.vertcat(0, 0, GRAVITY_M_S2)

    # The ground's force turns the body where its line misses the COM.
    half_stance_m = abs(model.rest_feet[:2]).mean(axis=1)
    tipping = config.rocking_damping_hz * estimate.angular_rate[:2] + config.levelling_hz2 * (
        estimate.attitude - body.attitude
    )
    miss_m = (
        trust
        * constant(_GYRATION_SHARE * half_stance_m**2 / GRAVITY_M_S2)
        * ca.vertcat(tipping[1], -tipping[0])
    )

    root_to_level = rotation_from_rpy(*ca.vertsplit(where(is_blind(g), body.attitude, estimate.attitude)))
    contacts = estimate.feet_in_root - root_to_level[2, :].T * model.file.feet.radius_m
    arms = root_to_level @ (contacts - estimate.pose.com) - ca.vertcat(g.last("com_offset", 2), 0)
    shares = load_shares(
        arms[:2, :] - felt[:2] @ arms[2, :] / felt[2] - miss_m,
        _bearing(g, beat, swing),
        g.by_gait(*_THIN_STANCE.values()) * half_stance_m[1] ** 2,
    )
    g.show("load_share", shares, "", "of the weight, planned for each foot", LEGS)
    return holding_torques_nm(model, estimate.pose, contacts, shares, root_to_level.T @ felt)


def _bearing(g: Graph, beat: Beat, swing: Expr) -> Expr:
    """A crawling foot takes load once it has touched. A trot cannot wait, so its feet push down as their time ends."""
    lifted = g.by_gait(swing, beat.in_window * (beat.progress < 1 - _TROT_HANDOVER / 2))
    handover_s = g.by_gait(g.config.feedforward.handover_s, _TROT_HANDOVER * g.config.trot.swing_s)
    unloaded = towards(g.last("unloaded", 4), lifted, g.period_s / handover_s)
    return 1 - g.keep("unloaded", unloaded, "", "0 for a foot that takes its full share of the weight", LEGS)
