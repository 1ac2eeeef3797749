import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from trueplumb import TrueplumbError, calibration
from trueplumb.calibration.analysis.signals import of_readings
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import Predictions
from trueplumb.questions import QUESTION_TYPES
from trueplumb.stats.bootstrap import random_folds


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    logit = rng.normal(1.5, 2, 3_000)
    chance = special.expit(logit)
    return pd.DataFrame(
        {
            "correct": rng.random(3_000) < chance,
            "stated": special.expit(logit + rng.normal(2, 4, 3_000)).round(1),
            "agreement": rng.binomial(5, chance) / 5,
            "entropy": np.logaddexp(0, -logit),
        }
    )


def test_the_best_signal_is_chosen_on_one_half_and_judged_on_the_other(frame, run, tmp_path):
    frame.to_csv(tmp_path / "signals.csv", index=False)
    asked = (
        "calibration",
        "signals.csv",
        "--signal",
        "stated,agreement,entropy",
        "--max-error",
        0.05,
    )
    found = run(*asked, "--json")["signals"]
    details, held_out = (
        found["details"],
        frame[random_folds(3_000, None, 2, MeasureSettings().rng("signals")) == 1],
    )
    assert (details["ranks_best"], details["automates_most"], details["rival"]) == (
        "entropy",
        "entropy",
        "agreement",
    )
    assert found["value"] == pytest.approx(roc_auc_score(held_out.correct, -held_out.entropy))
    best = details["signals"][0]
    acted = held_out[held_out.entropy <= best["threshold"]]
    assert (best["sense"], best["automated"]) == ("lower", len(acted) / 1_500)
    assert acted.correct.mean() > 0.95
    assert '"entropy" ranks best' in run(*asked).words


def test_the_measured_probability_is_one_of_the_signals(frame):
    report = calibration.measure(frame, confidence="agreement", signal=["entropy"])
    assert report["signals"].details["names"] == ["agreement", "entropy"]
    assert (
        report["ece"].value
        == calibration.measure(confidence=frame.agreement, correct=frame.correct)["ece"].value
    )


def test_a_probability_of_yes_is_folded():
    rng = np.random.default_rng(1)
    chance = rng.random(1_000)
    signal = {"blurred": special.expit(special.logit(chance) + rng.normal(0, 3, 1_000))}
    found = calibration.measure(chance, rng.random(1_000) < chance, signal=signal)["signals"]
    assert found.details["signals"][0]["sense"] == "yes"
    assert found.details["ranks_best"] == "probabilities"


def test_a_row_that_lacks_a_signal_is_the_least_sure(frame):
    frame.loc[frame.entropy < 0.1, "entropy"] = np.nan
    found = calibration.measure(frame, signal=["agreement", "entropy"], max_error=0.1)["signals"]
    assert found.details["ranks_best"] == "agreement"


def test_too_few_mistakes_compare_nothing(frame):
    found = calibration.measure(frame[frame.correct][:50], signal=["stated", "agreement"])[
        "signals"
    ]
    assert found.value is None
    assert "3 wrong ones" in found.text


def test_words_are_no_signal(frame):
    with pytest.raises(TrueplumbError, match="does not hold a number"):
        calibration.measure(frame.assign(mood="sure"), signal=["stated", "mood"])


def test_a_readings_threshold_counts_the_rows_that_another_reading_failed():
    line, rng = np.arange(2_000), np.random.default_rng(0)
    is_hard, sure = line % 4 == 0, rng.uniform(0.5, 1, 2_000)
    correct = ~is_hard & (sure > 0.6)
    zeros = np.zeros(2_000, np.int64)
    rows = Predictions(
        option_sets=(("a", "b", "c"),),
        line=line,
        type=zeros + QUESTION_TYPES.index("choice"),
        kind=zeros,
        option_set=zeros,
        gold=(~correct).astype(np.int64),
        predicted=zeros,
        correct=correct,
        probability=sure,
    )
    readings = {"stated": rows, "field": rows.take(~is_hard)}
    (found,) = of_readings(readings, MeasureSettings(), 0.05)
    automated = {own["name"]: own["automated"] for own in found.details["signals"]}
    assert (bool(automated["stated"]), automated["field"] > 0.5) == (False, True)
