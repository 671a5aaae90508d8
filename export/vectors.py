"""Test vectors: states from a simulated walk, with the step that Python takes from each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..controllers.correction import NETWORK_FIELDS
from ..controllers.modes import FAULT_MEANINGS, Mode
from ..controllers.program import COMMAND
from ..controllers.runtime.controller import ControllerSpec
from ..controllers.runtime.recording import Recorder
from ..core.arrays import Array
from ..core.seeds import Stream, generator
from ..hardware.conversion import Conversion
from ..simulation.world import SensorConfig
from ..tasks.gait.config import WalkConfig
from ..tasks.gait.scoring import Scorer, seconds_to_score
from ..tasks.gait.walk import SimulatedWalk

VECTORS_VERSION = 1
TOLERANCE_RAD = 1e-4
_VECTORS_PER_S = 10
_STATE_TOLERANCE = 1e-3
_NUDGE = 2e-6  # relative; some twenty times the rounding of a float
_NUDGES = 6
_SWITCHES = ("mode", "fault", "swing", "event", "held")


@dataclass(frozen=True)
class RecordedWalk:
    inputs: Array  # a row for each tick: raw sensors, command, state; all exact in float
    switches: Array  # true where the tick changes a mode, fault, swing or event
    scorer: Scorer
    failure: str | None  # of the walk, before the fault that ends it on purpose


def record_walk(
    config: WalkConfig, spec: ControllerSpec, conversion: Conversion, walk_s: float | None = None
) -> RecordedWalk:
    """Stand up, walk, and stop on a fault, which lays the robot down."""
    config = config.replaced(start="lying", sensors=SensorConfig())
    rows, flags, scorer = [], [], Scorer(spec.model, config.world)
    with SimulatedWalk(config, spec, generator(config.world.seed, Stream.SIMULATION)) as walk:
        controller, recorder = walk.controller, Recorder(walk, scorer)

        def run(seconds: float) -> None:
            for _ in range(round(seconds / spec.period_s)):
                rows.append(
                    np.concatenate(
                        [conversion.simulated_raw(walk.robot.read()), controller.command, controller.state]
                    )
                )
                walk.tick()
                flags.append(
                    np.concatenate(
                        [controller.signal(name) for name in _SWITCHES if name in spec.program.signals.fields]
                    )
                )
                if controller.mode == Mode.OFF:
                    break

        run(config.controller.behaviour.rise_s + walk_s if walk_s else seconds_to_score(config, 2))
        stopped = f"stopped, because {FAULT_MEANINGS[controller.fault]}" if controller.fault else None
        recorder.flush()
        fell = scorer.result()["fell"]
        controller.command[COMMAND["exploration"]] = np.nan
        run(config.controller.safety.hold_s + 2 * config.controller.behaviour.rise_s)
        recorder.flush()
    fell = fell if spec.joint_policy else scorer.result()["fell"]  # no frozen pose stays up at a run
    failure = "fell" if fell else stopped or (None if scorer.swings else "took no step")
    switches = np.abs(np.diff(flags, axis=0, prepend=0)).sum(axis=1) > 0
    return RecordedWalk(np.array(rows, np.float32).astype(float), switches, scorer, failure)


def python_steps(spec: ControllerSpec, conversion: Conversion, inputs: Array) -> Array:
    """For each row of inputs: the targets, the same in counts, and the next state."""
    raw, command, state = np.split(
        inputs.T, np.cumsum([conversion.sensors_function.size1_in(0), len(COMMAND)])
    )
    sensors = conversion.sensors_function(raw, 0)
    if spec.network:
        state = state.copy()
        (due, history, correction) = (spec.program.state[name] for name in NETWORK_FIELDS)
        state[correction] = np.where(state[due], spec.network(state[history].T).T, state[correction])
    next_state, targets, _ = spec.program.function(state, sensors, command, spec.parameters())
    parts: list[Any] = [targets, conversion.targets_function(targets), next_state]
    return np.vstack([part.full() for part in parts]).T


def vector_file(spec: ControllerSpec, conversion: Conversion, walk: RecordedWalk) -> bytes:
    """The format is described in test/replay.c."""
    regular = np.arange(len(walk.inputs)) % max(1, spec.config.control.rate_hz // _VECTORS_PER_S) == 0
    inputs = walk.inputs[regular | walk.switches]
    outputs, joints = python_steps(spec, conversion, inputs), len(spec.model.joints)
    whole = (outputs == outputs.round()).all(axis=0)
    tolerance = np.where(
        whole, _STATE_TOLERANCE, _STATE_TOLERANCE * np.maximum(1, np.abs(outputs).max(axis=0) / 10)
    )
    counts_per_rad = np.abs(conversion.counts_per_rad)[np.argsort(conversion.channels)]
    rounding = 2 * np.spacing(np.abs(outputs[:, joints : 2 * joints]).max(axis=0).astype(np.float32))
    tolerance[: 2 * joints] = *[TOLERANCE_RAD] * joints, *(TOLERANCE_RAD * counts_per_rad + rounding)

    # A state that sits on a threshold may fall either way with another compiler, so it tests nothing.
    decided, rng = np.ones(len(inputs), bool), np.random.default_rng(0)
    for _ in range(_NUDGES // 2):
        nudge = _NUDGE * rng.choice([-1, 1], inputs.shape) * inputs * (inputs != inputs.round())
        for nudged in (inputs + nudge, inputs - nudge):
            decided &= (np.abs(python_steps(spec, conversion, nudged) - outputs)[:, whole] < 0.5).all(axis=1)

    header = np.array([VECTORS_VERSION, decided.sum(), inputs.shape[1], outputs.shape[1]], "<u4")
    body = np.concatenate([spec.parameters(), tolerance, np.hstack([inputs, outputs])[decided].ravel()])
    return header.tobytes() + body.astype("<f4").tobytes()
