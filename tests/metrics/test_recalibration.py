"""The temperature that a stress run reports."""

import numpy as np
import pytest
from scipy import optimize, special

from trueplumb.metrics.recalibration import temperature
from trueplumb.metrics.scope import scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant


def drawn(n, true_temperature, seed):
    rng = np.random.default_rng(seed)
    logits = 2 * rng.normal(size=(n, 4))
    stated = special.softmax(logits, axis=1)
    gold = (logits / true_temperature + rng.gumbel(size=logits.shape)).argmax(axis=1)
    chosen, zero = stated.argmax(axis=1), constant(0, n)
    rows = Predictions(
        (tuple("abcd"),),
        *(np.arange(n), zero, constant(UNKNOWN, n), zero, gold, chosen, chosen == gold),
        probability=stated.max(axis=1),
        distribution=stated,
    )
    return next(scopes_of(rows, MeasureSettings())), logits, gold


def test_the_temperature_is_that_of_the_least_log_loss():
    scope, logits, gold = drawn(2_000, 2.0, 0)

    def loss(t):
        return -special.log_softmax(logits / t, axis=1)[np.arange(gold.size), gold].mean()

    found, best = temperature(scope), optimize.minimize_scalar(loss, bounds=(0.1, 10))
    assert found.value == pytest.approx(best.x, rel=2e-3)
    assert found.details["nll_before"] == pytest.approx(loss(1))
    assert best.fun < found.details["nll_after"] < best.fun + 0.005
    assert found.details["ece_after"] < 2 * found.details["ece_floor"] < found.details["ece_before"]


def test_a_perfect_models_temperature_is_in_its_range_nine_times_in_ten():
    found = [temperature(drawn(200, 1.0, seed)[0]) for seed in range(100)]
    assert 82 <= sum(f.details["p05"] <= f.value <= f.floor.p95 for f in found) <= 96


def test_too_few_rows_get_no_temperature():
    assert temperature(drawn(49, 1.0, 0)[0]) is None
