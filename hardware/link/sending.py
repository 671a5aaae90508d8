"""Numbering the host's frames, and pacing their bytes for a robot whose receive buffer is small."""

from dataclasses import dataclass

from . import frames
from .frames import Kind, Message
from .ports import Port

_MAX_REFUSED_WRITES = 10


@dataclass(frozen=True)
class Pace:
    piece_bytes: int
    gap_s: float  # between two pieces


class Sender:
    """Without a `pace`, each frame is written whole and at once. With one, a message waits for the frame before it."""

    def __init__(self, port: Port) -> None:
        self.pace: Pace | None = None
        self.sequence = 0  # of the latest frame that was begun
        self._port, self._unsent, self._next_piece_s, self._refused = port, b"", 0.0, 0
        self._waiting: tuple[Kind, bytes] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._unsent or self._waiting)

    @property
    def is_refused(self) -> bool:
        return self._refused >= _MAX_REFUSED_WRITES

    def send(self, kind: Kind, body: bytes) -> None:
        """It replaces a message that still waits: only the newest counts."""
        self._waiting = kind, body
        while self.is_busy and not self.pace:
            self._write_piece()

    def sleep_until(self, time_s: float) -> None:
        """Writes the pieces that fall due meanwhile. Late ones are not made up, which would bunch them."""
        port = self._port
        while self.is_busy and self._next_piece_s < time_s:
            port.sleep_until(self._next_piece_s)
            self._write_piece()
        port.sleep_until(time_s)

    def _write_piece(self) -> None:
        if self._waiting and not self._unsent:
            (kind, body), self._waiting = self._waiting, None
            self.sequence += 1
            self._unsent = frames.encode(Message(kind, self.sequence, body))
        size = self.pace.piece_bytes if self.pace else len(self._unsent)
        piece, self._unsent = self._unsent[:size], self._unsent[size:]
        self._refused = 0 if self._port.write(piece) else self._refused + 1
        self._next_piece_s = self._port.now() + (self.pace.gap_s if self.pace else 0)
