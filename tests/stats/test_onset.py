"""When foreign rows began."""

import numpy as np

from trueplumb.stats.onset import onset


def test_the_range_of_the_onset_holds_the_true_start():
    rng, times, covered, widths = np.random.default_rng(5), np.arange(200.0), [], []
    for _ in range(200):
        foreign = (times >= 120) & (rng.random(200) < 0.5)
        found = onset(times, rng.normal(np.where(foreign, 2, -2), 2), np.ones(200), alpha=0.05)
        covered.append(found.earliest <= 120 <= found.latest)
        widths.append(found.latest - found.earliest)
    assert np.mean(covered) >= 0.94
    assert np.median(widths) < 30
