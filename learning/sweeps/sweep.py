"""A sweep's folder: a run folder appears in it, whole, for each job that finishes."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import InputError
from ...core.files import new_folder
from ...core.messages import log
from ...core.schema import refuse_idle
from ...sim_configs import CONFIG_NAME
from ..policies import POLICY_NAME, idle_choices, resolve
from ..runs.folder import METRICS_NAME, exclusive, write_config
from ..runs.scores import SCORE_NAME
from .grid import Job
from .job import Files, pack, unpack
from .places import Submit

_POLL_S = 0.2


@dataclass
class SweepOutcome:
    runs: dict[str, list[Path]] = field(default_factory=dict)  # the finished ones, by label
    failures: dict[str, str] = field(default_factory=dict)  # by folder
    trained: int = 0


def _config_files(config: str, changes: Mapping[str, Any], shared: dict[bytes, bytes]) -> Files:
    """With every file of the user's that it names. Equal files are held in memory once."""
    settings = resolve(config, None, changes)[1]
    with TemporaryDirectory() as scratch:
        write_config(Path(scratch), settings.for_one_core())
        return {name: shared.setdefault(data, data) for name, data in pack(Path(scratch)).items()}


def _idle_in_all(config: str, jobs: list[Job]) -> dict[str, str]:
    """The keys that no job would read. One that only some combinations read is in order."""
    idle: dict[str, str] = {}
    for index, job in enumerate({job.label: job for job in jobs}.values()):
        own = idle_choices(resolve(config, None, job.changes)[1], config, None, job.changes, "train")
        idle = {key: cause for key, cause in own.items() if not index or key in idle}
        if not idle:
            break
    return idle


def run_sweep(
    config: str,
    jobs: list[Job],
    folder: Path,
    place: Callable[[], AbstractContextManager[Submit]],
    interrupted: Callable[[], bool],
) -> SweepOutcome:
    """Trains the jobs that are missing. One that was cut short starts again, since a resumed run may differ."""
    if (folder / CONFIG_NAME).exists():
        raise InputError(f"{folder} is a run or a bundle; choose another --out")
    outcome, configs, shared = SweepOutcome(), {}, {}
    for job in jobs:
        try:
            configs[job.folder] = _config_files(config, job.changes, shared)
        except InputError as error:
            outcome.failures[job.folder] = str(error)
    if not configs:
        raise InputError(next(iter(outcome.failures.values())))
    refuse_idle(_idle_in_all(config, [job for job in jobs if job.folder in configs]))
    for name, reason in outcome.failures.items():
        log.info(f"{name} cannot start: {reason}")
    for name, files in configs.items():
        if (folder / name).exists() and not all(
            (folder / name / each).is_file() for each in (POLICY_NAME, METRICS_NAME, SCORE_NAME)
        ):
            raise InputError(
                f"{folder / name} is not a whole run; delete it, and the same command trains it again"
            )
        # Written afresh, since the run may be in an earlier format.
        if (folder / name).exists() and _config_files(str(folder / name / CONFIG_NAME), {}, shared) != files:
            raise InputError(
                f"{folder / name} was trained with other settings or files; choose another --out, "
                f"or go on with its settings by giving {folder / name / CONFIG_NAME} as CONFIG"
            )
    if missing := [name for name in configs if not (folder / name).exists()]:
        with place() as submit, exclusive(folder):
            log.info(f"Training {len(missing)} of {len(jobs)} runs in {folder}")
            running = {submit(configs[name]): name for name in missing}
            while running and not interrupted():
                for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
                    name = running.pop(future)
                    if error := "the cluster was lost" if future.cancelled() else future.exception():
                        outcome.failures[name] = str(error) or type(error).__name__
                    else:
                        with new_folder(folder / name) as scratch:
                            unpack(future.result(), scratch)
                        outcome.trained += 1
                    log.info(
                        f"{len(missing) - len(running)}/{len(missing)} {name}"
                        + f" failed: {error}" * bool(error)
                    )
    for job in jobs:
        if job.folder in configs and (folder / job.folder).exists():
            outcome.runs.setdefault(job.label, []).append(folder / job.folder)
    return outcome
