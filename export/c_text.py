"""Pieces of C source. Users' names reach the source only through `identifiers` and `string`."""

import re
import textwrap
from collections.abc import Iterable, Mapping

import numpy as np

from ..core.arrays import Array
from ..robots.layout import Field, Layout

_MAX_IDENTIFIER = 40  # with its prefix, within the 63 characters that C99 tells apart


def identifiers(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A distinct run of capitals, digits and underscores for each name. It needs a prefix, as it may start with a digit."""
    used, result = set(taken), []
    for name in names:
        stem = candidate = (
            re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_").upper()[:_MAX_IDENTIFIER] or "UNNAMED"
        )
        number = 1
        while candidate in used:
            number += 1
            candidate = f"{stem}_{number}"
        used.add(candidate)
        result.append(candidate)
    return result


def string(text: str) -> str:
    """A C string literal, with all but plain characters escaped."""
    return (
        '"'
        + "".join(
            chr(byte) if re.match(rb"[\w .-]", bytes([byte])) else f"\\{byte:03o}" for byte in text.encode()
        )
        + '"'
    )


def number(value: float) -> str:
    """A C literal of type float."""
    return np.format_float_positional(np.float32(value), trim="0") + "f"


def member(field: Field) -> str:
    """A field's name as a struct's member."""
    return field.name.replace(".", "_")


def members(layout: Layout, axis_names: Mapping[tuple[str, ...], str]) -> str:
    """A struct's body. `axis_names` gives the constant that sizes an axis, which then needs no list of labels."""
    lines = []
    for field in layout:
        sizes = "".join(f"[{axis_names.get(tuple(axis), len(axis))}]" for axis in field.axes)
        labels = [
            f"({', '.join(axis)})" for axis in field.axes if tuple(axis) not in axis_names and len(axis) <= 4
        ]
        comment = " ".join(filter(None, [f"[{field.unit}]" if field.unit else "", *labels, field.meaning]))
        lines.append(f"    {f'float {member(field)}{sizes};':46} /* {comment} */")
    return "\n".join(lines)


def initialiser(layout: Layout, values: Array) -> str:
    """The body of a struct's initialiser, a member on each line."""

    def braced(array: Array) -> str:
        return number(float(array)) if not array.ndim else "{" + ", ".join(map(braced, array)) + "}"

    lines = []
    for field in layout:
        text = braced(values[layout[field.name]].reshape([len(axis) for axis in field.axes]))
        lines += textwrap.wrap(
            f"/* {member(field)} */ {text},", 110, initial_indent="    ", subsequent_indent="        "
        )
    return "\n".join(lines)
