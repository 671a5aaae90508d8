"""What cheap servos do to their targets: they take them seldom, ignore small changes, and have play."""

import numpy as np

from ..core.arrays import Array
from .model import GRAVITY_M_S2, RobotModel

# For a joint to cross its play under a tenth of the weight on a leg's length. Any faster, and the engines chatter.
_CROSSING_S = 0.3


class CheapServos:
    def __init__(self, model: RobotModel, period_s: float, pose: Array) -> None:
        self._file, self._period_s = model.file.servos, period_s
        self._held, self._joints, self._frames = pose.copy(), pose.copy(), 0.0
        load_nm = 0.1 * model.mass_kg * GRAVITY_M_S2 * model.rest_height_m
        self._rad_per_nm = self._file.backlash_rad * period_s / _CROSSING_S / load_nm

    def follow(self, targets_rad: Array, torques_nm: Array) -> Array:
        """Where the joints really go, once a tick. Inside its play a joint follows its load, and not its servo."""
        file = self._file
        self._frames += file.update_rate_hz * self._period_s or 1
        if self._frames >= 1:
            self._frames %= 1
            np.copyto(self._held, targets_rad, where=abs(targets_rad - self._held) > file.dead_band_rad)
        half_rad, drifted = file.backlash_rad / 2, self._joints - self._rad_per_nm * torques_nm
        self._joints = np.minimum(np.maximum(drifted, self._held - half_rad), self._held + half_rad)
        return self._joints
