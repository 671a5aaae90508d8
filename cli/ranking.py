"""The ranked table that `sweep` and `compare` print."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from .output import cell, print_table


def print_ranking(rows: Sequence[Mapping[str, Any]]) -> None:
    for task, grouped in groupby(rows, lambda row: row["task"]):
        ranked = list(grouped)
        print(f"\n{task}: {'lower' if ranked[0]['lower_is_better'] else 'higher'} is better")
        print_table(
            ["", ranked[0]["measure"], "95% interval", "seeds"],
            (
                (
                    f"{row['rank']}. {row['label']}",
                    row["mean"],
                    " to ".join(map(cell, row["ci95"])) if len(row["runs"]) > 1 else "-",
                    len(row["runs"]),
                )
                for row in ranked
            ),
            numbers=True,
        )
