import numpy as np
import pytest

from benchmarks.calibration.cascade import regrets
from benchmarks.calibration.scenarios import Scenario, high, softmax_rows
from trueplumb import TrueplumbError
from trueplumb.calibration import measure

COSTS = {"escalation_cost": 1, "error_cost": 10}


def test_escalating_everything_is_tried():
    found = measure(confidence=[0.9, 0.8, 0.7], correct=[0, 1, 0], **COSTS)["cascade"]
    assert found.details["hindsight"] == {"cut": None, "cost": 1, "total_cost": 3}
    assert found.value is None


def test_the_threshold_and_saving_of_an_honest_model_are_near_the_theorys():
    p, y = Scenario(high).sample(np.random.default_rng(0), 40_000)
    found = measure(confidence=p, correct=y, **COSTS)["cascade"]
    least = np.minimum(10 * (1 - p), 1).mean()
    assert found.n == 40_000
    assert found.details["cut"] == pytest.approx(0.9, abs=0.02)
    assert found.details["escalated"] == pytest.approx(np.mean(p < found.details["cut"]), abs=0.01)
    assert found.value == pytest.approx(1 - least, abs=0.03)
    assert found.details["always_act"]["saving"] == pytest.approx(
        10 * (1 - p.mean()) - least, abs=0.07
    )


def test_a_confidence_that_knows_nothing_shows_no_saving():
    rng = np.random.default_rng(0)
    found = [
        measure(confidence=rng.random(200), correct=rng.random(200) < 0.9, **COSTS)["cascade"]
        for _ in range(40)
    ]
    assert sum(f.interval[0] > 0 for f in found) <= 2
    assert (
        np.mean([f.value for f in found])
        < 0
        < np.mean([1 - f.details["hindsight"]["cost"] for f in found])
    )


def test_a_second_model_that_errs_on_the_same_rows_is_not_worth_asking():
    p, labels = softmax_rows(np.random.default_rng(0), 2_000)
    assumed, same, truth = (
        measure(p, labels, escalate_to=second, **COSTS)["cascade"]
        for second in (None, p.argmax(axis=1), labels)
    )
    assert same.details["cut"] == 0
    assert same.details["second_model_accuracy"] == np.mean(p.argmax(axis=1) == labels)
    assert truth.value == assumed.value > 0
    assert "assumed" in assumed.text


def test_a_cost_matrix_prices_each_strategy():
    matrix = {"ok": {"ok": 0, "fraud": 2}, "fraud": {"ok": 50, "fraud": 1}}
    p, gold = [0.01, 0.02, 0.2, 0.3, 0.9], ["ok", "ok", "fraud", "ok", "fraud"]
    found = measure(p, gold, positive="fraud", cost_matrix=matrix, escalation_cost=0.7)["costs"]
    cost = {name: way["cost"] * 5 / 10_000 for name, way in found.details["strategies"].items()}
    # The rule expects to pay 0.5, 1, 1.8, 1.7 and 1.1; escalating, 0.7 + 0.4 on average.
    assert cost["argmax"] == pytest.approx(50 + 1)
    assert cost["least_expected_cost"] == pytest.approx(1 + 2 + 1)
    assert cost["escalation"] == pytest.approx((0.7 + 1) + 0.7 + 1)
    assert cost["always_escalate"] == pytest.approx(5 * 0.7 + 2)
    assert cost["best_single_decision"] == pytest.approx(3 * 2 + 2)


def test_a_recalibration_lowers_the_cost_of_a_leaning_model():
    p, y = Scenario(lambda rng, n: rng.random(n), lambda p, _: p**4).sample(
        np.random.default_rng(0), 4_000
    )
    found = measure(
        p, y.astype(int), cost_matrix={0: {0: 0, 1: 1}, 1: {0: 1, 1: 0}}, recalibrate=True
    )
    ways = found["costs"].details["strategies"]
    assert ways["least_expected_cost_mended"]["cost"] == pytest.approx(
        1e4 * np.mean((p**4 > 0.5) != y), rel=0.05
    )


@pytest.mark.parametrize(
    ("costs", "says"),
    [
        ({"error_cost": 1}, "neither has a default"),
        ({"escalation_cost": 1}, "neither has a default"),
        ({"escalation_cost": -1, "error_cost": 1}, "at least 0"),
        ({"escalation_cost": 1, "error_cost": float("inf")}, "at least 0"),
        ({"cost_matrix": {0: {0: 0, 1: 1}}}, "no row for 1"),
        ({"escalate_to": ["cat", "dog"], **COSTS}, "None of the second model's answers"),
    ],
)
def test_costs_that_do_not_fit_are_refused(costs, says):
    with pytest.raises(TrueplumbError, match=says):
        measure([0.2, 0.9], [0, 1], **costs)


def test_the_threshold_is_steadier_than_the_cheapest_in_hindsight():
    p, y = Scenario(high).sample(np.random.default_rng(0), 20_000)
    (ours, hindsight, half), _ = regrets(p, y, 10, trials=15)
    assert ours < hindsight < half


def test_the_cheapest_threshold_never_costs_more_than_the_guaranteed_one():
    for seed in range(5):
        p, y = Scenario(high).sample(np.random.default_rng(seed), 1_000)
        found = measure(confidence=p, correct=y, max_error=0.06, **COSTS)["cascade"].details
        here = np.where(p >= found["cut"], 10 * ~y, 1).mean()
        assert "guaranteed_cut" not in found or here <= found["guaranteed_cut"]["cost"] + 1e-9


def test_a_sharp_edge_that_no_smooth_curve_fits_is_found():
    p = np.linspace(0.5, 1, 5_000)
    found = measure(confidence=p, correct=(p > 0.9) | ((p > 0.6) & (p < 0.7)), **COSTS)["cascade"]
    assert found.details["cut"] == pytest.approx(0.9, abs=0.005)


def test_weights_price_rows_as_their_copies_would():
    p, labels = softmax_rows(np.random.default_rng(0), 1_000)
    times = 1 + labels % 3
    costs = {"cost_matrix": {a: {b: 5 * (a != b) for b in range(5)} for a in range(5)}}
    costs["escalation_cost"] = 1
    weighted = measure(p, labels, sample_weight=times, weights_are="sampling", **costs)
    copied = measure(p.repeat(times, axis=0), labels.repeat(times), **costs)
    assert weighted["costs"].value == pytest.approx(copied["costs"].value)
    for found in ("cost", "cut"):
        assert weighted["cascade"].details["hindsight"][found] == pytest.approx(
            copied["cascade"].details["hindsight"][found]
        )
