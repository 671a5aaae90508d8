"""Estimation: attitude, contacts, centre of pressure, centre of mass and margins, from the sensors alone.

Results are in the level frame: the root link's origin and heading, with z against gravity.
"""

from dataclasses import dataclass

from ..robots.kinematics import Pose
from ..robots.layout import XY, XYZ, Layout
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import (
    Expr,
    ca,
    constant,
    length,
    low_pass,
    roll_and_pitch,
    rotation_from_rpy,
    shorten,
    where,
)
from .graph import Graph
from .modes import Fault, Mode, is_in
from .polygons import Polygon, all_feet, triangle_without

_BARE_SHARE, _CARRYING_SHARE = 0.2, 0.6  # of the weight
_FLIGHT_S = 0.2  # longer than a trot is ever off the ground
_SETTLING_S = 1.0
_UNFELT_SHARE, _FELT_SHARE = 0.85, 0.9  # of the weight
_JOLT_S = 0.06
_STAIR_SHARE = 0.05  # of the height: a foot that searched so deep has stepped down
_LEVEL_RAD = 0.05


@dataclass(frozen=True)
class Estimate:
    pose: Pose
    attitude: Expr
    tilt_rad: Expr
    angular_rate: Expr
    acceleration: Expr  # without gravity
    feet_in_root: Expr
    feet: Expr
    foot_sensor_n: Expr  # less its zero, in each foot link's frame
    force: Expr
    lifted: Expr  # 1 from when the robot is picked up until it has stood again for a moment
    on_shins: Expr  # 1 while a shin may rest on an edge, and carry weight unfelt
    load: Expr
    contact: Expr
    pressure_centre: Expr
    urdf_com: Expr  # from the URDF's masses alone
    shown_com_offset_m: Expr  # from that to where this tick's forces put it
    com: Expr
    triangle: Polygon  # of the feet that carry the present or coming step
    quadrilateral: Polygon
    margin_m: Expr


def without_absent(g: Graph, layout: Layout, readings: Expr) -> Expr:
    """A sensor that the robot lacks is ignored. The planned angles stand in for encoders, from the lying pose on."""
    model, readings = g.model, ca.SX(readings)
    if not model.has_encoders:
        readings[layout["q"]] = where(
            g.last("started"), g.last("plan", len(model.joints)), constant(model.lying_pose)
        )
    if not model.has_foot_forces:
        readings[layout["foot_sensor"]] = 0
    return readings


def is_blind(g: Graph) -> Expr:
    """After a fault the readings may be anything. The feed-forward must not follow them, so the plan stands in."""
    stopping = (g.last("fault") > int(Fault.STOP_REQUESTED)) * (1 - is_in(g.last("mode"), Mode.OFF))
    return stopping * (g.config.feedforward.load > 0)


def _lifted(g: Graph, weight_share: Expr, standing: Expr) -> Expr:
    """A robot that has not stood on its feet since it got up is on a stand, where it may walk in the air."""
    carrying = weight_share > _CARRYING_SHARE
    has_stood = g.keep(
        "has_stood", standing * ca.fmax(g.last("has_stood"), carrying), "", "1 once its feet carried it"
    )
    bare = g.count(
        "bare_ticks", has_stood * (weight_share < _BARE_SHARE), "with next to no weight on the feet"
    )
    settled = g.count("carrying_ticks", carrying, "with the weight on the feet") > g.ticks(_SETTLING_S)
    lifted = ca.fmax(bare > g.ticks(_FLIGHT_S), g.last("lifted") * standing * (1 - settled))
    return g.show(
        "lifted", lifted, "", "1 from when the robot is picked up until it has stood again for a moment"
    )


def _on_shins(g: Graph, weight_share: Expr, crawling: Expr) -> Expr:
    """1 from when weight goes unfelt after a step down until the ground has been level for two cycles.

    Knees that point backwards leave the shin over the stair's edge, where it carries weight that no sensor feels.
    """
    searched_m = g.last("late_ticks", 4) * g.period_s * g.config.reflexes.search_speed_m_s
    stepped_down = ca.mmax((searched_m > _STAIR_SHARE * g.model.rest_height_m) * g.last("contact", 4))
    level = length(g.last("planned_attitude", 2)) < _LEVEL_RAD
    ticks = ca.fmax(g.last("edge_ticks") - level, stepped_down * g.ticks(2 * g.config.gait.period_s))
    near_edge = g.keep("edge_ticks", crawling * ticks, "ticks", "left of the time near an edge") > 0
    unfelt = g.count("unfelt_ticks", weight_share < _UNFELT_SHARE, "with weight missing") > g.ticks(_JOLT_S)
    on_shins = near_edge * ca.fmax(g.last("on_shins"), unfelt)
    return g.keep("on_shins", on_shins, "", "1 while a shin may rest on an edge")


def estimate(g: Graph, sensors: dict[str, Expr]) -> Estimate:
    model, config = g.model, g.config.estimation
    weight_n = model.mass_kg * GRAVITY_M_S2
    pose = model.pose(where(is_blind(g), g.last("plan", len(model.joints)), sensors["q"]))

    imu_to_root = pose.rotation[model.file.imu.link] @ rotation_from_rpy(*model.file.imu.rpy)
    up = imu_to_root @ rotation_from_rpy(*ca.vertsplit(sensors["imu.attitude"]))[2, :].T
    attitude = roll_and_pitch(up)
    root_to_level = rotation_from_rpy(attitude[0], attitude[1])
    feet_in_root = pose.positions(model.feet)
    feet, urdf_com = root_to_level @ feet_in_root, root_to_level @ pose.com

    foot_sensor_n, trim_n, level_error_n = sensors["foot_sensor"], ca.SX.zeros(1, 4), 0
    if model.has_foot_forces:  # as force_check.py corrects them
        foot_sensor_n = foot_sensor_n - g.last("force_zero", 3, 4)
        trim_n, level_error_n = g.last("force_trim", 4).T, g.last("level_force_error", 2)
    in_root = [pose.rotation[foot] @ foot_sensor_n[:, leg] for leg, foot in enumerate(model.feet)]
    forces = root_to_level @ ca.horzcat(*in_root)
    forces[2, :] -= trim_n
    load = low_pass(g.last("load", 4), forces[2, :].T, config.force_filter_s, g.period_s)
    total_n = ca.fmax(ca.sum2(forces[2, :]), weight_n / 2)
    pressure_centre = feet[:2, :] @ forces[2, :].T / total_n

    # The ground's force passes through the true COM even while the body accelerates, so its
    # moment about the URDF's COM reveals any mass that the URDF does not know of.
    heights = urdf_com[2] - feet[2, :].T + model.file.feet.radius_m
    level_moment = forces[:2, :] @ heights - level_error_n * ca.sum1(heights) / 4
    measured_offset = pressure_centre + level_moment / total_n - urdf_com[:2]
    standing = is_in(g.last("mode"), Mode.STANDING, Mode.WALKING)
    lifted = (
        _lifted(g, ca.sum1(ca.fabs(load + trim_n.T)) / weight_n, standing) if model.has_foot_forces else 0
    )
    standing *= 1 - lifted
    weight_share = ca.sum1(load) / weight_n
    on_shins = _on_shins(g, weight_share, standing * (1 - g.trotting)) if model.has_foot_forces else 0
    on_its_feet = standing * (total_n > weight_n / 2) * (1 - on_shins)
    offset = g.last("com_offset", 2)
    # A plain mean at first, so that the first step already knows of a payload.
    weighed_s = g.count("weighed_ticks", standing, "on its feet") * g.period_s
    filter_s = ca.fmin(weighed_s, config.com_filter_s)
    offset = where(on_its_feet, low_pass(offset, measured_offset, filter_s, g.period_s), offset)
    offset = shorten(offset, model.rest_height_m)
    com = urdf_com + ca.vertcat(offset, 0)
    contact = load > config.contact_share * weight_n
    # A leg whose shin is down searches no deeper, and the forces say nothing of the balance.
    contact = ca.fmax(contact, on_shins * (weight_share < _FELT_SHARE) * (1 - g.last("in_window", 4)))
    pressure_centre = where(on_shins, com[:2], pressure_centre)
    if not model.has_foot_forces:  # the offset then stays zero
        contact, pressure_centre = 1 - g.last("in_window", 4), com[:2]
    triangle = triangle_without(feet, g.by_gait(g.last("stepping_leg", 4), ca.vertcat(0, 0, 1, 0)))

    g.show("force", forces, "N", "of the ground on each foot, in the level frame", LEGS, XYZ)
    g.keep("load", load, "N", "filtered vertical force on each foot", LEGS)
    g.show("foot", feet, "m", "foot centres in the level frame", LEGS, XYZ)
    g.show("com_offset", offset, "m", "measured COM minus the URDF's", XY)
    return Estimate(
        pose=pose,
        attitude=g.show("attitude", attitude, "rad", "of the root link", ("roll", "pitch")),
        tilt_rad=g.show(
            "tilt", ca.atan2(ca.norm_2(up[:2]), up[2]), "rad", "of the root link from the vertical"
        ),
        angular_rate=root_to_level @ (imu_to_root @ sensors["imu.angular_rate"]),
        acceleration=root_to_level @ (imu_to_root @ sensors["imu.linear_acceleration"])
        - ca.vertcat(0, 0, GRAVITY_M_S2),
        feet_in_root=feet_in_root,
        feet=feet,
        foot_sensor_n=foot_sensor_n,
        force=forces,
        lifted=lifted,
        on_shins=on_shins,
        load=load,
        contact=g.show("contact", contact, "", "1 while a foot is loaded", LEGS),
        pressure_centre=g.show(
            "pressure_centre", pressure_centre, "m", "centre of pressure in the level frame", XY
        ),
        urdf_com=urdf_com,
        shown_com_offset_m=measured_offset,
        com=g.show("com", com, "m", "centre of mass in the level frame", XYZ),
        triangle=triangle,
        quadrilateral=all_feet(feet),
        margin_m=g.show(
            "margin", triangle.margin(com[:2]), "m", "of the COM in the present or coming triangle"
        ),
    )
