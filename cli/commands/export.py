import shlex
from pathlib import Path
from typing import Annotated

import typer

from .. import options
from ..output import print_result, say


def export(
    policy: options.Policy,
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="A new folder for the bundle.")],
    calibration: options.Calibration = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Write a policy as a bundle for a real robot: C for a walker, or else ONNX.

    Example: bisam export crawl --out bundle
    """
    from ...learning.policies import open_policy, resolve
    from ..fronts import front_of

    stored = open_policy(policy)
    _, config = resolve(None, stored, options.changes(assignments), "export")
    front_of(config).export(config, stored, out, calibration)
    print_result({"bundle": str(out)}, as_json)
    if config.front == "gait":
        from ...export.bundle import deployment

        if calibration and (assumed := deployment(config, stored, calibration).assumed_parts):
            say(
                f"The {' and '.join(assumed)} in {calibration} are still the template's, so this bundle powers no "
                "real robot. Finish the file with `bisam run --identify`, or set confirmed = true if they are right."
            )
        say(f"Its README has the bring-up steps. Next: bisam check {shlex.quote(str(out))}")
