"""Angles from rotations, as plain numbers. `symbolic` has the conversions that work on expressions."""

import numpy as np

from ..core.arrays import Array


def yaw_from_quaternion(xyzw: Array) -> Array:
    """The heading in radians, about the world's z axis, of one unit quaternion or of each row of them."""
    x, y, z, w = xyzw.T
    return np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def rpy_from_rotation(rotation: Array) -> Array:
    """Roll, pitch and yaw in radians, as a URDF means them, of a rotation matrix or a 4x4 transform."""
    # Roll comes last, from what the yaw leaves, so that it is right at a quarter turn of pitch too.
    yaw = np.arctan2(rotation[1, 0], rotation[0, 0])
    forward, left = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]]) @ rotation[:2, :3]
    return np.array([np.arctan2(-left[2], left[1]), np.arctan2(-rotation[2, 0], forward[0]), yaw])
