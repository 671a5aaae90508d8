from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from ...core.files import unused_name
from .. import options
from ..interrupts import INTERRUPTED_STATUS, deferred_interrupts
from ..output import print_json, say
from ..ranking import print_ranking

_PLOT_MARK = "bisam sweep replaces this plot when it is run again"


def sweep(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A preset's name or a TOML file.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For the runs; by default under sweeps/. Only missing ones are trained."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each combination, on seeds from --seed up.")] = 3,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Values to try. May be repeated.", show_default=False),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=1024, help="Runs at a time on this machine; by default one a core."),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers instead.")
    ] = None,
    engine: options.Engine = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Train every combination of some keys on several seeds, and rank them.

    Example: bisam sweep q-learning --seeds 5 --vary learner.rate=0.1,0.5 --out sweeps/rates
    """
    with deferred_interrupts() as interrupted:
        from ...core.processes import core_count
        from ...learning.analysis.comparison import rank
        from ...learning.analysis.curves import plot_ranking
        from ...learning.analysis.figures import has_mark
        from ...learning.sweeps.grid import jobs_of, parse_variations
        from ...learning.sweeps.places import here, on_cluster
        from ...learning.sweeps.sweep import run_sweep
        from ...sim_configs import load_config

        if cluster and workers:
            raise InputError("--workers counts processes on this machine, and has no effect with --cluster")
        changes, folder = options.changes(assignments, seed, engine), out or Path("sweeps", Path(config).stem)
        first = changes.get("seed", load_config(config)[0].get("seed", 0))
        if type(first) is not int:
            raise InputError(f"seed = {first!r}: must be a whole number")
        jobs = jobs_of(changes, parse_variations(vary or []), first, seeds)
        outcome = run_sweep(
            config,
            jobs,
            folder,
            lambda: on_cluster(cluster, say) if cluster else here(workers or core_count()),
            say,
            interrupted,
        )
    ranking = rank(outcome.runs)
    plot = unused_name(folder / "ranking.png", lambda path: has_mark(path, _PLOT_MARK))
    if ranking:
        plot_ranking(ranking, plot, _PLOT_MARK)
    if as_json:
        counts = {"trained": outcome.trained, "failed": outcome.failures, "interrupted": interrupted()}
        print_json(
            {"sweep": str(folder), "plot": str(plot) if ranking else None, "ranking": ranking} | counts
        )
    else:
        print_ranking(ranking)
        say(
            f"\nThe plot is {plot}" * bool(ranking)
            + "".join(f"\nFailed: {name}: {why}" for name, why in outcome.failures.items())
        )
    if interrupted():
        say("Stopped. The same command trains the runs that are missing.")
        raise typer.Exit(INTERRUPTED_STATUS)
    if outcome.failures:
        raise typer.Exit(1)
