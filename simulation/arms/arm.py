"""An arm in a PyBullet client, with servos that obey the URDF's limits. Its base is the world's origin."""

import numpy as np

from ...core.arrays import Array
from ...robots.arms.model import ArmModel, fit_gripper
from ...robots.urdf.document import as_file
from ..engines.bullet_body import gear_joints, load_urdf, pb

_SERVO_GAIN = 0.3  # the share of the error that one physics step removes
_FINGER_FRICTION = {"lateralFriction": 1.5, "spinningFriction": 0.001}
_FINGER_LINK_N = 50


class Arm:
    def __init__(self, client: int, model: ArmModel) -> None:
        self._client, file, robot = client, model.file, model.urdf()
        fingers, tool = file.fingers, file.tool_link
        if not fingers:
            fingers, tool = fit_gripper(robot, file.tool_link, file.flange_m)
        # Without the file's inertias: the Panda's are placeholders, and PyBullet derives better ones from the shapes.
        with as_file(robot) as path:
            self.id, infos = load_urdf(client, path, model.urdf_path, useFixedBase=True)
        driven = [infos[name] for name in file.joints + fingers]
        self._joints = [info[0] for info in driven]
        self._tool = next(info[0] for info in infos.values() if info[12].decode() == tool)
        self.lower, self.upper, forces, self.speeds = np.array([info[8:12] for info in driven]).T
        self.rest = np.array([*file.rest_pose, 0, 0])  # every joint vector ends with the two fingers
        self._forces, self._gains = forces.tolist(), [_SERVO_GAIN] * len(driven)
        self._down = pb.getQuaternionFromEuler(file.down_rpy)
        # PyBullet's solver lists the movable joints by index, fingers included.
        self._order = np.argsort(self._joints)
        ranges = {
            "lowerLimits": self.lower,
            "upperLimits": self.upper,
            "jointRanges": self.upper - self.lower,
            "restPoses": self.rest,
        }
        self._null_space = {name: values[self._order].tolist() for name, values in ranges.items()}

        pb.changeDynamics(self.id, -1, linearDamping=0, angularDamping=0, physicsClientId=client)
        for joint, speed in zip(self._joints, self.speeds, strict=True):
            pb.setJointMotorControl2(
                self.id, joint, pb.POSITION_CONTROL, maxVelocity=speed, physicsClientId=client
            )
        left, right = ((self.id, joint) for joint in self._joints[-2:])
        for finger in (left, right):
            pb.changeDynamics(*finger, **_FINGER_FRICTION, physicsClientId=client)
        # One motor drives both fingers of a real gripper. PyBullet ignores <mimic>, so they are geared here.
        gear_joints(client, left, right, axis=(1, 0, 0), erp=0.1, maxForce=_FINGER_LINK_N)

    def place(self, positions: Array) -> None:
        values, still = [[value] for value in positions], [[0]] * len(positions)
        pb.resetJointStatesMultiDof(self.id, self._joints, values, still, physicsClientId=self._client)

    def drive(self, targets: Array) -> None:
        targets = np.minimum(np.maximum(targets, self.lower), self.upper)
        pb.setJointMotorControlArray(
            self.id,
            self._joints,
            pb.POSITION_CONTROL,
            targets.tolist(),
            forces=self._forces,
            positionGains=self._gains,
            physicsClientId=self._client,
        )

    def joint_state(self) -> Array:
        """A row of positions and a row of speeds."""
        return np.array([state[:2] for state in pb.getJointStates(self.id, self._joints, self._client)]).T

    def tool_state(self) -> Array:
        """A row for the position of the point between the fingers, and one for its velocity."""
        state = pb.getLinkState(self.id, self._tool, 1, 1, self._client)
        return np.array([state[4], state[6]])

    def solve(self, position: Array, pointing_down: bool, iterations: int = 10) -> Array:
        """Joint positions near the present ones that put the tool there. PyBullet's may break the limits."""
        orientation = {"targetOrientation": self._down} if pointing_down else {}
        solution = np.empty(len(self._joints))
        solution[self._order] = pb.calculateInverseKinematics(
            self.id,
            self._tool,
            position.tolist(),
            maxNumIterations=iterations,
            residualThreshold=1e-4,
            physicsClientId=self._client,
            **self._null_space,
            **orientation,
        )
        return np.minimum(np.maximum(solution, self.lower), self.upper)
