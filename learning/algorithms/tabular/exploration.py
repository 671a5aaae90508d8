"""Choosing an action from a row of values."""

import math
from collections.abc import Sequence
from random import Random

from .config import ExplorationConfig


def power_weights(values: Sequence[float], log_k: float) -> list[float]:
    """In proportion to k^Q. Taking off the largest value first keeps every power at or below one."""
    best = max(values)
    return [math.exp(log_k * (value - best)) for value in values]


class Explorer:
    """Epsilon falls linearly over the schedule, and k rises geometrically."""

    def __init__(self, config: ExplorationConfig, total_steps: int, rng: Random) -> None:
        self._rng = rng
        self._by_power = config.rule == "power"
        self._steps = max(config.schedule * total_steps, 1)
        ends = (
            map(math.log, (config.k_start, config.k_end))
            if self._by_power
            else (config.epsilon_start, config.epsilon_end)
        )
        self._start, self._end = ends

    def choose(self, values: list[float], steps: int) -> int:
        rng = self._rng
        level = (
            self._end
            if steps >= self._steps
            else self._start + (self._end - self._start) * steps / self._steps
        )
        if self._by_power:
            return rng.choices(range(len(values)), power_weights(values, level))[0]
        if rng.random() < level:
            return int(rng.random() * len(values))
        best = max(values)
        if values.count(best) == 1:
            return values.index(best)
        return rng.choice([action for action, value in enumerate(values) if value == best])
