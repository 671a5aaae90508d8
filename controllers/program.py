"""The layers, joined into one pure function that Python evaluates and that is exported as C."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..robots.interface import sensor_layout
from ..robots.layout import XY, Field, Layout
from ..robots.model import RobotModel
from ..robots.symbolic import ca
from . import (
    balance,
    behaviour,
    correction,
    estimation,
    feedforward,
    force_check,
    imu_check,
    inverse_kinematics,
    legs,
    odometry,
    posture,
    reflexes,
    rhythm,
    safety,
    shifting,
)
from .actor import Shifter
from .graph import Graph

# A user's own layer, which may move the body before the legs and the safety limits follow it.
Layer = Callable[[Graph, estimation.Estimate, behaviour.Intent, posture.Body], posture.Body]
COMMAND = Layout(
    [
        Field(
            "velocity", "m/s, rad/s", "forwards, to the left, and turning left", (("vx", "vy", "yaw_rate"),)
        ),
        Field("stand", "", "1 to stand up and walk; 0 to lie down, release the servos and clear a fault"),
        Field(
            "stop", "", "1 stops the gait at once; the robot then holds, lies down and releases its servos"
        ),
        Field("exploration", "", "added to the actor's output; 0 unless learning", (XY,)),
        Field("trot", "", "0 to crawl, 1 to trot; it may change while the robot walks"),
    ]
)


@dataclass(frozen=True, eq=False)
class Program:
    """`function` maps (state, sensors, command, parameters) to (state, targets, signals). The state starts at zero."""

    function: Any
    state: Layout
    sensors: Layout
    parameters: Layout
    signals: Layout


@lru_cache(maxsize=16)
def build_program(
    model: RobotModel, rate_hz: int, shifter: Shifter, history: int, layers: tuple[Layer, ...]
) -> Program:
    """`history` is the number of frames that a correcting network sees, or 0 if there is none."""
    g = Graph(model, rate_hz)
    sensors_layout = sensor_layout(model.joints)
    raw_sensors, raw_command = ca.SX.sym("sensors", len(sensors_layout)), ca.SX.sym("command", len(COMMAND))

    screened, usable = safety.screen(
        ca.vertcat(estimation.without_absent(g, sensors_layout, raw_sensors), raw_command)
    )
    sensors, command = sensors_layout.split(screened), COMMAND.split(screened[len(sensors_layout) :])
    limits = safety.joint_limits(g)
    estimate = estimation.estimate(g, sensors)
    force_fault, weighing = force_check.check_forces(g, estimate)
    contradiction = ca.fmax(force_fault, imu_check.check_imu(g, estimate))
    fault = safety.watch(g, sensors, command, usable, estimate, limits, contradiction)
    intent = behaviour.decide(g, command, estimate, fault)
    corrected = correction.correct(g, history, estimate, intent)
    hanging, waiting = reflexes.find_hanging(g, estimate, intent.mode)
    shift = shifting.shift_body(
        g, shifter, command["exploration"], estimate, intent, ca.fmax(waiting, weighing)
    )
    body = posture.carry_body(g, shift.offset_m, intent, corrected)
    for layer in layers:
        body = layer(g, estimate, intent, body)
    oscillators = rhythm.oscillate(g, intent.mode, corrected.haste)
    held, skipped = reflexes.hold_lift_off(g, oscillators.due * (1 - intent.pausing), shift.safe_to_lift)
    beat = rhythm.advance(g, oscillators, held, intent.pausing, intent.mode)
    steps = reflexes.touch_down(g, beat, skipped, hanging, estimate, intent.mode)
    feet = legs.place_feet(g, estimate, intent, body, steps, corrected)
    angles = inverse_kinematics.solve_joints(
        g, feet, body, intent, limits.lower_rad + limits.gap_rad, limits.upper_rad - limits.gap_rad
    )
    plan = safety.limit_plan(g, angles, sensors, intent.mode, fault, limits)
    motion = odometry.follow_motion(g, estimate, intent, body)
    trust = feedforward.feedback_trust(g, estimate, intent.mode)
    support = balance.support_torques_nm(g, estimate, body, motion, beat, steps.swing, trust)
    lead = feedforward.lead_rad(g, plan, sensors["q"], support, estimate, intent.mode, fault)
    targets = safety.limit_targets(g, plan + lead, plan, limits)

    state_layout, state, next_state = g.state()
    parameter_layout, parameters = g.parameters()
    signal_layout, signals = g.signals()
    inputs = [state, raw_sensors, raw_command, parameters]
    outputs = [next_state, ca.densify(targets), signals]
    function = ca.Function("bisam_generated_tick", inputs, outputs, {"cse": True})
    return Program(function, state_layout, sensors_layout, parameter_layout, signal_layout)
