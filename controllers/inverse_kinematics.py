"""The joint angles that put the feet where the legs' layer wants them."""

from ..robots.layout import XY
from ..robots.model import RobotModel
from ..robots.robot_file import LEGS, Leg
from ..robots.symbolic import Expr, ca, clip, constant, where
from .behaviour import Intent
from .graph import Graph
from .modes import Mode, is_in
from .posture import Body, smooth_step

_DAMPING_SHARE = 0.02  # of the leg's height: keeps the solution finite at full stretch
# How much more a leg minds the tilt of its last link than its other angles. It costs joint speed, which a trot lacks.
UPRIGHT_WEIGHTS = {"crawl": 16, "trot": 1}
_POSTURE_PULL = 0.2  # per tick: how fast a leg's spare joint returns to the reference pose


def _spare_pull(model: RobotModel, leg: Leg, away_rad: Expr, pitch_rad: Expr, weight: Expr) -> Expr:
    """A fourth joint keeps the leg near its reference pose, and its last link upright, clear of the edges of stairs."""
    if len(leg.joints) == 3:
        return ca.SX.zeros(3)
    along_y = constant([model.rest_axes[joint][1] for joint in leg.joints])
    tipped_rad = ca.dot(along_y, away_rad) + pitch_rad
    return -_POSTURE_PULL * (away_rad + weight * along_y * tipped_rad) / (1 + weight)


def ik_step(
    model: RobotModel,
    angles_rad: Expr,
    trunk_rad: Expr,
    feet: Expr,
    reference_rad: Expr,
    pitch_rad: Expr,
    upright: Expr,
) -> Expr:
    """One damped least-squares step towards `feet`. A tick's move is small enough that one suffices."""
    angles_rad = ca.SX(angles_rad)
    if model.file.trunk:
        angles_rad[model.indices(model.file.trunk)] = trunk_rad
    pose = model.pose(angles_rad)
    damping = (_DAMPING_SHARE * model.rest_height_m) ** 2 * ca.SX.eye(3)
    for index, leg in enumerate(model.legs):
        joints, jacobian = model.indices(leg.joints), pose.jacobian(leg.foot, leg.joints)
        pull = _spare_pull(model, leg, angles_rad[joints] - reference_rad[joints], pitch_rad, upright)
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
    upright = UPRIGHT_WEIGHTS["crawl"] + (UPRIGHT_WEIGHTS["trot"] - UPRIGHT_WEIGHTS["crawl"]) * g.last(
        "trot_share"
    )
    # After a stop, a spare joint must not go on moving either.
    holding = is_in(intent.mode, Mode.HOLDING)
    reference, pitch_rad = where(holding, start, reference), (1 - holding) * body.attitude[1]
    solution = clip(
        ik_step(model, start, body.trunk_rad, feet, reference, pitch_rad, upright), low_rad, high_rad
    )

    # A ball foot rolls as its leg turns. A plan that ignored this would make the legs fight each other.
    turned: list[Expr] = [
        sum(
            constant(model.rest_axes[joint]) * (solution - start)[model.joints.index(joint)]
            for joint in leg.joints
        )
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
