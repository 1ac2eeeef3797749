"""A check of a policy claims no more than its rows, and the policy itself, can support."""

import json

import numpy as np
import polars as pl
import pytest

from benchmarks.calibration.scenarios import softmax_rows
from trueplumb.calibration import measure, policy_of
from trueplumb.policy import Policy

N = 3_000
CHECKS = {"by": np.arange(N) % 2, "per_class": True, "escalation_cost": 1, "error_cost": 5}


def overconfident(seed):
    """Rows that say p and are right p - 0.15 of the time."""
    rng = np.random.default_rng(seed)
    p, gold = rng.uniform(0.6, 1, N), rng.integers(3, size=N)
    predicted = np.where(rng.random(N) < p - 0.15, gold, (gold + 1) % 3)
    return {"confidence": p, "labels": gold, "predicted": predicted, "tolerance": 0.1}


@pytest.fixture(scope="module")
def shipped():
    return policy_of(measure(**overconfident(0), max_error=0.3, recalibrate=True))


def test_nothing_holds_on_the_rows_that_made_the_policy(shipped):
    fresh, own = (
        measure(**overconfident(seed), policy=shipped, max_error=0.4, **CHECKS) for seed in (1, 0)
    )
    ruled = [f for f in fresh if f.verdict and f.id != "departure"]
    assert {f.scope.get("by") for f in ruled} == {None, "by", "predicted class"}
    assert {f.verdict for f in ruled} == {"HOLDS"}
    assert {f.verdict for f in own if f.verdict} == {"INCONCLUSIVE"}
    assert not any(f.rows_needed for f in own)
    assert "rows that did not make it" in own["slices"].text
    assert "did not choose" in fresh["cascade"].text
    assert "did not choose" not in own["cascade"].text


def test_its_own_rows_can_refute_a_limit_which_is_not_called_its_promise(shipped):
    found = measure(**overconfident(0), policy=shipped, max_error=0.05)["threshold"]
    assert found.verdict == "FAILS"
    assert found.details["lead"] == "The policy breaks the limit of at most 5% error."


def test_a_policy_with_no_threshold_is_not_said_to_have_tried_any():
    mapped = policy_of(measure(**overconfident(0), recalibrate=True))
    found = measure(**overconfident(1), policy=mapped, escalation_cost=1, error_cost=1.5)
    assert found["cascade"].details["lead"] == "Escalate every row, as the policy does."


def test_a_column_called_predicted_class_is_judged_once():
    rows = overconfident(0)
    report = measure(**rows, by={"predicted class": rows["predicted"]}, per_class=True)
    assert [f.gates for f in report if f.id == "slices"] == [True]


def test_unlabelled_rows_get_the_policy_whatever_the_order_of_their_classes(tmp_path):
    p, gold = softmax_rows(np.random.default_rng(0), 600, 1)
    classes = [f"c{at}" for at in range(p.shape[1])]
    made = json.loads(policy_of(measure(p, gold, max_error=0.3)).to_json())
    offsets = [3.0] + [0.0] * (len(classes) - 1)
    step = {"method": "vector", "slopes": [1.0] * len(classes), "offsets": offsets}
    rule = {"classes": classes, "map": [step], "after_map": True, "needs_distribution": True}
    made["rules"][0] |= rule | {"threshold": 0.9}
    rows = pl.DataFrame({f"p_{name}": p[:, at] for at, name in reversed([*enumerate(classes)])})
    rows.write_csv(tmp_path / "new.csv")
    rows.with_columns(label=np.array(classes)[gold]).write_csv(tmp_path / "rows.csv")
    report = measure(tmp_path / "rows.csv", policy=Policy(made), unlabelled=tmp_path / "new.csv")
    expected = np.mean([Policy(made).apply(row).act for row in p])
    assert report["unlabelled"].value == pytest.approx(expected)
