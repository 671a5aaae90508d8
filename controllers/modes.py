"""The controller's modes and faults, as they appear in its signals."""

from enum import IntEnum

from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr


class Mode(IntEnum):
    OFF = 0  # no torque
    ALIGNING = 1  # moving slowly from the measured pose to the planned one
    RISING = 2
    STANDING = 3
    WALKING = 4
    HOLDING = 5  # after a fault
    LOWERING = 6


class Fault(IntEnum):
    NONE = 0
    STOP_REQUESTED = 1
    NOT_FINITE = 2
    STALE_SENSORS = 3
    FROZEN_SENSORS = 4
    TILT = 5
    TRACKING = 6
    OUT_OF_RANGE = 7
    FOOT_FORCE_LF = 8
    FOOT_FORCE_RF = 9
    FOOT_FORCE_LH = 10
    FOOT_FORCE_RH = 11
    FOOT_CHANNELS = 12
    IMU_ROLL = 13
    IMU_PITCH = 14
    IMU_VERTICAL = 15


FOOT_FAULTS = tuple(Fault[f"FOOT_FORCE_{leg.upper()}"] for leg in LEGS)
CROSS_CHECK_FAULTS = tuple(fault for fault in Fault if fault >= Fault.FOOT_FORCE_LF)
FAULT_MEANINGS = {
    Fault.NONE: "no fault",
    Fault.STOP_REQUESTED: "a stop was requested",
    Fault.NOT_FINITE: "a reading or command was NaN, infinite or absurdly large",
    Fault.STALE_SENSORS: "no new readings arrived within safety.stale_s",
    Fault.FROZEN_SENSORS: "the encoders, the IMU or the foot forces stopped changing while the robot moved",
    Fault.TILT: "the robot tilted past safety.max_tilt_deg",
    Fault.TRACKING: "a joint is further from its planned angle than safety.max_tracking_error_rad",
    Fault.OUT_OF_RANGE: "an encoder reads outside its joint's limits; move the joint inside, or check the calibration",
    **{
        fault: f"the force sensor of foot {leg} contradicts the others; it is stuck, or has the wrong scale, sign or channel"
        for leg, fault in zip(LEGS, FOOT_FAULTS, strict=True)
    },
    Fault.FOOT_CHANNELS: "the foot forces do not follow the body's shift; two are swapped, or an axis is reversed",
    Fault.IMU_ROLL: "the IMU's roll contradicts its gyro or the legs; its x or y axis is reversed",
    Fault.IMU_PITCH: "the IMU's pitch contradicts its gyro or the legs; its x or y axis is reversed",
    Fault.IMU_VERTICAL: "the IMU's acceleration has gravity pointing up; its z axis is reversed",
}


def is_in(mode: Expr, *modes: Mode) -> Expr:
    """1 if `mode` is one of `modes`."""
    return sum(mode == int(each) for each in modes)


def numbered(kinds: type[IntEnum]) -> str:
    """The meaning of a signal that holds one of `kinds`, such as "0 off, 1 aligning"."""
    return ", ".join(f"{each.value} {each.name.lower().replace('_', ' ')}" for each in kinds)
