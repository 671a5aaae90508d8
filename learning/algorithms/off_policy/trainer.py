"""Act, remember and update, in any environment whose spaces fit."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from ....core.arrays import Array, all_finite
from ....core.errors import InputError
from ....core.network import Normaliser
from ....core.seeds import Stream, generator
from ...envs.config import Env, missing_for_goals, take_step
from ...envs.episodes import score_episodes
from ...envs.spaces import require_fit
from ..protocol import SOLVED, UNTIMED_S, LearnerDivergedError, Snapshot, end_of_row
from ..torch_state import open_device
from .agents import Batch, Ddpg, Dqn
from .config import DeepConfig
from .experience import Experience
from .goals import UNSEEN, Endings, GoalRules
from .interface import Interface
from .policy import NetworkPolicy
from .replay import Transition

_NORMALISER_STEPS = 50  # between two updates of the normaliser


class DeepTrainer:
    def __init__(self, config: DeepConfig, start: Snapshot | None) -> None:
        self._config = config
        self._device = open_device(config.device, config.threads)
        self._envs = ExitStack()
        self._env = self._envs.enter_context(closing(config.open_env()))
        if config.kind == "her" and (missing := missing_for_goals(self._env)):
            raise InputError(
                f"env = {config.env} is not a goal environment: it lacks {', '.join(missing)}. "
                "The dqn and ddpg presets train without goals"
            )
        interface = Interface.of(self._env, config.her.goal_inputs)
        if config.demonstrations.episodes and (
            interface.is_discrete or not self._env.has_wrapper_attr("demonstration")
        ):
            raise InputError(
                f"demonstrations.episodes must be 0: {config.env} has no `demonstration` method for continuous actions"
            )
        example = config.start_episode(self._env, Stream.TRAINING_WORLD, 0)
        self._experience = Experience(
            config, interface, GoalRules(self._env, interface, example) if interface.has_goals else None
        )
        self._rng = generator(config.seed, Stream.LEARNER)
        self._agent = (Dqn if interface.is_discrete else Ddpg)(config, interface, self._rng, self._device)
        self._policy = NetworkPolicy(
            interface, Normaliser.identity(interface.input_size), self._agent.actor.layers()
        )
        self._test_env: Env | None = None
        self._now: tuple[Any, tuple[Array, Array, Array]] | None = None  # the observation, whole and split
        self._return = 0.0
        self._best: Snapshot | None = None
        self._best_return = 0.0
        self._reward_range = [0.0, 0.0]
        self._warm_up = config.learner.warm_up
        self.steps = self.episodes = self.updates = 0
        self.on_step: Callable[[], None] = lambda: None
        scores = ["success", "return"] if interface.has_goals else ["return"]
        self.columns = [
            *(f"test_{name}" for name in scores),
            *(f"train_{name}" for name in scores),
            "episodes",
            "updates",
            "value_loss",
        ]
        if start:
            self._start_from(start)

    def _start_from(self, policy: Snapshot) -> None:
        loaded = NetworkPolicy.load(policy)
        require_fit(policy.about, self._env)
        for name, network in self._agent.networks.items():
            arrays = _section(policy.arrays, name)
            if [array.shape for _, array in sorted(arrays.items())] != [
                array.shape for key, array in sorted(network.arrays().items()) if key.startswith("online")
            ]:
                raise InputError(
                    "the keys under network, and her.goal_inputs, must be those of the policy to start from"
                )
            network.load(arrays)
        self._policy.normaliser = loaded.normaliser
        self._policy.layers = self._agent.actor.layers()
        self._warm_up = 0

    def render_from_now_on(self) -> Env:
        self._env = self._envs.enter_context(closing(self._config.open_env(render=True)))
        return self._env

    def advance(self, until_steps: int, interrupted: Callable[[], bool]) -> dict[str, float]:
        config, seen = self._config, defaultdict(list)
        until_steps = end_of_row(self.steps, config.test.every, until_steps)
        while self.steps < until_steps and not interrupted():
            self._act(seen)
            self._learn(seen)
        # With keep_best, the policy would not show it.
        if not all_finite(self._latest_policy().arrays.values()):
            raise LearnerDivergedError(self.steps)
        row = {name: float(np.mean(seen[name])) if seen[name] else math.nan for name in self.columns}
        row |= {"episodes": self.episodes, "updates": self.updates}
        if config.test.episodes and not interrupted():
            started = time.perf_counter()
            self._test_env = self._test_env or self._envs.enter_context(closing(config.open_env()))
            scores = score_episodes(
                config, self._test_env, self._policy, config.test.episodes, Stream.TRAINING_TEST
            )
            row |= {f"test_{name}": value for name, value in scores.items()} | {
                UNTIMED_S: time.perf_counter() - started
            }
            row[SOLVED] = scores["return"] >= config.test.stop_at_return
            # DQN often forgets what it had mastered.
            if config.test.keep_best and (self._best is None or scores["return"] >= self._best_return):
                self._best, self._best_return = self._latest_policy(), scores["return"]
        return row

    def _act(self, seen: dict[str, list[float]]) -> None:
        config, interface = self._config, self._policy.interface
        if self._now is None:
            observation = config.start_episode(self._env, Stream.TRAINING_WORLD, self.episodes)
            self._now, self._return = (observation, interface.split(observation)), 0.0
        observation, before = self._now
        demonstrating = self.episodes < config.demonstrations.episodes
        shown = self._env.get_wrapper_attr("demonstration")(observation) if demonstrating else None
        output = self._explore(before, shown)
        step = take_step(self._env, interface.action(output))
        self._now = step.observation, self._experience.record(before, output, step, shown)
        self.steps += 1
        self._return += step.reward
        self.on_step()
        if step.ends_episode:
            self._now, self.episodes = None, self.episodes + 1
            seen["train_return"].append(self._return)
            seen["train_success"].append(step.success)

    def _explore(self, before: tuple[Array, Array, Array], shown: Array | None) -> Any:
        """Demonstrations get noise too, so that they also show how to recover."""
        rng, config, interface = self._rng, self._config.learner, self._policy.interface
        if (shown is None and self.steps < self._warm_up) or rng.random() < config.random_share:
            return (
                rng.integers(interface.output_size)
                if interface.is_discrete
                else rng.uniform(-1, 1, interface.output_size)
            )
        output = self._policy.output(*before) if shown is None else shown
        if shown is None and not np.isfinite(output).all():  # or the environment would get the blame
            raise LearnerDivergedError(self.steps)
        return (
            output
            if interface.is_discrete
            else np.clip(output + rng.normal(0, config.noise, len(output)), -1, 1)
        )

    def _learn(self, seen: dict[str, list[float]]) -> None:
        config, experience, policy = self._config.learner, self._experience, self._policy
        if not experience.replay.count:
            return
        if self._config.network.normalise and (
            self.steps % _NORMALISER_STEPS == 0 or not policy.normaliser.sums.any()
        ):
            policy.normaliser.learn(policy.interface.inputs(*experience.sample(config.batch, self._rng)[:3]))
        if self.steps < self._warm_up:
            return
        due = int(self.steps * config.updates_per_step) - int((self.steps - 1) * config.updates_per_step)
        for _ in range(due):
            shown = (
                self._batch(experience.shown.sample(config.batch // 2 + 1, self._rng))
                if experience.shown.count
                else None
            )
            batch = self._batch(experience.sample(config.batch, self._rng), has_rewards=True)
            seen["value_loss"].append(float(self._agent.update(batch, shown)))
        if due:
            self.updates += due
            policy.layers = self._agent.actor.layers()

    def _batch(self, rows: Transition, has_rewards: bool = False) -> Batch:
        inputs, normalise = self._policy.interface.inputs, self._policy.normaliser
        if has_rewards:
            self._reward_range = [
                min(self._reward_range[0], float(rows.reward.min())),
                max(self._reward_range[1], float(rows.reward.max())),
            ]
        low, high = (reward / (1 - self._config.learner.discount) for reward in self._reward_range)
        now = normalise(inputs(rows.state, rows.achieved, rows.goal))
        later = normalise(inputs(rows.next_state, rows.next_achieved, rows.goal))
        arrays = now, rows.action, rows.reward, later, rows.terminal
        tensors: Any = (torch.from_numpy(array).to(self._device) for array in arrays)
        return Batch(*tensors, value_range=(low, high))

    def policy(self) -> Snapshot:
        policy = self._best or self._latest_policy()
        return Snapshot(policy.arrays, policy.about | {"kind": self._config.kind})

    def _latest_policy(self) -> Snapshot:
        """With the critic, so that `--init` can go on from it."""
        snapshot = self._policy.snapshot()
        for name, network in self._agent.networks.items():
            snapshot.arrays.update(
                {
                    f"{name}/{key}": array
                    for key, array in network.arrays().items()
                    if key.startswith("online")
                }
            )
        return snapshot

    def checkpoint(self) -> Snapshot:
        snapshot, rules = self._policy.snapshot(), self._experience.rules
        for name, part in (self._agent.networks | self._experience.parts()).items():
            snapshot.arrays.update({f"{name}/{key}": array for key, array in part.arrays().items()})
        # An episode in progress is left out, and counted, so that a resumed run starts a new one.
        counts = {
            "episodes": self.episodes + (self._now is not None),
            "updates": self.updates,
            "warm_up": self._warm_up,
        }
        rest = {
            "rng": self._rng.bit_generator.state,
            "reward_range": self._reward_range,
            "endings": asdict(rules.endings) if rules else None,
        }
        if self._best:
            snapshot.arrays.update({f"best/{key}": array for key, array in self._best.arrays.items()})
            rest["best_return"] = self._best_return
        return Snapshot(snapshot.arrays, snapshot.about | counts | rest)

    def restore(self, checkpoint: Snapshot, steps: int) -> None:
        for name, part in (self._agent.networks | self._experience.parts()).items():
            part.load(_section(checkpoint.arrays, name))
        about = checkpoint.about
        self._policy.normaliser = NetworkPolicy.load(checkpoint).normaliser
        self._policy.layers = self._agent.actor.layers()
        self.steps = steps
        self.episodes = about["episodes"]
        self.updates = about["updates"]
        self._warm_up = about["warm_up"]
        self._rng.bit_generator.state, self._reward_range = about["rng"], about["reward_range"]
        if best := _section(checkpoint.arrays, "best"):
            self._best, self._best_return = (
                Snapshot(best, self._policy.interface.to_json()),
                about["best_return"],
            )
        if rules := self._experience.rules:
            # The first format says only whether a success has ended an episode.
            earlier = {"nearest_ending": [0, UNSEEN]} if about.get("ends_on_success") else {}
            rules.endings = Endings(**about.get("endings", earlier))

    def close(self) -> None:
        self._envs.close()


def _section(arrays: dict[str, Array], name: str) -> dict[str, Array]:
    return {
        key.removeprefix(f"{name}/"): array for key, array in arrays.items() if key.startswith(f"{name}/")
    }
