"""A network policy as ONNX, with its normaliser inside, and a manifest of what goes in and out."""

from contextlib import closing
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
from gymnasium import spaces

from ..core.errors import InputError
from ..core.files import new_folder, write_bytes, write_json
from ..learning.algorithms.off_policy.config import DeepConfig
from ..learning.algorithms.off_policy.interface import GOAL_KEYS
from ..learning.algorithms.off_policy.policy import NetworkPolicy
from ..learning.algorithms.ppo.config import PpoConfig
from ..learning.algorithms.ppo.policy import PpoPolicy
from ..learning.algorithms.protocol import Snapshot
from ..learning.config import RunConfig
from ..learning.envs.config import Env, EnvConfig
from ..learning.envs.spaces import require_fit
from ..learning.policies import write_policy
from ..learning.runs.folder import write_config
from ..robots.layout import XYZ, Field, Layout
from ..tasks.arms.base import ArmTask
from .onnx_graph import OnnxGraph, box_actor_model

MANIFEST_VERSION = 1


def export_onnx(config: RunConfig, policy: object, snapshot: Snapshot, path: Path) -> None:
    if not isinstance(config, DeepConfig | PpoConfig):
        raise InputError(
            "only walking controllers and networks export; bisam.learning.load_policy reads this one"
        )
    if isinstance(config, PpoConfig):
        actor = PpoPolicy(snapshot)
        model = box_actor_model(actor.network, *actor.actions.scales)
        sizes = {"observation": actor.network.sizes[0]}
    else:
        policy = NetworkPolicy.load(snapshot)
        model, sizes = onnx_model(policy), _input_sizes(policy)
    with closing(config.open_env()) as env, new_folder(path) as folder:
        require_fit(snapshot.about, env)
        write_bytes(folder / "policy.onnx", model.SerializeToString())
        write_json(folder / "manifest.json", _manifest(config, sizes, env), MANIFEST_VERSION)
        write_config(folder, config)
        write_policy(folder, snapshot)


def _input_sizes(policy: NetworkPolicy) -> dict[str, int]:
    interface = policy.interface
    return {"observation": interface.state_size} | dict.fromkeys(
        GOAL_KEYS[1:] if interface.has_goals else (), interface.goal_size
    )


def onnx_model(policy: NetworkPolicy) -> onnx.ModelProto:
    interface, graph = policy.interface, OnnxGraph()
    node = graph.node
    values = "observation"
    if interface.has_goals and interface.goal_inputs != "none":
        gap = node("Sub", "desired_goal", "achieved_goal")
        values = node(
            "Concat",
            values,
            "desired_goal",
            gap,
            *([node("Abs", gap)] if interface.goal_inputs == "gap_and_size" else []),
            axis=1,
        )
    values, space = graph.network(values, policy.network), interface.action_space
    if interface.is_discrete:
        node("Add", node("ArgMax", values, axis=1, keepdims=0), int(space.start))
    else:
        node(
            "Add",
            node("Mul", node("Tanh", values), np.ravel(space.high - space.low) / 2),
            np.ravel(space.high + space.low) / 2,
        )
    return graph.model(_input_sizes(policy), [] if interface.is_discrete else [interface.output_size])


def _manifest(config: EnvConfig, input_sizes: dict[str, int], env: Env) -> dict[str, Any]:
    """Names, units and the period are known for the arm tasks, and null for environments that do not state them."""
    task, space = env.unwrapped, cast(Any, env.action_space)
    layouts: dict[str, Layout] = {}
    if isinstance(task, ArmTask):
        layouts = {"observation": task.observation_layout, "action": task.action_layout}
        layouts["achieved_goal"] = Layout(
            [Field("achieved", "m", "where the cube is" if task.cubes else "where the tool is", (XYZ,))]
        )
        layouts["desired_goal"] = Layout([Field("desired", "m", "where it should be", (XYZ,))])

    def described(name: str, size: int) -> dict[str, Any]:
        fields = layouts.get(name, ())
        entries = [
            {"name": column, "unit": field.unit, "meaning": field.meaning}
            for field in fields
            for column in field.columns
        ]
        return {"size": size, "entries": entries or None}

    if isinstance(space, spaces.Discrete):
        action = {"type": "int64", "low": int(space.start), "high": int(space.start + space.n - 1)}
    else:
        action = {
            "type": "float32",
            "low": [float(end) if np.isfinite(end) else None for end in space.low.flat],
            "high": [float(end) if np.isfinite(end) else None for end in space.high.flat],
        } | described("action", space.low.size)
    is_arm = isinstance(task, ArmTask)
    return {
        "env": config.env,
        "period_s": task.period_s if is_arm else None,
        "frame": "the arm's base, which stands on the table; z up" if is_arm else None,
        "goal_range": {"low": task.goal_low.tolist(), "high": task.goal_high.tolist()} if is_arm else None,
        "inputs": {name: described(name, size) for name, size in input_sizes.items()},
        "action": action,
    }
