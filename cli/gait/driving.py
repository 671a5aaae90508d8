"""The keys that drive a robot, in the window and in the terminal alike."""

import numpy as np

from ...controllers.config import Velocity
from ...controllers.controller import Controller
from ...controllers.modes import Mode
from ...controllers.program import COMMAND
from ...controllers.reach import needed_stride_share

DRIVING_KEYS = (
    "up/down speed, left/right turn, a/d sideways, s stand still, l lie down or get up, x emergency stop"
)
_DIRECTIONS = {"up": (0, 1), "down": (0, -1), "a": (1, 1), "d": (1, -1), "left": (2, 1), "right": (2, -1)}
_PRESSES_TO_TOP_SPEED = 5


def velocity_of(controller: Controller) -> Velocity:
    return Velocity(
        **dict(zip(Velocity.model_fields, controller.command[COMMAND["velocity"]].tolist(), strict=True))
    )


def drive(controller: Controller, key: str) -> str | None:
    """Obey a key. Returns what to tell the user, or None if it is not a driving key."""
    velocity, spec = controller.command[COMMAND["velocity"]], controller.spec
    if key == "x":
        controller.stop()
        return "emergency stop; l stands up again once it lies"
    if key == "l":
        velocity[:] = 0
        if controller.fault and controller.mode != Mode.OFF:
            return "wait until it lies"
        if controller.command[COMMAND["stand"]] and not controller.fault:
            controller.lie_down()
            return "lying down"
        controller.stand_up()
        return "standing up"
    if key == "s":
        velocity[:] = 0
    elif key in _DIRECTIONS:
        axis, sign = _DIRECTIONS[key]
        step = 1 / needed_stride_share(spec.model, spec.config, np.eye(3)[axis]) / _PRESSES_TO_TOP_SPEED
        velocity[axis] = step * (round(velocity[axis] / step) + sign)
        velocity /= max(1, needed_stride_share(spec.model, spec.config, velocity) / 0.995)
    else:
        return None
    return "vx {:+.3f} m/s, vy {:+.3f} m/s, yaw rate {:+.3f} rad/s".format(*velocity)
