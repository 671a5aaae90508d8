"""The policy that PPO, DQN and DDPG all produce: a small network, run in NumPy, between an environment's spaces."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.network import Network
from ..algorithms.protocol import Snapshot
from .config import GOAL_KEYS
from .policy import MISFIT_ERRORS, EnvPolicy, unbatched
from .spaces import space_from_json

GoalInputs = Literal["gap", "gap_and_size", "none"]
Parts = tuple[Array, Array, Array]  # of an observation: the state, the achieved goal and the desired goal


@dataclass(frozen=True)
class Interface:
    """How observations become a network's inputs, and its outputs actions. Arrays may have a leading batch axis."""

    observation_space: Any
    action_space: Any
    squashed: bool = False  # DDPG's outputs pass through tanh, while PPO's are clipped
    has_goals: bool = False
    goal_inputs: GoalInputs = "none"

    @classmethod
    def from_json(cls, about: Mapping[str, Any]) -> "Interface":
        """Only the off-policy learners store the keys about goals."""
        goals = {key: about[key] for key in ("has_goals", "goal_inputs") if key in about}
        return cls(
            space_from_json(about["observations"]), space_from_json(about["actions"]), bool(goals), **goals
        )

    @cached_property
    def state_space(self) -> Space[Any]:
        return self.observation_space["observation"] if self.has_goals else self.observation_space

    @cached_property
    def state_size(self) -> int:
        return spaces.flatdim(self.state_space)

    @cached_property
    def goal_size(self) -> int:
        return math.prod(self.observation_space["desired_goal"].shape) if self.has_goals else 0

    @property
    def input_size(self) -> int:
        return len(self.inputs(np.zeros(self.state_size), *np.zeros((2, self.goal_size))))

    @cached_property
    def is_discrete(self) -> bool:
        return isinstance(self.action_space, spaces.Discrete)

    @property
    def output_size(self) -> int:
        return spaces.flatdim(self.action_space)

    @cached_property
    def action_scales(self) -> tuple[Array, Array, Array, Array]:
        """The middle, half span, low and high of a box. Where it has no bounds, an output is the action itself."""
        low, high = (end.ravel().astype(float) for end in (self.action_space.low, self.action_space.high))
        bounded = np.isfinite(low) & np.isfinite(high)
        first, last = np.where(bounded, low, -1), np.where(bounded, high, 1)
        return (last + first) / 2, (last - first) / 2, low, high

    def split(self, observation: Any, is_batch: bool = False, dtype: type = np.float32) -> Parts:
        """Its parts as flat copies, since environments may reuse their arrays. A misfit raises one of `MISFIT_ERRORS`."""
        space, state = self.state_space, observation["observation"] if self.has_goals else observation
        if not is_batch:
            state = spaces.flatten(space, state)
        elif isinstance(space, spaces.Box):
            state = np.asarray(state, space.dtype)
        else:
            state = [spaces.flatten(space, each) for each in unbatched(space, state)]
        state = np.array(state, dtype)
        rows = (len(state),) if is_batch else ()
        goals = [observation[key] for key in GOAL_KEYS[1:]] if self.has_goals else [(), ()]
        achieved, desired = (np.array(goal, dtype).reshape(*rows, self.goal_size) for goal in goals)
        return state.reshape(*rows, self.state_size), achieved, desired

    def inputs(self, state: Array, achieved: Array, goal: Array) -> Array:
        """The gap to the goal is an input of its own; it is most of what a policy needs."""
        if self.goal_inputs == "none" or not self.has_goals:
            return state
        gap = goal - achieved
        sizes = [np.abs(gap)] if self.goal_inputs == "gap_and_size" else []
        return np.concatenate([state, goal, gap, *sizes], axis=-1)

    def greedy_output(self, network: Network, parts: Parts) -> Any:
        """The index of the best action, or an action on the scale of -1 to 1."""
        values = network(self.inputs(*parts))
        if self.is_discrete:
            return values.argmax(axis=-1)
        return np.tanh(values) if self.squashed else values

    def action(self, output: Any) -> Any:
        """The environment's action, from an index or from numbers on the scale of -1 to 1."""
        space = self.action_space
        if self.is_discrete:
            return space.start + output if np.ndim(output) else int(space.start + output)
        shape = (*output.shape[:-1], *space.shape)
        if self.squashed:
            action = space.low + (output.reshape(shape) + 1) / 2 * (space.high - space.low)
            return action.astype(space.dtype).clip(space.low, space.high)
        middle, half_span, low, high = self.action_scales
        action = np.minimum(np.maximum(middle + half_span * output, low), high)
        return action.astype(space.dtype).reshape(shape)


class NetworkPolicy(EnvPolicy):
    """A stored network with its normaliser. A batch of observations takes one matrix product a layer."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(self._act, snapshot.about)
        self.snapshot, self.interface = snapshot, Interface.from_json(snapshot.about)
        self.network = Network.from_arrays(snapshot.arrays, snapshot.about.get("activation", "relu"))

    def act_on_batch(self, observations: Any) -> Any:
        return self._act(observations, is_batch=True)

    def _act(self, observation: Any, is_batch: bool = False) -> Any:
        interface = self.interface
        try:
            parts = interface.split(observation, is_batch, np.float32 if interface.squashed else np.float64)
        except MISFIT_ERRORS:
            parts = None
        if parts is None or not np.isfinite(np.concatenate(parts, axis=-1)).all():
            raise InputError(
                f"an observation must be finite and fit {interface.observation_space}, unlike {observation!r:.200}"
            )
        return interface.action(interface.greedy_output(self.network, parts))
