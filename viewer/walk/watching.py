"""Joining a walk to the window."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from ...controllers.runtime.controller import ControllerSpec
from ...controllers.runtime.driving import DRIVING_KEYS
from ...controllers.runtime.loop import Loop
from ...controllers.runtime.recording import Recorder
from ...core.messages import log
from ...core.recording import Recording
from ...learning.algorithms.com_shift.trainer import CrawlTrainer
from ...learning.walking.config import WalkRun
from ...robots.interface import Robot
from ...tasks.gait.config import WalkConfig
from ..playback import PLAYBACK_KEYS, Playback
from ..window import Window
from .overlay import Overlay
from .tuning import SAVE_BUTTON, Tuner, gait_sliders

FRAME_S = 1 / 30
_TRAINING_SPEED = 4


def open_playback(
    config: WalkConfig, interrupted: Callable[[], bool], controls: bool, speed: float = 1
) -> Playback:
    """A window on the robot. With `controls`, it has sliders and driving keys."""
    from .scene import WalkScene  # needs PyBullet

    scene = partial(WalkScene, config)
    window = Window(scene, gait_sliders(config), [SAVE_BUTTON]) if controls else Window(scene)
    log.info(f"Keys: {PLAYBACK_KEYS}" + (f"\n      {DRIVING_KEYS}" if controls else ""))
    return Playback(window, interrupted, speed)


def watch(loop: Loop[Robot], playback: Playback, title: str, tuned: WalkRun | None = None) -> None:
    """From now on the loop keeps time with the window. With `tuned`, keys and sliders control the robot."""
    spec = loop.controller.spec
    overlay, ticks = Overlay(spec.model), max(1, round(FRAME_S / spec.period_s))
    tuner = Tuner(tuned, loop.controller) if tuned else None
    if tuner:
        playback.on_inputs = tuner.handle

    def show(block: Recording) -> None:
        if playback.running:
            playback.show((title, overlay.frame(block)), ticks * spec.period_s)
            if tuner:
                tuner.glide(ticks * spec.period_s)

    Recorder(loop, show, block_ticks=ticks)


def watch_training(
    stack: ExitStack, config: WalkConfig, trainer: CrawlTrainer, interrupted: Callable[[], bool]
) -> None:
    """Shows the learner's own walk in a window, which `stack` closes."""
    playback = open_playback(config, interrupted, controls=False, speed=_TRAINING_SPEED)
    stack.callback(playback.window.close)
    open_loop = trainer.open_loop

    def open_watched_loop(spec: ControllerSpec) -> Loop[Robot]:
        loop = open_loop(spec)
        watch(loop, playback, "learning")
        return loop

    trainer.open_loop = open_watched_loop
