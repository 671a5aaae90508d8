"""What a mirror between the robot's left and right does to a vector, from the names of its entries."""

import numpy as np

from ...core.arrays import Array

_OTHER_SIDE = {"lf": "rf", "rf": "lf", "lh": "rh", "rh": "lh"}
_FLIPPED = ("y", "vy", "roll", "yaw", "yaw_rate", "sin", "cos")  # the phase moves by half a cycle


def mirror_of(columns: list[str]) -> tuple[Array, Array]:
    """For each entry, the one that it takes its value from, and the sign."""
    names = [column.split(".") for column in columns]
    sources = [names.index([_OTHER_SIDE.get(part, part) for part in name]) for name in names]
    flipped = [name[-1] != "y" if "angular_rate" in name else name[-1] in _FLIPPED for name in names]
    return np.array(sources), np.where(flipped, -1, 1).astype(np.float32)
