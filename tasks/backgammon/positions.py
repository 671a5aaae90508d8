"""Positions as GNU Backgammon's IDs, the plays from one, and move notation such as `bar/22 13/8*` or `6/off(2)`."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from .rules import BAR, CHECKERS, apply_play, legal_plays, workspace

START_ID = "4HPwATDgc/ABMA"


def position_id(board: Array) -> str:
    """Encodes a board as its position ID."""
    bits = "".join("1" * count + "0" for count in board.ravel().tolist())
    return base64.b64encode(int(bits[::-1], 2).to_bytes(10, "little")).decode()[:14]


def board_of(identifier: str) -> Array:
    """Decodes a position ID into a board, or refuses an impossible one."""
    if not isinstance(identifier, str) or not re.fullmatch(r"[A-Za-z0-9+/]{14}", identifier.strip()):
        raise InputError(
            f"{identifier!r:.40} is no position ID: one has 14 letters, digits, + and /, such as {START_ID}"
        )
    bits = f"{int.from_bytes(base64.b64decode(identifier.strip() + '=='), 'little'):080b}"[::-1]
    counts = [len(run) for run in bits.split("0")]
    if len(counts) <= 50 or any(counts[50:]) or max(sum(counts[:25]), sum(counts[25:50])) > CHECKERS:
        raise InputError(f"position ID {identifier} gives a side more than {CHECKERS} checkers")
    board = np.array(counts[:50], np.int8).reshape(2, 25)
    if len(shared := np.flatnonzero((board[1, :BAR] > 0) & (board[0, BAR - 1 :: -1] > 0))):
        raise InputError(f"position ID {identifier} has checkers of both sides on point {shared[0] + 1}")
    return board


def checked_dice(dice: Sequence[int]) -> tuple[int, int]:
    """Returns the two dice as integers, or refuses anything else."""
    values = np.ravel(dice)
    if values.shape != (2,) or values.dtype.kind not in "iu" or not ((values >= 1) & (values <= 6)).all():
        raise InputError(f"dice must be two whole numbers from 1 to 6, not {dice!r}")
    return int(values[0]), int(values[1])


@dataclass(frozen=True)
class Play:
    board: Array  # afterwards, with the opponent on roll
    moves: tuple[tuple[int, int], ...]  # from and to, as points 1 to 24; 25 is the bar and 0 is off


def plays_from(board: Array, dice: Sequence[int]) -> list[Play]:
    """Lists the legal plays for a roll, each with the board that it leaves."""
    plays = []
    for low, high, packed in legal_plays(board, *checked_dice(dice), workspace()).tolist():
        after = np.empty_like(board)
        apply_play(board, low, high, after)
        moves = [divmod(byte, 8) for byte in packed.to_bytes(4, "big") if byte]
        plays.append(Play(after, tuple((source + 1, max(source + 1 - die, 0)) for source, die in moves)))
    return plays


def successors(identifier: str, dice: Sequence[int]) -> list[str]:
    """The position IDs after each legal play, with the opponent on roll; the unchanged position if there is no play."""
    return [position_id(play.board) for play in plays_from(board_of(identifier), dice)]


_NAMES = {25: "bar", 0: "off"}
_POINT = r"(?:bar|off|\d{1,2})\*?"


def describe(board: Array, play: Play) -> str:
    """Writes a play in standard notation. One checker's moves are joined, except where it hits on the way."""
    blots, paths = {24 - int(point) for point in np.flatnonzero(board[0, :BAR] == 1)}, []
    for source, target in sorted(play.moves, reverse=True):
        path = next((path for path in paths if path[-1][0] == source), None)
        if path is None:
            paths.append(path := [(source, False)])
        elif not path[-1][1]:
            path.pop()
        path.append((target, target in blots))
        blots.discard(target)
    groups = Counter(tuple(point for point, _ in path) for path in paths)
    hits = {point for path in paths for point, hit in path if hit}
    texts = []
    for points, count in groups.items():
        texts.append(
            "/".join(
                f"{_NAMES.get(point, point)}{'*' * (index > 0 and point in hits)}"
                for index, point in enumerate(points)
            )
            + f"({count})" * (count > 1)
        )
        hits -= set(points[1:])
    return " ".join(texts) or "no move"


def parse(board: Array, dice: Sequence[int], text: str) -> Play:
    """The legal play that `text` means. A hit needs no star where the checker is said to land on the blot."""
    mine, landings = [0, *board[1].tolist()], set()
    for word in re.sub(r"\s*([/(-])\s*", r"\1", text.lower()).replace(",", " ").split():
        if not (match := re.fullmatch(rf"({_POINT}(?:[/-]{_POINT})+)(?:\(([1-4])\))?", word)):
            raise InputError(
                f"{word} is not a move; write moves such as 24/18 13/11, bar/22, 6/off or 8/5(2)"
            )
        names = re.findall(r"bar|off|\d+", match[1])
        points = [{"bar": 25, "off": 0}[name] if name.isalpha() else int(name) for name in names]
        for source, target in list(pairwise(points)) * int(match[2] or 1):
            _check_move(board, mine, source, target)
            mine[source], mine[target] = mine[source] - 1, mine[target] + 1
            landings.add(target)
    plays = plays_from(board, dice)
    fitting = [play for play in plays if play.board[0].tolist() == mine[1:]]
    blots = {24 - int(point) for point in np.flatnonzero(board[0, :BAR] == 1)}
    hits = [{point for point in blots if not play.board[1, 24 - point]} for play in fitting]
    exact = [play for play, hit in zip(fitting, hits, strict=True) if hit == blots & landings]
    possible = exact or [play for play, hit in zip(fitting, hits, strict=True) if hit >= blots & landings]
    if len(possible) == 1:
        return possible[0]
    if possible:
        raise InputError(
            f"that could be {' or '.join(describe(board, play) for play in possible)}; say which"
        )
    raise InputError(_why_not(board, dice, mine, plays))


def _check_move(board: Array, mine: list[int], source: int, target: int) -> None:
    if not 25 >= source > target >= 0:
        raise InputError(
            "your checkers move from the bar or a higher point to a lower one, between 24 and 1, or off"
        )
    if not mine[source]:
        raise InputError(
            "you have no checker on the bar" if source == 25 else f"you have no checker on point {source}"
        )
    if target and board[0, 24 - target] > 1:
        raise InputError(f"point {target} is blocked")


def _why_not(board: Array, dice: Sequence[int], mine: list[int], plays: list[Play]) -> str:
    if mine[25] > min(play.board[0, BAR] for play in plays):
        return "you must enter from the bar first"
    if mine[0] and any(mine[7:]):
        return "you can bear off only when all your checkers are on points 1 to 6"
    needed = len(plays[0].moves)
    rule = (
        "only one die can be played, the larger if possible"
        if needed == 1
        else f"you must make {needed} moves"
    )
    return f"that does not fit the roll {dice[0]}-{dice[1]}: {rule}, as in {describe(board, plays[0])}"
