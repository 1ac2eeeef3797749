import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from trueplumb import calibration
from trueplumb.stats.placements import placements


@pytest.fixture
def risks():
    rng = np.random.default_rng(0)
    yes = rng.random(2_000) < 0.3
    return special.expit(rng.normal(size=2_000) + 2 * yes - 1.85).round(2), yes


@pytest.mark.parametrize(
    ("limit", "verdict"), [(0.85, "HOLDS"), (0.89, "INCONCLUSIVE"), (0.93, "FAILS")]
)
def test_accuracy_is_ruled_on_by_its_exact_bounds(limit, verdict):
    correct = np.arange(500) >= 50
    gate = calibration.measure(confidence=np.full(500, 0.9), correct=correct, min_accuracy=limit)[
        "min_accuracy"
    ]
    assert gate.interval == pytest.approx(stats.binomtest(450, 500).proportion_ci(0.9))
    assert (gate.verdict, gate.gates, bool(gate.rows_needed)) == (verdict, True, limit == 0.89)


def test_a_bad_slice_fails_a_good_average():
    by = np.where(np.arange(2_000) < 100, "de", "en")
    correct = (by == "en") | (np.arange(2_000) % 2 == 0)
    gate = calibration.measure(
        confidence=np.full(2_000, 0.9), correct=correct, min_accuracy=0.9, by=by
    )["min_accuracy"]
    assert gate.interval[0] > 0.9
    assert (gate.verdict, gate.details["weakest"]["slice"]) == ("FAILS", "de")


def test_answers_with_no_probability_can_pass_on_accuracy_alone(run, write):
    rows = "".join(f"a,{'a' if at % 20 else 'b'},none\nb,b,none\n" for at in range(200))
    path = write("answers.csv", "label,predicted,probability_kind\n" + rows)
    assert run("calibration", path, "--gate").code != 0
    assert run("calibration", path, "--gate", "--min-accuracy", 0.9).code == 0
    assert run("calibration", path, "--gate", "--min-accuracy", 0.9, "--min-auroc", 0.6).code != 0


def test_the_auroc_and_its_bounds_are_near_delongs(risks):
    stated, yes = risks
    wins = np.sign(stated[yes, None] - stated[~yes]) / 2 + 0.5
    error = np.sqrt(wins.mean(1).var(ddof=1) / yes.sum() + wins.mean(0).var(ddof=1) / (~yes).sum())
    for given in (stated, np.c_[1 - stated, stated]):
        gate = calibration.measure(given, yes.astype(int), min_auroc=0.88)["min_auroc"]
        assert gate.value == pytest.approx(roc_auc_score(yes, stated))
        assert gate.interval == pytest.approx(
            gate.value + np.array([-1.645, 1.645]) * error, abs=0.004
        )
        assert gate.verdict == "HOLDS"


def test_placements_average_to_the_weighted_auroc(risks):
    weight = np.random.default_rng(1).lognormal(size=2_000)
    value, terms, _ = placements(*risks, weight)
    assert value == pytest.approx(roc_auc_score(risks[1], risks[0], sample_weight=weight))
    assert np.average(terms, weights=weight) == pytest.approx(value)


def test_a_few_events_sorted_perfectly_prove_no_perfect_auroc():
    yes = np.arange(1_000) < 8
    gate = calibration.measure(np.where(yes, 0.9, 0.01), yes, min_auroc=0.9)["min_auroc"]
    assert (gate.value, gate.verdict) == (1, "INCONCLUSIVE")


def test_unscored_rows_count_against_both(risks):
    stated, yes = risks
    stated[::10] = np.nan
    with pytest.warns(UserWarning, match="set aside"):
        report = calibration.measure(stated, yes, min_accuracy=0.8, min_auroc=0.88)
    assert {report[id_].verdict for id_ in ("min_accuracy", "min_auroc")} == {"INCONCLUSIVE"}


def test_a_base_rate_leaves_the_aurocs_bounds_alone(risks):
    plain, corrected = (
        calibration.measure(*risks, min_auroc=0.88, base_rate=rate)["min_auroc"]
        for rate in (None, 0.01)
    )
    assert corrected.interval == pytest.approx(plain.interval)
