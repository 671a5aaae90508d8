"""`bisam/Crawl-v0`: the shift's decisions as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ...controllers.actor import OBSERVATION, OBSERVATION_LIMIT, idle_actor
from ...core.arrays import Array
from ..checks import checked_action
from .decisions import Decisions, ShiftTask
from .env import WalkingEnv, configured
from .walk import SimulatedWalk


class CrawlEnv(WalkingEnv):
    """One step is one decision. `settings` takes the keys of `--set`, such as `{"payload.mass": 5}`."""

    def __init__(self, settings: Mapping[str, Any] | None = None, render_mode: str | None = None) -> None:
        self.config = configured(self, ShiftTask, settings)
        self.config.walk.require_motion()
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(
            -OBSERVATION_LIMIT, OBSERVATION_LIMIT, (len(OBSERVATION),), np.float32
        )
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)
        walk = self.config.walk
        self._spec = walk.controller_spec("learned", {walk.command.gait: idle_actor()})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        config = self.config.walk.replaced(seed=int(self.np_random.integers(2**63)))
        self._walk = SimulatedWalk(config, self._spec, np.random.default_rng(config.world.seed))
        self._decisions = Decisions(self._walk, self.config.reward)
        return self._decisions.observe().astype(np.float32), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        walk, action = self.walk, checked_action(action, self.action_space)
        outcome = self._decisions.act(action, action)
        observation = self._decisions.observe().astype(np.float32)
        info = {"reward_terms": outcome.reward_terms, "step_began": outcome.step_began, "time_s": walk.time_s}
        return observation, sum(outcome.reward_terms.values()), bool(self._decisions.stopped), False, info
