"""Distances between distributions, row by row."""

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats


def total_variation(first: Floats, second: Floats) -> Floats:
    """Return the share of probability that moved between the rows of two arrays."""
    moved: Floats = np.abs(first - second).sum(axis=-1) / 2
    return moved


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """Return each row's Jensen-Shannon divergence, in bits, so from 0 to 1."""
    middle = (first + second) / 2
    nats = (special.rel_entr(first, middle) + special.rel_entr(second, middle)).sum(axis=-1) / 2
    bits: Floats = np.clip(nats / np.log(2), 0, 1)
    return bits
