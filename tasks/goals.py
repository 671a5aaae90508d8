"""What all goal tasks share: a reward of 0 on the goal and -1 off it."""

from typing import Any

import gymnasium
import numpy as np

from ..core.arrays import Array

GoalObservation = dict[str, Array]


class GoalTask(gymnasium.Env[GoalObservation, Any]):
    """A subclass moves its world in `_move`, and describes it in `_sense`."""

    goal: Array
    threshold: float
    ends_on_success: bool

    def _declare(
        self, observation: gymnasium.Space[Any], goal: gymnasium.Space[Any], render_mode: str | None
    ) -> None:
        self.observation_space: Any = gymnasium.spaces.Dict(
            observation=observation, achieved_goal=goal, desired_goal=goal
        )
        self.render_mode = render_mode

    def _start(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def _move(self, action: Any) -> None:
        raise NotImplementedError

    def _sense(self) -> tuple[Array, Array]:
        """The observation and the achieved goal."""
        raise NotImplementedError

    def _picture(self) -> Array:
        raise NotImplementedError

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Any = None) -> Array:
        """For one pair of goals, or for rows of them."""
        return (np.linalg.norm(np.subtract(achieved_goal, desired_goal), axis=-1) <= self.threshold).astype(
            np.float32
        ) - 1

    def observe(self) -> GoalObservation:
        parts = zip(
            ("observation", "achieved_goal", "desired_goal"), (*self._sense(), self.goal), strict=True
        )
        return {name: np.array(values, np.float32) for name, values in parts}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[GoalObservation, dict[str, Any]]:
        super().reset(seed=seed)
        self._start(options or {})
        return self.observe(), {}

    def step(self, action: Any) -> tuple[GoalObservation, float, bool, bool, dict[str, Any]]:
        self._move(action)
        observation = self.observe()
        reward = float(self.compute_reward(observation["achieved_goal"], observation["desired_goal"]))
        return observation, reward, self.ends_on_success and reward == 0, False, {"is_success": reward == 0}

    def render(self) -> Any:
        return self._picture() if self.render_mode else None
