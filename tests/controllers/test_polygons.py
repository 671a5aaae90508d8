import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisam.controllers.polygons import axis_margins, inradius, safest_point, triangle_without
from bisam.robots.symbolic import constant, evaluate
from bisam.tasks.gait.scoring import stability

# lf, rf, lh, rh. Without lh, this is a 3-4-5 triangle with its right angle at rf.
FEET = np.array([[4.0, 3, 0], [4, 0, 0], [0, 3, 0], [0, 0, 0]])
LH = 2


def triangle(feet=FEET, leg=LH):
    return triangle_without(constant(feet.T), np.eye(4)[leg])


@pytest.mark.parametrize(
    ("com", "ssm"), [((3, 1), 1), ((3, 0.25), 0.25), ((3, -2), -2), ((7, -4), -5), ((0, 3), -2.4)]
)
def test_the_scored_margin_matches_a_calculation_by_hand(com, ssm):
    assert np.ravel(stability(FEET[None], np.array([com]), LH)) == pytest.approx([ssm, 1])


def test_axis_margins_point_to_the_middle_of_each_chord():
    # At y = 1.5 the chord runs from x = 2 to 4; at x = 3.5, from y = 0 to 2.625.
    assert evaluate(axis_margins(triangle(), constant([3.5, 1.5]))) == pytest.approx([-0.5, -0.1875])
    assert evaluate(inradius(triangle())) == pytest.approx(1)


def test_axis_margins_are_continuous_across_the_boundary():
    leaning = triangle(FEET + [[0.5, 0, 0], [0, 0.3, 0], [0, 0, 0], [0, 0, 0]])
    path = np.linspace([-1, 4], [5.5, -1], 400)
    margins = np.array([evaluate(axis_margins(leaning, constant(point))) for point in path])
    assert np.abs(np.diff(margins, axis=0)).max() < 0.15


@given(st.integers(0, 10**6), st.integers(0, 3))
def test_the_model_shift_is_the_best_in_its_box(seed, leg):
    rng = np.random.default_rng(seed)
    feet, low = FEET + rng.uniform(-0.7, 0.7, (4, 3)), rng.uniform(0.8, 1.8, 2)
    high = low + rng.uniform(0.3, 1.5, 2)
    shape = triangle(feet, leg)
    best = float(evaluate(shape.margin(safest_point(shape, constant(low), constant(high)))))
    points = rng.uniform(low, high, (500, 2))
    sampled = stability(np.repeat(feet[None], 500, axis=0), points, leg)[0].max()
    assert best >= sampled - 1e-6
