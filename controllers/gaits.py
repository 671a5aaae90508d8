"""What every way of moving has in common: the description of its gait, its report on the feet, and the limit of a stride.

The shared layers know a way of moving only by `Gait`, `Footwork` and `Movement`. A standing foot may travel within an
ellipse around its home position.
"""

from dataclasses import dataclass
from math import radians

import numpy as np

from ..robots.model import RobotModel
from ..robots.symbolic import Expr, ca, clip, constant, evaluate, greatest, least, length, where
from .config import ControllerConfig, GaitConfig

CLEAR_OF_GROUND = 0.15  # of a crawl's swing
TROT_HANDOVER = 0.25  # of the swing's time
_USABLE_SHARE = 0.95  # the rest absorbs short holds without slowing the body
_BRAKING_S = 0.3


@dataclass(frozen=True)
class Gait:
    """The gait that the robot walks with in this tick."""

    dynamic: Expr  # 1 if fewer than three feet may carry the body, so that the forces swing widely
    config: GaitConfig
    spread_m: Expr  # of the feet's home positions, outwards
    ramp_s: Expr
    clear_of_ground: Expr  # share of the swing from which a foot is surely in the air
    earliest_landing: Expr  # share of the swing; before it, a loaded foot has yet to leave the ground
    search_speed_m_s: Expr
    zeroing_s: Expr  # of one steady reading in the air, before it counts as the force sensor's zero
    least_lean_rad: Expr  # of the supporting force, that is evidence against the IMU
    sway_damping_hz: Expr
    thin_stance: Expr  # of the square of half the stance's width; no balance is sought across a thinner one
    handover_s: Expr  # for a foot to take or give up its load

    @property
    def static(self) -> Expr:
        """1 if three feet always carry the body, as in the crawl."""
        return 1 - self.dynamic


def choose_gait(config: ControllerConfig, trotting: Expr) -> Gait:
    """The description of the crawl or of the trot."""
    trot = config.trot

    def either(in_crawl: Expr, in_trot: Expr) -> Expr:
        return where(trotting, in_trot, in_crawl)

    shared = {key: either(value, getattr(trot, key)) for key, value in config.gait}
    return Gait(
        dynamic=trotting,
        config=GaitConfig.model_construct(**shared),
        spread_m=trotting * trot.spread_m,
        ramp_s=either(config.behaviour.ramp_s, trot.ramp_s),
        clear_of_ground=either(CLEAR_OF_GROUND, 0.35),
        earliest_landing=either(0.6, trot.earliest_landing),
        search_speed_m_s=either(config.reflexes.search_speed_m_s, trot.search_speed_m_s),
        zeroing_s=either(0.08, 0.033),
        least_lean_rad=either(radians(9), radians(5)),
        sway_damping_hz=either(config.balance.sway_damping_hz, trot.sway_damping_hz),
        thin_stance=either(0.001, 0.08),
        handover_s=either(config.feedforward.handover_s, TROT_HANDOVER * trot.swing_s),
    )


@dataclass(frozen=True)
class Footwork:
    """What a way of moving did in the tick before, for the shared layers. Vectors have an entry for each leg."""

    swing: Expr  # 1 from a leg's lift-off to its touchdown
    scheduled_swing: Expr  # 1 during the time given to that swing
    swing_progress: Expr  # through that time, from 0 to 1
    late_ticks: Expr  # since that time ended, without a touchdown
    stepping_leg: Expr  # 1 for the leg of the present or coming step
    until_lift_off_s: Expr
    mid_step: Expr  # 1 while any leg steps, which delays a halt or a change of gait
    abandoned: Expr  # 1 if the latest lift-off was skipped
    ground_in_path_m: Expr  # 3x4, the point under each foot
    rolled_m: Expr  # 2x4, by each ball foot in that tick
    shift_in_path_m: Expr  # of the body, along x and y
    attitude_rad: Expr  # planned roll and pitch
    on_schedule: bool = True  # whether a foot that the schedule has down can be expected to feel the ground


@dataclass(frozen=True)
class Movement:
    """What a way of moving asks for in this tick."""

    angles_rad: Expr  # of every joint, before the safety limits
    root_in_path_m: Expr
    attitude_rad: Expr
    unloading: Expr  # 1 for each foot that should carry no weight


def com_gain(model: RobotModel) -> float:
    """How far the COM follows a shift of the body: a link halfway down a leg moves half as far."""
    pose, height_m = model.pose(constant(model.rest_pose)), model.rest_height_m
    gain = 0.0
    for name, link in model.tree.links.items():
        z_m = evaluate(pose.position[name] + pose.rotation[name] @ constant(link.com_in_link))[2]
        in_leg = set(model.tree.driven_joints_above(name)) - set(model.file.trunk)
        gain += link.mass_kg / model.mass_kg * (np.clip(1 + z_m / height_m, 0, 1) if in_leg else 1)
    return float(gain)


def home_positions(model: RobotModel, spread_m: Expr = 0) -> Expr:
    """The middle of each foot's stride, a column for each leg."""
    return constant(model.rest_feet[:2]) + constant(np.sign(model.rest_feet[:2]) * [[0], [1]]) * spread_m


def body_speed_at(points: Expr, velocity: Expr) -> Expr:
    """How the body moves over each column of `points`, for a velocity (vx, vy, yaw rate)."""
    return ca.vertcat(velocity[0] - velocity[2] * points[1, :], velocity[1] + velocity[2] * points[0, :])


def in_radii(gait: GaitConfig, vectors: Expr) -> Expr:
    """Each column of `vectors` in units of the stride ellipse's radii."""
    return ca.vertcat(vectors[0, :] * 2 / gait.max_stride_x_m, vectors[1, :] * 2 / gait.max_stride_y_m)


def stride_share(gait: GaitConfig, homes: Expr, velocity: Expr) -> Expr:
    """The longest stride that `velocity` needs, where 1 is the longest that the gait allows."""
    half_strides = in_radii(gait, body_speed_at(homes, velocity) * gait.stance_s / 2)
    return greatest(length(half_strides[:, leg]) for leg in range(4)) / _USABLE_SHARE


def speed_share(gait: GaitConfig, offsets: Expr, speeds: Expr, footwork: Footwork) -> Expr:
    """The share of the body's `speeds` at which no foot leaves its ellipse before its turn to step."""
    shares = []
    for leg in range(4):
        offset, drift = in_radii(gait, offsets[:, leg]), -in_radii(gait, speeds[:, leg])
        outwards = ca.dot(offset, drift) / length(drift)
        room = ca.sqrt(ca.fmax(outwards**2 - ca.sumsqr(offset) + 1, 0)) - outwards
        time_s = ca.fmax(footwork.until_lift_off_s[leg], _BRAKING_S)
        shares.append(where(footwork.swing[leg], 1, room / (length(drift) * time_s)))
    return clip(least(shares), 0, 1)
