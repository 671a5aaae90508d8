"""The shafts, the cars and those who wait."""

from ...core.arrays import Array
from ..drawing import AGENT, DANGER, GOAL, INK, ITEM, PALE, Canvas
from .traffic import DOWN, UP

_MOST_DRAWN = 12


def picture(states: Array, title: str, now_s: float) -> Array:
    s = states[0]
    floors, cars = int(s["floors"]), int(s["cars"])
    canvas = Canvas(cars + 6, floors + 1)
    canvas.text((cars + 6) / 2, 0.5, f"{title}   {now_s // 60:.0f}:{int(now_s % 60):02d}")
    for floor in range(floors):
        y = floors - floor
        canvas.box(0, y, "white", cars + 6)
        canvas.text(0.5, y + 0.5, str(floor + 1))
        for heading, offset in ((UP, 0.3), (DOWN, 0.7)):
            colour = DANGER if now_s - s["pressed_s"][floor, heading] > 60 else GOAL if heading == UP else INK
            for place in range(min(s["waiting"][floor, heading], _MOST_DRAWN)):
                canvas.disc(cars + 1.4 + 0.38 * place, y + offset, colour, 0.15)
    for car in range(cars):
        rising, standing = s["heading"][car] == UP, s["standing"][car]
        to_go = 0 if standing else min((s["due_s"][car] - now_s) / s["floor_s"], 1)
        y = min(floors - s["floor"][car] + (to_go if rising else -to_go), floors)
        canvas.line([(car + 1.5, 1), (car + 1.5, floors + 1)], PALE)
        canvas.box(car + 1.1, y + 0.05, AGENT if standing else ITEM, 0.8, 0.9)
        canvas.text(car + 1.5, y + 0.5, f"{s['load'][car]}{'^' if rising else 'v'}", "white", 0.36)
    return canvas.picture()
