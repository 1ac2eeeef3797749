"""Models that are asked for a decision: the one to escalate to, and one class of a choice."""

import numpy as np
import pandas as pd
import pytest

from trueplumb import TrueplumbError, calibration

COSTS = {"escalation_cost": 1, "error_cost": 10}
FLAGS = "--escalation-cost", 1, "--error-cost", 10


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    label, confidence = rng.choice(["billing", "returns"], 200), rng.uniform(0.5, 1, 200)
    wrong = np.where(label == "billing", "returns", "billing")
    return pd.DataFrame(
        {
            "text": [f"ticket {at} is about {own}" for at, own in enumerate(label)],
            "label": label,
            "predicted": np.where(rng.random(200) < confidence, label, wrong),
            "confidence": confidence,
        }
    )


def careful(text):
    """It errs on each tenth ticket."""
    said = text.split()[-1] if int(text.split()[1]) % 10 else "billing"
    return {name: 0.9 if name == said else 0.1 for name in ("billing", "returns")}


def answers_of(frame):
    return [max(careful(text), key=careful(text).get) for text in frame.text]


def test_a_function_gives_what_a_column_of_its_answers_does(frame):
    asked = calibration.measure(frame, escalate_to=careful, **COSTS)
    given = calibration.measure(frame, escalate_to=answers_of(frame), **COSTS)
    assert asked["cascade"].details == given["cascade"].details
    assert asked["cascade"].details["second_model_accuracy"] == np.mean(
        answers_of(frame) == frame.label
    )
    assert asked["calibration"].scope == {"type": "choice"}


def test_the_first_model_may_be_asked_too(frame):
    report = calibration.measure(
        frame[["text", "label"]], model="random", escalate_to=careful, **COSTS
    )
    assert report["cascade"].details["second_model_accuracy"] == np.mean(
        answers_of(frame) == frame.label
    )
    assert "difference" not in report


def test_a_service_is_estimated_asked_once_a_row_and_verified(frame, run, tmp_path, server):
    frame.to_csv(tmp_path / "first.csv", index=False)
    second = f"openai:gpt-4.1-mini,base_url={server.url}/v1,key_env="
    asked = "calibration", "first.csv", "--escalate-to", second, *FLAGS, "--json"
    assert run(*asked, "--dry-run")["estimate"]["n"] == 200
    assert not server.seen
    whole = run(*asked, "--yes")
    assert whole["rows"]["details"]["escalated_to"] == "openai:gpt-4.1-mini"
    assert len(server.seen) == 200
    assert whole["answered"]["value"] == 1
    assert run("verify", max(tmp_path.glob("results/2*"))).code == 0


def test_rows_without_texts_cannot_be_put_to_a_model(frame):
    with pytest.raises(TrueplumbError, match="need their texts"):
        calibration.measure(frame.drop(columns="text"), escalate_to="embedded", **COSTS)


def test_an_asked_choice_is_measured_on_one_class(frame):
    texts, stated = frame[["text", "label"]], [careful(text)["returns"] for text in frame.text]
    asked = calibration.measure(texts, model=careful, positive="Returns", min_recall=0.6)
    given = calibration.measure(stated, frame.label == "returns", min_recall=0.6)
    assert [asked[id_].value for id_ in ("ece", "recall")] == pytest.approx(
        [given[id_].value for id_ in ("ece", "recall")]
    )
    policy = calibration.policy_of(asked)
    assert calibration.measure(texts, model=careful, policy=policy)["recall"].details["of_policy"]


def test_a_promise_about_no_class_is_refused_before_any_row_is_asked(frame):
    def dear(_):
        pytest.fail("a row was asked")

    with pytest.raises(TrueplumbError, match="is about one class"):
        calibration.measure(frame[["text", "label"]], model=dear, min_recall=0.6)
