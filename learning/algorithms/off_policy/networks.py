"""Fully connected networks with a slowly following target copy and their own optimiser."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from ....core.arrays import Array
from ..torch_state import load_optimiser, optimiser_arrays

Layers = list[tuple[Array, Array]]


class Network:
    """With `copies`, that many separate networks read the same input, and their outputs stand side by side."""

    def __init__(
        self,
        sizes: Sequence[int],
        rate: float,
        rng: np.random.Generator,
        device: torch.device,
        copies: int = 1,
    ) -> None:
        self._copies, self.parameters = copies, []
        stack = (copies,) if copies > 1 else ()
        for inputs, outputs in pairwise(sizes):
            for shape in ((inputs, outputs), (1, outputs)):
                values = rng.uniform(-1, 1, (*stack, *shape)).astype(np.float32) / np.float32(inputs**0.5)
                self.parameters.append(torch.tensor(values, device=device, requires_grad=True))
        self._target = [parameter.detach().clone() for parameter in self.parameters]
        self._optimiser = torch.optim.Adam(self.parameters, rate, fused=device.type in ("cpu", "cuda"))

    def __call__(self, inputs: Tensor) -> Tensor:
        return self._forward(self.parameters, inputs)

    def target(self, inputs: Tensor) -> Tensor:
        return self._forward(self._target, inputs)

    def _forward(self, parameters: Sequence[Tensor], values: Tensor) -> Tensor:
        linear = torch.baddbmm if self._copies > 1 else torch.addmm
        values = values.expand(self._copies, -1, -1) if self._copies > 1 else values
        for index in range(0, len(parameters), 2):
            values = linear(parameters[index + 1], values.relu_() if index else values, parameters[index])
        return values.transpose(0, 1).flatten(1) if self._copies > 1 else values

    def descend(self, loss: Tensor, target_rate: float) -> None:
        for parameter, gradient in zip(
            self.parameters, torch.autograd.grad(loss, self.parameters), strict=True
        ):
            parameter.grad = gradient.contiguous()
        self._optimiser.step()
        with torch.no_grad():
            for target, parameter in zip(self._target, self.parameters, strict=True):
                target.lerp_(parameter, target_rate)

    def layers(self) -> Layers:
        """As one plain network. On the CPU and without copies, these share memory with the parameters."""
        arrays = [parameter.detach().cpu().numpy() for parameter in self.parameters]
        weights, biases = arrays[::2], [bias.reshape(-1) for bias in arrays[1::2]]
        if self._copies > 1:
            weights = [np.hstack(list(weights[0])), *(block_diag(*stack) for stack in weights[1:])]
        return list(zip(weights, biases, strict=True))

    def arrays(self) -> dict[str, Array]:
        tensors = {f"online.{index}": each for index, each in enumerate(self.parameters)}
        tensors |= {f"target.{index}": each for index, each in enumerate(self._target)}
        arrays = {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
        return arrays | optimiser_arrays(self._optimiser)

    def load(self, arrays: Mapping[str, Array]) -> None:
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        with torch.no_grad():
            for index, (parameter, target) in enumerate(zip(self.parameters, self._target, strict=True)):
                parameter.copy_(tensors[f"online.{index}"])
                target.copy_(tensors.get(f"target.{index}", parameter))
        load_optimiser(self._optimiser, arrays)
