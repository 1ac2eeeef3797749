import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration.promises import fraud, fraud_rates, our_threshold, ours, outcomes
from benchmarks.calibration.scenarios import softmax_rows
from trueplumb import TrueplumbError
from trueplumb.calibration import measure, policy_of
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.decisions.error_test import Draw, ErrorTest, draw_of

P, YES = fraud(np.random.default_rng(0), 2_000)
FRESH = fraud(np.random.default_rng(1), 20_000)
ALL = {"min_precision": 0.9, "min_recall": 0.9, "max_fpr": 0.05}


def allowed(rows, limit, alpha=0.05):
    return int((stats.binom.cdf(np.arange(rows), rows, limit) <= alpha).sum()) - 1


def extra(errors, rows, limit, alpha=0.05):
    """Count the errors beyond the plain test's. A randomised one may allow one."""
    return errors - allowed(rows, limit, alpha)


@pytest.mark.parametrize(("rate", "least"), [("precision", 0.43), ("recall", 0.57), ("fpr", 0.74)])
def test_each_promise_is_kept_at_a_fair_price(rate, least):
    price, broken = outcomes(our_threshold, rate, fraud, fraud_rates, 120)
    assert price >= least
    assert broken <= stats.binom.ppf(0.99, 120, 0.05) / 120


def test_recall_and_false_positives_are_order_statistics():
    recall, fpr = measure(P, YES, min_recall=0.9)["recall"], measure(P, YES, max_fpr=0.05)["fpr"]
    assert extra((P[YES] < recall.value).sum(), YES.sum(), 0.1) in (0, 1)
    assert extra((P[~YES] >= fpr.value).sum(), (~YES).sum(), 0.05) in (0, 1)
    assert (recall.gates, recall.verdict) == (True, "HOLDS")
    flagged = recall.value <= P
    assert recall.details["flagged"]["precision"] == pytest.approx(YES[flagged].mean())
    assert recall.details["flagged"]["fpr"] == pytest.approx(flagged[~YES].mean())


@pytest.mark.parametrize("decimals", [1, 2])
def test_rounded_probabilities_pass_the_exact_tests_with_no_tie_split(decimals):
    p = P.round(decimals)
    report = measure(p.astype(np.float32), YES, **ALL)
    at = {rate: report[rate].value for rate in ("precision", "recall", "fpr")}
    assert all(value == round(value, decimals) for value in at.values())
    assert extra((p[YES] < at["recall"]).sum(), YES.sum(), 0.1, 0.05 / 3) <= 1
    assert extra((p[~YES] >= at["fpr"]).sum(), (~YES).sum(), 0.05, 0.05 / 3) <= 1
    flagged = p >= at["precision"]
    assert extra((~YES[flagged]).sum(), flagged.sum(), 0.1, 0.05 / 3) <= 1


def test_too_few_yes_rows_say_what_they_can_promise_and_how_many_would_do():
    def found(yes):
        return measure(np.linspace(0.01, 0.99, 300), np.arange(300) >= 300 - yes, min_recall=0.9)

    assert found(29)["recall"].verdict == "HOLDS"
    short = found(20)["recall"]
    assert (short.value, short.verdict) == (None, "INCONCLUSIVE")
    assert short.details["reachable"] == pytest.approx(0.05 ** (1 / 20), abs=0.005)
    assert 300 * 29 / 20 < short.rows_needed < 600
    assert "Label rows" in found(0)["recall"].text


def test_no_rows_that_tie_at_the_top_leave_no_threshold():
    found = measure(np.where(np.arange(500) < 200, 1.0, 0.0), np.arange(500) < 100, max_fpr=0.05)
    assert found["fpr"].value is found["fpr"].rows_needed is None
    assert "splits a tie" in found["fpr"].text


def test_promises_that_conflict_leave_a_band_and_others_one_threshold():
    report = measure(P, YES, **ALL)
    allow, block = report["recall"].value, report["precision"].value
    between = np.mean((allow <= P) & (block > P))
    assert report["fpr"].details["band"] == pytest.approx(
        {"allow": allow, "block": block, "reviewed": between}
    )
    assert np.mean(policy_of(report).apply(P).flag == "review") == pytest.approx(between)
    easy = measure(P, YES, min_precision=0.6, min_recall=0.6)["recall"]
    assert easy.details["band"]["allow"] == easy.details["band"]["block"] < easy.value
    assert "One threshold keeps every promise" in easy.text


def test_a_promise_that_is_not_met_sends_its_side_to_review_and_says_so():
    report = measure(P, YES, min_precision=0.9999, min_recall=0.9)
    assert set(policy_of(report).apply(P).flag) == {"no", "review"}
    assert f"Block no row, allow below {report['recall'].value:g}" in report["recall"].text


def test_the_policy_says_which_way_to_decide_goes_first():
    assert "read `flag`" in measure(P, YES, min_recall=0.9, max_error=0.1)["policy"].text
    costed = measure(P, YES, min_recall=0.9, escalation_cost=1, error_cost=10)
    assert "does not apply the cascade's" in costed["policy"].text


def test_precision_is_tested_where_the_false_positive_rate_makes_it_block():
    report = measure(P, YES, min_precision=0.7, max_fpr=0.01)
    assert report["precision"].value >= report["fpr"].value
    # The very surest rows are no, so the few that a strict rate lets through are not precise.
    misled = YES & (np.sort(P)[-6] > P)
    assert measure(P, misled, min_precision=0.7)["precision"].verdict == "HOLDS"
    both = measure(P, misled, min_precision=0.9, max_fpr=0.008)
    assert both["fpr"].verdict == "HOLDS"
    assert not both["precision"] or np.mean(misled[both["precision"].value <= P]) > 0.9


def test_a_base_rate_moves_precision_and_neither_of_the_others():
    def value(rate, **options):
        return measure(P, YES, **options)[rate].value

    missed = (P[YES] < value("recall", min_recall=0.9, base_rate=0.01)).sum()
    flagged = (P[~YES] >= value("fpr", max_fpr=0.05, base_rate=0.01)).sum()
    assert extra(missed, YES.sum(), 0.1) == extra(flagged, (~YES).sum(), 0.05) == 0
    rare = value("precision", min_precision=0.5, base_rate=0.02)
    assert rare > value("precision", min_precision=0.5)
    assert fraud_rates(rare, base_rate=0.02)["precision"] >= 0.5


def test_copies_promise_no_more_than_the_rows_copied():
    p, yes, group = np.repeat(P[:100], 20), np.repeat(YES[:100], 20), np.arange(2_000) // 20
    assert measure(p, yes, min_recall=0.9)["recall"].verdict == "HOLDS"
    assert measure(p, yes, min_recall=0.9, group=group)["recall"].verdict == "INCONCLUSIVE"


@pytest.mark.parametrize("rows", [40, 137, 200])
def test_a_randomised_test_uses_its_share_of_the_level_and_no_more(rows):
    draws, count = [Draw((at + 0.5) / 200, 0.92) for at in range(200)], np.array([rows])
    level = 0
    for errors in range(allowed(rows, 0.1) + 3):
        test = ErrorTest(np.arange(rows) < errors, np.zeros(0))
        passed = np.mean([test.passes(count, 0.1, 0.05, draw) for draw in draws])
        level += passed * stats.binom.pmf(errors, rows, 0.1)
    assert level == pytest.approx(max(0.046, stats.binom.cdf(allowed(rows, 0.1), rows, 0.1)), 0.01)


def test_no_draw_passes_too_few_rows():
    assert not ErrorTest(np.zeros(28, bool), np.zeros(0)).all_pass(0.1, 0.05, Draw(0.0, 1.0))


def test_one_seed_draws_evenly_over_samples_and_alike_for_the_same_rows():
    def drawn(p, yes, seed="0"):
        return draw_of(Forecasts.rounded_to(None, p, yes), seed, 1.0)

    rng, p = np.random.default_rng(0), P[:200]
    numbers = [drawn(p, rng.random(200) < p).number for _ in range(500)]
    assert stats.kstest(numbers, "uniform").pvalue > 0.01
    assert drawn(P, YES) == drawn(P[::-1] * 100 / 100, YES[::-1]) != drawn(P, YES, "1")
    # These could recur, and would then always have the same luck.
    assert drawn(P.round(1), YES) is None


def test_the_seed_moves_a_threshold_by_one_error_at_most():
    found = [measure(P, YES, min_recall=0.85, seed=seed)["recall"].value for seed in range(8)]
    assert {extra((P[YES] < at).sum(), YES.sum(), 0.15) for at in found} == {0, 1}


@pytest.mark.parametrize("one_of_many", [False, True])
def test_a_row_with_no_prediction_counts_against_the_promises_that_its_label_could_break(
    one_of_many,
):
    p, yes = np.append(P.round(1), [np.nan] * 303), np.append(YES, np.arange(303) < 3)
    stated, labels, options = p, yes, {}
    if one_of_many:
        stated, labels = (
            np.c_[(1 - p) / 2, p, (1 - p) / 2],
            np.where(yes, 1, np.arange(p.size) % 2 * 2),
        )
        options = {"positive": 1}
    with pytest.warns(UserWarning, match="set aside"):
        report = measure(stated, labels, **options, min_recall=0.8, max_fpr=0.05)
    assert (report["recall"].details["unscored"], report["fpr"].details["unscored"]) == (3, 300)
    assert (report["recall"].verdict, report["fpr"].verdict) == ("HOLDS", "INCONCLUSIVE")


def test_unscored_rows_count_as_missed_by_their_own_class_alone():
    p, labels = softmax_rows(np.random.default_rng(0), 3_000)
    p[np.flatnonzero(labels == 0)[1:41]] = np.nan
    with pytest.warns(UserWarning, match="set aside"):
        report = measure(p, labels, min_recall=0.8, class_coverage=0.8, threshold_per="class")
    for id_, beyond in (("recall", (0, 1)), ("sets", (0,))):
        for at, own in enumerate(report[id_].details["each"]):
            mine = p[labels == at, at]
            assert extra((~(mine >= own["threshold"])).sum(), mine.size, 0.2, 0.005) in beyond


def test_all_the_promises_of_a_run_share_alpha():
    report = measure(P, YES, max_error=0.05, coverage=0.9, min_recall=0.9, max_fpr=0.05)
    levels = [report[id_].alpha for id_ in ("threshold", "sets", "recall", "fpr")]
    assert levels == pytest.approx([0.0125, 0.0125, 0.025, 0.025])
    assert (
        report["threshold"].value
        == measure(P, YES, max_error=0.05, alpha=0.0125)["threshold"].value
    )


def test_one_threshold_serves_the_weakest_slice_and_its_own_serves_each():
    part = np.where(np.arange(P.size) % 2, "a", "b")
    p = np.where(part == "a", P / 4, P)
    shared = measure(p, YES, min_recall=0.9, by={"part": part})["recall"].value
    weak = p[YES & (part == "a")]
    assert extra((weak < shared).sum(), weak.size, 0.1) in (0, 1)
    report = measure(p, YES, min_recall=0.9, threshold_per=part)
    for own in report["recall"].details["each"]:
        mine = p[YES & (part == own["name"])]
        assert extra((mine < own["threshold"]).sum(), mine.size, 0.1, 0.025) in (0, 1)


def test_each_class_gets_its_own_promise_which_the_policy_applies():
    p, labels = softmax_rows(np.random.default_rng(0), 3_000)
    report = measure(p, labels, min_recall=0.8, max_error=0.15, threshold_per="class")
    decided = policy_of(report).apply(p)
    for at, own in enumerate(report["recall"].details["each"]):
        missed = (p[labels == at, at] < own["threshold"]).sum()
        assert extra(missed, (labels == at).sum(), 0.2, 0.005) in (0, 1)
        assert (decided.flags[own["name"]] == "yes").sum() == own["flagged"]["rows"]
    assert decided.act.sum() == report["threshold"].details["automated"] > 0
    for own in report["threshold"].details["each"]:
        assert own["errors"] <= max(allowed(own["automated"], 0.15, 0.005), 0)
    fresh = measure(*softmax_rows(np.random.default_rng(1), 20_000), policy=policy_of(report))
    assert fresh["recall"].verdict != "FAILS" != fresh["threshold"].verdict
    assert measure(p, labels[::-1], policy=policy_of(report))["recall"].verdict == "FAILS"


def test_the_class_is_never_guessed():
    both, names = np.c_[1 - P, P], np.array(["spam", "ham"])
    with pytest.raises(TrueplumbError, match=r"about one class.*positive="):
        measure(both, names[1 * YES], classes=names, min_recall=0.9)
    alone = measure(P, YES, min_recall=0.9)["recall"].value
    named = measure(both, names[1 * YES], classes=names, positive="ham", min_recall=0.9)
    assert named["recall"].value == alone
    assert measure(both[:, ::-1], 1 * YES, classes=[1, 0], min_recall=0.9)["recall"].value == alone


def test_a_policy_is_checked_on_fresh_rows_by_exact_bounds():
    policy, (p, yes) = policy_of(made := measure(P, YES, **ALL)), FRESH
    report = measure(p, yes, policy=policy)
    assert [report[rate].verdict for rate in ("precision", "recall", "fpr")] == ["HOLDS"] * 3
    caught = stats.binomtest(int((p[yes] >= made["recall"].value).sum()), int(yes.sum()))
    assert report["recall"].details["bounds"] == pytest.approx(caught.proportion_ci(0.9))
    assert measure(p**2, yes, policy=policy)["recall"].verdict == "FAILS"
    assert measure(p, yes, policy=policy, min_precision=0.999)["precision"].verdict == "FAILS"
    few = measure(p[:100], yes[:100], policy=policy)["recall"]
    assert (few.verdict, few.rows_needed > 100) == ("INCONCLUSIVE", True)
    assert measure(P, YES, policy=policy)["fpr"].verdict == "INCONCLUSIVE"


def test_a_policy_that_does_not_flag_has_no_recall_to_check():
    with pytest.raises(TrueplumbError, match="nothing to check"):
        measure(*FRESH, policy=policy_of(measure(P, YES, max_error=0.05)), min_recall=0.9)


@pytest.mark.parametrize(
    ("p", "yes"), [([0.3], [True]), ([0.0] * 80, [False] * 80), ([1.0] * 80, [True] * 80)]
)
def test_degenerate_rows_promise_nothing_about_a_class_that_they_lack(p, yes):
    found = ours(np.array(p), np.array(yes), {"precision": 0.9, "recall": 0.9, "fpr": 0.1})
    assert found["fpr"].value is None
    assert bool(found["recall"]) == (sum(yes) == 80)
