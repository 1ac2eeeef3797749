"""A quick version of benchmarks/calibration/error_rates.py."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration.scenarios import (
    FAULTS,
    Scenario,
    always,
    departure_fails,
    high,
    holds_and_fails,
    piled,
    rare,
    worst_rounding,
)
from trueplumb.calibration import measure


def allowed(trials):
    """The largest share that a true rate of 5% gives in 99 simulations of 100."""
    return stats.binom.ppf(0.99, trials, 0.05) / trials


@pytest.mark.parametrize(("n", "trials"), [(30, 200), (1_000, 200), (100_000, 50)])
@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(high),
        Scenario(rare),
        Scenario(piled, decimals=2),
        Scenario(worst_rounding, decimals=2),
    ],
    ids=["high", "rare", "piled", "worst rounding"],
)
def test_a_perfect_model_seldom_departs(scenario, n, trials):
    assert departure_fails(scenario, n, trials) <= allowed(trials)


@pytest.mark.parametrize("fault", FAULTS)
def test_departure_catches_every_kind_of_fault(fault):
    assert departure_fails(Scenario.with_ece(high, fault, 0.05), 1_500, 60) >= 0.9


@pytest.mark.parametrize("n", [30, 300, 3_000])
@pytest.mark.parametrize("fault", FAULTS)
def test_neither_verdict_comes_often_at_the_tolerance(fault, n):
    assert max(holds_and_fails(Scenario.with_ece(high, fault, 0.05), n, 500)) <= allowed(500)


@pytest.mark.parametrize("n", [30, 59, 100, 300])
def test_rows_that_all_say_one_are_judged_by_the_exact_binomial(n):
    chances = dict.fromkeys(["HOLDS", "FAILS", "INCONCLUSIVE"], 0.0)
    for wrong in range(30):
        report = measure(confidence=np.ones(n), correct=np.arange(n) >= wrong, tolerance=0.05)
        verdict = report["calibration"].verdict
        chances[verdict] += stats.binom.pmf(wrong, n, 0.05)
    assert 0 < chances["FAILS"] <= 0.05
    assert chances["HOLDS"] <= 0.05


def test_a_gap_in_few_rows_counts_the_luck_of_drawing_them():
    # A tenth of the rows say 0.5 and are always right, so only their number is random.
    scenario = Scenario(
        lambda rng, n: np.where(rng.random(n) < 0.1, 0.5, 1), lambda p, _: p * 0 + 1
    )
    assert max(holds_and_fails(scenario, 2_000, 1_000)) <= allowed(1_000)


def test_the_bound_is_near_clopper_pearson_where_that_applies():
    top = measure(confidence=np.ones(200), correct=np.arange(200) >= 6)["ece"].interval[1]
    exact = stats.beta.ppf(0.95, 7, 194)
    assert exact <= top <= 1.05 * exact


def test_a_thousand_rows_settle_clear_cases():
    assert holds_and_fails(Scenario(high), 1_000, 500)[0] >= 0.85
    for fault in FAULTS:
        assert holds_and_fails(Scenario.with_ece(high, fault, 0.1), 1_000, 500)[1] >= 0.85, fault


@pytest.mark.parametrize("draw", [high, always(0.7), always(1.0)])
def test_the_rows_advised_let_a_perfect_model_pass_four_times_in_five(draw):
    stated, correct = Scenario(draw).sample(np.random.default_rng(0), 40)
    report = measure(confidence=stated, correct=correct, tolerance=0.05)
    rows = report["calibration"].details["rows_if_perfect"]
    assert holds_and_fails(Scenario(draw), rows, 500)[0] >= 0.7
    assert holds_and_fails(Scenario(draw), rows // 3, 500)[0] < 0.6
