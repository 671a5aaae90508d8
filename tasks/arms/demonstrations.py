"""Scripted rules that show a learner how a cube can be moved. They look only at what the learner sees."""

import numpy as np

from ...core.arrays import Array
from ...simulation.arms.layout import CUBE_M
from .base import MAX_MOVE_M

_BEHIND_M = 0.055
_PUSHING_HEIGHT_M = 0.016
_PASSING_HEIGHT_M = 0.075


def _towards(tool: Array, target: Array, top_speed: float = 1) -> Array:
    move = (target - tool) / MAX_MOVE_M
    return move / max(1, np.abs(move).max() / top_speed)


def _ramp(value: float, start: float, end: float) -> float:
    """0 at `start` and 1 at `end`. Blending, unlike switching, gives a rule that a network can copy."""
    return min(max((value - start) / (end - start), 0), 1)


def push(tool: Array, cube: Array, goal: Array) -> Array:
    """The action that brings the tool behind the cube, and then pushes the cube to the goal."""
    way = (goal - cube)[:2]
    distance = float(np.linalg.norm(way))
    if distance < 0.02:
        return _towards(tool, np.append(tool[:2], _PASSING_HEIGHT_M))
    ahead, offset = way / distance, (tool - cube)[:2]
    along = float(offset @ ahead)
    aside = float(np.linalg.norm(offset - along * ahead))
    behind = _ramp(along, -0.008, -0.022) * _ramp(aside, 0.035, 0.018)
    low = _ramp(float(tool[2]), 0.04, 0.028)
    if behind * low > 0.5:
        pushed_to = tool[:2] - (offset - along * ahead) + ahead * min(0.018, 0.4 * distance)
        return _towards(tool, np.append(pushed_to, _PUSHING_HEIGHT_M))
    spot = cube[:2] - _BEHIND_M * ahead
    there = _ramp(float(np.linalg.norm(tool[:2] - spot)), 0.04, 0.015)
    target = np.append(spot, _PASSING_HEIGHT_M + there * (_PUSHING_HEIGHT_M - _PASSING_HEIGHT_M))
    # Rise before passing over the cube.
    clear = max(_ramp(float(tool[2]), 0.035, 0.06), _ramp(along, -0.02, -0.04))
    target[:2] = tool[:2] + clear * (target[:2] - tool[:2])
    return _towards(tool, target)


def pick_place(tool: Array, opening_m: float, cube: Array, goal: Array) -> Array:
    """The action, with the fingers' last, that grasps the cube and carries it to the goal."""
    aside, above = float(np.linalg.norm((cube - tool)[:2])), float(tool[2] - cube[2])
    if aside < 0.018 and above < 0.012:
        if opening_m > CUBE_M + 0.008:
            return np.append(_towards(tool, cube), -1)
        if opening_m > CUBE_M - 0.012:
            # Carry it clear of the table, and come down only over the goal.
            far = _ramp(float(np.linalg.norm((goal - cube)[:2])), 0.015, 0.06)
            over = goal + (0, 0, max(0, 0.08 - float(goal[2])) * far)
            return np.append(_towards(cube, over, 0.7), -1)
    ready = _ramp(aside, 0.03, 0.01) * _ramp(opening_m, 0.045, 0.06)
    return np.append(_towards(tool, cube + (0, 0, 0.06 * (1 - ready))), 1)
