from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from .. import options
from ..interrupts import INTERRUPTED_STATUS, deferred_interrupts
from ..output import print_result


def train(
    config: options.Config = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run folder; by default a new one under runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in --out from its last checkpoint.")
    ] = False,
    init: Annotated[str | None, typer.Option(metavar="POLICY", help="Start from this policy.")] = None,
    gui: Annotated[
        bool, typer.Option("--gui", help="Watch it learn. Training goes on if the window is closed.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each step of a tabular learner.")] = False,
    port: Annotated[str | None, typer.Option(help="Learn on the real robot at this serial port.")] = None,
    calibration: options.Calibration = None,
    baud: options.Baud = options.DEFAULT_BAUD,
    device: Annotated[
        str | None,
        typer.Option(help="Where torch runs updates, such as cuda; short for --set device=DEVICE."),
    ] = None,
    engine: options.Engine = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Train a policy and write a run folder.

    Example: bisam train crawl --set payload.mass=5 --out runs/loaded
    """
    with deferred_interrupts() as interrupted:
        from ..fronts import front_of
        from ..training import plan_training, run_training

        if port and (gui or engine or explain):
            raise InputError("--port trains on a real robot, so --gui, --engine and --explain do not apply")
        options.check_link_flags(calibration, baud, "--port", port)
        changes = options.changes(assignments, seed, engine, device)
        plan = plan_training(config, changes, out, init, resume, "train on robot" if port else "train")

        if port:
            plan = replace(plan, resume_flags=("--port", port, "--baud", str(baud)))
        elif (plan.folder / "calibration.toml").exists():
            raise InputError(
                f"{plan.folder} learned on a real robot, so resuming it needs --port. "
                f"To go on in simulation, start a new run with --init {plan.folder}"
            )

        def prepare(stack: ExitStack, trainer: Any) -> Callable[[], bool] | None:
            if port:
                from ..hardware.training import train_on_robot

                return train_on_robot(stack, plan, trainer, port, baud, calibration, interrupted)
            if explain:
                from ..episodes.explaining import explain as explain_steps

                explain_steps(trainer)
            if gui:
                front_of(plan.config).watch_training(stack, plan.config, trainer, interrupted)
            return None

        result = run_training(plan, interrupted, prepare, with_bar=not explain)
    print_result(result, as_json)
    if result["interrupted"]:
        raise typer.Exit(INTERRUPTED_STATUS)
