"""What every task with continuous actions does to one before it acts."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..core.arrays import Array


def checked_action(action: Any, space: Space[Any]) -> Array:
    """Clipped to the range from -1 to 1."""
    action = np.asarray(action, float)
    if action.shape != space.shape or not np.isfinite(action).all():
        raise ValueError(f"an action is finite numbers of shape {space.shape}, not {action!r}")
    return np.minimum(np.maximum(action, -1), 1)
