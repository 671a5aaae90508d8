"""What hindsight is worth: the same task with and without it, and under each strategy."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....sim_configs import with_keys
from ...analysis.curves import plot_curves
from ...analysis.figures import figure
from .config import DeepConfig
from .trainer import DeepTrainer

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


def _curve(config: DeepConfig) -> dict[str, Array]:
    rows = []
    with closing(DeepTrainer(config, None)) as trainer:
        while trainer.steps < config.steps:
            row = trainer.advance(config.steps, lambda: False)
            rows.append((trainer.steps, row["test_success"], row["test_return"]))
    return dict(zip(("steps", "test_success", "test_return"), np.transpose(rows), strict=True))


def ablate(config: DeepConfig, seeds: int, path: Path, tell: Callable[[str], None]) -> dict[str, Any]:
    """Train every variant on `seeds` seeds and plot them. Returns each one's final scores."""
    runs: dict[str, list[dict[str, Array]]] = {name: [] for name in VARIANTS}
    for name, changes in VARIANTS.items():
        for seed in range(config.seed, config.seed + seeds):
            tell(f"Training {name}, seed {seed}")
            runs[name].append(
                _curve(DeepConfig.parse(with_keys(config.model_dump(), changes | {"seed": seed})))
            )
    column = "test_success" if np.isfinite(runs["future"][0]["test_success"]).all() else "test_return"
    with figure(
        path, "AB", f"{config.env}: mean of {seeds} seeds, with 95% intervals", (13, 5), sharey=True
    ) as axes:
        for letter, (title, names) in _PANELS.items():
            axes[letter].set_prop_cycle(color=[_COLOURS[name] for name in names])
            plot_curves(axes[letter], {name: runs[name] for name in names}, column)
            axes[letter].set_title(title)
    return {
        name: {key: float(np.mean([run[f"test_{key}"][-1] for run in each])) for key in ("success", "return")}
        for name, each in runs.items()
    }
