"""The shipped crawl and trot with a sensor that lies, or picked up as they walk. tasks/gait/mishaps.py draws each case."""

import math
import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from bisam.controllers.modes import Fault
from bisam.core.processes import worker_pool
from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.policy import controller_of
from bisam.tasks.gait.mishaps import MISHAPS, Outcome, run_mishap
from bisam.tasks.gait.scoring import FALL_TILT_RAD
from bisam.tasks.gait.walk import SimulatedWalk

SEEDS = range(1000, 1020)
SECONDS = {"crawl": 45, "trot": 24}
WALKS_ON = ("offset", "drift")
LEAST_SPEED_SHARE = 0.5


def outcome(gait: str, mishap: str, seed: int) -> Outcome:
    policy = open_policy(gait)
    config = resolve(None, policy, {"start": "lying"})[1]
    with SimulatedWalk(config, controller_of(config, policy.snapshot), np.random.default_rng(seed)) as walk:
        return run_mishap(walk, mishap, seed, SECONDS[gait])


def main() -> None:
    missed = False
    with worker_pool() as pool:
        for gait in SECONDS:
            for mishap in MISHAPS:
                runs = list(pool.map(outcome, [gait] * len(SEEDS), [mishap] * len(SEEDS), SEEDS))
                tilt_deg, stopped = max(run.max_tilt_deg for run in runs), [run for run in runs if run.fault]
                walking = sum(not run.fault and run.speed_share > LEAST_SPEED_SHARE for run in runs)
                footless = sum(not run.named and run.fault == Fault.FOOT_CHANNELS for run in runs)
                misnamed = sum(not run.named for run in runs) - footless
                met = tilt_deg < math.degrees(FALL_TILT_RAD) and not misnamed
                met &= mishap not in WALKS_ON or walking == len(runs)
                missed |= not met
                print(
                    f"{gait:6}{mishap:13} tilt {tilt_deg:4.1f} deg, walked on {walking:2}, stopped {len(stopped):2} "
                    f"within {max((run.noticed_s or 0 for run in stopped), default=0):4.1f} s, misnamed {misnamed}, "
                    f"forces named but not the foot {footless}"
                    f"{'' if met else '  MISSED'}",
                    flush=True,
                )
    sys.exit(missed)


if __name__ == "__main__":
    main()
