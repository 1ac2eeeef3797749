"""Each figure and floor against an independent computation."""

from itertools import pairwise

import numpy as np
import pytest
import relplot
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics

from benchmarks.calibration.scenarios import Scenario, high, mid, rare
from trueplumb.calibration import measure
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.rounding import find_grid
from trueplumb.stats.calibration.smooth_ece import smooth_ece
from trueplumb.stats.tails import skewed_quantile


def sample(draw=high, n=400, size=0.04):
    return Scenario(draw, size=size).sample(np.random.default_rng(n), n)


def gaps(p, y, edges=None):
    """Yield each bin's rows and gap. `y` may hold many sets of outcomes, one a row."""
    edges = np.linspace(0, 1, 11) if edges is None else edges
    for low, top in pairwise(edges):
        if (inside := (p > low) & (p <= top)).any():
            yield inside.sum(), np.abs(y[..., inside].mean(axis=-1) - p[inside].mean())


def plain_ece(p, y, edges=None):
    return sum(rows * gap for rows, gap in gaps(p, y, edges)) / p.size


def plain_mce(p, y):
    return np.max([gap for rows, gap in gaps(p, y) if rows >= 10], axis=0)


def distributions(n=500, k=5):
    rng = np.random.default_rng(5)
    p = special.softmax(2 * rng.normal(size=(n, k)), axis=1)
    return p, (rng.random((4_000, n, 1)) > p.cumsum(axis=1)).sum(axis=2)


def test_yes_no_figures_match_their_definitions():
    p, y = sample(mid)
    report = measure(p, y)
    assert report["ece"].value == pytest.approx(plain_ece(p, y))
    assert report["mce"].value == pytest.approx(plain_mce(p, y))
    assert report["ece_top_label"].value == pytest.approx(
        plain_ece(np.maximum(p, 1 - p), (p > 0.5) == y)
    )
    assert report["brier"].value == pytest.approx(metrics.brier_score_loss(y, p))
    assert report["nll"].value == pytest.approx(metrics.log_loss(y, p))
    assert report["accuracy"].value == pytest.approx(metrics.accuracy_score(y, p > 0.5))


def test_equal_count_bins_end_at_the_quantiles():
    p, y = sample()
    ece = measure(p, y, bins=8, equal_count=True)["ece"]
    assert ece.value == pytest.approx(plain_ece(p, y, np.r_[0, np.sort(p)[49::50]]))
    assert {b["rows"] for b in ece.details["bins"]} == {50}


def test_multiclass_figures_and_floors():
    p, labels = distributions()
    report = measure(p, labels[0])
    assert report["brier_multiclass"].value == pytest.approx(metrics.brier_score_loss(labels[0], p))
    assert report["nll"].value == pytest.approx(metrics.log_loss(labels[0], p))
    true = p[np.arange(len(p)), labels]
    redrawn = {"nll": -np.log(true), "brier_multiclass": (p * p).sum(axis=1) + 1 - 2 * true}
    for name, losses in redrawn.items():
        assert report[name].floor.mean == pytest.approx(losses.mean(), rel=0.005)
        assert report[name].floor.p95 == pytest.approx(
            np.quantile(losses.mean(axis=1), 0.95), rel=0.005
        )


@pytest.mark.parametrize(("draw", "n"), [(high, 40), (mid, 105), (high, 3_000), (rare, 1_000)])
def test_floors_match_redrawing_every_row(draw, n):
    p, y = sample(draw, n, size=0)
    report = measure(p, y)
    redrawn = np.random.default_rng(1).random((4_000, n)) < p
    figures = {
        "ece": plain_ece(p, redrawn),
        "mce": plain_mce(p, redrawn),
        "brier": ((p - redrawn) ** 2).mean(axis=1),
        "nll": -np.log(np.where(redrawn, p, 1 - p)).mean(axis=1),
        "smooth_ece": [
            smooth_ece(Forecasts.rounded_to(None, p, outcome)) for outcome in redrawn[:400]
        ],
    }
    for name, drawn in figures.items():
        within = 0.1 if name == "smooth_ece" else 0.06
        assert report[name].floor.mean == pytest.approx(np.mean(drawn), rel=within), name
        assert report[name].floor.p95 == pytest.approx(np.quantile(drawn, 0.95), rel=within), name
    assert report["ece"].p_value == pytest.approx(
        np.mean(figures["ece"] >= plain_ece(p, y)), abs=0.04
    )


def test_the_brier_parts_are_murphys_when_each_bin_holds_one_value():
    parts = measure([0.2] * 5 + [0.9] * 5, [0, 0, 0, 1, 1, 1, 1, 1, 1, 0])["brier"].details
    assert parts["reliability"] == pytest.approx((0.2**2 + 0.1**2) / 2)
    assert parts["resolution"] == pytest.approx(0.2**2)
    assert parts["uncertainty"] == pytest.approx(0.24)
    assert parts["within_bins"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("n", "size"), [(200, 0), (2_000, 0.08), (20_000, 0)])
def test_smooth_ece_matches_relplot(n, size):
    p, y = sample(mid, n, size)
    # relplot finds its bandwidth to within 0.001.
    assert measure(p, y)["smooth_ece"].value == pytest.approx(
        relplot.smECE(p, y.astype(float)), abs=0.001
    )


def test_smooth_ece_matches_the_papers_formula_where_rows_pile_up_at_one():
    p, y = sample(high, 300, size=0)
    p[:100], t = 1.0, (np.arange(1_000)[:, None] + 0.5) / 1_000

    def area(width):
        kernel = sum(stats.norm.pdf(t, image, width) for image in (p, -p, 2 - p))
        return np.abs(kernel @ (y - p)).mean() / p.size

    assert measure(p, y)["smooth_ece"].value == pytest.approx(
        optimize.brentq(lambda w: area(w) - w, 0.01, 0.3), rel=0.005
    )


def test_auroc_with_ties_matches_mann_whitney():
    p, y = sample(mid, 120)
    p = p.round(1)
    auroc = measure(p, y)["auroc"]
    assert auroc.value == pytest.approx(metrics.roc_auc_score(y, p))
    assert auroc.p_value == pytest.approx(
        stats.mannwhitneyu(p[y], p[~y], use_continuity=False).pvalue
    )


@pytest.mark.parametrize("flip", [False, True])
def test_auroc_on_few_rows_matches_the_exact_test(flip):
    p, y = np.linspace(0.05, 0.95, 12), np.array([0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 1], bool) ^ flip
    exact = stats.mannwhitneyu(p[y], p[~y], method="exact").pvalue
    assert measure(p, y)["auroc"].p_value == pytest.approx(exact, abs=0.03)


def test_accuracy_is_read_against_each_rows_own_options():
    two, five = {"a": 0.6, "b": 0.4}, dict(zip("abcde", [0.6, 0.1, 0.1, 0.1, 0.1], strict=True))
    accuracy = measure([two] * 50 + [five] * 50, ["a"] * 45 + ["b"] * 55)["accuracy"]
    chances = np.convolve(*(stats.binom.pmf(range(51), 50, rate) for rate in (0.5, 0.2)))
    guessing = stats.rv_discrete(values=(range(101), chances))
    assert accuracy.floor.mean == pytest.approx(0.35)
    assert accuracy.floor.p95 == pytest.approx(guessing.ppf(0.95) / 100, abs=0.011)
    assert accuracy.p_value == pytest.approx(2 * guessing.sf(44), abs=0.012)
    assert accuracy.interval == pytest.approx(tuple(stats.binomtest(45, 100).proportion_ci(0.9)))


@pytest.mark.parametrize("skew", [-2.0, -0.3, 0.0, 1.2])
def test_skewed_quantile_is_pearson_three(skew):
    expected = stats.pearson3.ppf(0.95, skew, loc=1, scale=2)
    assert skewed_quantile(0.95, mean=1, variance=4, third=8 * skew) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "grid"),
    [
        ([1, 1, 0], 0.01),
        ([0.9, 0.9], 0.01),
        ([0.6, 0.7, 0.9, 1], 0.1),
        ([0.6, 0.75, 0.9, 0.95], 0.05),
        ([0.123, 0.5], 0.001),
        ([0.37] * 20 + [1 / 3], 0.01),
        ([0.123456789, 0.5], None),
        ([1e-9, 1 - 1e-9, 2e-8], None),
    ],
)
def test_the_grid(values, grid):
    assert find_grid(np.array(values, dtype=float)) == grid


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=25), st.booleans())
def test_any_rows_give_the_same_sound_findings_in_any_order(rows, equal_count):
    report, backwards = (
        measure(*zip(*r, strict=True), equal_count=equal_count) for r in (rows, rows[::-1])
    )
    low, top = report["ece"].interval
    assert 0 <= low <= report["ece"].value + 1e-12 <= top + 2e-12 <= 1 + 1e-9
    for name in ("ece", "smooth_ece", "brier", "nll", "auroc"):
        assert report[name].value == pytest.approx(backwards[name].value, abs=1e-9)
    assert report["calibration"].verdict == backwards["calibration"].verdict
