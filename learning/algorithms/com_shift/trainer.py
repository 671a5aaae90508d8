"""Learning the shift in one unbroken walk."""

import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ....controllers.actor import ACTORS, grid_size_of
from ....controllers.runtime.controller import ControllerSpec
from ....controllers.runtime.loop import Loop
from ....controllers.runtime.recording import Recorder
from ....core.arrays import Array
from ....core.errors import BisamError, InputError
from ....core.seeds import Stream, generator
from ....robots.interface import Robot
from ....simulation.robot import SimulatedRobot
from ....tasks.gait.decisions import REWARD_TERMS, Decisions
from ....tasks.gait.scoring import Scorer
from ....tasks.gait.walk import SimulatedWalk
from ...walking.policy import controller_of, learned_actors
from ..protocol import Snapshot
from .actor_critic import ActorCritic, CrawlConfig

_TRUE_COLUMNS = ("true_ratio", "true_min_ssm_m", "true_max_tilt_deg")
_TROT_DECISIONS_A_ROW = 10


class CrawlTrainer:
    """A row of metrics for each cycle of the crawl, or several of the trot. The truth reaches only those rows."""

    def __init__(self, config: CrawlConfig, start: Snapshot | None) -> None:
        config.walk.require_motion()
        self.steps, self._trots = 0, config.command.gait == "trot"
        self._names = (actor := ACTORS[config.command.gait]), actor.replace("actor", "critic")
        self._other_gait: dict[str, Array] = {}  # what the policy to start from had learned for it
        self.columns = [
            "tipping_rate" if self._trots else "margin_ratio", "walk_s",
            "reward", *(f"reward_{term}" for term in REWARD_TERMS),
            "td_error", "value", "exploration", "held_s", "abandoned", *_TRUE_COLUMNS,
        ]  # fmt: skip
        self._config = config
        self._learner = ActorCritic.untrained(config.learner)
        self._limits, self._first = {}, {}
        if start:
            self._start_from(start)
            self._first = {"first_actor": self._learner.actor.copy()}
        self.spec = controller_of(config, self.policy())
        self._rng = generator(config.seed, Stream.LEARNER)
        self._earlier_s = 0.0
        self._loop: Loop[Robot] | None = None
        # Replace this to learn on another robot, or to watch.
        self.open_loop: Callable[[ControllerSpec], Loop[Robot]] = self._simulated_walk

    def _start_from(self, policy: Snapshot) -> None:
        actor = next(iter(learned_actors(policy).values()))
        if actor.shape != self._learner.actor.shape:
            raise InputError(
                f"learner.grid_size = {self._config.learner.grid_size}: "
                f"must be {grid_size_of(actor)}, as in the policy to start from"
            )
        self._other_gait = {
            name: array for name, array in policy.arrays.items() if name not in (*self._names, "first_actor")
        }
        self._learner.actor = policy.arrays.get(self._names[0], self._learner.actor).copy()
        self._learner.critic = policy.arrays.get(self._names[1], self._learner.critic).copy()
        self._limits = policy.about.get("limits", {})

    def _simulated_walk(self, spec: ControllerSpec) -> Loop[Robot]:
        return SimulatedWalk(
            self._config, spec, generator(self._config.seed, Stream.TRAINING_WORLD, self.steps)
        )

    def _begin(self) -> Loop[Robot]:
        self.spec = controller_of(self._config, self.policy())
        loop = self.open_loop(self.spec)
        self._decisions = Decisions(loop, self._config.task.reward)
        self._scorer = Scorer(self.spec.model, self._config.world)
        self._blocks = []
        self._recorder = Recorder(loop, self._blocks.append)
        if isinstance(loop.robot, SimulatedRobot):
            self._recorder.sinks.append(self._scorer)
        return loop

    def advance(self, until_steps: int, interrupted: Callable[[], bool]) -> dict[str, float]:
        loop = self._loop = self._loop or self._begin()
        learner, decisions, controller = self._learner, self._decisions, loop.controller
        weights = controller.parameters[controller.program.parameters[self._names[0]]]
        seen: dict[str, list[float]] = defaultdict(list)
        headline, count = self.columns[0], _TROT_DECISIONS_A_ROW if self._trots else 4
        while len(seen[headline]) < count and self.steps < until_steps and not interrupted():
            features = learner.features(decisions.observe())
            fade = learner.fade(self.steps)
            noise, spread = self._rng.standard_normal(2), fade * learner.config.exploration
            outcome = decisions.act(
                spread * noise, np.clip(learner.mean_action(features) + spread * noise, -1, 1)
            )
            if decisions.stopped:
                if interrupted():
                    break
                raise BisamError(f"the robot stopped after {loop.time_s:.1f} s: {controller.explain_fault()}")
            reward = sum(outcome.reward_terms.values())
            td_error = learner.update(features, noise, reward, learner.features(outcome.observation), fade)
            weights[:] = learner.actor.ravel()
            self.steps += 1

            values = {
                "reward": reward,
                "td_error": abs(td_error),
                "value": learner.critic @ features,
                "exploration": spread,
            }
            values |= {f"reward_{term}": value for term, value in outcome.reward_terms.items()}
            if outcome.step_began or self._trots:
                values |= {
                    headline: controller.signal(headline)[0],
                    "abandoned": controller.signal("abandoned")[0],
                }
            for name, value in values.items():
                seen[name].append(value)
        row = {name: float(np.mean(seen[name])) if seen[name] else math.nan for name in self.columns}
        return (
            row
            | {"abandoned": sum(seen["abandoned"]), "walk_s": self._earlier_s + loop.time_s}
            | self._recorded()
        )

    def _recorded(self) -> dict[str, float]:
        self._recorder.flush()
        blocks, swings = self._blocks, self._scorer.swings
        row = {"held_s": sum(block["held"].sum() for block in blocks) * self.spec.period_s}
        if blocks:
            row["true_max_tilt_deg"] = math.degrees(np.max([block["true.tilt"].max() for block in blocks]))
        if swings and not self._trots:
            row |= {
                "true_ratio": float(np.mean([swing.ratio for swing in swings])),
                "true_min_ssm_m": min(swing.ssm_m for swing in swings),
            }
        blocks.clear()
        swings.clear()
        return row

    def policy(self) -> Snapshot:
        arrays = self._other_gait | {
            self._names[0]: self._learner.actor.copy(),
            self._names[1]: self._learner.critic.copy(),
        }
        return Snapshot(arrays | self._first, {"source": "learned", "limits": self._limits})

    def checkpoint(self) -> Snapshot:
        policy = self.policy()
        walk_s = self._earlier_s + (self._loop.time_s if self._loop else 0)
        about = {
            "td_variance": self._learner.td_variance,
            "rng": self._rng.bit_generator.state,
            "walk_s": walk_s,
        }
        return Snapshot(policy.arrays, policy.about | about)

    def restore(self, checkpoint: Snapshot, steps: int) -> None:
        """The learner continues exactly; the robot, which cannot be put back in time, stands up afresh."""
        self._start_from(checkpoint)
        self._first = {name: array for name, array in checkpoint.arrays.items() if name == "first_actor"}
        self.steps = steps
        self._learner.td_variance = checkpoint.about["td_variance"]
        self._rng.bit_generator.state = checkpoint.about["rng"]
        self._earlier_s = checkpoint.about["walk_s"]

    def close(self) -> None:
        if self._loop:
            loop, self._loop = self._loop, None
            self._earlier_s += loop.time_s
            loop.close()
