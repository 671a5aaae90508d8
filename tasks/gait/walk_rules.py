"""The reward and the critic's view of `bisam/Walk-v0`, for one robot or many. Arrays have a column for each."""

from collections.abc import Callable

import numpy as np

from ...controllers.runtime.controller import ControllerSpec
from ...core.arrays import Array
from ...robots.layout import XYZ
from ...robots.model import GRAVITY_M_S2
from ...robots.robot_file import LEGS
from ...robots.rotations import yaw_from_quaternion
from ...simulation.world import WorldConfig
from .scoring import LOADED_SHARE, is_down
from .walk_reward import Step, WalkReward

COMMAND_S = 7.0  # mean time between new commands
_AVERAGED_CYCLES = 1.2  # long enough that the gait's own sway does not hide a steady error
WORLD = (
    "rough",
    "stairs",
    "slope",
    "friction",
    "push",
    "mass_scale",
    *(f"payload_moment.{axis}" for axis in XYZ),
    "delay",
)
TRUTH = [
    *(f"rate.{axis}" for axis in (*XYZ, "roll", "pitch", "yaw")), "roll", "pitch", "error.vx", "error.vy", "error.yaw_rate",
    *(f"{name}.{leg}" for name in ("force", "depth") for leg in LEGS), "push_soon", *WORLD,
]  # fmt: skip
Read = Callable[[str], Array]  # any field of the ground truth, or `signal.*`


def world_values(world: WorldConfig) -> list[float]:
    """What the critic knows of a world, as `WORLD` names it."""
    terrain = world.terrain
    return [
        *(terrain.height * (terrain.kind == kind) for kind in ("rough", "stairs")),
        -np.radians(terrain.slope_deg) * (terrain.kind == "slope"), terrain.friction,
        world.pushes.impulse_n_s, world.physics.mass_scale, *np.multiply(world.payload.mass, world.payload.position),
        world.sensors.extra_delay_s + world.servos.extra_delay_s,
    ]  # fmt: skip


def _pose(read: Read) -> tuple[Array, Array]:
    """The COM with the root's roll, pitch and yaw, and the feet seen from above as complex numbers."""
    (x, y, z, w), feet = (quaternion := read("base")[3:]), read("true.foot")
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin((2 * (w * y - z * x)).clip(-1, 1))
    return np.array([*read("true.com"), roll, pitch, yaw_from_quaternion(quaternion.T)]), feet[
        0::3
    ] + 1j * feet[1::3]


class WalkRules:
    """Remembers what it needs of each robot's last decision."""

    def __init__(self, reward: WalkReward, spec: ControllerSpec, robots: int, actions: int) -> None:
        terms = reward.load_terms()
        self.terms = [(name, weight, terms[name]) for name, weight in reward.weights.items()]
        self._spec, self._feet = spec, np.zeros((4, robots), complex)
        self._pose, self._rates, self._velocity, self._command, self._action = (
            np.zeros((rows, robots)) for rows in (6, 6, 3, 3, actions)
        )

    def start(self, robots: Array, read: Read) -> None:
        """Those begin an episode. `read` has a column for each of them."""
        self._pose[:, robots], self._feet[:, robots] = _pose(read)
        for each in (self._rates, self._velocity, self._command, self._action):
            each[:, robots] = 0

    def judge(self, read: Read, action: Array, seconds: float) -> tuple[dict[str, Array], Array]:
        """The weighted terms of the reward for those seconds, and which robots fell."""
        (pose, feet), model = _pose(read), self._spec.model
        self._rates = rates = (pose - self._pose) / seconds
        rates[5] = ((pose[5] - self._pose[5] + np.pi) % (2 * np.pi) - np.pi) / seconds
        ahead = (rates[0] + 1j * rates[1]) * np.exp(-1j * pose[5])
        rates[:2] = ahead.real, ahead.imag
        share = min(1, seconds / (_AVERAGED_CYCLES * self._spec.config.trot.period_s))
        self._velocity += share * (rates[[0, 1, 5]] - self._velocity)
        self._command += share * (read("signal.wished_velocity") - self._command)
        loaded, tilt_rad = (
            read("true.force")[2::3] > LOADED_SHARE * model.mass_kg * GRAVITY_M_S2,
            read("true.tilt")[0],
        )
        step = Step(
            command=self._command,
            velocity=self._velocity,
            tipping_rate=rates[3:5],
            tilt_rad=tilt_rad,
            action=action,
            last_action=self._action,
            torque_share=read("torque") / model.limits.torque_nm[:, None],
            slip_m_s=loaded * abs(feet - self._feet) / seconds,
            fell=is_down(tilt_rad, read("signal.fault")[0], read("true.body_contact")[0]),
            height_m=model.rest_height_m,
            signal=lambda name: read(f"signal.{name}"),
            truth=read,
        )
        terms = {name: weight * term(step) for name, weight, term in self.terms}
        self._pose, self._feet, self._action = pose, feet, action.copy()
        return terms, step.fell

    def critic_view(self, robots: Array | slice, read: Read, until_push_s: Array, world: Array) -> Array:
        """A row of `TRUTH` for each of those. The other arguments have a column for each of them."""
        pose, error = self._pose[:, robots], (self._velocity - self._command)[:, robots]
        legs = read("true.force")[2::3], pose[2] - read("true.foot")[2::3]
        return np.concatenate(
            [self._rates[:, robots], pose[3:5], error, *legs, np.exp(-2 * until_push_s), world],
            dtype=np.float32,
        ).T
