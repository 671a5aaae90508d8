"""One controller walking many simulated robots at once, in the batch."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...controllers.program import COMMAND
from ...controllers.runtime.controller import Controller, ControllerSpec
from ...core.arrays import Array
from ...simulation.batch.robots import RobotBatch
from .walk import WorldAndCommand

_BLOCK_NUMBERS = 2**24  # that are recorded at a time


class Crowd:
    """A `SimulatedWalk` for each config."""

    def __init__(
        self,
        configs: Sequence[WorldAndCommand],
        spec: ControllerSpec,
        rng: np.random.Generator,
        threads: int = 1,
    ) -> None:
        self._spec, self._ticks = spec, 0
        batch = RobotBatch.started(spec, [config.world for config in configs], rng, threads)
        self.lanes = lanes = batch.lanes
        controller, commands = Controller(spec), np.zeros((len(configs), len(COMMAND)))
        for command, config in zip(commands, configs, strict=True):
            controller.walk(config.command)
            command[:] = controller.command
        lanes["command"] = commands
        lanes.run([batch.code.control])
        self._tick = lanes.prepared([*batch.code.wait, batch.code.control])

    def columns(self, fields: Sequence[str]) -> list[str]:
        """Those of `record`, named as in a recording."""
        known = self.lanes.layout.fields
        return [
            "time",
            *(column.removeprefix("signal.") for name in fields for column in known[name].columns),
        ]

    def record(self, seconds: float, fields: Sequence[str]) -> Iterator[Array]:
        """Walks on, and gives the time and those of the batch's fields in blocks of (robots, ticks, columns)."""
        lanes, network, period_s = self.lanes, self._spec.network, self._spec.period_s
        read, width = lanes.reader(fields), len(self.columns(fields))
        end, block_ticks = (
            self._ticks + round(seconds / period_s),
            max(1, _BLOCK_NUMBERS // (width * lanes.robots)),
        )
        while self._ticks < end:
            block = np.empty((lanes.robots, min(block_ticks, end - self._ticks), width))
            for rows in block.swapaxes(0, 1):
                rows[:, 0], rows[:, 1:] = self._ticks * period_s, read()
                if network and lanes.first_robot[lanes.layout["state.consulting"]]:  # all are due together
                    lanes["state.correction"] = network(lanes["state.history"])
                self._tick()
                self._ticks += 1
            yield block
