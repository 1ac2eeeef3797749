import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from trueplumb import TrueplumbError, calibration
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan
from trueplumb.options import ColumnOrFile

COLUMNS = {"gold": ["a", "b", "b"], "a": [0.9, 0.3, 0.6], "b": [0.1, 0.7, 0.4]}
BRIER = (0.01 + 0.09 + 0.36) / 3


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_data_frames(frame):
    whole = frame(COLUMNS)
    numbers = frame({name: COLUMNS[name] for name in "ab"})
    odd = frame({"u": [0.9, 0.7, 0.6], "v": [True, True, False], "w": [0.1, 0.1, 0.2]})
    for report in (
        calibration.measure(whole),
        calibration.measure(whole, "gold"),
        calibration.measure(numbers, whole["gold"]),
        calibration.measure(odd, confidence="u", correct="v"),
        calibration.measure(confidence=odd["u"], labels=whole["gold"], predicted=["a", "b", "a"]),
    ):
        assert report["brier"].value == pytest.approx(BRIER)


def test_a_frame_of_unnamed_columns_takes_classes():
    frame = pd.DataFrame(np.column_stack([COLUMNS["a"], COLUMNS["b"]]))
    report = calibration.measure(frame, pd.Categorical(COLUMNS["gold"]), classes=["a", "b"])
    assert report["brier"].value == pytest.approx(BRIER)


def test_a_scikit_learn_estimator():
    iris = load_iris()
    labels = iris.target_names[iris.target]
    model = LogisticRegression(max_iter=500).fit(iris.data, labels)
    p = model.predict_proba(iris.data)
    report = calibration.measure(
        p, labels, classes=model.classes_, predicted=model.predict(iris.data)
    )
    assert report["nll"].value == pytest.approx(log_loss(labels, p))


def test_missing_values_are_set_aside_with_a_warning():
    labels = pd.Series([1, None, 0, 1], dtype="Int64")
    with pytest.warns(UserWarning, match="2 rows set aside. First, the input, index 1"):
        assert calibration.measure([0.9, 0.5, 0.2, None], labels)["brier"].value == pytest.approx(
            0.025
        )
    with pytest.raises(TrueplumbError, match="index 1"):
        calibration.measure([0.9, 0.5, 0.2, None], labels, strict=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give probabilities and labels"),
        ({"probabilities": [0.5]}, "true labels"),
        ({"probabilities": [], "labels": []}, "no rows"),
        ({"probabilities": [0.5, 0.2], "labels": [1]}, "2 rows"),
        ({"probabilities": np.ones((2, 2, 2)), "labels": [1, 0]}, "shape"),
        ({"probabilities": [[0.5, 0.5]], "labels": ["a"]}, "classes="),
        ({"confidence": [0.5], "labels": ["a"]}, "predicted="),
        ({"probabilities": [0.5], "labels": [1], "alpha": 5}, "alpha"),
        ({"probabilities": [0.5], "labels": [1], "bins": 0}, "bins"),
        ({"probabilities": [0.5], "labels": [1], "tolerance": float("nan")}, "tolerance"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(TrueplumbError, match=cause):
        calibration.measure(**arguments)


def test_a_report_prints_draws_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    p = np.array([1.000001, 0.2, 0.7])
    report = calibration.measure(p, [1, 0, 1])
    assert str(report).startswith("INCONCLUSIVE")
    assert report._repr_html_().count("<svg") == 4
    assert "ece" in report
    with pytest.raises(KeyError, match="this report has calibration, departure"):
        report["ecee"]
    assert not list(tmp_path.iterdir())
    assert p[0] == 1.000001


def test_a_path_gives_what_the_command_gives(write, measure_file):
    rows = pl.DataFrame(COLUMNS)
    path, gold = write("p.csv", rows.drop("gold").write_csv()), write("y.txt", "a\nb\nb\n")
    report = calibration.measure(path, gold, per_class=True, recalibrate=True)
    said = measure_file(path, "--gold", gold).findings
    assert [(f.id, f.value) for f in report] == [(f["id"], f["value"]) for f in said]
    assert calibration.measure(path, COLUMNS["gold"])["brier"].value == pytest.approx(BRIER)
    workbook = write("w.xlsx", b"")
    rows.write_excel(workbook, worksheet="mine")
    assert calibration.measure(workbook, sheet="mine")["brier"].value == pytest.approx(BRIER)


def test_the_commands_options_are_keywords():
    frame = {"id": [1, 1, 2], "truth": [1, 0, 1], "u": [0.9, 0.3, 0.4], "v": [0.5] * 3}
    with pytest.raises(TrueplumbError, match='Choose with probability="u" or probability="v"'):
        calibration.measure(frame)
    report = calibration.measure(frame, gold="truth", probability="u")
    assert report["brier"].value == pytest.approx(BRIER)
    assert "say no_group=True" in str(report)
    assert "no_group" not in str(calibration.measure(frame, probability="u", no_group=True))
    assert calibration.measure(np.full(50, 0.5), np.arange(50) % 2, limit=20)["brier"].n == 20


def test_several_columns_are_sliced_by_name():
    frame = {"p": [0.5] * 40, "y": [0, 1] * 20, "site": [*"aabb"] * 10, "tier": [*"xxxxyyyy"] * 5}
    scopes = {
        key for f in calibration.measure(frame, by=["site", "tier"]) for key in f.scope.values()
    }
    assert {"site", "tier"} <= scopes


def test_texts_are_put_to_a_function():
    frame = {
        "text": [f"about a {label}, {at}" for at, label in enumerate("xyxy")],
        "label": [*"xyxx"],
    }

    def model(text):
        return {"x": 0.8, "y": 0.2} if " x," in text else {"x": 0.2, "y": 0.8}

    assert calibration.measure(frame, model=model)["accuracy"].value == 0.75


def test_unlabelled_rows_go_with_arrays_too(write):
    p = np.linspace(0.01, 0.99, 300)
    others = write("new.csv", "probabilities\n" + "0.99\n" * 7)
    report = calibration.measure(p, p > 0.5, max_error=0.1, unlabelled=others)
    assert report["unlabelled"].n == 7


def test_the_command_takes_a_confidence_and_the_librarys_switches(measure_file):
    rows = "u,v\n0.9,true\n0.7,true\n0.6,false\n"
    flags = "--confidence", "u", "--correct", "v"
    assert measure_file(rows, *flags)["brier"]["value"] == pytest.approx(BRIER)
    assert measure_file(rows, *flags).all("recalibration")
    assert not measure_file(rows, *flags, "--no-recalibrate").all("recalibration")


@pytest.mark.parametrize("option", ["gold", "escalate_to"])
def test_a_name_from_the_page_is_never_a_file(write, option):
    path = write("rows.csv", pl.DataFrame(COLUMNS).write_csv())
    other = str(write("y.txt", "a\nb\nb\n"))
    costs = {"file": path, "escalation_cost": 1, "error_cost": 5}
    assert make_plan(CalibrationOptions(**costs, **{option: other}))
    with pytest.raises(TrueplumbError, match="there is no column"):
        make_plan(CalibrationOptions(**costs, **{option: ColumnOrFile(other, may_be_file=False)}))


@pytest.mark.parametrize("title", ["group", "predicted", "probabilities", "labels"])
def test_slices_are_not_mixed_up_with_an_argument_of_their_name(title):
    rng = np.random.default_rng(0)
    p, side = rng.uniform(0.2, 0.8, 6_000), np.arange(6_000) % 2
    y = rng.random(6_000) < p + np.where(side, 0.18, -0.18)
    given = {"predicted": p > 0.5, "group": np.arange(6_000) // 3}
    report = calibration.measure(p, y, by={title: np.where(side, "a", "b")}, **given)
    slices = {
        f.scope["slice"]: f.verdict for f in report if f.id == "calibration" and "by" in f.scope
    }
    assert (slices, bool(report)) == ({"a": "FAILS", "b": "FAILS"}, False)
