"""Worker processes that collect segments. One that dies or falls silent is replaced, a few times."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from multiprocessing.connection import Connection
from typing import Any

from ....core.errors import BisamError, InputError
from ....core.processes import CONTEXT, core_count
from .config import PpoRun
from .rollouts import Order, Roller, Segment

_REPLACEMENTS = 3  # in one round
_POLL_S = 0.1


def _serve(connection: Connection) -> None:
    try:
        config, indices = connection.recv()
        rollers = [Roller(config, index) for index in indices]
        while True:
            order = connection.recv()
            connection.send([roller.collect(order) for roller in rollers])
    except (EOFError, ConnectionError):
        return
    except Exception as error:  # the environment's own fault, which a new worker would only repeat
        known = isinstance(error, BisamError)
        message = str(error) if known else f"the environment failed with {type(error).__name__}: {error}"
        connection.send((InputError if isinstance(error, InputError) else BisamError)(message))


class _Worker:
    def __init__(self, config: PpoRun, indices: range) -> None:
        self.indices, self._setup = indices, (config, indices)
        self._connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def ask(self, order: Order) -> Any:
        """None if the process is gone. It blocks, so it runs in a thread, which killing the process frees."""
        try:
            if self._setup:
                self._connection.send(self._setup)
                self._setup = None
            self._connection.send(order)
            return self._connection.recv()
        except (EOFError, OSError):
            return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


class Workers:
    def __init__(self, config: PpoRun) -> None:
        self._config, self.patience_s, self.replaced = config, config.ppo.patience_s, 0
        count = min(config.ppo.workers or core_count(), config.ppo.learner.envs)
        self._workers = [
            _Worker(config, range(first, config.ppo.learner.envs, count)) for first in range(count)
        ]
        self._threads = ThreadPoolExecutor(count)

    @property
    def process_ids(self) -> list[int | None]:
        return [worker.process.pid for worker in self._workers]

    def collect(self, order: Order, interrupted: Callable[[], bool]) -> list[Segment] | None:
        """A segment from each copy of the environment, in order, or None if interrupted."""
        segments: dict[int, Segment] = {}
        waiting = list(range(len(self._workers)))
        for _ in range(_REPLACEMENTS + 1):
            asked = {place: self._threads.submit(self._workers[place].ask, order) for place in waiting}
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
                    self._workers[place] = _Worker(self._config, worker.indices)
                    self.replaced += 1
                else:
                    segments.update(zip(worker.indices, result, strict=True))
                    waiting.remove(place)
            if not waiting:
                return [segments[index] for index in sorted(segments)]
        raise BisamError(
            f"a worker died or was silent for patience_s {_REPLACEMENTS + 1} times in a row. "
            "The run keeps its last checkpoint"
        )

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
