"""What earns HOLDS, and what withholds it."""

import numpy as np
import polars as pl
import pytest

from tests.monitor.logs import policy_with, right
from trueplumb import monitor

N = 12_000
RNG = np.random.default_rng(0)
STATED, CORRECT = RNG.uniform(0.9, 1, N), (RNG.random(N) > 0.01) * 1.0
SAMPLED = np.where(RNG.random(N) < 0.2, CORRECT, np.nan)
REGION, IS_LATE = RNG.choice(["north", "south"], N), np.arange(N) >= N - 200


def measured(**given):
    given = {"confidence": STATED, "correct": CORRECT} | given
    return monitor.measure(**given, max_error=0.05, calibration=False)


def passes(*stretches, **options):
    rng = np.random.default_rng(1)
    each = (monitor.measure(correct=right(rng, *stretches), **options) for _ in range(10))
    return sum(report["monitor"].verdict == "HOLDS" for report in each)


@pytest.mark.parametrize("lately", [(5_000, 0.06), (1_500, 0.07), (400, 0.1)])
def test_a_good_past_does_not_outvote_a_present_that_is_a_little_worse(lately):
    assert passes((15_000, 0.01), lately, max_error=0.05) <= 1


@pytest.mark.parametrize(("rows", "error"), [(500, 0.01), (3_000, 0.03), (20_000, 0.04)])
def test_a_sound_model_passes_soon(rows, error):
    assert passes((rows, error), max_error=0.05) >= 9


def test_an_old_log_that_comes_late_does_not_bury_a_bad_day():
    watch, start = monitor.Monitor(max_error=0.05), 1_800_000_000
    watch.add(correct=np.arange(1_000) % 16 > 0, time=start + np.arange(1_000))
    watch.add(correct=CORRECT, time=start - N + np.arange(N))
    assert watch.report()["error"].details["gaps"] == ["rising"]


def test_a_model_at_its_limit_passes_with_a_margin():
    assert passes((6_000, 0.05), max_error=0.05, margin=0.02) >= 9


@pytest.mark.parametrize(
    ("column", "step"), [("confidence", "no usable prediction"), ("correct", "say lag=200")]
)
def test_newest_rows_that_tell_nothing_withhold_a_pass(column, step):
    report = measured(**{column: np.where(IS_LATE, np.nan, CORRECT)})
    assert report["error"].interval[1] < 0.05
    assert report["error"].details["gaps"] == ["unknown_lately"]
    assert step in report["monitor"].text


@pytest.mark.parametrize(("share", "verdict"), [(0.005, "HOLDS"), (0.1, "INCONCLUSIVE")])
def test_unusable_rows_count_against_a_random_sample_too(share, verdict):
    stated = np.where(np.arange(N) % round(1 / share) == 0, np.nan, STATED)
    found = measured(confidence=stated, correct=SAMPLED, random_labels=True)["monitor"]
    assert found.verdict == verdict
    assert share + 0.01 < found.interval[1] < share + 0.04


def test_labels_for_the_surest_rows_alone_are_no_random_sample():
    report = measured(correct=np.where(STATED > 0.97, CORRECT, np.nan), random_labels=True)
    assert report["error"].details["gaps"] == ["not_random"]


def test_a_slice_with_no_labels_is_not_passed_over():
    assert measured(correct=SAMPLED, by=REGION, random_labels=True)["monitor"].verdict == "HOLDS"
    is_rare = np.arange(N) % 500 == 0
    by, correct = np.where(is_rare, "east", REGION), np.where(is_rare, np.nan, SAMPLED)
    found = measured(correct=correct, by=by, random_labels=True)["monitor"]
    assert found.verdict == "INCONCLUSIVE"
    assert '"east"' in found.text


def test_groups_that_are_labelled_whole_are_a_random_sample():
    group = np.arange(N) // 30
    is_drawn = (np.random.default_rng(2).random(N) < 0.5)[group]
    correct = np.where(is_drawn, CORRECT, np.nan)
    report = measured(confidence=STATED[group], correct=correct, group=group, random_labels=True)
    assert "not_random" not in report["error"].details["gaps"]


def test_each_of_several_labels_is_checked_for_its_own_sample():
    rules = [{"type": "noul", "classes": [f"not {n}", n], "label": n} for n in ("spam", "rude")]
    truths = {"spam": SAMPLED, "rude": np.where(STATED > 0.97, CORRECT, np.nan)}
    frame = pl.DataFrame({"p_spam": STATED, "p_rude": STATED, **truths}).fill_nan(None)
    report = monitor.measure(frame, policy=policy_with(*rules), random_labels=True)
    gaps = {own.scope["label"]: own.details["gaps"] for own in report if own.id == "error"}
    assert gaps == {"spam": [], "rude": ["not_random"]}
