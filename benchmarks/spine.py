"""What BISAM's spine brings to a learned gait: its top speed, its fastest turn, and its cost of transport at 1 m/s."""

import os
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from locomotion import ENGINES, opened, speed

from bisam import api
from bisam.core.processes import worker_pool
from bisam.learning.walking.evaluation import scored_walk

SEEDS = (720, 721, 722)
SPINES = {"locked": {"trunk.locked": True}, "default": {}, "supple": {"locomotion.trunk_rad": 0.12}}
# Beyond what the robot can do, so that the ranges are not what limits it.
TRAINING = {"locomotion.vx": [-0.7, 2.4], "locomotion.yaw_rate": [-3, 3], "steps": 16_000_000, "workers": 1}
TRIED = {"vx": np.arange(1.6, 2.41, 0.2), "yaw_rate": np.arange(1.5, 3.01, 0.5)}


def measures(spine: str, seed: int) -> list[list[float]]:
    """A row for each engine."""
    with TemporaryDirectory() as scratch:
        run = os.fspath(
            api.train("locomotion-flat", f"{scratch}/run", seed=seed, settings=TRAINING | SPINES[spine])
        )
        rows = []
        for world in ({"physics.engine": engine} for engine in ENGINES):
            fastest = (
                np.nanmax([0, *(speed(run, world, axis, round(each, 1), 3) for each in TRIED[axis])])
                for axis in TRIED
            )
            rows.append(
                [*fastest, scored_walk(*opened(run, world | {"command.vx": 1}), 0)["cost_of_transport"]]
            )
        return rows


def main() -> None:
    with worker_pool() as pool:
        jobs = {spine: [pool.submit(measures, spine, seed) for seed in SEEDS] for spine in SPINES}
        for spine, each in jobs.items():
            rows = np.concatenate([job.result() for job in each])
            cells = zip(("m/s", "rad/s", "cost of transport"), rows.T, strict=True)
            print(
                spine,
                *(f"{name} {own.mean():.2f} ({own.min():.2f} to {own.max():.2f})" for name, own in cells),
                sep="; ",
                flush=True,
            )


if __name__ == "__main__":
    main()
