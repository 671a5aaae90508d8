"""Opening any Gymnasium environment from a config, and playing episodes in it."""

import math
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np

from ...core.errors import BisamError, InputError
from ...core.messages import silenced
from ...core.schema import idle_among, setting
from ...core.seeds import Stream, generator
from ..algorithms.protocol import Act
from ..config import RunConfig

Env = gymnasium.Env[Any, Any]
GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")
_OPENING_ERRORS = (
    gymnasium.error.Error,
    ImportError,
    AttributeError,
    TypeError,
    ValueError,
    KeyError,
    AssertionError,
)


class EnvConfig(RunConfig):
    """A run on any Gymnasium environment."""

    env_dependent_keys: ClassVar[tuple[str, ...]] = ("episode_limit",)
    env: str = setting(..., "", "any Gymnasium id; module:Id imports the module first")
    robot: str = setting(
        "", "", "for the arm tasks: panda, iiwa or an arm's robot file; empty for the id's own"
    )
    task: dict[str, Any] = setting({}, "", "arguments of the environment, such as task.threshold_m")
    episode_limit: int = setting(
        1000, "steps", "cuts episodes short where the environment has no limit of its own", 1, 10**7
    )

    def open_env(self, render: bool = False) -> Env:
        env = self._make(render)
        return env if _own_limit(env) else gymnasium.wrappers.TimeLimit(env, self.episode_limit)

    def _make(self, render: bool) -> Env:
        import_module("...tasks", __package__)
        arguments: dict[str, Any] = (
            self.task
            | ({"robot": self.robot} if self.robot else {})
            | ({"render_mode": "rgb_array"} if render else {})
        )
        try:
            with silenced():
                return gymnasium.make(self.env, disable_env_checker=True, **arguments)
        except _OPENING_ERRORS as error:
            reason = str(error).partition(" was raised from the environment creator")[0]
            reason = f"it knows no {reason}" if isinstance(error, KeyError) else reason
            raise InputError(
                f"env = {self.env} cannot be opened"
                + (f" with {arguments}" if arguments else "")
                + f": {reason}"
            ) from error

    def idle_keys(self, named: Collection[str], training: bool) -> dict[str, str]:
        idle = super().idle_keys(named, training)
        if idle_among(named, dict.fromkeys(self.env_dependent_keys, "")):
            # One that does not open is reported where it is needed, which may be on another machine.
            with suppress(InputError), closing(self._make(render=False)) as env:
                idle |= self.idle_keys_in(env)
        return idle

    def idle_keys_in(self, env: Env) -> dict[str, str]:
        """Those of `env_dependent_keys` that mean nothing in this environment, and why."""
        limit = _own_limit(env)
        return {"episode_limit": f"{self.env} has its own limit of {limit} steps"} if limit else {}

    def stored_table(self, folder: Path) -> dict[str, Any]:
        table = self.model_dump()
        if self.robot.lower().endswith(".toml"):
            from ...robots.arms.model import load_arm

            table["robot"] = load_arm(self.robot).copy_to(folder / "robot").relative_to(folder).as_posix()
        return table

    def start_episode(self, env: Env, stream: Stream, episode: int) -> Any:
        """Each episode has a seed of its own, so it does not depend on how long the earlier ones were."""
        held_out = stream != Stream.TRAINING_WORLD and self.env.startswith("bisam/")
        seed = int(generator(self.seed, stream, episode).integers(2**31))
        return env.reset(seed=seed, options={"held_out": True} if held_out else None)[0]


def _own_limit(env: Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


@dataclass(frozen=True)
class StepResult:
    action: Any
    observation: Any  # after the action
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]

    @property
    def ends_episode(self) -> bool:
        return self.terminated or self.truncated

    @property
    def success(self) -> float:
        """NaN where the environment reports none."""
        return float(self.info.get("is_success", self.info.get("success", math.nan)))


def take_step(env: Env, action: Any) -> StepResult:
    """Steps the environment, and refuses a reward that is not finite."""
    observation, reward, terminated, truncated, info = env.step(action)
    if not np.isfinite(float(reward)):
        raise BisamError(f"the environment gave a reward of {reward}")
    return StepResult(action, observation, float(reward), bool(terminated), bool(truncated), info)


def play(env: Env, act: Act, observation: Any) -> Iterator[StepResult]:
    """Plays from an observation to the end of its episode, and yields each step."""
    while True:
        step = take_step(env, act(observation))
        yield step
        if step.ends_episode:
            return
        observation = step.observation


def missing_for_goals(env: Env) -> list[str]:
    """Lists what the environment lacks to be a goal environment, if anything."""
    space = env.observation_space
    keys = space.keys() if isinstance(space, gymnasium.spaces.Dict) else ()
    missing = [f"the observation key {key}" for key in GOAL_KEYS if key not in keys]
    return missing + ["a compute_reward method"] * (not env.has_wrapper_attr("compute_reward"))


def age_world(env: Env, steps: int) -> None:
    """Bring a world that changes over time to where training left it."""
    if env.has_wrapper_attr("age"):
        env.get_wrapper_attr("age")(steps)
