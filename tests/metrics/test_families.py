"""Slices, groups, ordered levels and differences."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from benchmarks import families
from benchmarks.scenarios import Scenario, high, mid, softmax_rows, tempered
from trueplumb import TrueplumbError
from trueplumb.calibration import compare, measure
from trueplumb.stats.bootstrap import resample
from trueplumb.stats.tails import holm


def slices(report, id_="calibration"):
    return {f.scope["slice"]: f for f in report if f.id == id_ and "slice" in f.scope}


@pytest.mark.parametrize(
    "trial",
    [
        families.saving,
        families.lowest_error,
        families.differences,
        families.groups,
        families.slices,
    ],
)
def test_the_error_rates_hold(trial):
    assert max(families.rates(trial, 300, 16).values()) <= stats.binom.ppf(0.995, 16, 0.05) / 16


def test_a_model_that_is_wrong_for_one_language_is_caught():
    rng = np.random.default_rng(0)
    language = rng.choice(["en", "fr", "de"], 8_000, p=[0.6, 0.3, 0.1])
    p = high(rng, 8_000)
    y = rng.random(8_000) < p - 0.2 * (language == "de")
    report = measure(confidence=p, correct=y, by={"language": language})
    found = slices(report)
    assert (report["calibration"].verdict, report["slices"].verdict) == ("HOLDS", "FAILS")
    assert {name: f.verdict for name, f in found.items()} == {
        "de": "FAILS",
        "en": "HOLDS",
        "fr": "HOLDS",
    }
    assert slices(report, "departure")["de"].details["direction"] == "overconfident"
    alone = measure(confidence=p[language == "de"], correct=y[language == "de"], alpha=0.05 / 3)
    assert found["de"].interval == pytest.approx(alone["ece"].interval)
    assert found["de"].gates


def test_slices_that_cannot_tell_say_what_they_support_and_what_would_settle_them():
    rng = np.random.default_rng(0)
    p, site = high(rng, 400), np.repeat(["north", "south"], [300, 100])
    report = measure(confidence=p, correct=rng.random(400) < p, by={"site": site})
    summary, south = report["slices"], slices(report)["south"]
    assert summary.verdict == "INCONCLUSIVE"
    assert summary.rows_needed >= 4 * south.rows_needed > 400
    supported = float(summary.text.partition("supports is ")[2].partition(". ")[0])
    assert supported == pytest.approx(south.interval[1] + 0.0005, abs=0.0005)


def test_classes_are_judged_on_the_answer_given():
    p, gold = softmax_rows(np.random.default_rng(1), 6_000)
    assert measure(p, gold, per_class=True)["slices"].details["departing"] == 0
    gold = np.where((p.argmax(axis=1) == 2) & (np.arange(6_000) % 3 == 0), 0, gold)
    found = slices(measure(p, gold, per_class=True))
    assert [name for name, f in found.items() if f.verdict == "FAILS"] == ["2"]
    assert not found["2"].gates


def test_slicing_by_the_truth_is_refused():
    with pytest.raises(TrueplumbError, match="holds the truth"):
        measure({"label": [0, 1], "p": [0.2, 0.9]}, by="label")


def test_numbers_are_cut_into_ranges_and_blanks_are_kept():
    p, y = Scenario(high).sample(np.random.default_rng(0), 101)
    found = slices(measure(p, y, by=[*range(1, 101), None]))
    assert [f.n for f in found.values()] == [20, 20, 20, 20, 20, 1]
    assert [*found][:2] == ["up to 20", "over 20, up to 40"]


def test_copies_in_groups_say_what_the_originals_say():
    p, y = Scenario(high).sample(np.random.default_rng(0), 400)
    once = measure(p, y)
    copied = measure(np.tile(p, 25), np.tile(y, 25), group=np.tile(np.arange(400), 25))
    assert measure(np.tile(p, 25), np.tile(y, 25))["departure"].verdict == "FAILS"
    assert copied["departure"].verdict == "INCONCLUSIVE"
    assert copied["ece"].interval == pytest.approx(once["ece"].interval, abs=0.005)
    assert copied["accuracy"].interval == pytest.approx(once["accuracy"].interval, abs=1e-6)
    for name in ("ece", "smooth_ece", "brier", "nll", "auroc", "accuracy"):
        assert copied[name].floor.p95 == pytest.approx(once[name].floor.p95, rel=0.15), name


def test_groups_still_show_a_real_fault():
    p, y, group = families.grouped_rows(np.random.default_rng(0), 3_000, 0.15, copies=False)
    report = measure(p, y, group=group)
    assert report["departure"].verdict == report["calibration"].verdict == "FAILS"


def cumulative_ece(below, came):
    number = np.clip(np.ceil(below.ravel() * 10 - 1e-6) - 1, 0, 9)
    gaps = (came - below).reshape(len(came), -1) @ (number[:, None] == np.arange(10))
    return np.abs(gaps).sum(axis=1) / below.size


@pytest.mark.parametrize("n", [80, 1_500])
def test_the_figures_of_levels_match_redrawing_every_row(n):
    rng = np.random.default_rng(0)
    p = special.softmax(-((np.arange(5) - rng.uniform(0, 4, (n, 1))) ** 2) / 2, axis=1)
    golds = (rng.random((2_001, n, 1)) > p.cumsum(axis=1)).sum(axis=2)
    below, came = p.cumsum(axis=1)[:, :-1], golds[..., None] <= np.arange(4)
    expected = p @ np.arange(5)
    shuffled = np.array([expected, *(rng.permutation(expected) for _ in range(2_000))])
    figures = {
        "rps": ((below - came) ** 2).mean(axis=(1, 2)),
        "cumulative_ece": cumulative_ece(below, came),
        "mae": np.abs(shuffled - golds[0]).mean(axis=1),
    }
    report = measure(p, golds[0], ordered=True)
    for name, (value, *drawn) in figures.items():
        assert report[name].value == pytest.approx(value), name
        assert report[name].floor.mean == pytest.approx(np.mean(drawn), rel=0.04), name
        assert report[name].floor.p95 == pytest.approx(np.quantile(drawn, 0.95), rel=0.05), name


def test_levels_that_are_numbers_are_ordered_by_value_whatever_their_number():
    rows = [{"10": 0.5, "1": 0.2, "2": 0.3}, {"1": 0.9, "2": 0.1}]
    report = measure(rows, ["2", "1"], ordered=True)
    assert report["mae"].value == pytest.approx((abs(5.8 - 2) + 0.1) / 2)
    assert report["rps"].value == pytest.approx(((0.2**2 + 0.5**2) / 2 + 0.1**2) / 2)


def test_levels_in_words_need_their_order():
    rows = {
        "gold": ["low", "high", "mid"],
        "predicted": ["low", "low", "mid"],
        "confidence": [0.9, 0.6, 0.7],
    }
    with pytest.raises(TrueplumbError, match="from lowest to highest"):
        measure(rows, ordered=True)
    assert measure(rows, ordered=True, classes=["low", "mid", "high"])[
        "mae"
    ].value == pytest.approx(2 / 3)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


@pytest.mark.parametrize("n", [400, 20_000])
def test_the_bootstrap_matches_students_interval(n):
    values = np.sort(np.random.default_rng(0).normal(size=n))
    drawn = resample([values], None, np.random.default_rng(1))
    bounds = drawn.bounds(0, 0, 0, 0.05)
    assert bounds == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.9), abs=0.2 / n**0.5
    )


def test_differences_match_their_references():
    rng = np.random.default_rng(0)
    p, y = Scenario(mid).sample(rng, 3_000)
    worse = tempered(special.expit(special.logit(p) + rng.normal(0, 0.5, 3_000)), 0.4)
    found = {f.scope["figure"]: f for f in compare({"a": p, "b": worse}, y) if f.id == "difference"}
    ours, theirs = (p >= 0.5) == y, (worse >= 0.5) == y
    mcnemar = stats.binomtest(int((ours & ~theirs).sum()), int((ours != theirs).sum())).pvalue
    assert found["accuracy"].details["uncorrected_p_value"] == pytest.approx(mcnemar)
    assert found["nll"].value == pytest.approx(metrics.log_loss(y, p) - metrics.log_loss(y, worse))
    paired = stats.ttest_rel((p - y) ** 2, (worse - y) ** 2).confidence_interval(0.9)
    assert found["brier"].interval == pytest.approx(paired, abs=0.001)
    assert found["ece"].value == pytest.approx(
        measure(p, y)["ece"].value - measure(worse, y)["ece"].value
    )
    assert {found[name].details["better"] for name in ("ece", "brier", "nll")} == {"a"}


def test_a_model_does_not_differ_from_itself():
    p, y = Scenario(mid).sample(np.random.default_rng(0), 200)
    found = [f for f in compare({"a": p, "b": p, "c": p}, y) if f.id == "difference"]
    assert [(f.value, f.p_value) for f in found] == [(0, 1)] * 12


def test_a_few_large_groups_are_told_to_be_many():
    def judged(n):
        p, y = Scenario(high).sample(np.random.default_rng(0), n)
        return measure(p, y, group=np.arange(n) // 200, max_error=0.1)

    few = judged(1_000)
    assert judged(few["calibration"].rows_needed)["calibration"].verdict == "HOLDS"
    assert judged(few["threshold"].rows_needed)["threshold"].verdict == "HOLDS"
