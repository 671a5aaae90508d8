"""Learners that look one step ahead. Tables are lists, which are several times faster than NumPy at this size."""

from collections.abc import Mapping
from random import Random

import numpy as np

from ....core.arrays import Array
from .config import LearnerConfig
from .exact import KnownModel


class Learner:
    on_policy = False  # true if `learn` needs the action that will really be taken next

    def __init__(self, config: LearnerConfig, states: int, actions: int, rng: Random) -> None:
        self.config, self.rng, self.discount = config, rng, config.discount
        self.q = [[config.initial_value] * actions for _ in range(states)]
        self.visits = [[0] * actions for _ in range(states)]
        self._rate, self._per_visit = config.rate, 1 / config.rate_halving if config.rate_halving else 0

    def rate(self, state: int, action: int) -> float:
        return self._rate / (1 + self.visits[state][action] * self._per_visit)

    def move_towards(self, state: int, action: int, target: float) -> float:
        """Returns the TD error."""
        error = target - self.q[state][action]
        self.q[state][action] += self.rate(state, action) * error
        self.visits[state][action] += 1
        return error

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        """`next_state` is None where the episode really ended, and not after a time-out. Returns the TD error."""
        raise NotImplementedError

    def end_episode(self) -> None:
        """For learners that remember the episode."""

    def arrays(self) -> dict[str, Array]:
        return {"q": np.array(self.q, float), "visits": np.array(self.visits)}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.q = arrays["q"].tolist()
        self.visits = arrays["visits"].tolist() if "visits" in arrays else self.visits


class QLearning(Learner):
    """With a rate of 1, this is the rule for deterministic worlds."""

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        return self.move_towards(
            state, action, reward if next_state is None else reward + self.discount * max(self.q[next_state])
        )


class BackwardReplay(QLearning):
    """Each episode is learned again from its end, which carries a reward all the way back to the start."""

    def __init__(self, config: LearnerConfig, states: int, actions: int, rng: Random) -> None:
        super().__init__(config, states, actions, rng)
        self._episode: list[tuple[int, int, float, int | None, int]] = []

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        self._episode.append((state, action, reward, next_state, next_action))
        return super().learn(*self._episode[-1])

    def end_episode(self) -> None:
        while self._episode:
            super().learn(*self._episode.pop())


class TdWithModel(Learner):
    """TD(0) on state values. The model turns them into action values, which is all that `q` holds here."""

    def __init__(
        self, config: LearnerConfig, states: int, actions: int, rng: Random, model: KnownModel
    ) -> None:
        super().__init__(config, states, actions, rng)
        self.model, self.values = model, np.full(states, config.initial_value)
        self._onwards = [model.onwards[state * actions : (state + 1) * actions] for state in range(states)]

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        self._look_ahead(state)
        error = max(self.q[state]) - self.values[state]
        self.values[state] += self.rate(state, 0) * error
        self.visits[state][0] += 1
        if next_state is not None:
            self._look_ahead(next_state)
        return float(error)

    def _look_ahead(self, state: int) -> None:
        self.q[state] = (
            self.model.rewards[state] + self.discount * (self._onwards[state] @ self.values)
        ).tolist()

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {
            "q": self.model.action_values(self.values, self.discount),
            "values": self.values.copy(),
        }

    def load(self, arrays: Mapping[str, Array]) -> None:
        super().load(arrays)
        self.values = arrays.get("values", arrays["q"].max(axis=1)).copy()
