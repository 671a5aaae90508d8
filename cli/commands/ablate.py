from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .. import options
from ..output import print_result, say


def ablate(
    config: options.Config = "point-world",
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each variant.")] = 3,
    out: Annotated[
        Path | None, typer.Option(metavar="F.png", help="The plot; by default a new hindsight.png.")
    ] = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Plot what hindsight replay is worth.

    It trains with each of the four strategies, with none, and with a policy that is not shown the goal.

    Example: bisam ablate point-world --seeds 3
    """
    from ...learning.algorithms.off_policy.ablation import ablate as run_variants
    from ...learning.policies import resolve

    out = options.picture_path(out, Path("hindsight.png"), force)
    _, settings = resolve(config, None, options.changes(assignments, seed), "ablate")
    if settings.kind != "her" or not (settings.steps and settings.test.episodes):
        raise InputError(f"{config} must be of kind her, with steps and test.episodes above 0")
    print_result({"plot": str(out)} | run_variants(settings, seeds, out, say), as_json)
