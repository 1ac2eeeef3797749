"""Files as other tools write them give the right figures, or a stop whose advice gives them."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from trueplumb import TrueplumbError
from trueplumb.calibration import measure
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan

SAMPLES = Path(__file__).parent / "samples"

rng = np.random.default_rng(0)
P = rng.dirichlet([0.5] * 3, 300)
Y = np.array([rng.choice(3, p=p) for p in P])
NAMES, SURE, WRONG = np.array(["cat", "dog", "fox"]), P.max(axis=1), P.argmax(axis=1) != Y
BRIER = np.mean((SURE - ~WRONG) ** 2)
WIDE = dict(zip(["p_cat", "p_dog", "p_fox"], P.T, strict=True))
TEXTS = [{"text": f"message number {at}", "label": NAMES[at % 3]} for at in range(12)]


def figures(result):
    return result["rows"]["value"], result["accuracy"]["value"], result["ece"]["value"]


def csv(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def first_advice(refused):
    """Return the first flag that a stop offers, with its value."""
    assert (refused.code, refused.out) == (1, "")
    return shlex.split(re.search(r"--\w+ \S*[^\s.,]", " ".join(refused.err.split()))[0])


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("harness-samples.jsonl", None, (150, 0.673, 0.117)),
        ("text-beside-tokens.jsonl", None, (250, 0.860, 0.049)),
        ("token-spellings.jsonl", None, (300, 0.850, 0.054)),
        ("ignored-label.csv", None, (377, 0.748, 0.023)),
        ("fasttext-predictions.txt", "fasttext-labels.txt", (500, 0.800, 0.016)),
        ("batch-output.jsonl", "batch-labels.csv", (110, 0.864, 0.055)),
    ],
)
def test_the_files_own_predictions_are_measured(measure_file, name, labels, expected):
    result = measure_file(SAMPLES / name, *(["--gold", SAMPLES / labels] if labels else []))
    assert figures(result) == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize(
    ("name", "flag", "expected"),
    [
        ("classes-in-text-order.jsonl", "--classes", (350, 0.591, 0.043)),
        ("label-is-the-answer.csv", "--gold", (1000, 0.784, 0.029)),
    ],
)
def test_a_stop_offers_the_flag_that_gives_the_right_figures(measure_file, name, flag, expected):
    refused = measure_file(SAMPLES / name)
    assert set(re.findall(r"--\w+", refused.err)) == {flag}
    result = measure_file(SAMPLES / name, *first_advice(refused))
    assert figures(result) == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize(
    "columns",
    [
        {"is_wrong": WRONG, "confidence": SURE},
        {"label": NAMES[Y], "Incorrect": WRONG * 1, "confidence": SURE},
        {"not_correct": np.where(WRONG, "yes", "no"), "p_correct": SURE},
        {"is_wrong": WRONG, "p_wrong": 1 - SURE},
        {"correct": ~WRONG, "p_error": 1 - SURE},
        {"correct": ~WRONG, "p_bad": SURE},
        {"misclassified": WRONG, **WIDE},
        {f"y_{name}": (at == Y) * 1 for at, name in enumerate(NAMES)} | WIDE,
        {f"{name}_outcome": (at == Y) * 1 for at, name in enumerate(WIDE)} | WIDE,
        {"correct": ~WRONG, "confidence": SURE, "sample_weight": [2] * 300},
        {"correct": ~WRONG, "confidence": SURE, "weight": 60 + Y, "height": 170 + Y},
    ],
    ids=",".join,
)
def test_other_ways_to_say_the_same(columns):
    assert measure(columns)["brier"].value == pytest.approx(BRIER)


ORDERS = np.argsort(-P, axis=1).tolist()
STOPS = {
    "is_error": csv({"is_error": WRONG, "confidence": SURE}),
    "error and score": csv({"error": WRONG * 1, "score": SURE}),
    "is_wrong and p": csv({"is_wrong": WRONG, "p": SURE}),
    "beside answers": csv({"pred": NAMES[P.argmax(axis=1)], "failed": WRONG, "confidence": SURE}),
    "beside classes": csv({"is_error": WRONG * 1, **WIDE}),
    "verdicts": csv({"result": np.where(WRONG, "wrong", "right"), "confidence": SURE}),
    "PyCaret": csv({"species": NAMES[Y], "Label": NAMES[P.argmax(axis=1)], "Score": SURE}),
    "odd classes": [
        {"label": 2 * y + 1, "probs": p} for y, p in zip(Y.tolist(), P.tolist(), strict=True)
    ],
}


@pytest.mark.parametrize("case", STOPS)
def test_following_a_stops_first_advice_gives_the_right_figures(measure_file, case):
    result = measure_file(STOPS[case], *first_advice(measure_file(STOPS[case])))
    assert result["brier"]["value"] == pytest.approx(BRIER)
    assert result["accuracy"]["value"] == pytest.approx(1 - WRONG.mean())


@pytest.mark.parametrize(
    ("columns", "asks"),
    [
        ({"oops": WRONG, "confidence": SURE}, "is_wrong"),
        ({"correct": ~WRONG, "uncertainty": 1 - SURE}, "p_wrong"),
        ({"correct": ~WRONG, "score": np.log(SURE)}, "logprob"),
        ({"label": Y % 2, "score": np.maximum(SURE, 0.5)}, "two columns"),
    ],
)
def test_what_no_flag_can_settle_stops_the_run(columns, asks):
    with pytest.raises(TrueplumbError, match=asks):
        measure(columns)


def test_positions_count_within_each_rows_own_options():
    frame = {
        "gold": [order.index(y) for order, y in zip(ORDERS, Y, strict=True)],
        "options": [NAMES[order].tolist() for order in ORDERS],
        "probs": [p[order] for p, order in zip(P, ORDERS, strict=True)],
    }
    assert measure(frame)["brier"].value == pytest.approx(BRIER)


def test_positions_never_count_within_a_map_that_is_sorted_by_score():
    maps = [{NAMES[at]: p[at] for at in order} for p, order in zip(P, ORDERS, strict=True)]
    with pytest.raises(TrueplumbError, match="classes="):
        measure(maps, Y)
    assert measure(maps, Y, classes=NAMES)["brier"].value == pytest.approx(BRIER)


def test_numbered_columns_may_be_in_text_order_too():
    classes, gold = sorted(map(str, range(12))), np.arange(120) % 12
    frame = {at: np.where(gold == int(name), 0.89, 0.01) for at, name in enumerate(classes)}
    with pytest.raises(TrueplumbError, match="another order"):
        measure(frame, gold)
    assert measure(frame, gold, classes=classes)["accuracy"].value == 1


@pytest.mark.filterwarnings("ignore:1 row set aside")
def test_minus_100_is_no_label_unless_it_is_a_step_of_a_scale():
    assert measure([[0.9, 0.1], [0.2, 0.8], [-100, -100]], [0, 1, -100])["accuracy"].n == 2
    scale = measure(labels=[-100, 0, 100], predicted=[0, 0, 100], confidence=[0.9] * 3)
    assert scale["accuracy"].value == pytest.approx(2 / 3)


def test_tokens_are_added_up_and_never_inflated():
    def row(label, tokens):
        top = [{"token": token, "logprob": np.log(p)} for token, p in tokens.items()]
        return {"label": label, "top_logprobs": top}

    rows = [
        row("Yes", {"No": 0.4, " Yes": 0.3, "\u0120yes": 0.2}),
        row("No", {"The": 0.6, "no": 0.1}),
        row("No", {"Yes": 0.7, "YES": 0.1}),
    ]
    report = measure({key: [row[key] for row in rows] for key in rows[0]})
    assert report["brier"].value == pytest.approx((0.25 + 0.36 + 0.64) / 3)
    with pytest.raises(TrueplumbError, match='"the" starts it'):
        measure(
            {"label": ["Yes", "Theirs", "No"], "top_logprobs": [r["top_logprobs"] for r in rows]}
        )


def test_spellings_that_the_labels_tell_apart_stay_apart():
    assert measure([{"a": 0.9, "A": 0.1}] * 2, ["a", "A"])["accuracy"].value == 0.5


@pytest.mark.parametrize(
    "fields",
    [
        {"meta": {"out": {"logprob": -1}}},
        {"response": "It is a cat."},
        {"score": 87},
        {"out": [[-0.1, -2.2]]},
        {"gpt4": "cat"},
        {"llm": json.dumps({"confidence": "high"})},
        {"correct": True},
        {"deberta": -1.3},
        {"probs": "cat:0.9 dog:0.1"},
    ],
    ids=str,
)
def test_texts_beside_a_models_output_go_to_no_other_model_unasked(write, fields):
    path = str(write("rows.jsonl", [row | fields for row in TEXTS]))
    with pytest.raises(TrueplumbError, match="--model embedded"):
        make_plan(CalibrationOptions(file=path))
    assert make_plan(CalibrationOptions(file=path, model="embedded")).record.settings["models"] == [
        "embedded"
    ]


def test_nor_does_a_question_file_send_them_there(write):
    question = str(write("q.yaml", "instructions: Which animal?\n"))
    with pytest.raises(TrueplumbError, match="--question is for texts"):
        make_plan(CalibrationOptions(file=SAMPLES / "text-beside-tokens.jsonl", question=question))


def test_what_only_describes_the_texts_stops_nothing(write):
    about = {"meta": {"year": 2020}, "response_time": 1.3, "lon": -3.2, "embedding": [0.1, -0.2]}
    plan = make_plan(CalibrationOptions(file=write("rows.jsonl", [row | about for row in TEXTS])))
    assert plan.record.settings["models"] == ["embedded"]


def test_a_file_of_labels_has_its_column_named_and_the_choice_obeyed(measure_file, write):
    ids = np.arange(300)
    rows = csv({"id": ids, "pred": NAMES[P.argmax(axis=1)], "confidence": SURE})
    write("y.csv", csv({"id": ids, "label": NAMES[Y * (ids > 50)], "reviewed": NAMES[Y]}))
    said = measure_file(rows, "--gold", "y.csv")["rows"]["text"]
    assert 'true label in "y.csv:label"' in said
    assert "--gold y.csv:reviewed" in said
    assert measure_file(rows, "--gold", "y.csv:reviewed")["brier"]["value"] == pytest.approx(BRIER)
    write("marks.csv", csv({"id": ids, "is_wrong": WRONG}))
    assert measure_file(rows, "--gold", "marks.csv")["brier"]["value"] == pytest.approx(BRIER)


@pytest.mark.filterwarnings("ignore:1 row set aside")
def test_tokens_that_all_spell_one_class_are_measured():
    maps = [{"Yes": np.log(0.6), " yes": np.log(0.2)}, {"No": None, "A": -1.0, "B": -2.0}]
    assert measure({"label": ["Yes", "No"], "top_logprobs": maps})["brier"].value == pytest.approx(
        0.04
    )
