"""A network policy as ONNX, with its normaliser inside, and a manifest of what goes in and out."""

from contextlib import closing
from pathlib import Path
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from ..core.errors import InputError
from ..core.files import new_folder, write_bytes, write_json
from ..learning.config import RunConfig
from ..learning.envs.config import Env, EnvConfig
from ..learning.envs.network_policy import NetworkPolicy
from ..learning.envs.spaces import require_fit
from ..learning.policies import write_policy
from ..learning.runs.folder import write_config
from ..robots.layout import XYZ, Field, Layout
from ..tasks.arms.base import ArmTask
from .onnx_graph import input_sizes, onnx_model

MANIFEST_VERSION = 1


def export_onnx(config: RunConfig, policy: object, path: Path) -> None:
    """Writes a network policy into a new folder as ONNX, with its manifest, config and weights."""
    if not isinstance(policy, NetworkPolicy):
        raise InputError(
            "only walking controllers and networks export; bisam.learning.load_policy reads this one"
        )
    assert isinstance(config, EnvConfig)
    model, sizes = onnx_model(policy.network, policy.interface), input_sizes(policy.interface)
    with closing(config.open_env()) as env, new_folder(path) as folder:
        require_fit(policy.about, env)
        write_bytes(folder / "policy.onnx", model.SerializeToString())
        write_json(folder / "manifest.json", _manifest(config, sizes, env), MANIFEST_VERSION)
        write_config(folder, config)
        write_policy(folder, policy.snapshot)


def _manifest(config: EnvConfig, sizes: dict[str, int], env: Env) -> dict[str, Any]:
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
        "inputs": {name: described(name, size) for name, size in sizes.items()},
        "action": action,
    }
