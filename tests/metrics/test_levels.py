"""The figures of ordered levels."""

import numpy as np
import pytest
from scipy import special

from trueplumb import TrueplumbError
from trueplumb.calibration import measure


def cumulative_ece(below, came):
    number = np.clip(np.ceil(below.ravel() * 10 - 1e-6) - 1, 0, 9)
    gaps = (came - below).reshape(len(came), -1) @ (number[:, None] == np.arange(10))
    return np.abs(gaps).sum(axis=1) / below.size


@pytest.mark.parametrize("n", [80, 1_500])
def test_the_figures_of_levels_match_redrawing_every_row(n):
    rng = np.random.default_rng(0)
    p = special.softmax(-((np.arange(5) - rng.uniform(0, 4, (n, 1))) ** 2) / 2, axis=1)
    golds = (rng.random((2_001, n, 1)) > p.cumsum(axis=1)).sum(axis=2)
    below, came = p.cumsum(axis=1)[:, :-1], golds[..., None] <= np.arange(4)
    expected = p @ np.arange(5)
    shuffled = np.array([expected, *(rng.permutation(expected) for _ in range(2_000))])
    figures = {
        "rps": ((below - came) ** 2).mean(axis=(1, 2)),
        "cumulative_ece": cumulative_ece(below, came),
        "mae": np.abs(shuffled - golds[0]).mean(axis=1),
    }
    report = measure(p, golds[0], ordered=True)
    for name, (value, *drawn) in figures.items():
        assert report[name].value == pytest.approx(value), name
        assert report[name].floor.mean == pytest.approx(np.mean(drawn), rel=0.04), name
        assert report[name].floor.p95 == pytest.approx(np.quantile(drawn, 0.95), rel=0.05), name


def test_levels_that_are_numbers_are_ordered_by_value_whatever_their_number():
    rows = [{"10": 0.5, "1": 0.2, "2": 0.3}, {"1": 0.9, "2": 0.1}]
    report = measure(rows, ["2", "1"], ordered=True)
    assert report["mae"].value == pytest.approx((abs(5.8 - 2) + 0.1) / 2)
    assert report["rps"].value == pytest.approx(((0.2**2 + 0.5**2) / 2 + 0.1**2) / 2)


def test_levels_in_words_need_their_order():
    rows = {
        "gold": ["low", "high", "mid"],
        "predicted": ["low", "low", "mid"],
        "confidence": [0.9, 0.6, 0.7],
    }
    with pytest.raises(TrueplumbError, match="from lowest to highest"):
        measure(rows, ordered=True)
    assert measure(rows, ordered=True, classes=["low", "mid", "high"])[
        "mae"
    ].value == pytest.approx(2 / 3)
