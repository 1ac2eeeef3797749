"""Paired differences between models."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from benchmarks.calibration.scenarios import Scenario, mid, tempered
from trueplumb.calibration import compare, measure


def test_differences_match_their_references():
    rng = np.random.default_rng(0)
    p, y = Scenario(mid).sample(rng, 3_000)
    worse = tempered(special.expit(special.logit(p) + rng.normal(0, 0.5, 3_000)), 0.4)
    found = {f.scope["figure"]: f for f in compare({"a": p, "b": worse}, y) if f.id == "difference"}
    ours, theirs = (p >= 0.5) == y, (worse >= 0.5) == y
    mcnemar = stats.binomtest(int((ours & ~theirs).sum()), int((ours != theirs).sum())).pvalue
    assert found["accuracy"].details["uncorrected_p_value"] == pytest.approx(mcnemar)
    assert found["nll"].value == pytest.approx(metrics.log_loss(y, p) - metrics.log_loss(y, worse))
    paired = stats.ttest_rel((p - y) ** 2, (worse - y) ** 2).confidence_interval(0.9)
    assert found["brier"].interval == pytest.approx(paired, abs=0.001)
    assert found["ece"].value == pytest.approx(
        measure(p, y)["ece"].value - measure(worse, y)["ece"].value
    )
    assert {found[name].details["better"] for name in ("ece", "brier", "nll")} == {"a"}


def test_a_model_does_not_differ_from_itself():
    p, y = Scenario(mid).sample(np.random.default_rng(0), 200)
    found = [f for f in compare({"a": p, "b": p, "c": p}, y) if f.id == "difference"]
    assert [(f.value, f.p_value) for f in found] == [(0, 1)] * 12
