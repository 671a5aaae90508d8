"""`bisam run --identify`: a calibration from jogs and questions."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...core.errors import InputError
from ...robots.model import RobotModel
from ..calibration import Calibration, JointCalibration, read_unchecked, write_calibration
from ..conversion import raw_layout
from ..manual import joint_views
from .jogging import Jogger
from .session import Session

JOG_RAD = 0.08
_MAX_JOG_DEG = 20
_T = TypeVar("_T")


class Interview:
    """Each finished joint is saved at once. An unfinished file is continued, and a finished one never replaced."""

    def __init__(
        self,
        model: RobotModel,
        start: Calibration,
        path: Path,
        ask: Callable[[str], str],
        tell: Callable[[str], None],
    ) -> None:
        if not model.has_encoders:
            raise InputError(
                "--identify jogs each joint from where its encoder reads, and this robot has none. "
                "Copy the bundle's calibration.toml and fill in each servo's channel, direction, zero and scale by hand"
            )
        self._model, self._start, self._path, self._ask, self._tell = model, start, path, ask, tell
        self._found = read_unchecked(path) if path.exists() else start.model_copy(update={"joints": {}})
        if not self._found.joints.keys() < set(model.joints):
            raise InputError(f"{path} already holds a calibration; name a new file with --calibration")

    def run(self, session: Session) -> Calibration:
        self._tell(
            "Put the robot on a stand with its legs free. One joint at a time will be powered. Ctrl-C releases it."
        )
        scale = self._until_valid(
            self._ask,
            "Encoder counts per radian (651.9 for 4096 a turn; 1 if the firmware gives radians)?",
            _positive,
        )
        jogger = Jogger(session, np.full(session.channels, scale))
        try:
            if self._model.has_foot_forces:
                self._zero_feet(jogger, session.channels)
            used = {joint.channel for joint in self._found.joints.values()}
            channels = [channel for channel in range(session.channels) if channel not in used]
            self._confirm_scale(jogger, channels[0])
            for channel in channels:
                name, joint = self._identify(jogger, channel, scale)
                self._save(joints=self._found.joints | {name: joint})
        finally:
            jogger.release()
        self._tell(
            f"Wrote {self._path}. Now set imu.rpy and the feet's channels and scales in it, and confirm all with --dry-run."
        )
        return self._found

    def _zero_feet(self, jogger: Jogger, channels: int) -> None:
        question = "Are all feet off the ground, so that their sensors can be zeroed (y/n)?"
        if self._until_valid(self._holding(jogger), question, _choice(y=True, n=False)):
            zeros = jogger.average()[raw_layout(channels)["foot"]].reshape(4, 3).tolist()
            self._save(
                feet={
                    leg: foot.model_copy(update={"zero": tuple(zeros[foot.channel])})
                    for leg, foot in self._found.feet.items()
                }
            )

    def _confirm_scale(self, jogger: Jogger, channel: int) -> None:
        """Only a person can see a wrong scale, so the first jogs are small enough to survive one."""
        ask = self._holding(jogger)
        self._until_valid(ask, "Three tiny jogs will test the scale. Watch the robot, and press Enter.", str)
        for angle_rad in (JOG_RAD / 256, JOG_RAD / 32, JOG_RAD / 4):
            jogger.jog(channel, angle_rad)
            jogger.jog(channel, -angle_rad)
            question = f"That should have been {math.degrees(angle_rad):.2f} degrees. Did anything move much more (y/n)?"
            if self._until_valid(ask, question, _choice(y=True, n=False)):
                raise InputError(
                    "then there are fewer counts per radian than you gave; start again with the right number"
                )

    def _identify(self, jogger: Jogger, channel: int, scale: float) -> tuple[str, JointCalibration]:
        model, ask = self._model, self._holding(jogger)
        left = {name: name for name in model.joints if name not in self._found.joints}
        name, jog_rad = None, JOG_RAD
        self._until_valid(ask, f"\nChannel {channel}. Watch the robot, and press Enter to jog it.", str)
        while name is None:
            jog_rad = JOG_RAD
            if jogger.jog(channel, jog_rad) < JOG_RAD / 2:
                self._until_valid(
                    ask, "It seems to be at an end stop. Press Enter to jog it the other way.", str
                )
                jog_rad = -JOG_RAD
                jogger.jog(channel, jog_rad)
            name = self._until_valid(
                ask, f"Which joint moved ({', '.join(left)}; or `again`)?", _choice(**left | {"again": None})
            )
            if name is None:
                jogger.jog(channel, -jog_rad)

        viewpoint, positive_is_anticlockwise = joint_views(model)[name]
        part = next(joint.child for joint in model.tree.joints if joint.name == name)
        question = f"Seen from {viewpoint}, did {part} turn clockwise or anticlockwise (c/a)?"
        direction = (
            1
            if self._until_valid(ask, question, _choice(a=True, c=False)) == positive_is_anticlockwise
            else -1
        )
        direction *= 1 if jog_rad > 0 else -1
        jogger.jog(channel, -jog_rad)

        lying_deg = math.degrees(model.lying_pose[model.joints.index(name)])
        question = (
            f"Its angle now, in degrees from the URDF's zero (`lying` is {lying_deg:.1f}; `jog -5` moves it)?"
        )
        while True:
            is_jog, degrees = self._until_valid(ask, question, lambda text: _angle(text, lying_deg))
            if not is_jog:
                break
            jogger.jog(channel, direction * math.radians(degrees))
        zero = float(jogger.average()[channel]) - direction * scale * math.radians(degrees)
        wiring = {
            "channel": channel,
            "direction": direction,
            "zero_offset": round(zero, 4),
            "counts_per_rad": scale,
        }
        return name, self._start.joints[name].model_copy(update=wiring)

    def _holding(self, jogger: Jogger) -> Callable[[str], str]:
        return lambda question: jogger.while_holding(lambda: self._ask(question))

    def _until_valid(self, ask: Callable[[str], str], question: str, parse: Callable[[str], _T]) -> _T:
        while True:
            answer = ask(question).strip()
            try:
                return parse(answer)
            except ValueError as error:
                self._tell(f"That will not do: {error}")

    def _save(self, **changes: object) -> None:
        self._found = self._found.model_copy(update=changes)
        write_calibration(self._path, self._found)


def _choice(**options: _T) -> Callable[[str], _T]:
    def parse(text: str) -> _T:
        if text not in options:
            raise ValueError(f"answer one of {', '.join(options)}")
        return options[text]

    return parse


def _positive(text: str) -> float:
    if not 1e-3 <= float(text) <= 1e6:
        raise ValueError("give a number from 0.001 to 1000000")
    return float(text)


def _angle(text: str, lying_deg: float) -> tuple[bool, float]:
    is_jog = text.startswith("jog")
    degrees = lying_deg if text == "lying" else float(text.removeprefix("jog"))
    limit = _MAX_JOG_DEG if is_jog else 360
    if not abs(degrees) <= limit:
        raise ValueError(f"at most {limit} degrees either way")
    return is_jog, degrees
