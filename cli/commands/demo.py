from pathlib import Path
from typing import Annotated

import typer

from ...core.files import unused_name
from .. import options
from ..interrupts import INTERRUPTED_STATUS, deferred_interrupts
from ..output import print_result, say


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run folder; by default a new one under runs/.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(help="How long to show each; by default two gait cycles, or one in a video."),
    ] = None,
    engine: options.Engine = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Train the crawl from nothing, then show it without a shift and with the learned one.

    With no display, it writes a side-by-side video into the run folder.

    Example: bisam demo --set payload.mass=5
    """
    with deferred_interrupts() as interrupted:
        from ...learning.policies import open_policy
        from ...learning.walking.policy import controller_of
        from ...viewer.walk.side_by_side import film_side_by_side, show_in_turn
        from ...viewer.window import NoDisplayError
        from ..training import plan_training, run_training

        options.check_seconds(seconds)
        plan = plan_training(
            "crawl",
            options.changes(assignments, seed, engine),
            out or unused_name(Path("runs", "demo")),
            None,
            False,
        )
        result = run_training(plan, interrupted)
        if not interrupted():
            spec = controller_of(plan.config, open_policy(plan.folder).snapshot)
            try:
                show_in_turn(
                    plan.config, spec, seconds or 2 * plan.config.commanded_gait.period_s, interrupted
                )
            except NoDisplayError:
                video = plan.folder / "before-and-after.mp4"
                say(f"There is no display, so both walks go into {video}")
                film_side_by_side(
                    plan.config, spec, seconds or plan.config.commanded_gait.period_s, video, interrupted
                )
                result["video"] = str(video)
            say(f"Drive it yourself with: bisam sim --policy {plan.folder}")
    print_result(result, as_json)
    if result["interrupted"]:
        raise typer.Exit(INTERRUPTED_STATUS)
