from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from ...core.files import unused_name
from .. import options
from ..output import print_result


def plot(
    real: Annotated[Path, typer.Argument(metavar="REAL.csv", help="A recording from `bisam run`.")],
    simulated: Annotated[
        Path | None, typer.Argument(metavar="SIMULATED.csv", help="A recording from `bisam sim`.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Simulate this policy under the recorded commands.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="F.png", help="By default a new one beside REAL.csv.")
    ] = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Plot a real recording over a simulated one.

    Example: bisam plot real.csv --policy bundle
    """
    from ...export.bundle import deployment
    from ...learning.policies import open_policy, resolve
    from ...tasks.gait.replaying import read_recording
    from ...viewer.walk.real_over_simulated import plot_over, simulate_like

    options.check_force(force, "--out", out)
    out = out or unused_name(real.with_suffix(".png"))
    if not (simulated or policy):
        raise InputError("give a simulated recording, or --policy to simulate one")
    options.check_picture_name(out, force)
    stored = open_policy(policy or "model")
    config = resolve(
        None, stored, options.changes(assignments, engine=engine), "plot recordings" if simulated else "plot"
    )[1]
    if config.front != "gait":
        raise InputError(f"plot compares walks, and {policy} is not a walking policy")
    deployed = deployment(config, stored)
    recording = read_recording(real, deployed.config)
    reference = (
        read_recording(simulated, deployed.config) if simulated else simulate_like(recording, deployed)
    )
    print_result({"plot": str(out)} | plot_over(recording, reference, deployed.spec.model, out), as_json)
