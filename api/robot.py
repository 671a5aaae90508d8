"""Connecting to a real robot. With a bundle, this loads neither the simulator nor the learners."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ..controllers.runtime.config import DriveConfig
from ..core.errors import InputError
from ..core.files import unused_name
from ..core.keys import with_keys
from ..core.messages import log
from ..core.outputs import check_force, check_recording_name
from ..hardware.bundle import Deployment, deployment, is_bundle, open_bundle
from ..hardware.driving import drive_robot, read_sensors
from ..hardware.identify.interview import Interview
from ..hardware.link.ports import SerialPort
from ..hardware.link.robot import LinkWalk, greet
from ..hardware.link.session import Session
from .arguments import (
    DEFAULT_BAUD,
    Interrupted,
    PathLike,
    Settings,
    changes_of,
    check_seconds,
    never,
    stored_name,
)


@dataclass(frozen=True)
class Drive:
    """How a drive ended. `stopped` means that the stop key ended it."""

    seconds: float
    stopped: bool
    damaged_frames: int


class Connection:
    """A robot at a serial port, which is opened at the first use. Close it, or use `with`."""

    def __init__(self, deployed: Deployment[DriveConfig], port: str, baud: int, commanded: bool) -> None:
        self.deployed, self._port, self._baud, self._commanded = deployed, port, baud, commanded
        self._line: SerialPort | None = None

    @cached_property
    def _session(self) -> Session:
        self._line = SerialPort(self._port, self._baud)
        return greet(self._line, self.deployed)

    def loop(self) -> LinkWalk:
        """The control loop, to be commanded from Python as a `SimulatedWalk` is. Leaving its `with` lays the robot down."""
        self.deployed.require_ranges()
        return LinkWalk(self._session, self.deployed)

    def drive(
        self,
        *,
        walk: bool = False,
        seconds: float | None = None,
        record: PathLike | None = None,
        force: bool = False,
        interrupted: Interrupted = never,
    ) -> Drive:
        """Stands up, obeys the terminal's keys, and lies down. With `walk` or a set command, it sets off at once."""
        check_seconds(seconds)
        check_force(force, "--record", record)
        if record := Path(record) if record else None:
            check_recording_name(record, force)
        self.deployed.require_ranges()
        return Drive(
            **drive_robot(self._session, self.deployed, walk or self._commanded, seconds, record, interrupted)
        )

    def read_sensors(
        self,
        seconds: float | None = None,
        *,
        show: Callable[[str], None] = log.info,
        interrupted: Interrupted = never,
    ) -> dict[str, Any]:
        """Commands nothing. Returns the last readings by name."""
        check_seconds(seconds)
        self._require_no_command()
        return read_sensors(self._session, self.deployed, seconds, show, interrupted)

    def identify(
        self,
        out: PathLike | None = None,
        *,
        ask: Callable[[str], str] = input,
        tell: Callable[[str], None] = print,
    ) -> Path:
        """Finds the wiring by moving the robot and asking, and writes or finishes the calibration `out`."""
        self._require_no_command()
        out, deployed = Path(out or unused_name(Path("calibration.toml"))), self.deployed
        Interview(deployed.spec.model, deployed.calibration, out, ask, tell).run(self._session)
        deployment(deployed.config, deployed.spec, calibration_file=out).require_ranges()
        return out

    def _require_no_command(self) -> None:
        if self._commanded:
            raise InputError("command would have no effect: --dry-run and --identify do not walk")

    def close(self) -> None:
        if self._line:
            self._line.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    bundle: PathLike,
    port: PathLike,
    *,
    baud: int = DEFAULT_BAUD,
    calibration: PathLike | None = None,
    settings: Settings = None,
) -> Connection:
    """The robot at a serial `port`, under a bundle's controller or that of any other stored walking policy."""
    changes, file = changes_of(settings), Path(calibration) if calibration else None
    tables = with_keys({}, changes).keys()
    if is_bundle(Path(bundle)) and tables <= DriveConfig.top_keys().keys():
        deployed = open_bundle(Path(bundle), changes, file)
    else:  # for a bundle, this says why a key is of no use
        from ..learning.policies import open_policy, resolve
        from ..learning.walking.policy import deployment_of

        stored = open_policy(os.fspath(bundle))
        deployed = deployment_of(resolve(None, stored, changes, "drive")[1], stored, file)
    return Connection(deployed, stored_name("port", port), baud, "command" in tables)
