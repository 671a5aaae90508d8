"""The commands play and rank, for backgammon."""

import re
from typing import Annotated, Literal

import typer

from ...core.errors import InputError
from .. import options
from ..output import messages, print_json, print_table

_Policy = Annotated[str, typer.Option(metavar="POLICY", help="A run folder or a shipped policy.")]
_Plies = Annotated[
    int, typer.Option(min=1, max=2, help="1 asks the network alone; 2 also weighs the opponent's replies.")
]
_Seed = Annotated[int | None, typer.Option(min=0, help="Fixes the dice.", show_default=False)]


def play(
    game: Annotated[Literal["backgammon"], typer.Argument(help="The game.")],
    policy: _Policy = "backgammon",
    plies: _Plies = 2,
    seed: _Seed = None,
) -> None:
    """Play against a trained network in the terminal.

    Example: bisam play backgammon
    """
    import numpy as np

    from ..backgammon.display import open_player
    from ..backgammon.game import Game

    def ask(question: str) -> str:
        try:
            return input(f"{question} ")
        except EOFError:
            print()
            return "quit"

    Game(open_player(policy, plies), np.random.default_rng(seed), ask, print).play()


def rank(
    position: Annotated[
        str, typer.Argument(metavar="POSITION_ID", help="GNU Backgammon's ID of the position, or `start`.")
    ],
    roll: Annotated[str, typer.Argument(metavar="ROLL", help="Such as 4-1.")],
    policy: _Policy = "backgammon",
    plies: _Plies = 2,
    top: Annotated[int, typer.Option(min=1, help="How many plays to show.")] = 8,
    rollouts: Annotated[
        int, typer.Option(min=0, max=10**7, help="Also play each one out this many times.")
    ] = 0,
    seed: _Seed = None,
    as_json: options.Json = False,
) -> None:
    """Rank the backgammon plays for a position and a roll.

    Example: bisam rank start 4-1 --rollouts 5000
    """
    import numpy as np

    from ...learning.analysis.intervals import half_interval
    from ...tasks.backgammon.positions import START_ID, board_of
    from ..backgammon.display import board_text, open_player, ranking
    from ..backgammon.game import unfinished

    if not (dice := re.fullmatch(r"([1-6])[-, ]?([1-6])", roll)):
        raise InputError(f"{roll} is not a roll; write two numbers from 1 to 6, such as 4-1")
    if seed is not None and not rollouts:
        raise InputError("--seed fixes the dice of --rollouts, and has no effect without it")
    board = unfinished(board_of(START_ID if position == "start" else position))
    player = open_player(policy, plies)
    ranked = player.rank(board, [int(die) for die in dice.groups()])[:top]
    rows = ranking(board, ranked)
    for row, each in zip(rows, ranked if rollouts else (), strict=False):
        with messages.status(f"playing out {row['play']}"):
            points = player.roll_out(each.play.board, rollouts, np.random.default_rng(seed or 0))
        row |= {"rollout": float(points.mean()), "rollout_ci95": half_interval(points)}
    if as_json:
        print_json({"plays": rows})
    else:
        print(board_text(board) + "\n")
        print_table(list(rows[0]), (list(row.values()) for row in rows), numbers=True)
