"""Collecting PPO's rollouts in worker processes, which need no torch. One that dies or falls silent is replaced."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any, Protocol

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

from ....core.arrays import Array
from ....core.errors import BisamError, InputError
from ....core.network import Network
from ....core.processes import CONTEXT, core_count
from ....core.seeds import Stream, generator
from ...envs.config import take_step
from ...envs.network_policy import Interface
from ...envs.policy import MISFIT_ERRORS
from .config import PpoRun


@dataclass(frozen=True)
class RolloutRequest:
    """What a worker needs for its next rollouts."""

    actor: Network
    std: Array  # of the noise on each output
    steps: int  # trained so far
    difficulty: float


@dataclass
class Rollout:
    """Steps of one environment. An input is the flat observation followed by `info["truth"]`, if there is one."""

    inputs: Array
    outputs: Array
    rewards: Array
    terminated: Array
    cut: Array  # true where no later step of this rollout belongs to the same episode
    inputs_after_cuts: list[Array] = field(default_factory=list)
    episodes: list[tuple[float, int, bool]] = field(default_factory=list)  # return, length, terminated
    reward_terms: Counter[str] = field(default_factory=Counter)  # summed


class Collector(Protocol):
    """Where the rollouts come from."""

    @property
    def replaced(self) -> int:
        """How many workers, or robots of the batch, broke down."""
        ...

    def collect(self, request: RolloutRequest, interrupted: Callable[[], bool]) -> list[Rollout] | None: ...

    def close(self) -> None: ...


class RolloutCollector:
    """Runs one copy of the environment. Its draws depend on its index and the steps trained, and not on its worker."""

    def __init__(self, config: PpoRun, index: int) -> None:
        self._config, self._index, self.env = config, index, config.open_training_env()
        if not isinstance(actions := self.env.action_space, spaces.Box):
            raise InputError(f"PPO needs box actions, not {actions}; the preset dqn takes discrete ones")
        self.interface = Interface(self.env.observation_space, actions)
        self._inputs: Array | None = None
        self._return, self._length = 0.0, 0

    def _inputs_of(self, observation: Any, info: dict[str, Any]) -> Array:
        try:
            flat = np.asarray(spaces.flatten(self.env.observation_space, observation))
            flat = flat.reshape(self.interface.state_size)
        except MISFIT_ERRORS as error:
            raise InputError(
                f"an observation does not fit the environment's {self.env.observation_space}: {observation!r:.200}. "
                "A wrapper that changes observations must also set its observation_space"
            ) from error
        return np.concatenate([flat, np.ravel(info.get("truth", ()))], dtype=np.float32)

    def start_episode(self, rng: np.random.Generator, difficulty: float) -> Array:
        options = {"difficulty": difficulty} if self._config.has_curriculum else None
        self._return, self._length = 0.0, 0
        return self._inputs_of(*self.env.reset(seed=int(rng.integers(2**31)), options=options))

    def collect(self, request: RolloutRequest) -> Rollout:
        horizon = self._config.ppo.learner.horizon
        rng = generator(self._config.seed, Stream.TRAINING_WORLD, self._index, request.steps)
        inputs = self.start_episode(rng, request.difficulty) if self._inputs is None else self._inputs
        noise = (request.std * rng.standard_normal((horizon, len(request.std)))).astype(np.float32)
        terminated, cut = np.zeros((2, horizon), bool)
        rollout = Rollout(
            np.zeros((horizon, len(inputs)), np.float32), noise, np.zeros(horizon), terminated, cut
        )
        for index in range(horizon):
            rollout.inputs[index] = inputs
            rollout.outputs[index] += request.actor(inputs[: self.interface.state_size])
            step = take_step(self.env, self.interface.action(rollout.outputs[index]))
            inputs = self._inputs_of(step.observation, step.info)
            rollout.rewards[index], rollout.terminated[index] = step.reward, step.terminated
            rollout.reward_terms.update(step.info.get("reward_terms", ()))
            self._return, self._length = self._return + step.reward, self._length + 1
            if step.ends_episode or index == horizon - 1:
                rollout.cut[index] = True
                rollout.inputs_after_cuts.append(inputs)
            if step.ends_episode:
                rollout.episodes.append((self._return, self._length, step.terminated))
                inputs = self.start_episode(rng, request.difficulty)
        if not np.isfinite(rollout.inputs).all():
            raise BisamError("the environment gave an observation that is not finite")
        self._inputs = inputs
        return rollout


_REPLACEMENTS = 3  # in one round
_POLL_S = 0.1


def _pickled_specs(env_id: str) -> list[bytes]:
    """The registrations that a worker, which does not run the caller's script, may lack.

    They are that of the run's environment, and those that the script defines, which it may wrap.
    """
    pickled = []
    for spec in gymnasium.registry.values():
        creator, is_own = spec.entry_point, env_id in (spec.id, spec.id.rpartition("-v")[0])
        try:
            if isinstance(creator, str) and creator.startswith("__main__:"):
                creator = load_env_creator(creator)
            if is_own or getattr(creator, "__module__", None) == "__main__":
                pickled.append(cloudpickle.dumps(replace(spec, entry_point=creator)))
        except Exception as error:  # pickling runs the script's own code
            if is_own:
                raise InputError(
                    f"env = {env_id} cannot be sent to the worker processes: {error}. "
                    f"Register it in a module, and set env = module:{env_id}"
                ) from error
    return pickled


def _serve(connection: Connection) -> None:
    try:
        config, indices, specs = connection.recv()
        gymnasium.registry.update({spec.id: spec for spec in map(cloudpickle.loads, specs)})
        collectors = [RolloutCollector(config, index) for index in indices]
        while True:
            request = connection.recv()
            connection.send([collector.collect(request) for collector in collectors])
    except (EOFError, ConnectionError):
        return
    except Exception as error:  # the environment's own fault, which a new worker would only repeat
        known = isinstance(error, BisamError)
        message = str(error) if known else f"the environment failed with {type(error).__name__}: {error}"
        connection.send((InputError if isinstance(error, InputError) else BisamError)(message))


class _Worker:
    def __init__(self, config: PpoRun, indices: range, specs: list[bytes]) -> None:
        self.indices, self._setup = indices, (config, indices, specs)
        self._connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def ask(self, request: RolloutRequest) -> Any:
        """None if the process is gone. It blocks, so it runs in a thread, which killing the process frees."""
        try:
            if self._setup:
                self._connection.send(self._setup)
                self._setup = None
            self._connection.send(request)
            return self._connection.recv()
        except (EOFError, OSError):
            return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


class Workers:
    """The processes among which the copies of the environment are shared out."""

    def __init__(self, config: PpoRun) -> None:
        self._config, self.patience_s, self.replaced = config, config.ppo.patience_s, 0
        count = min(config.ppo.workers or core_count(), config.ppo.learner.envs)
        shares = (range(first, config.ppo.learner.envs, count) for first in range(count))
        self._specs = _pickled_specs(config.env)
        self._workers = [_Worker(config, indices, self._specs) for indices in shares]
        self._threads = ThreadPoolExecutor(count)

    @property
    def process_ids(self) -> list[int | None]:
        return [worker.process.pid for worker in self._workers]

    def collect(self, request: RolloutRequest, interrupted: Callable[[], bool]) -> list[Rollout] | None:
        """A rollout from each copy of the environment, in order, or None if interrupted."""
        rollouts: dict[int, Rollout] = {}
        waiting = list(range(len(self._workers)))
        for _ in range(_REPLACEMENTS + 1):
            asked = {place: self._threads.submit(self._workers[place].ask, request) for place in waiting}
            deadline = time.monotonic() + self.patience_s
            while wait(asked.values(), _POLL_S).not_done and time.monotonic() < deadline:
                if interrupted():
                    return None
            if interrupted():
                return None
            for place, answer in asked.items():
                worker, result = self._workers[place], answer.result() if answer.done() else None
                if isinstance(result, BisamError):
                    raise result
                if result is None:
                    worker.stop()
                    self._workers[place] = _Worker(self._config, worker.indices, self._specs)
                    self.replaced += 1
                else:
                    rollouts.update(zip(worker.indices, result, strict=True))
                    waiting.remove(place)
            if not waiting:
                return [rollouts[index] for index in sorted(rollouts)]
        raise BisamError(
            f"a worker died or was silent for patience_s {_REPLACEMENTS + 1} times in a row. "
            "The run keeps its last checkpoint"
        )

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
