"""The reward and termination that a step would have had under another goal, which hindsight relabelling needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.errors import InputError
from ...envs.config import Env, StepResult
from ...envs.network_policy import Interface

UNSEEN = 1e30  # stands for infinity, which JSON lacks
_PROBE_REPEATS = 7
# The forms of `info` that a method for rows of goals may expect.
_BATCH_INFOS: tuple[Callable[[int], Any], ...] = (lambda rows: [{}] * rows, lambda _: {})


class GoalMethod:
    """An environment's `compute_reward` or `compute_terminated`, for rows of flat goals."""

    def __init__(self, env: Env, name: str, interface: Interface, achieved: Array, desired: Array) -> None:
        """Raises whatever the method does for one pair of goals and an empty `info`."""
        self._method, self._space = env.get_wrapper_attr(name), interface.observation_space["desired_goal"]
        self._batch_info = None
        probe = np.array([achieved, desired, achieved] * _PROBE_REPEATS)
        goals = np.broadcast_to(desired, probe.shape).copy()
        one_by_one = self(probe, goals)
        for batch_info in _BATCH_INFOS:
            self._batch_info = batch_info
            try:
                if np.allclose(self(probe, goals), one_by_one):
                    return
            except Exception:  # a method for single goals may fail on rows in any way
                continue
        self._batch_info = None

    def _shaped(self, rows: Array) -> Array:
        return rows.reshape(-1, *self._space.shape).astype(self._space.dtype, copy=False)

    def reads_success(self, achieved: Array, desired: Array) -> bool:
        """Whether it goes by the success in `info`, which holds for the real goal only."""
        pair = [self._shaped(goal)[0] for goal in (achieved, desired)]
        success = {"is_success": 1, "success": 1}
        return not np.array_equal(self._method(*pair, success), self._method(*pair, {}))

    def __call__(self, achieved: Array, goals: Array) -> Array:
        achieved, goals = self._shaped(achieved), self._shaped(goals)
        values = (
            self._method(achieved, goals, self._batch_info(len(goals)))
            if self._batch_info
            else [self._method(*pair, {}) for pair in zip(achieved, goals, strict=True)]
        )
        return np.asarray(values, np.float32).reshape(len(goals))


@dataclass
class Endings:
    """How near the goal real steps came, by reward and by distance, as `GoalRules` measures them.

    The goal ends an episode if some ending came nearer than any step that went on. So does whatever else is that near.
    """

    nearest_ending: list[float] = field(default_factory=lambda: [UNSEEN, UNSEEN])
    nearest_going_on: list[float] = field(default_factory=lambda: [UNSEEN, UNSEEN])
    method_is_right: bool = True  # false once a real step has contradicted `compute_terminated`

    @property
    def bounds(self) -> list[float]:
        pairs = zip(self.nearest_ending, self.nearest_going_on, strict=True)
        return [going_on if ending < going_on < UNSEEN else -UNSEEN for ending, going_on in pairs]

    def note(self, step: StepResult, shortfall: float, distance: float) -> None:
        if not step.ends_episode:
            self.nearest_going_on = np.minimum(self.nearest_going_on, (shortfall, distance)).tolist()
        elif step.terminated and step.success != 0:
            by_reward = shortfall < self.nearest_going_on[0]
            self.nearest_ending[0] = min(self.nearest_ending[0], shortfall)
            # Distance may not be what the task goes by, so it counts only for a success that the reward does not show.
            if not by_reward and (step.success > 0 or shortfall <= 0):
                self.nearest_ending[1] = min(self.nearest_ending[1], distance)


class GoalRules:
    """Termination comes from `compute_terminated`, or else from where real episodes ended."""

    def __init__(self, env: Env, interface: Interface, example: Any) -> None:
        self.endings, goals = Endings(), interface.split(example)[1:]
        try:
            self.rewards = GoalMethod(env, "compute_reward", interface, *goals)
        except Exception as error:
            raise InputError(
                f"compute_reward must work from the two goals alone, but with an empty info it raised {error!r}"
            ) from error
        if self.rewards.reads_success(*goals):
            raise InputError(
                "compute_reward must work from the two goals alone, but it reads the success from info, "
                "which is wrong for any other goal"
            )
        try:
            self._terminated = GoalMethod(env, "compute_terminated", interface, *goals)
        except Exception:  # it is missing or abstract, or needs more than the goals
            self._terminated = None

    def judge(self, achieved: Array, goals: Array) -> tuple[Array, Array]:
        """The rewards, and which of the rows end their episode by reaching the goal."""
        rewards = self.rewards(achieved, goals)
        if self._terminated and self.endings.method_is_right:
            return rewards, self._terminated(achieved, goals) > 0
        bounds = self.endings.bounds
        if max(bounds) == -UNSEEN:
            return rewards, np.zeros(len(goals), bool)
        shortfalls, distances = self._gaps(rewards, achieved, goals)
        return rewards, (shortfalls < bounds[0]) | (distances < bounds[1])

    def _gaps(self, rewards: Array, achieved: Array, goals: Array) -> tuple[Array, Array]:
        """How far each reward falls short of that on the goal itself, and the distance from the goal."""
        return self.rewards(goals, goals) - rewards, np.linalg.norm(achieved - goals, axis=1)

    def observe(self, step: StepResult, achieved: Array, goal: Array) -> float:
        """Learn from a real step. Returns the part of its reward that would hold for any goal."""
        achieved, goal = achieved[None], goal[None]
        reward = self.rewards(achieved, goal)
        self.endings.note(step, *(gap.item() for gap in self._gaps(reward, achieved, goal)))
        if self._terminated and self.endings.method_is_right:
            # A wrapper may add the ending on success, or take it away.
            if self._terminated(achieved, goal).item():
                self.endings.method_is_right = step.ends_episode
            else:
                self.endings.method_is_right = not (step.terminated and step.success > 0)
        return step.reward - reward.item()
