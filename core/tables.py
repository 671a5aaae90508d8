"""CSV files of numbers that grow a row at a time. The last column holds the format version."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import BisamError, InputError
from .files import VERSION_KEY, check_version, read_bytes

MAX_TABLE_BYTES = 2 * 2**30


class TableWriter:
    """Rows reach the file whole and at once, so a killed process leaves a readable table."""

    def __init__(self, path: Path, columns: Sequence[str], version: int, keep_bytes: int = 0) -> None:
        """Starts a new table, or continues the first `keep_bytes` of an existing one."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if keep_bytes > (path.stat().st_size if path.exists() else 0):
            raise InputError(f"{path} is missing or shorter than its checkpoint says; restore it to continue")
        self._file = path.open("r+b" if keep_bytes else "wb", buffering=0)
        self._format = "%.9g," * len(columns) + f"{version}\n"
        if keep_bytes:
            self._file.truncate(self._file.seek(keep_bytes))
        else:
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow([*columns, VERSION_KEY])
            self._file.write(header.getvalue().encode())

    def write(self, rows: Array) -> None:
        data = "".join(self._format % tuple(row) for row in rows.tolist()).encode()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise BisamError(f"cannot write to {self._file.name}: {error.strerror}") from error

    @property
    def size_bytes(self) -> int:
        return self._file.tell()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def read_table(path: Path, newest_version: int) -> tuple[list[str], Array]:
    try:
        lines = [
            line
            for line in read_bytes(path, MAX_TABLE_BYTES).decode("utf-8-sig").splitlines()
            if line.strip(", \t")
        ]
        columns = [name.strip() for name in next(csv.reader(lines[:1]), [])]
        if VERSION_KEY not in columns:
            raise ValueError(
                f"its first line must name the columns, separated by commas, {VERSION_KEY} among them"
            )
        # A power cut can tear the last row.
        if len(lines) > 1 and (lines[-1].count(",") < len(columns) - 1 or lines[-1].endswith(",")):
            lines.pop()
        rows = (
            np.loadtxt(lines[1:], delimiter=",", quotechar='"', ndmin=2)
            if lines[1:]
            else np.zeros((0, len(columns)))
        )
        if rows.shape[1] != len(columns):
            raise ValueError(f"it names {len(columns)} columns, but its rows have {rows.shape[1]}")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is not a table that bisam wrote: {error}") from error
    place = columns.index(VERSION_KEY)
    check_version(path, int(np.nan_to_num(rows[:, place]).max(initial=1)), newest_version)
    return columns[:place] + columns[place + 1 :], np.delete(rows, place, axis=1)
