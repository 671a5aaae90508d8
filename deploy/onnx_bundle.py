"""A network policy as ONNX, with its normaliser inside, and a manifest of what goes in and out."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from gymnasium import spaces
from onnx import TensorProto, helper, numpy_helper

from ..core.files import new_folder, write_bytes, write_json
from ..learning.deep.config import DeepConfig
from ..learning.deep.interface import GOAL_KEYS
from ..learning.deep.policy import INPUT_CLIP, NetworkPolicy
from ..learning.environments import Env
from ..learning.kinds import Snapshot
from ..learning.policies import write_policy
from ..learning.runs import write_config
from ..learning.spaces import require_fit
from ..robots.layout import XYZ, Field, Layout
from ..tasks.arms.base import ArmTask

MANIFEST_VERSION = 1
_OPSET, _IR_VERSION = 17, 8  # old enough for embedded runtimes


def export_onnx(config: DeepConfig, snapshot: Snapshot, path: Path) -> None:
    policy = NetworkPolicy.load(snapshot)
    with closing(config.open_env()) as env, new_folder(path) as folder:
        require_fit(snapshot.about, env)
        write_bytes(folder / "policy.onnx", onnx_model(policy).SerializeToString())
        write_json(folder / "manifest.json", _manifest(config, policy, env), MANIFEST_VERSION)
        write_config(folder, config)
        write_policy(folder, snapshot)


def _input_sizes(policy: NetworkPolicy) -> dict[str, int]:
    interface = policy.interface
    return {"observation": interface.state_size} | dict.fromkeys(
        GOAL_KEYS[1:] if interface.has_goals else (), interface.goal_size
    )


def onnx_model(policy: NetworkPolicy) -> onnx.ModelProto:
    interface, nodes, constants = policy.interface, [], []

    def node(operator: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"constant_{len(constants)}")
            if not isinstance(value, str):
                constants.append(
                    numpy_helper.from_array(
                        np.asarray(value, np.int64 if isinstance(value, int) else np.float32), names[-1]
                    )
                )
        nodes.append(helper.make_node(operator, names, [f"value_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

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
    values = node("Div", node("Sub", values, policy.normaliser.mean), policy.normaliser.deviation)
    values = node("Clip", values, -INPUT_CLIP, INPUT_CLIP)
    for index, layer in enumerate(policy.layers):
        values = node("Gemm", node("Relu", values) if index else values, *layer)
    space = interface.action_space
    if interface.is_discrete:
        node("Add", node("ArgMax", values, axis=1, keepdims=0), int(space.start))
        action = helper.make_tensor_value_info("action", TensorProto.INT64, ["batch"])
    else:
        node(
            "Add",
            node("Mul", node("Tanh", values), np.ravel(space.high - space.low) / 2),
            np.ravel(space.high + space.low) / 2,
        )
        action = helper.make_tensor_value_info("action", TensorProto.FLOAT, ["batch", interface.output_size])
    nodes[-1].output[0] = "action"

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in _input_sizes(policy).items()
    ]
    graph = helper.make_graph(nodes, "policy", inputs, [action], constants)
    model = helper.make_model(
        graph, producer_name="bisam", opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
    )
    onnx.checker.check_model(model, full_check=True)
    return model


def _manifest(config: DeepConfig, policy: NetworkPolicy, env: Env) -> dict[str, Any]:
    """Names, units and the period are known for the arm tasks, and null for environments that do not state them."""
    task, space = env.unwrapped, policy.interface.action_space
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
            "low": space.low.ravel().tolist(),
            "high": space.high.ravel().tolist(),
        } | described("action", space.low.size)
    is_arm = isinstance(task, ArmTask)
    return {
        "env": config.env,
        "period_s": task.period_s if is_arm else None,
        "frame": "the arm's base, which stands on the table; z up" if is_arm else None,
        "goal_range": {"low": task.goal_low.tolist(), "high": task.goal_high.tolist()} if is_arm else None,
        "inputs": {name: described(name, size) for name, size in _input_sizes(policy).items()},
        "action": action,
    }
