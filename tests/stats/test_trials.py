from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from benchmarks.verdicts import agents
from trueplumb.stats import trials


@pytest.mark.parametrize("k", [1, 2, 5])
def test_all_of_is_the_share_of_subsets_that_are_all_hits(k):
    hits, n = np.array([0, 2, 5, 6]), np.array([5, 6, 5, 7])
    subsets = [
        [max(c) < h for c in combinations(range(m), k)] for h, m in zip(hits, n, strict=True)
    ]
    assert trials.all_of(hits, n, k) == pytest.approx([np.mean(own) for own in subsets])


def test_the_trials_that_a_task_lacks_may_go_either_way():
    hits = np.array([2, 1])
    low, high = trials.all_of_range(hits, hits, np.array([2, 2]), 3)
    assert (low.tolist(), high.tolist()) == ([0, 0], [1, 0])


def test_signs_are_flipped_exactly_and_by_cluster():
    steps, cluster = np.array([3, -1, 2, 4, 0, 1, -2]), np.array([0, 0, 1, 2, 3, 4, 5])
    sums = np.array(list(product((1, -1), repeat=6))) @ np.array([2, 2, 4, 0, 1, -2])
    for against in (0, 2.5, 30):
        expected = np.mean(sums >= 7 - against)
        assert trials.sign_flip_tail(steps, cluster, against) == pytest.approx(expected)
    signs = np.repeat([1, -1], [540, 460])
    mcnemar = stats.binomtest(540, 1_000, alternative="greater").pvalue
    assert trials.sign_flip_tail(signs, np.arange(1_000), 0) == pytest.approx(mcnemar)


def test_stand_ins_average_to_the_post_stratified_rate():
    stratum, label = np.repeat([0, 1], [8, 2]), np.array([1, 0, 0, 0, *[np.nan] * 4, 1, np.nan])
    outcomes, _ = trials.corrected_outcomes(stratum, ~np.isnan(label), label)
    assert outcomes.mean() == pytest.approx(0.8 * 0.25 + 0.2 * 1)


@pytest.mark.parametrize(
    ("kind", "tasks", "how"),
    [
        ("a few tasks always fail", 10, {}),
        ("like tau-airline", 25, {"uneven": True, "lost": 0.2}),
        ("a few tasks always fail", 50, {"labelled": 0.3, "catches": 0.0}),
    ],
)
def test_intervals_by_task_cover(kind, tasks, how):
    rng = np.random.default_rng(0)
    runs = [agents.covered(rng, kind, tasks, **how) for _ in range(120)]
    assert np.mean([held for run in runs for held in run.values()]) >= 0.94


def test_equal_versions_seldom_differ_and_unequal_ones_do():
    rng = np.random.default_rng(0)
    assert np.mean([agents.differ(rng, 25, 4, 0.5, (0.0,) * 3) for _ in range(200)]) <= 0.05
    assert np.mean([agents.differ(rng, 50, 4, 0.5, (0.2,)) for _ in range(40)]) >= 0.7


def test_so_many_tasks_as_are_asked_for_mostly_settle_it():
    rng, case = np.random.default_rng(0), (4, 0.3, (0.0,))
    needed = np.median([agents.two_versions(rng, 50, *case)[0].rows_needed or 0 for _ in range(15)])
    held = [agents.two_versions(rng, int(needed), *case)[0].verdict == "HOLDS" for _ in range(60)]
    assert 0.6 <= np.mean(held) <= 0.97
