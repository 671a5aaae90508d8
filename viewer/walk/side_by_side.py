"""The robot without a shift and with the learned one, as `bisam demo` shows it."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from ...controllers.runtime.controller import ControllerSpec
from ...controllers.runtime.recording import Recorder
from ...core.arrays import Array
from ...core.seeds import Stream, generator
from ...tasks.gait.config import WalkConfig
from ...tasks.gait.walk import SimulatedWalk
from ..video import video_file
from .film import FRAMES_PER_S, Film
from .watching import open_playback, watch


def _walks(stack: ExitStack, config: WalkConfig, spec: ControllerSpec) -> dict[str, SimulatedWalk]:
    return {
        title: stack.enter_context(
            SimulatedWalk(config, each, generator(config.world.seed, Stream.SIMULATION))
        )
        for title, each in (("No shift", spec.with_source("none")), ("Learned shift", spec))
    }


def show_in_turn(
    config: WalkConfig, spec: ControllerSpec, seconds: float, interrupted: Callable[[], bool]
) -> None:
    """Shows each walk in the window, one after the other."""
    with ExitStack() as stack:
        playback = open_playback(config, interrupted, controls=False)
        stack.callback(playback.window.close)
        for title, walk in _walks(stack, config, spec).items():
            watch(walk, playback, title)
            while walk.time_s < seconds and playback.running:
                walk.tick()


def film_side_by_side(
    config: WalkConfig,
    spec: ControllerSpec,
    seconds: float,
    path: Path,
    interrupted: Callable[[], bool],
    size_px: tuple[int, int] = (560, 380),
) -> None:
    """Writes both walks into one video."""
    with ExitStack() as stack:
        add = stack.enter_context(video_file(path, FRAMES_PER_S))
        walks = _walks(stack, config, spec)
        pictures: list[Array] = []
        for title, walk in walks.items():
            walk.run(config.commanded_gait.period_s)  # the first cycle has shorter steps
            Recorder(
                walk,
                stack.enter_context(closing(Film(spec.model, config.world, title, pictures.append, size_px))),
                block_ticks=1,
            )
        for _ in range(max(1, round(seconds / spec.period_s))):
            for walk in walks.values():
                walk.tick()
            if pictures:
                add(np.hstack(pictures))
                pictures.clear()
            if interrupted():
                break
