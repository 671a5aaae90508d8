"""Moving one channel of an uncalibrated robot, slowly, while a person watches."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

import numpy as np

from ...core.arrays import Array
from ...core.errors import BisamError, InputError
from .session import Failsafe, Session

JOG_SPEED_RAD_S = 0.2
_BLOCKED_RAD = 0.15
_SETTLING_S = 0.3
_WATCHDOG_S = 0.5  # a still joint is in no hurry, and a waiting prompt can delay this process
_T = TypeVar("_T")


class Jogger:
    """At most one channel is powered. If the link fails, the firmware releases it where it is."""

    def __init__(self, session: Session, counts_per_rad: Array) -> None:
        self._session, self._counts_per_rad = session, counts_per_rad
        self._targets, self._channel = self.counts.copy(), None
        if not np.isfinite(self._targets).all():
            raise BisamError("some encoders read NaN or infinity; see which with --dry-run")
        # A scale that is far too large would turn a small jog into a full swing.
        if 0 < np.abs(self._targets / counts_per_rad).max() < 0.05:
            raise InputError(
                f"no encoder reads more than {np.abs(self._targets).max():.3g} counts, "
                f"so {counts_per_rad.max():g} counts per radian cannot be right"
            )
        reach = math.pi * counts_per_rad
        speed = 2 * JOG_SPEED_RAD_S * counts_per_rad
        session.configure(
            Failsafe(self._targets - reach, self._targets + reach, speed, self._targets, _WATCHDOG_S, 0, 0)
        )

    @property
    def counts(self) -> Array:
        return self._session.raw[: self._session.channels]

    def jog(self, channel: int, angle_rad: float) -> float:
        """Move towards higher counts for a positive angle, and hold. Returns how far the encoder went, in radians."""
        start, scale = float(self.counts[channel]), self._counts_per_rad[channel]
        if channel != self._channel:
            self._targets, self._channel = self.counts.copy(), channel
        ticks = math.ceil(max(abs(angle_rad) / JOG_SPEED_RAD_S, _SETTLING_S) / self._session.period_s)
        for _ in range(ticks):
            self._targets[channel] += angle_rad * scale / ticks
            self._tick()
        self.average()
        moved_rad = (float(self.counts[channel]) - start) / scale
        if abs(moved_rad) < abs(angle_rad) / 2:  # never go on pushing against an end stop
            self._targets[channel] = self.counts[channel]
        return moved_rad

    def average(self) -> Array:
        """The raw readings over a moment."""
        return np.mean([self._tick() for _ in range(round(_SETTLING_S / self._session.period_s))], axis=0)

    def release(self) -> None:
        self._channel = None
        self._session.release(self._targets)

    def while_holding(self, ask: Callable[[], _T]) -> _T:
        """Keep the link alive until `ask`, which may wait for a person, returns."""
        answered = Event()

        def hold() -> None:
            while not answered.is_set():
                self._tick()

        with ThreadPoolExecutor(1) as pool:
            holding = pool.submit(hold)
            try:
                answer = ask()
            finally:
                answered.set()
        holding.result()
        return answer

    def _tick(self) -> Array:
        session, channel = self._session, self._channel
        session.send_targets(self._targets, 0 if channel is None else 1 << channel)
        session.wait()
        if session.problem or session.age_s > _WATCHDOG_S:
            raise BisamError(
                f"the link to the robot was lost: {session.problem or 'it sends no more readings'}"
            )
        if (
            channel is not None
            and not abs(self.counts[channel] - self._targets[channel])
            < _BLOCKED_RAD * self._counts_per_rad[channel]
        ):
            self.release()
            raise BisamError(
                f"channel {channel} does not follow its target, so it was released; "
                "it is blocked, or its encoder is on another channel"
            )
        return session.raw.copy()
