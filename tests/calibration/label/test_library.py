"""The forms that `calibration.labelling` takes, what it refuses, and its export."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.calibration.labels import labelled
from benchmarks.calibration.scenarios import softmax_rows
from trueplumb import TrueplumbError, calibration

P, GOLD = softmax_rows(np.random.default_rng(0), 400)
NAMES, SAID, YES = np.array(list("abcde")), P.argmax(axis=1), GOLD == 2
ROWS = np.arange(400)
CHOICES = {
    "confidence": (P.max(axis=1), {}, SAID == GOLD),
    "by keyword": (None, {"confidence": P.max(axis=1)}, SAID == GOLD),
    "with answers": (P.max(axis=1), {"predicted": NAMES[SAID]}, NAMES[GOLD]),
    "matrix": (P, {}, GOLD),
    "matrix, right or wrong": (P, {}, SAID == GOLD),
    "named matrix": (P, {"classes": NAMES}, NAMES[GOLD]),
    "maps": ([dict(zip("abcde", row, strict=True)) for row in P.tolist()], {}, NAMES[GOLD]),
    "frame": (pd.DataFrame(P, columns=[f"p_{name}" for name in NAMES]), {}, pd.Series(NAMES[GOLD])),
    "answers in a frame": (
        {"prediction": NAMES[SAID], "confidence": P.max(axis=1)},
        {},
        NAMES[GOLD],
    ),
}
YES_OR_NO = {
    "positive": (P[:, 2], {"positive": 1}, YES),
    "named": (P[:, 2], {"positive": "c"}, NAMES[GOLD]),
    "one of many": (P, {"positive": 2}, GOLD),
    "frame": ({"p_fraud": P[:, 2]}, {}, 1 * YES),
    "promise": (P[:, 2], {"min_recall": 0.8}, YES),
}


@pytest.mark.parametrize(
    "form", [*CHOICES.values(), *YES_OR_NO.values()], ids=[*CHOICES, *YES_OR_NO]
)
def test_every_form_gives_the_ece_of_its_rows_and_an_export_that_measure_reads(form):
    given, options, labels = form
    loop = calibration.labelling(given, **options)
    loop.record(ROWS, labels)
    is_choice = any(form is own for own in CHOICES.values())
    stated, came = (P.max(axis=1), SAID == GOLD) if is_choice else (P[:, 2], YES)
    ece = np.abs(np.bincount((stated * 10).astype(int), came - stated)).sum() / 400
    assert loop.report()["calibration"].value == pytest.approx(ece, abs=1e-4)
    kept = {name: options[name] for name in ("positive", "classes") if name in options}
    assert calibration.measure(loop.export(), **kept)["ece"].value == pytest.approx(ece)


def test_a_file_with_some_labels_is_asked_only_for_the_others(tmp_path):
    labels = [name if row % 4 == 0 else None for row, name in enumerate(NAMES[GOLD])]
    columns = {"label": labels, "prediction": NAMES[SAID], "confidence": P.max(axis=1)}
    pl.DataFrame(columns).write_csv(tmp_path / "rows.csv")
    loop = calibration.labelling(tmp_path / "rows.csv")
    assert labelled(loop, NAMES[GOLD]) == 300
    assert loop.report()["calibration"].n == 400


def test_labels_of_yes_and_no_make_a_lone_number_the_probability_of_yes():
    loop = calibration.labelling(P[:, 2])
    rows = loop.next(50)
    loop.record(rows, labels=YES[rows])
    assert loop.report()["calibration"].scope == {"type": "noul"}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_export_weighs_back_to_the_pool_and_keeps_skips_against_it(tmp_path, suffix):
    p, gold = softmax_rows(np.random.default_rng(1), 8_000)
    loop = calibration.labelling(p, max_error=0.1)
    loop.skip(loop.next(3))
    labelled(loop, gold, 900)
    frame = loop.export(path := tmp_path / f"labels.{suffix}")
    assert frame["sample_weight"].sum() == pytest.approx(8_000, rel=0.15)
    with pytest.warns(UserWarning, match="set aside"):
        report = calibration.measure(path)
    assert report["accuracy"].value == pytest.approx(np.mean(p.argmax(axis=1) == gold), abs=0.06)
    assert report["calibration"].details["unscored"] == 3


def test_a_label_is_changed_only_after_an_undo():
    loop = calibration.labelling(P)
    first, second = loop.next(2)
    loop.record(first, correct=True)
    loop.record([first], correct=[True])
    with pytest.raises(TrueplumbError, match=rf"undo\({first}\)"):
        loop.record([second, first], correct=[True, False])
    assert loop.held == [second]
    assert loop.undo() == [first]
    loop.release()
    assert loop.next(2) == [first, second]


@pytest.mark.parametrize(
    ("rows", "values", "message"),
    [
        ([400], [1], "no row 400"),
        ([-1], [1], "no row -1"),
        ([True], [1], "no row number"),
        ([0.5], [1], "no row number"),
        ([0, 1], [1], "2 rows and 1 label"),
        ([0], [7], "not one of"),
        ([0], [0.5], "one label"),
        (ROWS, 1 * (SAID == GOLD), "labels= or as correct="),
    ],
)
def test_labels_that_cannot_be_read_are_refused(rows, values, message):
    with pytest.raises(TrueplumbError, match=message):
        calibration.labelling(P).record(rows, values)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (P, {"min_recall": 0.9}, "positive="),
        (P, {"tolerance": 0}, "above 0"),
        (P[:, 2], {"trust": 0.8, "max_error": 0.1}, "one of them"),
        (P[:, 2], {"trust": 80}, "between 0 and 1"),
        (P, {"random_labels": True}, "none do"),
        ({"confidence": P[:, 2], "sample_weight": ROWS + 1.5}, {}, "weights cannot be used"),
        ({"confidence": P[:, 2], "model": NAMES[SAID]}, {}, "several models"),
        ([], {}, "no rows"),
        ({"text": NAMES[SAID], "label": NAMES[GOLD]}, {}, "needs a model's predictions"),
    ],
)
def test_what_the_loop_cannot_do_is_refused(given, options, message):
    with pytest.raises(TrueplumbError, match=message):
        calibration.labelling(given, **options)


def test_an_error_names_no_column_that_the_user_lacks():
    with pytest.raises(TrueplumbError, match="is not a number") as raised:
        calibration.labelling({"text": NAMES[SAID]}, probability="text")
    assert "stand-in" not in str(raised.value)


def test_the_report_reads_and_draws_before_any_label_and_after():
    loop = calibration.labelling(P, max_error=0.3)
    assert "No label shows yet" in repr(loop.report())
    labelled(loop, GOLD)
    assert "Act at a confidence of" in repr(loop.report())
    assert loop.report()._repr_html_().count("<svg") == 2


def test_other_numbers_beside_the_classes_change_nothing(data):
    frame = pd.read_csv(data / "predictions" / "hpc_cv.csv").drop(columns="obs")
    plain = calibration.labelling(frame, seed=0).next(20)
    wider = frame.assign(margin=np.linspace(0, 1, len(frame)))
    assert list(calibration.labelling(wider, seed=0).next(20)) == list(plain)
