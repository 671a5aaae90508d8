"""Noise, bias and delay, applied to perfect readings. A sensor that the robot lacks reads zero."""

import numpy as np

from ..core.arrays import Array
from ..robots.interface import sensor_layout
from ..robots.model import RobotModel
from .world import SensorConfig

_BLOCK_TICKS = 512  # drawing noise in blocks costs a tenth of drawing it each tick


class ImperfectSensors:
    def __init__(
        self, model: RobotModel, config: SensorConfig, period_s: float, rng: np.random.Generator
    ) -> None:
        layout, sensors = sensor_layout(model.joints), model.file.sensors
        size = len(layout)
        self._noise, bias, delay_ticks = np.zeros(size), np.zeros(size), np.zeros(size, int)
        self._present = np.ones(size)
        for field, errors in {
            "q": sensors.encoders,
            "imu.attitude": sensors.attitude,
            "imu.angular_rate": sensors.angular_rate,
            "imu.angular_acceleration": sensors.angular_acceleration,
            "imu.linear_acceleration": sensors.linear_acceleration,
            "foot_sensor": sensors.foot_force,
        }.items():
            if errors is None:
                self._present[layout[field]] = 0
                continue
            self._noise[layout[field]] = errors.noise * config.noise_scale
            bias[layout[field]] = errors.bias * config.bias_scale
            delay_ticks[layout[field]] = round((errors.delay_s + config.extra_delay_s) / period_s)
        self._rng, self._complete = rng, self._present.all()
        self._bias = bias * rng.standard_normal(size)
        self._errors: list[Array] = []

        # A ring of past readings, and for each newest row the flat index of every delayed entry.
        self.depth_ticks = int(delay_ticks.max()) + 1
        self._ring = np.zeros(self.depth_ticks * size)
        self._rows = list(self._ring.reshape(self.depth_ticks, size))
        self._delayed = [
            (row - delay_ticks) % self.depth_ticks * size + np.arange(size) for row in range(self.depth_ticks)
        ]
        self._row = 0

    def read(self, perfect: Array) -> Array:
        if not self._errors:
            self._errors = list(
                self._bias + self._noise * self._rng.standard_normal((_BLOCK_TICKS, len(perfect)))
            )
        self._row = row = (self._row + 1) % self.depth_ticks
        np.add(perfect if self._complete else perfect * self._present, self._errors.pop(), self._rows[row])
        return self._ring[self._delayed[row]]
