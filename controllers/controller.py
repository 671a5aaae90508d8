"""A controller's full description, and the running instance of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Array
from ..robots.model import JointLimits, RobotModel
from ..robots.symbolic import InPlace
from .actor import grid_size_of
from .config import ControllerConfig, Velocity
from .modes import Fault, Mode
from .program import COMMAND, Program, build_program
from .shifting import Source


@dataclass(frozen=True, eq=False)
class ControllerSpec:
    """Everything that decides how a robot walks."""

    model: RobotModel
    config: ControllerConfig
    limits: JointLimits
    source: Source
    actor: Array | None = None  # a row of weights for x and one for y, if the source is learned

    @property
    def program(self) -> Program:
        grid_size = 0 if self.actor is None else grid_size_of(self.actor)
        return build_program(self.model, self.config.control.rate_hz, self.source, grid_size)

    @property
    def period_s(self) -> float:
        return 1 / self.config.control.rate_hz

    def with_source(self, source: Source) -> Self:
        return replace(self, source=source, actor=self.actor if source == "learned" else None)

    def parameters(self) -> Array:
        values = {key: value for key, value, _, _ in self.config.keys_in_depth()}
        values |= {f"limits.{name}": limit for name, limit in vars(self.limits).items()} | {
            "actor": self.actor
        }
        return np.concatenate([np.ravel(values[field.name]) for field in self.program.parameters]).astype(
            float
        )


class Controller:
    """`command` and `parameters` may be changed in place between ticks."""

    def __init__(self, spec: ControllerSpec) -> None:
        self.spec = spec
        self.program = program = spec.program
        self.parameters = spec.parameters()
        self.command = np.zeros(len(COMMAND))
        self.sensors = np.zeros(len(program.sensors))
        self.state, self._next_state = np.zeros((2, len(program.state)))
        self.targets = np.zeros(len(spec.model.joints))
        self.signals = np.zeros(len(program.signals))
        self._tick = InPlace(
            program.function,
            [self.state, self.sensors, self.command, self.parameters],
            [self._next_state, self.targets, self.signals],
        )
        self._powered = program.signals.index("powered")

    def step(self, sensors: Array) -> tuple[Array, bool]:
        """The joint targets, and whether the servos are powered."""
        self.sensors[:] = sensors
        self._tick.run()
        self.state[:] = self._next_state
        return self.targets, self.signals.item(self._powered) > 0

    def walk(self, velocity: Velocity) -> None:
        """Stand up if need be, and walk. A velocity of zero stands still."""
        self.command[COMMAND["velocity"]] = velocity.vx, velocity.vy, velocity.yaw_rate
        self.command[COMMAND["stand"]] = 1

    def stand_up(self) -> None:
        """Also withdraws a stop. After a fault, this works only once the robot is off."""
        self.command[COMMAND["stop"]] = 0
        self.command[COMMAND["stand"]] = 1
        if self.mode == Mode.OFF:
            self.state[self.program.state["fault"]] = 0

    def lie_down(self) -> None:
        self.command[COMMAND["stand"]] = 0

    def stop(self) -> None:
        self.command[COMMAND["stop"]] = 1

    def signal(self, name: str) -> Array:
        """A live view of one signal."""
        return self.signals[self.program.signals[name]]

    @property
    def mode(self) -> Mode:
        return Mode(int(self.signal("mode")[0]))

    @property
    def fault(self) -> Fault:
        return Fault(int(self.signal("fault")[0]))
