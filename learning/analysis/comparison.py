"""Runs side by side: those that differ only in their seed form a group, and the groups are ranked."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.files import digest_of
from ..policies import POLICY_NAME, open_policy, resolve
from ..runs.folder import METRICS_NAME
from ..runs.scores import score_of
from ..sweeps.grid import as_text
from .intervals import bootstrap_interval

_SEARCH_DEPTH = 5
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
    """Every key as text. A file that the run holds a copy of stands for its contents."""
    settings = {}
    for key, value, *_ in resolve(None, open_policy(run), {})[1].keys_in_depth():
        entries = (
            {f"{key}.{name}": each for name, each in value.items()}
            if isinstance(value, dict)
            else {key: value}
        )
        for name, each in entries.items():
            if isinstance(each, str) and Path(each).is_relative_to(run.resolve()):
                files = sorted(Path(each).parent.rglob("*")) if name == "robot" else [Path(each)]
                each = f"file#{digest_of(filter(Path.is_file, files))[:6]}"
            settings[name] = as_text(each)
    return settings


def group_runs(runs: Sequence[Path]) -> tuple[dict[str, list[Path]], dict[str, dict[str, str]]]:
    """The groups, each named after its first run, and each group's value of every key in which two groups differ."""
    by_settings: dict[tuple[tuple[str, str], ...], list[Path]] = {}
    seen = set()
    for run in runs:
        table = _settings(run)
        settings = tuple(sorted((key, value) for key, value in table.items() if key not in _IGNORED_KEYS))
        identity = settings, table["seed"], digest_of([run / POLICY_NAME])
        if identity not in seen:  # a copy or a repeat of a run is no further seed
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
                "mean": float(values.mean()),
                "ci95": bootstrap_interval(values).tolist(),
                "scores": values.tolist(),
                "runs": list(map(str, runs)),
            }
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
