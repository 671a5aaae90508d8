"""A robot in a corridor carries mail from the mail room to the office, and must dock before its battery runs out."""

import numpy as np

from ...core.arrays import Array
from ..drawing import AGENT, DANGER, GOAL, ITEM, PALE, Canvas
from .table_task import Outcome, TableTask

_PLACES, _MAIL_ROOM, _DOCK, _OFFICE = 6, 0, 2, 5
_FULL, _CHARGING = 14, 5
_NEW_MAIL = 0.15
_DELIVERY, _STRANDED, _MOVING = 10, -50, -0.1
_SHAPE = (_PLACES, _FULL + 1, 2, 2)  # place, charge, mail is waiting, mail is carried


class OfficeRobot(TableTask):
    """A move costs one unit of charge, and waiting at the dock gains five. Mail changes hands on arrival."""

    action_names = ("left", "wait", "right")

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(int(np.prod(_SHAPE)), [self._state(_DOCK, _FULL, 0, 0)], render_mode)

    @staticmethod
    def _state(*parts: int) -> int:
        return int(np.ravel_multi_index(parts, _SHAPE))

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        place, charge, waiting, carried = map(int, np.unravel_index(state, _SHAPE))
        moves = action != 1
        place = min(max(place + action - 1, 0), _PLACES - 1)
        charge = charge - 1 if moves else min(charge + _CHARGING * (place == _DOCK), _FULL)
        if charge < 0 or (charge == 0 and place != _DOCK):
            return [(1, self._state(place, 0, waiting, carried), _STRANDED, True)]
        reward = _MOVING * moves + _DELIVERY * (carried and place == _OFFICE)
        carried &= place != _OFFICE
        if place == _MAIL_ROOM and waiting and not carried:
            waiting, carried = 0, 1
        return [
            (chance, self._state(place, charge, waiting | new, carried), reward, False)
            for new, chance in enumerate((1 - _NEW_MAIL, _NEW_MAIL))
        ]

    def _picture(self) -> Array:
        place, charge, waiting, carried = map(int, np.unravel_index(self.state, _SHAPE))
        canvas = Canvas(_PLACES, 2.5)
        for index in range(_PLACES):
            canvas.box(index, 1, "white")
            canvas.text(
                index + 0.5,
                2.2,
                {_MAIL_ROOM: "mail room", _DOCK: "dock", _OFFICE: "office"}.get(index, ""),
                height=0.2,
            )
        canvas.box(2, 0.3, PALE, 2, 0.3)
        canvas.box(2, 0.3, GOAL if charge > 4 else DANGER, 2 * charge / _FULL, 0.3)
        canvas.text(1.5, 0.45, "battery", height=0.2)
        canvas.disc(place + 0.5, 1.55, AGENT)
        for x, y in [(_MAIL_ROOM + 0.05, 1.05)] * waiting + [(place + 0.35, 1.45)] * carried:
            canvas.box(x, y, ITEM, 0.3, 0.2)
        return canvas.picture()
