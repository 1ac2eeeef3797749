"""Paired changes, read against a model's own noise."""

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.paired import excess, excess_by_chance, mean_bounds


@pytest.mark.parametrize(("hits", "n"), [(0, 200), (3, 200), (25, 500), (50, 100), (100, 100)])
@pytest.mark.parametrize("alpha", [0.05, 0.001])
def test_the_bounds_of_a_share_are_just_outside_clopper_and_pearsons(hits, n, alpha):
    marks = (np.arange(n) < hits).astype(float)
    low, high = mean_bounds(marks, marks, np.arange(n), (0, 1))(alpha)
    exact = stats.binomtest(hits, n).proportion_ci(1 - 2 * alpha)
    assert exact.low - 0.007 <= low <= exact.low + 0.001
    assert exact.high - 0.001 <= high <= exact.high + 0.007


@pytest.mark.parametrize(("clusters", "size"), [(40, 1), (500, 1), (25, 20), (125, 4)])
def test_the_bounds_keep_their_error_rate_when_clusters_move_together(clusters, size):
    rng, cluster, misses = np.random.default_rng(0), np.repeat(np.arange(clusters), size), [0, 0]
    for _ in range(1_000):
        terms = rng.choice([-1, 0, 0.5, 1], clusters, p=[0.02, 0.86, 0.1, 0.02])[cluster]
        low, high = mean_bounds(terms, terms, cluster, (-1, 1))(0.05)
        misses += np.array([low > 0.05, high < 0.05])
    assert max(misses) <= 60


def flips(rng, usual, changed, n):
    first, second, third = (rng.choice(3, n, p=p) for p in (usual, usual, changed))
    return [(a != b).astype(float) for a, b in ((first, second), (first, third), (second, third))]


@pytest.mark.parametrize("changed", [(0.6, 0.3, 0.1), (1, 0, 0), (0.1, 0.3, 0.6)])
def test_the_excess_is_the_chance_to_differ_less_that_of_the_noise(changed):
    usual = np.array([0.6, 0.3, 0.1])
    found = excess(*flips(np.random.default_rng(0), usual, changed, 400_000)).mean()
    assert found == pytest.approx(usual @ usual - usual @ changed, abs=0.004)


def test_the_excess_by_chance_is_passed_one_time_in_twenty():
    rng, same = np.random.default_rng(0), (0.8, 0.1, 0.1)
    trials = (flips(rng, same, same, 300) for _ in range(2_000))
    passed = np.mean([excess(*sides).mean() > excess_by_chance(*sides).p95 for sides in trials])
    assert 0.035 <= passed <= 0.065
