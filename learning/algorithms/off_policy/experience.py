"""What the learner remembers: its own steps, and any demonstrated ones."""

from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.errors import BisamError
from ...envs.config import StepResult
from .config import DeepConfig
from .goals import GoalRules
from .interface import Interface
from .replay import Replay, Transition

_MAX_DEMONSTRATED_STEPS = 200_000


class Experience:
    def __init__(self, config: DeepConfig, interface: Interface, rules: GoalRules | None) -> None:
        self._config, self._interface, self.rules = config.her, interface, rules
        sizes = (
            interface.state_size,
            interface.goal_size,
            1 if interface.is_discrete else interface.output_size,
        )
        self.replay = Replay.empty(config.learner.buffer, *sizes)
        self.shown = Replay.empty(
            min(config.learner.buffer, _MAX_DEMONSTRATED_STEPS) if config.demonstrations.episodes else 1,
            *sizes,
        )
        self._episode: list[Transition] = []

    def record(
        self, before: tuple[Array, Array, Array], output: Any, step: StepResult, shown: Array | None
    ) -> tuple[Array, Array, Array]:
        """`before` and the result are split observations."""
        after = next_state, next_achieved, _ = self._interface.split(step.observation)
        if not np.isfinite(np.concatenate(after)).all():
            raise BisamError("the environment gave an observation that is not finite")
        reward = self.rules.observe(step, next_achieved, before[2]) if self.rules else step.reward
        transition = Transition(
            *before, output, next_state, next_achieved, np.array(reward), np.array(step.terminated)
        )
        self._episode.append(transition)
        if shown is not None:
            self.shown.add_episode([transition._replace(action=shown)])
        # Only hindsight needs to know how an episode ends.
        if step.ends_episode or not self.rules or len(self._episode) == len(self.replay.rows):
            self.end_episode()
        return after

    def end_episode(self) -> None:
        if self._episode:
            self.replay.add_episode(self._episode)
            self._episode = []

    def sample(self, size: int, rng: np.random.Generator) -> Transition:
        if not self.rules:
            return self.replay.sample(size, rng)
        return self.replay.sample(size, rng, self._config.strategy, self._config.share, self.rules.judge)

    def parts(self) -> dict[str, Any]:
        return {"replay": self.replay, "shown": self.shown}
