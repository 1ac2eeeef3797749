"""Repeated trials of tasks: pass^k and pass@k, and means in which every task counts once."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.paired import Bounds, mean_bounds

_POWER = 0.8


class Terms(NamedTuple):
    """A figure for each task, at the `low` and the `high` end of what is open.

    Only tasks of different clusters are independent. No term could lie outside of `span`.
    """

    low: Floats
    high: Floats
    cluster: Ints
    weight: Floats
    span: tuple[float, float]

    @classmethod
    def of(cls, low: Floats, high: Floats, cluster: Ints, span: tuple[float, float]) -> Self:
        """Give each task the same weight."""
        return cls(low, high, cluster, np.ones(low.size), span)

    def with_unread(self, n: int, weight: float, ends: tuple[float, float]) -> Self:
        """Add so many trials of unknown tasks, which may lie anywhere between two `ends`."""
        return self._replace(
            low=np.append(self.low, np.full(n, ends[0])),
            high=np.append(self.high, np.full(n, ends[1])),
            cluster=np.append(self.cluster, -1 - np.arange(n)),
            weight=np.append(self.weight, np.full(n, weight)),
        )

    @property
    def range(self) -> tuple[float, float]:
        """The mean at each end."""
        low, high = (float(np.average(own, weights=self.weight)) for own in self[:2])
        return low, high

    @property
    def variance(self) -> float:
        """The variance of the mean at the high end, by clusters."""
        scatter = (self.high - self.range[1]) * self.weight
        sums = np.bincount(np.unique(self.cluster, return_inverse=True)[1], scatter)
        return float(sums @ sums / self.weight.sum() ** 2)

    def bounds(self) -> Bounds:
        """Bound the mean over all the tasks that these were drawn from."""
        return mean_bounds(self.low, self.high, self.cluster, self.span, weight=self.weight)


def all_of(hits: Ints, trials: Ints, k: int) -> Floats:
    """Return each task's chance that `k` of its trials, drawn without replacement, are all hits.

    It is unbiased for p^k (Chen et al., 2021; Yao et al., 2024). Each task needs `k` trials.
    """
    steps = np.arange(k)
    chances: Floats = (np.maximum(hits[:, None] - steps, 0) / (trials[:, None] - steps)).prod(1)
    return chances


def all_of_range(sure: Ints, possible: Ints, trials: Ints, k: int) -> tuple[Floats, Floats]:
    """Return `all_of` if no open trial is a hit, and if every one is.

    The trials that a task lacks are open too. To leave such a task out would favour an agent that
    is run again until it passes, or whose worst runs are lost.
    """
    lacking = np.maximum(k - trials, 0)
    return all_of(sure, trials + lacking, k), all_of(possible + lacking, trials + lacking, k)


def corrected_outcomes(stratum: Ints, labelled: Bools, label: Floats) -> tuple[Floats, Floats]:
    """Return an unbiased stand-in for each row's true outcome, and the weight of its label.

    A row gets the mean label of its stratum and, if it is labelled, its own residual over the share
    that are (Robins, Rotnitzky and Zhao, 1994). A stratum with no label gives NaN.
    """
    rows, n = np.bincount(stratum)[stratum], np.bincount(stratum, labelled)[stratum]
    total = np.bincount(stratum, np.where(labelled, label, 0.0))[stratum]
    mean = np.divide(total, n, out=np.full(n.size, np.nan), where=n > 0)
    weight = np.where(labelled, rows / np.maximum(n, 1), 0.0)
    return mean + weight * np.where(labelled, label - mean, 0.0), weight


def unpaired_bounds(old: Terms, new: Terms) -> Bounds:
    """Bound the new mean less the old, from each one's own bounds (Zou and Donner, 2008)."""
    (a, b), of_old, of_new = (old.range, new.range), old.bounds(), new.bounds()

    def bounds(alpha: float) -> tuple[float, float]:
        first, second = of_old(alpha), of_new(alpha)
        below = math.hypot(b[0] - second[0], first[1] - a[1])
        above = math.hypot(second[1] - b[1], a[0] - first[0])
        return b[0] - a[1] - below, b[1] - a[0] + above

    return bounds


def p_value_of(bounds: Bounds) -> float:
    """Return the least error rate at which the two-sided interval leaves out 0."""

    def excludes(log_p: float) -> bool:
        low, high = bounds(math.exp(log_p) / 2)
        return low > 0 or high < 0

    least, most = math.log(1e-9), 0.0
    for _ in range(24):
        middle = (least + most) / 2
        least, most = (least, middle) if excludes(middle) else (middle, most)
    return math.exp(most)


def sign_flip_tail(steps: Ints, cluster: Ints, against: float) -> float:
    """Return the exact chance of so high a sum, if each cluster's were as likely to be negative.

    That is so of equal versions with equally many trials of a task. The sum is first lowered by
    so much `against` it. For steps of 1, this is McNemar's test.
    """
    sums = np.bincount(np.unique(cluster, return_inverse=True)[1], steps).astype(np.int64)
    sizes, counts = np.unique(np.abs(sums), return_counts=True)
    total = int(sizes @ counts)
    length = 1 << total.bit_length()
    angles = np.outer(sizes, np.arange(length // 2 + 1)) * (-2j * np.pi / length)
    # The law of the sum of the sizes that come up positive, by its characteristic function.
    chances = np.fft.irfft((((1 + np.exp(angles)) / 2) ** counts[:, None]).prod(0), max(length, 2))
    least = max(math.ceil((sums.sum() - against + total) / 2 - 1e-9), 0)
    return float(np.clip(chances[least : total + 1].sum(), 1e-12, 1.0)) if least else 1.0


def times_needed(gap: float, variance: float, unseen: float, alpha: float) -> float:
    """Return how many times the tasks would bring a bound within `gap`, four times in five.

    `unseen` is how far one more task could move the mean.
    """
    noise = float(special.ndtri(1 - alpha) + special.ndtri(_POWER)) * math.sqrt(variance)
    floor = -math.log(0.8 * alpha) * unseen
    # Each shrinks at its own pace, and they add up as the sides of a right triangle.
    return (noise**2 + math.hypot(noise**2, 2 * gap * floor)) / (2 * gap**2)
