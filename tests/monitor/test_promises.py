"""Each promise that a policy can hold, against a count made by hand."""

import numpy as np
import polars as pl
import pytest

from tests.monitor.logs import QUEUES, policy_with, tickets
from trueplumb import calibration, monitor

N = 4_000
YES_NO = {"type": "noul", "classes": ["no", "yes"], "threshold": None, "max_error": None}
FLAG = {"yes_from": 0.8, "no_below": 0.1, "after_map": False}
FLAG |= {"min_precision": 0.85, "min_recall": 0.9, "max_fpr": 0.05}


def events(seed=0):
    rng = np.random.default_rng(seed)
    p = rng.beta(0.25, 0.5, N)
    return p, rng.random(N) < p


def distributions(seed=0):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([0.25] * 3, N)
    return p, (p.cumsum(axis=1) < rng.random((N, 1))).sum(axis=1).clip(max=2)


def by_scope(report, id_, key):
    return {f.scope.get(key): f for f in report if f.id == id_}


def test_precision_recall_and_the_false_positive_rate():
    p, came = events()
    report = monitor.measure(p, came, policy=policy_with(**YES_NO, flag=FLAG))
    assert report["precision"].value == pytest.approx(came[p >= 0.8].mean())
    assert report["recall"].value == pytest.approx((p[came] >= 0.1).mean())
    assert report["fpr"].value == pytest.approx((p[~came] >= 0.8).mean())
    assert report["monitor"].verdict == "HOLDS"


def test_yes_rows_that_slip_through_break_the_recall_alone():
    p, came = events()
    came |= (p < 0.1) & (np.arange(N) > 2_000) & (np.arange(N) % 4 == 0)
    report = monitor.measure(p, came, policy=policy_with(**YES_NO, flag=FLAG), calibration=False)
    assert [report[id_].verdict for id_ in ("precision", "recall")] == ["HOLDS", "FAILS"]
    assert "recall is below its limit of 90%" in report["monitor"].text


def test_labels_for_flagged_rows_show_the_precision_and_not_the_recall():
    p, came = events()
    shipped, labels = policy_with(**YES_NO, flag=FLAG), np.where(p >= 0.1, came, np.nan)
    for declared in (False, True):
        report = monitor.measure(
            p, labels, policy=shipped, random_labels=declared, calibration=False
        )
        assert (report["precision"].verdict, report["recall"].verdict) == ("HOLDS", "INCONCLUSIVE")


def test_each_class_against_the_rest():
    p, truth = distributions()
    each = {key: dict.fromkeys(QUEUES.tolist(), FLAG[key]) for key in ("yes_from", "no_below")}
    rule = {"classes": QUEUES.tolist(), "threshold": None, "max_error": None, "per": {"by": None}}
    report = monitor.measure(p, QUEUES[truth], policy=policy_with(**rule, flag=FLAG | each))
    for at, name in enumerate(QUEUES):
        precision, recall = (
            by_scope(report, id_, "class")[name] for id_ in ("precision", "recall")
        )
        assert precision.value == pytest.approx((truth[p[:, at] >= 0.8] == at).mean())
        assert recall.value == pytest.approx((p[truth == at, at] >= 0.1).mean())


@pytest.mark.parametrize("classes", [QUEUES.tolist(), []])
def test_the_coverage_of_sets(classes):
    p, truth = distributions()
    sets = {"coverage": 0.9, "per_class": False, "threshold": 0.1, "thresholds": None}
    maps = [dict(zip(QUEUES.tolist(), row, strict=True)) for row in p.tolist()]
    shipped = policy_with(classes=classes, threshold=None, max_error=None, sets=sets)
    report = monitor.measure(maps, QUEUES[truth], policy=shipped)
    assert report["coverage"].value == pytest.approx((p[np.arange(N), truth] >= 0.1).mean())
    assert report["monitor"].verdict == "HOLDS"


def test_the_coverage_of_each_class():
    p, truth = distributions()
    thresholds = dict(zip(QUEUES.tolist(), [0.05, 0.05, 0.7], strict=True))
    sets = {"coverage": 0.9, "per_class": True, "threshold": None, "thresholds": thresholds}
    shipped = policy_with(classes=QUEUES.tolist(), threshold=None, max_error=None, sets=sets)
    found = by_scope(monitor.measure(p, truth, policy=shipped), "coverage", "class")
    assert [found[name].verdict for name in QUEUES] == ["HOLDS", "HOLDS", "FAILS"]
    assert found["shipping"].value == pytest.approx((p[truth == 2, 2] >= 0.7).mean())


def test_a_threshold_for_each_answer():
    rows = tickets(N, 0.02)
    is_spoilt = (pl.col("predicted") == "returns") & (pl.col("id") % 9 == 0)
    rows = rows.with_columns(label=pl.when(is_spoilt).then(pl.lit("other")).otherwise("label"))
    shipped = policy_with(
        per={"by": None}, threshold={"billing": 0.9, "returns": 0.9, "shipping": None}
    )
    found = by_scope(monitor.measure(rows, policy=shipped), "error", "class")
    assert {name: own.verdict for name, own in found.items() if name} == {
        "billing": "HOLDS",
        "returns": "FAILS",
    }


def test_a_threshold_for_each_range_and_an_alarm_that_names_its_slice():
    small, large = tickets(3 * N, 0.02), tickets(N // 4, 0.15, 3 * N)
    rows = pl.concat([small.with_columns(amount=5.5), large.with_columns(amount=50.0)])
    per = {"by": "amount", "ends": [10.0], "names": ["up to 10", "over 10"]}
    shipped = policy_with(per=per, threshold={"up to 10": 0.9, "over 10": 0.95})
    report = monitor.measure(
        rows.sample(fraction=1, shuffle=True, seed=1), policy=shipped, calibration=False
    )
    assert 'error where "amount" is "over 10" is above' in report["monitor"].text
    found = by_scope(report, "error", "slice")
    assert found["over 10"].n == (large["confidence"] >= 0.95).sum()
    assert found[None].verdict == found["up to 10"].verdict == "HOLDS"


def test_a_promise_for_each_slice_is_not_passed_without_the_column():
    report = monitor.measure(tickets(N, 0.01), policy=policy_with(by=["region"]))
    assert (report["monitor"].verdict, report["error"].details["gaps"]) == (
        "INCONCLUSIVE",
        ["unsliced"],
    )


@pytest.mark.parametrize("form", ["matrix", "columns", "late lists"])
def test_each_label_of_several(form):
    (p, came), (q, other) = events(1), events(2)
    scores, truths = np.column_stack([p, q]), np.column_stack([came, other])
    frame = pl.DataFrame({"p_cat": p, "p_dog": q, "cat": came * 1, "dog": other * 1})
    shipped = calibration.policy_of(calibration.measure(frame[:1_000], min_recall=0.9))
    least = shipped._content["rules"][0]["flag"]["no_below"]
    scores, truths, frame = scores[1_000:], truths[1_000:], frame[1_000:]
    truths[1_000:, 1] |= np.arange(2_000) % 3 == 0
    watch = monitor.Monitor(shipped)
    if form == "matrix":
        watch.add(scores, truths * 1)
    elif form == "columns":
        watch.add(frame.with_columns(dog=truths[:, 1]))
    else:
        lists = [
            [name for name, is_true in zip(["cat", "dog"], row, strict=True) if is_true]
            for row in truths
        ]
        watch.add(frame.drop("cat", "dog"), id=range(3_000)).label(range(3_000), lists)
    found = by_scope(watch.report(), "recall", "label")
    assert found["cat"].value == pytest.approx((scores[truths[:, 0], 0] >= least).mean())
    assert (found["cat"].verdict != "FAILS", found["dog"].verdict) == (True, "FAILS")


def test_each_type_of_question_has_its_own_rule():
    p, came = events()
    choices = tickets(N, 0.15).with_columns(type=pl.lit("choice"))
    yes_no = {"id": np.arange(N), "probability": p, "label": np.where(came, "yes", "no")}
    choices = choices.rename({"confidence": "probability"})
    rows = pl.concat(
        [choices, pl.DataFrame(yes_no).with_columns(type=pl.lit("noul"))], how="diagonal"
    )
    shipped = policy_with({}, YES_NO | {"threshold": 0.9, "max_error": 0.05})
    report = monitor.measure(rows, policy=shipped)
    found, acted = by_scope(report, "error", "type"), np.abs(p - 0.5) >= 0.4
    assert (report["monitor"].n, found["choice"].verdict) == (2 * N, "FAILS")
    assert found["noul"].value == pytest.approx(((p >= 0.5) != came)[acted].mean())


def test_calibration_is_of_the_recalibrated_probabilities():
    p, came = events()
    sharp = p**3 / (p**3 + (1 - p) ** 3)
    shipped = policy_with(
        **YES_NO, map=[{"method": "temperature", "temperature": 3.0}], least=1e-300
    )
    assert monitor.measure(sharp, came)["monitor"].verdict == "FAILS"
    assert monitor.measure(sharp, came, policy=shipped)["monitor"].verdict == "HOLDS"
