"""Boards and ranked plays as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...learning.algorithms.td_gammon.network import OUTPUTS
from ...learning.algorithms.td_gammon.player import Player, Ranked
from ...learning.policies import open_policy
from ...tasks.backgammon.positions import describe, position_id
from ...tasks.backgammon.rules import BAR, CHECKERS

_STACK = 5


def open_player(name: str, plies: int) -> Player:
    """A stored backgammon policy that looks so many plies ahead."""
    policy = open_policy(name)
    if policy.table.get("kind") != "backgammon":
        raise InputError(f"{name} is a policy of kind {policy.table.get('kind')}, and cannot play backgammon")
    return Player(policy.snapshot, plies)


def board_text(board: Array, names: tuple[str, str] = ("opponent", "on roll")) -> str:
    """O is the side on roll, and moves from 24 towards 1."""

    def cell(point: int, height: int) -> str:
        symbol, count = ("O", board[1, point - 1]) if board[1, point - 1] else ("X", board[0, BAR - point])
        if height == _STACK - 1 and count > _STACK:
            return f"{count:>2} "
        return f" {symbol if height < count else ' ' if height else '.'} "

    def row(cells: Sequence[str], edge: str = "|") -> str:
        return f"{edge}{''.join(cells[:6])}{edge} {edge}{''.join(cells[6:])}{edge}"

    top, bottom = range(13, 25), range(12, 0, -1)
    lines = [row([f"{point:>2} " for point in top], " "), row(["---"] * 12, "+")]
    lines += [row([cell(point, height) for point in top]) for height in range(_STACK)] + [row(["   "] * 12)]
    lines += [row([cell(point, height) for point in bottom]) for height in reversed(range(_STACK))]
    lines += [row(["---"] * 12, "+"), row([f"{point:>2} " for point in bottom], " ")]
    for side, line in enumerate((2, -3)):
        counts = board[side].astype(int)
        pips, off = counts @ np.arange(1, 26), CHECKERS - counts.sum()
        lines[line] += f"  {'XO'[side]} {names[side]}: {pips} pips, {counts[BAR]} on the bar, {off} off"
    lines[7] += f"  {position_id(board)}"
    return "\n".join(lines)


def ranking(board: Array, ranked: Sequence[Ranked]) -> list[dict[str, Any]]:
    """A row of a table for each ranked play."""
    return [
        {
            "play": describe(board, each.play),
            "equity": each.equity,
            "plies": each.plies,
            **dict(zip(OUTPUTS, each.chances.tolist(), strict=True)),
            "position_id": position_id(each.play.board),
        }
        for each in ranked
    ]
