"""A simulated robot: a physics engine behind delayed servos and imperfect sensors."""

import struct
from collections import deque

import numpy as np

from ..core.arrays import Array
from ..core.errors import DivergedError
from .engines import engine_layout, open_engine
from .ground import lay_ground
from .interface import sensor_layout
from .model import RobotModel
from .pushes import Pushes
from .sensors import ImperfectSensors
from .servos import CheapServos
from .symbolic import InPlace
from .truth import IMU_HISTORY_SIZE, observation_function, surroundings, truth_layout
from .world import WorldConfig

_SETTLING_S = 0.5


class SimulatedRobot:
    """A `Robot`. Its `truth`, in `truth_layout` order, is for scoring and drawing and never for a controller."""

    def __init__(
        self, model: RobotModel, world: WorldConfig, control_rate_hz: int, rng: np.random.Generator
    ) -> None:
        self.ground = ground = lay_ground(model, world)
        self.engine = open_engine(model, world, ground)
        self.truth_layout = truth_layout(model.joints)
        self.truth = np.zeros(len(self.truth_layout))
        self._physics_rate_hz = world.physics.rate_hz
        self._steps_per_tick = world.physics.rate_hz // control_rate_hz
        self._delay_steps = round(
            (model.file.servos.delay_s + world.servos.extra_delay_s) * world.physics.rate_hz
        )
        self._in_transit: deque[tuple[int, list[float] | None]] = deque()
        self._step = 0
        self._pushes = Pushes(world)

        self._sensors = ImperfectSensors(model, world.sensors, 1 / control_rate_hz, rng)
        self._state = np.zeros(len(engine_layout(model.joints)))
        self._pack = struct.Struct(
            f"{len(self._state)}d"
        ).pack_into  # faster than NumPy's conversion of a tuple
        self._perfect, self._sane = np.zeros(len(sensor_layout(model.joints))), np.zeros(1)
        self._history, self._next_history = np.zeros((2, IMU_HISTORY_SIZE))
        self._observe = InPlace(
            observation_function(model, self.engine.inertial_frame, 1 / control_rate_hz),
            [self._state, self._history, surroundings(model, world, ground)],
            [self.truth, self._perfect, self._next_history, self._sane],
        )

        standing = world.start == "standing"
        pose, feet = (model.rest_pose, model.rest_feet) if standing else (model.lying_pose, model.lying_feet)
        height_m = model.file.feet.radius_m - feet[2].min()
        self.engine.place(height_m * ground.normal, ground.quaternion, pose)
        self.engine.drive(pose.tolist())
        servos, self._torques = model.file.servos, self.truth[self.truth_layout["torque"]]
        is_cheap = servos.update_rate_hz or servos.dead_band_rad or servos.backlash_rad
        self._cheap = CheapServos(model, 1 / control_rate_hz, pose) if is_cheap else None
        self._ends = np.array([pose, pose])
        shares = np.arange(1, self._steps_per_tick + 1) / self._steps_per_tick
        self._glide = np.column_stack([1 - shares, shares])
        self._sense()
        self._step = -self._steps_per_tick * (
            round(_SETTLING_S * control_rate_hz) + self._sensors.depth_ticks
        )
        while self._step < 0:
            self.wait()

    @property
    def until_push_s(self) -> float:
        return max(self._pushes.due_step - self._step, 0) / self._physics_rate_hz

    def read(self) -> Array:
        return self._readings

    def write(self, targets_rad: Array, powered: bool) -> None:
        arrival = self._step + self._delay_steps
        if self._cheap:
            targets_rad = self._cheap.follow(targets_rad, self._torques)
        if not powered:
            self._in_transit.append((arrival, None))
        else:
            # Servos glide from one target to the next. Jumps would put a ripple at the control
            # rate into every force, which the sensors would then read as a steady error.
            self._ends[1] = targets_rad
            self._in_transit.extend(enumerate((self._glide @ self._ends).tolist(), arrival))
        self._ends[0] = targets_rad

    def wait(self) -> None:
        engine, in_transit = self.engine, self._in_transit
        for step in range(self._step, self._step + self._steps_per_tick):
            while in_transit and in_transit[0][0] <= step:
                engine.drive(in_transit.popleft()[1])
            if step >= self._pushes.due_step:
                engine.push(self._pushes.force_n(step, self.truth[3:7]))
            engine.step()
        self._step += self._steps_per_tick
        self._sense()
        if not self._sane[0]:
            raise DivergedError(max(self._step, 0) / self._physics_rate_hz)

    def close(self) -> None:
        self.engine.close()

    def _sense(self) -> None:
        self._pack(self._state.data, 0, *self.engine.measure())
        self._observe.run()
        self._history[:] = self._next_history
        self._readings = self._sensors.read(self._perfect)
