"""An emulated robot on a pseudo-terminal, in real time, for rehearsing `connect` and `bisam run`."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..controllers.runtime.recording import recording_layout
from ..core.errors import BisamError
from ..core.messages import log
from ..core.recording import Recording
from ..export.emulator import Emulator
from ..learning.policies import open_policy, resolve
from ..learning.walking.policy import deployment_of
from ..viewer.walk.overlay import Overlay
from ..viewer.walk.scene import WalkScene
from ..viewer.window import Window
from .arguments import (
    DEFAULT_BAUD,
    Interrupted,
    PathLike,
    Settings,
    changes_of,
    check_seconds,
    config_name,
    never,
    stored_name,
)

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


@dataclass(frozen=True)
class Served:
    """Where the emulated robot ended up, and what its firmware counted."""

    seconds: float
    x_m: float
    y_m: float
    z_m: float
    max_tilt_deg: float
    status: str
    accepted_frames: int
    damaged_frames: int


def serve(
    config: PathLike | None = None,
    policy: PathLike | None = None,
    *,
    calibration: PathLike | None = None,
    baud: int = DEFAULT_BAUD,
    settings: Settings = None,
    seed: int | None = None,
    seconds: float | None = None,
    window: bool = False,
    on_port: Callable[[str], None] = lambda _: None,
    interrupted: Interrupted = never,
) -> Served:
    """Emulates a real robot until it is interrupted. `on_port` is given the name of its port, for `connect`."""
    check_seconds(seconds)
    stored = open_policy(stored_name("policy", policy)) if policy else None
    checked = resolve(config_name(config), stored, changes_of(settings, seed), "serve")[1]
    deployed = deployment_of(
        checked, stored or open_policy("model"), Path(calibration) if calibration else None
    )
    with ExitStack() as stack:
        emulator = stack.enter_context(closing(Emulator(deployed, baud)))
        screen = stack.enter_context(closing(Window(partial(WalkScene, deployed.config)))) if window else None
        terminal, name = stack.enter_context(_pseudo_terminal())
        log.info(f"Serving on {name}\nIn another terminal: bisam run BUNDLE --port {name}")
        on_port(name)
        overlay, columns = Overlay(deployed.spec.model), recording_layout(deployed.spec).columns
        truth = emulator.robot.truth
        layout = emulator.robot.truth_layout
        due_s, max_tilt, status = time.perf_counter(), 0.0, "released"
        while (
            emulator.time_s < (seconds or math.inf)
            and not interrupted()
            and (screen is None or screen.is_open)
        ):
            with suppress(BlockingIOError):
                emulator.to_robot.put(os.read(terminal, 2**16), emulator.time_s)
            emulator.tick()
            with suppress(BlockingIOError):  # nobody is listening
                os.write(terminal, emulator.to_host.take(emulator.time_s))
            max_tilt = max(max_tilt, truth[layout["true.tilt"]][0])
            if status != (status := _status(emulator)):
                log.info(f"{emulator.time_s:.2f} s: {status}")
            if screen and emulator.ticks % _FRAME_TICKS == 0:
                frame = replace(overlay.frame(_truth_alone(emulator, columns)), caption=status)
                if "q" in screen.exchange(((name, frame), "")).keys:
                    break
            due_s = max(due_s, time.perf_counter() - _MAX_LATENESS_S) + emulator.period_s
            time.sleep(max(0, due_s - time.perf_counter()))
        x_m, y_m, z_m = truth[:3].tolist()
        return Served(
            emulator.time_s, x_m, y_m, z_m, math.degrees(max_tilt), status, **emulator.firmware.frame_counts
        )


def _status(emulator: Emulator) -> str:
    state = emulator.firmware.state.name.lower()
    return (
        "released"
        if not emulator.firmware.powered
        else "following the host"
        if state == "ready"
        else f"watchdog: {state}"
    )


def _truth_alone(emulator: Emulator, columns: list[str]) -> Recording:
    """The controller is at the cable's other end, so its signals are zero here."""
    robot = emulator.robot
    known = dict(zip(robot.truth_layout.columns, robot.truth, strict=True)) | {"time": emulator.time_s}
    return Recording(columns, np.array([[known.get(column, 0) for column in columns]]))
