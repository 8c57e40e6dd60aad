import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from hypothesis.extra.numpy import arrays

from hicore_bench.harness import metrics

SCORES = [
    [None, None, None],
    [0.9, None, None],
    [0.3, 0.0, None],
    [0.0, 0.3, 0.6],
]


def test_a_matrix_with_zeros_gives_the_known_metrics():
    assert metrics.average_performance(SCORES) == pytest.approx(0.3)
    assert metrics.forgetting(SCORES) == pytest.approx((0.9 - 0.3) / 2)
    assert metrics.forgetting([[None], [0.5]]) is None


def test_curves_give_the_known_areas_and_transfer():
    curves, reference = [[0, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 1]], [0.2, 0.5, 0.96]
    assert metrics.area_under_curves(curves) == 0.5
    assert metrics.forward_transfer(curves, reference) == pytest.approx(0.5 - 1.66 / 3)
    assert metrics.normalised_transfer(curves, reference) == [pytest.approx(0.375), -1, None]


def test_the_interval_is_students():
    half = 2.776445 * np.sqrt(0.2 / 5)
    assert metrics.interval([1, 1, 1, 1, 0]) == pytest.approx({"mean": 0.8, "low": 0.8 - half, "high": 0.8 + half})
    assert metrics.interval([0.4]) == {"mean": 0.4, "low": None, "high": None}


@given(arrays(float, some.integers(2, 8), elements=some.floats(0, 1)))
def test_scores_that_never_move_show_no_forgetting(row):
    scores = [row.tolist()] * (len(row) + 1)
    assert metrics.forgetting(scores) == 0
    assert metrics.average_performance(scores) == pytest.approx(sum(row) / len(row))
