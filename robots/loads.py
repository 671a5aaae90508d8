"""Static and inertial loads on the joints: the torques that carry the robot, and the legs' mass matrix."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Array
from .kinematics import Pose
from .model import GRAVITY_M_S2, RobotModel
from .symbolic import Expr, ca, constant, evaluate, rotation_from_rpy

_DIAGONALS = (1, -1, -1, 1)


def load_shares(feet_m: Expr, bearing: Expr, slack_m2: Expr) -> Expr:
    """Each foot's share of a load at the origin, as four equal springs would take it. `feet_m` is 2 by 4.

    `bearing` is 1 for a foot that stands and 0 for one that does not. Two feet cannot balance a load beside their line;
    `slack_m2` is how thin a stance must be for the balance across it to be given up.
    """
    even = bearing / ca.fmax(ca.sum1(bearing), 1e-3)
    middle = feet_m @ even
    arms = feet_m - middle
    spread = arms @ ca.diag(even) @ arms.T + slack_m2 * ca.SX.eye(2)
    shares = even * (1 - arms.T @ (ca.inv_minor(spread) @ middle))
    # A foot cannot pull. On four feet, moving load from one diagonal to the other mends that and keeps the balance.
    diagonals = constant(_DIAGONALS)
    shares = ca.fmax(shares + diagonals * ca.dot(diagonals, ca.fmax(-shares, 0)) * ca.mmin(bearing), 0)
    return shares / ca.fmax(ca.sum1(shares), 1e-3) * ca.fmin(ca.sum1(bearing), 1)


def holding_torques_nm(
    model: RobotModel, pose: Pose, contacts_m: Expr, shares: Expr, felt_m_s2: Expr
) -> Expr:
    """The joint torques that hold a pose against gravity and acceleration, given each foot's share of the load.

    `felt_m_s2` is the specific force on every link, and the ground pushes along it. All is in the root frame.
    """
    masses, moments = {}, {}
    for name, link in model.tree.links.items():
        masses[name] = link.mass_kg
        moments[name] = link.mass_kg * (
            pose.position[name] + pose.rotation[name] @ constant(link.com_in_link)
        )
    for leg, foot in enumerate(model.feet):  # the ground's force is the weight of a negative mass
        masses[foot] -= model.mass_kg * shares[leg]
        moments[foot] -= model.mass_kg * shares[leg] * contacts_m[:, leg]
    torques = {}
    for joint in reversed(model.tree.joints):
        masses[joint.parent] += masses[joint.child]
        moments[joint.parent] += moments[joint.child]
        if joint.is_driven:
            moment = moments[joint.child] - masses[joint.child] * pose.joint_position[joint.name]
            torques[joint.name] = ca.dot(pose.joint_axis[joint.name], ca.cross(moment, felt_m_s2))
    return ca.vertcat(*(torques[joint] for joint in model.joints))


def standing_torques_nm(model: RobotModel, pitch_rad: float = 0.0) -> Array:
    """The joint torques that hold the rest pose, with the body parallel to ground of that pitch."""
    return _standing_function(model)(pitch_rad).full().ravel()


@lru_cache(maxsize=8)
def _standing_function(model: RobotModel) -> Any:
    pose, feet, pitch = model.pose(constant(model.rest_pose)), constant(model.rest_feet), ca.SX.sym("pitch")
    root_to_level = rotation_from_rpy(0, pitch)
    up = root_to_level[2, :].T
    contacts = feet - up * model.file.feet.radius_m
    shares = load_shares((root_to_level @ (contacts - pose.com))[:2, :], constant(np.ones(4)), 0)
    return ca.Function(
        "standing", [pitch], [holding_torques_nm(model, pose, contacts, shares, GRAVITY_M_S2 * up)]
    )


@lru_cache(maxsize=8)
def leg_inertia_kg_m2(model: RobotModel) -> Array:
    """The joints' mass matrix at rest with the trunk held still, armature included."""
    pose, inertia = model.pose(constant(model.rest_pose)), np.diag(model.servos.armature_kg_m2)
    for name, link in model.tree.links.items():
        if joints := [each for each in model.tree.driven_joints_above(name) if each not in model.file.trunk]:
            rotation = evaluate(pose.rotation[name])
            centre = evaluate(pose.position[name]) + rotation @ link.com_in_link
            axes = np.array([model.rest_axes[joint] for joint in joints])
            speeds = np.cross(axes, [centre - evaluate(pose.joint_position[joint]) for joint in joints])
            turning = axes @ rotation @ link.inertia_kg_m2 @ rotation.T @ axes.T
            inertia[np.ix_(*[model.indices(joints)] * 2)] += link.mass_kg * speeds @ speeds.T + turning
    return inertia.round(9)
