"""Holm's correction for many tests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueplumb.stats.holm import holm, holm_level


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


@given(st.lists(st.floats(0, 0.06), max_size=12))
def test_holms_level_rejects_what_his_steps_do(p_values):
    expected = []
    for step, p in enumerate(sorted(p_values)):
        if p > 0.05 / (len(p_values) - step):
            break
        expected.append(p)
    level = holm_level([lambda alpha, p=p: p <= alpha for p in p_values], 0.05)
    assert sorted(p for p in p_values if p <= level) == expected
