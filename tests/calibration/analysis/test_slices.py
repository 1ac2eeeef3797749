"""Slices and groups, and the error rates of each family of verdicts."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import families
from benchmarks.calibration.scenarios import Scenario, high, softmax_rows
from trueplumb import TrueplumbError
from trueplumb.calibration import measure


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


def test_a_few_large_groups_are_told_to_be_many():
    def judged(n):
        p, y = Scenario(high).sample(np.random.default_rng(0), n)
        return measure(p, y, group=np.arange(n) // 200, max_error=0.1)

    few = judged(1_000)
    assert judged(few["calibration"].rows_needed)["calibration"].verdict == "HOLDS"
    assert judged(few["threshold"].rows_needed)["threshold"].verdict == "HOLDS"
