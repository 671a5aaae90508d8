"""The learned shift's parts, as `train`, `eval` and `load_policy` find them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...controllers.actor import OBSERVATION, feature_values, grid_size_of
from ...core.arrays import Array
from ...core.errors import InputError
from ..kinds import Kind, Snapshot
from ..walking.evaluation import evaluate
from ..walking.policy import POLICY_KEYS
from .config import CrawlConfig
from .report import report
from .trainer import CrawlTrainer, learned_actors


def greedy(policy: Snapshot) -> Callable[[Any], Array]:
    """The crawl's actor, or the trot's if the policy has no other."""
    actor = next(iter(learned_actors(policy).values()))

    def act(observation: Any) -> Array:
        observation = np.asarray(observation, float)
        if observation.shape != (len(OBSERVATION),) or not np.isfinite(observation).all():
            raise InputError(
                f"an observation is four finite numbers ({', '.join(OBSERVATION)}), not {observation!r}"
            )
        return np.tanh(actor @ feature_values(observation, grid_size_of(actor))).astype(np.float32)

    return act


KIND = Kind(CrawlConfig, CrawlTrainer, greedy, evaluate, report, ("learner", *POLICY_KEYS))
