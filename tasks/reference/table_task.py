"""An environment that is nothing but its table of outcomes, in the form of Gymnasium's toy tasks."""

from typing import Any

import gymnasium
import numpy as np

from ...core.arrays import Array
from ..checks import checked_choice
from ..drawing import RENDERING

Outcome = tuple[float, int, float, bool]  # probability, next state, reward, whether the episode ends


class TableTask(gymnasium.Env[int, int]):
    """A subclass gives `_outcomes` and `_picture`. Stepping and exact answers both come from the one table `P`."""

    metadata = RENDERING
    action_names: tuple[str, ...]

    def __init__(self, states: int, starts: list[int], render_mode: str | None) -> None:
        self.observation_space: Any = gymnasium.spaces.Discrete(states)
        self.action_space: Any = gymnasium.spaces.Discrete(len(self.action_names))
        self.initial_state_distrib = np.bincount(starts, minlength=states) / len(starts)
        self.render_mode, self._starts, self.state, self.action = render_mode, starts, starts[0], None
        self._tabulate()

    def _tabulate(self) -> None:
        actions = range(len(self.action_names))
        self.P = {
            state: {action: self._outcomes(state, action) for action in actions}
            for state in range(self.observation_space.n)
        }

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        raise NotImplementedError

    def _picture(self) -> Array:
        raise NotImplementedError

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self.action = self._starts[self.np_random.integers(len(self._starts))], None
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.action = action = checked_choice(action, len(self.action_names))
        outcomes, luck = self.P[self.state][action], self.np_random.random()
        _, self.state, reward, terminated = next(
            (each for each in outcomes if (luck := luck - each[0]) < 0), outcomes[-1]
        )
        return self.state, float(reward), terminated, False, {}

    def render(self) -> Any:
        return self._picture() if self.render_mode else None
