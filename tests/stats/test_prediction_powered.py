"""A rate from a few labels and a judge's verdicts."""

import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.judge.error_rates import (
    Judge,
    coverage_and_width,
    coverage_of_missed_cues,
    coverage_of_picked,
    wrong_verdicts,
)
from trueplumb.stats import prediction_powered
from trueplumb.stats.prediction_powered import Stratum, corrected


@pytest.fixture
def unwidened(monkeypatch):
    monkeypatch.setattr(prediction_powered, "_WIDENING", 1.0)


@pytest.mark.parametrize("failed", [4, 10, 30])
@pytest.mark.usefixtures("unwidened")
def test_one_stratum_gives_wilsons_bound_or_on_the_long_tail_the_mid_p_one(failed):
    found = corrected([Stratum(2000, 120, 100, failed)], alpha=0.025)
    wilson = stats.binomtest(failed, 100).proportion_ci(method="wilson")
    assert found.high == pytest.approx(wilson.high, abs=1e-6)
    count = stats.binom(100, found.low)
    assert count.sf(failed) + count.pmf(failed) / 2 == pytest.approx(0.025, abs=0.003)


@pytest.mark.parametrize("checks", [7, 30])
def test_the_small_alphas_of_a_family_are_kept_at_low_rates(checks):
    counts, limits, alpha = np.arange(101), np.linspace(0.01, 0.15, 57)[:, None], 0.05 / checks
    lows = np.array([corrected([Stratum(2000, 100, 100, k)], alpha=alpha).low for k in counts])
    wrong = (stats.binom.pmf(counts, 100, limits) * (lows > limits)).sum(axis=1)
    assert alpha / 2 < wrong.mean() < alpha


def test_it_is_exact_with_every_row_labelled_or_few_failures():
    whole = corrected([Stratum(30, 30, 30, 25), Stratum(70, 70, 70, 5)], alpha=0.025)
    assert whole[1:] == pytest.approx(stats.binomtest(30, 100).proportion_ci(), abs=1e-6)
    partly = corrected([Stratum(4, 4, 4, 2), Stratum(22, 22, 1, 0)], alpha=0.025)
    assert partly[1:] == pytest.approx(stats.binomtest(2, 5).proportion_ci(), abs=1e-6)
    few = corrected([Stratum(100, 15, 15, 1)], alpha=0.025)
    assert few.low == pytest.approx(stats.binomtest(1, 15).proportion_ci().low, abs=1e-6)


@pytest.mark.usefixtures("unwidened")
def test_each_bound_is_where_the_score_test_rejects():
    rows, n, x = np.array([3e9, 7e9]), np.array([30, 70]), np.array([22, 5])
    w = rows / rows.sum()
    found = corrected(list(map(Stratum, rows, n, n, x)), alpha=0.025)
    for side, bound in ((1, found.low), (-1, found.high)):
        rates = lambda a, bound=bound: np.array([a, (bound - w[0] * a) / w[1]])
        loss = lambda a, rates=rates: -stats.binom.logpmf(x, n, rates(a)).sum()
        p = rates(optimize.minimize_scalar(loss, bounds=(0.3, min(bound / w[0], 1))).x)
        sd = np.sqrt(w**2 @ (p * (1 - p) / n))
        skew = side * w**3 @ (p * (1 - p) * (1 - 2 * p) / n**2) / sd**3
        critical = 1.96 + max(skew, 0) * (1.96**2 - 1) / 6
        assert side * (w @ (x / n) - bound) / sd == pytest.approx(critical, abs=1e-3)


def test_a_stratum_with_no_label_may_hold_anything():
    assert corrected([Stratum(100, 100, 100, 100), Stratum(900, 0, 0, 0)], alpha=0.025).low < 0.1


@pytest.mark.parametrize(
    ("judge", "rate", "widest"),
    [
        (Judge(0.8, 0.9), 0.05, 1),
        (Judge(0.8, 0.9), 0.3, 0.8),
        (Judge(0.3, 0.7), 0.3, 1.05),
        (Judge(0.8, 0.9, 0.2, 0.5), 0.3, 1),
    ],
)
def test_coverage_and_width(judge, rate, widest):
    found = coverage_and_width(judge, rate, trials=500)
    assert (found.covers > 0.93, found.width < widest) == (True, True)


def test_coverage_when_labels_are_picked_or_cues_are_missed():
    assert coverage_of_picked(100, 0.05, 200) > 0.92
    assert coverage_of_missed_cues(50) > 0.92


def test_verdicts_at_the_limit_are_seldom_wrong():
    assert max(wrong_verdicts(checks=3, labels=100, trials=150)) < 0.075
    assert max(wrong_verdicts(checks=3, labels=0, trials=600)) < 0.05
