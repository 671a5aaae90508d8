"""A controller walking a simulated robot."""

from typing import Self

import numpy as np

from ...controllers.controller import Controller, ControllerSpec
from ...controllers.loop import Loop
from ...robots.simulator import SimulatedRobot
from .config import WalkConfig


class SimulatedWalk(Loop[SimulatedRobot]):
    """A controller that has been told to walk, on a fresh simulated robot. Close it, or use `with`."""

    def __init__(self, config: WalkConfig, spec: ControllerSpec, rng: np.random.Generator) -> None:
        super().__init__(Controller(spec), SimulatedRobot(spec.model, config, config.control.rate_hz, rng))
        self.config = config
        self.controller.walk(config.command)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.robot.close()
