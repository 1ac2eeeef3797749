"""Answers that come with no probability get their accuracy, and no pass."""

import pytest
from scipy import stats

from trueplumb import TrueplumbError
from trueplumb.calibration import measure

ANSWERS = {"gold": [*"abb"] * 30, "predicted": [*"aab"] * 30}


def exact(right, n, alpha):
    return pytest.approx(tuple(stats.binomtest(right, n).proportion_ci(1 - 2 * alpha)))


def test_accuracy_has_its_interval_in_each_slice():
    report = measure(ANSWERS | {"task": [*"xyy"] * 30, "latency": [0.3, 0.1] * 45}, by="task")
    whole, x, y = (finding for finding in report if finding.id == "accuracy")
    assert whole.interval == exact(60, 90, 0.05)
    assert (x.interval, y.interval) == (exact(30, 30, 0.025), exact(30, 60, 0.025))
    assert not report
    assert 'add a column "confidence"' in " ".join(repr(report).split())


@pytest.mark.parametrize(
    "cells", [[85, 90], ["0.9 (high)", "0.4 (low)"], [[0.3], [2.5]], [7.5, -3.1]]
)
def test_a_column_that_could_be_a_probability_is_never_passed_over(cells):
    table = ANSWERS | {"sicherheit": cells * 45}
    with pytest.raises(TrueplumbError, match="For accuracy alone"):
        measure(table)
    assert measure(table, probability="none")["accuracy"].value == pytest.approx(2 / 3)


def test_a_frames_models_are_compared_as_a_files_are():
    right = [True] * 90 + [False] * 10 + [True] * 60 + [False] * 40
    frame = {"id": [*range(100)] * 2, "model": ["a"] * 100 + ["b"] * 100, "correct": right}
    for table in (frame, frame | {"confidence": [0.8] * 200}):
        report = measure(table)
        accuracy = {f.scope["model"]: f.value for f in report if f.id == "accuracy"}
        assert accuracy == {"a": 0.9, "b": 0.6}
        assert report["difference"].details["better"] == "a"


def test_an_empty_column_of_probabilities_stops_the_run():
    with pytest.raises(TrueplumbError, match='"confidence" is empty in every row'):
        measure(ANSWERS | {"confidence": [None] * 90})


@pytest.mark.parametrize("more", [{"max_error": 0.1}, {"coverage": 0.9}, {"tolerance": 0.05}])
def test_accuracy_cannot_pass_for_a_claim_that_needs_probabilities(more):
    assert measure(ANSWERS, min_accuracy=0.5)
    assert not measure(ANSWERS, min_accuracy=0.5, **more)
