from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .. import options
from ..interrupts import deferred_interrupts
from ..output import print_result


def sim(
    config: options.Config = None,
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="POLICY", help="A run folder, bundle or shipped policy; or none, or model (the default)."
        ),
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="No window, and as fast as possible.")] = False,
    seconds: Annotated[
        float | None, typer.Option(help="Simulated time; by default 30, or until the window is closed.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write every signal of every tick.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="F.mp4|F.gif", help="Write a video instead of opening a window.")
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Play a recording instead of simulating.")
    ] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Stand in for a real robot on a pseudo-terminal, for `bisam run`.")
    ] = False,
    calibration: options.Calibration = None,
    baud: options.Baud = options.DEFAULT_BAUD,
    engine: options.Engine = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run the simulation in a window, into a video or headless.

    Example: bisam sim --policy crawl --set command.yaw_rate=0.03
    """
    with deferred_interrupts() as interrupted:
        from ...learning.policies import open_policy, resolve
        from ..fronts import front_of

        if replay and record:
            raise InputError("--replay plays a recording, so there is nothing to --record")
        if serve and (record or video or replay):
            raise InputError(
                "--serve does not go with --record, --video or --replay; record with `bisam run --record`"
            )
        options.check_link_flags(calibration, baud, "--serve", serve)
        viewing = options.Viewing(headless, seconds, record, video, force)
        stored = open_policy(policy) if policy else None
        _, settings = resolve(
            config, stored, options.changes(assignments, seed, engine), viewing.use(serve, replay)
        )
        front = front_of(settings)
        if serve:
            from ...export.bundle import deployment
            from ..hardware.serving import serve_robot

            result = serve_robot(
                deployment(settings, stored or open_policy("model"), calibration), baud, viewing, interrupted
            )
        elif replay:
            result = front.replay(settings, replay, viewing, interrupted)
        else:
            result = front.simulate(settings, stored.snapshot if stored else None, viewing, interrupted)
    print_result(result, as_json)
