"""`bisam sim` for a walking robot."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from ...controllers.runtime.recording import Recorder, Recording
from ...core.seeds import Stream, generator
from ...learning.algorithms.protocol import Snapshot
from ...learning.walking.config import WalkRun
from ...learning.walking.policy import controller_of
from ...robots.model import RobotModel, load_robot
from ...tasks.gait.replaying import in_recorded_world, read_recording
from ...tasks.gait.scoring import Scorer
from ...tasks.gait.walk import SimulatedWalk
from ...viewer.video import video_file
from ...viewer.walk.film import FRAMES_PER_S, Film
from ...viewer.walk.overlay import Overlay
from ...viewer.walk.watching import FRAME_S, open_playback, watch
from ..options import Viewing
from ..output import say

_HEADLESS_S = 30
_SCORED_ROWS = 6000  # at a time, since scoring copies them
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
            stack.enter_context(closing(recorder.write_to(viewing.record, config)))
        stack.callback(recorder.flush)
        walk.tick()
        while walk.time_s < seconds - 1e-9 and (playback.running if playback else not interrupted()):
            walk.tick()
    return {"source": "learned" if spec.is_learned else spec.source} | scorer.result()


def replay(config: WalkRun, path: Path, viewing: Viewing, interrupted: Callable[[], bool]) -> dict[str, Any]:
    recording, model = read_recording(path, config), load_robot(config.robot)
    is_simulated = np.isfinite(recording["base.x"][0])
    if is_simulated:
        given, config = config, in_recorded_world(path, recording, config, model)
        _say_changes(given, config)
    times_s = recording["time"] - recording["time"][0]
    recording = recording.where(slice(np.searchsorted(times_s, viewing.seconds or math.inf)))
    if viewing.in_window or viewing.video:
        _show(recording, model, config, path.name, viewing, interrupted)
    if not is_simulated:
        return {"seconds": float(np.ptp(recording["time"]))}
    scorer = Scorer(model, config)
    for start in range(0, len(recording.rows), _SCORED_ROWS):
        scorer(recording.where(slice(start, start + _SCORED_ROWS)))
    return scorer.result()


def _say_changes(given: WalkRun, recorded: WalkRun) -> None:
    pairs = zip(given.keys_in_depth(), recorded.keys_in_depth(), strict=True)
    if changes := [f"{key}={value}" for (_, before, *_), (key, value, *_) in pairs if value != before]:
        say(f"The world is the recording's own: {', '.join(changes)}")


def _show(
    recording: Recording,
    model: RobotModel,
    config: WalkRun,
    title: str,
    viewing: Viewing,
    interrupted: Callable[[], bool],
) -> None:
    frames = np.floor((recording["time"] - recording["time"][0]) / FRAME_S + 1e-4)
    with ExitStack() as stack:
        film = _film(stack, model, config, title, viewing.video) if viewing.video else None
        playback = open_playback(config, interrupted, controls=False) if viewing.in_window else None
        if playback:
            stack.callback(playback.window.close)
        overlay = Overlay(model)
        for rows in np.split(recording.rows, np.flatnonzero(np.diff(frames)) + 1):
            block = Recording(recording.columns, rows)
            if playback:
                playback.show((title, overlay.frame(block)), FRAME_S)
            if film:
                film(block)
            if interrupted() or (playback and not playback.running):
                break


def _film(stack: ExitStack, model: RobotModel, config: WalkRun, title: str, path: Path) -> Film:
    return stack.enter_context(
        closing(Film(model, config, title, stack.enter_context(video_file(path, FRAMES_PER_S))))
    )
