"""Angles from rotations, against SciPy's."""

import pytest
from scipy.spatial.transform import Rotation

from bisam.robots.rotations import yaw_from_quaternion


def test_the_yaw_of_one_quaternion_and_of_rows_is_scipys():
    turns = Rotation.random(50, 0)
    expected = turns.as_euler("xyz")[:, 2]
    assert yaw_from_quaternion(turns.as_quat()) == pytest.approx(expected, abs=1e-12)
    assert yaw_from_quaternion(turns[0].as_quat()) == pytest.approx(expected[0], abs=1e-12)
