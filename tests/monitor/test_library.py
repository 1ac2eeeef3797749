import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.monitor.logs import figures, policy_with, right, tickets
from trueplumb import TrueplumbError, calibration, monitor


def watched(correct, stated=0.96, **options):
    confidence = np.full(len(correct), stated)
    return monitor.measure(confidence=confidence, correct=correct, max_error=0.05, **options)


def test_a_change_is_caught_and_dated():
    found = watched(right(np.random.default_rng(0), (5_000, 0.04), (3_000, 0.1)))["monitor"]
    assert found.verdict == "FAILS"
    assert 5_000 < found.details["alarm_row"] < 6_500
    assert abs(found.details["change_row"] - 5_000) < 400


def test_the_manuals_example_runs():
    page, names = (Path(__file__).parents[2] / "docs" / "monitor.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["found"].details["alarm_row"] > 5_000
    assert names["same"] == names["found"]


def test_the_median_delay_is_within_its_target():
    rng = np.random.default_rng(1)
    streams = (right(rng, (5_000, 0.04), (2_000, 0.1)) for _ in range(25))
    alarms = [watched(own)["monitor"].details["alarm_row"] or np.inf for own in streams]
    assert 5_000 < np.median(alarms) <= 5_600


@pytest.mark.parametrize(("error", "verdict"), [(0.02, "HOLDS"), (0.05, "INCONCLUSIVE")])
def test_no_alarm_is_a_pass_only_if_the_rows_show_it(error, verdict):
    report = watched(right(np.random.default_rng(2), (6_000, error)))
    assert (report["monitor"].verdict, report["monitor"].details["alarm_row"]) == (verdict, None)
    assert bool(report) == (verdict == "HOLDS")
    assert report["error"].interval[0] < error < report["error"].interval[1]
    assert "could still be hiding" in report["monitor"].text


def test_a_margin_passes_what_is_shown_and_changes_no_alarm():
    rng = np.random.default_rng(3)
    assert "within the margin" in watched(right(rng, (6_000, 0.047)), margin=0.02)["monitor"].text
    assert watched(right(rng, (6_000, 0.09)), margin=0.5)["monitor"].verdict == "FAILS"


def test_a_long_good_past_earns_no_pass_for_a_bad_present():
    correct = np.append(right(np.random.default_rng(4), (30_000, 0.01)), np.arange(150) % 7 > 0)
    report = watched(correct, 0.99, calibration=False)
    assert report["error"].interval[1] < 0.02
    assert (report["monitor"].verdict, report["error"].details["gaps"]) == (
        "INCONCLUSIVE",
        ["rising"],
    )


def test_the_result_is_the_same_however_the_rows_are_split():
    rng = np.random.default_rng(5)
    rows = pl.concat([tickets(17_000), tickets(3_000, 0.12, 17_000)])
    rows = rows.with_columns(region=pl.Series(rng.choice(["north", "south"], len(rows))))
    whole = monitor.measure(rows, policy=policy_with(), by="region")
    watch = monitor.Monitor(policy_with(), by="region")
    for at, part in enumerate(
        np.split(np.arange(len(rows)), [1, 2, 2, 900, 16_384, 17_500, 19_999])
    ):
        watch.add(rows[part])
        if at % 3 == 0:
            watch.report()
    assert whole["monitor"].verdict == "FAILS"
    assert figures(watch.report()) == figures(whole)


def test_equal_batches_with_no_ids_are_different_rows():
    watch = monitor.Monitor(max_error=0.05)
    for _ in range(3):
        watch.add(confidence=[0.99] * 100, correct=[True] * 100)
    assert watch.report()["monitor"].n == 300


def test_late_labels_in_any_order_give_what_prompt_ones_do():
    rows = pl.concat([tickets(17_000), tickets(18_000, 0.07, 17_000)])
    watch, late = monitor.Monitor(policy_with()), rows.sample(fraction=1, shuffle=True, seed=0)
    watch.label(late["id"][:500], late["label"][:500]).add(rows.drop("label"))
    for part in late[500:].sort(pl.col("id") < 9_000).iter_slices(13_000):
        assert watch.report()["monitor"].verdict != "HOLDS"
        watch.label(part.select("id", "label"))
    assert figures(watch.report()) == figures(monitor.measure(rows, policy=policy_with()))


def test_a_corrected_label_takes_its_alarm_back():
    watch = monitor.Monitor(max_error=0.05)
    watch.add(confidence=[0.97] * 400, correct=[True] * 380 + [False] * 20, id=range(400))
    assert watch.report()["monitor"].verdict == "FAILS"
    watch.label(range(380, 400), correct=[True] * 20)
    assert watch.report()["monitor"].verdict == "HOLDS"


def test_a_batch_that_is_refused_leaves_the_watch_as_it_was():
    watch = monitor.Monitor(policy_with(), strict=True).add(tickets(50))
    with pytest.raises(TrueplumbError, match="index 1: A probability is not a number from 0 to 1"):
        watch.add(confidence=[0.9, 7], correct=[1, 1])
    assert watch.report()["monitor"].n == 50


def test_the_state_outlasts_the_object(tmp_path):
    for start in (0, 100, 100):
        report = monitor.measure(tickets(100, start=start), policy=policy_with(), state=tmp_path)
    assert report["monitor"].n == 200


def test_a_watch_with_no_rows_is_no_pass():
    assert not monitor.Monitor(max_error=0.05).report()


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_label_is_none_or_nan(missing):
    report = watched([1.0] * 300 + [missing] * 200)
    assert (report["error"].n, report["error"].details["unlabelled"]) == (300, 200)
    assert report["error"].interval[1] > 0.4


def test_a_row_with_no_probability_counts_against_a_pass_and_raises_no_alarm():
    confidence = np.where(np.arange(2_000) % 10, 0.99, np.nan)
    report = monitor.measure(confidence=confidence, correct=[True] * 2_000, max_error=0.05)
    assert (report["monitor"].verdict, report["error"].details["unusable"]) == ("INCONCLUSIVE", 200)


def test_grouped_rows_are_one_piece_of_evidence():
    rng, group = np.random.default_rng(6), np.repeat(np.arange(150), 30)
    streams = [right(rng, (150, 0.05))[group] for _ in range(10)]
    assert all(watched(own)["monitor"].verdict == "FAILS" for own in streams[:2])
    assert {watched(own, group=group)["monitor"].verdict for own in streams} == {"INCONCLUSIVE"}
    assert watched(right(rng, (150, 0.3))[group], group=group)["monitor"].verdict == "FAILS"


def test_repeated_texts_are_grouped_without_being_named():
    frame = (
        tickets(200).drop("id").with_columns(text=pl.format("ticket number {}", pl.int_range(200)))
    )
    report = monitor.measure(frame[np.repeat(np.arange(200), 25)], policy=policy_with())
    assert report["monitor"].verdict == "INCONCLUSIVE"
    assert "count as 200 groups" in repr(report)


@pytest.mark.parametrize(("error", "verdict"), [(0.02, "HOLDS"), (0.1, "FAILS")])
def test_weights_undo_a_sample_that_keeps_every_mistake(error, verdict):
    rng = np.random.default_rng(7)
    correct = right(rng, (20_000, error))
    correct = correct[~correct | (rng.random(correct.size) < 0.1)]
    report = watched(correct, 1 - error, sample_weight=np.where(correct, 10, 1))
    assert report["monitor"].verdict == verdict
    assert report["error"].value == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize(
    ("gap", "verdict"), [(0, "HOLDS"), (0.045, "INCONCLUSIVE"), (0.12, "FAILS"), (-0.12, "FAILS")]
)
def test_calibration_is_held_to_its_tolerance(gap, verdict):
    rng = np.random.default_rng(8)
    confidence = rng.uniform(0.5, 0.85, 12_000)
    report = monitor.measure(confidence=confidence, correct=rng.random(12_000) < confidence - gap)
    assert report["monitor"].verdict == report["calibration"].verdict == verdict


def test_gaps_that_cancel_raise_an_alarm():
    rng = np.random.default_rng(9)
    p = rng.random(6_000)
    report = monitor.measure(p, rng.random(6_000) < 0.25 + p / 2)
    assert report["calibration"].verdict == "FAILS"


@pytest.mark.parametrize("name", ["hpc_cv.csv", "imagenet_gluon_senet154.csv"])
def test_a_real_policy_is_quiet_on_held_out_rows_and_not_on_shifted_ones(data, name):
    rows = pd.read_csv(data / "predictions" / name).sample(frac=1, random_state=0).iloc[:12_000]
    fit, later = rows.iloc[: len(rows) // 2], rows.iloc[len(rows) // 2 :]
    shipped = calibration.policy_of(calibration.measure(fit, max_error=0.1, recalibrate=True))
    assert monitor.measure(later, policy=shipped)["monitor"].details["alarm_row"] is None
    assert monitor.measure(fit, policy=shipped, margin=0.5)["error"].details["gaps"] == ["reused"]
    # The traffic turns to the kind of row that the model gets wrong, three times as often.
    gold, answer = ("obs", "pred") if "obs" in rows else ("true_label", "pred_label")
    hard = later.sample(
        1_500, replace=True, weights=1 + 2 * (later[gold] != later[answer]), random_state=1
    )
    found = monitor.measure(pd.concat([later, hard]), policy=shipped)["monitor"]
    assert found.details["alarm_row"] > len(later)


def test_rows_in_the_order_of_their_classes_are_no_change_and_a_new_base_rate_is(data):
    rows = pd.read_csv(data / "predictions" / "imagenet_gluon_senet154.csv")[::5]
    assert monitor.measure(rows, max_error=0.19)["monitor"].verdict != "FAILS"
    came = np.random.default_rng(0).random(6_000) < np.repeat([0.01, 0.99], [5_000, 1_000])
    assert (
        5_000 < monitor.measure(np.full(6_000, 0.01), came)["monitor"].details["alarm_row"] < 5_050
    )


def test_shifts_are_reported_and_are_no_verdict():
    first, later = tickets(2_000).drop("label"), tickets(1_000, start=2_000).drop("label")
    ids = ("confidence_shift", "automated_shift", "answer_shift")
    same = monitor.measure(pl.concat([first, later]), policy=policy_with())
    assert [same[id_].details["shifted"] for id_ in ids] == [False] * 3
    later = later.with_columns(pl.col("confidence") - 0.05, predicted=pl.lit("returns"))
    rows = pl.concat([first, later]).with_columns(model=pl.format("v{}", pl.col("id") // 2_000))
    moved = monitor.measure(rows, policy=policy_with())
    assert all(moved[id_].details["shifted"] and moved[id_].verdict is None for id_ in ids)
    assert all(moved[id_].value > moved[id_].floor.p95 for id_ in ids)
    assert moved["answer_shift"].details["answer"] == "returns"
    assert moved["model_names"].details["first_rows"] == {"v0": 1, "v1": 2_001}
    assert moved["monitor"].verdict == "INCONCLUSIVE"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 2}, "max_error is 2; give a number"),
        ({"calibration": False}, "nothing to watch"),
        ({"policy": policy_with(), "threshold": 0.5}, "policy= or threshold=, not both"),
        ({"policy": policy_with(threshold=None, max_error=None), "max_error": 0.1}, "no threshold"),
        ({"max_error": 0.1, "group": [1]}, '"group" has 1'),
    ],
)
def test_what_cannot_be_watched_is_refused(options, message):
    with pytest.raises(TrueplumbError, match=message):
        monitor.measure(confidence=[0.9, 0.8], correct=[1, 0], **options)
