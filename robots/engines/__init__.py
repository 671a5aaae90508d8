"""Physics engines. Each moves rigid bodies and nothing else; servo delay and sensors are shared."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol

from ...core.arrays import Array
from ..ground import Ground
from ..layout import XYZ, Field, Layout
from ..model import RobotModel
from ..robot_file import LEGS
from ..world import ENGINES, WorldConfig


def engine_layout(joints: Sequence[str]) -> Layout:
    return Layout(
        [
            Field("position", "m", "of the root link's inertial frame, in the world", (XYZ,)),
            Field("quaternion", "", "of the root link's inertial frame", (("x", "y", "z", "w"),)),
            Field("q", "rad", "joint angles", (joints,)),
            Field("torque", "Nm", "servo torques", (joints,)),
            Field("foot_force", "N", "of the ground on each foot, in the world frame", (LEGS, XYZ)),
            Field("body_contact", "", "1 while any link but a foot presses on the ground"),
        ]
    )


class Engine(Protocol):
    # The pose (position, quaternion) of the frame that `measure` reports, in the root link's frame.
    inertial_frame: tuple[Sequence[float], Sequence[float]]

    def place(self, position: Array, quaternion: Array, angles_rad: Array) -> None:
        """Put the root link's frame and the joints there, at rest."""
        ...

    def drive(self, targets_rad: list[float] | None) -> None:
        """Servo towards the targets within the torque and speed limits, or release if None."""
        ...

    def push(self, force_n: Array) -> None:
        """Act on the root link's centre of mass during the next step. The force is in the world frame."""
        ...

    def step(self) -> None: ...

    def measure(self) -> Sequence[float]:
        """The true state, in `engine_layout` order."""
        ...

    def close(self) -> None: ...


def open_engine(model: RobotModel, world: WorldConfig, ground: Ground) -> Engine:
    return import_module(f".{ENGINES[world.physics.engine]}", __name__).open_engine(model, world, ground)
