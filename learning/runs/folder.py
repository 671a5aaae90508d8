"""Run folders. docs/formats.md describes each file."""

import platform
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from ...core.arrays import Array, all_finite, read_arrays, write_arrays
from ...core.errors import InputError
from ...core.files import new_folder, write_json, write_toml
from ...core.schema import SETTINGS_VERSION
from ...core.tables import TableWriter, read_table
from ...sim_configs import CONFIG_NAME
from ..algorithms.protocol import LearnerDivergedError, Snapshot, Trainer
from ..config import RunConfig
from ..policies import write_policy

RUN_VERSION = 1
CHECKPOINT_NAME = "checkpoint.safetensors"
METRICS_NAME = "metrics.csv"
REPORT_NAME = "report.png"
_PACKAGES = ("bisam", "numpy", "casadi", "pybullet", "gymnasium", "torch", "mujoco")


def write_config(folder: Path, config: RunConfig, without: Collection[str] = ()) -> None:
    """Writes config.toml, with copies of the files that it names."""
    table = {key: value for key, value in config.stored_table(folder).items() if key not in without}
    write_toml(folder / CONFIG_NAME, table, SETTINGS_VERSION)


def create_run(path: Path, config: RunConfig, trainer: Trainer) -> None:
    """Makes a run folder. It appears with its first checkpoint, so that it can always be resumed."""
    installed = {
        package.name: package.version for name in _PACKAGES for package in metadata.distributions(name=name)
    }
    with new_folder(path) as folder:
        write_config(folder, config)
        versions = {"python": platform.python_version()} | installed
        write_json(folder / "run.json", {"seed": config.seed, "versions": versions}, RUN_VERSION)
        metrics = TableWriter(folder / METRICS_NAME, ["steps", *trainer.columns], RUN_VERSION)
        checkpoint_writer(folder, trainer, metrics)()
        metrics.close()


def checkpoint_writer(folder: Path, trainer: Trainer, metrics: TableWriter) -> Callable[[], float]:
    """Captures the trainer now. The result writes it, from any thread, and returns the seconds that took."""
    checkpoint, policy = trainer.checkpoint(), trainer.policy()
    about = {"steps": trainer.steps, "metrics_bytes": metrics.size_bytes, "trainer": checkpoint.about}

    def write() -> float:
        started = time.perf_counter()
        if not all_finite(checkpoint.arrays.values()):  # such as a critic, which is no part of the policy
            raise LearnerDivergedError(about["steps"])
        metrics.sync()
        write_arrays(folder / CHECKPOINT_NAME, checkpoint.arrays, about, RUN_VERSION)
        write_policy(folder, policy)
        return time.perf_counter() - started

    return write


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps other processes from training in that folder."""
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"{folder} is being trained by another process") from error
    try:
        yield
    finally:
        lock.release()


def _restore(path: Path, trainer: Trainer) -> dict[str, Any]:
    """Returns the checkpoint's description."""
    arrays, about = read_arrays(path, RUN_VERSION)
    if "trainer" not in about:
        raise InputError(f"{path} is not a checkpoint; start a new run from a policy with --init")
    if not all_finite(arrays.values()):
        raise InputError(f"{path} holds weights that are not finite; start a new run, with --init or without")
    misfit = InputError(
        f"{path} does not fit {CONFIG_NAME}, so one was edited or replaced. Undo that, or start a new run"
    )
    for name, array in trainer.checkpoint().arrays.items():
        if array.size and (name not in arrays or arrays[name].shape != array.shape):
            raise misfit
    try:
        trainer.restore(Snapshot(arrays, about["trainer"]), about["steps"])
    except (KeyError, ValueError) as error:
        raise misfit from error
    return about


@contextmanager
def continue_run(folder: Path, trainer: Trainer) -> Iterator[TableWriter]:
    """Put the trainer and the metrics back to the last checkpoint, and keep other processes out."""
    with exclusive(folder):
        about = _restore(folder / CHECKPOINT_NAME, trainer)
        metrics = TableWriter(
            folder / METRICS_NAME, ["steps", *trainer.columns], RUN_VERSION, about["metrics_bytes"]
        )
        try:
            yield metrics
        finally:
            metrics.close()


def read_metrics(folder: Path) -> dict[str, Array]:
    """Each column of a run's metrics.csv."""
    columns, rows = read_table(folder / METRICS_NAME, RUN_VERSION)
    return dict(zip(columns, rows.T, strict=True))
