"""What hindsight is worth: the same task with and without it, and under each strategy."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.errors import BisamError
from ..runs.folder import read_metrics
from ..sweeps.grid import Job
from ..sweeps.places import here
from ..sweeps.sweep import run_sweep
from .curves import plot_curves
from .figures import figure

_WHOLE_CURVES = {"test.stop_at_return": 1e30}
VARIANTS = {
    "future": {"her.strategy": "future"},
    "final": {"her.strategy": "final"},
    "episode": {"her.strategy": "episode"},
    "random": {"her.strategy": "random"},
    "no hindsight": {"her.strategy": "off"},
    "goal not shown": {"her.strategy": "future", "her.goal_inputs": "none"},
}
_COLOURS = dict(
    zip(VARIANTS, ("tab:blue", "tab:orange", "tab:green", "tab:purple", "tab:red", "tab:gray"), strict=True)
)
_PANELS = {
    "A": ("With hindsight (future) and without", ("future", "no hindsight", "goal not shown")),
    "B": ("Where the new goals come from", ("future", "final", "episode", "random")),
}


def ablate_hindsight(
    config: str, changes: Mapping[str, Any], seeds: int, env: str, path: Path
) -> dict[str, Any]:
    """Sweeps every variant over `seeds` seeds, from that in `changes` up, and plots them. Returns their final scores."""
    jobs = [
        Job(name, {**changes, **own, **_WHOLE_CURVES, "seed": changes["seed"] + index})
        for index in range(seeds)
        for name, own in VARIANTS.items()
    ]
    with TemporaryDirectory() as folder:
        outcome = run_sweep(config, jobs, Path(folder), here, lambda: False)
        if outcome.failures:
            raise BisamError(next(iter(outcome.failures.values())))
        runs = {name: list(map(read_metrics, each)) for name, each in outcome.runs.items()}
    column = "test_success" if np.isfinite(runs["future"][0]["test_success"]).all() else "test_return"
    with figure(
        path, "AB", f"{env}: mean of {seeds} seeds, with 95% intervals", (13, 5), sharey=True
    ) as axes:
        for letter, (title, names) in _PANELS.items():
            axes[letter].set_prop_cycle(color=[_COLOURS[name] for name in names])
            plot_curves(axes[letter], {name: runs[name] for name in names}, column)
            axes[letter].set_title(title)
    return {
        name: {key: float(np.mean([run[f"test_{key}"][-1] for run in each])) for key in ("success", "return")}
        for name, each in runs.items()
    }
