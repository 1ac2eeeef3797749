import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.judge import (
    Judge,
    coverage_and_width,
    coverage_of_missed_cues,
    coverage_of_picked,
    wrong_verdicts,
)
from trueplumb.stats import prediction_powered
from trueplumb.stats.agreement import agreement
from trueplumb.stats.prediction_powered import Stratum, corrected


@pytest.fixture
def unwidened(monkeypatch):
    monkeypatch.setattr(prediction_powered, "_WIDENING", 1.0)


@pytest.mark.parametrize("failed", [0, 4, 50, 100])
@pytest.mark.usefixtures("unwidened")
def test_it_is_wilsons_interval_with_one_stratum(failed):
    wilson = stats.binomtest(failed, 100).proportion_ci(method="wilson")
    found = corrected([Stratum(2000, 120, 100, failed)], alpha=0.025)
    assert found[1:] == pytest.approx(wilson, abs=1e-6)


def test_it_is_exact_with_every_row_labelled_or_few_failures():
    whole = corrected([Stratum(30, 30, 30, 25), Stratum(70, 70, 70, 5)], alpha=0.025)
    assert whole[1:] == pytest.approx(stats.binomtest(30, 100).proportion_ci(), abs=1e-6)
    few = corrected([Stratum(100, 15, 15, 1)], alpha=0.025)
    assert few.low == pytest.approx(stats.binomtest(1, 15).proportion_ci().low, abs=1e-6)


@pytest.mark.usefixtures("unwidened")
def test_each_bound_is_where_the_score_test_rejects():
    rows, n, x = np.array([3e9, 7e9]), np.array([30, 70]), np.array([22, 5])
    w = rows / rows.sum()
    for bound in corrected(list(map(Stratum, rows, n, n, x)), alpha=0.025)[1:]:
        rates = lambda a, bound=bound: np.array([a, (bound - w[0] * a) / w[1]])
        loss = lambda a, rates=rates: -stats.binom.logpmf(x, n, rates(a)).sum()
        p = rates(optimize.minimize_scalar(loss, bounds=(0.3, min(bound / w[0], 1))).x)
        assert abs(w @ (x / n) - bound) / np.sqrt(w**2 @ (p * (1 - p) / n)) == pytest.approx(
            1.96, abs=1e-3
        )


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


def test_kappas_chance_is_fishers_exact_test():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [9, 6, 8, 17], axis=1).astype(bool)
    found = agreement(first, second, np.random.default_rng(0), alpha=0.025)
    exact = stats.fisher_exact([[9, 6], [8, 17]], alternative="greater").pvalue
    assert found.chance.p_value == pytest.approx(exact, abs=0.015)
