"""Scoring a policy over episodes of a Gymnasium environment."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...core.seeds import Stream
from ..algorithms.protocol import Score, Snapshot
from ..analysis.intervals import half_interval
from .config import Act, Env, EnvConfig, Step, age_world, play, random_actions
from .spaces import require_fit

Greedy = Callable[[Snapshot], Act]
_SCORED_EPISODES = 100


def measures_of(steps: Sequence[Step]) -> dict[str, float]:
    """Success, distance and a task's own `measures` are those at the episode's end, where it has them."""
    last, found = steps[-1], {}
    if not math.isnan(last.success):
        found["success"] = last.success
    found |= {"return": sum(step.reward for step in steps), "length": len(steps)}
    if isinstance(last.observation, dict) and "desired_goal" in last.observation:
        gap = np.subtract(last.observation["achieved_goal"], last.observation["desired_goal"], dtype=float)
        found["distance"] = float(np.linalg.norm(gap))
    return found | last.info.get("measures", {})


def episode_measures(
    config: EnvConfig, env: Env, act: Act, episodes: int, stream: Stream = Stream.EVALUATION
) -> dict[str, list[float]]:
    seen: dict[str, list[float]] = defaultdict(list)
    for episode in range(episodes):
        for name, value in measures_of(
            list(play(env, act, config.start_episode(env, stream, episode)))
        ).items():
            seen[name].append(value)
    return seen


def summarise(measures: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    means = {name: float(np.mean(values)) for name, values in measures.items()}
    return means | {"return_ci95": half_interval(measures["return"]), "episodes": len(measures["return"])}


def score_episodes(
    config: EnvConfig, env: Env, act: Act, episodes: int, stream: Stream = Stream.EVALUATION
) -> dict[str, Any]:
    return summarise(episode_measures(config, env, act, episodes, stream))


def score_beside_baselines(
    greedy: Greedy, usual_episodes: int, config: EnvConfig, policy: Snapshot, episodes: int | None
) -> dict[str, Any]:
    """With the first two arguments bound, this is a kind's `evaluate`."""
    episodes = episodes or usual_episodes
    with closing(config.open_env()) as env:
        require_fit(policy.about, env)
        contestants = {"learned": greedy(policy), "random": random_actions(env, config.seed)}
        if env.has_wrapper_attr("demonstration"):
            contestants["scripted"] = env.get_wrapper_attr("demonstration")
        return {name: score_episodes(config, env, each, episodes) for name, each in contestants.items()}


def task_score(greedy: Greedy, config: EnvConfig, policy: Snapshot) -> Score:
    """Success where the task has it. Returns compare only under equal arguments, since those may change the reward."""
    with closing(config.open_env()) as env:
        require_fit(policy.about, env)
        age_world(env, policy.about.get("steps", 0))
        result = score_episodes(config, env, greedy(policy), _SCORED_EPISODES)
    if "success" in result:
        return Score(config.env, "success", result["success"])
    arguments = (
        f"{key}={Path(value).name if key == 'map' else value}" for key, value in sorted(config.task.items())
    )
    return Score(" ".join([config.env, *arguments]), "return", result["return"])
