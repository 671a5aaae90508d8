"""Exact values by dynamic programming, for an environment whose transition probabilities are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.envs.toy_text.blackjack import BlackjackEnv
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ....core.arrays import Array
from ....tasks.reference.blackjack import blackjack_table
from ...envs.config import Env
from .states import Numbering

_MAX_SWEEPS = 100_000
_PRECISION = 1e-13
# Keeps the value of a policy that never ends finite, and a move towards the goal better than one that waits.
_ALMOST_ONE = 1 - 1e-9


@dataclass(frozen=True)
class KnownModel:
    onwards: Any  # sparse; row s * actions + a holds the chances of each state in which the episode goes on
    rewards: Array  # expected, by state and action
    starts: Array
    observed: Array  # each state's row in a learner's table

    @classmethod
    def from_table(cls, table: Any, starts: Any, observed: Any = None) -> "KnownModel":
        states, actions = len(table), len(table[0])
        rows = [
            (state * actions + action, *outcome)
            for state in range(states)
            for action in range(actions)
            for outcome in table[state][action]
        ]
        pair, chance, after, reward, ends = np.array(rows, float).T
        onwards = sparse.csr_array(
            (chance * (1 - ends), (pair.astype(int), after.astype(int))), (states * actions, states)
        )
        rewards = np.bincount(pair.astype(int), chance * reward, states * actions).reshape(states, actions)
        observed = np.arange(states) if observed is None else np.asarray(observed)
        return cls(onwards, rewards, np.asarray(starts, float), observed)

    def action_values(self, values: Array, discount: float) -> Array:
        return self.rewards + min(discount, _ALMOST_ONE) * (self.onwards @ values).reshape(self.rewards.shape)

    def optimal_q(self, discount: float) -> Array:
        """Value iteration."""
        values = np.zeros(len(self.rewards))
        for _ in range(_MAX_SWEEPS):
            before, values = values, self.action_values(values, discount).max(axis=1)
            if np.abs(values - before).max() <= _PRECISION * np.abs(values).max():
                break
        return self.action_values(values, discount)

    def values_under(self, chances: Array, discount: float) -> Array:
        """Of a policy, given as the chance of each action in each state."""
        states, actions = chances.shape
        mixing = sparse.csr_array(
            (chances.ravel(), (np.repeat(np.arange(states), actions), np.arange(chances.size)))
        )
        system = sparse.eye_array(states) - min(discount, _ALMOST_ONE) * mixing @ self.onwards
        return np.asarray(spsolve(sparse.csc_matrix(system), (chances * self.rewards).sum(axis=1)))

    def start_value(self, q: Array, discount: float) -> float:
        """Of acting greedily on a learner's table."""
        chances = np.eye(q.shape[1])[q.argmax(axis=1)[self.observed]]
        return float(self.starts @ self.values_under(chances, discount))

    @property
    def visited(self) -> Array:
        """True for the states that an action can be taken in, unlike those that only end an episode."""
        return (self.starts > 0) | (self.onwards.sum(axis=0) > 0)

    def measure(self, q: Array, discount: float) -> dict[str, float]:
        """How good a learner's table is. With one action there is no policy to judge, only the values."""
        if q.shape[1] > 1:
            return {"greedy_value": self.start_value(q, discount)}
        errors = q[self.observed, 0] - self.values_under(np.ones_like(self.rewards), discount)
        return {"rms_error": float(np.sqrt(np.mean(errors[self.visited] ** 2)))}

    def as_table(self, q: Array, rows: int) -> Array:
        """Values by the model's states, as a learner's table."""
        table = np.zeros((rows, q.shape[1]))
        table[self.observed[::-1]] = q[::-1]  # of two states that look alike, the first counts
        return table


def known_model(env: Env, number: Numbering) -> KnownModel | None:
    """The environment's transition model, or None if it does not publish one."""
    task: Any = env.unwrapped
    if isinstance(task, BlackjackEnv) and task.sab:
        table, starts, observations = blackjack_table()
        return KnownModel.from_table(table, starts, [number(observation) for observation in observations])
    outcomes = getattr(task, "P", ())
    if len(outcomes) == number.states and not number.first_action:
        starts = getattr(task, "initial_state_distrib", np.full(number.states, 1 / number.states))
        return KnownModel.from_table(outcomes, starts)
    return None
