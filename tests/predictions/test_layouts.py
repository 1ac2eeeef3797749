"""Every layout of the same few rows gives the figures that plain arithmetic does."""

import io
import json
import math
import pkgutil

import numpy as np
import polars as pl
import pytest

from trueplumb.calibration import measure
from trueplumb.predictions import layouts

CLASSES = ["cat", "dog", "fox"]
ROWS = [
    ("cat", [0.72, 0.18, 0.1]),
    ("dog", [0.61, 0.29, 0.1]),
    ("fox", [0.05, 0.04, 0.91]),
    ("dog", [0.02, 0.95, 0.03]),
    ("cat", [0.11, 0.33, 0.56]),
]
BRIER = (0.28**2 + 0.61**2 + 0.09**2 + 0.05**2 + 0.56**2) / 5
NLL = -sum(map(math.log, (0.72, 0.29, 0.91, 0.95, 0.11))) / 5

YES = [(0.83, 1), (0.41, 0), (0.12, 0), (0.67, 0), (0.35, 1), (0.94, 1)]
YES_BRIER = sum((p - y) ** 2 for p, y in YES) / 6


def top(p):
    return CLASSES[int(np.argmax(p))]


def table(header, line, rows=ROWS):
    return "\n".join([header, *(",".join(map(str, line(*row))) for row in rows)]) + "\n"


def logits(p):
    return [math.log(x) + 2 for x in p]


WHOLE = {
    "bare": table("label,cat,dog,fox", lambda g, p: [g, *p]),
    "prefixed": table("p_cat,p_dog,p_fox,truth", lambda g, p: [*p, g]),
    "suffixed": table("Actual,Cat prob,Dog prob,Fox prob", lambda g, p: [g, *p]),
    "bracketed": table("y,P(cat),P(dog),P(fox)", lambda g, p: [g, *p]),
    "tidymodels": table(
        "species,.pred_cat,.pred_dog,.pred_fox,.pred_class", lambda g, p: [g, *p, top(p)]
    ),
    "numbered": table("label,0,1,2", lambda g, p: [CLASSES.index(g), *p]),
    "p0": table("y,p0,p1,p2", lambda g, p: [CLASSES.index(g), *p]),
    "labels as positions": table("y,p_cat,p_dog,p_fox", lambda g, p: [CLASSES.index(g), *p]),
    "logits by name": table("label,logit_cat,logit_dog,logit_fox", lambda g, p: [g, *logits(p)]),
    "logits by value": table("label,cat,dog,fox", lambda g, p: [g, *logits(p)]),
    "percentages": table("label,cat,dog,fox", lambda g, p: [g, *(round(100 * x) for x in p)]),
    "other numbers": table(
        "label,cat,dog,fox,latency,confidence", lambda g, p: [g, *p, 0.3, max(p)]
    ),
    "no header": table("", lambda g, p: [*p, CLASSES.index(g)]),
    "map in a cell": table(
        "gold,probs", lambda g, p: [g, f'"{dict(zip(CLASSES, p, strict=True))}"']
    ),
    "numpy in a cell": table("gold,probs", lambda g, p: [CLASSES.index(g), np.array(p)]),
    "map": [{"gold": g, "probs": dict(zip(CLASSES, p, strict=True))} for g, p in ROWS],
    "map in any order": [
        {"gold": g, "scores": dict(sorted(zip(CLASSES, p, strict=True), key=lambda x: x[1]))}
        for g, p in ROWS
    ],
    "list with options": [{"gold": g, "labels": CLASSES, "probabilities": p} for g, p in ROWS],
    "list": [{"label": CLASSES.index(g), "logits": logits(p)} for g, p in ROWS],
    "list counted from 1": [{"label": CLASSES.index(g) + 1, "probs": p} for g, p in ROWS],
    "one-hot": [{"target": [int(c == g) for c in CLASSES], "output": p} for g, p in ROWS],
    "pipeline": [
        {"gold": g, "result": [{"label": c, "score": x} for c, x in zip(CLASSES, p, strict=True)]}
        for g, p in ROWS
    ],
    "nested": [
        {
            "gold": g,
            "answer": {"choice": top(p), "probabilities": dict(zip(CLASSES, p, strict=True))},
        }
        for g, p in ROWS
    ],
}


@pytest.mark.parametrize("layout", WHOLE)
def test_whole_distributions(measure_file, layout):
    result = measure_file(WHOLE[layout])
    assert result["rows"]["value"] == result["rows"]["n"] == 5
    assert result["accuracy"]["value"] == 0.6
    assert result["brier"]["value"] == pytest.approx(BRIER)
    assert result["nll"]["value"] == pytest.approx(NLL)
    assert result["brier"]["scope"] == {"type": "choice"}


TOP = {
    "plain": table("true_label,pred_label,confidence", lambda g, p: [g, top(p), max(p)]),
    "other words": table("Score,Prediction,Ground Truth", lambda g, p: [max(p), top(p), g]),
    "label is the answer": table("gold,label,score", lambda g, p: [g, top(p), max(p)]),
    "right or wrong": table("confidence,correct", lambda g, p: [max(p), g == top(p)]),
    "with a slice": table(
        "category,confidence,is_correct", lambda g, p: [g, max(p), int(g == top(p))]
    ),
    "percent sign": table("y_true,y_pred,conf", lambda g, p: [g, top(p), f"{max(p):.0%}"]),
    "percent header": table(
        "actual,predicted,Confidence (%)", lambda g, p: [g, top(p), round(100 * max(p))]
    ),
    "logprob": table("expected,predicted,logprob", lambda g, p: [g, top(p), math.log(max(p))]),
    "with text": table(
        "text,label,prediction,probability", lambda g, p: ["a b c", g, top(p), max(p)]
    ),
    "nested": [{"gold": g, "prediction": {"label": top(p), "score": max(p)}} for g, p in ROWS],
}


@pytest.mark.parametrize("layout", TOP)
def test_the_probability_of_the_answer_given(measure_file, layout):
    result = measure_file(TOP[layout])
    assert result["accuracy"]["value"] == 0.6
    assert result["brier"]["value"] == pytest.approx(BRIER)
    assert result["brier"]["scope"] == {"type": "choice"}
    assert result["brier_multiclass"]["value"] is None


YES_NO = {
    "p and y": table("p,y", lambda p, y: [p, y], YES),
    "words": table("probability,outcome", lambda p, y: [p, ["No", "YES"][y]], YES),
    "minus one": table("y_score,y_true", lambda p, y: [p, 2 * y - 1], YES),
    "class in the name": table("gold,p_fraud", lambda p, y: [["ok", "fraud"][y], p], YES),
    "linked names": table(
        "id,is_churn,vip,churn_probability", lambda p, y: [p * 100 // 1, y, 1, p], YES
    ),
    "unknown names": table("rained,model_a", lambda p, y: [bool(y), p], YES),
    "prediction is a number": table("target,prediction", lambda p, y: [y, p], YES),
    "with its answers": table("y_true,y_pred,y_prob", lambda p, y: [y, int(p > 0.5), p], YES),
    "with its own cut": table("y_true,y_pred,y_prob", lambda p, y: [y, int(p > 0.2), p], YES),
    "beside features": table("x0,x1,prob,label", lambda p, y: [p * 3 - 1, p / 7, p, y], YES),
    "no header": table("", lambda p, y: [p, y], YES),
    "savetxt": "# p y\n" + "".join(f"{p:.18e} {y:.18e}\n" for p, y in YES),
    "declared": [
        {"type": "noul", "labels": ["yes", "no"], "probs": [p, 1 - p], "gold": bool(y)}
        for p, y in YES
    ],
}


@pytest.mark.parametrize("layout", YES_NO)
def test_the_probability_of_yes(measure_file, layout):
    result = measure_file(YES_NO[layout])
    assert result["brier"]["value"] == pytest.approx(YES_BRIER)
    assert result["brier"]["scope"] == {"type": "noul"}
    assert result["rows"]["n"] == 6


def test_two_columns_are_a_choice_until_one_is_named_yes(measure_file):
    content = table("label,p_ok,p_fraud", lambda p, y: [["ok", "fraud"][y], 1 - p, p], YES)
    assert measure_file(content)["ece"]["scope"] == {"type": "choice"}
    result = measure_file(content, "--positive", "fraud")
    assert result["ece"]["scope"] == {"type": "noul"}
    assert result["departure"]["details"]["mean_probability"] == pytest.approx(
        np.mean([p for p, _ in YES])
    )


def test_a_class_that_is_never_true_keeps_its_column(measure_file):
    result = measure_file(
        table("label,cat,dog,fox", lambda g, p: [g, *p], [ROWS[0], ROWS[1], ROWS[4]])
    )
    assert result["accuracy"]["floor"]["mean"] == pytest.approx(1 / 3)


def test_the_models_own_answer_counts_over_the_most_probable(measure_file):
    result = measure_file("gold,pred,a,b\nb,b,0.5,0.5\nb,b,0.6,0.4\na,a,0.9,0.1\n")
    assert result["accuracy"]["value"] == 1
    assert result["brier"]["value"] == pytest.approx((0.25 + 0.36 + 0.01) / 3)
    assert (
        result["rounding"]["details"]["ties"]
        == result["rounding"]["details"]["not_most_probable"]
        == 1
    )


AMBIGUOUS = {
    "two probabilities": (
        table("y,p_old,p_new", lambda p, y: [y, p, p / 2], YES),
        "--probability p_old or --probability p_new",
        ["--probability", "p_old"],
    ),
    "two labels": (
        table("gold,actual,p", lambda p, y: [y, 1, p], YES),
        "--gold gold or --gold actual",
        ["--gold", "gold"],
    ),
    "which class": (
        table("gold,p", lambda p, y: [["ok", "fraud"][y], p], YES),
        "--positive",
        ["--positive", "fraud"],
    ),
    "a negated name": (
        table("spam,p_not_spam", lambda p, y: [1 - y, p], YES),
        "--positive",
        ["--positive", "0"],
    ),
    "scores": (
        table("y,score", lambda p, y: [y, math.log(p / (1 - p))], YES),
        "--scale logit",
        ["--scale", "logit"],
    ),
    "texts or predictions": (
        table("text,label,mine", lambda p, y: ["a b", y, p], YES),
        "--probability mine or --model embedded",
        ["--probability", "mine"],
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_two_readings_stop_the_run_and_the_flag_decides(measure_file, case):
    content, advice, flags = AMBIGUOUS[case]
    refused = measure_file(content)
    assert (refused.code, refused.out) == (1, "")
    assert "rows.csv" in refused.err
    assert advice in refused.err
    assert measure_file(content, *flags)["brier"]["value"] == pytest.approx(YES_BRIER)


def test_a_number_that_fits_both_yes_and_the_answer_is_asked_about(measure_file):
    content = "y,pred,p\n1,1,0.9\n0,0,0.6\n0,1,0.8\n1,0,0.55\n"
    refused = measure_file(content)
    assert "--positive 1" in refused.err
    assert "--predicted pred" in refused.err
    assert measure_file(content, "--positive", "1")["brier"]["value"] == pytest.approx(
        (0.01 + 0.36 + 0.64 + 0.2025) / 4
    )
    assert measure_file(content, "--predicted", "pred")["brier"]["value"] == pytest.approx(
        (0.01 + 0.16 + 0.64 + 0.3025) / 4
    )


def test_unnamed_probabilities_are_never_matched_to_names_by_guess(measure_file):
    records = [{"gold": g, "probs": p} for g, p in ROWS]
    assert "--classes" in measure_file(records).err
    assert measure_file(records, "--classes", "cat,dog,fox")["nll"]["value"] == pytest.approx(NLL)


def test_scores_that_do_not_add_up_are_not_taken_for_logits(measure_file):
    refused = measure_file("label,p_a,p_b\na,0.9,0.8\nb,0.7,0.7\nb,0.1,0.2\n")
    assert "do not add up to 1" in refused.err


def test_labels_in_different_terms_are_refused(measure_file):
    refused = measure_file(table("gold,pred,conf", lambda g, p: [g, int(np.argmax(p)), max(p)]))
    assert "none in common" in refused.err


def test_types_and_kinds_are_never_pooled(measure_file):
    def row(type_, kind, p):
        return {
            "type": type_,
            "probability_kind": kind,
            "gold": "yes",
            "pred": "yes",
            "probs": p and {"yes": p, "no": 1 - p},
        }

    result = measure_file(
        [
            row("choice", "calibrated_claim", 0.9),
            row("choice", "restricted_softmax", 0.6),
            row("noul", "calibrated_claim", 0.8),
            row("choice", "none", None),
        ]
    )
    briers = {tuple(f["scope"].values()): f["value"] for f in result.findings if f["id"] == "brier"}
    assert briers == pytest.approx(
        {
            ("choice", "calibrated_claim"): 0.01,
            ("choice", "restricted_softmax"): 0.16,
            ("noul", "calibrated_claim"): 0.04,
        }
    )
    assert {f["id"] for f in result.findings if f["scope"].get("kind") == "none"} == {
        "calibration",
        "accuracy",
    }


def test_a_vendors_confidence_gets_auroc_and_no_ece(measure_file):
    signal = iter([0.9, 0.1, 0.8, 0.7, 0.2])
    result = measure_file(
        [{"gold": g, "labels": CLASSES, "probs": p, "confidence": next(signal)} for g, p in ROWS]
    )
    assert result["brier"]["value"] == pytest.approx(BRIER)
    assert result["auroc_confidence"]["value"] == 1


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


MATRIX = np.array([p for _, p in ROWS])
GOLD = [g for g, _ in ROWS]
INDEX = np.array([CLASSES.index(g) for g in GOLD])
FRAME = pl.DataFrame({"label": GOLD} | dict(zip(CLASSES, MATRIX.T, strict=True)))
CONTAINERS = {
    "a.npz": saved(lambda f: np.savez(f, probs=MATRIX.astype("float16"), labels=INDEX)),
    "named.npz": saved(lambda f: np.savez_compressed(f, y_prob=MATRIX, y=GOLD, classes=CLASSES)),
    "one-hot.npz": saved(lambda f: np.savez(f, logits=np.log(MATRIX), y_true=np.eye(3)[INDEX])),
    "positional.npz": saved(lambda f: np.savez(f, MATRIX, INDEX)),
    "wide.parquet": saved(FRAME.write_parquet),
    "list.parquet": saved(pl.DataFrame({"label": INDEX, "probs": MATRIX.tolist()}).write_parquet),
    "struct.parquet": saved(FRAME.select("label", probs=pl.struct(CLASSES)).write_parquet),
    "a.xlsx": saved(FRAME.write_excel),
    "records.json": json.dumps(FRAME.to_dicts(), indent=2),
    "wrapped.json": json.dumps({"model": "m", "results": FRAME.to_dicts()}),
    "columns.json": json.dumps(FRAME.to_dict(as_series=False)),
    "arrays.json": json.dumps({"classes": CLASSES, "probs": MATRIX.tolist(), "labels": GOLD}),
    "pandas.json": json.dumps(
        {k: dict(enumerate(v)) for k, v in FRAME.to_dict(as_series=False).items()}
    ),
    "split.json": json.dumps({"columns": FRAME.columns, "data": FRAME.rows()}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container(measure_file, name):
    result = measure_file(CONTAINERS[name], name=name)
    assert result["rows"]["n"] == 5
    assert result["nll"]["value"] == pytest.approx(NLL)


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("y.npy", saved(lambda f: np.save(f, INDEX)), []),
        ("y.txt", "\n".join(map(str, INDEX)), []),
        ("y.csv", "\n".join(["animal", *GOLD]), ["--classes", "cat,dog,fox"]),
        ("y.json", json.dumps(GOLD), ["--classes", "cat,dog,fox"]),
    ],
)
def test_labels_in_a_second_file(measure_file, write, name, content, flags):
    scores = saved(lambda f: np.save(f, MATRIX))
    assert "--gold FILE" in measure_file(scores, name="p.npy").err
    result = measure_file(scores, "--gold", write(name, content), *flags, name="p.npy")
    assert result["nll"]["value"] == pytest.approx(NLL)


def test_a_second_file_is_matched_by_id_and_never_misaligned(measure_file, write):
    result = measure_file(
        "id,p\na,0.9\nb,0.2\nc,0.5\n", "--gold", write("y.csv", "id,label\nb,0\na,1\n")
    )
    assert result["brier"]["value"] == pytest.approx(0.025)
    assert result["rows"]["details"]["set_aside_rows"][0]["line"] == 4
    refused = measure_file("p\n0.9\n0.2\n0.5\n", "--gold", write("y.txt", "1\n0\n"))
    assert "3 rows, but y.txt has 2 labels" in refused.err


def test_every_file_among_the_layouts_is_tried():
    def names(package):
        return {module.name for module in pkgutil.iter_modules(package.__path__)}

    assert names(layouts) == {*layouts.LAYOUTS, *layouts.RECASTS}


def test_the_confidence_of_a_declared_yes_or_no_becomes_the_probability_of_yes(measure_file):
    def line(p, y):
        return ["noul", ["no", "yes"][y], ["no", "yes"][p > 0.5], max(p, 1 - p)]

    result = measure_file(table("type,gold,predicted,confidence", line, YES))
    assert result["brier"]["scope"] == {"type": "noul"}
    assert result["brier"]["value"] == pytest.approx(YES_BRIER)
    mean = result["departure"]["details"]["mean_probability"]
    assert mean == pytest.approx(np.mean([p for p, _ in YES]))


def test_one_list_among_plain_values_stops_nothing(measure_file):
    notes = [[], *(f"n{at}" for at in range(19))]
    rows = [{"p": 0.75, "y": at % 2, "note": note} for at, note in enumerate(notes)]
    assert measure_file(rows)["brier"]["value"] == pytest.approx((0.25**2 + 0.75**2) / 2)


def test_typed_lists_of_several_lengths_are_read_as_plain_ones_are():
    frame = pl.DataFrame({"gold": [0, 2, 1], "probs": [[0.9, 0.1], [0.2, 0.3, 0.5], [0.6, 0.4]]})
    assert measure(frame)["nll"].value == pytest.approx(-np.log([0.9, 0.5, 0.4]).mean())
