"""A run that plumbline saved."""

import json

import pytest


def saved(**stated):
    records = [
        {"case_id": f"c{at}", "labels": ["x", "y", "z"], "gold_label": "xxxy"[at % 4]}
        | {"prompt_hash": f"{at:x}", "error": None if at else "down", "question_type": "choice"}
        | {"cost_usd": 0.001, "prediction": {"label": "x", "raw": {}} | stated if at else None}
        for at in range(41)
    ]
    return json.dumps({"adapter_name": "mock", "config": {}, "records": records}, indent=2)


@pytest.mark.parametrize("distribution", [{"x": 0.9, "y": 0.06, "z": 0.04}, None])
def test_the_probability_is_measured_and_a_failed_case_is_counted(measure_file, distribution):
    content = saved(prob_selected=0.9, distribution=distribution, confidence=0.2)
    found = measure_file(content, name="run.json")
    assert (found["accuracy"]["value"], found["ece"]["value"]) == (0.75, pytest.approx(0.15))
    assert found["rows"]["details"]["set_aside"] == 1
    assert "plumbline" in found["rows"]["details"]["read_as"]


def test_a_run_with_no_probabilities_has_its_accuracy(measure_file):
    content = saved(prob_selected=None, distribution=None, confidence=0.2)
    found = measure_file(content, name="run.json")
    assert (found["accuracy"]["value"], found.all("ece")) == (0.75, [])
