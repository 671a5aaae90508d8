"""Correction: what a network may see of the sensors, and what its outputs change in the trot.

The network runs outside this function, which would otherwise grow by a line of C for every weight. Whenever the state's
`consulting` is 1, it reads the state's `history` and writes the state's `correction`.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from ..robots.layout import XY, XYZ, Field, Layout
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, low_pass, where
from .behaviour import Intent
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in

NETWORK_FIELDS = ("consulting", "history", "correction")
_ROLL_PITCH = ("roll", "pitch")
_SWAY_MEMORY_S = 0.3
_OUTWARDS = ca.DM([[0, 0, 0, 0], [1, -1, 1, -1]])
_MAX_WEIGHTS, _MAX_HISTORY, _MAX_WIDTH = 20_000, 5, 256
OUTPUTS = Layout(
    [
        Field("shift", "", "times correction.shift_m", (XY,)),
        Field("speed", "", "times correction.speed_m_s", (XY,)),
        Field("spread", "", "times correction.spread_m"),
        Field("foothold", "", "times correction.foothold_m", (("front", "hind"), XY)),
        Field("clearance", "", "times correction.clearance_m"),
        Field("height", "", "times correction.height_m"),
        Field("attitude", "", "times correction.attitude_rad", (_ROLL_PITCH,)),
        Field("timing", "", "times correction.timing"),
    ]
)
FRAME = Layout(
    [
        Field("attitude", "rad", "of the root link", (_ROLL_PITCH,)),
        Field("angular_rate", "rad/s", "in the level frame", (XYZ,)),
        Field("sway", "m/s", "the measured acceleration, summed with a short memory", (XYZ,)),
        Field("load", "", "share of the weight on each foot", (LEGS,)),
        Field("foot_height", "m", "from the encoders, in the root frame", (LEGS,)),
    ]
)
PLAN = Layout(
    [
        Field("velocity", "m/s, rad/s", "the command after its ramps", (("vx", "vy", "yaw_rate"),)),
        Field("phase", "", "of lf's cycle", (("sin", "cos"),)),
        Field("planned_attitude", "rad", "of the root link", (_ROLL_PITCH,)),
        Field(
            "foot",
            "m",
            "planned, from the middle of its stride, and the ground's height under it",
            (LEGS, XYZ),
        ),
        Field("output", "", "the network's own, filtered", (OUTPUTS.columns,)),
    ]
)


def input_layout(history: int) -> Layout:
    """The plan, and then the frames from the newest to the oldest."""
    frames = (
        Field(f"{age}.{each.name}", each.unit, each.meaning, each.axes)
        for age in range(history)
        for each in FRAME
    )
    return Layout([*PLAN, *frames])


def history_for(inputs: int) -> int:
    return (inputs - len(PLAN)) // len(FRAME)


def why_not_exportable(sizes: list[int]) -> str | None:
    """For a network with these layers, the inputs first."""
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    if weights > _MAX_WEIGHTS:
        return f"it has {weights} weights, and 224 KB of flash holds {_MAX_WEIGHTS} beside the controller"
    if history_for(sizes[0]) > _MAX_HISTORY or max(sizes) > _MAX_WIDTH:
        return f"16 KB of RAM holds a history of {_MAX_HISTORY} and layers of {_MAX_WIDTH}"
    return None


@dataclass(frozen=True)
class Correction:
    shift_m: Expr = 0
    velocity: Expr = 0
    footholds_m: Expr = 0
    clearance_m: Expr = 0
    height_m: Expr = 0
    attitude_rad: Expr = 0
    haste: Expr = 0


def correct(g: Graph, history: int, estimate: Estimate, intent: Intent) -> Correction:
    if not history:
        return Correction()
    config, active = g.config.correction, g.trotting * is_in(intent.mode, Mode.WALKING)
    asked = g.keep(
        "correction", g.last("correction", len(OUTPUTS)), "", "the network's latest outputs", OUTPUTS.columns
    )
    # Out of the trot it fades slowly, since the body must not jump.
    smoothing_s = where(active, config.smoothing_s, g.config.trot.period_s)
    filtered = low_pass(g.last("output", len(OUTPUTS)), active * clip(asked, -1, 1), smoothing_s, g.period_s)
    outputs = OUTPUTS.split(
        g.show("output", filtered, "", "the network's outputs, filtered", OUTPUTS.columns)
    )
    _remember(g, history, estimate, intent, filtered)
    return Correction(
        shift_m=config.shift_m * outputs["shift"],
        velocity=ca.vertcat(config.speed_m_s * outputs["speed"], 0),
        footholds_m=config.foothold_m * outputs["foothold"][:, [0, 0, 1, 1]]
        + config.spread_m * outputs["spread"] * _OUTWARDS,
        clearance_m=config.clearance_m * outputs["clearance"],
        height_m=config.height_m * outputs["height"],
        attitude_rad=config.attitude_rad * outputs["attitude"],
        haste=config.timing * outputs["timing"],
    )


def _remember(g: Graph, history: int, estimate: Estimate, intent: Intent, output: Expr) -> None:
    sway = low_pass(g.last("sway", 3), estimate.acceleration * _SWAY_MEMORY_S, _SWAY_MEMORY_S, g.period_s)
    frame = {
        "attitude": estimate.attitude,
        "angular_rate": estimate.angular_rate,
        "sway": g.keep("sway", sway, "m/s", FRAME.fields["sway"].meaning, XYZ),
        "load": estimate.load / (g.model.mass_kg * GRAVITY_M_S2),
        "foot_height": estimate.feet_in_root[2, :],
    }
    angle = 2 * math.pi * (1 - g.last("until_lift_off", 4)[0] / g.gait.period_s)
    plan = {
        "velocity": intent.wished_velocity,
        "phase": ca.vertcat(ca.sin(angle), ca.cos(angle)),
        "planned_attitude": g.last("planned_attitude", 2),
        "foot": g.last("ground", 3, 4) - ca.vertcat(intent.homes, ca.SX.zeros(1, 4)),
        "output": output,
    }
    waited = g.count("since_consulting", 1 - g.last("consulting"), "since the network's last decision") + 1
    due = g.keep(
        "consulting", waited >= g.ticks(g.config.correction.interval_s), "", "1 when the network must decide"
    )
    columns = input_layout(history).columns
    frames = g.last("history", len(columns))[len(PLAN) :]
    frames = where(due, ca.vertcat(FRAME.join(frame), frames)[: frames.numel()], frames)
    g.keep("history", ca.vertcat(PLAN.join(plan), frames), "", "the network's inputs", columns)
