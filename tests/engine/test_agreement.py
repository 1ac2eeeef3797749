"""The rates at which the fresh sample errs."""

import pytest
from scipy import stats

from benchmarks.engine.rechecks import share_used


def test_a_change_slips_through_only_when_the_sample_misses_it():
    assert share_used(20, {}, {}, 20) == 1
    assert share_used(20, {}, {"share": 0.1}, 300) == pytest.approx(
        stats.hypergeom.pmf(0, 200, 20, 20), abs=0.05
    )
    assert share_used(20, {}, {"constant": True, "rare": 0.005}, 50) == 0


def test_noise_is_allowed_for_and_hides_no_shift():
    assert share_used(20, {"deviation": 0.02}, {}, 200) > 0.9
    assert share_used(20, {"deviation": 0.02}, {"surer": 0.05}, 100) < 0.1
    assert share_used(20, {"flips": 0.02}, {}, 200) > 0.75


def test_a_sampler_is_not_distrusted_for_its_own_noise():
    assert share_used(20, {"samples": 10}, {}, 200) > 0.96
    assert share_used(20, {"samples": 10}, {"constant": True}, 50) < 0.2
