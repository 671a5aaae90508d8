"""`bisam/Crawl-v0`: the crawl's shift decisions as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np

from ...controllers.actor import OBSERVATION, OBSERVATION_LIMIT, feature_names
from ...core.arrays import Array
from ...sim_configs import with_keys
from .config import WalkConfig
from .decisions import Decisions
from .walk import SimulatedWalk

_IDLE_GRID_SIZE = 2


class CrawlEnv(gymnasium.Env[Array, Array]):
    """One step is one decision. `settings` takes the keys of `--set`, such as `{"payload.mass": 5}`."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 5}  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(self, settings: Mapping[str, Any] | None = None, render_mode: str | None = None) -> None:
        self.config = WalkConfig.parse(with_keys({}, settings or {}))
        self.config.require_motion()
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(
            -OBSERVATION_LIMIT, OBSERVATION_LIMIT, (len(OBSERVATION),), np.float32
        )
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)
        # An actor without weights adds nothing, so the agent's action is the whole decision.
        self._spec = self.config.controller_spec(
            "learned", np.zeros((2, len(feature_names(_IDLE_GRID_SIZE))))
        )
        self._running: tuple[SimulatedWalk, Decisions] | None = None
        self._camera: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if self._running:
            self._running[0].robot.close()
        walk = SimulatedWalk(self.config, self._spec, np.random.default_rng(self.np_random.integers(2**63)))
        self._running = walk, Decisions(walk, self.config.reward)
        return self._running[1].observe().astype(np.float32), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        walk, decisions = self._started()
        action = np.asarray(action, float)
        if action.shape != (2,) or not np.isfinite(action).all():
            raise ValueError(f"an action is two finite numbers, not {action!r}")
        action = np.clip(action, -1, 1)
        outcome = decisions.act(action, action)
        observation = decisions.observe().astype(np.float32)
        info = {"reward_terms": outcome.reward_terms, "step_began": outcome.step_began, "time_s": walk.time_s}
        return observation, sum(outcome.reward_terms.values()), bool(decisions.stopped), False, info

    def render(self) -> Any:
        from ...robots.engines.bullet_camera import Camera  # needs PyBullet

        if self.render_mode is None:
            return None
        walk = self._started()[0]
        self._camera = self._camera or Camera(self._spec.model, self.config)
        truth, layout = walk.robot.truth, walk.robot.truth_layout
        return self._camera.photograph(truth[layout["base"]], truth[layout["true.q"]])

    def close(self) -> None:
        for part in (self._running and self._running[0].robot, self._camera):
            if part:
                part.close()
        self._running = self._camera = None

    def _started(self) -> tuple[SimulatedWalk, Decisions]:
        if self._running is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._running
