"""Results go to stdout, as a table or as JSON. Everything else goes to stderr."""

import json
import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..core.messages import STATUS, log

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


_spinners: list[Any] = []
_HEADINGS = {
    "body_contact": "touched",
    "fell": "falls",
    "distance_m": "distance m",
    "speed_error_m_s": "speed err m/s",
    "turn_error_rad_s": "turn err rad/s",
    "rms_tilt_deg": "tilt deg",
    "min_ssm_m": "margin m",
    "slip_m_s": "slip m/s",
    "cost_of_transport": "CoT",
}


def say(text: str) -> None:
    """A line on stderr."""
    messages.print(text, soft_wrap=True)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > STATUS:
            say(record.getMessage())
        elif _spinners:
            _spinners[-1].update(Text(record.getMessage()))


def print_messages() -> None:
    """From now on, what the package logs goes to stderr."""
    log.handlers, log.propagate = [_Printer()], False
    log.setLevel(STATUS)


@contextmanager
def working(text: str) -> Iterator[None]:
    """A spinner on a terminal, beside the latest status."""
    with messages.status(text) as spinner:
        _spinners.append(spinner)
        try:
            yield
        finally:
            _spinners.pop()


@dataclass
class _JsonOutput:
    stream: TextIO | None = None
    written: bool = False


_json_output = _JsonOutput()


def keep_stdout_for_json() -> None:
    """From now on all else that is printed goes to stderr, also by users' code and by child processes."""
    _json_output.stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)


def print_json(result: Mapping[str, Any]) -> None:
    """Only the first call prints."""
    if not _json_output.written:
        print(json.dumps(_plain(result), allow_nan=False), file=_json_output.stream, flush=True)
        _json_output.written = True


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if _is_unknown(value):
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 3) + 0:.3f}"
    return str(value)


def _is_unknown(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], numbers: bool = False) -> None:
    """With `numbers`, all columns but the first are aligned right."""
    table = Table(box=None, pad_edge=False, show_header=any(header))
    for index, name in enumerate(header):
        table.add_column(
            Text(name), justify="right" if numbers and index else "left", overflow="fold", no_wrap=index == 0
        )
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console()
    (console if console.is_terminal else Console(width=160)).print(table)


def print_result(result: Mapping[str, Any], as_json: bool) -> None:
    """Values that are themselves tables become columns side by side. Rows with nothing to show are left out."""
    if as_json:
        print_json(result)
        return
    tables = {name: value for name, value in result.items() if isinstance(value, Mapping)}
    columns = {}
    for name, table in tables.items():  # a table of tables, too
        columns |= table if all(isinstance(value, Mapping) for value in table.values()) else {name: table}
    if plain := [
        (name, value) for name, value in result.items() if name not in tables and not _is_unknown(value)
    ]:
        print_table(["", ""], plain)
    if columns:
        measures = dict.fromkeys(
            measure
            for column in columns.values()
            for measure, value in column.items()
            if not _is_unknown(value)
        )
        print_table(
            ["", *columns],
            ([measure, *(column.get(measure) for column in columns.values())] for measure in measures),
            True,
        )


def print_ranking(rows: Sequence[Mapping[str, Any]]) -> None:
    """The table of `sweep` and `compare`."""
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


def print_scorecard(card: Mapping[str, Any], measures: Sequence[str], shares: Sequence[str]) -> None:
    """A row for each course and contestant. `shares` are the measures that count runs."""
    rows = (
        [course * (index == 0), contestant, *(_interval_cell(row, measure, shares) for measure in measures)]
        for course, by_name in card.items()
        for index, (contestant, row) in enumerate(by_name.items())
    )
    print_table(["", "", *(_HEADINGS.get(measure, measure) for measure in measures)], rows, numbers=True)


def _interval_cell(row: dict[str, Any], measure: str, shares: Sequence[str]) -> str:
    mean, (low, high) = row[measure], row[f"{measure}_ci95"]
    if measure in shares:
        return f"{mean * row['runs']:.0f}/{row['runs']}" + f" ({low:.0%}-{high:.0%})" * (measure == "toppled")
    digits = 3 if abs(mean) < 0.2 else 2
    return f"{mean:.{digits}f}±{high - mean:.{digits}f}".replace("±nan", "").replace("nan", "-")
