"""No reading makes a mistake vanish, and a row is called unlabelled only if it can hide none."""

import json

import numpy as np
import pytest

from trueplumb import TrueplumbError
from trueplumb.calibration import measure
from trueplumb.files.file import File
from trueplumb.files.reader import read_table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.label_file import with_gold_file
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.texts import read_labelled

rng = np.random.default_rng(0)
P = rng.dirichlet([0.5] * 3, 300)
LOGITS = np.log(P) + 3
# The third class is never true, so each row that it wins is a mistake.
Y = P[:, :2].argmax(axis=1)
NAMED = np.array(["cat", "dog"])[Y]
RIGHT = np.mean(P.argmax(axis=1) == Y)


def table(content, name="rows.csv"):
    return read_table(File(name, content.encode()))


def test_a_class_that_is_never_true_stays_a_class(measure_file):
    rows = "cat,0.98,0.01,0.01\n" * 150 + "dog,0.01,0.98,0.01\n" * 120 + "dog,0.01,0.01,0.98\n" * 30
    result = measure_file("label,p_cat,p_dog,p_bird\n" + rows)
    assert (result["rows"]["value"], result["accuracy"]["value"]) == (300, 0.9)
    assert result["calibration"]["verdict"] != "HOLDS"


@pytest.mark.parametrize(
    ("label", "titles", "numbers"),
    [
        (NAMED, "cat dog bird", P),
        (NAMED, "cat dog id", P),
        (NAMED, "cat dog cost", P),
        (NAMED, "p_cat p_dog p_bird", 100 * P),
        (NAMED, "p_cat p_dog p_bird", np.eye(3, dtype=int)[P.argmax(axis=1)]),
        (NAMED, "logit_cat logit_dog logit_price", LOGITS),
        (NAMED, "score_cat score_dog score_top_up", LOGITS),
        (Y, "p_win p_draw p_loss", P),
        (Y, "p0 p1 p2", P),
    ],
)
def test_whatever_that_class_is_called(label, titles, numbers):
    columns = dict(zip(titles.split(), numbers.T, strict=True))
    report = measure({"label": label, **columns, "latency": P[:, 0] / 1000})
    assert (report["rows"].value, report["accuracy"].value) == (300, RIGHT)
    assert "latency" not in report["rows"].text


def test_bare_logits_beside_a_possible_class_stop_and_the_advice_works():
    frame = {"label": NAMED} | dict(zip(["cat", "dog", "bird"], LOGITS.T, strict=True))
    with pytest.raises(TrueplumbError, match=r'say probability=\["cat", "dog", "bird"\]'):
        measure(frame)
    assert measure(frame, probability=["cat", "dog", "bird"])["accuracy"].value == RIGHT
    assert (
        measure(LOGITS, NAMED, classes=["cat", "dog", "bird"], scale="logit")["accuracy"].value
        == RIGHT
    )


def test_a_true_label_outside_a_top_k_list_is_a_wrong_answer(measure_file):
    def rows(gold, first, second, times):
        return [{"gold": gold, "probabilities": {first: 0.97, second: 0.03}}] * times

    right = [row for three in ("AAB", "BBA", "CCA", "DDA") for row in rows(*three, 60)]
    wrong = [row for three in ("ABC", "BAC", "CAB", "DAB") for row in rows(*three, 15)]
    result = measure_file(right + wrong, "--max-error", "0.05")
    assert (result["rows"]["value"], result["accuracy"]["value"]) == (300, 0.8)
    assert result["calibration"]["verdict"] == "FAILS"
    assert result["threshold"]["value"] is None


@pytest.mark.parametrize("k", [1, 2])
def test_a_top_k_list_need_not_add_up_to_one(k):
    names = ["cat", "dog", "bird"]
    maps = [{names[at]: p[at] for at in np.argsort(-p)[:k]} for p in P]
    report = measure(maps, NAMED)
    assert (report["rows"].value, report["accuracy"].value) == (300, RIGHT)
    stated = np.mean((P.max(axis=1) - (P.argmax(axis=1) == Y)) ** 2)
    assert report["brier"].value == pytest.approx(stated, abs=2e-3)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_true_label_outside_the_classes_is_a_wrong_answer(ordered):
    given = {"classes": ["a", "b"], "ordered": ordered}
    whole = measure([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]], ["a", "c", "b"], **given)
    lone = measure(labels=[*"acb"], predicted=[*"aab"], confidence=[0.9, 0.8, 0.7], **given)
    for report in (whole, lone):
        assert report["brier"].value == pytest.approx((0.01 + 0.64 + 0.09) / 3)
        assert '"c"' in " ".join(report["rows"].details["notes"])


def test_a_rare_third_label_is_not_the_positive_class():
    labels = ["spam"] * 10 + ["ham"] * 10 + ["promo"]
    report = measure({"label": labels, "p_spam": [0.9] * 10 + [0.1] * 10 + [0.9]})
    assert report["brier"].value == pytest.approx((20 * 0.01 + 0.81) / 21)


def test_a_second_label_is_never_taken_for_the_answer_beside_a_distribution():
    columns = dict(zip(["p_cat", "p_dog", "p_bird"], P.T, strict=True))
    assert measure({"true_label": NAMED, "label": NAMED, **columns})["accuracy"].value == RIGHT


def test_a_text_whose_label_is_no_option_is_asked_and_wrong(measure_file):
    rows = "".join(f"text number {at},{'ab'[at % 2] if at < 20 else 'c'}\n" for at in range(50))
    result = measure_file("text,label\n" + rows, "--model", "mock", "--classes", "a,b")
    assert result["accuracy"]["n"] == 50
    assert result["accuracy"]["value"] <= 0.4
    refused = measure_file("text,label\n" + rows, "--model", "mock", "--classes", "x,y")
    assert "no true label is one of the options" in refused.err


ANSWERS, YES, WIDE = (
    "gold,pred,conf\na,a,.9\nb,a,.6\n",
    "y,p\n1,.9\n0,.2\n",
    "y,a,b\na,.9,.1\nb,.2,.8\n",
)


@pytest.mark.parametrize(
    ("content", "unlabelled", "cause"),
    [
        (ANSWERS + ",a,.9", True, "no true label"),
        (ANSWERS + "gold,pred,conf", True, "header"),
        (ANSWERS + "a,,.9", False, "no predicted label"),
        (ANSWERS + ",,.9", False, "no predicted label"),
        (ANSWERS + "a,a,", False, "no probability"),
        (YES + "NA,.9", True, "no true label"),
        (YES + "-100,-100", True, "-100"),
        (YES + "maybe,.9", False, '"maybe"'),
        (WIDE + "nan,.5,.5", True, "no true label"),
        (WIDE + "a,.5,", False, 'no probability in "b"'),
        ("correct,conf\n1,.9\n0,.6\n,.9", True, "no right or wrong"),
        ("correct,conf\n1,.9\n1,.6\n,.9", False, "may mean the opposite"),
        ("id,correct,conf\n1,1,.9\n2,0,.6\n3,,", False, "no probability"),
        ("gold,correct,conf\na,1,.9\nb,0,.6\nb,,.9", False, '"gold" is filled'),
        ("gold,pred,correct,conf\na,a,1,.9\nb,a,0,.6\n,a,0,.9", False, '"correct" is filled'),
        ("gold,target,p\n1,,.9\n0,,.2\n,0,.9", False, '"target" is filled'),
    ],
)
def test_a_row_that_is_set_aside_says_truly_why(content, unlabelled, cause):
    (row,) = read_predictions(table(content), Hints())[1].set_aside
    assert (row.line, row.unlabelled) == (4, unlabelled)
    assert cause in row.cause


def test_so_does_a_text():
    content = "text,label\nis it so,yes\nit is not,no\nwho can say,\nnot known,NA\n,yes\nit may be,maybe\n"
    reading = read_labelled(table(content), Hints(classes=("no", "yes")), None, every_row=True)[1]
    assert [row.unlabelled for row in reading.set_aside] == [True, True, False, False]


def test_a_label_whose_prediction_is_missing_from_the_file_is_counted():
    labels = table("id,label\na,1\nb,0\nc,1\nd,\n", "y.csv")
    joined, name = with_gold_file(table("id,p\na,0.9\nb,0.2\ne,0.5\n"), labels)
    spare, lacking = read_predictions(joined, Hints(gold=name))[1].set_aside
    assert (spare.unlabelled, lacking.unlabelled) == (True, False)
    assert '"c", which y.csv labels on line 4' in lacking.cause


def test_a_broken_line_of_labels_is_no_missing_label():
    lines = [json.dumps({"id": key, "label": 1}) for key in "ab"]
    labels = table("\n".join([*lines, '{"id": "c", "lab']), "y.jsonl")
    with pytest.raises(TrueplumbError, match="line 3 cannot be read"):
        with_gold_file(table("id,p\na,0.9\nb,0.2\nc,0.5\n"), labels)
