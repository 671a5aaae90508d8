"""Many runs at once: sweeping keys and seeds, ranking finished runs, and the ablation of hindsight."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import unused_name
from ..core.outputs import check_force, check_picture_name
from ..learning.analysis.ablation import ablate_hindsight
from ..learning.analysis.comparison import find_runs, group_runs, rank
from ..learning.analysis.curves import plot_ranking
from ..learning.analysis.figures import has_mark
from ..learning.policies import resolve
from ..learning.sweeps.grid import jobs_of
from ..learning.sweeps.places import here, on_cluster
from ..learning.sweeps.sweep import run_sweep
from ..sim_configs import load_config
from .arguments import Interrupted, PathLike, Settings, changes_of, check_count, config_name, never

_PLOT_MARK = "bisam sweep replaces this plot when it is run again"


@dataclass(frozen=True)
class Sweep:
    """`ranking` has a row for each combination, the best first. `failed` gives the reason for each run that did."""

    sweep: Path
    plot: Path | None
    ranking: list[dict[str, Any]]
    trained: int
    failed: dict[str, str]
    interrupted: bool

    def __fspath__(self) -> str:
        return str(self.sweep)


def sweep(
    config: PathLike,
    out: PathLike | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 3,
    settings: Settings = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    interrupted: Interrupted = never,
) -> Sweep:
    """Trains every combination of the values in `vary` on `seeds` seeds, and ranks them. Finished runs are kept."""
    check_count("seeds", seeds)
    check_count("workers", workers)
    if cluster and workers:
        raise InputError("--workers counts processes on this machine, and has no effect with --cluster")
    name, changes = config_name(config) or "", changes_of(settings, seed)
    folder = Path(out or Path("sweeps", Path(name).stem))
    if type(first := changes.get("seed", load_config(name)[0].get("seed", 0))) is not int:
        raise InputError(f"seed = {first!r}: must be a whole number")
    jobs = jobs_of(changes, changes_of(vary), first, seeds)
    outcome = run_sweep(
        name, jobs, folder, lambda: on_cluster(cluster) if cluster else here(workers), interrupted
    )
    ranking, plot = (
        rank(outcome.runs),
        unused_name(folder / "ranking.png", lambda path: has_mark(path, _PLOT_MARK)),
    )
    if ranking:
        plot_ranking(ranking, plot, _PLOT_MARK)
    return Sweep(folder, plot if ranking else None, ranking, outcome.trained, outcome.failures, interrupted())


@dataclass(frozen=True)
class Comparison:
    """`differences` gives, for each key in which the groups of runs differ, each group's value."""

    plot: Path | None
    ranking: list[dict[str, Any]]
    differences: dict[str, dict[str, str]]


def compare(runs: Sequence[PathLike], out: PathLike | None = None, *, force: bool = False) -> Comparison:
    """Ranks run folders, or all those in a folder, on their task's own score. `out` names a plot."""
    check_force(force, "--out", out)
    if out := Path(out) if out else None:
        check_picture_name(out, force)
    paths = [Path(runs)] if isinstance(runs, str | os.PathLike) else list(map(Path, runs))
    groups, differences = group_runs(find_runs(paths))
    ranking = rank(groups)
    if out:
        plot_ranking(ranking, out)
    return Comparison(out, ranking, differences)


@dataclass(frozen=True)
class Ablation:
    """The final success and return of each variant."""

    plot: Path
    measures: dict[str, dict[str, float]]


def ablate(
    config: PathLike = "point-world",
    out: PathLike | None = None,
    *,
    seeds: int = 3,
    settings: Settings = None,
    seed: int | None = None,
    force: bool = False,
) -> Ablation:
    """Trains with each strategy of hindsight, with none, and blind to the goal, and plots the learning curves."""
    check_count("seeds", seeds)
    check_force(force, "--out", out)
    check_picture_name(out := Path(out or unused_name(Path("hindsight.png"))), force)
    name, changes = config_name(config) or "", changes_of(settings, seed)
    checked = resolve(name, None, changes, "ablate")[1]
    if checked.kind != "her" or not (checked.steps and checked.test.episodes):
        raise InputError(f"{name} must be of kind her, with steps and test.episodes above 0")
    return Ablation(out, ablate_hindsight(name, changes | {"seed": checked.seed}, seeds, checked.env, out))
