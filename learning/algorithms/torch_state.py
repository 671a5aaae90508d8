"""What the torch learners share: their device, and Adam's state as plain arrays."""

from collections.abc import Mapping

import torch

from ...core.arrays import Array
from ...core.errors import InputError

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def open_device(name: str, threads: int) -> torch.device:
    torch.set_num_threads(threads)
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device = {name} is not available: {str(error).splitlines()[0]}") from error


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> dict[str, Array]:
    states = optimiser.state_dict()["state"].items()
    return {
        f"{name}.{index}": state[name].numpy(force=True).copy()
        for index, state in states
        for name in _ADAM_STATE
    }


def load_optimiser(optimiser: torch.optim.Optimizer, arrays: Mapping[str, Array]) -> None:
    state = {
        index: {name: torch.tensor(arrays[f"{name}.{index}"]) for name in _ADAM_STATE[1:]}
        | {"step": torch.tensor(arrays[f"step.{index}"]).reshape(())}
        for index in range(sum(name.startswith("step.") for name in arrays))
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
