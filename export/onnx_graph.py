"""Writing a small network as ONNX, with its normaliser inside."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from gymnasium.spaces import Box
from onnx import TensorProto, helper, numpy_helper

from ..core.network import INPUT_CLIP, Network
from ..learning.envs.config import GOAL_KEYS
from ..learning.envs.network_policy import Interface

_OPSET, _IR_VERSION = 17, 8  # old enough for embedded runtimes


class OnnxGraph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a value, or a constant. Returns the name of the result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"value_{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.int64 if isinstance(value, int) else np.float32)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def network(self, values: str, network: Network) -> str:
        values = self.node("Div", self.node("Sub", values, network.mean), network.deviation)
        values = self.node("Gemm", self.node("Clip", values, -INPUT_CLIP, INPUT_CLIP), *network.layers[0])
        for layer in network.layers[1:]:
            if network.activation == "silu":
                values = self.node("Mul", values, self.node("Sigmoid", values))
            else:
                values = self.node(network.activation.capitalize(), values)
            values = self.node("Gemm", values, *layer)
        return values

    def model(self, sizes: Mapping[str, int], action_shape: Sequence[int]) -> onnx.ModelProto:
        """The last node is the action: whole numbers if it has no shape."""
        self._nodes[-1].output[0] = "action"
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
            for name, size in sizes.items()
        ]
        action = helper.make_tensor_value_info(
            "action", TensorProto.FLOAT if action_shape else TensorProto.INT64, ["batch", *action_shape]
        )
        graph = helper.make_graph(self._nodes, "policy", inputs, [action], self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, producer_name="bisam", opset_imports=opsets, ir_version=_IR_VERSION)
        onnx.checker.check_model(model, full_check=True)
        return model


def input_sizes(interface: Interface) -> dict[str, int]:
    """The name and the size of each of a model's inputs."""
    goals = GOAL_KEYS[1:] if interface.has_goals else ()
    return {"observation": interface.state_size} | dict.fromkeys(goals, interface.goal_size)


def onnx_model(network: Network, interface: Interface | None = None, limit: float = 1) -> onnx.ModelProto:
    """A model that acts as `NetworkPolicy` does. Without an interface, its actions are the outputs clipped to `limit`."""
    is_bare = interface is None
    interface = interface or Interface(
        Box(-np.inf, np.inf, network.sizes[:1]), Box(-limit, limit, network.sizes[-1:])
    )
    graph, values = OnnxGraph(), "observation"
    node = graph.node
    if interface.has_goals and interface.goal_inputs != "none":
        gap = node("Sub", "desired_goal", "achieved_goal")
        sizes = [node("Abs", gap)] if interface.goal_inputs == "gap_and_size" else []
        values = node("Concat", values, "desired_goal", gap, *sizes, axis=1)
    values = graph.network(values, network)
    if interface.is_discrete:
        node("Add", node("ArgMax", values, axis=1, keepdims=0), int(interface.action_space.start))
        return graph.model(input_sizes(interface), [])
    middle, half_span, low, high = interface.action_scales
    if not is_bare:
        values = node(
            "Add", node("Mul", node("Tanh", values) if interface.squashed else values, half_span), middle
        )
    node("Min", node("Max", values, low), high)
    return graph.model(input_sizes(interface), [interface.output_size])
