import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from benchmarks.recalibration import offered
from benchmarks.scenarios import Scenario, always, high, mid, piled, softmax_rows, tempered
from trueplumb.calibration import measure, policy_of
from trueplumb.stats.recalibration import fits, maps


def rows_of(p, gold):
    if p.ndim == 1:
        ones = np.ones(p.size, int)
        return maps.Rows(np.log([1 - p, p]), gold.astype(int), ones, -ones, (), shared=False)
    top = p.argmax(axis=1)
    return maps.Rows(np.log(p.T), gold, top, top, tuple("01234"), shared=True)


@pytest.mark.parametrize("temperature", [0.2, 1, 2.5, 12])
def test_the_temperature_is_that_of_least_log_loss(temperature):
    p, gold = softmax_rows(np.random.default_rng(0), 3_000, temperature)
    loss = lambda t: -special.log_softmax(np.log(p) / t, axis=1)[np.arange(3_000), gold].sum()
    best = optimize.minimize_scalar(loss, bounds=(0.05, 50)).x
    assert fits.fit_temperature(rows_of(p, gold))["temperature"] == pytest.approx(best, rel=0.005)


def test_platt_beta_and_isotonic_match_scikit_learn():
    p, y = Scenario(mid, lambda p, _: p**2).sample(np.random.default_rng(0), 20_000)
    rows, plain = rows_of(p, y), LogisticRegression(C=1e6, tol=1e-8)
    platt, beta = fits.fit_platt(rows), fits.fit_beta(rows)
    plain.fit(special.logit(p)[:, None], y)
    assert [platt["slope"], platt["offset"]] == pytest.approx(
        [*plain.coef_[0], *plain.intercept_], abs=0.01
    )
    plain.fit(x := np.c_[np.log(p), -np.log1p(-p)], y)
    assert np.exp(maps.applied([beta], rows).log[1]) == pytest.approx(
        plain.predict_proba(x)[:, 1], abs=0.005
    )
    steps = IsotonicRegression().fit_transform(p, y)
    assert (
        np.abs(np.exp(maps.applied([fits.fit_isotonic(rows)], rows).log[1]) - steps).mean() < 0.01
    )


def test_matrix_scaling_matches_a_multinomial_regression():
    p, gold = softmax_rows(np.random.default_rng(0), 20_000, 2)
    gold = np.where(np.arange(gold.size) % 3, gold, (gold + 1) % 5)
    rows = rows_of(p, gold)
    ours = maps.applied([fits.fit_matrix(rows, fits.fit_temperature(rows))], rows)
    theirs = LogisticRegression(C=1e4, max_iter=500).fit(np.log(p), gold).predict_proba(np.log(p))
    assert np.abs(np.exp(ours.log.T) - theirs).mean() < 0.002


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
def test_each_fault_is_mended_and_the_gain_is_what_new_rows_see(kind):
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
def test_a_calibrated_model_is_seldom_offered_a_map(scenario, n):
    assert offered(scenario.sample, n, 25) <= stats.binom.ppf(0.95, 25, 0.05) / 25


def test_too_few_rows_get_the_reason_and_no_map():
    p, y = Scenario(high, tempered, 3).sample(np.random.default_rng(0), 49)
    found = measure(p, y, recalibrate=True)["recalibration"]
    assert (found.value, found.details["map"]) == (None, [])
    assert "takes 50 rows" in found.text


def test_copies_of_a_row_never_both_fit_and_judge():
    p, y = Scenario(mid).sample(np.random.default_rng(3), 60)
    copies = {"probabilities": np.repeat(p, 40), "labels": np.repeat(y, 40), "recalibrate": True}
    assert measure(**copies)["recalibration"].value is not None
    assert measure(**copies, group=np.repeat(np.arange(60), 40))["recalibration"].value is None


def test_the_cut_owes_nothing_to_the_map():
    p, gold = softmax_rows(np.random.default_rng(0), 2_000, 1.5)
    mapped, plain = (measure(p, gold, max_error=0.25, recalibrate=mend) for mend in (True, False))
    assert mapped["recalibration"].value is not None
    assert mapped["threshold"].value == plain["threshold"].value > 0
