"""`bisam sim --serve`: a stand-in robot on a pseudo-terminal, in real time."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...controllers.runtime.recording import Recording, recording_layout
from ...core.errors import BisamError
from ...export.bundle import Deployment
from ...export.emulator import StandIn
from ...viewer.walk.overlay import Overlay
from ...viewer.walk.scene import WalkScene
from ...viewer.window import Window
from ..options import Viewing
from ..output import say

_FRAME_TICKS = 4
_MAX_LATENESS_S = 0.02


@contextmanager
def _pseudo_terminal() -> Iterator[tuple[int, str]]:
    if sys.platform == "win32":
        raise BisamError("--serve needs a pseudo-terminal, which Windows lacks; use WSL")
    import tty

    ours, theirs = os.openpty()  # theirs stays open here too, so that hosts can come and go
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    try:
        yield ours, os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


def serve_robot(
    deployed: Deployment, baud: int, viewing: Viewing, interrupted: Callable[[], bool]
) -> dict[str, Any]:
    with ExitStack() as stack:
        stand_in = stack.enter_context(closing(StandIn(deployed, baud)))
        window = (
            stack.enter_context(closing(Window(partial(WalkScene, deployed.config))))
            if viewing.in_window
            else None
        )
        terminal, name = stack.enter_context(_pseudo_terminal())
        say(f"Serving on {name}\nIn another terminal: bisam run BUNDLE --port {name}")
        overlay, columns = Overlay(deployed.spec.model), recording_layout(deployed.spec).columns
        truth = stand_in.robot.truth
        layout = stand_in.robot.truth_layout
        due_s, max_tilt, status = time.perf_counter(), 0.0, "released"
        while (
            stand_in.time_s < (viewing.seconds or math.inf)
            and not interrupted()
            and (window is None or window.is_open)
        ):
            with suppress(BlockingIOError):
                stand_in.to_robot.put(os.read(terminal, 2**16), stand_in.time_s)
            stand_in.tick()
            with suppress(BlockingIOError):  # nobody is listening
                os.write(terminal, stand_in.to_host.take(stand_in.time_s))
            max_tilt = max(max_tilt, truth[layout["true.tilt"]][0])
            if status != (status := _status(stand_in)):
                say(f"{stand_in.time_s:.2f} s: {status}")
            if window and stand_in.ticks % _FRAME_TICKS == 0:
                frame = replace(overlay.frame(_truth_alone(stand_in, columns)), caption=status)
                if "q" in window.exchange(((name, frame), "")).keys:
                    break
            due_s = max(due_s, time.perf_counter() - _MAX_LATENESS_S) + stand_in.period_s
            time.sleep(max(0, due_s - time.perf_counter()))
        pose = dict(zip(("x_m", "y_m", "z_m"), truth[:3].tolist(), strict=True))
        result = {
            "seconds": stand_in.time_s,
            **pose,
            "max_tilt_deg": math.degrees(max_tilt),
            "status": status,
        }
        return result | stand_in.firmware.frame_counts


def _status(stand_in: StandIn) -> str:
    state = stand_in.firmware.state.name.lower()
    return (
        "released"
        if not stand_in.firmware.powered
        else "following the host"
        if state == "ready"
        else f"watchdog: {state}"
    )


def _truth_alone(stand_in: StandIn, columns: list[str]) -> Recording:
    """The controller is at the cable's other end, so its signals are zero here."""
    robot = stand_in.robot
    known = dict(zip(robot.truth_layout.columns, robot.truth, strict=True)) | {"time": stand_in.time_s}
    return Recording(columns, np.array([[known.get(column, 0) for column in columns]]))
