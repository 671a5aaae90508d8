"""The shipped network against the unlearned trot in both engines, the workers' speed, and memory. Run it on idle cores."""

import os
import sys
import time
from contextlib import closing

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import gymnasium
import numpy as np
import psutil

import bisam.tasks  # noqa: F401
from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.evaluation import score_suite
from bisam.tasks.gait.courses import COURSES

SEED = 400
RUNS = {"hard": 40, "stairs up": 20, "easy": 5}
MEASURES = ("toppled", "body_contact", "fell", "passed", "distance_m", "speed_error_m_s", "turn_error_rad_s")


def group_of(course: str) -> str:
    return next((group for group in RUNS if course.startswith(group)), "easy")


def falls(engine: str) -> bool:
    policy, met = open_policy("gait-ppo"), True
    config = resolve(None, policy, {"seed": SEED, "physics.engine": engine})[1]
    for group, runs in RUNS.items():
        card = score_suite(
            config.walk,
            policy.load(),
            runs,
            [name for name in COURSES["trot"] if group_of(name) == group],
        )
        card[f"all {group}"] = {
            name: {measure: np.mean([row[name][measure] for row in card.values()]) for measure in MEASURES}
            for name in ("learned", "unlearned")
        }
        learned, unlearned = card[f"all {group}"].values()
        for course, rows in card.items():
            cells = (
                f"{measure} {rows['learned'][measure]:.3f} / {rows['unlearned'][measure]:.3f}"
                for measure in learned
            )
            print(f"{engine:9}{course:25}{'  '.join(cells)}", flush=True)
        if group == "hard":
            met = all(
                learned[measure] <= unlearned[measure]
                for measure in ("fell", "speed_error_m_s", "turn_error_rad_s")
            ) and unlearned["fell"] >= max(0.3, 2 * learned["fell"])
    return met


def samples_a_second(workers: int) -> float:
    algorithm, config = resolve("gait-ppo", None, {"seed": SEED, "workers": workers})
    with closing(algorithm.trainer(config, None)) as trainer:
        trainer.workers.collect(trainer.request(), lambda: False)
        started = time.perf_counter()
        samples = sum(
            len(each.rewards)
            for _ in range(3)
            for each in trainer.workers.collect(trainer.request(), lambda: False)
        )
        return samples / (time.perf_counter() - started)


def memory_growth_mb(engine: str, resets: int, steps: int) -> float:
    """From the end of the first tenth to the end."""
    sizes = []
    with closing(gymnasium.make("bisam/Walk-v0", settings={"physics.engine": engine})) as env:
        for episode in range(resets):
            env.reset(seed=episode, options={"difficulty": 0.3})
            for _ in range(steps // resets):
                env.step(np.zeros(env.action_space.shape))
            sizes.append(psutil.Process().memory_info().rss / 2**20)
    tenths = np.median(np.reshape(sizes, (10, -1)), axis=1)
    return float(tenths[-1] - tenths[1])


def main() -> None:
    parts, met = sys.argv[1:] or ["falls", "workers", "memory"], True
    if "falls" in parts:
        print("learned / unlearned")
        met &= all([falls("pybullet"), falls("mujoco")])
    if "workers" in parts:
        one, two = map(samples_a_second, (1, 2))
        print(f"samples a second: {one:.0f} with one worker, {two:.0f} with two; {two / one:.2f} times")
        met &= two >= 1.7 * one
    if "memory" in parts:
        for engine, resets, steps in (("mujoco", 10_000, 10**6), ("pybullet", 1000, 20_000)):
            growth = memory_growth_mb(engine, resets, steps)
            print(
                f"{engine}: memory grew by {growth:.1f} MB over {steps} steps and {resets} resets", flush=True
            )
            met &= growth < 10
    sys.exit(not met)


if __name__ == "__main__":
    main()
