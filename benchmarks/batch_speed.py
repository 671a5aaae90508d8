"""The batch beside MuJoCo's own, on BISAM at 240 Hz: the physics, training, threads and the number of robots."""

import os
import resource
import sys
import time
from collections.abc import Callable
from contextlib import closing

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import mujoco
import numpy as np
from mujoco.batch import Batch

from bisam.learning.policies import resolve
from bisam.robots.model import load_robot
from bisam.simulation.engines.mujoco import _compile
from bisam.simulation.terrain import lay_ground
from bisam.tasks.locomotion.batch import LocomotionBatch

STEPS_A_SAMPLE = 6


def rate(work: Callable[[], object], amount: int, seconds: float = 3) -> float:
    work()
    started, calls = time.perf_counter(), 0
    while (elapsed_s := time.perf_counter() - started) < seconds:
        work()
        calls += 1
    return amount * calls / elapsed_s


def peer_steps(threads: int, robots: int = 256) -> float:
    """Standing robots, whose joints are held by springs so that no Python runs between the steps."""
    model, world = load_robot("bisam"), resolve("trot", None, {})[1].world
    compiled = _compile(mujoco, model, world, lay_ground(model, world))
    for name, angle_rad in zip(model.joints, model.rest_pose, strict=True):
        joint = compiled.joint(name)
        joint.qpos_spring[:], joint.stiffness[:], joint.damping[:], joint.armature[:] = (
            angle_rad,
            1500,
            22.5,
            0.05,
        )
    batch = Batch(compiled, robots, threads, persistent=True)
    positions = batch.bind("qpos")
    positions[:], positions[:, 2] = compiled.qpos_spring, model.rest_height_m + model.file.feet.radius_m
    steps = rate(lambda: batch.step(nstep=STEPS_A_SAMPLE), STEPS_A_SAMPLE * robots)
    assert (positions[:, 2] > 0.9 * model.rest_height_m).all()
    return steps


def batch_steps(preset: str, threads: int, robots: int = 1024) -> float:
    """With the servos, the sensors, the controller and the reward, which the peer does without."""
    batch = LocomotionBatch(resolve(preset, None, {})[1].task, robots, threads)
    batch.difficulties[:] = 0
    batch.restart(np.random.default_rng(0))
    actions = np.zeros((robots, len(batch.rules.model.joints)), np.float32)
    return rate(lambda: batch.step(actions), STEPS_A_SAMPLE * robots)


def training_samples(threads: int) -> float:
    algorithm, config = resolve("locomotion-flat", None, {"workers": threads})
    with closing(algorithm.trainer(config, None)) as trainer:
        trainer.advance(config.steps, lambda: False)
        return rate(lambda: trainer.advance(config.steps, lambda: False), trainer.steps, 6)


def main() -> int:
    peer, training = ([measure(threads) for threads in (1, 2)] for measure in (peer_steps, training_samples))
    level, uneven = (batch_steps(preset, 1) for preset in ("locomotion-flat", "locomotion"))
    memory_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    few, many = (batch_steps("locomotion-flat", 1, robots) for robots in (256, 16384))
    print(
        f"steps a second on one thread: MuJoCo {peer[0]:,.0f}, level ground {level:,.0f}, any ground {uneven:,.0f}"
    )
    print(
        f"samples a second in training: {training[0]:,.0f} and {training[1]:,.0f}; peak memory {memory_gb:.2f} GB"
    )
    ratios = {
        "steps on level ground, to MuJoCo's": (level / peer[0], 30),
        "steps on any ground, to MuJoCo's on level ground": (uneven / peer[0], 30),
        "training on one thread, to MuJoCo's simulating": (STEPS_A_SAMPLE * training[0] / peer[0], 5),
        "training on two threads, to MuJoCo's simulating": (STEPS_A_SAMPLE * training[1] / peer[1], 5),
        "training on two threads, to one": (training[1] / training[0], 1.6),
        "steps with 16,384 robots, to 256": (many / few, 1),
    }
    for name, (ratio, target) in ratios.items():
        print(f"{name}: {ratio:.2f} (target {target})")
    return any(ratio < target for ratio, target in ratios.values()) or memory_gb > 2


if __name__ == "__main__":
    sys.exit(main())
