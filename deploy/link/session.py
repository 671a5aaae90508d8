"""The host's side of the protocol, in channels and counts."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.errors import BisamError, InputError
from ..conversion import raw_layout
from . import frames
from .frames import FirmwareState, Kind, Message
from .ports import Port

DEAF = "its port takes no more bytes; check the cable, and whether the firmware has hung"
_HANDSHAKE_S = 5  # many boards restart when their port is opened
_RETRY_S = 0.1
_MAX_LATENESS_TICKS = 2
_MAX_REFUSED_FRAMES = 10


@dataclass(frozen=True)
class Failsafe:
    """What the firmware enforces, and what it does when the targets stop. Arrays are in counts, by channel."""

    low: Array
    high: Array
    speed: Array
    lying: Array
    watchdog_s: float
    hold_s: float
    lowering_s: float  # 0 releases the servos where they are


class Session:
    """Opening one only greets the robot. Nothing can move before `configure`."""

    def __init__(self, port: Port, channels: int, rate_hz: int) -> None:
        self.port, self.channels, self.period_s = port, channels, 1 / rate_hz
        self.raw = np.full(len(raw_layout(channels)), np.nan)
        self.state, self.decoder = FirmwareState.IDLE, frames.Decoder()
        self._identity: bytes | None = None
        self._session = self._robot_session = self._sent = self._refused = 0
        self._received: int | None = None
        self._refreshed_s = -np.inf
        self._due_s = port.now()
        if port.baud < (needed := frames.needed_baud(channels, rate_hz)):
            raise InputError(f"--baud {port.baud}: {channels} joints at {rate_hz} Hz need at least {needed}")
        hello = bytes([frames.PROTOCOL_VERSION])
        self._repeat(
            Kind.HELLO,
            hello,
            lambda: self._identity is not None,
            "no robot answered; check the port, --baud and the firmware",
        )
        self.simulated = self._check_identity(self._identity or b"", rate_hz)
        self._repeat(
            Kind.HELLO,
            hello,
            lambda: self._received is not None,
            "the robot answers, but sends no readings; its board_read_sensors fails",
        )

    def _check_identity(self, body: bytes, rate_hz: int) -> bool:
        if body[0] != frames.PROTOCOL_VERSION or len(body) != frames.IDENTITY_BODY.size:
            raise BisamError(
                f"the robot speaks protocol version {body[0]}, and this bisam {frames.PROTOCOL_VERSION}; "
                "rebuild its firmware"
            )
        _, channels, robot_hz, flags = frames.IDENTITY_BODY.unpack(body)
        if channels != self.channels:
            raise BisamError(f"the robot has {channels} joints, but the controller has {self.channels}")
        if robot_hz != rate_hz:
            raise BisamError(
                f"the robot runs at {robot_hz} Hz, but the controller at {rate_hz} Hz; rebuild its firmware"
            )
        return bool(flags & 1)

    def configure(self, failsafe: Failsafe) -> None:
        # Never 0, nor the last one.
        self._session = 1 + (self._robot_session + secrets.randbelow(2**16 - 2)) % (2**16 - 1)
        times_ms = [
            round(1000 * seconds) for seconds in (failsafe.watchdog_s, failsafe.hold_s, failsafe.lowering_s)
        ]
        head = frames.CONFIGURE_HEAD.pack(frames.PROTOCOL_VERSION, self.channels, self._session, *times_ms)
        table = np.column_stack([failsafe.low, failsafe.high, failsafe.speed, failsafe.lying]).astype("<f4")
        self._repeat(
            Kind.CONFIGURE,
            head + table.tobytes(),
            lambda: self.in_control,
            "the robot is still powered from an earlier run; try again once it lies",
        )

    @property
    def in_control(self) -> bool:
        """False before `configure`, and once the robot's watchdog has taken over or it has restarted."""
        return self._session == self._robot_session != 0

    @property
    def is_deaf(self) -> bool:
        return self._refused >= _MAX_REFUSED_FRAMES

    @property
    def age_s(self) -> float:
        return self.port.now() - self._refreshed_s

    def send_targets(self, counts: Array, powered_mask: int) -> None:
        self._send(
            Kind.TARGETS,
            frames.TARGETS_HEAD.pack(self._session, powered_mask) + counts.astype("<f4").tobytes(),
        )

    def wait(self) -> None:
        """Until the next tick. Time lost to a stall is not made up, which would rush the robot."""
        self._due_s = max(self._due_s, self.port.now() - _MAX_LATENESS_TICKS * self.period_s) + self.period_s
        self.port.sleep_until(self._due_s)
        for message in self.decoder.feed(self.port.read()):
            if message.kind == Kind.IDENTITY and message.body:
                self._identity = message.body
            elif (
                message.kind == Kind.SENSORS
                and self._identity
                and len(message.body) == frames.SENSORS_HEAD.size + 4 * len(self.raw)
            ):
                self._take_sensors(message)

    def _take_sensors(self, message: Message) -> None:
        if self._received is None or 0 < (message.sequence - self._received) % 2**16 < 2**15:
            self.state, self._robot_session, _ = frames.SENSORS_HEAD.unpack_from(message.body)
            self.raw[:] = np.frombuffer(message.body, "<f4", offset=frames.SENSORS_HEAD.size)
            self._received, self._refreshed_s = message.sequence, self.port.now()

    def _send(self, kind: Kind, body: bytes) -> None:
        self._sent += 1
        taken = self.port.write(frames.encode(Message(kind, self._sent, body)))
        self._refused = 0 if taken else self._refused + 1

    def _repeat(self, kind: Kind, body: bytes, answered: Callable[[], bool], problem: str) -> None:
        for tick in range(round(_HANDSHAKE_S / self.period_s)):
            if answered():
                return
            if tick % max(1, round(_RETRY_S / self.period_s)) == 0:
                self._send(kind, body)
            self.wait()
        raise BisamError(DEAF if self.is_deaf else problem)
