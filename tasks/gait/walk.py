"""A controller walking a simulated robot."""

from typing import Protocol

import numpy as np

from ...controllers.config import Command
from ...controllers.runtime.controller import Controller, ControllerSpec
from ...controllers.runtime.loop import Loop
from ...simulation.robot import SimulatedRobot
from ...simulation.world import WorldConfig


class WorldAndCommand(Protocol):
    """A `WalkConfig`, or the config of a run that walks."""

    @property
    def world(self) -> WorldConfig: ...

    @property
    def command(self) -> Command: ...


class SimulatedWalk(Loop[SimulatedRobot]):
    """A controller that has been told to walk, on a fresh simulated robot. Close it, or use `with`."""

    def __init__(
        self,
        config: WorldAndCommand,
        spec: ControllerSpec,
        rng: np.random.Generator,
        controller: Controller | None = None,
    ) -> None:
        robot = SimulatedRobot(spec.model, config.world, spec.config.control.rate_hz, rng)
        super().__init__(controller or Controller(spec), robot)
        self.config = config
        if config.world.start == "standing":
            self.controller.take_over()
        self.controller.walk(config.command)
