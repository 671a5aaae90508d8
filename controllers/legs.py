"""Legs: footholds and swing paths in the path frame, and the joint angles that follow them."""

import math

from ..robots.layout import XY, XYZ
from ..robots.model import RobotModel
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, towards, where
from .behaviour import Intent
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .posture import Body, smooth_step
from .reflexes import Steps
from .strides import body_speed_at

_LEVELLING_S = 0.5  # time constant with which the body rises and sinks with the mean of its feet
_MAX_STEP_SHARE = 0.4  # of the body's height: how far a foot may stand above or below the rest
_DAMPING_SHARE = 0.02  # of the leg's height: keeps the solution finite at full stretch
_POSTURE_PULL = 0.2  # per tick: how fast a leg's spare joint returns to the reference pose


def swing_path(progress: Expr) -> tuple[Expr, Expr]:
    """The shares of the stride covered and of the clearance gained. The foot rises before it moves."""
    return smooth_step((progress - 0.1) / 0.8), ca.sin(math.pi * progress) ** 2


def place_feet(g: Graph, estimate: Estimate, intent: Intent, body: Body, steps: Steps) -> Expr:
    """Foot centres in the root frame."""
    gait, reflexes = g.config.gait, g.config.reflexes
    homes = constant(g.model.rest_feet[:2])
    ground = g.last("ground", 3, 4)
    ground -= (
        ca.vertcat(body_speed_at(ground, intent.velocity), -_height_rates(g, ground, estimate, intent, body))
        * g.period_s
    )
    ground += ca.vertcat(g.last("rolled", 2, 4) * ca.repmat(1 - steps.swing.T, 2, 1), ca.SX.zeros(1, 4))

    covered, raised = swing_path(steps.progress)
    last_covered = g.last("covered", 4)
    # Each tick closes its share of the way that is left, so a foothold may move while the foot flies.
    closing = steps.swing * clip((covered - last_covered) / ca.fmax(1 - last_covered, 1e-6), 0, 1)
    ahead_s = gait.stance_s / 2 + gait.swing_s * (1 - steps.progress)
    footholds = homes + body_speed_at(homes, intent.wished_velocity) * ca.repmat(ahead_s.T, 2, 1)
    ground += (ca.vertcat(footholds, body.ground.height_at(footholds)) - ground) * ca.repmat(closing.T, 3, 1)

    # A foot that touches stays where the encoders saw it, which undoes the overshoot of the delays.
    last_lift = g.last("lift", 4)
    overshoot = clip(
        (estimate.feet_in_root[2, :] - g.last("planned_foot", 3, 4)[2, :]).T, 0, gait.clearance_m / 2
    )
    searched = steps.searching * reflexes.search_speed_m_s * g.period_s
    heights = ground[2, :] + (steps.touched_down * (last_lift + overshoot) - searched).T
    ground = ca.vertcat(
        ground[:2, :], clip(heights, -_MAX_STEP_SHARE * gait.height_m, _MAX_STEP_SHARE * gait.height_m)
    )
    ground = where(is_in(g.last("mode"), Mode.OFF), ca.vertcat(homes, ca.SX.zeros(1, 4)), ground)
    lowered = towards(last_lift, 0, reflexes.search_speed_m_s * g.period_s) * (1 - steps.touched_down)
    lift = where(steps.swing, gait.clearance_m * raised, lowered)

    g.keep("covered", steps.swing * covered, "", "share of the stride that a swing has covered", LEGS)
    g.keep("ground", ground, "m", "the point under each foot, in the path frame", LEGS, XYZ)
    g.show("lift", lift, "m", "planned height of each foot above the ground", LEGS)
    feet = body.to_root(ground + ca.vertcat(ca.SX.zeros(2, 4), lift.T))
    return g.show("planned_foot", feet, "m", "foot centres in the root frame", LEGS, XYZ)


def _height_rates(g: Graph, ground: Expr, estimate: Estimate, intent: Intent, body: Body) -> Expr:
    """If the body is not at its planned attitude, the ground is not where the plan has it."""
    trusted = is_in(intent.mode, Mode.RISING, Mode.STANDING, Mode.WALKING)
    error = trusted * g.config.posture.attitude_gain_hz * (estimate.attitude - body.attitude)
    return error[0] * ground[1, :] - error[1] * ground[0, :] - body.ground.centre[2] / _LEVELLING_S


def ik_step(model: RobotModel, angles_rad: Expr, trunk_rad: Expr, feet: Expr, reference_rad: Expr) -> Expr:
    """One damped least-squares step towards `feet`. A tick's move is small enough that one suffices."""
    angles_rad = ca.SX(angles_rad)
    if model.file.trunk:
        angles_rad[model.indices(model.file.trunk)] = trunk_rad
    pose = model.pose(angles_rad)
    damping = (_DAMPING_SHARE * model.height_at(model.rest_pose)) ** 2 * ca.SX.eye(3)
    for index, leg in enumerate(model.legs):
        joints, jacobian = model.indices(leg.joints), pose.jacobian(leg.foot, leg.joints)
        pull = _POSTURE_PULL * (len(joints) > 3) * (reference_rad[joints] - angles_rad[joints])
        miss = feet[:, index] - pose.position[leg.foot] - jacobian @ pull
        angles_rad[joints] += pull + clip(
            jacobian.T @ (ca.inv_minor(jacobian @ jacobian.T + damping) @ miss), -0.5, 0.5
        )
    return angles_rad


def solve_joints(g: Graph, feet: Expr, body: Body, intent: Intent, low_rad: Expr, high_rad: Expr) -> Expr:
    model = g.model
    reference = constant(model.lying_pose) + constant(model.rest_pose - model.lying_pose) * smooth_step(
        intent.risen
    )
    start = where(is_in(g.last("mode"), Mode.OFF), reference, g.last("solution", len(model.joints)))
    solution = clip(ik_step(model, start, body.trunk_rad, feet, reference), low_rad, high_rad)

    # A ball foot rolls as its leg turns. A plan that ignored this would make the legs fight each other.
    axes = model.pose(constant(model.rest_pose)).joint_axis
    turned: list[Expr] = [
        sum(axes[joint] * (solution - start)[model.joints.index(joint)] for joint in leg.joints)
        for leg in model.legs
    ]
    rolled = ca.horzcat(*(ca.vertcat(turn[1], -turn[0]) for turn in turned)) * model.file.feet.radius_m
    g.keep(
        "rolled",
        rolled * is_in(intent.mode, Mode.RISING, Mode.STANDING, Mode.WALKING, Mode.LOWERING),
        "m",
        "by each foot in this tick",
        LEGS,
        XY,
    )
    return g.keep("solution", solution, "rad", "of the inverse kinematics", model.joints)
