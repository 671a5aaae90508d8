"""Joining an environment to a window: PyBullet's for the arms, and a plain one for all that render."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..cli.output import say
from ..core.arrays import Array
from ..core.errors import InputError
from ..learning.envs.config import Env
from ..tasks.arms.base import ArmTask
from .picture_window import PictureWindow
from .playback import PLAYBACK_KEYS, Playback
from .window import Inputs, Slider, Window

_GOAL_SLIDERS = ("goal x", "goal y", "goal z")


def step_seconds(env: Env) -> float:
    return 1 / env.metadata.get("render_fps", 5)


def picture_of(env: Env) -> Array:
    picture = env.render()
    if not isinstance(picture, np.ndarray):
        raise InputError("this environment renders no pictures; use --headless")
    return picture


class Viewer:
    """`env` must have been opened to render. With `steerable`, sliders set an arm's goal."""

    def __init__(
        self, env: Env, title: str, interrupted: Callable[[], bool], steerable: bool, speed: float = 1
    ) -> None:
        self._env, task = env, env.unwrapped
        self._arm = task if isinstance(task, ArmTask) else None
        self.steered = False  # once true, the episode should go on for as long as the user plays
        self.wants_new_episode = False
        keys = PLAYBACK_KEYS + ", r new episode" * steerable
        if arm := self._arm:
            from .arm_scene import ArmScene  # needs PyBullet

            self._goal = (arm.goal_low + arm.goal_high) / 2
            ranges = zip(_GOAL_SLIDERS, arm.goal_low, arm.goal_high, self._goal, strict=True)
            sliders = {
                name: Slider(low, high, start)
                for name, low, high, start in ranges
                if low < high and steerable and not arm.has_tray
            }
            window = Window(partial(ArmScene, arm.model, arm.cubes, arm.has_tray), sliders)
        else:
            window = PictureWindow(title)
        say(f"Keys: {keys}")
        self.playback = Playback(window, interrupted, speed)
        self.playback.on_inputs = self._handle

    def _handle(self, inputs: Inputs) -> None:
        self.wants_new_episode |= "r" in inputs.keys
        if self._arm and inputs.sliders:
            for name, value in inputs.sliders.items():
                self._goal[_GOAL_SLIDERS.index(name)] = value
            self._arm.goal, self.steered = self._goal.copy(), True

    def show(self) -> None:
        if self.playback.running:
            frame = self._arm.table.poses(self._arm.goal) if self._arm else picture_of(self._env)
            self.playback.show(frame, step_seconds(self._env))

    def close(self) -> None:
        self.playback.window.close()
