"""`bisam/Walk-v0`: correct the trot, so that it follows its commands over anything and stays up."""

import cmath
import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np

from ...controllers.correction import OUTPUTS, input_layout
from ...controllers.modes import Mode
from ...controllers.runtime.config import robot_defaults
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.keys import merge
from ...core.schema import Table, part, setting
from ...robots.layout import XYZ
from ...robots.model import GRAVITY_M_S2
from ...robots.robot_file import LEGS
from ...robots.rotations import yaw_from_quaternion
from ..checks import checked_action
from .config import WalkConfig
from .env import WalkingEnv, configured
from .mirroring import mirror_of
from .randomising import Randomising
from .scoring import LOADED_SHARE, is_down
from .walk import SimulatedWalk
from .walk_reward import Step, WalkReward

_COMMAND_S = 7.0  # mean time between new commands
_AVERAGED_CYCLES = 1.2  # long enough that the gait's own sway does not hide a steady error
OBSERVATION_LIMIT = 100.0
TRUTH = [
    *(f"rate.{axis}" for axis in (*XYZ, "roll", "pitch", "yaw")), "roll", "pitch", "error.vx", "error.vy", "error.yaw_rate",
    *(f"{name}.{leg}" for name in ("force", "depth") for leg in LEGS), "push_soon", "rough", "stairs", "slope", "friction",
    "push", "mass_scale", *(f"payload_moment.{axis}" for axis in XYZ), "delay",
]  # fmt: skip


class WalkTask(Table):
    """A trot in a new world every episode, in which a residual policy is rewarded."""

    walk: WalkConfig = part()
    history: int = setting(3, "", "frames of sensor readings that the network sees", 1, 20)
    symmetric: bool = setting(True, "", "PPO treats left and right alike, if trot.offsets do")
    reward: WalkReward = WalkReward()
    randomise: Randomising = Randomising()

    @classmethod
    def with_defaults(cls, data: Mapping[str, Any]) -> Mapping[str, Any]:
        defaults = robot_defaults(data, "trot")
        return merge({key: value for key, value in defaults.items() if key in cls.top_keys()}, data)

    def keeping(self, named: Collection[str], resolved: Mapping[str, Any]) -> Self:
        return self.model_copy(update={"randomise": self.randomise.keeping_keys(type(self), named, resolved)})

    @property
    def has_mirrored_gait(self) -> bool:
        lf, rf, lh, rh = self.walk.controller.trot.offsets
        return np.allclose([abs(lf - rf), abs(lh - rh)], 0.5)

    def idle_keys(self, named: Collection[str], training: bool) -> dict[str, str]:
        idle = self.randomise.idle_keys_of(self.walk, named, training)
        if self.symmetric and not self.has_mirrored_gait:
            idle["symmetric"] = "under these trot.offsets, left and right are not half a cycle apart"
        return idle


class WalkEnv(WalkingEnv):
    """`settings` takes the keys of `--set`. `reset` takes the option `difficulty`, from 0 to the default of 1.

    `info["truth"]` holds what a critic may know and a real robot cannot, as `TRUTH` names it.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(
        self, settings: Mapping[str, Any] | WalkTask | None = None, render_mode: str | None = None
    ) -> None:
        self.config = config = (
            settings if isinstance(settings, WalkTask) else configured(self, WalkTask, settings)
        )
        if config.walk.command.gait != "trot":
            raise InputError(
                "command.gait = crawl: the network corrects the trot. `bisam train crawl` learns the crawl"
            )
        self.render_mode = render_mode
        size = len(input_layout(config.history))
        self.observation_space = gymnasium.spaces.Box(
            -OBSERVATION_LIMIT, OBSERVATION_LIMIT, (size,), np.float32
        )
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(OUTPUTS),), np.float32)
        self._spec = replace(config.walk.controller_spec("model"), history=config.history)
        self.mirrors = None  # of the observation followed by the truth, and of the action
        if config.symmetric and config.has_mirrored_gait:
            self.mirrors = mirror_of(input_layout(config.history).columns + TRUTH), mirror_of(OUTPUTS.columns)
        terms = config.reward.load_terms()
        self._terms = [(name, weight, terms[name]) for name, weight in config.reward.weights.items()]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        rng, draw = self.np_random, self.config.randomise
        base = self.config.walk
        changes = draw.draw_world(base.world, (options or {}).get("difficulty", 1.0), rng)
        config = base.replaced(**changes, command=draw.draw_command(base.command, rng))
        world = config.world
        self._walk = walk = SimulatedWalk(config, self._spec, np.random.default_rng(world.seed))
        layout = walk.robot.truth_layout
        self._truth = {field.name: walk.robot.truth[layout[field.name]] for field in layout}  # live views
        terrain = world.terrain
        self._world = [
            *(terrain.height * (terrain.kind == kind) for kind in ("rough", "stairs")),
            walk.robot.ground.pitch_rad, terrain.friction,
            world.pushes.impulse_n_s, world.physics.mass_scale, *np.multiply(world.payload.mass, world.payload.position),
            world.sensors.extra_delay_s + world.servos.extra_delay_s,
        ]  # fmt: skip
        while walk.controller.mode < Mode.STANDING and not walk.controller.fault:
            walk.tick()
        self._run_to_decision()
        self._action, self._velocity, self._before = np.zeros(len(OUTPUTS)), np.zeros(3), self._pose()
        self._command = np.zeros(3)
        return self._observation(), {"truth": self._critic_view(np.zeros(6), self._before[0])}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        walk, action, truth, model = (
            self.walk,
            checked_action(action, self.action_space),
            self._truth,
            self._spec.model,
        )
        controller = walk.controller
        controller.correction[:] = action
        seconds = self._run_to_decision()
        if self.np_random.random() < seconds / _COMMAND_S:
            controller.walk(self.config.randomise.draw_command(self.config.walk.command, self.np_random))

        (pose, feet), (last_pose, last_feet) = (now := self._pose()), self._before
        rates = (pose - last_pose) / seconds
        rates[5] = math.remainder(pose[5] - last_pose[5], math.tau) / seconds
        ahead = complex(rates[0], rates[1]) * cmath.exp(-1j * pose[5])
        rates[:2] = ahead.real, ahead.imag
        share = min(1, seconds / (_AVERAGED_CYCLES * self._spec.config.trot.period_s))
        self._velocity += share * (rates[[0, 1, 5]] - self._velocity)
        self._command += share * (controller.signal("wished_velocity") - self._command)
        loaded = truth["true.force"][2::3] > LOADED_SHARE * model.mass_kg * GRAVITY_M_S2
        tilt_rad = truth["true.tilt"].item()
        step = Step(
            command=self._command,
            velocity=self._velocity,
            tipping_rate=rates[3:5],
            tilt_rad=tilt_rad,
            action=action,
            last_action=self._action,
            torque_share=truth["torque"] / model.limits.torque_nm,
            slip_m_s=loaded * abs(feet - last_feet) / seconds,
            fell=bool(
                is_down(tilt_rad, controller.signal("fault").item(), truth["true.body_contact"].item())
            ),
            height_m=model.rest_height_m,
            signal=controller.signal,
            truth=truth.__getitem__,
        )
        terms = {name: weight * float(term(step)) for name, weight, term in self._terms}
        self._action, self._before = action, now
        info = {"reward_terms": terms, "truth": self._critic_view(rates, pose)}
        return self._observation(), sum(terms.values()), step.fell, False, info

    def _run_to_decision(self) -> float:
        walk, started = self.walk, self.walk.ticks
        walk.tick()
        while not walk.controller.residual_is_due.item():
            walk.tick()
        return (walk.ticks - started) * self._spec.period_s

    def _pose(self) -> tuple[Array, Array]:
        """The COM with the root's roll, pitch and yaw, and the feet seen from above as complex numbers."""
        (x, y, z, w), feet = self._truth["base"][3:].tolist(), self._truth["true.foot"]
        roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
        pitch = math.asin(max(-1, min(1, 2 * (w * y - z * x))))
        yaw = yaw_from_quaternion(self._truth["base"][3:])
        return np.array([*self._truth["true.com"].tolist(), roll, pitch, yaw]), feet[0::3] + 1j * feet[1::3]

    def _observation(self) -> Array:
        return self.walk.controller.history.astype(np.float32).clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)

    def _critic_view(self, rates: Array, pose: Array) -> Array:
        truth, robot = self._truth, self.walk.robot
        soon = math.exp(-2 * robot.until_push_s)
        parts = (
            rates,
            pose[3:5],
            self._velocity - self._command,
            truth["true.force"][2::3],
            pose[2] - truth["true.foot"][2::3],
            [soon],
            self._world,
        )
        return np.concatenate(parts, dtype=np.float32)
