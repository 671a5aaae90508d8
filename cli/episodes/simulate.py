"""`bisam sim` for a policy in a Gymnasium environment."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import count, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.seeds import Stream
from ...core.tables import TableWriter
from ...learning.algorithms.protocol import Snapshot, Watchable, kind_of
from ...learning.envs.config import Env, EnvConfig, Step, age_world, random_actions, take_step
from ...learning.envs.episodes import measures_of
from ...learning.envs.spaces import require_fit
from ...viewer.episodes import Viewer, picture_of, step_seconds
from ...viewer.video import video_file
from ..options import Viewing
from ..output import say

RECORDING_VERSION = 1
_DEFAULT_S = 10
_TRAINING_SPEED = 4


def simulate(
    config: EnvConfig, policy: Snapshot | None, viewing: Viewing, interrupted: Callable[[], bool]
) -> dict[str, Any]:
    """A second is as many steps as the environment renders in one."""
    if not viewing.in_window:  # or pygame would look for a display, and complain
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    with ExitStack() as stack:
        env = stack.enter_context(closing(config.open_env(render=viewing.in_window or bool(viewing.video))))
        if policy:
            require_fit(policy.about, env)
            age_world(env, policy.about.get("steps", 0))
        else:
            say("No --policy was given, so the actions are random.")
        act = kind_of({"kind": config.kind}).greedy(policy) if policy else random_actions(env, config.seed)
        viewer = (
            stack.enter_context(closing(Viewer(env, config.env, interrupted, steerable=True)))
            if viewing.in_window
            else None
        )
        add_picture = (
            stack.enter_context(video_file(viewing.video, round(1 / step_seconds(env))))
            if viewing.video
            else None
        )
        record = _recorder(stack, env, viewing.record) if viewing.record else None
        total = (viewing.seconds or (math.inf if viewer else _DEFAULT_S)) / step_seconds(env)

        def show() -> None:
            if add_picture:
                add_picture(picture_of(env))
            if viewer:
                viewer.show()

        def running() -> bool:
            return steps < total - 1e-9 and not interrupted() and (viewer is None or viewer.playback.running)

        steps, finished = 0, []
        for episode in takewhile(lambda _: running(), count(1)):
            observation, taken = config.start_episode(env, Stream.SIMULATION, episode - 1), []
            show()
            while running():
                step = take_step(env, act(observation))
                if record:
                    record(episode, observation, step)
                observation, steps = step.observation, steps + 1
                show()
                if viewer and viewer.wants_new_episode:
                    viewer.steered = viewer.wants_new_episode = False
                    break
                if not (viewer and viewer.steered):  # a steered episode has no end, and no score
                    taken.append(step)
                    if step.ends_episode:
                        finished.append(measures_of(taken))
                        break
    means = {
        name: fmean(each[name] for each in finished)
        for name in ("return", "success")
        if finished and name in finished[0]
    }
    return {"steps": steps, "episodes": len(finished)} | means


def _recorder(stack: ExitStack, env: Env, path: Path) -> Callable[[int, Any, Step], None]:
    """A row for each step, with observation and action flattened as Gymnasium does it."""
    parts = {"observation": env.observation_space, "action": env.action_space}
    columns = [f"{name}.{index}" for name, space in parts.items() for index in range(spaces.flatdim(space))]
    table = stack.enter_context(
        closing(
            TableWriter(path, ["episode", "reward", "terminated", "truncated", *columns], RECORDING_VERSION)
        )
    )

    def record(episode: int, observation: Any, step: Step) -> None:
        flat: list[Any] = [
            spaces.flatten(space, value)
            for space, value in zip(parts.values(), (observation, step.action), strict=True)
        ]
        table.write(np.concatenate([[episode, step.reward, step.terminated, step.truncated], *flat])[None])

    return record


def replay(
    config: EnvConfig, path: Path, viewing: Viewing, interrupted: Callable[[], bool]
) -> dict[str, Any]:
    raise InputError("--replay plays walks only; the same --seed repeats these episodes exactly")


def watch_training(
    stack: ExitStack, config: EnvConfig, trainer: Any, interrupted: Callable[[], bool]
) -> None:
    if not isinstance(trainer, Watchable):
        raise InputError(
            f"{config.kind} cannot be watched while it trains; see the result with `bisam sim --policy RUN`"
        )
    env = trainer.render_from_now_on()
    viewer = stack.enter_context(
        closing(Viewer(env, config.env, interrupted, steerable=False, speed=_TRAINING_SPEED))
    )
    trainer.on_step = viewer.show
