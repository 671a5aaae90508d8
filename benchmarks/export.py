"""The exported controller against Python, on an emulated Cortex-M4, in MuJoCo, and over the link."""

import math
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
TESTS = Path(__file__).resolve().parents[1] / "tests" / "support"
sys.path.append(str(TESTS))

import numpy as np
import rigs

from bisam.controllers.modes import Mode
from bisam.export.bundle import export_bundle
from bisam.export.c_source import write_sources
from bisam.export.check import closed_loop, make
from bisam.export.compiled import CompiledController, load_controller, run_tool
from bisam.export.vectors import TOLERANCE_RAD, python_steps, record_walk
from bisam.hardware.bundle import Deployment
from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.policy import deployment_of
from bisam.robots.model import load_robot

SEED = 700
SCORED_CYCLES = 8  # with the two that warm up, 60 s
missed = []


def report(name: str, value: object, met: bool) -> None:
    print(f"{name:66}{value}{'' if met else '  MISSED'}", flush=True)
    missed.extend([name] * (not met))


def compiled_code(deployed: Deployment, bundle: Path) -> float:
    config, spec, conversion = deployed.config, deployed.spec, deployed.conversion()
    code, joints = load_controller(bundle, spec), len(spec.model.joints)
    inputs = record_walk(config, spec, conversion, walk_s=60).inputs
    expected = python_steps(spec, conversion, inputs)
    controller = CompiledController(spec, code, conversion)
    targets, states = map(np.array, zip(*map(controller.step_from, inputs), strict=True))
    expected_states = expected[:, 2 * joints :]
    whole = (expected_states == expected_states.round()).all(axis=0)
    ties = (states != expected_states)[:, whole].any(axis=1)
    worst_rad = np.abs(targets - expected[:, :joints])[~ties].max()
    report("one step, largest difference (rad)", f"{worst_rad:.1e}", worst_rad <= TOLERANCE_RAD)
    report("one step, ties at a threshold", f"{ties.sum()} of {len(ties)}", ties.mean() < 0.001)

    python, c = (closed_loop(config, deployed, each, SCORED_CYCLES)["score"] for each in (None, code))
    report("closed-loop score, Python and C", f"{python:.4f} {c:.4f}", abs(python - c) <= 0.02)
    other = config.changed({"physics.engine": "mujoco"})
    mujoco = closed_loop(other, deployed, code, SCORED_CYCLES)
    report("score in MuJoCo", f"{mujoco['score']:.4f}", not mujoco["fell"] and mujoco["score"] >= 0.8 * c)
    emulated = make(bundle, "test-cortex-m4", "arm-none-eabi-gcc", "qemu-system-arm")
    report("Cortex-M4", emulated.reason, emulated.status == "pass")
    return python


def a_day_of_walking(folder: Path) -> None:
    policy = open_policy("none")  # it never holds a lift-off, so the exact phase is known
    plain = deployment_of(
        resolve(None, policy, {"robot": str(rigs.without_foot_forces("bisam", folder / "robot"))})[1], policy
    )
    write_sources(folder, plain.spec, plain.conversion(), calibrated=True)
    sources = [TESTS / "long_walk.c", "example/onboard.c", "src/bisam.c", "src/bisam_params.c"]
    run_tool(["cc", "-O2", "-Isrc", "-Iexample", "-o", "walk", *sources, "-lm"], folder)
    result = run_tool(["./walk", "24"], folder)
    report("24 hours in float", result, "phase_error_counts=0 " in result)


def over_the_link(deployed: Deployment, direct_score: float) -> None:
    for loss in (0, 0.01):
        with rigs.link_rig(deployed) as rig:
            rig.emulator.to_robot.damage = rigs.unreliable(loss, SEED)
            rig.emulator.to_host.damage = rigs.unreliable(loss, SEED + 1)
            rig.walk.run(66)
            result = rig.result()
            met = not (result["fell"] or result["fault"]) and abs(result["score"] - direct_score) < 0.02
            report(
                f"link with {loss:.0%} of frames spoiled: score, m/s",
                f"{result['score']:.4f} {result['vx_m_s']:.4f}",
                met,
            )
    for name, cause in rigs.MISHAPS.items():
        with rigs.link_rig(deployed) as rig:
            firmware, robot = rig.emulator.firmware, rig.emulator.robot
            while rig.walk.controller.signal("lift")[0] < 0.01:
                rig.walk.tick()
            cause(rig)
            swinging_ticks = tilt_rad = 0
            for tick in range(1, 6 * 120):
                before = firmware.targets.copy()
                rig.walk.tick()
                if tick < 100 and np.abs(firmware.targets - before).max() / 651.9 * 120 > 0.6:
                    swinging_ticks = tick
                tilt_rad = max(tilt_rad, robot.truth[robot.truth_layout["true.tilt"]][0])
            released = not firmware.powered and (
                name == "killed host" or rig.walk.controller.mode == Mode.OFF
            )
            figures = f"{swinging_ticks / 120 * 1000:.0f} {math.degrees(tilt_rad):.1f}"
            report(
                f"{name}: ms until the swing stops, largest tilt (deg)",
                figures,
                released and swinging_ticks <= 12,
            )


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        deployed = rigs.deployed(rigs.scrambled_file(load_robot("bisam"), folder), {"seed": SEED})
        export_bundle(resolve(None, open_policy("crawl"), {"seed": SEED})[1], deployed, folder / "bundle")
        over_the_link(deployed, compiled_code(deployed, folder / "bundle"))
        a_day_of_walking(folder / "day")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
