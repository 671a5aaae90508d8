"""Writing a small network as ONNX, with its normaliser inside."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..core.arrays import Array
from ..core.network import INPUT_CLIP, Network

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

    def model(self, input_sizes: Mapping[str, int], action_shape: Sequence[int]) -> onnx.ModelProto:
        """The last node is the action: whole numbers if it has no shape."""
        self._nodes[-1].output[0] = "action"
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
            for name, size in input_sizes.items()
        ]
        action = helper.make_tensor_value_info(
            "action", TensorProto.FLOAT if action_shape else TensorProto.INT64, ["batch", *action_shape]
        )
        graph = helper.make_graph(self._nodes, "policy", inputs, [action], self._constants)
        model = helper.make_model(
            graph,
            producer_name="bisam",
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        onnx.checker.check_model(model, full_check=True)
        return model


def box_actor_model(
    network: Network, middle: Array, half_span: Array, low: Array, high: Array
) -> onnx.ModelProto:
    graph = OnnxGraph()
    action = graph.node("Add", graph.node("Mul", graph.network("observation", network), half_span), middle)
    graph.node("Min", graph.node("Max", action, low), high)
    return graph.model({"observation": network.sizes[0]}, network.sizes[-1:])
