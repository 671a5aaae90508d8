"""Checks on what an environment is given: its actions, and the arguments that users set as `task.<name>`."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..core.arrays import Array
from ..core.errors import InputError


def checked_action(action: Any, space: Space[Any], limit: float = 1) -> Array:
    """Returns a continuous action clipped to `limit` either way, or refuses a malformed one."""
    action = np.asarray(action, float)
    if action.shape != space.shape or not np.isfinite(action).all():
        raise ValueError(f"an action is finite numbers of shape {space.shape}, not {action!r}")
    return np.minimum(np.maximum(action, -limit), limit)


def checked_choice(action: Any, count: int) -> int:
    """Returns a discrete action, or refuses one out of range, such as -1, which Python would take for the last."""
    if not 0 <= (choice := int(action)) < count:
        raise ValueError(f"an action is a whole number from 0 to {count - 1}, not {action!r}")
    return choice


def checked_number(name: str, value: Any, low: float, high: float) -> float:
    """Returns a numeric argument, or refuses one outside its range."""
    if type(value) not in (int, float) or not low <= value <= high:
        raise InputError(f"task.{name} = {value!r}: must be a number from {low} to {high}")
    return value


def checked_count(name: str, value: Any, low: int, high: int) -> int:
    """Returns a whole-number argument, or refuses one outside its range."""
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"task.{name} = {value!r}: must be a whole number from {low} to {high}")
    return value
