"""The bootstrap."""

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.bootstrap import resample


@pytest.mark.parametrize("n", [400, 20_000])
def test_the_bootstrap_matches_students_interval(n):
    values = np.sort(np.random.default_rng(0).normal(size=n))
    drawn = resample([values], None, np.random.default_rng(1))
    bounds = drawn.bounds(0, 0, 0, 0.05)
    assert bounds == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.9), abs=0.2 / n**0.5
    )
