"""Grid worlds as text. docs/reference-tasks.md lists the symbols."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import InputError
from ...core.files import read_text

MAX_CELLS = 10_000
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left
SYMBOLS = {
    ".": "floor",
    "#": "wall",
    "S": "start",
    "G": "goal",
    "X": "pit",
    "1": "wall until the change",
    "2": "wall after it",
}
MAPS = {
    "mitchell": ("..G", "..."),
    "open": (".........", ".........", ".S.....G.", ".........", ".........", "........."),
    "rooms": ("S..#.....", "...#..X..", ".........", "#.##..X..", "...#.....", ".X...X..G"),
    "maze": (
        "S..#.......#...",
        ".#.#.#####.#.#.",
        ".#...#...#...#.",
        ".#####.#.#####.",
        ".....#.#.....#.",
        "####.#.#####.#.",
        ".....#.....#...",
        ".#############.",
        "...........#G..",
    ),
    "changing": (".......G", "........", "1######2", "........", "....S..."),
}


def read_map(name: str) -> list[str]:
    """A built-in map by name, or a text file."""
    if name in MAPS:
        return list(MAPS[name])
    if not Path(name).is_file():
        raise InputError(f"map = {name}: must be a text file or one of {', '.join(MAPS)}")
    return checked_map(read_text(Path(name)).splitlines(), name)


def checked_map(lines: Sequence[str], source: str) -> list[str]:
    """Without blank lines around it, or spaces after its rows."""
    numbered = [(number, line.rstrip()) for number, line in enumerate(lines, 1)]
    filled = [index for index, (_, line) in enumerate(numbered) if line]
    if not filled:
        raise InputError(f"{source} is empty")
    numbered = numbered[filled[0] : filled[-1] + 1]
    first, width = numbered[0][0], len(numbered[0][1])
    if width * len(numbered) > MAX_CELLS:
        raise InputError(f"{source} has {width * len(numbered)} cells; the limit is {MAX_CELLS}")
    for number, line in numbered:
        for column, symbol in enumerate(line[: width + 1], 1):
            if symbol not in SYMBOLS:
                known = ", ".join(f"{key} {meaning}" for key, meaning in SYMBOLS.items())
                raise InputError(
                    f"{source}, line {number}, column {column}: unknown symbol {symbol!r}; use {known}"
                )
        if len(line) != width:
            raise InputError(
                f"{source}, line {number}, column {min(len(line), width) + 1}: "
                f"this row has {len(line)} cells, but the first has {width}"
            )
    rows = [line for _, line in numbered]
    starts = start_cells(rows)
    if not starts:
        raise InputError(f"{source}, line {first}, column 1: there is no floor to start on")
    for walls in ("#1", "#2"):
        if stranded := sorted(set(starts) - _leading_to_a_goal(rows, walls)):
            raise InputError(
                f"{source}, line {first + stranded[0][0]}, column {stranded[0][1] + 1}: "
                "no goal G can be reached from this start"
            )
    return rows


def cells_with(rows: Sequence[str], symbols: str) -> list[tuple[int, int]]:
    return [
        (row, column)
        for row, line in enumerate(rows)
        for column, symbol in enumerate(line)
        if symbol in symbols
    ]


def start_cells(rows: Sequence[str]) -> list[tuple[int, int]]:
    """Without an S, an episode starts anywhere on the floor."""
    return cells_with(rows, "S") or cells_with(rows, ".")


def _leading_to_a_goal(rows: Sequence[str], walls: str) -> set[tuple[int, int]]:
    passable, found = set(cells_with(rows, ".S12")) - set(cells_with(rows, walls)), cells_with(rows, "G")
    for row, column in found:  # grows as it goes
        neighbours = passable & {(row + down, column + right) for down, right in MOVES}
        found += neighbours
        passable -= neighbours
    return set(found)
