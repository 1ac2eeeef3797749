import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration.scenarios import Scenario, high, piled
from benchmarks.calibration.threshold import SETTING, ours, outcomes
from trueplumb import TrueplumbError
from trueplumb.calibration import measure, threshold
from trueplumb.stats.arrays import NO_ROWS
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.decisions.error_test import ErrorTest
from trueplumb.stats.decisions.risk_coverage import Ranking
from trueplumb.stats.decisions.threshold import Certifier


def test_the_promise_is_kept_and_most_of_what_can_be_is_automated():
    coverage, broken = outcomes(ours, SETTING, 1_000, 300)
    assert coverage >= 0.365
    assert broken <= stats.binom.ppf(0.99, 300, 0.05) / 300


def test_no_threshold_is_given_often_where_every_threshold_is_past_the_limit():
    flat = Scenario(high, lambda p, _: 0 * p + 0.899)
    assert outcomes(ours, flat, 600, 200)[1] <= stats.binom.ppf(0.99, 200, 0.05) / 200


@pytest.mark.parametrize(("limit", "rows"), [(0.05, 59), (0.1, 29), (0.01, 299)])
def test_flawless_rows_suffice_exactly_when_the_binomial_says(limit, rows):
    assert (1 - limit) ** rows <= 0.05 < (1 - limit) ** (rows - 1)
    assert threshold(np.ones(rows), np.ones(rows), limit).value == 1
    short = threshold(np.ones(rows - 1), np.ones(rows - 1), limit)
    assert (short.value, short.verdict) == (None, "INCONCLUSIVE")


def test_a_threshold_stays_on_the_grid_and_splits_no_tie():
    p, y = Scenario(piled, size=0.01, decimals=2).sample(np.random.default_rng(0), 3_000)
    found = threshold(p.astype(np.float32), y, 0.05)
    assert found.value == round(found.value, 2) == threshold(p, y, 0.05).value
    assert found.details["coverage"] == np.mean(p >= found.value)


@given(st.integers(1, 400), st.sampled_from([0.02, 0.1, 0.4]), st.sampled_from([1, 2, 9]))
def test_any_threshold_passes_the_exact_test_on_the_rows_that_it_automates(n, limit, decimals):
    p, y = Scenario(high, decimals=decimals).sample(np.random.default_rng(n), n)
    found = threshold(p, y, limit)
    assert found.value == threshold(p[::-1], y[::-1], limit).value == ours(p, y, limit)
    if found.value is not None:
        acted = p >= found.value
        assert (found.details["automated"], found.details["errors"]) == (
            acted.sum(),
            (~y[acted]).sum(),
        )
        assert stats.binom.cdf((~y[acted]).sum(), acted.sum(), limit) <= 0.05


def test_with_too_few_rows_the_lowest_error_on_offer_does_get_a_threshold():
    p, y = SETTING.sample(np.random.default_rng(1), 300)
    found = threshold(p, y, 0.02)
    assert found.value is None
    again = threshold(p, y, found.details["lowest_error"])
    assert again.details["coverage"] >= found.details["lowest_coverage"] > 0


def test_the_rows_advised_mostly_do():
    rng, settled = np.random.default_rng(2), []
    while len(settled) < 60:
        if rows := threshold(*SETTING.sample(rng, 100), 0.1).rows_needed:
            settled.append(threshold(*SETTING.sample(rng, rows), 0.1).value is not None)
    assert np.mean(settled) >= 0.65


def test_more_rows_are_not_advised_where_the_surest_answers_err_too_much():
    found = threshold(*Scenario(high, size=0.3).sample(np.random.default_rng(0), 2_000), 0.05)
    assert found.rows_needed is None
    assert "unlikely to help" in found.text


def test_bad_labels_among_the_very_surest_rows_do_not_cost_the_threshold():
    noisy = Scenario(high, lambda p, _: np.where(p > 0.98, 0.9, 0.985))
    found = threshold(*noisy.sample(np.random.default_rng(0), 20_000), 0.05)
    assert found.details["coverage"] == 1


def test_copies_of_few_rows_promise_no_more_than_the_few():
    p, group = np.tile(np.linspace(0.9, 1, 20), 50), np.tile(np.arange(20), 50)
    assert threshold(p, np.ones(1_000), 0.05).value is not None
    assert threshold(p, np.ones(1_000), 0.05, group=group).value is None
    many = np.arange(1_000) // 2
    assert threshold(p, np.ones(1_000), 0.05, group=many).details["coverage"] == 1


@pytest.mark.parametrize("limit", [0, 1, 5, -0.1, float("nan"), "5%"])
def test_a_limit_that_is_no_share_is_refused(limit):
    with pytest.raises(TrueplumbError, match="and below 1"):
        threshold([0.9], [1], limit)


def test_aurc_and_its_chance_level_match_their_definitions():
    p, y = SETTING.sample(np.random.default_rng(0), 500)
    area = lambda wrong: (np.cumsum(wrong, -1) / np.arange(1, 501)).mean(-1)
    found = measure(confidence=p, correct=y)["aurc"]
    shuffled = area(np.random.default_rng(0).permuted(np.tile(~y, (4_000, 1)), axis=1))
    assert found.value == pytest.approx(area(~y[np.argsort(-p)]))
    assert found.details["flawless"] == pytest.approx(area(np.sort(~y)))
    assert found.floor.mean == pytest.approx(shuffled.mean(), rel=0.01)
    assert found.details["p05"] == pytest.approx(np.quantile(shuffled, 0.05), rel=0.02)


def test_the_curve_shares_a_ties_errors_evenly():
    found = measure(confidence=[0.9, 0.9, 0.6, 0.6], correct=[1, 0, 1, 1])["aurc"]
    assert found.value == pytest.approx(np.mean([0.5, 0.5, 1 / 3, 1 / 4]))
    assert found.details["curve"]["risk"] == [0.5, 0.25]
    assert found.details["curve"]["band"][1] == pytest.approx(stats.binomtest(1, 4).proportion_ci())


def test_coverage_at_a_risk_is_the_most_that_hindsight_allows():
    right = np.r_[[1] * 5, 0, [1] * 4, [0] * 10]
    found = measure(confidence=np.linspace(0.99, 0.51, 20), correct=right)["aurc"]
    coverage = {at["risk"]: at["coverage"] for at in found.details["coverage_at_risk"]}
    assert (coverage[0.05], coverage[0.1], coverage[0.2]) == (0.25, 0.5, 0.55)


def test_a_few_unlucky_rows_do_not_rule_a_good_model_out():
    rng = np.random.default_rng(0)
    advice = [threshold(*Scenario(high).sample(rng, 20), 0.05).rows_needed for _ in range(30)]
    assert advice.count(None) <= 3


def test_errors_among_the_surest_few_do_not_hide_that_all_rows_would_do():
    right = np.ones(1_000, bool)
    right[-40::4] = False
    assert threshold(np.linspace(0.5, 0.999, 1_000), right, 0.05).details["coverage"] == 1


def test_a_limit_that_a_constant_answer_meets_is_pointed_out():
    report = measure(np.full(1_000, 0.02), np.arange(1_000) < 20, max_error=0.05)
    assert 'always answering "false" errs on only 2.0%' in report["threshold"].text


def test_a_flat_error_near_the_limit_is_tested_again_on_more_rows():
    flat = Scenario(lambda rng, n: rng.uniform(0.88, 0.93, n), lambda p, _: 0 * p + 0.965)
    p, y = flat.sample(np.random.default_rng(0), 4_000)
    (first, later), *spares = Certifier(Ranking(Forecasts.rounded_to(None, p, y)), 0.05)._starts(
        0.05, 4_000
    )
    assert later.rows > 2 * first.rows
    assert first.level + later.level + sum(s.level for (s,) in spares) == pytest.approx(0.05)


def test_weights_by_outcome_give_the_exact_test_at_other_odds():
    wrong = np.arange(400) % 100 == 99
    test = ErrorTest(wrong, NO_ROWS, None, np.where(wrong, 5.0, 1.0), np.full(400, 5.0))
    counts, odds = np.arange(1, 401), 0.1 / 0.9 / 5
    exact = stats.binom.cdf(np.cumsum(wrong), counts, odds / (1 + odds)) <= 0.1
    assert (test.passes(counts, 0.1, 0.1) == exact).all()
    assert 0 < exact.sum() < 400


def test_weights_undo_a_sample_that_kept_few_errors():
    rng = np.random.default_rng(0)
    p, y = Scenario(high).sample(rng, 30_000)
    kept = y | (rng.random(y.size) < 0.2)
    rows = {"confidence": p[kept], "correct": y[kept], "max_error": 0.1}
    found = measure(**rows, sample_weight=np.where(y, 1, 5.0)[kept], weights_are="sampling")
    acted = p >= found["threshold"].value
    assert np.mean(1 - p[acted]) == pytest.approx(0.093, abs=0.01)
    assert found["threshold"].details["coverage"] == pytest.approx(acted.mean(), abs=0.02)
    assert found["aurc"].value == pytest.approx(
        measure(confidence=p, correct=y)["aurc"].value, rel=0.1
    )
