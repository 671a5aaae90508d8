"""The window's sliders: they change the gait as it walks, and can be saved as a config."""

from pathlib import Path
from typing import Any

from ...controllers.runtime.controller import Controller
from ...controllers.runtime.driving import drive
from ...core.errors import InputError
from ...core.files import unused_name, write_toml
from ...core.messages import log
from ...core.schema import SETTINGS_VERSION
from ...learning.walking.config import WalkRun
from ...tasks.gait.config import WalkConfig
from ..window import Inputs, Slider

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
