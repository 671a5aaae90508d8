"""The reward of `bisam/Walk-v0`: named terms, each a function of one step."""

import math
import runpy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.schema import Table, setting


@dataclass(frozen=True)
class Step:
    """What a term may read. Velocities are (forwards, left, turning left) in the robot's heading."""

    command: Array  # after its ramps, and averaged like the velocity
    velocity: Array  # true, averaged over about a cycle of the gait
    tipping_rate: Array  # true roll and pitch rates
    tilt_rad: float
    action: Array
    last_action: Array
    torque_share: Array  # of each joint's limit
    slip_m_s: Array  # of each foot while it carries weight
    fell: bool
    height_m: float  # that the robot stands at, as a scale
    signal: Callable[[str], Array]  # any of the controller's signals, by name
    truth: Callable[[str], Array]  # any of the simulator's, such as "base" or "true.force"


def _tracking(error: float, width: float) -> float:
    return math.exp(-error / width)


Term = Callable[[Step], Any]  # gives a number
TERMS: dict[str, Term] = {
    "speed": lambda step: _tracking(
        math.hypot(*(step.velocity - step.command)[:2]), 0.22 * step.height_m**0.5
    ),
    "turn": lambda step: _tracking(abs(step.velocity[2] - step.command[2]), 0.2),
    "upright": lambda step: float(not step.fell),
    "fall": lambda step: -float(step.fell),
    "tilt": lambda step: -((step.signal("attitude") - step.signal("planned_attitude")) ** 2).sum(),
    "tipping": lambda step: -(step.tipping_rate @ step.tipping_rate),
    "effort": lambda step: -(step.action @ step.action),
    "jitter": lambda step: -((step.action - step.last_action) ** 2).sum(),
    "torque": lambda step: -(step.torque_share @ step.torque_share),
    "slip": lambda step: -step.slip_m_s.sum(),
}


class CustomTerms(Table):
    """The weights of a reward's terms, to which a user's file may add."""

    file: str = setting("", "", "a Python file of your own terms, each a function of a step")
    custom: dict[str, float] = setting({}, "", "the weight of each function in that file to use, by its name")

    @property
    def weights(self) -> dict[str, float]:
        return self.model_dump(exclude={"file", "custom"}) | self.custom

    def with_custom(
        self, terms: dict[str, Any], check: Callable[[str, Any], Any] = lambda _, term: term
    ) -> dict[str, Any]:
        """`terms` and the user's own. This runs their file, so only the environment calls it."""
        if bool(self.file) != bool(self.custom):
            raise InputError(
                "reward.file and reward.custom go together: the file's functions, and a weight for each"
            )
        if not self.file:
            return terms
        if not Path(self.file).is_file():
            raise InputError(f"reward.file = {self.file}: there is no such file")
        defined = _blaming(self.file, runpy.run_path)(self.file)
        for name in self.custom:
            if name in type(self).model_fields or not name.isidentifier():
                raise InputError(
                    f"reward.custom.{name}: must be a function's name, and none of {', '.join(terms)}"
                )
            if not callable(defined.get(name)):
                raise InputError(f"reward.custom.{name}: {self.file} defines no function {name}(step)")
        return terms | {name: _blaming(self.file, check(name, defined[name])) for name in self.custom}


class WalkReward(CustomTerms):
    speed: float = setting(2.0, "", "weight of following the commanded speed, from 0 to 1", 0, 1000)
    turn: float = setting(1.0, "", "weight of following the commanded turning rate, from 0 to 1", 0, 1000)
    upright: float = setting(0.5, "", "weight of one for each step that it stays up", 0, 1000)
    fall: float = setting(100.0, "", "weight of minus one for a fall or a safety stop", 0, 1e6)
    tilt: float = setting(
        20.0, "", "weight of minus the squared deviation from the planned attitude", 0, 1000
    )
    tipping: float = setting(0.01, "", "weight of minus the squared roll and pitch rates", 0, 1000)
    effort: float = setting(0.01, "", "weight of minus the squared action", 0, 1000)
    jitter: float = setting(0.01, "", "weight of minus the squared change of the action", 0, 1000)
    torque: float = setting(
        0.015, "", "weight of minus the squared torques, as shares of their limits", 0, 1000
    )
    slip: float = setting(0.05, "", "weight of minus the speed of loaded feet", 0, 1000)

    def load_terms(self) -> dict[str, Term]:
        return self.with_custom(TERMS, _finite)


def _finite(name: str, term: Term) -> Term:
    def checked(step: Step) -> float:
        if not math.isfinite(value := float(term(step))):
            raise ValueError(f"{name} returned {value}")
        return value

    return checked


def _blaming(file: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def call(argument: Any) -> Any:
        try:
            return function(argument)
        except Exception as error:
            lines = [
                f", line {frame.lineno}"
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == file
            ]
            raise InputError(f"{file}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error

    return call
