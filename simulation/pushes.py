"""Shoves at seeded times and from seeded directions."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Array
from .world import WorldConfig

_PUSH_STREAM = 101


class Pushes:
    def __init__(self, world: WorldConfig) -> None:
        self._config, self._rate_hz = world.pushes, world.physics.rate_hz
        self._rng = np.random.default_rng(np.random.SeedSequence(world.seed, spawn_key=[_PUSH_STREAM]))
        self._steps = max(1, round(world.pushes.duration_s * self._rate_hz))
        self._force_n = np.zeros(3)
        self.due_step = self._interval() if world.pushes.impulse_n_s else math.inf

    def _interval(self) -> int:
        return round(self._rng.uniform(0.6, 1.4) * self._config.every_s * self._rate_hz)

    def force_n(self, step: int, quaternion: Array) -> Array:
        """In the world frame, for each step from `due_step` on. `quaternion` is the robot's."""
        if step == self.due_step:
            turns = self._rng.random() if self._config.direction == "any" else self._rng.choice([0.25, 0.75])
            angle = Rotation.from_quat(quaternion).as_euler("xyz")[2] + 2 * math.pi * turns
            size_n = self._config.impulse_n_s * self._rate_hz / self._steps
            self._force_n = size_n * np.array([math.cos(angle), math.sin(angle), 0])
        if step == self.due_step + self._steps - 1:
            self.due_step += self._interval()
        return self._force_n
