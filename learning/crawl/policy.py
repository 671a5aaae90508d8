"""A stored crawl policy as a controller, and as a function."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...controllers.actor import OBSERVATION, feature_values, grid_size_of
from ...controllers.config import ControllerConfig
from ...controllers.controller import ControllerSpec
from ...controllers.description import DESCRIPTION_NAME, read_description
from ...core.arrays import Array
from ...core.errors import InputError
from ...robots.model import load_robot
from ...sim_configs import merge
from ..kinds import Snapshot
from .config import CrawlConfig


def controller_of(
    config: CrawlConfig, policy: Snapshot, *limits: Mapping[str, Mapping[str, float]]
) -> ControllerSpec:
    return config.controller_spec(
        policy.about["source"], policy.arrays.get("actor"), policy.about.get("limits", {}), *limits
    )


def read_bundle(folder: Path, world: dict[str, Any]) -> tuple[dict[str, Any], Snapshot]:
    """A bundle's config and policy. Its controller.json is the only source of the controller's settings."""
    if misplaced := sorted(world.keys() & ControllerConfig.model_fields.keys()):
        raise InputError(
            f"{folder}: the settings under {misplaced[0]} belong in {DESCRIPTION_NAME}, not in config.toml"
        )
    model = load_robot(CrawlConfig.parse(world, folder).robot)
    spec = read_description(folder / DESCRIPTION_NAME, model)
    table = merge(world, spec.config.model_dump())
    about = {"source": spec.source, "limits": model.limits_by_joint(spec.limits)}
    return table, Snapshot({} if spec.actor is None else {"actor": spec.actor}, about)


def actor_of(policy: Snapshot) -> Array:
    if "actor" not in policy.arrays:
        raise InputError(f"the `{policy.about['source']}` shift is part of the controller and has no actor")
    return policy.arrays["actor"]


def greedy(policy: Snapshot) -> Callable[[Any], Array]:
    actor = actor_of(policy)

    def act(observation: Any) -> Array:
        observation = np.asarray(observation, float)
        if observation.shape != (len(OBSERVATION),) or not np.isfinite(observation).all():
            raise InputError(
                f"an observation is four finite numbers ({', '.join(OBSERVATION)}), not {observation!r}"
            )
        return np.tanh(actor @ feature_values(observation, grid_size_of(actor))).astype(np.float32)

    return act
