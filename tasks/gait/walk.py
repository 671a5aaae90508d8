"""A controller walking a simulated robot."""

import numpy as np

from ...controllers.runtime.controller import Controller, ControllerSpec
from ...controllers.runtime.loop import Loop
from ...simulation.robot import SimulatedRobot
from .config import WalkConfig


class SimulatedWalk(Loop[SimulatedRobot]):
    """A controller that has been told to walk, on a fresh simulated robot. Close it, or use `with`."""

    def __init__(
        self,
        config: WalkConfig,
        spec: ControllerSpec,
        rng: np.random.Generator,
        controller: Controller | None = None,
    ) -> None:
        super().__init__(
            controller or Controller(spec), SimulatedRobot(spec.model, config, config.control.rate_hz, rng)
        )
        self.config = config
        if config.start == "standing":
            self.controller.take_over()
        self.controller.walk(config.command)
