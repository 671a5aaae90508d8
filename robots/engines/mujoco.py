"""The MuJoCo engine: a second opinion, with other contact and servo models than PyBullet's."""

from importlib import import_module
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError, MissingExtraError
from ..ground import Ground
from ..model import GRAVITY_M_S2, RobotModel
from ..world import WorldConfig
from .staging import staged_urdf

_FRICTION_STIFFNESS_RATIO = 10  # against the slow creep that soft contacts allow


class MujocoEngine:
    inertial_frame = ((0, 0, 0), (0, 0, 0, 1))

    def __init__(self, model: RobotModel, world: WorldConfig, ground: Ground) -> None:
        self._mj = mj = _import_mujoco()
        try:
            self._model = _compile(mj, model, world, ground)
        except ValueError as error:
            raise InputError(f"MuJoCo cannot load {model.urdf_path}: {error}") from error
        self._data = mj.MjData(self._model)
        joints = [self._model.joint(name) for name in model.joints]
        self._angles = np.array([joint.qposadr[0] for joint in joints])
        self._dofs = np.array([joint.dofadr[0] for joint in joints])
        self._feet = [self._model.body(foot).id for foot in model.feet]
        self._others = np.setdiff1d(np.arange(1, self._model.nbody), self._feet)
        self._friction_nm = model.file.servos.released_friction_nm
        self._max_move_rad = model.limits.speed_rad_s / world.physics.rate_hz
        self._goal: Array | None = None
        self._push_n, self._pushed = self._data.xfrc_applied[self._model.body(model.tree.root).id, :3], False
        self._set_power(False)

    def place(self, position: Array, quaternion: Array, angles_rad: Array) -> None:
        data = self._data
        data.qpos[:7] = *position, *np.roll(quaternion, 1)
        data.qpos[self._angles], data.ctrl[:], data.qvel[:] = angles_rad, angles_rad, 0

    def drive(self, targets_rad: list[float] | None) -> None:
        if (targets_rad is None) != (self._goal is None):
            self._set_power(targets_rad is not None)
        self._goal = None if targets_rad is None else np.array(targets_rad)

    def _set_power(self, on: bool) -> None:
        self._model.opt.disableactuator = 0 if on else 1
        self._model.dof_frictionloss[self._dofs] = 0 if on else self._friction_nm
        self._data.ctrl[:] = self._data.qpos[self._angles]

    def push(self, force_n: Array) -> None:
        self._push_n[:], self._pushed = force_n, True

    def step(self) -> None:
        if self._goal is not None:  # MuJoCo has no speed limit, so the set point carries it
            control = self._data.ctrl
            control += np.minimum(np.maximum(self._goal - control, -self._max_move_rad), self._max_move_rad)
        self._mj.mj_step(self._model, self._data)
        if self._pushed:
            self._push_n[:], self._pushed = 0, False

    def measure(self) -> list[float]:
        data = self._data
        self._mj.mj_rnePostConstraint(self._model, data)
        forces, pose = data.cfrc_ext[:, 3:], data.qpos
        body_contact = [forces[self._others].any()]
        parts = (
            pose[[0, 1, 2, 4, 5, 6, 3]],
            pose[self._angles],
            data.actuator_force,
            forces[self._feet].ravel(),
            body_contact,
        )
        return np.concatenate(parts).tolist()

    def close(self) -> None:
        """MuJoCo holds nothing but memory."""


def _import_mujoco() -> Any:
    try:
        mj: Any = import_module("mujoco")
    except ImportError as error:
        raise MissingExtraError("physics.engine = mujoco", "mujoco") from error
    mj.set_mju_user_warning(lambda _: None)  # it would write a log file; divergence is caught in the state
    return mj


def _compile(mj: Any, model: RobotModel, world: WorldConfig, ground: Ground) -> Any:
    with staged_urdf(model, world) as path:
        spec = mj.MjSpec.from_file(path)
    spec.compiler.fusestatic = False  # keeps the feet as bodies
    spec.strippath = False
    option, servos = spec.option, model.file.servos
    option.timestep, option.gravity = 1 / world.physics.rate_hz, (0, 0, -GRAVITY_M_S2)
    option.iterations = world.physics.solver_iterations
    option.integrator, option.cone = mj.mjtIntegrator.mjINT_IMPLICITFAST, mj.mjtCone.mjCONE_ELLIPTIC
    option.impratio = _FRICTION_STIFFNESS_RATIO
    option.disableflags |= int(mj.mjtDisableBit.mjDSBL_AUTORESET)
    spec.body(model.tree.root).add_freejoint()
    for geom in spec.geoms:  # as in PyBullet, the robot does not collide with itself
        geom.conaffinity = 0
    for part in _build_ground(mj, spec, ground):
        part.priority, part.friction[0], part.contype = 1, world.terrain.friction, 0
    for name, torque_nm in zip(model.joints, world.servos.strength * model.limits.torque_nm, strict=True):
        spec.joint(name).armature = servos.armature_kg_m2
        servo = spec.add_actuator(
            target=name, trntype=mj.mjtTrn.mjTRN_JOINT, forcerange=(-torque_nm, torque_nm)
        )
        servo.set_to_position(
            kp=servos.stiffness_nm_per_rad, kv=servos.stiffness_nm_per_rad * servos.response_time_s
        )
    compiled = spec.compile()
    if ground.heights is not None:
        compiled.hfield_data[:] = (np.rot90(ground.heights) - ground.floor_m).ravel() / np.ptp(ground.heights)
    return compiled


def _build_ground(mj: Any, spec: Any, ground: Ground) -> list[Any]:
    add, kinds, floor = spec.worldbody.add_geom, mj.mjtGeom, (0, 0, ground.floor_m)
    parts = [add(type=kinds.mjGEOM_PLANE, size=(0, 0, 1), pos=floor, quat=np.roll(ground.quaternion, 1))]
    parts += [add(type=kinds.mjGEOM_BOX, size=half, pos=centre) for centre, half in ground.blocks]
    if (heights := ground.heights) is not None:
        half_m, side = ground.grid_m * (len(heights) - 1) / 2, len(heights)
        size = (half_m, half_m, np.ptp(heights), 1)
        spec.add_hfield(name="rough", size=size, nrow=side, ncol=side, userdata=[0.0] * side**2)
        # A quarter turn, undone in its data, so that its cells split along PyBullet's diagonals.
        parts.append(add(type=kinds.mjGEOM_HFIELD, hfieldname="rough", pos=floor, quat=(1, 0, 0, 1)))
    return parts


open_engine = MujocoEngine
