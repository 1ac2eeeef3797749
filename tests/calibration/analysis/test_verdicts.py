import re

import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks.calibration.scenarios import Scenario, high, piled
from trueplumb.calibration import measure


def answers(scenario, n, **settings):
    stated, correct = scenario.sample(np.random.default_rng(7), n)
    return measure(confidence=stated, correct=correct, **settings)


def test_the_three_verdicts():
    assert answers(Scenario(high), 3_000)["calibration"].verdict == "HOLDS"
    assert answers(Scenario(high, size=0.15), 1_000)["calibration"].verdict == "FAILS"
    unsure = answers(Scenario(high), 150)["calibration"]
    assert unsure.verdict == "INCONCLUSIVE"
    assert "not a pass" in unsure.text
    assert unsure.rows_needed > 150
    assert f"{unsure.rows_needed:,} rows" in unsure.text


def test_the_tightest_tolerance_as_printed_does_hold():
    text = answers(Scenario(high), 150)["calibration"].text
    tightest = float(re.search(r"support is (0\.\d+)", text)[1])
    assert answers(Scenario(high), 150, tolerance=tightest)["calibration"].verdict == "HOLDS"
    assert (
        answers(Scenario(high), 150, tolerance=tightest - 0.0011)["calibration"].verdict != "HOLDS"
    )


def test_a_plan_assumes_only_what_the_rows_allow():
    wrong = np.arange(50_000) < 7_520
    found = measure(confidence=np.full(50_000, 0.9), correct=~wrong)["calibration"]
    assert found.interval[0] < found.details["assumed_ece"] < found.interval[1]
    assert found.rows_needed > 200_000


def test_only_the_headline_gates():
    report = answers(Scenario(high, size=0.02), 20_000)
    assert (report["calibration"].verdict, report["departure"].verdict) == ("HOLDS", "FAILS")
    assert [finding.id for finding in report if finding.gates] == ["calibration"]


@pytest.mark.parametrize(("size", "verdict"), [(0, "INCONCLUSIVE"), (0.02, "FAILS")])
def test_at_tolerance_zero_the_verdict_is_departures(size, verdict):
    report = answers(Scenario(high, size=size), 20_000, tolerance=0)
    assert report["calibration"].verdict == report["departure"].verdict == verdict


@pytest.mark.parametrize(
    ("truth", "of_yes", "direction"),
    [
        (lambda p: expit(logit(p) / 1.6), False, "overconfident"),
        (lambda p: expit(logit(p) * 1.6), False, "underconfident"),
        (lambda p: expit(logit(p) / 1.6), True, "overconfident"),
        (lambda p: expit(logit(p) * 1.6), True, "underconfident"),
        (lambda p: expit(logit(p) - 0.5), True, "too_high"),
        (lambda p: expit(logit(p) + 0.5), True, "too_low"),
        (lambda p: expit(logit(p) + 0.6 * np.cos(6 * np.pi * p)), True, "mixed"),
    ],
)
def test_the_direction_of_the_error(truth, of_yes, direction):
    rng = np.random.default_rng(3)
    p = rng.uniform(0.02 if of_yes else 0.5, 0.98, 5_000)
    y = rng.random(p.size) < truth(p)
    report = measure(p, y) if of_yes else measure(confidence=p, correct=y)
    assert report["departure"].details["direction"] == direction


def test_a_fault_that_the_mean_hides_is_shown_where_it_lies():
    stated = np.repeat([0.6, 0.99], 1_000)
    correct = np.r_[np.arange(1_000) < 640, np.arange(1_000) < 950]
    text = measure(confidence=stated, correct=correct)["departure"].text
    assert "overconfident: on 1,000 rows it says 99.0% and is right 95.0%" in text


def test_a_rare_outcome_leads_with_events_and_a_lax_tolerance_is_remarked():
    p, y = np.full(4_000, 0.01), np.where(np.arange(4_000) < 80, "fraud", "ok")
    assert measure(p, y, positive="fraud")["calibration"].verdict == "INCONCLUSIVE"
    found = measure(p, y, positive="fraud", tolerance=0.05)["calibration"]
    assert found.verdict == "HOLDS"
    assert found.text.startswith('The outcome "fraud" was observed 80 times, against 40.0 expected')
    assert 'above the base rate of "fraud" (2.0%)' in found.text
    strict = measure(p, y, positive="fraud", tolerance=0.004)["calibration"]
    assert strict.verdict == "FAILS"
    assert "base rate" not in strict.text


def test_a_rare_no_is_rare_too():
    text = measure(np.full(1_000, 0.97), np.arange(1_000) >= 20)["calibration"].text
    assert "observed 20 times, against 30.0 expected" in text
    assert "within a factor of 1.5" in text


def test_rounding_is_named_and_is_no_excess_over_the_floor():
    report = answers(Scenario(piled, decimals=2), 100_000)
    assert report["rounding"].value == 0.01
    assert report["rounding"].details["certain"] > 56_000
    for name in ("ece", "smooth_ece", "brier", "nll"):
        assert report[name].value <= report[name].floor.p95, name


def test_swapped_labels_are_pointed_out():
    p = np.linspace(0.01, 0.99, 200)
    shown = " ".join(str(measure(p, p < 0.5)).split())
    assert "Accuracy is below chance" in shown
    assert "AUROC is below chance" in shown


def test_the_most_confident_mistakes_come_first():
    report = measure([0.6, 0.02, 0.99, 0.9], [0, 1, 1, 0])
    assert [(row["line"], row["probability"]) for row in report["mistakes"].details["rows"]] == [
        (1, 0.98),
        (3, 0.9),
        (0, 0.6),
    ]


def test_the_rows_named_for_a_perfect_model_settle_its_rare_mistakes_too():
    def judged(n, wrong):
        return measure(confidence=[0.97] * n, correct=np.arange(n) >= wrong)["calibration"]

    rows = int(re.search(r"\(([\d,]+) if it is 0\)", judged(40, 3).text)[1].replace(",", ""))
    assert judged(rows, round(0.03 * rows)).verdict == "HOLDS"
