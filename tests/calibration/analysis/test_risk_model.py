import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

from trueplumb import calibration


def risks(n, seed=0):
    rng = np.random.default_rng(seed)
    logit = rng.normal(-1.5, 1.5, n)
    return logit, (rng.random(n) < special.expit(0.7 * logit + 0.2)).astype(int)


def references(logit, yes, weight=None, **how):
    for id_, design, offset in (
        ("calibration_slope", sm.add_constant(logit), None),
        ("calibration_intercept", np.ones((logit.size, 1)), logit),
    ):
        fit = sm.GLM(yes, design, sm.families.Binomial(), offset=offset, var_weights=weight).fit(
            **how
        )
        yield id_, fit.params[-1], fit.conf_int(0.1)[-1]


@pytest.mark.parametrize("n", [60, 3_000, 50_000])
def test_the_slope_and_the_intercept_are_statsmodels(n):
    logit, yes = risks(n)
    report = calibration.measure(special.expit(logit), yes)
    for id_, value, ends in references(logit, yes):
        assert (report[id_].value, *report[id_].interval) == pytest.approx((value, *ends), abs=2e-5)


def test_groups_and_weights_get_the_sandwich():
    logit, yes = risks(600)
    text = np.repeat(np.arange(600), 3)
    report = calibration.measure(special.expit(logit[text]), yes[text], group=text)
    for id_, _, ends in references(
        logit[text], yes[text], cov_type="cluster", cov_kwds={"groups": text}
    ):
        assert report[id_].interval == pytest.approx(ends, abs=1e-4)
    weight = np.where(yes, 1.0, 7.5)
    report = calibration.measure(special.expit(logit), yes, sample_weight=weight)
    for id_, value, ends in references(logit, yes, weight, cov_type="HC0"):
        assert (report[id_].value, *report[id_].interval) == pytest.approx((value, *ends), abs=5e-4)


def test_observed_over_expected_has_exact_bounds():
    logit, yes = risks(1_000)
    stated = special.expit(logit)
    ratio = calibration.measure(np.c_[1 - stated, stated], yes)["observed_over_expected"]
    assert ratio.value == pytest.approx(yes.sum() / stated.sum())
    ends = stats.binomtest(yes.sum(), 1_000).proportion_ci(0.9)
    assert ratio.interval == pytest.approx(np.array(ends) / stated.mean())


@pytest.mark.parametrize("stated", [[0.1, 0.2, 0.8, 0.9], [0.5] * 4, [0.0, 0.0, 1.0, 1.0]])
def test_a_slope_with_no_finite_fit_has_no_value(stated):
    slope = calibration.measure(stated * 10, [0, 0, 1, 1] * 10)["calibration_slope"]
    assert slope.value is None
    assert "no finite value" in slope.text
