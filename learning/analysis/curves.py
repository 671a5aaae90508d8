"""Learning curves and final scores of groups of runs, with their intervals over seeds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...core.arrays import Array
from ...core.errors import InputError
from ..runs.folder import METRICS_NAME, read_metrics
from .figures import figure
from .intervals import bootstrap_interval

_CURVE_POINTS = 100
# A run's learning curve is the first of these that its metrics have.
_HEADLINES = (
    "margin_ratio", "tipping_rate", "test_success", "test_return", "squared_wait",
    "rms_error", "greedy_value", "train_return", "reward", "td_error",
)  # fmt: skip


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


def _metrics(run: Path) -> dict[str, Array]:
    """In the order of their steps, however the file was sorted."""
    metrics = read_metrics(run)
    if "steps" not in metrics or len(metrics) < 2 or not np.isfinite(metrics["steps"]).all():
        raise InputError(
            f"{run / METRICS_NAME} needs a column steps with a number in every row, and a measure"
        )
    order = np.argsort(metrics["steps"], kind="stable")
    return {name: values[order] for name, values in metrics.items()}


def _headline(metrics: Mapping[str, Array]) -> str:
    return next(name for name in (*_HEADLINES, *metrics) if name in metrics and name != "steps")


def plot_ranking(rows: Sequence[Mapping[str, Any]], path: Path, mark: str = "") -> None:
    """For each task, the learning curves and the final scores of its ten best groups."""
    tasks = list(dict.fromkeys(row["task"] for row in rows))[:10]
    mosaic = ";".join(f"{chr(65 + index) * 2}{chr(97 + index)}" for index in range(len(tasks)))
    with figure(
        path, mosaic, "Means over seeds, with 95% bootstrap intervals", (14, 1 + 4.5 * len(tasks)), mark
    ) as axes:
        for index, task in enumerate(tasks):
            best = [row for row in rows if row["task"] == task][:10]
            curves = axes[chr(65 + index)]
            finals = axes[chr(97 + index)]
            metrics = {
                f"{row['rank']}. {row['label']}": [_metrics(Path(run)) for run in row["runs"]] for row in best
            }
            plot_curves(curves, metrics, _headline(next(iter(metrics.values()))[0]))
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
