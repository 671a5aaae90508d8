"""A trained team of cars as a policy."""

from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.errors import InputError
from ....tasks.elevator.observation import INPUTS
from ....tasks.elevator.traffic import BuildingConfig
from ..protocol import Snapshot
from .networks import costs
from .team import run_greedily


class Dispatcher:
    """A trained team. Call it with an observation, and with `info["car"]` if each car has its own network."""

    def __init__(self, policy: Snapshot) -> None:
        self.weights, self._floors = policy.arrays["weights"].copy(), policy.about["floors"]
        self._hidden = np.zeros(policy.about["hidden"], np.float32)

    def fitting(self, building: BuildingConfig) -> "Dispatcher":
        if building.floors != self._floors or len(self.weights) not in (1, building.cars):
            cars = f" and {len(self.weights)} cars" * (len(self.weights) > 1)
            raise InputError(
                f"the policy was trained for {self._floors} floors{cars}; train one for this building"
            )
        return self

    def __call__(self, observation: Any, car: int = 0) -> int:
        inputs = np.array(observation, np.float32)
        if inputs.shape != (INPUTS,) or not np.isfinite(inputs).all():
            raise InputError(f"an observation is {INPUTS} finite numbers")
        _, extra = costs(self.weights[car % len(self.weights)], inputs, self._hidden)
        return int(extra <= 0)

    def run_hour(self, states: Array, people: Array) -> None:
        run_greedily(self.weights, np.zeros(INPUTS, np.float32), self._hidden, states, people)
