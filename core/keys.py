"""Nested tables of settings, and the dotted keys such as `gait.period_s` that address them."""

from collections.abc import Mapping
from typing import Any


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def with_keys(table: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with dotted keys such as `gait.period_s` set."""
    table = dict(table)
    for key, value in values.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        table = merge(table, value)
    return table


def dotted_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `with_keys`: every value of a nested table, by its dotted key."""
    values = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            values |= {f"{key}.{inner}": each for inner, each in dotted_keys(value).items()}
        else:
            values[key] = value
    return values
