"""The C side of the link, frame by frame."""

import copy
import shutil
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import deployed

from bisam.export.emulator import Firmware
from bisam.hardware.link import frames
from bisam.hardware.link.frames import FirmwareState, Kind, Message, encode

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
RAW = np.full(44, 0.5, np.float32)
ALL = 2**21 - 1


@pytest.fixture(scope="module")
def fresh():
    firmware = Firmware(deployed())
    blank = copy.copy(firmware._memory)

    def reset(configured=True):
        firmware._memory[:] = blank
        if configured:
            firmware.tick(RAW, configure())
        return firmware

    return reset


def configure(version=1, channels=21, session=7, hold_ms=500):
    table = np.tile(np.array([-1, 1, 12, -0.5], "<f4"), channels)  # low, high, 0.1 a tick, lying
    return encode(
        Message(
            Kind.CONFIGURE,
            65533,
            frames.CONFIGURE_HEAD.pack(version, channels, session, 70, hold_ms, 1000) + table.tobytes(),
        )
    )


def targets(sequence, value, session=7, mask=ALL):
    return encode(
        Message(
            Kind.TARGETS,
            sequence,
            frames.TARGETS_HEAD.pack(session, mask) + struct.pack("<21f", *[value] * 21),
        )
    )


def test_the_documented_example_frame_is_answered(fresh):
    hello = bytes.fromhex("00 03 01 01 06 01 d8 e2 3d ef 00")
    assert encode(Message(Kind.HELLO, 1, b"\x01")) == hello
    identity, sensors = frames.Decoder().feed(fresh(False).tick(RAW, hello))
    assert (identity.kind, frames.IDENTITY_BODY.unpack(identity.body)) == (Kind.IDENTITY, (1, 21, 120, 1))
    assert (sensors.kind, sensors.body[5:]) == (Kind.SENSORS, RAW.tobytes())


def test_targets_start_at_the_measured_pose_and_keep_to_the_limits(fresh):
    firmware, path = fresh(), []
    for sequence in range(65534, 65542):  # across the wrap
        firmware.tick(RAW, targets(sequence, 50))
        path.append(firmware.targets[3])
    assert path == pytest.approx([0.6, 0.7, 0.8, 0.9, 1, 1, 1, 1])
    assert firmware.frame_counts["accepted_frames"] == 8


@pytest.mark.parametrize(
    "frame",
    [
        targets(1, 0, session=8),
        targets(65533, 0),
        targets(60000, 0),
        targets(1, np.nan),
        targets(1, np.inf),
        targets(1, 0)[:-9] + b"\0",
    ],
    ids=["other session", "repeated", "old", "nan", "infinite", "cut short"],
)
def test_unsound_targets_power_nothing(fresh, frame):
    firmware = fresh()
    firmware.tick(RAW, frame)
    assert firmware.powered == 0


@pytest.mark.parametrize("frame", [b"", configure(version=2), configure(channels=20)])
def test_nothing_moves_without_a_matching_configuration(fresh, frame):
    firmware = fresh(False)
    firmware.tick(RAW, frame + targets(1, 0) + targets(2, 0, session=0))
    assert (firmware.state, firmware.powered) == (FirmwareState.IDLE, 0)


def test_no_single_flipped_bit_is_ever_applied(fresh):
    frame = targets(1, 0.25)
    for bit in range(8, 8 * len(frame)):
        spoiled, firmware = bytearray(frame), fresh()
        spoiled[bit // 8] ^= 1 << bit % 8
        firmware.tick(RAW, bytes(spoiled))
        assert firmware.powered == 0


@given(st.binary(max_size=2000), st.integers(0, 100))
def test_it_finds_the_next_frame_after_any_noise(fresh, noise, cut):
    firmware, frame = fresh(), targets(1, 0.55)
    firmware.tick(RAW, noise + b"\xff" * (cut * 9) + frame[:cut])
    firmware.tick(RAW, frame[cut:])
    assert (firmware.powered, firmware.targets[0]) == (ALL, pytest.approx(0.55))
    assert [message.kind for message in frames.Decoder().feed(noise + frame)] == [Kind.TARGETS]


def test_the_watchdog_holds_lies_down_and_releases_whatever_the_host_then_sends(fresh):
    firmware = fresh()
    firmware.tick(RAW, targets(1, 0.5))
    for _ in range(8):
        firmware.tick(RAW, b"")
    assert firmware.state == FirmwareState.HOLDING
    path = []
    while firmware.powered and len(path) < 1000:
        firmware.tick(RAW, configure(session=9) + targets(len(path) + 2, 1))
        path.append(firmware.targets[0])
    assert len(path) == pytest.approx(1.5 * 120, abs=3)
    assert [path[55], path[119], path[-1]] == pytest.approx([0.5, 0, -0.5], abs=0.01)


def test_without_a_hold_it_lies_down_from_the_mean_of_its_recent_targets(fresh):
    firmware = fresh(False)
    firmware.tick(RAW, configure(hold_ms=0))
    for sequence in range(1, 480):  # ends on a high
        firmware.tick(RAW, targets(sequence, 0.6 if sequence // 20 % 2 else 0.2))
    path = []
    while firmware.powered and len(path) < 1000:
        firmware.tick(RAW, b"")
        path.append(firmware.targets[0])
    assert len(path) == pytest.approx(1.07 * 120, abs=3)
    assert [path[5], path[11], path[-1]] == pytest.approx([0.6, 0.4, -0.5], abs=0.03)
