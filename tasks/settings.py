"""Checks on the arguments of an environment, which users set as `task.<name>`."""

from typing import Any

from ..core.errors import InputError


def checked_number(name: str, value: Any, low: float, high: float) -> float:
    if type(value) not in (int, float) or not low <= value <= high:
        raise InputError(f"task.{name} = {value!r}: must be a number from {low} to {high}")
    return value


def checked_count(name: str, value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"task.{name} = {value!r}: must be a whole number from {low} to {high}")
    return value
