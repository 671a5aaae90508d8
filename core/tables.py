"""CSV files of numbers that grow a row at a time. A column holds the format version, and all are read by name."""

import csv
import io
import math
import os
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import BisamError, InputError
from .files import VERSION_KEY, check_version, clear_leftovers

MAX_TABLE_BYTES = 2 * 2**30
_SAMPLE_CHARACTERS = 2**16  # from which the delimiter is judged
_HEADER_WITHIN_ROWS = 20  # people put titles above it
_UNKNOWN = ("", "NA", "#N/A")  # NaN, as pandas, R and spreadsheets write it


class TableWriter:
    """Rows reach the file whole and at once, so a killed process leaves a readable table."""

    def __init__(self, path: Path, columns: Sequence[str], version: int, keep_bytes: int = 0) -> None:
        """Starts a new table, or continues the first `keep_bytes` of an existing one."""
        path.parent.mkdir(parents=True, exist_ok=True)
        clear_leftovers(path)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerow([*columns, VERSION_KEY])
        header, row_end = text.getvalue().encode(), f"{version}\n"
        if keep_bytes:
            _require_as_written(path, header, f",{row_end}".encode(), keep_bytes)
        self._file = path.open("r+b" if keep_bytes else "wb", buffering=0)
        self._format = "%.9g," * len(columns) + row_end
        if keep_bytes:
            self._file.truncate(self._file.seek(keep_bytes))
        else:
            self._file.write(header)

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


def _require_as_written(path: Path, header: bytes, row_end: bytes, size_bytes: int) -> None:
    """In a table that was saved again, the cut would fall inside a row, and new rows under other columns."""
    if size_bytes > (path.stat().st_size if path.exists() else 0):
        raise InputError(f"{path} is missing or shorter than its checkpoint says; restore it to continue")
    with path.open("rb") as file:
        starts_alike = file.read(len(header)) == header
        file.seek(size_bytes - len(row_end))
        if not starts_alike or (size_bytes > len(header) and file.read(len(row_end)) != row_end):
            raise InputError(
                f"{path} was edited or saved by another program, or its config was, so rows cannot be added to it; "
                "restore it to continue, or start a new run from this one with --init"
            )


@dataclass(frozen=True)
class Sheet:
    """The numbers of a CSV file, and where in it each one stood."""

    path: Path
    columns: list[str]
    rows: Array
    row_numbers: Sequence[int]  # as a spreadsheet counts them

    def require(self, column: str, holds: Array, rule: str) -> None:
        """Refuses the column's first cell for which `holds` is false."""
        if not holds.all():
            row = int(holds.argmin())
            value = self.rows[row, self.columns.index(column)]
            text = "" if math.isnan(value) else f"{value:.9g}"
            raise _bad_cell(self.path, self.row_numbers[row], column, text, rule)


def read_table(path: Path, newest_version: int) -> tuple[list[str], Array]:
    """Every named column but those that hold only text."""
    sheet = read_sheet(path, newest_version)
    return sheet.columns, sheet.rows


def read_sheet(path: Path, newest_version: int, wanted: Sequence[str] | None = None) -> Sheet:
    """Those of the `wanted` columns that it has, in that order. An empty cell is NaN."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 2**30} GiB")
        if not path.is_file():
            raise InputError(f"{path} is not a plain file")
        return _read(path, newest_version, wanted)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit into the memory that is left; split it by rows") from error


def _filled_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells, in whichever encoding and with whichever delimiter the file was saved."""
    import clevercsv  # a robot that only writes tables need not have it
    from clevercsv.encoding import get_encoding

    try:
        # Only the file's start is judged, so a note further down may hold other letters, or quotes.
        with path.open(newline="", encoding=get_encoding(path), errors="replace") as file:
            dialect = clevercsv.Detector().detect(file.read(_SAMPLE_CHARACTERS), delimiters=list(",;\t|"))
            file.seek(0)
            rows = csv.reader(file, delimiter=(dialect and dialect.delimiter) or ",", strict=True)
            for number, cells in enumerate(rows, 1):
                if any(map(str.strip, cells)):
                    yield number, cells
    except (csv.Error, clevercsv.Error, UnicodeError) as error:
        raise InputError(f"{path} is not a CSV table: {error}") from error


def _read(path: Path, newest_version: int, wanted: Sequence[str] | None) -> Sheet:
    filled = _filled_rows(path)
    opening = ([cell.strip() for cell in cells] for _, cells in islice(filled, _HEADER_WITHIN_ROWS))
    header = next((names for names in opening if VERSION_KEY in names), None)
    if header is None:
        raise InputError(
            f"{path} is not a table that bisam wrote: it must be CSV that names its columns, {VERSION_KEY} among them"
        )
    columns = [name for name in wanted or header if name in header and name not in ("", VERSION_KEY)]
    if twice := [name for name in (*columns, VERSION_KEY) if header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}")

    numbers, places = _Numbers(path, columns), [header.index(name) for name in columns]
    for number, cells in _whole_rows(path, filled, header, newest_version):
        numbers.add(number, [cells[place] for place in places])
    return numbers.sheet(without_notes=wanted is None)


def _whole_rows(
    path: Path, filled: Iterator[tuple[int, list[str]]], header: list[str], newest_version: int
) -> Iterator[tuple[int, list[str]]]:
    place, torn = header.index(VERSION_KEY), None
    for number, cells in filled:
        if torn:
            raise torn
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{path}: row {number} has {len(cells)} cells, for {len(header)} columns")
        cells += [""] * (len(header) - len(cells))
        if not cells[place].strip():  # a power cut can tear the last row, and only that
            torn = InputError(f"{path}: row {number} lacks a cell, since its {VERSION_KEY} is empty")
            continue
        version = _number(cells[place])
        if version is None or not (version >= 1 and version.is_integer()):
            raise _bad_cell(path, number, VERSION_KEY, cells[place], "a whole number from 1 up")
        check_version(path, int(version), newest_version)
        yield number, cells


class _Numbers:
    """Turns rows of text into numbers as they come, since the text would take ten times the memory."""

    def __init__(self, path: Path, columns: list[str]) -> None:
        self._path, self._columns = path, columns
        self._values, self._row_numbers = array("d"), array("q")
        self._first_text: dict[str, InputError] = {}
        self._first_mark: dict[str, str] = {}  # where each decimal mark first stands

    def add(self, number: int, cells: list[str]) -> None:
        try:
            values = [float(cell or "nan") for cell in cells]
        except ValueError:
            values = [self._value(number, *each) for each in zip(self._columns, cells, strict=True)]
        self._values.fromlist(values)
        self._row_numbers.append(number)
        for mark in [mark for mark in ".," if mark not in self._first_mark and mark in "".join(cells)]:
            for column, cell, value in zip(self._columns, cells, values, strict=True):
                if mark in cell and not math.isnan(value) and "e" not in cell.lower():
                    self._first_mark.setdefault(mark, f"row {number}, column {column} is {cell!r}")
        if len(self._first_mark) > 1:  # one of the two then groups thousands, or is a slip
            raise InputError(
                f"{self._path} mixes decimal points and commas: {', but '.join(self._first_mark.values())}"
            )

    def _value(self, number: int, column: str, cell: str) -> float:
        value = _number(cell)
        if value is None and column not in self._first_text:
            self._first_text[column] = _bad_cell(self._path, number, column, cell, "a number")
        return math.nan if value is None else value

    def sheet(self, without_notes: bool) -> Sheet:
        rows = np.frombuffer(self._values).reshape(len(self._row_numbers), len(self._columns))
        for column, error in self._first_text.items():
            if not (without_notes and np.isnan(rows[:, self._columns.index(column)]).all()):
                raise error
        kept = [column not in self._first_text for column in self._columns]
        columns = list(compress(self._columns, kept))
        return Sheet(self._path, columns, rows if all(kept) else rows[:, kept], self._row_numbers)


def _number(cell: str) -> float | None:
    """None for text. A decimal comma is as good as a point."""
    try:
        return (
            math.nan
            if cell.strip() in _UNKNOWN
            else float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        )
    except ValueError:
        return None


def _bad_cell(path: Path, row_number: int, column: str, text: str, rule: str) -> InputError:
    shown = repr(text[:40]) if text else "empty or NaN"
    return InputError(f"{path}: row {row_number}, column {column} is {shown}; it must be {rule}")
