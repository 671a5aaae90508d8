"""The `bisam` command."""

import os
import sys

import typer

from ..core.errors import BisamError, InputError
from .commands import (
    ablate,
    backgammon,
    check,
    compare,
    demo,
    evaluate,
    export,
    importing,
    listing,
    plot,
    run,
    sim,
    sweep,
    train,
)
from .output import print_json, say

app = typer.Typer(
    help="Simulate, train and export robot controllers. Start with: bisam demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _name, _command in {
    "demo": demo.demo,
    "list": listing.listing,
    "sim": sim.sim,
    "train": train.train,
    "eval": evaluate.evaluate,
    "sweep": sweep.sweep,
    "compare": compare.compare,
    "export": export.export,
    "check": check.check,
    "run": run.run,
    "import": importing.import_urdf,
    "plot": plot.plot,
    "ablate": ablate.ablate,
    "play": backgammon.play,
    "rank": backgammon.rank,
}.items():
    app.command(_name)(_command)


def main() -> None:
    # Every matrix here is small, so BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="bisam")
    except (BisamError, OSError) as error:
        about_a_file = isinstance(error, OSError) and error.filename is not None
        message = (
            f"{error.filename}: {error.strerror}"
            if isinstance(error, OSError) and about_a_file
            else str(error)
        )
        say(f"Error: {message}")
        if "--json" in sys.argv:
            print_json({"error": message})
        sys.exit(2 if isinstance(error, InputError) or about_a_file else 1)
