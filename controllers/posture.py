"""Posture, part two: the body's height and attitude over the ground, and the bend of its trunk.

Plans are made in the path frame: level, and moving at the planned velocity. The body sits above
its origin, displaced by the shift.
"""

from dataclasses import dataclass

import numpy as np

from ..robots.model import RobotModel
from ..robots.symbolic import Expr, ca, clip, constant, evaluate, low_pass, rotation_from_rpy, where
from .behaviour import Intent
from .config import ControllerConfig
from .correction import Correction
from .graph import Graph
from .modes import Mode, is_in

_SMOOTHING_S = 0.5
_MAX_SLOPE = 0.6


@dataclass(frozen=True)
class Plane:
    centre: Expr
    slope: Expr  # rise along x and y

    def height_at(self, points: Expr) -> Expr:
        return self.centre[2] + self.slope.T @ (points[:2, :] - self.centre[:2])


@dataclass(frozen=True)
class Body:
    position: Expr
    attitude: Expr
    trunk_rad: Expr
    ground: Plane

    def to_root(self, points: Expr) -> Expr:
        return rotation_from_rpy(self.attitude[0], self.attitude[1]).T @ (points - self.position)


def smooth_step(share: Expr) -> Expr:
    share = clip(share, 0, 1)
    return share**2 * (3 - 2 * share)


def com_gain(model: RobotModel) -> float:
    """How far the COM follows a shift of the body: a link halfway down a leg moves half as far."""
    pose, height_m = model.pose(constant(model.rest_pose)), model.rest_height_m
    gain = 0.0
    for name, link in model.tree.links.items():
        z_m = evaluate(pose.position[name] + pose.rotation[name] @ constant(link.com_in_link))[2]
        in_leg = set(model.tree.driven_joints_above(name)) - set(model.file.trunk)
        gain += link.mass_kg / model.mass_kg * (np.clip(1 + z_m / height_m, 0, 1) if in_leg else 1)
    return float(gain)


def fit_plane(points: Expr) -> Plane:
    centre = ca.sum2(points) / 4
    arms = points - centre
    spread = arms[:2, :] @ arms[:2, :].T + 1e-6 * ca.SX.eye(2)
    return Plane(centre, clip(ca.inv_minor(spread) @ arms[:2, :] @ arms[2, :].T, -_MAX_SLOPE, _MAX_SLOPE))


def trunk_angles(
    model: RobotModel, config: ControllerConfig, shift_y_m: Expr, bend_rad: Expr, bumps_m: Expr
) -> Expr:
    """The trunk angles that best move each hip as wished, whatever joints the trunk has."""
    trunk, pose = model.file.trunk, model.pose(constant(model.rest_pose))
    wishes, jacobian = [], np.zeros((4, 3, len(trunk)))
    for index, leg in enumerate(model.legs):
        hip = evaluate(pose.joint_position[leg.joints[0]])
        for joint in set(model.tree.driven_joints_above(leg.foot)) & set(trunk):
            axis, pivot = evaluate(pose.joint_axis[joint]), evaluate(pose.joint_position[joint])
            jacobian[index, :, trunk.index(joint)] = np.cross(axis, hip - pivot)
        # Both ends curl into a turn, and both stay behind when the middle shifts sideways.
        curl = constant(np.sign(hip[0]) * np.cross((0, 0, 1), hip)) * bend_rad
        wishes.append(
            curl
            + ca.vertcat(
                0, -config.posture.spine_shift * shift_y_m, config.posture.spine_twist * bumps_m[index]
            )
        )
    return (
        constant(np.linalg.pinv(jacobian.reshape(12, -1)).round(9)) @ ca.vertcat(*wishes)
        if trunk
        else ca.SX(0, 1)
    )


def carry_body(g: Graph, shift_m: Expr, intent: Intent, correction: Correction) -> Body:
    model, config = g.model, g.config
    on = 1 - is_in(intent.mode, Mode.OFF)
    ground = g.last("ground", 3, 4)
    plane = fit_plane(ground)
    parallel = ca.vertcat(ca.atan(plane.slope[1]), -ca.atan(plane.slope[0]))
    # Lying down, the belly must meet the ground flat whatever the setting.
    following = 1 + (config.posture.slope_following - 1) * intent.risen
    # A foot that climbs is not on the ground, so the body does not follow it.
    wanted = where(g.last("climbs"), g.last("planned_attitude", 2), following * parallel)
    attitude = on * low_pass(g.last("planned_attitude", 2), wanted, _SMOOTHING_S, g.period_s)

    lying_m = model.lying_height_m
    height_m = lying_m + (intent.height_m - lying_m) * smooth_step(intent.risen) + correction.height_m
    bumps_m = (ground[2, :] - plane.height_at(ground)).T
    bend_rad = (
        g.by_gait(config.posture.spine_turn, config.trot.spine_turn) * intent.velocity[2] * g.gait.stance_s
    )
    bent = trunk_angles(model, config, 0, bend_rad, bumps_m * intent.risen)
    bent = on * low_pass(g.last("trunk_bend", len(model.file.trunk)), bent, _SMOOTHING_S, g.period_s)
    g.keep(
        "trunk_bend",
        bent,
        "rad",
        "the part of the trunk's angles that turns and bumps ask for",
        model.file.trunk,
    )
    return Body(
        position=ca.vertcat(
            shift_m + correction.shift_m,
            g.show("height", height_m, "m", "planned, of the root above the foot centres"),
        ),
        attitude=g.show("planned_attitude", attitude, "rad", "of the root link", ("roll", "pitch"))
        + correction.attitude_rad,
        trunk_rad=bent + trunk_angles(model, config, shift_m[1], 0, np.zeros(4)),
        ground=plane,
    )
