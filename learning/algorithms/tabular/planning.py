"""Dyna-Q and prioritised sweeping, which plan in a learned model and so need fewer real steps."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

import numpy as np

from ....core.arrays import Array
from .config import TabularLearnerConfig
from .temporal_difference import Learner, NextState

Pair = tuple[int, int]
_FORGOTTEN = 1e-9
_LEAST_PRIORITY = 1e-9


@dataclass
class Outcomes:
    """A running average of what one action did. Old outcomes fade, so the model follows a world that changes."""

    reward: float = 0.0
    onwards: dict[int, float] = field(default_factory=dict)  # chances of the states that it went on in
    tried_at: int = 0

    def add(self, reward: float, next_state: NextState, share: float) -> None:
        self.reward += share * (reward - self.reward)
        kept, chances = 1 - share, self.onwards.items()
        self.onwards = {state: kept * chance for state, chance in chances if kept * chance > _FORGOTTEN}
        if next_state is not None:
            self.onwards[next_state] = self.onwards.get(next_state, 0) + share


class Planner(Learner):
    """An update replaces a value by the model's expectation, so the learning rate plays no part."""

    def __init__(self, config: TabularLearnerConfig, states: int, actions: int, rng: Random) -> None:
        super().__init__(config, states, actions, rng)
        self.model: dict[Pair, Outcomes] = {}
        self.tried: list[Pair] = []
        self.leading_to: dict[int, dict[Pair, None]] = defaultdict(dict)  # ordered sets
        self.time = 0

    def remember(self, state: int, action: int, reward: float, next_state: NextState) -> None:
        if (state, action) not in self.model:
            self.model[state, action] = Outcomes()
            self.tried.append((state, action))
        self.time += 1
        self.visits[state][action] += 1
        share = 1 / min(self.visits[state][action], self.config.model_memory)
        self.model[state, action].add(reward, next_state, share)
        self.model[state, action].tried_at = self.time
        if next_state is not None:
            self.leading_to[next_state][state, action] = None

    def error(self, state: int, action: int) -> float:
        outcomes, q = self.model[state, action], self.q
        next_value = sum(chance * max(q[after]) for after, chance in outcomes.onwards.items())
        return outcomes.reward + self.discount * next_value - q[state][action]

    def arrays(self) -> dict[str, Array]:
        pairs = [(*pair, each.reward, each.tried_at) for pair, each in self.model.items()]
        onwards = [(*pair, *entry) for pair, each in self.model.items() for entry in each.onwards.items()]
        return super().arrays() | {
            "pairs": np.reshape(pairs, (-1, 4)),
            "onwards": np.reshape(onwards, (-1, 4)),
        }

    def load(self, arrays: Mapping[str, Array]) -> None:
        super().load(arrays)
        for state, action, reward, tried_at in arrays.get("pairs", np.zeros(0)).tolist():
            self.model[int(state), int(action)] = Outcomes(reward, tried_at=int(tried_at))
        for state, action, after, chance in arrays.get("onwards", np.zeros(0)).tolist():
            self.model[int(state), int(action)].onwards[int(after)] = chance
            self.leading_to[int(after)][int(state), int(action)] = None
        self.tried = list(self.model)
        self.time = max((each.tried_at for each in self.model.values()), default=0)


class DynaQ(Planner):
    """After each real step, it updates pairs at random. Curiosity sends it back to what it has not tried for long."""

    def learn(self, state: int, action: int, reward: float, next_state: NextState, next_action: int) -> float:
        self.remember(state, action, reward, next_state)
        error = self.error(state, action)
        self.q[state][action] += error
        for state, action in self.rng.choices(self.tried, k=self.config.planning):
            bonus = self.config.curiosity * math.sqrt(self.time - self.model[state, action].tried_at)
            self.q[state][action] += self.error(state, action) + bonus
        return error


class PrioritisedSweeping(Planner):
    """It updates the pair with the largest error first, and then looks at the pairs that lead to it."""

    def __init__(self, config: TabularLearnerConfig, states: int, actions: int, rng: Random) -> None:
        super().__init__(config, states, actions, rng)
        self._queue: list[tuple[float, Pair]] = []
        self._priority: dict[Pair, float] = {}

    def learn(self, state: int, action: int, reward: float, next_state: NextState, next_action: int) -> float:
        self.remember(state, action, reward, next_state)
        error = self.error(state, action)
        self._update(state, action)
        for _ in range(self.config.planning):
            if not (pair := self._most_urgent()):
                break
            self._update(*pair)
        return error

    def _update(self, state: int, action: int) -> None:
        best = max(self.q[state])
        self.q[state][action] += self.error(state, action)
        for pair in self.leading_to[state] if max(self.q[state]) != best else ():
            if (priority := abs(self.error(*pair))) > self._priority.get(pair, _LEAST_PRIORITY):
                self._priority[pair] = priority
                heapq.heappush(self._queue, (-priority, pair))

    def _most_urgent(self) -> Pair | None:
        """A pair's outdated entries are skipped, and cleared out before they outnumber the live ones."""
        if len(self._queue) > 2 * len(self._priority):
            self._queue = sorted((-priority, pair) for pair, priority in self._priority.items())
        while self._queue:
            priority, pair = heapq.heappop(self._queue)
            if self._priority.get(pair) == -priority:
                del self._priority[pair]
                return pair
        return None
