"""A rat, a light and a lever. Pressing drops food under the green light, and gives a shock under the red."""

from ...core.arrays import Array
from ..drawing import AGENT, DANGER, GOAL, ITEM, PALE, WALL, Canvas
from .table_task import Outcome, TableTask

_LIGHT_CHANGE = 0.2
_FOOD, _SHOCK, _EFFORT = 10, -10, -0.5
_WAIT, _PRESS, _EAT = range(3)


class SkinnerBox(TableTask):
    """The state is 2 * (the light is green) + (there is food in the tray)."""

    action_names = ("wait", "press", "eat")

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(4, [0, 2], render_mode)

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        green, food = divmod(state, 2)
        reward = (
            _EFFORT * (action != _WAIT)
            + _FOOD * (action == _EAT and food)
            + _SHOCK * (action == _PRESS and not green)
        )
        food = int((food and action != _EAT) or (action == _PRESS and green))
        return [
            (1 - _LIGHT_CHANGE, 2 * green + food, reward, False),
            (_LIGHT_CHANGE, 2 * (1 - green) + food, reward, False),
        ]

    def _picture(self) -> Array:
        (green, food), canvas = divmod(self.state, 2), Canvas(6, 4)
        canvas.disc(3, 0.7, GOAL if green else DANGER, 0.4)
        canvas.line([(0.2, 2), (1.1, 2.4 if self.action == _PRESS else 2)], WALL, 0.12)
        canvas.box(4.8, 2.9, ITEM if food else PALE, 1, 0.4)
        canvas.line([(0.2, 3.4), (5.8, 3.4)], WALL)
        canvas.disc({_PRESS: 1.5, _EAT: 4.3}.get(self.action or _WAIT, 3), 2.9, AGENT, 0.45)
        for x, label in ((0.7, "lever"), (3, "shock grid"), (5.3, "food" if food else "tray")):
            canvas.text(x, 3.7, label, height=0.25)
        return canvas.picture()
