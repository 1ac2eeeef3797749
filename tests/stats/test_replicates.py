"""The tests behind the fresh sample, against SciPy."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from trueplumb.stats.replicates import all_so_late, odd_one_out, same_shares


def test_odd_one_out_is_the_permutation_test_of_the_energy_distance():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(6, 3)) + np.array([1.0, 0, 0])

    def energy(olds):
        fresh = [np.delete(row, old) for row, old in zip(rows, olds, strict=True)]
        return sum(
            np.abs(row[old] - two).mean() - abs(two[0] - two[1])
            for row, old, two in zip(rows, olds, fresh, strict=True)
        )

    exact = np.mean([energy(olds) >= energy([0] * 6) for olds in product(range(3), repeat=6)])
    distances = np.abs(rows[:, [0, 0, 1]] - rows[:, [1, 2, 2]])
    assert odd_one_out(distances, rng) == pytest.approx(exact, abs=0.03)


def test_the_two_triggers_are_pearsons_and_the_hypergeometric():
    table = stats.chi2_contingency([[9, 4, 0], [3, 8, 5]], correction=False)
    assert same_shares("a" * 9 + "b" * 4, "aaa" + "b" * 8 + "c" * 5) == pytest.approx(table.pvalue)
    assert all_so_late(4, 9, 30) == pytest.approx(stats.hypergeom.pmf(4, 30, 4, 9))
