"""What every task does to an action before it acts."""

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


def checked_choice(action: Any, count: int) -> int:
    """Without this, Python would take -1 for the last."""
    if not 0 <= (choice := int(action)) < count:
        raise ValueError(f"an action is a whole number from 0 to {count - 1}, not {action!r}")
    return choice
