"""Trains the joint-level presets, and walks them in PyBullet and MuJoCo with sensor noise on.

python benchmarks/locomotion.py [--preset NAME] [--robot FILE] [--seeds N ...] [--runs N] [--policy RUN]
"""

import argparse
import math
import os
import sys
import time
from tempfile import TemporaryDirectory
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from bisam import api
from bisam.core.processes import worker_pool
from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.evaluation import scored_walk
from bisam.learning.walking.policy import controller_of
from bisam.robots.rotations import yaw_from_quaternion
from bisam.tasks.gait.courses import run_course

ENGINES, SEEDS = ("pybullet", "mujoco"), (710, 711, 712)
MAX_TRAINING_S = {"locomotion-flat": 120, "locomotion": 600}
COMMANDS = [
    ("vx", 0.3),
    ("vx", 0.8),
    ("vx", 1.5),
    ("vx", -0.6),
    ("vy", 0.4),
    ("vy", -0.4),
    ("yaw_rate", 1),
    ("yaw_rate", -1),
]
MEASURED = {"vx": "vx_m_s", "vy": "vy_m_s", "yaw_rate": "yaw_rate_rad_s"}
COURSES = {
    "pushes of 60 N s": {"pushes.impulse_n_s": 60},
    "stairs up 10 cm": {"terrain.kind": "stairs", "terrain.height": 0.1},
    "stairs down 10 cm": {"terrain.kind": "stairs", "terrain.height": -0.1},
    "up 25 deg": {"terrain.kind": "slope", "terrain.slope_deg": 25},
    "down 25 deg": {"terrain.kind": "slope", "terrain.slope_deg": -25},
    "rough, pushes and 3 kg": {
        "terrain.kind": "rough", "terrain.height": 0.1, "pushes.impulse_n_s": 45, "pushes.direction": "any",
        "payload.mass": 3, "payload.position": [0.25, 0.1, 0.08],
    },
}  # fmt: skip


def opened(policy: str, settings: dict[str, Any]) -> tuple[Any, Any]:
    stored = open_policy(policy)
    config = resolve(None, stored, {"command.vx": 0} | settings)[1]
    return config.walk, controller_of(config, stored.snapshot)


def speed(policy: str, settings: dict[str, Any], axis: str, value: float, cycles: int = 20) -> float:
    result = scored_walk(*opened(policy, settings | {f"command.{axis}": value}), 0, cycles=cycles)
    return math.nan if result["fell"] or result["fault"] else result[MEASURED[axis]]


def drift(policy: str, settings: dict[str, Any], vx: float, seconds: float) -> tuple[float, float]:
    """How far it has moved, in cm, and turned, in degrees, once it has stood up as a real robot would."""
    with api.walk(policy=policy, settings=settings | {"command.vx": vx, "start": "lying"}) as walk:
        walk.run(6)
        start = walk.robot.truth[:7].copy()
        walk.run(seconds)
        end = walk.robot.truth[:7]
        turn = math.remainder(yaw_from_quaternion(end[3:]) - yaw_from_quaternion(start[3:]), math.tau)
        return 100 * math.dist(start[:2], end[:2]), abs(math.degrees(turn))


def passes(policy: str, settings: dict[str, Any]) -> bool:
    return run_course(*opened(policy, settings | {"command.vx": 0.4}))["passed"]


def walk_all(policy: str, seed: int, runs: int, commands: list[tuple[str, float]], names: list[str]) -> bool:
    """Prints the figures, and returns whether each reaches its target."""
    met = []
    with worker_pool() as pool:
        for engine in ENGINES:
            world = {"physics.engine": engine, "seed": 1000 * seed}
            speeds = [pool.submit(speed, policy, world, *each) for each in commands]
            standing, straight = (pool.submit(drift, policy, world, *each) for each in ((0, 20), (0.4, 180)))
            courses = {
                name: [
                    pool.submit(passes, policy, world | keys | {"seed": 1000 * seed + run})
                    for run in range(runs)
                ]
                for name, keys in COURSES.items()
                if runs and name in names
            }
            got = np.array([each.result() for each in speeds])
            asked = np.array([value for _, value in commands])
            (moved_cm, turned_deg), veered_deg = standing.result(), straight.result()[1]
            counts = {name: sum(each.result() for each in jobs) for name, jobs in courses.items()}
            print(
                f"  {engine}:",
                ", ".join(
                    f"{axis} {value:g}: {each:.3f}" for (axis, value), each in zip(commands, got, strict=True)
                ),
            )
            print(
                f"    standing {moved_cm:.1f} cm and {turned_deg:.1f} deg; straight on {veered_deg:.1f} deg"
            )
            print("   ", ", ".join(f"{name} {count}/{runs}" for name, count in counts.items()), flush=True)
            met += [
                *(abs(got - asked) <= np.maximum(0.1 * abs(asked), 0.04)),
                moved_cm < 2,
                turned_deg < 3,
                veered_deg < 10,
            ]
            met += [count >= 0.95 * runs for count in counts.values()]
    with TemporaryDirectory() as scratch:
        api.export(policy, bundle := f"{scratch}/bundle")
        check = api.check(bundle)
    walks = [each.measures for each in check.verdicts.values() if "saturated_share" in each.measures]
    print(
        f"  check: at a torque limit {max(each['saturated_share'] for each in walks):.2%} of the time, "
        f"joint speeds up to {max(each['max_joint_speed_share'] for each in walks):.2f} of theirs;",
        f"{check.verdicts['1000 robots'].reason}; failed:",
        [name for name, each in check.verdicts.items() if each.status == "fail"],
    )
    return all(met) and check.passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=MAX_TRAINING_S, nargs="+", default=list(MAX_TRAINING_S))
    parser.add_argument("--robot", default="bisam")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--runs", type=int, default=20, help="of each course")
    parser.add_argument("--policy", help="walk this one, and train none")
    options, met = parser.parse_args(), []
    commands = COMMANDS if options.robot == "bisam" else [("vx", 0.3), ("vx", 2.0)]
    courses = [name for name in COURSES if options.robot == "bisam" or name.startswith("stairs")]
    if options.policy:
        return not walk_all(options.policy, options.seeds[0], options.runs, commands, courses)
    for preset in options.preset:
        for seed in options.seeds:
            with TemporaryDirectory() as scratch:
                started = time.perf_counter()
                run = api.train(preset, f"{scratch}/run", seed=seed, settings={"robot": options.robot})
                seconds = time.perf_counter() - started
                print(
                    f"{preset}, seed {seed}: {seconds:.0f} s, {run.steps / run.train_seconds:,.0f} samples a second"
                )
                runs = options.runs * (preset == "locomotion")
                met += [
                    walk_all(os.fspath(run), seed, runs, commands, courses),
                    seconds <= MAX_TRAINING_S[preset],
                ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
