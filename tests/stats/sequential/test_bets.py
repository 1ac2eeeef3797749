from itertools import product

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.sequential import ece
from trueplumb.stats.sequential.betting import Stakes, at_worst, last_refuted
from trueplumb.stats.sequential.boundary import Boundary, Spending
from trueplumb.stats.sequential.streams import HELD, LOST, NO, UNSEEN, YES, Deck, Stream

ONE_STAKE = Stakes(np.array([0.3]), np.array([1.0]))


def residuals(n=40):
    rng = np.random.default_rng(0)
    residual = (rng.random(n) < 0.7) - rng.uniform(0.4, 1, n)
    return ece.Residuals(residual, residual, rng.uniform(0.5, 2, n), rng.integers(3, size=n))


def under_each_choice_of_signs(rows):
    return np.array(
        [np.array(signs)[rows.bin] * rows.least for signs in product((1, -1), repeat=3)]
    )


def test_wealth_for_a_small_ece_is_the_least_over_every_choice_of_signs():
    rows = residuals()
    every = np.cumprod(1 + 0.3 * rows.weight * (0.05 - under_each_choice_of_signs(rows)), axis=1)
    found = ece.wealth_if_under(rows, np.array([0.05]), ONE_STAKE)
    assert np.exp(found[0]) == pytest.approx(every.min(axis=0))


def test_wealth_for_a_large_ece_is_a_mean_over_the_choices_of_signs():
    rows = residuals()
    gains = rows.weight * (under_each_choice_of_signs(rows) - 0.05) / 1.05
    every = np.cumprod(1 + 0.3 * gains, axis=1)
    too_high = ece.Faults(np.ones((1, 3), bool), np.ones(1))
    found = ece.wealth_if_over(rows, np.array([0.05]), ONE_STAKE, too_high)
    assert np.exp(found[0]) == pytest.approx(0.85 * every[-1] + 0.15 * every.mean(axis=0))


def test_a_row_with_no_label_gains_the_less():
    marks = np.array([YES, NO, HELD, LOST], np.int8)
    assert at_worst(np.full(4, 0.2), np.full(4, -0.8), marks).tolist() == [-0.8, 0.2, -0.8, -0.8]


def test_a_bound_never_loosens_and_is_a_value_that_was_refuted():
    """The wealth is convex in the value, so a line between two values would overstate it."""
    centres = np.array([1.0, 0.2, 0.6])

    def log_wealth(values):
        return np.log(20) * (np.maximum(values[:, None] - centres, 0) / 0.1) ** 2

    first, second, third = last_refuted(log_wealth, np.array([1, 0.5, 0]), 0.05)
    assert (first, third) == (1, second)
    assert 0.3 <= second < 0.32


@pytest.mark.parametrize(
    ("limit", "alpha", "kept", "of"),
    [(0.1, 0.05, 0, None), (0.01, 0.05, 0, None), (0.5, 0.01, 0.85, 200), (0.1, 0.05, 0, 700)],
)
def test_the_boundary_spends_most_of_alpha_and_no_more(limit, alpha, kept, of):
    """Paths are counted by where they first pass, with binomial tails and no recursion on rows."""
    test = Boundary(limit, alpha, Spending(0.3, kept))
    allowed = test.allowed(np.arange((of or 1_500) + 1), of)
    counts = np.arange(allowed[-1] + 1)
    rows, first = np.searchsorted(allowed, counts), np.zeros(counts.size)
    for k in counts:
        earlier = stats.binom.pmf(k - counts[:k], rows[k] - rows[:k], limit)
        first[k] = stats.binom.pmf(k, rows[k], limit) - first[:k] @ earlier
    assert 0.65 * alpha < first.sum() <= alpha


def test_a_test_that_keeps_all_for_its_last_row_is_the_binomial_one():
    """No errors in 29 rows, one in 46, two in 61: the usual table for 90% at 95%."""
    assert Boundary(0.1, 0.05, Spending(0, 1)).best_sizes(80).tolist() == [29, 46, 61, 76]


@pytest.mark.parametrize("limit", [0.1, 0.5, 0.9])
def test_a_row_that_is_wrongly_counted_as_an_error_cannot_help(limit):
    assert np.diff(Boundary(limit, 0.05, Spending(0)).allowed(np.arange(400))).max() == 1


def test_the_boundary_is_the_same_however_it_is_extended():
    by_steps, at_once = (Boundary(0.1, 0.05, Spending(0.3)) for _ in range(2))
    for rows in (3, 70, 200):
        by_steps.allowed(np.arange(rows))
    assert (by_steps.allowed(np.arange(600), 599) == at_once.allowed(np.arange(600), 599)).all()


def test_a_stream_is_tilted_from_its_start_and_its_weights_undo_that():
    deck = Deck.shuffled(40_000, None, np.random.default_rng(1))
    tilt = np.where(deck.rows % 2, 1.0, 0.25)
    stream = Stream(deck, lambda at: tilt[at])
    first, head = stream.head(100), stream.head(4_000)
    assert first.tolist() == head[:100].tolist()
    assert np.mean(deck.rows[head] % 2) == pytest.approx(0.8, abs=0.02)
    marks = np.full(40_000, UNSEEN, np.int8)
    marks[head] = YES
    assert (1 / stream.inclusion(marks, head)).sum() == pytest.approx(40_000, rel=0.05)


def test_a_deck_has_one_row_of_each_group_and_knows_its_size():
    group = np.repeat(np.arange(300), np.arange(300) % 6 + 1)
    deck = Deck.shuffled(group.size, group, np.random.default_rng(2))
    assert sorted(group[deck.rows]) == list(range(300))
    assert deck.size == pytest.approx((group[deck.rows] % 6 + 1) / 6)
