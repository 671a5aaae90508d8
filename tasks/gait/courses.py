"""The fixed courses of the scorecard, and one run over one of them. docs/gaits.md defines the measures."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...controllers.config import Command, GaitName
from ...controllers.modes import Fault
from ...controllers.reach import needed_stride_share
from ...controllers.runtime.controller import ControllerSpec
from ...controllers.runtime.recording import Recorder
from ...robots.model import RobotModel
from ...simulation.world import PayloadConfig, PushConfig, TerrainConfig
from .config import WalkConfig
from .scoring import Scorer, has_toppled
from .walk import SimulatedWalk

_HEIGHT_M, _MASS_KG = 0.45, 23.0  # the courses are laid out for BISAM, and scaled to other robots
_PACES: dict[GaitName, tuple[float, float]] = {"crawl": (0.04, 120), "trot": (0.3, 30)}  # m/s, and seconds
_RISERS = 3
_WINDOW_S = 1.0


@dataclass(frozen=True)
class Course:
    terrain: dict[str, Any] = field(default_factory=dict)
    push_n_s: float = 0.0
    push_direction: Any = "sideways"
    payload_kg: float = 0.0
    speed_share: float = 1.0
    yaw_rate: float = 0.0


def _slope(degrees: float) -> Course:
    return Course({"kind": "slope", "slope_deg": degrees})


COURSES: dict[GaitName, dict[str, Course]] = {
    "crawl": {
        "flat": Course(),
        "up 15 deg": _slope(15),
        "down 15 deg": _slope(-15),
        "rough 5 cm": Course({"kind": "rough", "height": 0.05}),
        "stairs 6 cm": Course({"kind": "stairs", "height": 0.06}),
        "stairs down 6 cm": Course({"kind": "stairs", "height": -0.06}),
        "friction 0.3": Course({"friction": 0.3}),
        "payload 5 kg": Course(payload_kg=5),
    },
    "trot": {
        "fast": Course(speed_share=4 / 3),
        "turn": Course(yaw_rate=0.5),
        "up 10 deg": _slope(10),
        "down 10 deg": _slope(-10),
        "rough 3 cm": Course({"kind": "rough", "height": 0.03}),
        "push 10 N s": Course(push_n_s=10),
        "friction 0.3": Course({"friction": 0.3}),
        "payload 5 kg": Course(payload_kg=5),
        "hard: push 42 N s": Course(push_n_s=42),
        "hard: stairs down 10 cm": Course({"kind": "stairs", "height": -0.1}),
        "hard: rough and pushes": Course({"kind": "rough", "height": 0.1}, 45, "any", payload_kg=3),
        "stairs up 10 cm": Course({"kind": "stairs", "height": 0.1}),
    },
}


def on_course(config: WalkConfig, model: RobotModel, course: Course, seed: int) -> WalkConfig:
    """The same controller, engine and sensor errors, in the course's world and under its command."""
    size, mass = round(model.rest_height_m / _HEIGHT_M, 2), round(model.mass_kg / _MASS_KG, 2)
    terrain = TerrainConfig(**course.terrain)
    lengths = {name: size * getattr(terrain, name) for name in ("height", "grid_m", "tread_m")}
    velocity = np.array([_PACES[config.command.gait][0] * course.speed_share * size**0.5, 0, course.yaw_rate])
    vx, _, yaw_rate = (
        velocity / max(1, needed_stride_share(model, config.commanded_gait, velocity) / 0.995)
    ).tolist()
    changes = {
        "seed": seed,
        "start": "standing" if model.has_encoders else "lying",
        "command": Command(vx=vx, yaw_rate=yaw_rate, gait=config.command.gait),
        "terrain": terrain.model_copy(update=lengths),
        "pushes": PushConfig(impulse_n_s=course.push_n_s * mass * size**0.5, direction=course.push_direction),
        "payload": PayloadConfig(
            mass=course.payload_kg * mass, position=(0.25 * size, 0.1 * size, 0.08 * size)
        ),
    }
    return config.replaced(**changes)


def run_course(config: WalkConfig, spec: ControllerSpec) -> dict[str, Any]:
    """`config` comes from `on_course`. A run ends early if the robot topples or stops itself."""
    seconds, scorer, command = (
        _PACES[config.command.gait][1],
        Scorer(spec.model, config.world),
        config.command,
    )
    window_s = config.commanded_gait.period_s * math.ceil(_WINDOW_S / config.commanded_gait.period_s)
    odometers, distance_m = [], 0.0
    with SimulatedWalk(config, spec, np.random.default_rng(config.world.seed)) as walk:
        recorder, truth, layout = Recorder(walk, scorer), walk.robot.truth, walk.robot.truth_layout
        seconds += (rising_s := config.controller.behaviour.rise_s * (config.world.start == "lying"))
        walk.run(rising_s)
        while walk.time_s < seconds - spec.period_s and not walk.controller.fault:
            walk.run(min(window_s, seconds - walk.time_s))
            recorder.flush()
            if has_toppled(truth[layout["true.tilt"]], Fault.NONE):
                break
            odometers.append(scorer.odometer)
            distance_m = scorer.odometer[1] if command.yaw_rate else truth[layout["base"]][0]
        feet_m = walk.robot.ground.height_at(truth[layout["true.foot"]].reshape(4, 3))
    result, moves = scorer.result(), np.diff(odometers[:-1], axis=0).reshape(-1, 4)
    errors = moves[:, 1:] / moves[:, :1] - command.vector if len(moves) else np.array([command.vector])
    fell = bool(result["fell"] or result["fault"])
    may_touch = config.world.terrain.kind in (
        "stairs",
        "rough",
    )  # with a shin; a robot on its belly gets nowhere
    upright = not (result["toppled"] or result["fault"] or (result["body_contact"] and not may_touch))
    crossed = (
        config.world.terrain.kind != "stairs" or (feet_m / config.world.terrain.height).min() > _RISERS - 0.5
    )
    return {
        "toppled": result["toppled"],
        "body_contact": result["body_contact"],
        "fell": fell,
        "fault": walk.controller.fault,
        "passed": bool(upright and crossed and distance_m >= command.vx * (seconds - rising_s) / 2),
        "distance_m": float(distance_m),
        "speed_error_m_s": float(np.linalg.norm(errors[:, :2], axis=1).mean()),
        "turn_error_rad_s": float(np.abs(errors[:, 2]).mean()),
    } | {name: result[name] for name in ("rms_tilt_deg", "min_ssm_m", "slip_m_s", "cost_of_transport")}
