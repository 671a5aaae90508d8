"""`bisam train --port`: the actor-critic on the robot itself."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ...controllers.runtime.controller import ControllerSpec
from ...core.errors import InputError
from ...export.bundle import deployment
from ...hardware.calibration import CALIBRATION_NAME, write_calibration
from ...hardware.link.ports import SerialPort
from ...hardware.link.robot import LinkWalk, greet, require_calibration
from ...learning.algorithms.com_shift.trainer import CrawlTrainer
from ...learning.policies import open_policy
from ..output import say
from ..training import Plan
from .keyboard import STOP_KEYS, terminal_keys
from .running import note_slow_targets, require_link


def train_on_robot(
    stack: ExitStack,
    plan: Plan,
    trainer: object,
    port: str,
    baud: int,
    calibration: Path | None,
    interrupted: Callable[[], bool],
) -> Callable[[], bool]:
    """Returns a test for interruption that knows of the stop key."""
    if not isinstance(trainer, CrawlTrainer):
        raise InputError(
            f"--port learns the shift, as crawl and trot do; {plan.config.kind} trains in simulation only"
        )
    if not trainer.spec.model.has_foot_forces:
        raise InputError(
            "--port needs foot force sensors, from which the reward comes, and this robot's file lists none. "
            "Train in simulation, and export the result"
        )
    start = plan.start if plan.is_new else open_policy(plan.folder)
    if start is None:
        raise InputError(
            "--port needs --init, so that the robot starts from a policy that was tried in simulation"
        )
    deployed = deployment(plan.config, start, calibration)
    session = greet(stack.enter_context(closing(SerialPort(port, baud))), deployed)
    require_calibration(session, deployed)
    keys = stack.enter_context(terminal_keys("SPACE STOPS the robot, and keeps what it has learned."))
    stops = []

    def open_loop(spec: ControllerSpec) -> LinkWalk:
        write_calibration(plan.folder / CALIBRATION_NAME, deployed.calibration)
        walk = LinkWalk(session, deployed, replace(spec, limits=deployed.spec.limits))
        note_slow_targets(session)

        def attend() -> None:
            stops.extend(key for key in keys() if key in STOP_KEYS)
            if stops or interrupted():
                walk.controller.stop()

        walk.watchers.append(attend)
        walk.controller.walk(plan.config.command)
        stack.callback(require_link, session)  # a lost link is the cause of whatever else failed
        return stack.enter_context(walk)

    trainer.open_loop = open_loop
    say(
        "The robot will stand up and walk at vx {vx:g} m/s, vy {vy:g} m/s, yaw rate {yaw_rate:g} rad/s.".format(
            **plan.config.command.model_dump()
        )
    )
    return lambda: bool(stops) or interrupted()
