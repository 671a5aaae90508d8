"""What the walking environments share: a simulated robot for each episode, and its picture."""

from typing import Any, ClassVar

import gymnasium

from ...core.arrays import Array
from .walk import SimulatedWalk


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
        from ...robots.engines.bullet_camera import Camera  # needs PyBullet

        if self.render_mode is None:
            return None
        walk = self.walk
        self._camera = self._camera or Camera(walk.controller.spec.model, walk.config)
        truth, layout = walk.robot.truth, walk.robot.truth_layout
        return self._camera.photograph(truth[layout["base"]], truth[layout["true.q"]])

    def close(self) -> None:
        for part in (self._walk, self._camera):
            if part:
                part.close()
        self._walk = self._camera = None
