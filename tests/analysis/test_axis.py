"""Tests the choice of a chart's axis."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.analysis.axis import choose_axis

GAINS = [1400, 1310, 1230, 1160, 1100]


def share(axis, one, other):
    """Return how much of the axis lies between two scores, which must be on it."""
    assert axis.low < min(one, other) <= max(one, other) < axis.high
    at = math.log if axis.is_log else float
    return abs(at(one) - at(other)) / (at(axis.high) - at(axis.low))


@pytest.mark.parametrize(
    ("bests", "minimize"),
    [
        ([147_734, *GAINS], True),
        ([147_734, 18_532, 9000, *GAINS], True),
        ([-147_734, *(-score for score in GAINS)], False),
        ([0, 0.90, 0.92, 0.93, 0.95], False),
        ([11, 1100, 1160, 1230], False),
        ([5000, 9, 4, 2, 0], True),
        ([900, 0.2, -0.1, -0.3], True),
    ],
)
def test_a_dreadful_seed_is_left_off(bests, minimize):
    axis = choose_axis(bests, minimize)
    assert not axis.low <= bests[0] <= axis.high
    assert share(axis, bests[-3], bests[-1]) > 0.3


def test_steady_gains_keep_the_seed_and_orders_of_magnitude_get_a_log_scale():
    steady, falling = choose_axis([0, 4, 9, 12], False), choose_axis([1e4, 100, 1, 0.01], True)
    assert (steady.is_log, falling.is_log) == (False, True)
    assert share(steady, 0, 12) == pytest.approx(share(falling, 1e4, 0.01))
    assert share(steady, 0, 12) > 0.8


def test_the_axis_does_not_close_in_on_the_last_digits():
    axis = choose_axis([2.58, 2.62, 2.635, 2.63598, 2.635981, 2.635982, 2.635983], False)
    assert share(axis, 2.58, 2.635983) > 0.8


def test_trials_are_shown_unless_they_would_flatten_the_curve():
    axis = choose_axis(GAINS, True, trials=[1450, 0, 1e6])
    assert 0 < axis.low < 1450 < axis.high < 2000
    # With one step from the seed or none, the trials around the best decide.
    assert share(choose_axis([147_734, 1100], True, trials=[1120, 1150, 1190]), 1100, 1150) > 0.3
    assert share(choose_axis([1100], True, trials=[1120, 1150, 1190, 1e6]), 1100, 1150) > 0.3
    assert choose_axis([1100], True, trials=[1100]) is None


SCORES = st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=6)


@given(SCORES, st.booleans(), SCORES, SCORES)
def test_the_best_and_the_required_scores_are_always_on_it(bests, minimize, required, trials):
    if axis := choose_axis(bests, minimize, required=required, trials=trials):
        for score in [(min if minimize else max)(bests), *required]:
            assert axis.low <= score <= axis.high
        assert math.isfinite(axis.high - axis.low)
        assert axis.low > 0 or not axis.is_log
