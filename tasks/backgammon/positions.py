"""Positions as GNU Backgammon's IDs, and the plays from one."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from .rules import BAR, CHECKERS, apply_play, legal_plays, workspace

START_ID = "4HPwATDgc/ABMA"


def position_id(board: Array) -> str:
    bits = "".join("1" * count + "0" for count in board.ravel().tolist())
    return base64.b64encode(int(bits[::-1], 2).to_bytes(10, "little")).decode()[:14]


def board_of(identifier: str) -> Array:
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
    values = np.ravel(dice)
    if values.shape != (2,) or values.dtype.kind not in "iu" or not ((values >= 1) & (values <= 6)).all():
        raise InputError(f"dice must be two whole numbers from 1 to 6, not {dice!r}")
    return int(values[0]), int(values[1])


@dataclass(frozen=True)
class Play:
    board: Array  # afterwards, with the opponent on roll
    moves: tuple[tuple[int, int], ...]  # from and to, as points 1 to 24; 25 is the bar and 0 is off


def plays_from(board: Array, dice: Sequence[int]) -> list[Play]:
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
