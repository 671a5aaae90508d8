"""Results go to stdout, as a table or as JSON. Everything else goes to stderr."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    messages.print(text, soft_wrap=True)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(result), allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return (
            "-"
            if math.isnan(value)
            else f"{value:.0f}"
            if abs(value) >= 1000
            else f"{round(value, 3) + 0:.3f}"
        )
    return "-" if value is None else str(value)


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
    """Values that are themselves tables become columns side by side."""
    if as_json:
        print_json(result)
        return
    tables = {name: value for name, value in result.items() if isinstance(value, Mapping)}
    columns = {}
    for name, table in tables.items():  # a table of tables, too
        columns |= table if all(isinstance(value, Mapping) for value in table.values()) else {name: table}
    if plain := [(name, value) for name, value in result.items() if name not in tables]:
        print_table(["", ""], plain)
    if columns:
        measures = dict.fromkeys(measure for column in columns.values() for measure in column)
        print_table(
            ["", *columns],
            ([measure, *(column.get(measure) for column in columns.values())] for measure in measures),
            True,
        )
