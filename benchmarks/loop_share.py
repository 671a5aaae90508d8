"""The share of the headless loop's time that PyBullet's `stepSimulation` takes."""

import statistics
import sys
import time

import numpy as np

from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.policy import controller_of
from bisam.simulation.engines.bullet_body import pb
from bisam.tasks.gait.walk import SimulatedWalk

TARGET = 0.75
CYCLES = 15


def main() -> None:
    policy = open_policy(sys.argv[1] if sys.argv[1:] else "crawl")
    rates = {"physics.rate_hz": 240, "control.rate_hz": 120}
    _, config = resolve(None, policy, rates)
    shares, stepping_s = [], 0.0
    with SimulatedWalk(config, controller_of(config, policy.snapshot), np.random.default_rng(0)) as walk:
        step = pb.stepSimulation

        def timed_step(client: int) -> None:
            nonlocal stepping_s
            started = time.perf_counter()
            step(client)
            stepping_s += time.perf_counter() - started

        pb.stepSimulation = timed_step  # the timing's own cost counts against the share
        for _ in range(CYCLES):
            stepping_s, started = 0.0, time.perf_counter()
            walk.run(config.walk.controller.gait.period_s)
            elapsed_s = time.perf_counter() - started
            shares.append(stepping_s / elapsed_s)
    share = statistics.median(shares)
    print(
        f"stepSimulation: {share:.1%} of the loop (median of {CYCLES} gait cycles; {min(shares):.1%} to {max(shares):.1%})"
    )
    print(f"last cycle: {config.walk.controller.gait.period_s / elapsed_s:.1f} times real time")
    sys.exit(share < TARGET)


if __name__ == "__main__":
    main()
