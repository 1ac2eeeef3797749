"""The bootstrap, and the correction for many tests."""

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.bootstrap import resample
from trueplumb.stats.tails import holm


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


@pytest.mark.parametrize("n", [400, 20_000])
def test_the_bootstrap_matches_students_interval(n):
    values = np.sort(np.random.default_rng(0).normal(size=n))
    drawn = resample([values], None, np.random.default_rng(1))
    bounds = drawn.bounds(0, 0, 0, 0.05)
    assert bounds == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.9), abs=0.2 / n**0.5
    )
