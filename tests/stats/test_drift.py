"""The exact test of drift."""

from itertools import product

import numpy as np
import pytest

from trueplumb.stats.drift import drift


def drift_of(answers, seed=0):
    apart = np.abs(answers[:, :, None] - answers[:, None])
    return drift(apart, answers[:, :, None], alpha=0.05, rng=np.random.default_rng(seed))


def test_the_p_value_of_a_drift_is_that_of_trying_every_order():
    answers = np.random.default_rng(1).random((5, 4)) + np.array([0, 0, 0, 0.25])

    def statistics(lasts):
        new = answers[np.arange(5), lasts]
        olds = [np.delete(own, last) for own, last in zip(answers, lasts, strict=True)]
        beyond = sum(
            np.abs(old - one).mean() - np.abs(old[:, None] - old).sum() / 6
            for old, one in zip(olds, new, strict=True)
        )
        return beyond, (new - answers.mean(axis=1)).sum()

    every = np.array([statistics(lasts) for lasts in product(range(4), repeat=5)])
    beyond, shift = (every / every.std(axis=0)).T
    largest = np.maximum(np.abs(beyond), np.abs(shift))
    assert drift_of(answers).p_value == pytest.approx((largest >= largest[-1]).mean(), abs=0.02)


def test_a_drift_test_keeps_its_rate_and_finds_a_small_shift():
    rng = np.random.default_rng(0)

    def alarms(shift, trials):
        answers = rng.random((trials, 30, 1)) + 0.1 * rng.standard_t(3, (trials, 30, 4))
        answers[:, :, -1] += shift
        return np.mean([drift_of(own, at).p_value <= 0.05 for at, own in enumerate(answers)])

    assert 0.02 <= alarms(0, 400) <= 0.075
    assert alarms(0.15, 50) >= 0.9
