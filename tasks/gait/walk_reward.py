"""The reward of `bisam/Walk-v0`: named terms, each a function of one step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.schema import Table, setting
from ...core.user_code import blaming, own_functions


@dataclass(frozen=True)
class Step:
    """What a term may read. Velocities are (forwards, left, turning left) in the robot's heading.

    A user's term sees one robot. For those here, each value has a further, last axis of robots.
    """

    command: Array  # after its ramps, and averaged like the velocity
    velocity: Array  # true, averaged over about a cycle of the gait
    tipping_rate: Array  # true roll and pitch rates
    tilt_rad: Any
    action: Array
    last_action: Array
    torque_share: Array  # of each joint's limit
    slip_m_s: Array  # of each foot while it carries weight
    fell: Any
    height_m: float  # that the robot stands at, as a scale
    signal: Callable[[str], Array]  # any of the controller's signals, by name
    truth: Callable[[str], Array]  # any of the simulator's, such as "base" or "true.force"

    def one_by_one(self) -> Iterator["Step"]:
        *arrays, height_m, signal, truth = vars(self).values()
        for robot, own in enumerate(
            zip(*(each.T if each.ndim > 1 else each.tolist() for each in arrays), strict=True)
        ):
            values: Any = (*own, height_m, partial(_column, signal, robot), partial(_column, truth, robot))
            yield Step(*values)


def _column(read: Callable[[str], Array], robot: int, name: str) -> Array:
    return read(name)[:, robot]


def _squares(values: Array) -> Array:
    return (values * values).sum(axis=0)


Term = Callable[[Step], Any]  # gives a number for each robot
TERMS: dict[str, Term] = {
    "speed": lambda step: np.exp(
        -np.hypot(*(step.velocity - step.command)[:2]) / (0.22 * step.height_m**0.5)
    ),
    "turn": lambda step: np.exp(-abs(step.velocity[2] - step.command[2]) / 0.2),
    "upright": lambda step: 1.0 - step.fell,
    "fall": lambda step: -1.0 * step.fell,
    "tilt": lambda step: -_squares(step.signal("attitude") - step.signal("planned_attitude")),
    "tipping": lambda step: -_squares(step.tipping_rate),
    "effort": lambda step: -_squares(step.action),
    "jitter": lambda step: -_squares(step.action - step.last_action),
    "torque": lambda step: -_squares(step.torque_share),
    "slip": lambda step: -step.slip_m_s.sum(axis=0),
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
        for name in self.custom:
            if name in type(self).model_fields or not name.isidentifier():
                raise InputError(
                    f"reward.custom.{name}: must be a function's name, and none of {', '.join(terms)}"
                )
        own = own_functions("reward", self.file, self.custom)
        return terms | {name: blaming(self.file, check(name, term)) for name, term in own.items()}


class WalkReward(CustomTerms):
    speed: float = setting(2.0, "", "weight of following the commanded speed, from 0 to 1", 0, 1000)
    turn: float = setting(1.0, "", "weight of following the commanded turning rate, from 0 to 1", 0, 1000)
    upright: float = setting(0.5, "", "weight of one for each step that it stays up", 0, 1000)
    fall: float = setting(250.0, "", "weight of minus one for a fall or a safety stop", 0, 1e6)
    tilt: float = setting(
        20.0, "", "weight of minus the squared deviation from the planned attitude", 0, 1000
    )
    tipping: float = setting(0.01, "", "weight of minus the squared roll and pitch rates", 0, 1000)
    effort: float = setting(0.2, "", "weight of minus the squared action", 0, 1000)
    jitter: float = setting(0.01, "", "weight of minus the squared change of the action", 0, 1000)
    torque: float = setting(
        0.015, "", "weight of minus the squared torques, as shares of their limits", 0, 1000
    )
    slip: float = setting(0.05, "", "weight of minus the speed of loaded feet", 0, 1000)

    def load_terms(self) -> dict[str, Term]:
        return self.with_custom(TERMS, _robot_by_robot)


def _robot_by_robot(name: str, term: Term) -> Term:
    def each(steps: Step) -> Array:
        values = np.array([float(term(step)) for step in steps.one_by_one()])
        if not np.isfinite(values).all():
            raise ValueError(f"{name} returned {values[~np.isfinite(values)][0]}")
        return values

    return each
