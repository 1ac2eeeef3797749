import numpy as np
import pytest

from trueplumb import TrueplumbError
from trueplumb.calibration import measure

rng = np.random.default_rng(0)
P = rng.beta(3, 3, 2_000)
Y = (rng.random(2_000) < P).astype(int)
SAID, SURE = (P > 0.5).astype(int), np.maximum(P, 1 - P)


@pytest.mark.parametrize(
    "columns",
    [
        {"human_label": Y, "judge_verdict": SAID, "confidence": SURE},
        {"label": Y, "answer": SAID, "logprob": np.log(SURE)},
        {"Purchase": Y, "prediction_label": SAID, "prediction_score": SURE},
        {"true_label": Y, "label": [f"LABEL_{s}" for s in SAID], "score": SURE},
        {"label": [f"tensor({y})" for y in Y], "pred": SAID, "confidence": SURE},
        {"predict": SAID, "p0": 1 - P, "p1": P, "churn": Y},
    ],
    ids=",".join,
)
def test_the_answers_are_found_under_the_names_that_tools_give_them(columns):
    expected = measure(confidence=SURE, correct=SAID == Y)["ece"].value
    assert measure(columns)["ece"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("columns", "asks"),
    [
        ({"label": Y, "llm": SAID, "confidence": SURE}, "never below 0.5"),
        ({"label": Y, "max_prob": SURE}, "no predicted labels"),
        ({"Survived": Y, "class": np.arange(2_000) % 2, "prob": P}, "could be in"),
        ({"is_fraud": Y, "prob_legit": 1 - P}, "which class"),
        ({"correct": Y, "confidence": np.where(np.arange(2_000) % 5, 100 * SURE, SURE)}, "mix"),
        ({"correct": Y, "confidence": np.where(P > 0.4, "high", "low")}, 'such as "high"'),
    ],
)
def test_values_that_speak_for_another_reading_stop_the_run(columns, asks):
    with pytest.raises(TrueplumbError, match=asks):
        measure(columns)


def test_a_feature_beside_the_outcome_stops_nothing():
    report = measure({"label": Y, "is_new": np.arange(2_000) % 2, "prob_xgb": P})
    assert report["brier"].value == pytest.approx(np.mean((P - Y) ** 2))


def test_swapped_arguments_are_named():
    with pytest.raises(TrueplumbError, match="Swap the two"):
        measure(Y, P)


def test_several_columns_of_confidence_may_be_compared():
    table = {"correct": Y, "stated_confidence": P, "sample_confidence": P**2}
    with pytest.raises(TrueplumbError, match=r'compare them with signal=\["stated_confidence", "s'):
        measure(table)


def test_conversations_are_pointed_to_the_judge(run, data):
    chats = data / "conversations" / "tau-airline.json.gz"
    assert "use trueplumb judge run, or judge compare" in " ".join(
        run("compare", chats, chats).err.split()
    )
