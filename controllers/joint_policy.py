"""The third way of moving: a network gives every joint's target, to the beat of a trot's clock.

Left and right are alike half a cycle apart. So the network sees the second half of each cycle mirrored, its outputs are
mirrored back, and its gait cannot limp. It runs outside this function, as the residual policy does.
"""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.network import weight_count
from ..core.schema import Range, Table, setting
from ..robots.layout import XY, XYZ, Field, Layout
from ..robots.model import GRAVITY_M_S2, RobotModel
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, length, where
from .behaviour import Situation
from .config import SafetyConfig
from .gaits import Footwork, Gait, Movement, choose_gait
from .graph import JOINTS, ROLL_PITCH, VELOCITY, Graph, State, kept, shown, ticks_while
from .legs import rolled_m
from .modes import Mode, is_in
from .own_inputs import Formula, Senses
from .posture import smooth_step

ACTION_LIMIT, VIEW_LIMIT = 4.0, 5.0  # of the network's outputs, and of its inputs
LIFT_SHARE = 0.14  # of the height: how far a foot should rise on level ground
OTHER_SIDE = [1, 0, 3, 2]  # of each leg
_FIRST_PAIR = (1, 0, 0, 1)  # lf and rh swing in the first half of the cycle
_INPUTS = "inputs"
_MAX_WEIGHTS, _MAX_WIDTH = 40_000, 512
_SWAY_MEMORY_S = 0.3
_FADING_S = 0.1
_MOST_SPEED_TRIM_SHARE = 0.1
_MOST_SPEED_SHARE = (
    0.87  # of a joint's limit; a stiff servo that has fallen behind moves faster than its target
)
_STILL_RAD_S, _BIAS_MEMORY_S, _MOST_TURN_TRIM_RAD_S = 0.1, 20.0, 0.8
_SETTLING_S, _STARTLING_RAD_S, _STARTLING_M_S = 0.1, 0.4, 0.2
_STEPPING_M_S = 1e-4  # any speed but 0 makes the shared layers step
_STRIDE_ROOM = 3  # so that the shared limit on strides never cuts a command that is within the ranges


class JointPolicyConfig(Table):
    """How a network drives the joints. It is trained with these, so they are stored with it and never change."""

    interval_s: float = setting(0.025, "s", "time between the network's decisions", 0.002, 0.2)
    period_s: float = setting(0.4, "s", "of the clock: the time for all four legs to step once", 0.1, 3)
    smoothing_s: float = setting(0.012, "s", "time constant of each of two filters on its outputs", 0, 1)
    trim_hz: float = setting(1.0, "1/s", "how fast the command that it sees is trimmed", 0, 10)
    leg_rad: float = setting(0.35, "rad", "how far an output of 1 turns a joint of a leg", 0, 2)
    trunk_rad: float = setting(0.03, "rad", "and of the trunk", 0, 2)
    ramp_s: float = setting(0.8, "s", "time for the command to reach the top speed", 0.05, 30)
    vx: Range = setting((-0.7, 1.6), "m/s", "the forward speeds that it learns and obeys")
    vy: Range = setting((-0.5, 0.5), "m/s", "likewise, to the left")
    yaw_rate: Range = setting((-1.2, 1.2), "rad/s", "likewise, turning left")

    @property
    def velocity_range(self) -> Array:
        """A row of the lowest (vx, vy, yaw rate), and one of the highest."""
        return np.array([self.vx, self.vy, self.yaw_rate]).T


class JointPolicy(JointPolicyConfig):
    """All that a stored policy holds beside its network."""

    own_inputs: dict[str, Formula] = setting({}, "", "the user's own, by name")

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def observation_layout(model: RobotModel, policy: JointPolicy) -> Layout:
    """The network's inputs. Each is scaled to be about 1, and comes from a sensor that the robot has."""
    joints = (model.joints,)
    return Layout(
        [
            Field("angular_rate", "", "in the level frame", (XYZ,)),
            Field("attitude", "", "of the root link", (ROLL_PITCH,)),
            Field("sway", "", "the measured acceleration, summed with a short memory", (XYZ,)),
            Field(
                "velocity",
                "",
                "the command after its ramps, trimmed by leg odometry and the gyro",
                (VELOCITY,),
            ),
            Field("lag", "", "behind the command so far, by leg odometry; 0 without encoders", (XY,)),
            Field("error", "", "of the velocity, by leg odometry; 0 without encoders", (VELOCITY,)),
            Field(
                "clock", "", "through the cycle, or its mirrored half; 0 while it stands", (("sin", "cos"),)
            ),
            Field("action", "", "its own last outputs", joints),
            Field("angle", "", "from the rest pose; the planned one without encoders", joints),
            Field("speed", "", "of that angle since the last decision", joints),
            *[Field("load", "", "on each foot", (LEGS,))] * model.has_foot_forces,
            *[Field("drag", "", "of the ground on each foot, forwards", (LEGS,))] * model.has_foot_forces,
            # Nobody knows their mirror images, so each half of the cycle has its own place for them.
            *(
                Field(
                    f"own.{name}",
                    "",
                    "0 in the other half",
                    (("plain", "mirrored"), [*map(str, range(len(each.results)))]),
                )
                for name, each in policy.own_inputs.items()
            ),
        ]
    )


def joint_mirror(model: RobotModel) -> tuple[list[int], Array] | None:
    """Each joint's twin on the other side, and the sign between their angles. None if the robot is not symmetric."""
    twins = {joint: joint for joint in model.joints}
    for leg, other in zip(model.legs, (model.legs[index] for index in OTHER_SIDE), strict=True):
        if len(leg.joints) != len(other.joints):
            return None
        twins |= dict(zip(leg.joints, other.joints, strict=True))
    signs = np.array(
        [model.rest_axes[joint] * (-1, 1, -1) @ model.rest_axes[twin] for joint, twin in twins.items()]
    )
    return (model.indices(list(twins.values())), np.sign(signs)) if (abs(signs) > 0.95).all() else None


def action_scales_rad(model: RobotModel, config: JointPolicyConfig) -> Array:
    """How far an output of 1 turns each joint."""
    return np.array(
        [config.trunk_rad if joint in model.file.trunk else config.leg_rad for joint in model.joints]
    )


def why_too_large(sizes: list[int]) -> str | None:
    """Why a microcontroller cannot hold a network with layers of these sizes, the inputs first; None if it can."""
    if (weights := weight_count(sizes)) > _MAX_WEIGHTS or max(sizes) > _MAX_WIDTH:
        return (
            f"it has {weights} weights; 256 KB of flash holds {_MAX_WEIGHTS}, in layers of up to {_MAX_WIDTH}"
        )
    return None


class Heading(State):
    """Running feet slip too much to tell a turn, so the gyro does. Its bias is measured whenever the robot stands."""

    gyro_bias_rad_s: Expr = kept("rad/s", "about the vertical")
    calibrated_ticks: Expr = kept("ticks", "over which that is the mean")
    turn_trim_rad_s: Expr = kept("rad/s", "added to the commanded turn")


def _hold_heading(g: Graph, last: Heading, now: Situation, stood_ticks: Expr, trim_hz: float) -> Heading:
    mode, rates_rad_s = now.intent.mode, now.estimate.angular_rate_rad_s
    # Rolling while pitched turns the heading too, and in a gait that is a little uneven this adds up.
    rate_rad_s = rates_rad_s[2] + now.estimate.attitude_rad[1] * rates_rad_s[0] - last.gyro_bias_rad_s
    still = (is_in(mode, Mode.RISING) + (stood_ticks > g.ticks(_SETTLING_S))) * (
        ca.fabs(rate_rad_s) < _STILL_RAD_S
    )
    ticks = ca.fmin(last.calibrated_ticks + still, g.ticks(_BIAS_MEMORY_S))
    trim_rad_s = last.turn_trim_rad_s + trim_hz * g.period_s * (now.intent.wished_velocity[2] - rate_rad_s)
    return Heading(
        last.gyro_bias_rad_s + still * rate_rad_s / ca.fmax(ticks, 1),
        ticks,
        is_in(mode, Mode.WALKING) * clip(trim_rad_s, -_MOST_TURN_TRIM_RAD_S, _MOST_TURN_TRIM_RAD_S),
    )


class JointPolicyState(State):
    heading: Heading
    swing: Expr = shown("swing", "", "1 while the clock has the leg swing", LEGS)
    lift_m: Expr = shown("lift", "m", "how high the clock has each foot", LEGS)
    held: Expr = shown("held", "", "0: the clock never waits")
    shift_m: Expr = shown("shift", "m", "0: the network alone moves the body", XY)
    action: Expr = shown("action", "", "the network's latest outputs, no longer mirrored", JOINTS)
    fresh: Expr = kept("", "1 until it steps, and then fading")
    rough_offsets_rad: Expr = kept("rad", "from the pose, filtered once", JOINTS)
    offsets_rad: Expr = kept("rad", "and twice, since a jump in speed would saturate a stiff servo", JOINTS)
    clock_ticks: Expr = kept("ticks", "since the cycle began")
    stood_ticks: Expr = kept("ticks", "since it last stepped")
    startled_ticks: Expr = kept("ticks", "for which it will step on the spot, after a push")
    mirrored: Expr = kept("", "1 if the network's present inputs are")
    raw_output: Expr = kept("", "the network's latest outputs", JOINTS, name="correction")
    inputs: Expr = kept("", "the network's inputs", _INPUTS, name="history")
    due: Expr = kept("", "1 when the network must decide", name="consulting")
    waited_ticks: Expr = kept("ticks", "since the network's last decision")
    decided_angles_rad: Expr = kept("rad", "as they were measured then", JOINTS)
    angles_rad: Expr = kept("rad", "as they were measured", JOINTS)
    rolled_m: Expr = kept("m", "by each foot in this tick", LEGS, XY)
    sway_m_s: Expr = kept("m/s", "the measured acceleration, summed with a short memory", XYZ)


def fixed_settings(model: RobotModel, config: JointPolicyConfig, safety: SafetyConfig) -> dict[str, Any]:
    """The shared layers' settings that a network overrules. It balances by itself, and leans on soft servos at will."""
    sag_rad = (model.limits.torque_nm / model.servos.stiffness_nm_per_rad).max()
    top = abs(config.velocity_range).max(axis=0) + 1e-3
    top[1] = max(top[1], top[2] * abs(model.rest_feet[0]).max())
    return {
        **dict.fromkeys(("feedforward.speed", "feedforward.inertia", "feedforward.adaptation_hz"), 0),
        **dict.fromkeys(("balance.rocking_damping_hz", "balance.levelling_hz2", "trot.sway_damping_hz"), 0),
        **dict.fromkeys(("gait.height_m", "trot.height_m"), model.rest_height_m),
        "safety.max_tracking_error_rad": safety.max_tracking_error_rad + (sag_rad + config.leg_rad) / 2,
        "safety.speed_share": ca.fmin(safety.speed_share, _MOST_SPEED_SHARE),
        "trot.period_s": config.period_s,
        "trot.duty": 0.5,
        "trot.spread_m": 0,
        "trot.max_stride_x_m": _STRIDE_ROOM * top[0] * config.period_s / 2,
        "trot.max_stride_y_m": _STRIDE_ROOM * top[1] * config.period_s / 2,
        "trot.ramp_s": _STRIDE_ROOM * config.ramp_s,
        "trot.speed_trim_hz": config.trim_hz,
    }


class NetworkLocomotion:
    """A `Locomotion` in which the network acts while the robot steps. A standing one holds its pose until it is pushed."""

    def __init__(self, g: Graph, config: JointPolicy) -> None:
        self._g, self._config, self._layout = g, config, observation_layout(g.model, config)
        g.overrule(fixed_settings(g.model, config, g.config.safety))
        g.labels[_INPUTS] = self._layout.columns
        self._last, self._mirror = g.previous(JointPolicyState), joint_mirror(g.model)
        self._half_ticks = max(1, round(config.period_s / 2 / g.period_s))

    def gait(self, trotting: Expr) -> Gait:
        return choose_gait(self._g.config, ca.SX(1))

    def accept(self, command: dict[str, Expr]) -> dict[str, Expr]:
        velocity = clip(command["velocity"], *self._config.velocity_range)
        velocity[0] += _STEPPING_M_S * (self._last.startled_ticks > 0) * (ca.sumsqr(velocity) == 0)
        return command | {"velocity": velocity, "trot": ca.SX(1)}

    def footwork(self) -> Footwork:
        # Only the clock is known of the swings, so no foot is taken to be surely in the air.
        last, legs, level = self._last, ca.SX.zeros(4), ca.SX.zeros(2)
        return Footwork(
            swing=legs,
            scheduled_swing=last.swing,
            swing_progress=legs,
            late_ticks=legs,
            stepping_leg=legs,
            until_lift_off_s=legs,
            mid_step=(last.clock_ticks != 0) * (last.clock_ticks != self._half_ticks),
            abandoned=0,
            ground_in_path_m=constant(self._g.model.rest_feet * [[1], [1], [0]]),
            rolled_m=last.rolled_m,
            shift_in_path_m=level,
            attitude_rad=level,
            on_schedule=False,
        )

    def move(self, now: Situation) -> Movement:
        g, model, config, last, mode = self._g, self._g.model, self._config, self._last, now.intent.mode
        # A robot that runs would tumble if it froze, so the network also brakes it after a stop.
        braking = is_in(mode, Mode.HOLDING) * (now.command["stop"] > 0.5) * (now.last_intent.risen >= 1)
        stepping = (is_in(mode, Mode.WALKING) + braking) * (1 - now.estimate.lifted)
        standing = is_in(mode, Mode.STANDING) * (1 - now.estimate.lifted)
        ticks = last.clock_ticks + is_in(mode, Mode.WALKING) + braking
        ticks = where(ticks >= 2 * self._half_ticks, 0, ticks) * (1 - is_in(mode, Mode.OFF, Mode.LOWERING))
        second_half = ticks >= self._half_ticks
        angle = math.pi * (ticks / self._half_ticks - second_half)
        swing = stepping * where(second_half, 1 - constant(_FIRST_PAIR), constant(_FIRST_PAIR))

        action = stepping * self._joints(clip(last.raw_output, -ACTION_LIMIT, ACTION_LIMIT), last.mirrored)
        # A sudden start from the standing pose would fling the joints past their top speeds.
        fresh = ca.fmax(1 - stepping, g.low_pass(last.fresh, 0, _FADING_S))
        smoothing_s = config.smoothing_s + _FADING_S * fresh
        rough_rad = g.low_pass(last.rough_offsets_rad, action * action_scales_rad(model, config), smoothing_s)
        rough_rad = where(standing, last.rough_offsets_rad, rough_rad)  # the feet stay where they landed
        offsets_rad = g.low_pass(last.offsets_rad, rough_rad, smoothing_s)
        sway_m_s = g.low_pass(last.sway_m_s, now.estimate.acceleration_m_s2 * _SWAY_MEMORY_S, _SWAY_MEMORY_S)
        stood_ticks = ticks_while(standing, last.stood_ticks)
        pushed = (stood_ticks > g.ticks(_SETTLING_S)) * (
            (length(now.estimate.angular_rate_rad_s) > _STARTLING_RAD_S)
            + (length(sway_m_s[:2]) > _STARTLING_M_S)
        )
        heading = _hold_heading(g, last.heading, now, stood_ticks * (1 - pushed), config.trim_hz)
        waited_ticks = ticks_while(1 - last.due, last.waited_ticks)
        due, mirrored = waited_ticks + 1 >= g.ticks(config.interval_s), second_half * bool(self._mirror)
        clock = stepping * (1 - 2 * (second_half - mirrored)) * ca.vertcat(ca.sin(angle), ca.cos(angle))
        inputs = self._observe(now, action, sway_m_s, clock, mirrored)
        state = JointPolicyState(
            heading=heading,
            swing=swing,
            lift_m=LIFT_SHARE * model.rest_height_m * swing * ca.sin(angle),
            held=0,
            shift_m=ca.SX.zeros(2),
            action=action,
            fresh=fresh,
            rough_offsets_rad=rough_rad,
            offsets_rad=offsets_rad,
            clock_ticks=ticks,
            stood_ticks=stood_ticks,
            startled_ticks=where(pushed, 2 * self._half_ticks, ca.fmax(last.startled_ticks - 1, 0)),
            mirrored=where(due, mirrored, last.mirrored),
            raw_output=last.raw_output,
            inputs=clip(inputs, -VIEW_LIMIT, VIEW_LIMIT),
            due=due,
            waited_ticks=waited_ticks,
            decided_angles_rad=where(due, now.sensors["q"], last.decided_angles_rad),
            angles_rad=now.sensors["q"],
            rolled_m=stepping * rolled_m(model, now.sensors["q"] - last.angles_rad),
            sway_m_s=sway_m_s,
        )
        g.commit(state)
        g.expose("history")

        risen, limits = smooth_step(now.intent.risen), now.limits
        pose_rad = constant(model.lying_pose) + constant(model.rest_pose - model.lying_pose) * risen
        angles_rad = clip(
            pose_rad + offsets_rad, limits.lower_rad + limits.gap_rad, limits.upper_rad - limits.gap_rad
        )
        return Movement(angles_rad, ca.SX.zeros(3), ca.SX.zeros(2), swing)

    def _joints(self, values: Expr, mirrored: Expr) -> Expr:
        return where(mirrored, values[self._mirror[0]] * self._mirror[1], values) if self._mirror else values

    def _observe(self, now: Situation, action: Expr, sway_m_s: Expr, clock: Expr, mirrored: Expr) -> Expr:
        g, model, config, estimate = self._g, self._g.model, self._config, now.estimate
        side, pace_m_s = 1 - 2 * mirrored, math.sqrt(GRAVITY_M_S2 * model.rest_height_m)
        moved_rad = now.sensors["q"] - self._last.decided_angles_rad
        roomy = (
            0.9 * VIEW_LIMIT / (abs(config.velocity_range).max(axis=0) + 1e-3)
        )  # or the top speeds would be clipped
        velocity_scale = ca.vertcat(1, side, side) * np.minimum((4 / pace_m_s, 5 / pace_m_s, 1.5), roomy)
        heading = self._last.heading
        most_m_s = _MOST_SPEED_TRIM_SHARE * length(
            now.intent.wished_velocity[:2]
        )  # the feet may slip, or be stuck
        trim = ca.vertcat(clip(now.speed_trim[:2], -most_m_s, most_m_s), heading.turn_trim_rad_s)
        angular_rate = estimate.angular_rate_rad_s - ca.vertcat(0, 0, heading.gyro_bias_rad_s)
        loads = clip(3 * estimate.load_n / g.weight_n, 0, 1.5)
        drag = clip(6 * estimate.foot_forces_in_level_n[0, :].T / g.weight_n, -2, 2)
        senses = Senses(
            now.intent.wished_velocity, estimate.attitude_rad, angular_rate, estimate.acceleration_m_s2,
            estimate.feet_in_level_m, estimate.foot_forces_in_level_n, now.sensors["q"],
        )  # fmt: skip
        halves = ca.horzcat(1 - mirrored, mirrored)
        return self._layout.join(
            {f"own.{name}": formula(senses) @ halves for name, formula in config.own_inputs.items()}
            | {
                "angular_rate": angular_rate * ca.vertcat(side, 1, side) / 1.5,
                "attitude": 5 * estimate.attitude_rad * ca.vertcat(side, 1),
                "sway": 6 / pace_m_s * sway_m_s * ca.vertcat(1, side, 1),
                "velocity": (now.intent.wished_velocity + trim) * velocity_scale,
                "lag": clip(now.speed_trim[:2] * velocity_scale[:2], -1, 1),
                "error": now.velocity_error * velocity_scale,
                "clock": clock,
                "action": self._joints(action, mirrored) / 2,
                "angle": self._joints(now.sensors["q"] - model.rest_pose, mirrored) / 0.3,
                "speed": self._joints(moved_rad, mirrored) / (config.interval_s * 4),
                "drag": where(mirrored, drag[OTHER_SIDE], drag),
                "load": where(mirrored, loads[OTHER_SIDE], loads),
            }
        )
