"""A robot loaded into a PyBullet client, addressed by name and by its root link's frame."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.messages import silenced
from ...robots.model import RobotModel
from ..world import WorldConfig
from .staging import staged_urdf

with silenced():
    pb: Any = import_module("pybullet")


class Body:
    def __init__(self, client: int, model: RobotModel, world: WorldConfig, with_looks: bool = False) -> None:
        self.client = client
        with staged_urdf(model, world, with_looks) as path, silenced():
            try:
                self.id = pb.loadURDF(path, flags=pb.URDF_USE_INERTIA_FROM_FILE, physicsClientId=client)
            except pb.error as error:
                raise InputError(
                    f"PyBullet cannot load {model.urdf_path}; check its shapes and meshes"
                ) from error
        joints = [
            pb.getJointInfo(self.id, index, client) for index in range(pb.getNumJoints(self.id, client))
        ]
        joint_index = {info[1].decode(): info[0] for info in joints}
        self.joints = [joint_index[name] for name in model.joints]
        self.links = {model.tree.root: -1} | {info[12].decode(): info[0] for info in joints}
        self.inertial_frame = pb.getDynamicsInfo(self.id, -1, client)[3:5]

    def place(self, position: Array, quaternion: Array, angles_rad: Sequence[float] | Array) -> None:
        # PyBullet places the inertial frame, not the link's.
        pose = pb.multiplyTransforms(position, quaternion, *self.inertial_frame, self.client)
        pb.resetBasePositionAndOrientation(self.id, *pose, self.client)
        angles, speeds = [[angle] for angle in angles_rad], [[0]] * len(self.joints)
        pb.resetJointStatesMultiDof(self.id, self.joints, angles, speeds, physicsClientId=self.client)
