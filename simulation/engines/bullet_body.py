"""Loads robots into a PyBullet client, for the engine, the arms and the pictures."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.messages import silenced
from ...robots.model import GRAVITY_M_S2, RobotModel
from ..world import WorldConfig
from .staging import staged_urdf

with silenced():
    pb: Any = import_module("pybullet")


def set_up_physics(client: int, rate_hz: int, solver_iterations: int) -> None:
    """Gives a client gravity, a fixed time step and a repeatable order of contacts."""
    pb.setGravity(0, 0, -GRAVITY_M_S2, client)
    solver = {"numSolverIterations": solver_iterations, "deterministicOverlappingPairs": 1}
    pb.setPhysicsEngineParameter(fixedTimeStep=1 / rate_hz, **solver, physicsClientId=client)


def load_urdf(client: int, path: str, source: Path, **options: Any) -> tuple[int, dict[str, Any]]:
    """Loads a staged copy of the URDF `source`. Returns the body's id, and each joint's `getJointInfo` by name."""
    with silenced():
        try:
            body = pb.loadURDF(path, **options, physicsClientId=client)
        except pb.error as error:
            raise InputError(f"PyBullet cannot load {source}; check its shapes and meshes") from error
    infos = [pb.getJointInfo(body, index, client) for index in range(pb.getNumJoints(body, client))]
    return body, {info[1].decode(): info for info in infos}


def gear_joints(client: int, *joints: tuple[int, int], axis: Sequence[float], **options: float) -> None:
    """Makes two joints, each given as (body, index), move alike. `options` are those of `changeConstraint`."""
    (first, second), origin = joints, (0, 0, 0)
    gear = pb.createConstraint(*first, *second, pb.JOINT_GEAR, axis, origin, origin, physicsClientId=client)
    pb.changeConstraint(gear, gearRatio=-1, **options, physicsClientId=client)


class BulletBody:
    """A quadruped in a client, addressed by name and placed by its root link's frame."""

    def __init__(self, client: int, model: RobotModel, world: WorldConfig, with_looks: bool = False) -> None:
        self.client = client
        with staged_urdf(model, world, with_looks) as path:
            self.id, infos = load_urdf(client, path, model.urdf_path, flags=pb.URDF_USE_INERTIA_FROM_FILE)
        self.joints = [infos[name][0] for name in model.joints]
        self.links = {model.tree.root: -1} | {info[12].decode(): info[0] for info in infos.values()}
        self.inertial_frame = pb.getDynamicsInfo(self.id, -1, client)[3:5]

    def place(self, position: Array, quaternion: Array, angles_rad: Sequence[float] | Array) -> None:
        # PyBullet places the inertial frame, not the link's.
        pose = pb.multiplyTransforms(position, quaternion, *self.inertial_frame, self.client)
        pb.resetBasePositionAndOrientation(self.id, *pose, self.client)
        angles, speeds = [[angle] for angle in angles_rad], [[0]] * len(self.joints)
        pb.resetJointStatesMultiDof(self.id, self.joints, angles, speeds, physicsClientId=self.client)
