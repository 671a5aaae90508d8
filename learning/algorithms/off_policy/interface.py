"""Between an environment's observations and actions, and a network's inputs and outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ....core.arrays import Array
from ....core.errors import InputError
from ...envs.config import GOAL_KEYS, Env, missing_for_goals
from ...envs.spaces import space_from_json, space_to_json, spaces_to_json
from .config import GoalInputs

MAX_INPUTS = 20_000
_NO_GOAL = np.zeros(0, np.float32)


@dataclass(frozen=True)
class Interface:
    observation_space: Any
    action_space: Any
    has_goals: bool
    goal_inputs: GoalInputs

    @classmethod
    def of(cls, env: Env, goal_inputs: GoalInputs) -> "Interface":
        actions = env.action_space
        if not (
            isinstance(actions, spaces.Discrete) or (isinstance(actions, spaces.Box) and actions.is_bounded())
        ):
            raise InputError(
                f"DQN needs Discrete actions and DDPG a bounded Box, but the environment has {actions}; "
                "no learner here handles that"
            )
        space_to_json(env.observation_space)
        interface = cls(env.observation_space, actions, not missing_for_goals(env), goal_inputs)
        if interface.input_size > MAX_INPUTS:
            raise InputError(
                f"an observation makes {interface.input_size} inputs; these networks take at most {MAX_INPUTS}"
            )
        return interface

    def to_json(self) -> dict[str, Any]:
        return {
            **spaces_to_json(self.observation_space, self.action_space),
            "has_goals": self.has_goals,
            "goal_inputs": self.goal_inputs,
        }

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Interface":
        return cls(
            space_from_json(table["observations"]),
            space_from_json(table["actions"]),
            table["has_goals"],
            table["goal_inputs"],
        )

    @cached_property
    def state_space(self) -> Space[Any]:
        return self.observation_space["observation"] if self.has_goals else self.observation_space

    @cached_property
    def state_size(self) -> int:
        return spaces.flatdim(self.state_space)

    @cached_property
    def goal_shape(self) -> tuple[int, ...]:
        return self.observation_space["desired_goal"].shape if self.has_goals else (0,)

    @cached_property
    def goal_size(self) -> int:
        return int(np.prod(self.goal_shape))

    @property
    def input_size(self) -> int:
        return len(self.inputs(np.zeros(self.state_size), *np.zeros((2, self.goal_size))))

    @property
    def is_discrete(self) -> bool:
        return isinstance(self.action_space, spaces.Discrete)

    @property
    def output_size(self) -> int:
        return spaces.flatdim(self.action_space)

    def split(self, observation: Any) -> tuple[Array, Array, Array]:
        """State, achieved goal and desired goal, as flat copies, since environments may reuse their arrays."""
        if not self.has_goals:
            return np.array(spaces.flatten(self.state_space, observation), np.float32), _NO_GOAL, _NO_GOAL
        state = spaces.flatten(self.state_space, observation["observation"])
        achieved, desired = (np.array(observation[key], np.float32).ravel() for key in GOAL_KEYS[1:])
        return np.array(state, np.float32), achieved, desired

    def inputs(self, state: Array, achieved: Array, goal: Array) -> Array:
        """The way to the goal is an input of its own; it is most of what a policy needs."""
        if self.goal_inputs == "none" or not self.has_goals:
            return state
        gap = goal - achieved
        return np.concatenate(
            [state, goal, gap, *([np.abs(gap)] if self.goal_inputs == "gap_and_size" else [])], axis=-1
        )

    def action(self, output: Any) -> Any:
        """From an index, or from numbers between -1 and 1."""
        space = self.action_space
        if self.is_discrete:
            return int(space.start + output)
        return (
            (space.low + (output.reshape(space.shape) + 1) / 2 * (space.high - space.low))
            .astype(space.dtype)
            .clip(space.low, space.high)
        )
