"""PPO's rounds: the workers collect under one actor, and then it is updated."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass

import numpy as np
import torch

from ....core.arrays import Array
from ....core.errors import InputError
from ....core.network import Network, Normaliser
from ....core.seeds import Stream, generator
from ...envs.config import take_step
from ...envs.spaces import spaces_to_json
from ..protocol import Snapshot
from ..torch_state import load_optimiser, open_device, optimiser_arrays
from .config import PpoRun
from .rollouts import Order, Roller, Segment
from .symmetry import mirrored, mirrors_of
from .update import ActorAndCritic, advantages, update
from .workers import Workers

_FIRST_DIFFICULTY, _LEAST_DIFFICULTY = 0.5, 0.1
_WANTED_FALLS = 0.35  # of the episodes: the curriculum grows harder while fewer end in a fall
_CURRICULUM_RATE = 0.004  # for each episode


@dataclass
class _Progress:
    difficulty: float = _FIRST_DIFFICULTY
    return_scale: float = 0.0  # the critic works in these units; set from the first round


class PpoTrainer:
    def __init__(self, config: PpoRun, start: Snapshot | None) -> None:
        self._config, self._rng, self.steps = config, generator(config.seed, Stream.LEARNER), 0
        self._device, self._progress, self._workers = (
            open_device(config.ppo.device, threads=1),
            _Progress(),
            None,
        )
        # One step here, so that a fault in the task shows before a run folder is made.
        trial = Roller(config, 0)
        with closing(trial.env) as env:
            inputs = len(trial.start_episode(generator(config.seed, Stream.TRAINING_TEST), 0))
            self._terms = list(
                take_step(env, trial.actions(np.zeros(len(trial.actions.low)))).info.get("reward_terms", ())
            )
            self._spaces = spaces_to_json(env.observation_space, env.action_space)
            self._mirrors = mirrors_of(env)
        self.columns = [
            "reward", "return", "length", "terminated", *["difficulty"] * config.has_curriculum,
            *(f"reward_{term}" for term in self._terms), "noise", "value_loss", "divergence", "workers_replaced",
        ]  # fmt: skip
        network, self._normaliser = config.ppo.network, Normaliser.identity(inputs)
        actor = [trial.observation_size, *network.hidden, len(trial.actions.low)]
        critic = [inputs, *network.critic_hidden, 1]
        self._model = ActorAndCritic(
            actor, critic, network.activation, config.ppo.learner.noise, self._rng
        ).to(self._device)
        self._optimiser = torch.optim.Adam(
            self._model.parameters(), eps=1e-5, fused=self._device.type in ("cpu", "cuda")
        )
        if start:
            self._start_from(start)
        if self._mirrors:
            self._model.make_symmetric(*self._mirrors)

    def _start_from(self, policy: Snapshot) -> None:
        """Its actor and normaliser. The critic starts afresh, since the reward may have changed."""
        if "activation" not in policy.about:
            raise InputError("the policy to start from holds no PPO network")
        given, own = Network.from_arrays(policy.arrays, policy.about["activation"]), self._actor()
        if (given.sizes, given.activation) != (own.sizes, own.activation):
            raise InputError(
                f"the policy to start from has layers of {given.sizes} with {given.activation}, "
                f"but this config has {own.sizes} with {own.activation}"
            )
        arrays = [array for weights, bias in given.layers for array in (weights.T, bias)]
        for parameter, array in zip(self._model.actor.parameters(), arrays, strict=True):
            parameter.data[:] = torch.tensor(array)
        self._normaliser.assume(given.mean, given.deviation)

    def _actor(self) -> Network:
        mean, deviation = (
            each[: self._model.seen].copy() for each in (self._normaliser.mean, self._normaliser.deviation)
        )
        return Network(mean, deviation, self._model.actor_layers(), self._config.ppo.network.activation)

    def order(self) -> Order:
        return Order(
            self._actor(),
            self._model.log_noise.exp().numpy(force=True),
            self.steps,
            self._progress.difficulty,
        )

    @property
    def workers(self) -> Workers:
        self._workers = self._workers or Workers(self._config)
        return self._workers

    def advance(self, until_steps: int, interrupted: Callable[[], bool]) -> dict[str, float]:
        order = self.order()
        segments = self.workers.collect(order, interrupted)
        if segments is None:
            return {}
        row = self._learn(segments) | {"noise": float(order.noise.mean()), "difficulty": order.difficulty}
        count = sum(len(each.rewards) for each in segments)
        episodes = [one for each in segments for one in each.episodes]
        self.steps += count
        surplus = sum(_WANTED_FALLS - terminated for _, _, terminated in episodes)
        self._progress.difficulty = min(
            1, max(_LEAST_DIFFICULTY, order.difficulty + _CURRICULUM_RATE * surplus)
        )
        means = np.mean(episodes, axis=0).tolist() if episodes else [math.nan] * 3
        row |= dict(zip(("return", "length", "terminated"), means, strict=True))
        row |= {
            f"reward_{term}": sum(each.reward_terms[term] for each in segments) / count
            for term in self._terms
        }
        return row | {
            "reward": sum(each.rewards.sum() for each in segments) / count,
            "workers_replaced": self.workers.replaced,
        }

    def _learn(self, segments: list[Segment]) -> dict[str, float]:
        config, progress = self._config.ppo.learner, self._progress
        raw, outputs, rewards, terminated, cut, after = (
            np.concatenate([getattr(each, name) for each in segments])
            for name in ("inputs", "outputs", "rewards", "terminated", "cut", "inputs_after_cuts")
        )
        seen = np.concatenate([raw, mirrored(raw, self._mirrors[0])]) if self._mirrors else raw
        if not progress.return_scale:
            plain = advantages(rewards, 0 * rewards, 0 * rewards, cut, config.discount, 1)
            progress.return_scale = float(np.sqrt(np.mean(plain**2))) / 2 or 1.0
            # The untrained actor ignores its inputs, so they may change.
            if not self._normaliser.sums[0].all():
                self._normaliser.learn(seen)

        def tensor(array: Array) -> torch.Tensor:
            return torch.tensor(array, dtype=torch.float32, device=self._device)

        inputs = tensor(self._normaliser(raw))
        with torch.no_grad():
            values, at_cuts = (
                self._model.value(each).cpu().numpy() for each in (inputs, tensor(self._normaliser(after)))
            )
        next_values = np.roll(values, -1)
        next_values[cut] = at_cuts
        advantage = advantages(
            rewards / progress.return_scale,
            values,
            next_values * ~terminated,
            cut,
            config.discount,
            config.trace_decay,
        )
        done = min(1, self.steps / self._config.steps)
        self._optimiser.param_groups[0]["lr"] = config.rate * (1 - 0.9 * done)
        row = update(
            self._model,
            self._optimiser,
            config,
            self._rng,
            inputs,
            *map(tensor, (outputs, advantage, advantage + values)),
        )
        # The actor will run without noise, so it must not come to count on any.
        self._model.log_noise.data.clamp_(
            max=(1 - done) * math.log(config.noise) + done * math.log(config.final_noise)
        )
        self._normaliser.learn(seen)
        return row

    def policy(self) -> Snapshot:
        about = (
            self._spaces | {"activation": self._config.ppo.network.activation} | self._config.about_policy()
        )
        return Snapshot(self._actor().arrays(), about)

    def checkpoint(self) -> Snapshot:
        arrays = {
            f"model/{name}": each.numpy(force=True).copy() for name, each in self._model.state_dict().items()
        }
        arrays |= optimiser_arrays(self._optimiser) | {
            name: each.copy() for name, each in vars(self._normaliser).items()
        }
        return Snapshot(arrays, asdict(self._progress) | {"rng": self._rng.bit_generator.state})

    def restore(self, checkpoint: Snapshot, steps: int) -> None:
        """The learner continues exactly. Episodes that were under way start afresh."""
        arrays, about = checkpoint.arrays, dict(checkpoint.about)
        self._model.load_state_dict(
            {name: torch.tensor(arrays[f"model/{name}"]) for name in self._model.state_dict()}
        )
        load_optimiser(self._optimiser, arrays)
        self._normaliser = Normaliser(**{name: arrays[name].copy() for name in vars(self._normaliser)})
        self.steps, self._rng.bit_generator.state = steps, about.pop("rng")
        self._progress = _Progress(**about)

    def close(self) -> None:
        if self._workers:
            self._workers.close()
            self._workers = None
