"""The PyBullet engine. It never opens a window: viewers draw from its state in a process of their own."""

import math
from functools import partial

from ...core.arrays import Array
from ..ground import Ground
from ..model import GRAVITY_M_S2, RobotModel
from ..world import WorldConfig
from .bullet_body import Body, pb


class BulletEngine:
    def __init__(self, model: RobotModel, world: WorldConfig, ground: Ground) -> None:
        self._client = client = pb.connect(pb.DIRECT)
        step_s = 1 / world.physics.rate_hz
        pb.setGravity(0, 0, -GRAVITY_M_S2, client)
        pb.setPhysicsEngineParameter(
            fixedTimeStep=step_s,
            numSolverIterations=world.physics.solver_iterations,
            deterministicOverlappingPairs=1,
            physicsClientId=client,
        )
        for part in _build_ground(client, ground):
            pb.changeDynamics(part, -1, lateralFriction=world.terrain.friction, physicsClientId=client)

        self._body = body = Body(client, model, world)
        self.inertial_frame = body.inertial_frame
        self._force_offsets = {body.links[foot]: 3 * leg for leg, foot in enumerate(model.feet)}
        pb.changeDynamics(body.id, -1, linearDamping=0, angularDamping=0, physicsClientId=client)
        for foot in self._force_offsets:
            pb.changeDynamics(
                body.id,
                foot,
                lateralFriction=1,  # coefficients multiply, so the ground's is the whole
                frictionAnchor=1,  # without it, standing feet creep until the legs strain against each other
                contactStiffness=model.file.feet.stiffness_n_per_m,
                contactDamping=model.file.feet.damping_n_s_per_m,
                physicsClientId=client,
            )

        # PyBullet ignores the URDF's limits. A speed limit can only be set joint by joint, but then persists.
        for joint, speed in zip(body.joints, model.limits.speed_rad_s, strict=True):
            pb.setJointMotorControl2(
                body.id, joint, pb.POSITION_CONTROL, maxVelocity=speed, physicsClientId=client
            )
        self._torques = (world.servos.strength * model.limits.torque_nm).tolist()
        # Its gain is the share of the error that one step removes.
        self._gains = [-math.expm1(-step_s / model.file.servos.response_time_s)] * len(body.joints)
        self._friction = [model.file.servos.released_friction_nm] * len(body.joints)
        self._motors = partial(pb.setJointMotorControlArray, body.id, body.joints, physicsClientId=client)
        self.step = partial(pb.stepSimulation, client)

    def place(self, position: Array, quaternion: Array, angles_rad: Array) -> None:
        self._body.place(position, quaternion, angles_rad)

    def drive(self, targets_rad: list[float] | None) -> None:
        if targets_rad is None:
            self._motors(pb.VELOCITY_CONTROL, forces=self._friction)
        else:
            self._motors(pb.POSITION_CONTROL, targets_rad, forces=self._torques, positionGains=self._gains)

    def push(self, force_n: Array) -> None:
        centre = pb.getBasePositionAndOrientation(self._body.id, self._client)[0]
        pb.applyExternalForce(self._body.id, -1, force_n, centre, pb.WORLD_FRAME, self._client)

    def measure(self) -> tuple[float, ...]:
        robot, client = self._body.id, self._client
        position, quaternion = pb.getBasePositionAndOrientation(robot, client)
        angles, _, _, torques = zip(*pb.getJointStates(robot, self._body.joints, client), strict=True)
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
        return (*position, *quaternion, *angles, *torques, *forces, body_contact)

    def close(self) -> None:
        pb.disconnect(self._client)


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
