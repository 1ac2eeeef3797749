"""Each recalibration's fit, against a reference."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from benchmarks.calibration.scenarios import Scenario, mid, softmax_rows
from trueplumb.stats.recalibration.fits import (
    fit_beta,
    fit_isotonic,
    fit_matrix,
    fit_platt,
    fit_temperature,
)
from trueplumb.stats.recalibration.steps import Rows, applied


def rows_of(p, gold):
    if p.ndim == 1:
        ones = np.ones(p.size, int)
        return Rows(np.log([1 - p, p]), gold.astype(int), ones, -ones, (), shared=False)
    top = p.argmax(axis=1)
    return Rows(np.log(p.T), gold, top, top, tuple("01234"), shared=True)


@pytest.mark.parametrize("temperature", [0.2, 1, 2.5, 12])
def test_the_temperature_is_that_of_least_log_loss(temperature):
    p, gold = softmax_rows(np.random.default_rng(0), 3_000, temperature)
    loss = lambda t: -special.log_softmax(np.log(p) / t, axis=1)[np.arange(3_000), gold].sum()
    best = optimize.minimize_scalar(loss, bounds=(0.05, 50)).x
    assert fit_temperature(rows_of(p, gold))["temperature"] == pytest.approx(best, rel=0.005)


def test_platt_beta_and_isotonic_match_scikit_learn():
    p, y = Scenario(mid, lambda p, _: p**2).sample(np.random.default_rng(0), 20_000)
    rows, plain = rows_of(p, y), LogisticRegression(C=1e6, tol=1e-8)
    platt, beta = fit_platt(rows), fit_beta(rows)
    plain.fit(special.logit(p)[:, None], y)
    assert [platt["slope"], platt["offset"]] == pytest.approx(
        [*plain.coef_[0], *plain.intercept_], abs=0.01
    )
    plain.fit(x := np.c_[np.log(p), -np.log1p(-p)], y)
    assert np.exp(applied([beta], rows).log[1]) == pytest.approx(
        plain.predict_proba(x)[:, 1], abs=0.005
    )
    steps = IsotonicRegression().fit_transform(p, y)
    assert np.abs(np.exp(applied([fit_isotonic(rows)], rows).log[1]) - steps).mean() < 0.01


def test_matrix_scaling_matches_a_multinomial_regression():
    p, gold = softmax_rows(np.random.default_rng(0), 20_000, 2)
    gold = np.where(np.arange(gold.size) % 3, gold, (gold + 1) % 5)
    rows = rows_of(p, gold)
    ours = applied([fit_matrix(rows, fit_temperature(rows))], rows)
    theirs = LogisticRegression(C=1e4, max_iter=500).fit(np.log(p), gold).predict_proba(np.log(p))
    assert np.abs(np.exp(ours.log.T) - theirs).mean() < 0.002
