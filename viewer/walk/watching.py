"""A walk in the window, with keys that drive it and sliders that change its gait."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from ...controllers.runtime.controller import Controller, ControllerSpec
from ...controllers.runtime.driving import DRIVING_KEYS, drive
from ...controllers.runtime.loop import Loop
from ...controllers.runtime.recording import Recorder
from ...core.errors import InputError
from ...core.files import unused_name, write_toml
from ...core.messages import log
from ...core.recording import Recording
from ...core.schema import SETTINGS_VERSION
from ...learning.algorithms.com_shift.trainer import CrawlTrainer
from ...learning.walking.config import WalkRun
from ...robots.interface import Robot
from ...tasks.gait.config import WalkConfig
from ..playback import PLAYBACK_KEYS, Playback
from ..window import Inputs, Slider, Window
from .overlay import Overlay

FRAME_S = 1 / 30
_TRAINING_SPEED = 4


def open_playback(
    config: WalkConfig,
    interrupted: Callable[[], bool],
    controls: bool,
    speed: float = 1,
    sliders: bool = True,
) -> Playback:
    """A window on the robot. With `controls`, it has driving keys, and `sliders` for the gait."""
    from .scene import WalkScene  # needs PyBullet

    scene = partial(WalkScene, config)
    window = Window(scene, gait_sliders(config), [SAVE_BUTTON]) if controls and sliders else Window(scene)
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


SAVE_BUTTON = "save as a config"
# Each key's range, as multiples of its value at the start.
_CRAWL_RANGES = {
    "gait.period_s": (0.5, 1.5),
    "gait.duty": (0.87, 1.04),
    "gait.height_m": (0.82, 1.08),
    "gait.clearance_m": (0.2, 2),
    "posture.max_shift_x_m": (0.1, 1.5),
    "posture.max_shift_y_m": (0.1, 1.5),
}
_TROT_RANGES = {
    "trot.period_s": (0.7, 1.8),
    "trot.duty": (0.8, 1.5),
    "trot.height_m": (0.82, 1.08),
    "trot.clearance_m": (0.2, 2),
    "trot.spread_m": (0, 1.5),
}
_GLIDE_S = 0.5


def gait_sliders(config: WalkConfig) -> dict[str, Slider]:
    """A slider for each main key of the commanded gait."""
    values = {key: value for key, value, _, _ in config.keys_in_depth()}
    return {
        key: Slider(low * values[key], high * values[key], values[key])
        for key, (low, high) in (_TROT_RANGES if config.command.gait == "trot" else _CRAWL_RANGES).items()
        if values[key] > 0
    }


class Tuner:
    def __init__(self, config: WalkRun, controller: Controller) -> None:
        self._config, self._controller = config, controller
        self._goal = controller.parameters.copy()
        self._moved: dict[str, Any] = {}
        self._checked = True

    def handle(self, inputs: Inputs) -> None:
        if inputs.sliders:
            self._moved |= {key: float(f"{value:.3g}") for key, value in inputs.sliders.items()}
            self._checked = False
        for key in inputs.keys:
            if key == SAVE_BUTTON:
                self._save()
            elif message := drive(self._controller, key):
                log.info(message)

    def glide(self, seconds: float) -> None:
        """A sudden change of height would throw the robot."""
        if not self._checked:
            self._checked = True
            self._apply()
        parameters = self._controller.parameters
        parameters += (self._goal - parameters) * min(1, seconds / _GLIDE_S)

    def _apply(self) -> None:
        controller = self._controller
        try:
            config = self._config.changed(self._moved | {"command": controller.commanded.model_dump()})
            spec = config.walk.controller_like(controller.spec)
        except InputError as error:
            log.info(f"The sliders are not applied: {error}")
            return
        self._config, self._goal, controller.spec = config, spec.parameters(), spec

    def _save(self) -> None:
        self.glide(0)
        table = self._config.replaced(command=self._controller.commanded).model_dump()
        if table["robot"].endswith(".toml"):
            table["robot"] = str(Path(table["robot"]).resolve())
        path = unused_name(Path("gait.toml"))
        write_toml(path, table, SETTINGS_VERSION)
        log.info(f"Saved the gait that is walking now as {path}; use it with: bisam train {path}")
