"""Results go to stdout, as a table or as JSON. Everything else goes to stderr."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    messages.print(text, soft_wrap=True)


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
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell(value: Any) -> str:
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
