"""`bisam sim` for the elevators: the shafts, at ten times real time."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, NoReturn

import numpy as np

from ...core.errors import InputError
from ...core.seeds import Stream, generator
from ...learning.algorithms.elevator.config import ElevatorConfig
from ...learning.algorithms.elevator.dispatcher import Dispatcher
from ...learning.algorithms.protocol import Snapshot
from ...tasks.elevator.building import (
    FINISHED,
    GIVE_UP_S,
    choose,
    measures,
    new_state,
    next_event,
    next_event_s,
)
from ...tasks.elevator.heuristics import HEURISTICS, stops
from ...tasks.elevator.observation import INPUTS, observe
from ...tasks.elevator.picture import picture
from ...tasks.elevator.traffic import draw_passengers
from ...viewer.picture_window import PictureWindow
from ...viewer.playback import PLAYBACK_KEYS, Playback
from ...viewer.video import video_file
from ..fronts import Front
from ..options import Viewing
from ..output import say

_FRAME_S, _FRAMES_PER_S = 0.5, 20


def simulate(
    config: ElevatorConfig, policy: Snapshot | None, viewing: Viewing, interrupted: Callable[[], bool]
) -> dict[str, Any]:
    """One hour of traffic, or its first `--seconds`. The measures cover those who were delivered."""
    if viewing.record:
        _unsupported()
    config.require_clearable()
    people = draw_passengers(config.building, generator(config.seed, Stream.SIMULATION))
    states, scratch = new_state(config.building, people), people.copy()
    learned, name = (
        (Dispatcher(policy).fitting(config.building), "learned") if policy else (None, config.dispatcher)
    )
    inputs = np.zeros(INPUTS, np.float32)

    def run_until(time_s: float) -> bool:
        while next_event_s(states[0], people) <= time_s:
            if (car := next_event(states[0], people)) == FINISHED:
                return False
            if car >= 0:
                observe(states[0], car, inputs)
                stop = (
                    learned(inputs, car) if learned else stops(HEURISTICS.index(name), states, scratch, car)
                )
                choose(states[0], car, bool(stop))
        return True

    with ExitStack() as stack:
        add_picture = stack.enter_context(video_file(viewing.video, _FRAMES_PER_S)) if viewing.video else None
        playback = (
            Playback(stack.enter_context(closing(PictureWindow(name))), interrupted)
            if viewing.in_window
            else None
        )
        if playback:
            say(f"Keys: {PLAYBACK_KEYS}")
        for time_s in np.arange(0, min(viewing.seconds or GIVE_UP_S, GIVE_UP_S), _FRAME_S).tolist():
            if interrupted() or not run_until(time_s) or (playback and not playback.running):
                break
            if add_picture:
                add_picture(picture(states, name, time_s))
            if playback:
                playback.show(picture(states, name, time_s), 1 / _FRAMES_PER_S)
    delivered = people[np.isfinite(people["delivered_s"])]
    means = {measure: value if len(delivered) else None for measure, value in measures(delivered).items()}
    return {"dispatcher": name, "delivered": len(delivered)} | means


def _unsupported(*_: object) -> NoReturn:
    raise InputError(
        "the elevators have no --record, --replay, train --gui or export; `sim --video` and `eval --json` keep results"
    )


FRONT = Front(simulate, _unsupported, _unsupported, _unsupported)
