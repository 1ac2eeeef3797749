import numpy as np
import pytest
from scipy import special, stats

from trueplumb.stats.bootstrap import resample
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.weights import ceilings, effective_rows


@pytest.mark.parametrize("group", [None, np.arange(60) // 3])
def test_equal_weights_give_the_unweighted_bounds(group):
    marked, unscored = np.arange(60) % 7 == 0, np.array([1, 1] if group is None else [3, 1])
    plain = share_bounds(marked, group, alpha=0.05, unscored=unscored)
    weight = np.full(60, 0.3)
    assert share_bounds(marked, group, alpha=0.05, unscored=unscored * 0.3, weight=weight) == plain
    weight[0] *= 1.0001
    nearly = share_bounds(marked, group, alpha=0.05, unscored=unscored * 0.3, weight=weight)
    assert nearly == pytest.approx(plain, abs=0.004)


def test_bounds_do_not_depend_on_the_scale_and_count_unscored_weight_at_its_worst():
    rng = np.random.default_rng(0)
    marked, weight = rng.random(5_000) < 0.1, rng.uniform(1, 3, 5_000)
    lost = np.array([weight.sum()])
    ends = share_bounds(marked, None, alpha=0.05, unscored=lost, weight=weight)
    assert ends[0] < 0.05 < 0.55 < ends[1]
    scaled = share_bounds(marked, None, alpha=0.05, unscored=lost * 1e9, weight=weight * 1e9)
    assert scaled == pytest.approx(ends)


def test_light_rows_cannot_vouch_for_a_heavy_one_that_was_not_drawn():
    # 300 rows of weight 1 hold no mistake, but each mistake was kept with a chance of 1 in 100.
    _, high = share_bounds(np.zeros(300, bool), None, alpha=0.05, weight=np.ones(300), heaviest=100)
    assert high / (1 - high) * 300 / 100 >= stats.expon.ppf(0.95)


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize(("light", "heavy"), [(0.3, 0.01), (0.02, 0.1), (0.5, 0.027), (0.1, 0.5)])
def test_weighted_bounds_keep_their_level(light, heavy, size):
    rng, missed = np.random.default_rng(1), np.zeros(2)
    truth, group = (
        (0.8 * light + 0.2 * 30 * heavy) / (0.8 + 0.2 * 30),
        np.arange(500 * size) // size,
    )
    for _ in range(400):
        is_heavy = rng.random(500) < 0.2
        marked = rng.random(500) < np.where(is_heavy, heavy, light)
        weight = np.where(is_heavy, 30.0, 1.0)[group]
        low, high = share_bounds(
            marked[group], group if size > 1 else None, alpha=0.05, weight=weight
        )
        missed += [low > truth, high < truth]
    assert missed.max() <= stats.binom.ppf(0.99, 400, 0.05)


def test_a_weighted_bootstrap_has_the_variance_of_a_ratio_estimate():
    rng = np.random.default_rng(2)
    values, weight = rng.normal(size=3_000), rng.uniform(0.1, 5, 3_000)
    mean = np.average(values, weights=weight)
    drawn = resample([values], None, rng, weight=weight).means(0, 0.0)
    assert drawn.mean() == pytest.approx(mean, abs=0.002)
    assert drawn.std() == pytest.approx(
        np.hypot.reduce(weight * (values - mean)) / weight.sum(), 0.1
    )


def test_effective_rows_are_kishs():
    assert effective_rows(np.array([9.0, 1, 9, 1])) == pytest.approx(400 / 164)


def test_an_unseen_row_is_the_heaviest_unless_the_design_shows():
    rng = np.random.default_rng(3)
    score = rng.random(400)
    came, stratum = rng.random(400) < score, rng.random(400) < 0.5
    by_outcome, by_score = np.where(came, 1.0, 10.0), 1 / special.expit(4 * score - 3)
    assert [set(side) for side in ceilings(score, came, by_outcome)] == [{10}, {1}]
    assert (ceilings(score, came, by_score) == by_score).all()
    # Every event seen is in the light stratum, but the heavy one may hold some.
    assert (ceilings(score, came & stratum, np.where(stratum, 1.0, 10.0)) == 10).all()
    # Either design would give these weights.
    assert (ceilings(score, score > 0.5, np.where(score > 0.5, 1.0, 10.0)) == 10).all()
    assert (ceilings(score, came, np.where(np.arange(400) == 7, 10.0, 1.0)) == 10).all()
