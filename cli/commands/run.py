from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from ...core.files import unused_name
from .. import options
from ..interrupts import deferred_interrupts
from ..output import messages, print_result, say


def run(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="A bundle, or any other walking policy.")],
    port: Annotated[str, typer.Option(help="The robot's serial port, such as /dev/ttyACM0 or COM3.")],
    walk: Annotated[
        bool, typer.Option("--walk", help="Walk at the bundle's command instead of waiting for keys.")
    ] = False,
    seconds: Annotated[float | None, typer.Option(help="Lie down and quit after this long.")] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write every signal of every tick.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the sensors and command nothing.")
    ] = False,
    identify: Annotated[
        bool,
        typer.Option("--identify", help="Find how joints, IMU and feet are wired, and write --calibration."),
    ] = False,
    calibration: options.Calibration = None,
    baud: options.Baud = options.DEFAULT_BAUD,
    assignments: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Drive a real robot over a serial port. Space stops it.

    Example: bisam run bundle --port /dev/ttyACM0 --record real.csv
    """
    from ...export.bundle import deployment
    from ...hardware.identify.interview import Interview
    from ...hardware.link.ports import SerialPort
    from ...hardware.link.robot import greet
    from ...learning.policies import open_policy, resolve
    from ..hardware.running import drive_robot, print_sensors

    options.Viewing(seconds=seconds, record=record, force=force)
    if dry_run + identify + bool(walk or record) > 1:
        raise InputError("choose one of --dry-run, --identify, and driving (--walk, --record)")
    if identify and seconds:
        raise InputError("--identify ends with its last question, so --seconds has no effect on it")
    stored, changes = open_policy(bundle), options.changes(assignments)
    config = resolve(None, stored, changes, "inspect robot" if dry_run or identify else "drive")[1]
    deployed = deployment(config, stored, None if identify else calibration)
    if identify:
        calibration = calibration or unused_name(Path("calibration.toml"))
        interview = Interview(deployed.spec.model, deployed.calibration, calibration, _ask, say)
        with closing(SerialPort(port, baud)) as line:
            interview.run(greet(line, deployed))
        deployment(config, stored, calibration).require_ranges()
        print_result({"calibration": str(calibration)}, as_json)
        return
    if not dry_run:
        deployed.require_ranges()
    with closing(SerialPort(port, baud)) as line:
        session = greet(line, deployed)
        with deferred_interrupts() as interrupted:
            if dry_run:
                result = print_sensors(session, deployed, seconds, interrupted)
            else:
                walks = walk or any(key.startswith("command") for key in changes)
                result = drive_robot(session, deployed, walks, seconds, record, interrupted)
    print_result(result, as_json)


def _ask(question: str) -> str:
    messages.print(question, end=" ", soft_wrap=True)
    try:
        return input()
    except EOFError as error:
        raise InputError("the answers ended early") from error
