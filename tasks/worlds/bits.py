"""Flip one bit at a time until a string equals the goal, within as many steps as it has bits."""

from typing import Any

from gymnasium.spaces import Box, Discrete

from ...core.arrays import Array
from ..checks import checked_choice, checked_count
from ..drawing import AGENT, GOAL, RENDERING, Canvas
from ..goals import GoalObservation, GoalTask


class BitFlipping(GoalTask):
    metadata = RENDERING
    threshold, ends_on_success = 0.5, True

    def __init__(self, bits: int = 40, render_mode: str | None = None) -> None:
        self._count = checked_count("bits", bits, 1, 200)
        self.action_space = Discrete(bits)
        self._declare(Box(0, 1, (bits,)), Box(0, 1, (bits,)), render_mode)

    def _start(self, options: dict[str, Any]) -> None:
        self._steps = 0
        self._bits = self.goal = self.np_random.integers(2, size=self._count)
        while (self.goal == self._bits).all():
            self.goal = self.np_random.integers(2, size=self._count)

    def _move(self, action: Any) -> None:
        self._bits[checked_choice(action, len(self._bits))] ^= 1
        self._steps += 1

    def step(self, action: Any) -> tuple[GoalObservation, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, not terminated and self._steps >= self._count, info

    def _sense(self) -> tuple[Array, Array]:
        return self._bits, self._bits

    def _picture(self) -> Array:
        canvas = Canvas(self._count + 2, 4.5)
        for top, bits, colour in ((1, self._bits, AGENT), (2.5, self.goal, GOAL)):
            for index, bit in enumerate(bits):
                canvas.box(index + 1, top, colour if bit else "white")
        return canvas.picture()
