from pathlib import Path
from typing import Annotated

import typer

from ...core.files import unused_name
from .. import options
from ..output import messages, print_json, print_table, say
from ..ranking import print_ranking


def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN", help="Run folders, or folders that hold them.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="F.png", help="The plot; by default a new ranking.png.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Rank runs on their task's own score, and show where their configs differ.

    Example: bisam compare runs/plain runs/loaded
    """
    from ...learning.analysis.comparison import find_runs, group_runs, rank
    from ...learning.analysis.curves import plot_ranking

    options.check_force(force, "--out", out)
    out = out or unused_name(Path("ranking.png"))
    options.check_picture_name(out, force)
    with messages.status("scoring"):
        groups, differences = group_runs(find_runs(runs))
        ranking = rank(groups)
    plot_ranking(ranking, out)
    if as_json:
        print_json({"plot": str(out), "ranking": ranking, "differences": differences})
        return
    if differences:
        print_table(
            ["differs in", *groups], ([key, *map(values.get, groups)] for key, values in differences.items())
        )
    print_ranking(ranking)
    say(f"\nThe plot is {out}")
