"""The locomotion task on a batch of robots, each in an episode of its own."""

from dataclasses import dataclass

import numpy as np

from ...controllers.modes import Mode
from ...controllers.program import COMMAND
from ...core.arrays import Array
from ...core.errors import BisamError
from ...robots.symbolic import ca
from ...simulation.batch.contacts import GroundFeatures
from ...simulation.batch.lanes import Kernel
from ...simulation.batch.physics import surface_under
from ...simulation.batch.robots import BatchCode, Capacity, RobotBatch
from .rules import Rules
from .task import COMMAND_S, EPISODE_S, LocomotionTask

# An episode starts from a copy of a robot that has already settled and stood up in a world of its own.
_FRESH_ROBOTS = 256
_FRESH_DECISIONS = 400  # before their worlds are drawn anew
_STANDING_UP_S = 0.4


@dataclass(frozen=True)
class BatchStep:
    """An entry for each robot. One whose physics diverged is truncated, with no reward, and must not be learned from."""

    rewards: Array
    terminated: Array
    truncated: Array
    diverged: Array


class LocomotionBatch:
    """`views` has a row for each robot: its observation, and then what only a critic may see."""

    def __init__(
        self, task: LocomotionTask, robots: int, threads: int, episode_steps: int | None = None
    ) -> None:
        self.task, self.robots, self._threads, self._spec = task, robots, threads, task.controller_spec()
        self.rules = rules = Rules(task, self._spec)
        self._episode_steps = episode_steps or round(EPISODE_S / rules.interval_s)
        self.difficulty, self.diverged_count = 1.0, 0
        self._code = code = BatchCode(
            rules.model, self._spec.program, self._spec.period_s, self._capacity(), rules.fields
        )
        read, surface = code.state.__getitem__, surface_under(code.state, code.capacity.relief)
        heights_m = ca.vertcat(
            *(surface.height_m(*ca.vertsplit(point)) for point in ca.horzsplit(rules.ground_points(read)))
        )
        judged = rules.judge(read, heights_m, (read("until_push") <= 0) * read("push"))
        self._decision = [
            *[*code.tick, Kernel(code.state, rules.watch(read))] * rules.ticks,
            Kernel(code.state, judged),
        ]

    def _capacity(self) -> Capacity:
        task, world = self.task, self.task.walk.world
        kinds = ("slope", "rough", "stairs")
        relief = GroundFeatures(
            *(task.randomise.draws("terrain.kind") or world.terrain.kind == kind for kind in kinds)
        )
        delays_s = (
            task.randomise.delay_s[1]
            if task.randomise.draws(f"{name}.extra_delay_s")
            else getattr(world, name).extra_delay_s
            for name in ("servos", "sensors")
        )
        return Capacity(relief, world.physics.rate_hz // self._spec.config.control.rate_hz, *delays_s)

    def restart(self, rng: np.random.Generator, staggered: bool = False) -> None:
        """Starts every episode afresh. If they are `staggered`, the first ones end at different times."""
        self._rng, self._decisions, self._strictness = rng, 0, 1.0
        self.lanes = RobotBatch(self._code, self.robots, rng, self._threads).lanes
        self._nursery = RobotBatch(self._code, min(_FRESH_ROBOTS, 4 * self.robots), rng, self._threads)
        self._draw_fresh_robots()
        self._ages, self.views = np.zeros(self.robots, int), self.lanes["view"]
        self.reset(np.arange(self.robots))
        self._ages += staggered * rng.integers(self._episode_steps, size=self.robots)

    def set_strictness(self, share: float) -> None:
        """The share of the penalties that counts from now on."""
        self.lanes["strictness"] = self._strictness = share

    def _draw_fresh_robots(self) -> None:
        nursery, lanes = self._nursery, self._nursery.lanes
        worlds = [self.task.draw_world(self.difficulty, self._rng) for _ in range(lanes.robots)]
        nursery.start(self._spec, worlds, self.rules.world_values)
        lanes["command"] = np.eye(len(COMMAND))[COMMAND["stand"].start]
        rising_s = _STANDING_UP_S + 1.5 * self._spec.config.behaviour.rise_s * (worlds[0].start == "lying")
        lanes.run(self._decision * round(rising_s / self.rules.interval_s))
        ready = (lanes["signal.mode"] == Mode.STANDING) & (lanes["diverged"] + lanes["outcome"][:, 1:] == 0)
        if not ready.any():
            raise BisamError(
                "the robot cannot stand up in these worlds; `bisam sim` with the same keys shows why"
            )
        self._fresh, self.lanes.table = lanes.get(np.flatnonzero(ready)), lanes.table
        self._step = self.lanes.prepared(self._decision)

    def reset(self, robots: Array) -> None:
        """Starts a new episode for each of those."""
        fresh, layout = self._fresh[self._rng.integers(len(self._fresh), size=len(robots))], self.lanes.layout
        fresh[:, layout["strictness"]] = self._strictness
        fresh[:, layout["command"]][:, :3] = self.task.draw_commands(
            fresh[:, layout["relief"]][:, 1], self._rng
        )
        self.lanes.put(robots, fresh)
        self.views[robots], self._ages[robots] = fresh[:, layout["view"]], 0

    def step(self, actions: Array) -> BatchStep:
        """One decision of every robot. Those whose episodes end wait for `reset`."""
        lanes, rng = self.lanes, self._rng
        if len(robots := np.flatnonzero(rng.random(self.robots) < self.rules.interval_s / COMMAND_S)):
            commands = lanes.get(robots, "command")
            commands[:, :3] = self.task.draw_commands(lanes.get(robots, "relief")[:, 1], rng)
            lanes.put(robots, commands, "command")
        lanes["state.correction"] = actions
        self._step()
        self._ages += 1
        self._decisions += 1
        (rewards, fell), self.views = lanes["outcome"].T, lanes["view"]
        diverged = (lanes["diverged"][:, 0] != 0) | ~np.isfinite(rewards)
        if diverged.any():
            self.diverged_count += int(diverged.sum())
            rewards[diverged] = fell[diverged] = self.views[diverged] = 0
        if self._decisions % _FRESH_DECISIONS == 0:
            self._draw_fresh_robots()
        return BatchStep(
            rewards, fell > 0, (fell == 0) & (diverged | (self._ages >= self._episode_steps)), diverged
        )
