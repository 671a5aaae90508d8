"""A stored walking policy as a controller, and a bundle's controller as a stored policy."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...controllers.actor import ACTORS
from ...controllers.config import ControllerConfig, GaitName
from ...controllers.correction import history_for
from ...controllers.runtime.controller import ControllerSpec
from ...controllers.runtime.description import DESCRIPTION_NAME, read_description
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.network import Network
from ...robots.model import load_robot
from ...sim_configs import merge
from ...tasks.gait.config import WalkConfig
from ..algorithms.protocol import Snapshot, kind_of

POLICY_KEYS = ("robot", "command", *ControllerConfig.model_fields)


def actors_of(policy: Snapshot) -> dict[GaitName, Array]:
    return {gait: policy.arrays[name] for gait, name in ACTORS.items() if name in policy.arrays}


def controller_of(
    config: WalkConfig, policy: Snapshot, *limits: Mapping[str, Mapping[str, float]]
) -> ControllerSpec:
    about = policy.about
    spec = config.controller_spec(about["source"], actors_of(policy), about.get("limits", {}), *limits)
    if "activation" not in about:
        return spec
    network = Network.from_arrays(policy.arrays, about["activation"])
    return replace(spec, history=history_for(network.sizes[0]), network=network)


def read_bundle(folder: Path, world: dict[str, Any]) -> tuple[dict[str, Any], Snapshot]:
    """A bundle's config and policy. Its controller.json is the only source of the controller's settings."""
    if misplaced := sorted(world.keys() & ControllerConfig.model_fields.keys()):
        raise InputError(
            f"{folder}: the settings under {misplaced[0]} belong in {DESCRIPTION_NAME}, not in config.toml"
        )
    config, path = kind_of(world).config.parse(world, folder), folder / DESCRIPTION_NAME
    if not isinstance(config, WalkConfig):
        raise InputError(
            f"{path} is a walking controller, but the config.toml beside it is of kind {config.kind}"
        )
    model = load_robot(config.robot)
    spec = read_description(path, model)
    if (found := "gait-ppo" if spec.network else "crawl") != (kind := world.get("kind", "crawl")):
        raise InputError(
            f"{path} holds a policy of kind {found}, but the config.toml beside it is of kind {kind}"
        )
    arrays = {ACTORS[gait]: weights for gait, weights in spec.actors.items()}
    about: dict[str, Any] = {"source": spec.source, "limits": model.limits_by_joint(spec.limits)}
    if spec.network:
        arrays, about = arrays | spec.network.arrays(), about | {"activation": spec.network.activation}
    return merge(world, spec.config.model_dump()), Snapshot(arrays, about)
