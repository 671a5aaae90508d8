"""Learning curves of several runs on one plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array


def plot_curves(axes: Any, runs: Mapping[str, Sequence[Mapping[str, Array]]], column: str) -> None:
    """For each label, the mean of its runs' metrics and the band from their lowest to their highest."""
    for label, each in runs.items():
        steps = each[0]["steps"]
        curves = np.array([np.interp(steps, metrics["steps"], metrics[column]) for metrics in each])
        (line,) = axes.plot(steps, curves.mean(axis=0), label=label)
        axes.fill_between(
            steps, curves.min(axis=0), curves.max(axis=0), color=line.get_color(), alpha=0.15, linewidth=0
        )
    axes.set(xlabel="steps", ylabel=column.replace("_", " "))
    axes.legend()
