from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .. import options
from ..output import messages, print_json, print_table, say

_COLUMNS = {
    "score": "score",
    "vx_m_s": "vx m/s",
    "min_ssm_m": "margin m",
    "max_torque_share": "torque/limit",
    "max_joint_speed_share": "speed/limit",
}


def check(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A folder that `bisam export` wrote.")],
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Compile a bundle's C code and let it walk the simulated robot.

    It walks in each engine, and with more delay, noise and mass, and with softer and stiffer servos.

    Example: bisam check bundle
    """
    from ...export.bundle import deployment
    from ...export.check import check_bundle
    from ...learning.policies import open_policy, resolve

    if not (bundle / "controller.json").is_file():
        raise InputError(f"{bundle} is not a walking bundle; make one with: bisam export POLICY --out BUNDLE")
    stored = open_policy(bundle)
    deployed = deployment(resolve(None, stored, options.changes(None, seed))[1], stored)
    deployed.config.require_motion()
    deployed.require_ranges()
    verdicts = {}
    with messages.status("checking") as status:
        for name, verdict in check_bundle(bundle, deployed):
            verdicts[name] = verdict
            status.update(f"checked {name}")
    statuses = [verdict.status for verdict in verdicts.values()]
    passed = "fail" not in statuses and "pass" in statuses
    if as_json:
        checks = {
            name: {"status": each.status, "reason": each.reason} | each.measures
            for name, each in verdicts.items()
        }
        print_json({"passed": passed, "checks": checks})
    else:
        print_table(
            ["", "", ""],
            ((name, each.status, each.reason) for name, each in verdicts.items() if not each.measures),
        )
        print()
        rows = [
            (name, each.status, *(each.measures[key] for key in _COLUMNS), each.reason)
            for name, each in verdicts.items()
            if each.measures
        ]
        if rows:
            print_table(["closed loop", "", *_COLUMNS.values(), ""], rows)
        say(
            ", ".join(
                f"{statuses.count(each)} {word}"
                for each, word in (("pass", "passed"), ("fail", "failed"), ("skipped", "skipped"))
            )
        )
    if not passed:
        raise typer.Exit(1)
