import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as some
from hypothesis.extra.numpy import arrays
from scipy import stats

from hicore_bench.protocol import metrics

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


SHARES = some.floats(0, 1)


@given(some.integers(2, 6).flatmap(lambda tasks: arrays(float, (tasks + 1, tasks), elements=SHARES)))
def test_final_scores_are_those_just_after_training_less_the_forgetting(scores):
    tasks = scores.shape[1]
    fresh, fall = np.trace(scores[1:]) / tasks, metrics.forgetting(scores) * (tasks - 1) / tasks
    assert metrics.average_performance(scores) == pytest.approx(fresh - fall)


@given(arrays(float, (2, 3, 20), elements=SHARES))
def test_transfer_changes_sign_when_run_and_reference_swap(curves):
    areas = [metrics.task_areas(one) for one in curves]
    assert metrics.forward_transfer(curves[0], areas[1]) == -metrics.forward_transfer(curves[1], areas[0])
    assert all(share is None or -20 <= share <= 1 for share in metrics.normalised_transfer(curves[0], areas[1]))


@given(some.lists(SHARES, min_size=2, max_size=10))
def test_the_interval_is_scipys(values):
    assume(np.ptp(values) > 1e-6)
    expected, found = stats.ttest_1samp(values, 0).confidence_interval(), metrics.interval(values)
    assert (found["low"], found["high"]) == pytest.approx(expected)
