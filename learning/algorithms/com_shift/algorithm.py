"""The learned shift's parts, as `train`, `eval` and `load_policy` find them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....controllers.actor import ACTORS, OBSERVATION, feature_values, grid_size_of
from ....core.arrays import Array
from ....core.errors import InputError
from ...walking.evaluation import evaluate, scored_walk
from ...walking.policy import POLICY_KEYS, actors_of, controller_of
from ..protocol import Kind, Score, Snapshot
from .config import CrawlConfig
from .report import report
from .trainer import CrawlTrainer, learned_actors


def greedy(policy: Snapshot) -> Callable[[Any], Array]:
    """The crawl's actor, or the trot's if the policy has no other."""
    return partial(_act, next(iter(learned_actors(policy).values())))


def _act(actor: Array, observation: Any) -> Array:
    observation = np.asarray(observation, float)
    if observation.shape != (len(OBSERVATION),) or not np.isfinite(observation).all():
        raise InputError(
            f"an observation is four finite numbers ({', '.join(OBSERVATION)}), not {observation!r}"
        )
    return np.tanh(actor @ feature_values(observation, grid_size_of(actor))).astype(np.float32)


def score(config: CrawlConfig, policy: Snapshot) -> Score:
    gait, spec = config.command.gait, controller_of(config, policy)
    measure, result = "score" if gait == "crawl" else "rms_tilt_deg", scored_walk(config, spec, 0)
    failed = result["fell"] or result["fault"] or result[measure] is None
    return Score(gait, measure, np.nan if failed else result[measure], lower_is_better=gait == "trot")


def _owns(policy: Snapshot, table: Mapping[str, Any]) -> bool:
    """A run always has an actor for the gait that it commands."""
    actors, command = actors_of(policy), table.get("command")
    gait = command.get("gait") if isinstance(command, dict) else None
    return (
        "source" in policy.about
        and bool(actors)
        and all(actor.ndim == 2 and len(actor) == 2 for actor in actors.values())
        and all(each in actors for each in ACTORS if each == gait)
    )


KIND = Kind(CrawlConfig, CrawlTrainer, greedy, evaluate, report, score, ("learner", *POLICY_KEYS), _owns)
