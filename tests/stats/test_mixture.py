"""The share of a sample that comes from other sources."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from trueplumb.stats import mixture
from trueplumb.stats.logistic import log_odds_line
from trueplumb.stats.mixture import Sample


def sample(values, size=1, first=0):
    values = np.column_stack([values])
    return Sample(values, np.ones(len(values)), first + np.arange(len(values)) // size)


def test_the_excess_test_agrees_with_scipys_permutation_test():
    rng = np.random.default_rng(0)
    a, b = rng.exponential(1.4, 60), rng.exponential(1, 100)
    gap = lambda x, y, axis: x.mean(axis) - y.mean(axis)
    expected = stats.permutation_test((a, b), gap, alternative="greater", rng=1)
    found = mixture.excess_test(sample(a), sample(b), level=0.002, rng=rng)
    r = stats.pearsonr(np.arange(160) < 60, np.append(a, b)).statistic
    assert found.t[0] == pytest.approx(r * 160**0.5, rel=0.01)
    assert found.p_value == pytest.approx(expected.pvalue, rel=0.4)


def test_copies_of_a_row_in_its_cluster_add_no_evidence():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.5, 1, 20), rng.normal(0, 1, 15)
    once, often = (
        mixture.excess_test(sample(a.repeat(m), m), sample(b.repeat(n), n), level=0.1, rng=rng)
        for m, n in ((1, 1), (7, 3))
    )
    assert often.t[0] == pytest.approx(once.t[0], rel=0.1)


def test_an_alternative_that_is_plainly_false_costs_no_power():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.3, 1, 80), rng.normal(0, 1, 80)
    alone, among = (
        mixture.excess_test(
            *(sample(np.column_stack([own, rng.normal(-3, 1, (80, more))])) for own in (a, b)),
            level=0.01,
            rng=rng,
        )
        for more in (0, 9)
    )
    assert among.p_value == pytest.approx(alone.p_value, rel=0.5)


def test_rare_large_values_keep_the_level_when_the_reference_is_small():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(60):
        a, b = (rng.normal(0, 0.05, (n, 2)) + (rng.random((n, 2)) < 0.03) for n in (100, 25))
        alarms += mixture.excess_test(sample(a), sample(b), level=0.05, rng=rng).p_value <= 0.05
    # Half of these references show no large value, which misleads a t-test or a bootstrap.
    assert alarms <= 6


def sources(rng, n):
    """The beliefs in two rivals, of the right source's rows and of each rival's."""
    means = ([-3, -3], [2, -2], [-1, 0])
    return [1 / (1 + np.exp(-rng.normal(mean, 1.5, (n, 2)))) for mean in means]


@pytest.mark.parametrize("shares", [(0.2, 0), (0, 0.2), (0.1, 0.15)])
def test_the_bounds_cover_any_mix_of_rivals(shares):
    rng, found = np.random.default_rng(1), []
    for _ in range(200):
        own, *others = map(sample, sources(rng, 200))
        writers = np.repeat([1, 2, 0], [round(200 * s) for s in (*shares, 1 - sum(shares))])
        archive = sample(np.stack(sources(rng, 200))[writers, np.arange(200)])
        bounds = mixture.share_bounds(archive, own, others, alpha=0.05)
        found.append([*bounds, mixture.mixed_shares(archive, own, others).sum()])
    low, high, estimate = np.array(found).T
    assert np.mean(high >= sum(shares)) >= 0.94
    assert np.mean(low <= sum(shares)) >= 0.94
    assert np.mean(high - low) < 0.25
    assert estimate.mean() == pytest.approx(sum(shares), abs=0.02)


def test_the_least_share_is_found_about_four_times_in_five():
    rng = np.random.default_rng(2)
    own, other = sample(rng.normal(0, 1, 200)), sample(rng.normal(2, 1, 200))
    least = mixture.least_share(mixture.power(sample(np.zeros(150)), own, other, 0, 2.34))
    swapped = 2.0 * (np.arange(150) < round(150 * least))
    a, b = rng.normal(swapped, 1, (2000, 150)), rng.normal(0, 1, (2000, 200))
    assert 0.75 < np.mean(stats.ttest_ind(a, b, equal_var=False, axis=1).statistic > 2.34) < 0.92
    assert mixture.least_share(mixture.power(own, own, own, 0, 2.34)) is None


def test_chance_shares_are_those_of_true_samples():
    rng = np.random.default_rng(3)
    own, *others = map(sample, sources(rng, 400))
    drawn = mixture.chance_shares(sample(np.zeros((100, 2))), own, others, rng)
    true = [
        mixture.mixed_shares(
            sample(sources(rng, 100)[0]), sample(sources(rng, 400)[0]), others
        ).sum()
        for _ in range(400)
    ]
    assert np.quantile(drawn, 0.95) == pytest.approx(np.quantile(true, 0.95), rel=0.3)


def test_the_rank_lead_and_the_logistic_line_are_scikit_learns():
    rng = np.random.default_rng(4)
    labels = np.repeat([1.0, 0.0], [40, 70])
    values = (rng.normal(size=110) + labels).round(1)
    lead, _ = mixture.rank_lead(sample(values[:40]), sample(values[40:], first=40))
    assert 0.5 + lead / 2 == pytest.approx(roc_auc_score(labels, values))
    fit = LogisticRegression(C=30, class_weight="balanced").fit(values[:, None], labels)
    line = log_odds_line(values, labels, np.ones(110))
    assert line == pytest.approx([fit.coef_[0, 0], fit.intercept_[0]], abs=0.01)
