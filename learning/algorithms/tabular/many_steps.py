"""Learners that pass a reward back over many steps.

They learn the values of the policy that they follow. In a task with one action, that is plain TD prediction.
"""

from collections import defaultdict, deque
from random import Random

from .config import LearnerConfig
from .one_step import Learner

_FADED = 1e-12  # a trace below this is dropped, so that a step costs only as much as there are live traces


class OnPolicy(Learner):
    on_policy = True

    def value(self, state: int | None, action: int) -> float:
        return 0 if state is None else self.q[state][action]


class Sarsa(OnPolicy):
    """SARSA(lambda), the backward view. With lambda = 0 it is one-step SARSA."""

    def __init__(self, config: LearnerConfig, states: int, actions: int, rng: Random) -> None:
        super().__init__(config, states, actions, rng)
        self.traces: dict[tuple[int, int], float] = {}
        self._postponed: dict[tuple[int, int], float] = defaultdict(float)

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        config, traces = self.config, self.traces
        error = reward + self.discount * self.value(next_state, next_action) - self.q[state][action]
        traces[state, action] = 1 + (traces.get((state, action), 0) if config.traces == "accumulating" else 0)
        for (earlier, taken), trace in traces.items():
            if config.offline:
                self._postponed[earlier, taken] += self.rate(earlier, taken) * error * trace
            else:
                self.q[earlier][taken] += self.rate(earlier, taken) * error * trace
        self.visits[state][action] += 1
        fade = self.discount * config.trace_decay
        self.traces = {pair: trace * fade for pair, trace in traces.items() if trace * fade > _FADED}
        return error

    def end_episode(self) -> None:
        for (state, action), change in self._postponed.items():
            self.q[state][action] += change
        self._postponed.clear()
        self.traces.clear()


class NStep(OnPolicy):
    """The target is n rewards, and then the value of where they led."""

    def __init__(self, config: LearnerConfig, states: int, actions: int, rng: Random) -> None:
        super().__init__(config, states, actions, rng)
        self._waiting: deque[tuple[int, int, float]] = deque()
        self._ahead: tuple[int | None, int] = (None, 0)

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        self._waiting.append((state, action, reward))
        self._ahead = next_state, next_action
        return self._update_oldest() if len(self._waiting) == self.config.n else 0

    def _update_oldest(self) -> float:
        target = self.value(*self._ahead)
        for _, _, reward in reversed(self._waiting):
            target = reward + self.discount * target
        state, action, _ = self._waiting.popleft()
        return self.move_towards(state, action, target)

    def end_episode(self) -> None:
        while self._waiting:
            self._update_oldest()


class ForwardLambda(OnPolicy):
    """TD(lambda), the forward view: when an episode is over, each step moves towards its lambda-return."""

    def __init__(self, config: LearnerConfig, states: int, actions: int, rng: Random) -> None:
        super().__init__(config, states, actions, rng)
        self._episode: list[tuple[int, int, float, float, float]] = []

    def learn(
        self, state: int, action: int, reward: float, next_state: int | None, next_action: int
    ) -> float:
        next_value = self.value(next_state, next_action)
        self._episode.append((state, action, reward, self.q[state][action], next_value))
        return reward + self.discount * next_value - self.q[state][action]

    def end_episode(self) -> None:
        weight, later_return = self.config.trace_decay, self._episode[-1][-1]
        while self._episode:
            state, action, reward, value, next_value = self._episode.pop()
            later_return = reward + self.discount * ((1 - weight) * next_value + weight * later_return)
            self.q[state][action] += self.rate(state, action) * (later_return - value)
            self.visits[state][action] += 1
