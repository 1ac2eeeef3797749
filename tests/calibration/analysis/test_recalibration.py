import numpy as np
import pytest
from scipy import special, stats

from benchmarks.calibration.recalibration import offered
from benchmarks.calibration.scenarios import (
    Scenario,
    always,
    high,
    mid,
    piled,
    softmax_rows,
    tempered,
)
from trueplumb.calibration import measure, policy_of


def faulty(kind, rng, n):
    """Return stated probabilities, true ones, and labels."""
    logits = 2 * rng.normal(size=(n, 4))
    true = {
        "temperature": logits / 2,
        "temperature per label": logits / np.array([0.5, 1, 2, 5])[logits.argmax(axis=1), None],
        "vector scaling": logits + np.array([1.5, 0, 0, -1.5]),
        "matrix scaling": logits + 0.7 * np.roll(logits, 1, axis=1),
    }[kind]
    gold = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    return special.softmax(logits, axis=1), special.softmax(true, axis=1), gold


@pytest.mark.parametrize(
    "kind", ["temperature", "temperature per label", "vector scaling", "matrix scaling"]
)
def test_each_fault_is_recalibrated_and_the_gain_is_what_new_rows_see(kind):
    rng = np.random.default_rng(1)
    stated, _, gold = faulty(kind, rng, 5_000)
    report = measure(stated, gold, recalibrate=True)
    found, policy = report["recalibration"].details, policy_of(report)
    stated, true, _ = faulty(kind, rng, 5_000)
    mapped = np.array([[*policy.apply(p).probabilities.values()] for p in stated])
    assert (true * np.log(true / mapped)).sum(axis=1).mean() < 0.006
    gain = (true * np.log(mapped / stated)).sum(axis=1).mean()
    assert found["nll_before"] - found["nll_after"] == pytest.approx(gain, abs=0.025)


def test_a_lone_top_probability_is_brought_to_the_floor():
    stepped = Scenario(high, lambda p, _: np.where(p > 0.9, 0.85, 0.35))
    p, y = stepped.sample(np.random.default_rng(0), 4_000)
    found = measure(confidence=p, correct=y, recalibrate=True)["recalibration"]
    assert found.details["ece_before"] > 0.2
    assert found.details["method"] == "isotonic"
    assert found.value <= found.floor.p95


@pytest.mark.parametrize(
    ("scenario", "n"),
    [
        (Scenario(high), 300),
        (Scenario(always(0.99)), 200),
        (Scenario(always(1.0)), 2_000),
        (Scenario(piled, decimals=2), 1_000),
    ],
)
def test_a_calibrated_model_is_seldom_offered_a_recalibration(scenario, n):
    assert offered(scenario.sample, n, 25) <= stats.binom.ppf(0.95, 25, 0.05) / 25


def test_too_few_rows_get_the_reason_and_no_recalibration():
    p, y = Scenario(high, tempered, 3).sample(np.random.default_rng(0), 49)
    found = measure(p, y, recalibrate=True)["recalibration"]
    assert (found.value, found.details["map"]) == (None, [])
    assert "takes 50 rows" in found.text


def test_copies_of_a_row_never_both_fit_and_judge():
    p, y = Scenario(mid).sample(np.random.default_rng(3), 60)
    copies = {"probabilities": np.repeat(p, 40), "labels": np.repeat(y, 40), "recalibrate": True}
    assert measure(**copies)["recalibration"].value is not None
    assert measure(**copies, group=np.repeat(np.arange(60), 40))["recalibration"].value is None


def test_the_threshold_owes_nothing_to_the_recalibration():
    p, gold = softmax_rows(np.random.default_rng(0), 2_000, 1.5)
    mapped, plain = (measure(p, gold, max_error=0.25, recalibrate=mend) for mend in (True, False))
    assert mapped["recalibration"].value is not None
    assert mapped["threshold"].value == plain["threshold"].value > 0
