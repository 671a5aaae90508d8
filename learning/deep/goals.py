"""Reward and termination for any goal, worked out from what the environment offers and does."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ..environments import Env, Step
from .interface import Interface


class GoalRules:
    """No standard call says whether an environment ends on success, so that is read off the first success."""

    def __init__(self, env: Env, interface: Interface, example: Any) -> None:
        self.ends_on_success = False
        self._compute, self._shape = env.get_wrapper_attr("compute_reward"), interface.goal_shape
        self._dtype = interface.observation_space["desired_goal"].dtype
        _, achieved, desired = interface.split(example)
        self._takes_rows = False
        pairs = np.array([achieved, desired, achieved]), np.array([desired, desired, desired])
        try:
            one_by_one = self.rewards(*pairs)
        except (KeyError, TypeError, IndexError) as error:
            raise InputError(
                f"compute_reward must work from the two goals alone, but with an empty info it raised {error!r}"
            ) from error
        try:
            self._takes_rows = True
            self._takes_rows = np.array_equal(self.rewards(*pairs), one_by_one)
        except (ValueError, TypeError, IndexError):
            self._takes_rows = False

    def rewards(self, achieved: Array, goals: Array) -> Array:
        """For rows of flat goals."""
        achieved, goals = (
            rows.reshape(-1, *self._shape).astype(self._dtype, copy=False) for rows in (achieved, goals)
        )
        if self._takes_rows:
            return np.asarray(self._compute(achieved, goals, [{}] * len(goals)), np.float32).reshape(
                len(goals)
            )
        return np.array(
            [self._compute(*pair, {}) for pair in zip(achieved, goals, strict=True)], np.float32
        ).reshape(len(goals))

    def judge(self, achieved: Array, goals: Array) -> tuple[Array, Array]:
        """The rewards, and which of the rows end their episode by reaching the goal."""
        rewards = self.rewards(achieved, goals)
        return rewards, rewards >= self.rewards(goals, goals) if self.ends_on_success else np.zeros(
            len(goals), bool
        )

    def apart_from_goal(self, step: Step, achieved: Array, goal: Array) -> tuple[float, bool]:
        """The part of a real step's reward, and of its termination, that would hold for any goal."""
        reward, best = self.rewards(np.array([achieved, goal]), np.array([goal, goal]))
        success = bool(reward >= best or step.info.get("is_success"))
        if success and not step.truncated:
            self.ends_on_success = step.terminated
        return step.reward - float(reward), step.terminated and not success
