"""The PyBullet engine. It never opens a window: viewers draw from its state in a process of their own."""

import struct
from collections.abc import Sequence
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...robots.model import RobotModel
from ..terrain import Ground
from ..world import WorldConfig
from .bullet_body import BulletBody, gear_joints, pb, set_up_physics

_LEAST_INERTIA_KG_M2 = 1e-9
_UNLIMITED = 1e9


class BulletEngine:
    def __init__(self, model: RobotModel, world: WorldConfig, ground: Ground) -> None:
        self._client = client = pb.connect(pb.DIRECT)
        set_up_physics(client, world.physics.rate_hz, world.physics.solver_iterations)
        for part in _build_ground(client, ground):
            pb.changeDynamics(part, -1, lateralFriction=world.terrain.friction, physicsClientId=client)

        self._body = body = BulletBody(client, model, world)
        self.inertial_frame = body.inertial_frame
        self._force_offsets = {body.links[foot]: 3 * leg for leg, foot in enumerate(model.feet)}
        for foot in self._force_offsets:
            pb.changeDynamics(
                body.id,
                foot,
                lateralFriction=1,  # coefficients multiply, so the ground's is the whole
                contactStiffness=model.file.feet.stiffness_n_per_m,
                contactDamping=model.file.feet.damping_n_s_per_m,
                physicsClientId=client,
            )

        self._rotors = _gear_rotors(client, body)
        self._apply = partial(
            pb.setJointMotorControlArray,
            self._rotors,
            range(len(body.joints)),
            pb.TORQUE_CONTROL,
            physicsClientId=client,
        )
        self.joint_motion = np.zeros((2, len(body.joints)))
        self._pack = struct.Struct(f"{self.joint_motion.size}d").pack_into  # faster than NumPy's conversion

    def place(self, position: Array, quaternion: Array, angles_rad: Array) -> None:
        self._body.place(position, quaternion, angles_rad)
        for rotor in range(len(angles_rad)):
            pb.resetJointState(self._rotors, rotor, 0, 0, self._client)
        self.joint_motion[0], self.joint_motion[1] = angles_rad, 0

    def set_joint_inertia(self, inertia_kg_m2: Array) -> None:
        for rotor, inertia in enumerate(np.maximum(inertia_kg_m2, _LEAST_INERTIA_KG_M2)):
            pb.changeDynamics(
                self._rotors, rotor, localInertiaDiagonal=[inertia] * 3, physicsClientId=self._client
            )

    def step(self, joint_torques_nm: Array) -> None:
        self._apply(forces=joint_torques_nm.tolist())
        pb.stepSimulation(self._client)
        angles, speeds, _, _ = zip(
            *pb.getJointStates(self._body.id, self._body.joints, self._client), strict=True
        )
        self._pack(self.joint_motion.data, 0, *angles, *speeds)

    def push(self, force_n: Array, torque_nm: Sequence[float] | Array = (0, 0, 0)) -> None:
        centre = pb.getBasePositionAndOrientation(self._body.id, self._client)[0]
        pb.applyExternalForce(self._body.id, -1, force_n, centre, pb.WORLD_FRAME, self._client)
        pb.applyExternalTorque(self._body.id, -1, torque_nm, pb.WORLD_FRAME, self._client)

    def measure(self) -> tuple[float, ...]:
        robot, client = self._body.id, self._client
        position, quaternion = pb.getBasePositionAndOrientation(robot, client)
        forces, body_contact = [0.0] * 12, 0.0
        # Unfiltered: a filter can swap the two bodies and flip the normal without flipping friction.
        for contact in pb.getContactPoints(physicsClientId=client):
            _, first, _, link_a, link_b, _, _, normal, _, push, drag_1, along_1, drag_2, along_2 = contact
            if push <= 0:
                continue
            if first != robot:
                link_a, push, drag_1, drag_2 = link_b, -push, -drag_1, -drag_2
            offset = self._force_offsets.get(link_a)
            if offset is None:
                body_contact = 1.0
                continue
            forces[offset] += push * normal[0] + drag_1 * along_1[0] + drag_2 * along_2[0]
            forces[offset + 1] += push * normal[1] + drag_1 * along_1[1] + drag_2 * along_2[1]
            forces[offset + 2] += push * normal[2] + drag_1 * along_1[2] + drag_2 * along_2[2]
        return (*position, *quaternion, *forces, body_contact)

    def close(self) -> None:
        pb.disconnect(self._client)


def _gear_rotors(client: int, body: BulletBody) -> int:
    """PyBullet has no armature. So each joint is geared to a rotor on a body of its own, which touches nothing."""
    count = len(body.joints)
    origins, unturned = [(0, 0, 0)] * count, [(0, 0, 0, 1)] * count
    rotors = pb.createMultiBody(
        linkMasses=[1] * count,
        linkCollisionShapeIndices=[-1] * count,
        linkVisualShapeIndices=[-1] * count,
        linkPositions=origins,
        linkOrientations=unturned,
        linkInertialFramePositions=origins,
        linkInertialFrameOrientations=unturned,
        linkParentIndices=[0] * count,
        linkJointTypes=[pb.JOINT_REVOLUTE] * count,
        linkJointAxis=[(0, 0, 1)] * count,
        physicsClientId=client,
    )
    for rotor, joint in enumerate(body.joints):
        gear_joints(client, (body.id, joint), (rotors, rotor), axis=(0, 0, 1), maxForce=_UNLIMITED)
    # By default, motors brake every joint, drag slows every link, and speeds are clipped before the gears have acted.
    for each, joints in ((body.id, body.joints), (rotors, range(count))):
        pb.setJointMotorControlArray(
            each, joints, pb.VELOCITY_CONTROL, forces=[0] * count, physicsClientId=client
        )
        pb.changeDynamics(
            each, -1, linearDamping=0, angularDamping=0, maxJointVelocity=_UNLIMITED, physicsClientId=client
        )
    return rotors


def _build_ground(client: int, ground: Ground) -> list[int]:
    shape = partial(pb.createCollisionShape, physicsClientId=client)
    parts = [(shape(pb.GEOM_PLANE, planeNormal=ground.normal), (0, 0, ground.floor_m))]
    parts += [(shape(pb.GEOM_BOX, halfExtents=half), centre) for centre, half in ground.blocks]
    if (heights := ground.heights) is not None:
        field = shape(
            pb.GEOM_HEIGHTFIELD,
            meshScale=(ground.grid_m, ground.grid_m, 1),
            heightfieldData=heights.ravel().tolist(),
            numHeightfieldRows=len(heights),
            numHeightfieldColumns=len(heights),
        )
        parts.append((field, (0, 0, (heights.min() + heights.max()) / 2)))  # PyBullet centres it
    return [
        pb.createMultiBody(0, part, basePosition=centre, physicsClientId=client) for part, centre in parts
    ]


open_engine = BulletEngine
