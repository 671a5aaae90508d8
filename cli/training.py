"""What `train` and `demo` do around the training loop: the run folder, progress and the report."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import require_unused, unused_name
from ..learning.algorithms.protocol import Kind, Trainer, Use, kind_of
from ..learning.policies import StoredPolicy, open_policy, read_config, resolve
from ..learning.runs.folder import CHECKPOINT_NAME, REPORT_NAME, create_run, read_metrics
from ..learning.runs.training import resumed_config, train
from ..sim_configs import with_keys
from .output import say
from .progress import progress_bar


@dataclass(frozen=True)
class Plan:
    kind: Kind[Any]
    config: Any
    folder: Path
    start: StoredPolicy | None = None
    is_new: bool = True
    resume_flags: tuple[str, ...] = ()


def plan_training(
    config: str | None,
    changes: Mapping[str, Any],
    out: Path | None,
    init: str | None,
    resume: bool,
    use: Use = "train",
) -> Plan:
    if resume and out is None:
        raise InputError("--resume needs --out, the run folder to continue")
    if resume and init:
        raise InputError(
            "--init has no effect with --resume, which goes on from the run's own checkpoint; leave it out"
        )
    # A run that was killed before its folder appeared resumes by starting.
    if resume and out and (config is None or (out.is_dir() and any(out.iterdir()))):
        return Plan(*resumed_config(out, config, changes), out, is_new=False)
    if config is None:
        raise InputError("give a CONFIG, as in `bisam train crawl`; `bisam list` shows the presets")
    folder = out or unused_name(Path("runs", Path(config).stem))
    if (folder / CHECKPOINT_NAME).exists():
        raise InputError(
            f"{folder} already holds a run; choose another --out, or add --resume to continue it"
        )
    require_unused(folder)
    start = open_policy(init) if init else None
    kind, settings = resolve(config, start, changes, use)
    if start and kind is not kind_of(with_keys(read_config(config), changes)):
        raise InputError(f"--init {init} is of kind {settings.kind}, and cannot start a run of {config}")
    return Plan(kind, settings, folder, start)


def run_training(
    plan: Plan,
    interrupted: Callable[[], bool],
    prepare: Callable[[ExitStack, Trainer], Callable[[], bool] | None] = lambda *_: None,
    with_bar: bool = True,
) -> dict[str, Any]:
    """`prepare` may attach a window or a real robot to the trainer, before the folder is made.

    It may return a wider test for interruption.
    """
    with ExitStack() as stack:
        trainer = stack.enter_context(
            closing(plan.kind.trainer(plan.config, plan.start.snapshot if plan.start else None))
        )
        interrupted = prepare(stack, trainer) or interrupted
        if plan.is_new:
            create_run(plan.folder, plan.config, trainer)
        say(f"{'Training in' if plan.is_new else 'Resuming'} {plan.folder}")
        with progress_bar(plan.config.steps, trainer.columns[0], with_bar) as show:
            seconds = train(plan.folder, plan.config, trainer, show, interrupted)
        policy = trainer.policy()
    result = {
        "run": str(plan.folder),
        "steps": trainer.steps,
        "train_seconds": seconds,
        "interrupted": interrupted(),
    }
    if interrupted():
        say(
            f"Stopped, with everything saved. "
            f"Continue with: bisam train --resume --out {shlex.join([str(plan.folder), *plan.resume_flags])}"
        )
        return result
    report = plan.folder / REPORT_NAME
    return (
        result
        | plan.kind.report(plan.config, policy, read_metrics(plan.folder), report)
        | {"report": str(report)}
    )
