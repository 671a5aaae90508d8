"""Where jobs run: in processes here, or on a Dask cluster."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ...core.errors import BisamError, InputError, MissingExtraError
from ...core.messages import log
from ...core.processes import core_count
from .job import Files, run_job

Submit = Callable[[Files], Future[Files]]
_CONNECTING_S = 4


@contextmanager
def here(workers: int | None = None) -> Iterator[Submit]:
    """So many jobs at a time on this machine, or else one for each core."""
    pool, leaving = ThreadPoolExecutor(workers or core_count()), threading.Event()
    try:
        yield lambda config: pool.submit(run_job, config, leaving.is_set)
    finally:
        leaving.set()
        pool.shutdown(cancel_futures=True)


def _run_on_worker(config: Files) -> Files:
    """Dask cannot stop a running task. It marks one that no client wants any more, and the job looks for that."""
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return run_job(config, lambda: task.state == "cancelled")


@contextmanager
def on_cluster(address: str) -> Iterator[Submit]:
    """The scheduler gives the job of a worker that dies to another. Leaving, or dying, ends every job."""
    if not find_spec("distributed"):
        raise MissingExtraError("--cluster", "dask")
    distributed: Any = import_module("distributed")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach the user as ours
    try:
        client = distributed.Client(address, timeout=_CONNECTING_S, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--cluster {address}: must be like tcp://host:8786 ({error})") from error
    except OSError as error:
        raise BisamError(f"no Dask scheduler answered at {address} within {_CONNECTING_S} s") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a robot's meshes
        if not client.nthreads():
            log.info(
                f"The scheduler has no workers yet; waiting for them. Start one with: dask worker {address}"
            )
        executor = client.get_executor(pure=False)
        yield lambda config: executor.submit(_run_on_worker, config)
