from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .. import options
from ..output import messages, print_result


def evaluate(
    policy: options.Policy,
    episodes: Annotated[int | None, typer.Option(min=1, help="How many episodes to average over.")] = None,
    suite: Annotated[
        bool, typer.Option("--suite", help="Walk the fixed courses: terrain, pushes and a payload.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="F.png", help="The plot of --suite; by default a new suite.png.")
    ] = None,
    engine: options.Engine = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Score a policy beside its baselines.

    The random draws are ones that training never uses.

    Example: bisam eval gait-ppo --suite --episodes 5
    """
    from ...learning.policies import open_policy, resolve

    stored = open_policy(policy)
    kind, config = resolve(
        None, stored, options.changes(assignments, seed, engine), "suite" if suite else "eval"
    )
    if out and not suite:
        raise InputError("--out names the plot of --suite, and has no effect without it")
    if not suite:
        options.check_force(force, "--out", out)
        with messages.status("scoring"):
            result = kind.evaluate(config, stored.snapshot, episodes)
        print_result(result, as_json)
        return
    if config.front != "gait":
        raise InputError(f"--suite walks courses, and {policy} is not a walking policy")
    from ...controllers.config import Command
    from ..gait.scorecard import show_scorecard

    out = options.picture_path(out, Path("suite.png"), force)
    # Each course has its own command, so the policy's need not suit the settings.
    config = config.model_copy(update={"command": Command(vx=0, gait=config.command.gait)})
    show_scorecard(policy, config, stored.snapshot, episodes, out, as_json)
