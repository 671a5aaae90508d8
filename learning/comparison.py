"""Runs side by side: those that differ only in their seed form a group, and the groups are ranked and plotted."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..core.arrays import Array
from ..core.errors import InputError
from .figures import figure
from .intervals import bootstrap_interval
from .policies import POLICY_NAME, open_policy, resolve
from .runs import METRICS_NAME, read_metrics
from .scores import score_of
from .sweeps.grid import as_text

_SEARCH_DEPTH = 5
_CURVE_POINTS = 100
_IGNORED_KEYS = ("seed", "workers", "threads", "patience_s")


def find_runs(paths: Sequence[Path]) -> list[Path]:
    """Each is a run folder, or holds some, as a sweep's does."""
    runs = {}
    for path in paths:
        found = [
            each.parent
            for depth in range(_SEARCH_DEPTH)
            for each in sorted(path.glob("[!.]*/" * depth + METRICS_NAME))
        ]
        if not found:
            raise InputError(f"{path} is not a run folder and holds none")
        runs |= {run.resolve(): run for run in found}
    return list(runs.values())


def _settings(run: Path) -> dict[str, str]:
    """A file that the run holds a copy of stands for its contents."""
    settings = {}
    for key, value, *_ in resolve(None, open_policy(run), {})[1].keys_in_depth():
        for name, each in (
            {f"{key}.{name}": each for name, each in value.items()}
            if isinstance(value, dict)
            else {key: value}
        ).items():
            if isinstance(each, str) and Path(each).is_relative_to(run.resolve()):
                files = sorted(Path(each).parent.rglob("*")) if name == "robot" else [Path(each)]
                each = (
                    "file#"
                    + hashlib.sha256(
                        b"".join(path.read_bytes() for path in files if path.is_file())
                    ).hexdigest()[:6]
                )
            settings[name] = as_text(each)
    return {key: value for key, value in settings.items() if key not in _IGNORED_KEYS}


def group_runs(runs: Sequence[Path]) -> tuple[dict[str, list[Path]], dict[str, dict[str, str]]]:
    """The groups, each named after its first run, and each group's value of every key in which two groups differ."""
    by_settings: dict[tuple[tuple[str, str], ...], list[Path]] = {}
    seen = set()
    for run in runs:
        settings = tuple(sorted(_settings(run).items()))
        # A copy or a repeat of a run is no further seed.
        if (
            identity := (
                settings,
                hashlib.sha256((run / POLICY_NAME).read_bytes()).digest(),
                open_policy(run).table["seed"],
            )
        ) not in seen:
            seen.add(identity)
            by_settings.setdefault(settings, []).append(run)
    names = [
        str(each[0].parent if each[0].name.startswith("seed-") else each[0]) for each in by_settings.values()
    ]
    if len(set(names)) < len(names):
        names = [str(each[0]) for each in by_settings.values()]
    tables = dict(zip(names, map(dict, by_settings), strict=True))
    differences = {}
    for key in dict.fromkeys(key for table in tables.values() for key in table):
        kinds = {table["kind"] for table in tables.values() if key in table}
        values = {name: table.get(key, "-") for name, table in tables.items() if table["kind"] in kinds}
        if len(set(values.values())) > 1:
            differences[key] = values
    return dict(zip(names, by_settings.values(), strict=True)), differences


def rank(groups: Mapping[str, Sequence[Path]]) -> list[dict[str, Any]]:
    """The best first, among the groups of each task. A group with a run that has no score comes last."""
    rows = []
    for label, runs in groups.items():
        scores = [score_of(run) for run in runs]
        values, first = np.array([score.value for score in scores]), scores[0]
        rows.append(
            {
                "label": label,
                "task": first.task,
                "measure": first.measure,
                "lower_is_better": first.lower_is_better,
            }
            | {
                "mean": float(values.mean()),
                "ci95": bootstrap_interval(values).tolist(),
                "scores": values.tolist(),
            }
            | {"runs": list(map(str, runs))}
        )
    rows.sort(
        key=lambda row: (
            row["task"],
            math.inf if math.isnan(row["mean"]) else row["mean"] * (2 * row["lower_is_better"] - 1),
        )
    )
    return [
        {"rank": 1 + sum(each["task"] == row["task"] for each in rows[:index])} | row
        for index, row in enumerate(rows)
    ]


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
        (line,) = axes.plot(steps, curves.mean(axis=0), label=label.replace("$", r"\$"))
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
