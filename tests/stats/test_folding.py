"""The upper bound on ECE spends its error rate on small files, and no more than that."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration.scenarios import Scenario, high, holds_and_fails
from benchmarks.calibration.worst_case import Case, shared_luck, wrong_holds
from trueplumb.calibration import measure
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.ece_interval import ece_interval
from trueplumb.stats.calibration.folding import Noise, folded_in, tightened
from trueplumb.stats.calibration.forecasts import Forecasts


def top(stated, came, *, alpha=0.05, bins=10, **design):
    rows = Forecasts.rounded_to(None, stated, came, **design)
    return ece_interval(rows, equal_width_edges(bins), alpha=alpha)[1]


def chance_below(measured, gaps, errors):
    """The exact law of a sum of folded normals, by convolution."""
    ends = np.linspace(0, measured, 1_000)
    ends = np.append(0, ends + ends[1] / 2)
    law = np.ones(1)
    for gap, error in zip(gaps, errors, strict=True):
        law = np.convolve(law, np.diff(stats.foldnorm.cdf(ends, gap / error, scale=error)))[:1_000]
    return law.sum()


@pytest.mark.parametrize("errors", [[1, 1], [1] * 5, [2.4, 3.3, 3.1, 2.3, 1.5, 0.7], [3, 1, 1, 1]])
@pytest.mark.parametrize("z", [0.7, 1, 1.5])
def test_under_normal_noise_the_bound_spends_nearly_all_of_its_error_rate(errors, z):
    errors = np.array(errors, float)
    measured, variance = z * errors.sum(), errors @ errors
    margin = stats.norm.isf(0.0425) * variance**0.5
    true = tightened(measured, margin, Noise(errors.sum(), variance, row=0), alpha=0.05)
    shares = (errors**power / (errors**power).sum() for power in (1, 1.3, 1.6, 2))
    assert 0.036 <= max(chance_below(measured, true * own, errors) for own in shares) <= 0.05


def test_one_bin_and_gaps_far_from_zero_keep_their_whole_margin():
    assert folded_in(0.05, 0.03, Noise(0.02, 0.02**2, 0.001), 0.05) == 0
    assert folded_in(0.5, 0.003, Noise(0.004, 0.002**2, 1e-5), 0.05) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("n", "target"), [(300, 0.3), (500, 0.6)])
def test_a_perfect_model_often_holds_on_a_few_hundred_rows(n, target):
    least = stats.binom.ppf(0.01, 1_000, target) / 1_000
    assert holds_and_fails(Scenario(high), n, 1_000)[0] >= least


@pytest.mark.parametrize(
    "case",
    [
        Case("high", 300),
        Case("even", 480, bins=5),
        Case("even", 560, bins=5, form="copies"),
        Case("high", 350, form="weights"),
    ],
    ids=str,
)
def test_the_worst_truth_that_a_search_finds_seldom_holds(case):
    rate, error = wrong_holds(case, 900, overconfident=True, steps=3)
    assert 0.02 <= rate <= 0.05 + 2 * error


def test_bins_that_err_together_are_not_taken_for_independent_noise():
    rng = np.random.default_rng(0)
    assert np.mean([shared_luck(rng) for _ in range(800)]) <= 0.05


@pytest.mark.parametrize("alpha", [0.05, 0.005, 0.00025])
def test_rows_without_noise_leave_room_for_sure_mistakes_that_none_of_them_shows(alpha):
    # Each is right, in one of 30 bins. A share of the population may be sure and wrong.
    stated = np.linspace(0.7, 1, 60)
    hidden = 1 - alpha ** (1 / 60)
    assert top(stated, np.ones(60, bool), alpha=alpha, bins=100) >= hidden + (1 - hidden) * 0.15


def test_the_bound_rises_as_alpha_falls():
    for seed in range(10):
        rows = Scenario(high).sample(np.random.default_rng(seed), 300)
        tops = [top(*rows, alpha=alpha) for alpha in np.geomspace(0.25, 1e-6, 25)]
        assert (np.diff(tops) > 0).all()


def test_groups_of_one_and_copies_get_the_bound_of_their_rows():
    stated, came = Scenario(high).sample(np.random.default_rng(1), 300)
    for copies in (1, 4):
        at = np.arange(300).repeat(copies)
        assert top(stated[at], came[at], group=at) == pytest.approx(top(stated, came), rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_holds_comes_exactly_from_the_upper_bound_on(seed):
    rng = np.random.default_rng(seed)
    stated, correct = Scenario(high).sample(rng, 300)
    design = [
        {},
        {"group": rng.integers(2_000, size=300)},
        {"sample_weight": 1.1 - stated},
        {"bins": 4},
    ]
    rows = {"confidence": stated, "correct": correct} | design[seed]
    found = measure(**rows)["calibration"]
    upper = found.interval[1]
    assert found.details["tightest_tolerance"] == upper
    assert measure(**rows, tolerance=upper)["calibration"].verdict == "HOLDS"
    assert measure(**rows, tolerance=upper - 1e-9)["calibration"].verdict == "INCONCLUSIVE"
