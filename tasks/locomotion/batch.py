"""The locomotion task on a batch of robots."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...robots.symbolic import ca
from ...simulation.batch.lanes import Kernel
from ...simulation.batch.physics import surface_under
from ...simulation.world import WorldConfig
from ..gait.episodes import BatchStep, Episodes, compile_for
from .rules import Rules
from .task import CHALLENGES, COMMAND_S, EPISODE_S, LocomotionTask


class LocomotionBatch(Episodes):
    """`difficulties` has one for each of the `CHALLENGES`; `strictness` is the share of the penalties that counts."""

    command_s = COMMAND_S

    def __init__(
        self, task: LocomotionTask, robots: int, threads: int, episode_steps: int | None = None
    ) -> None:
        self.task, spec = task, task.controller_spec()
        self.rules = rules = Rules(task, spec)
        self.difficulties, self.strictness = np.ones(len(CHALLENGES)), 1.0
        self._tallies = np.zeros((2, len(CHALLENGES)))
        code = compile_for(spec, task.walk.world, task.randomise, rules.fields)
        read, surface = code.state.__getitem__, surface_under(code.state, code.capacity.relief)
        heights_m = ca.vertcat(
            *(surface.height_m(*ca.vertsplit(point)) for point in ca.horzsplit(rules.ground_points(read)))
        )
        judge = Kernel(
            code.state,
            rules.judge(
                read, heights_m, (read("until_push") <= 0) * read("push"), read("until_push") * spec.period_s
            ),
        )
        decision = [*[*code.tick, Kernel(code.state, rules.watch(read))] * rules.ticks, judge]
        super().__init__(
            spec, code, decision, robots, threads, episode_steps or round(EPISODE_S / rules.interval_s)
        )

    def _draw_world(self) -> tuple[WorldConfig, dict[str, Any]]:
        world, challenge = self.task.draw_world(self.difficulties, self._rng)
        return world, self.rules.world_values(world) | {"challenge": challenge}

    def _draw_velocities(self, robots: Array) -> Array:
        return self.task.draw_commands(self.lanes.get(robots, "hardship"), self._rng)

    def _first_views(self, robots: Array, states: Array) -> Array:
        return states[:, self.lanes.layout["view"]]

    def _judge(self) -> tuple[Array, Array, Array]:
        rewards, fell = self.lanes["outcome"].T
        return rewards, fell, self.lanes["view"]

    def step(self, actions: Array) -> BatchStep:
        self.lanes["strictness"] = self.strictness
        step = super().step(actions)
        challenges, lagging = self.lanes["challenge"][:, 0].astype(int), self.lanes["lagging"][:, 0] > 0
        for tally, weights in zip(
            self._tallies, (lagging + step.terminated * self.episode_steps, None), strict=True
        ):
            tally += np.bincount(challenges, weights, len(CHALLENGES))
        return step

    def take_trouble(self) -> Array:
        """For each challenge since the last call: the falls an episode, plus the share of the time spent lagging."""
        (sums, counts), self._tallies = self._tallies, 0 * self._tallies
        return sums / np.maximum(counts, 1)
