"""`bisam sim` for a walking robot."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.tables import read_table
from ...learning.kinds import Snapshot
from ...learning.seeds import Stream, generator
from ...learning.walking.config import WalkRun
from ...learning.walking.policy import controller_of
from ...robots.model import RobotModel, load_robot
from ...tasks.gait.recording import RECORDING_VERSION, Recorder, Recording, required_columns
from ...tasks.gait.scoring import Scorer
from ...tasks.gait.walk import SimulatedWalk
from ..options import Viewing
from ..video import video_file
from .film import FRAMES_PER_S, Film
from .overlay import Overlay
from .watching import FRAME_S, open_playback, watch

_HEADLESS_S = 30
_TITLES = {"none": "no shift", "model": "shift from the URDF's masses", "learned": "learned shift"}


def simulate(
    config: WalkRun, policy: Snapshot | None, viewing: Viewing, interrupted: Callable[[], bool]
) -> dict[str, Any]:
    spec = controller_of(config, policy) if policy else config.controller_spec("model")
    scorer = Scorer(spec.model, config)
    title = "corrected by a network" if spec.network else _TITLES[spec.source]
    seconds = viewing.seconds or (math.inf if viewing.in_window else _HEADLESS_S)
    with ExitStack() as stack:
        walk = stack.enter_context(SimulatedWalk(config, spec, generator(config.seed, Stream.SIMULATION)))
        recorder = Recorder(walk, scorer, block_ticks=config.control.rate_hz)
        playback = open_playback(config, interrupted, controls=True) if viewing.in_window else None
        if playback:
            stack.callback(playback.window.close)
            watch(walk, playback, title, config)
        if viewing.video:
            recorder.sinks.append(_film(stack, spec.model, config, title, viewing.video))
        if viewing.record:
            stack.enter_context(closing(recorder.write_to(viewing.record)))
        stack.callback(recorder.flush)
        walk.tick()
        while walk.time_s < seconds - 1e-9 and (playback.running if playback else not interrupted()):
            walk.tick()
    return {"source": "learned" if spec.is_learned else spec.source} | scorer.result()


def read_recording(path: Path, config: WalkRun) -> Recording:
    recording = Recording(*read_table(path, RECORDING_VERSION))
    if "time" not in recording.columns:
        raise InputError(f"{path} has no column time, so it is not the recording of a walk")
    for column in required_columns(config.controller_spec("none")):
        if column not in recording.columns:
            raise InputError(
                f"{path} has no column {column}; if it shows another robot, give its config or --policy"
            )
    if not len(recording.rows) or not (np.diff(recording["time"]) > 0).all():
        raise InputError(f"{path} must have at least one row, and a time that rises from row to row")
    return recording


def replay(config: WalkRun, path: Path, viewing: Viewing, interrupted: Callable[[], bool]) -> dict[str, Any]:
    recording, model = read_recording(path, config), load_robot(config.robot)
    times_s = recording["time"] - recording["time"][0]
    recording = recording.where(times_s < (viewing.seconds or math.inf))
    starts = np.flatnonzero(np.diff(np.floor(times_s[: len(recording.rows)] / FRAME_S + 1e-4))) + 1
    blocks = [Recording(recording.columns, rows) for rows in np.split(recording.rows, starts)]
    with ExitStack() as stack:
        film = _film(stack, model, config, path.name, viewing.video) if viewing.video else None
        playback = open_playback(config, interrupted, controls=False) if viewing.in_window else None
        if playback:
            stack.callback(playback.window.close)
        overlay = Overlay(model)
        for block in blocks:
            if playback:
                playback.show((path.name, overlay.frame(block)), FRAME_S)
            if film:
                film(block)
            if interrupted() or (playback and not playback.running):
                break
    if not np.isfinite(recording["base.x"]).all():
        return {"seconds": float(np.ptp(recording["time"]))}
    scorer = Scorer(model, config)
    scorer(recording)
    return scorer.result()


def _film(stack: ExitStack, model: RobotModel, config: WalkRun, title: str, path: Path) -> Film:
    return stack.enter_context(
        closing(Film(model, config, title, stack.enter_context(video_file(path, FRAMES_PER_S))))
    )
