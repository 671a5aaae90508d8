"""A simulated walk or a recorded one, in a window, in a video, or only scored."""

import math
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from ...controllers.runtime.recording import Recorder
from ...core.messages import log
from ...core.recording import Recording
from ...core.seeds import Stream, generator
from ...learning.walking.config import WalkRun
from ...learning.walking.policy import WalkingPolicy
from ...robots.model import RobotModel, load_robot
from ...simulation.recorded_world import world_numbers
from ...simulation.world import WorldConfig
from ...tasks.gait.config import WalkConfig
from ...tasks.gait.replaying import read_recording, recorded_world
from ...tasks.gait.scoring import Scorer
from ...tasks.gait.walk import SimulatedWalk
from ..video import video_file
from ..viewing import Simulation, Viewing
from .film import FRAMES_PER_S, Film
from .overlay import Overlay
from .watching import FRAME_S, open_playback, watch

_HEADLESS_S = 30
_SCORED_ROWS = 6000  # at a time, since scoring copies them
_TITLES = {"none": "no shift", "model": "shift from the URDF's masses", "learned": "learned shift"}


def simulate(run: WalkRun, policy: WalkingPolicy, viewing: Viewing) -> Simulation:
    """Walks at the config's command. In a window, keys and sliders change that."""
    config, world = run.walk, run.world
    spec, blocks = policy.controller(config), []
    scorer = Scorer(spec.model, world)
    title = (
        "corrected by a network"
        if spec.history
        else "learned run"
        if spec.joint_policy
        else _TITLES[spec.source]
    )
    seconds = viewing.seconds or (math.inf if viewing.in_window else _HEADLESS_S)
    with ExitStack() as stack:
        walk = stack.enter_context(SimulatedWalk(config, spec, generator(world.seed, Stream.SIMULATION)))
        recorder = Recorder(walk, scorer, block_ticks=spec.config.control.rate_hz)
        playback = (
            open_playback(config, viewing.interrupted, controls=True, sliders=not spec.joint_policy)
            if viewing.in_window
            else None
        )
        if playback:
            stack.callback(playback.window.close)
            watch(walk, playback, title, run)
        if viewing.keep_recording:
            recorder.sinks.append(blocks.append)
        if viewing.video:
            recorder.sinks.append(_film(stack, spec.model, config, title, viewing.video))
        if viewing.record:
            stack.enter_context(closing(recorder.write_to(viewing.record, world_numbers(world))))
        stack.callback(recorder.flush)
        walk.tick()
        while walk.time_s < seconds - 1e-9 and (playback.running if playback else not viewing.interrupted()):
            walk.tick()
    measures = {"source": "learned" if spec.is_learned else spec.source} | scorer.result()
    return Simulation(measures, Recording.joined(blocks)) if blocks else Simulation(measures)


def replay(config: WalkConfig, path: Path, viewing: Viewing) -> Simulation:
    """Shows a recording, and scores it if it was simulated."""
    recording, model = read_recording(path, config), load_robot(config.robot)
    is_simulated = np.isfinite(recording["base.x"][0])
    if is_simulated:
        world = recorded_world(path, recording, config.world, model)
        _say_changes(config.world, world)
        config = config.model_copy(update={"world": world})
    times_s = recording["time"] - recording["time"][0]
    recording = recording.where(slice(np.searchsorted(times_s, viewing.seconds or math.inf)))
    if viewing.in_window or viewing.video:
        _show(recording, model, config, path.name, viewing)
    if not is_simulated:
        return Simulation({"seconds": float(np.ptp(recording["time"]))}, recording)
    scorer = Scorer(model, config.world)
    for start in range(0, len(recording.rows), _SCORED_ROWS):
        scorer(recording.where(slice(start, start + _SCORED_ROWS)))
    return Simulation(scorer.result(), recording)


def _say_changes(given: WorldConfig, recorded: WorldConfig) -> None:
    pairs = zip(given.keys_in_depth(), recorded.keys_in_depth(), strict=True)
    if changes := [f"{key}={value}" for (_, before, *_), (key, value, *_) in pairs if value != before]:
        log.info(f"The world is the recording's own: {', '.join(changes)}")


def _show(
    recording: Recording,
    model: RobotModel,
    config: WalkConfig,
    title: str,
    viewing: Viewing,
) -> None:
    frames = np.floor((recording["time"] - recording["time"][0]) / FRAME_S + 1e-4)
    with ExitStack() as stack:
        film = _film(stack, model, config, title, viewing.video) if viewing.video else None
        playback = open_playback(config, viewing.interrupted, controls=False) if viewing.in_window else None
        if playback:
            stack.callback(playback.window.close)
        overlay = Overlay(model)
        for rows in np.split(recording.rows, np.flatnonzero(np.diff(frames)) + 1):
            block = Recording(recording.columns, rows)
            if playback:
                playback.show((title, overlay.frame(block)), FRAME_S)
            if film:
                film(block)
            if viewing.interrupted() or (playback and not playback.running):
                break


def _film(stack: ExitStack, model: RobotModel, config: WalkConfig, title: str, path: Path) -> Film:
    return stack.enter_context(
        closing(Film(model, config.world, title, stack.enter_context(video_file(path, FRAMES_PER_S))))
    )
