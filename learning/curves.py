"""Learning curves and final scores of groups of runs, with their intervals over seeds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..core.arrays import Array
from .figures import figure
from .intervals import bootstrap_interval
from .runs import read_metrics

_CURVE_POINTS = 100


def plot_curves(axes: Any, runs: Mapping[str, Sequence[Mapping[str, Array]]], column: str) -> None:
    """For each label, the mean of its runs' metrics and its bootstrap interval. A shorter run keeps its last value."""
    for label, each in runs.items():
        known = [
            (run["steps"][finite], run[column][finite])
            for run in each
            if column in run and (finite := np.isfinite(run[column])).any()
        ]
        if not known:
            continue
        steps = np.linspace(min(at[0] for at, _ in known), max(at[-1] for at, _ in known), _CURVE_POINTS)
        curves = np.array(
            [
                np.interp(steps, at, uniform_filter1d(values, 1 + 2 * (len(at) // _CURVE_POINTS)))
                for at, values in known
            ]
        )
        (line,) = axes.plot(
            steps, curves.mean(axis=0), marker=".", markevery=[-1], label=label.replace("$", r"\$")
        )
        axes.fill_between(steps, *bootstrap_interval(curves), color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel="steps", ylabel=column.replace("_", " "))
    if axes.lines:
        axes.legend(fontsize=8)


def plot_ranking(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """For each task, the learning curves and the final scores of its ten best groups."""
    tasks = list(dict.fromkeys(row["task"] for row in rows))[:10]
    mosaic = ";".join(f"{chr(65 + index) * 2}{chr(97 + index)}" for index in range(len(tasks)))
    with figure(
        path, mosaic, "Means over seeds, with 95% bootstrap intervals", (14, 1 + 4.5 * len(tasks))
    ) as axes:
        for index, task in enumerate(tasks):
            best = [row for row in rows if row["task"] == task][:10]
            curves = axes[chr(65 + index)]
            finals = axes[chr(97 + index)]
            metrics = {
                f"{row['rank']}. {row['label']}": [read_metrics(Path(run)) for run in row["runs"]]
                for row in best
            }
            plot_curves(curves, metrics, list(next(iter(metrics.values()))[0])[1])
            curves.set_title(f"{task}: while learning", parse_math=False)
            for place, row in enumerate(best):
                finals.plot(row["ci95"], [row["rank"]] * 2, color=f"C{place}", linewidth=6, alpha=0.3)
                finals.plot(row["scores"], [row["rank"]] * len(row["scores"]), ".", color=f"C{place}")
                finals.plot(row["mean"], row["rank"], "|", color="black", markersize=14)
            better = "lower" if best[0]["lower_is_better"] else "higher"
            finals.set(
                title="at the end; a dot for each run",
                xlabel=f"{best[0]['measure']} ({better} is better)",
                ylabel="rank",
            )
            finals.set(yticks=range(1, len(best) + 1), ylim=(len(best) + 0.5, 0.5))
