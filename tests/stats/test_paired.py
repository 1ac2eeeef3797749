from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cityblock, jensenshannon

from trueplumb.stats.paired import (
    drift,
    excess,
    excess_by_chance,
    holm_level,
    jensen_shannon,
    mean_bounds,
    total_variation,
)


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


@given(st.lists(st.floats(0, 0.06), max_size=12))
def test_holms_level_rejects_what_his_steps_do(p_values):
    expected = []
    for step, p in enumerate(sorted(p_values)):
        if p > 0.05 / (len(p_values) - step):
            break
        expected.append(p)
    level = holm_level([lambda alpha, p=p: p <= alpha for p in p_values], 0.05)
    assert sorted(p for p in p_values if p <= level) == expected


def test_the_distances_are_scipys():
    first, second = np.random.default_rng(0).dirichlet([0.3] * 4, (2, 50))
    first[0], second[0] = (1, 0, 0, 0), (0, 1, 0, 0)
    assert jensen_shannon(first, second) == pytest.approx(
        jensenshannon(first, second, 2, axis=1) ** 2
    )
    assert 2 * total_variation(first, second) == pytest.approx(list(map(cityblock, first, second)))


def drift_of(answers, seed=0):
    apart = np.abs(answers[:, :, None] - answers[:, None])
    return drift(apart, answers[:, :, None], alpha=0.05, rng=np.random.default_rng(seed))


def test_the_p_value_of_a_drift_is_that_of_trying_every_order():
    answers = np.random.default_rng(1).random((5, 4)) + np.array([0, 0, 0, 0.25])

    def statistics(lasts):
        new = answers[np.arange(5), lasts]
        olds = [np.delete(own, last) for own, last in zip(answers, lasts, strict=True)]
        beyond = sum(
            np.abs(old - one).mean() - np.abs(old[:, None] - old).sum() / 6
            for old, one in zip(olds, new, strict=True)
        )
        return beyond, (new - answers.mean(axis=1)).sum()

    every = np.array([statistics(lasts) for lasts in product(range(4), repeat=5)])
    beyond, shift = (every / every.std(axis=0)).T
    largest = np.maximum(np.abs(beyond), np.abs(shift))
    assert drift_of(answers).p_value == pytest.approx((largest >= largest[-1]).mean(), abs=0.02)


def test_a_drift_test_keeps_its_rate_and_finds_a_small_shift():
    rng = np.random.default_rng(0)

    def alarms(shift, trials):
        answers = rng.random((trials, 30, 1)) + 0.1 * rng.standard_t(3, (trials, 30, 4))
        answers[:, :, -1] += shift
        return np.mean([drift_of(own, at).p_value <= 0.05 for at, own in enumerate(answers)])

    assert 0.02 <= alarms(0, 400) <= 0.075
    assert alarms(0.15, 50) >= 0.9
