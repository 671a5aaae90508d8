"""The shipped crawl and trot on their courses, and the trot's learned shift against none at its best period."""

import os
import sys
from contextlib import closing

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from bisam.controllers.modes import CROSS_CHECK_FAULTS
from bisam.core.errors import InputError
from bisam.core.processes import worker_pool
from bisam.learning.algorithms.protocol import Snapshot
from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.evaluation import scored_walk, start_runs
from bisam.learning.walking.policy import controller_of
from bisam.tasks.gait.courses import COURSES

SEED, RUNS, PASSES = 700, 20, 19
# Every course is walked and printed; these have a target.
TARGETED = {
    "crawl": ("up 15 deg", "down 15 deg", "rough 5 cm", "stairs 6 cm", "stairs down 6 cm"),
    "trot": ("fast", "turn", "up 10 deg", "down 10 deg", "rough 3 cm", "push 10 N s"),
}
MEASURES = ("toppled", "body_contact", "distance_m", "speed_error_m_s", "turn_error_rad_s")
LEARNING_SEEDS = range(700, 705)
PERIODS_S = (0.33, 0.36, 0.39, 0.42, 0.45, 0.5, 0.55, 0.6)


def tilt_deg(seed: int, period_s: float | None) -> float:
    """Over 30 s with the payload: without a shift at that period, or else after learning at the preset's."""
    changes = {"seed": seed}
    if period_s:
        changes |= {"trot.period_s": period_s, "trot.max_stride_x_m": 0.16 * period_s}
    algorithm, config = resolve("trot-payload", None, changes)
    policy = Snapshot(about={"source": "none"})
    if not period_s:
        with closing(algorithm.trainer(config, None)) as trainer:
            while trainer.steps < config.steps:
                trainer.advance(config.steps, lambda: False)
            policy = trainer.policy()
    try:
        return scored_walk(
            config.walk,
            controller_of(config, policy),
            0,
            cycles=7.5 / config.walk.controller.trot.period_s - 2.2,
        )["rms_tilt_deg"]
    except InputError:  # too fast for the joints
        return np.inf


def main() -> None:
    missed = False
    with worker_pool() as pool:
        for gait, courses in COURSES.items():
            policy = open_policy(gait)
            config = resolve(None, policy, {"seed": SEED})[1]
            for course in (name for name in courses if not name.startswith("hard")):  # gait_ppo.py has those
                runs = list(start_runs(pool, config.walk, policy.load(), [course], RUNS))
                mean = {name: np.mean([run[name] for run in runs]) for name in MEASURES}
                passes = sum(run["passed"] for run in runs)
                mean["false_alarms"] = np.mean([run["fault"] in CROSS_CHECK_FAULTS for run in runs])
                met = (passes >= PASSES or course not in TARGETED[gait]) and not mean["false_alarms"]
                met &= course != "fast" or mean["speed_error_m_s"] <= 0.15 * 0.4
                met &= course != "turn" or mean["turn_error_rad_s"] <= 0.15 * 0.5
                missed |= not met
                cells = " ".join(f"{name} {value:.3f}" for name, value in mean.items())
                print(f"{gait:6}{course:18}{passes}/{RUNS} {cells}{'' if met else '  MISSED'}", flush=True)
        tilts = {
            period_s: list(pool.map(tilt_deg, LEARNING_SEEDS, [period_s] * len(LEARNING_SEEDS)))
            for period_s in (None, *PERIODS_S)
        }
    for period_s, each in tilts.items():
        name = f"none at {period_s} s" if period_s else "learned"
        print(f"RMS tilt, {name:15}{np.mean(each):.3f} degrees {np.round(each, 2)}")
    cut = 1 - np.mean(tilts.pop(None)) / min(map(np.mean, tilts.values()))
    print(f"the learned shift cuts it by {cut:.0%}")
    sys.exit(missed or bool(cut < 0.3))


if __name__ == "__main__":
    main()
