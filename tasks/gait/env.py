"""What the walking environments share: a simulated robot for each episode, and its picture."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import gymnasium
import numpy as np

from ...core.arrays import Array
from ...core.keys import dotted_keys, with_keys
from ...core.schema import Table, idle_among, refuse_idle
from .config import WalkConfig
from .walk import SimulatedWalk

_C = TypeVar("_C", bound=Table)


def configured(env: Any, task: type[_C], settings: Mapping[str, Any] | None) -> _C:
    """`settings` has the keys of `--set`. Its `seed` counts until `reset` is given one."""
    named = dotted_keys(settings or {})
    config = task.parse(with_keys({}, settings or {})).keeping(named, {})
    walk: WalkConfig = dict(config)["walk"]
    refuse_idle(idle_among(named, config.idle_keys(named, training=True) | walk.other_gaits_keys()))
    if "seed" in named:
        env.np_random = np.random.default_rng(walk.world.seed)
    return config


class WalkingEnv(gymnasium.Env[Array, Array]):
    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 5}  # pyright: ignore[reportIncompatibleVariableOverride]
    _walk: SimulatedWalk | None = None
    _camera: Any = None

    @property
    def walk(self) -> SimulatedWalk:
        if self._walk is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._walk

    def render(self) -> Any:
        from ...simulation.engines.bullet_camera import Camera  # needs PyBullet

        if self.render_mode is None:
            return None
        walk = self.walk
        self._camera = self._camera or Camera(walk.controller.spec.model, walk.config.world)
        truth, layout = walk.robot.truth, walk.robot.truth_layout
        return self._camera.photograph(truth[layout["base"]], truth[layout["true.q"]])

    def close(self) -> None:
        for part in (self._walk, self._camera):
            if part:
                part.close()
        self._walk = self._camera = None
