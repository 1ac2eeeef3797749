"""Distances between distributions."""

import numpy as np
import pytest
from scipy.spatial.distance import cityblock, jensenshannon

from trueplumb.stats.distances import jensen_shannon, total_variation


def test_the_distances_are_scipys():
    first, second = np.random.default_rng(0).dirichlet([0.3] * 4, (2, 50))
    first[0], second[0] = (1, 0, 0, 0), (0, 1, 0, 0)
    assert jensen_shannon(first, second) == pytest.approx(
        jensenshannon(first, second, 2, axis=1) ** 2
    )
    assert 2 * total_variation(first, second) == pytest.approx(list(map(cityblock, first, second)))
