"""A thousand robots that differ from the robot file, and what those that topple have in common."""

from dataclasses import dataclass

import numpy as np

from ..controllers.runtime.controller import ControllerSpec
from ..core.arrays import Array
from ..core.processes import core_count
from ..core.seeds import Stream, generator
from ..simulation.world import WorldConfig
from ..tasks.gait.config import WalkConfig
from ..tasks.gait.crowd import Crowd
from ..tasks.gait.scoring import has_toppled

ROBOTS = 1000
# Each is drawn evenly from its range: a factor on the bundle's own value, or added to it if it is a delay.
RANGES = {
    "physics.mass_scale": (0.85, 1.2),
    "servos.stiffness_scale": (0.7, 1.4),
    "servos.strength": (0.8, 1.0),
    "servos.extra_delay_s": (0.0, 0.02),
    "sensors.extra_delay_s": (0.0, 0.02),
    "sensors.noise_scale": (0.5, 3.0),
    "sensors.bias_scale": (0.5, 2.0),
    "terrain.friction": (0.6, 1.3),
}
_SURE_DEVIATIONS = 3.0  # by which the failures' mean must differ from the middle of its range


@dataclass(frozen=True)
class Population:
    values: dict[str, Array]  # of each key in `RANGES`, for each robot
    toppled: Array

    def common_causes(self) -> list[str]:
        """The quantities by which the robots that toppled differ from the others, the clearest first."""
        found, count = [], self.toppled.sum()
        for key, values in self.values.items() if 0 < count < len(self.toppled) else ():
            own, error = values[self.toppled], values.std() * np.sqrt((1 - self.toppled.mean()) / count)
            shift = (own.mean() - values.mean()) / max(error, 1e-12)
            if abs(shift) > _SURE_DEVIATIONS:
                side, bound = (
                    ("above", np.quantile(own, 0.2)) if shift > 0 else ("below", np.quantile(own, 0.8))
                )
                found.append((-abs(shift), f"{key} {side} {bound:.2g}"))
        return [cause for _, cause in sorted(found)]


def walk_population(config: WalkConfig, spec: ControllerSpec, seconds: float) -> Population:
    """Each stands up and walks, in the batch, under Python's copy of the controller."""
    rng, world = (
        generator(config.world.seed, Stream.EVALUATION),
        config.world.model_copy(update={"start": "lying"}),
    )
    own, values = {key: value for key, value, _, _ in world.keys_in_depth()}, {}
    for key, ends in RANGES.items():
        drawn = rng.uniform(*ends, ROBOTS)
        values[key] = own[key] + drawn if key.endswith("delay_s") else own[key] * drawn
    configs = [
        config.replaced(world=_with_values(world, {key: each[robot].item() for key, each in values.items()}))
        for robot in range(ROBOTS)
    ]
    crowd, toppled = Crowd(configs, spec, rng, core_count()), np.zeros(ROBOTS, bool)
    for block in crowd.record(seconds, ("true.tilt", "signal.fault", "diverged")):
        toppled |= (has_toppled(block[..., 1], block[..., 2]) | (block[..., 3] != 0)).any(axis=1)
    return Population(values, toppled)


def _with_values(world: WorldConfig, values: dict[str, float]) -> WorldConfig:
    for key, value in values.items():
        table, name = key.split(".")
        world = world.model_copy(update={table: getattr(world, table).model_copy(update={name: value})})
    return world
