"""Cohen's kappa beside chance."""

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.agreement import agreement


def test_kappas_chance_is_fishers_exact_test():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [9, 6, 8, 17], axis=1).astype(bool)
    found = agreement(first, second, np.random.default_rng(0), alpha=0.025)
    exact = stats.fisher_exact([[9, 6], [8, 17]], alternative="greater").pvalue
    assert found.chance.p_value == pytest.approx(exact, abs=0.015)
