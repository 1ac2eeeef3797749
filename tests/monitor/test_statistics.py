import itertools

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.sequential.change import bet, onset
from trueplumb.stats.sequential.ratio import Moments, upper_bound

STAKES = np.array([0.1, 0.5])


def by_hand(payoffs, stakes):
    """A bet starts every 16 rows, with its share of what is left of the wealth."""
    kept = lambda rows: 1 / (1 + np.log(1 + rows / 1000))
    return [
        sum(
            (kept(start) - kept(start + 16)) / len(stakes) * np.prod(1 + stake * payoffs[start:end])
            for start in range(0, end, 16)
            for stake in stakes
        )
        for end in range(1, len(payoffs) + 1)
    ]


def test_the_wealth_is_the_sum_of_every_bet_and_carries_over():
    payoffs = np.random.default_rng(0).choice([-1, 4.0], 150, p=[0.75, 0.25])
    first, wealth = bet(payoffs[None, :64], STAKES, None)
    second, _ = bet(payoffs[None, 64:], STAKES, wealth)
    assert np.append(first, second) == pytest.approx(by_hand(payoffs, STAKES), rel=1e-9)


def test_at_the_limit_the_mean_wealth_is_what_was_put_in():
    streams = np.array([*itertools.product([-1.0, 1.0], repeat=8)])
    totals = [bet(np.append(np.zeros(12), own)[None], STAKES, None)[0][-1] for own in streams]
    assert np.mean(totals) == pytest.approx(1 - 1 / (1 + np.log(1.032)))


def test_a_lower_payoff_never_adds_to_the_wealth():
    rng = np.random.default_rng(1)
    payoffs = rng.choice([-1, 9.0], (2, 500), p=[0.88, 0.12])
    hidden = np.where(rng.random(payoffs.shape) < 0.3, -1, payoffs)
    assert (bet(hidden, STAKES, None)[0] <= bet(payoffs, STAKES, None)[0]).all()


def test_a_long_run_of_wins_or_losses_stays_finite():
    totals, wealth = bet(np.repeat([1e6, -1.0], 20_000)[None], np.array([0.8]), None)
    assert np.isfinite(totals).all()
    assert np.isfinite(wealth.logs).all()


def test_the_range_of_likely_starts_holds_the_true_one():
    rng, held = np.random.default_rng(2), 0
    for _ in range(200):
        wrong = rng.random(1_500) < np.repeat([0.04, 0.12], [1_000, 500])
        found = onset((wrong[None] - 0.05) / 0.05, np.geomspace(0.01, 0.5, 8))
        held += found.earliest <= 1_000 <= found.latest
    assert held >= 185


def binomial(errors, n):
    return Moments(errors, n, errors, errors, n, 1)


@pytest.mark.parametrize(("errors", "n"), [(0, 200), (30, 1_000), (800, 20_000), (250, 500)])
def test_the_bound_lies_between_two_exact_ones_for_a_single_look(errors, n):
    exact = [stats.beta.isf(alpha, errors + 1, n - errors) for alpha in (0.05, 0.0001)]
    assert exact[0] < upper_bound(binomial(errors, n), alpha=0.05) < exact[1]


def test_the_bound_holds_at_every_look():
    looks = np.arange(100, 3_001, 100)
    errors = np.random.default_rng(3).binomial(100, 0.05, (100, looks.size)).cumsum(axis=1)
    low = errors / looks < 0.045
    missed = [
        any(
            upper_bound(binomial(*pair), alpha=0.1) < 0.05
            for pair in zip(own[at], looks[at], strict=True)
        )
        for own, at in zip(errors, low, strict=True)
    ]
    assert np.mean(missed) <= 0.1


def test_no_rows_and_bad_rows_bound_nothing():
    assert upper_bound(binomial(0, 0), alpha=0.05) == upper_bound(binomial(9, 9), alpha=0.05) == 1
