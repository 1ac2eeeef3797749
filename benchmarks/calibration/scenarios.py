"""Simulated models whose true calibration is known, for the benchmarks and the tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.ece_interval import ece_interval
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.rounding import find_grid

Draw = Callable[[np.random.Generator, int], Floats]
Fault = Callable[[Floats, float], Floats]


def high(rng: np.random.Generator, n: int) -> Floats:
    return 0.25 + 0.75 * rng.beta(5, 1.2, n)


def mid(rng: np.random.Generator, n: int) -> Floats:
    return 0.25 + 0.75 * rng.beta(2, 2, n)


def rare(rng: np.random.Generator, n: int) -> Floats:
    return rng.beta(0.5, 20, n)


def piled(rng: np.random.Generator, n: int) -> Floats:
    """Put 56% of rows anywhere in the range that rounds to 1.00."""
    return np.where(rng.random(n) < 0.56, rng.uniform(0.995, 1, n), high(rng, n))


def worst_rounding(rng: np.random.Generator, n: int) -> Floats:
    """Put every row at the very bottom of the range that rounds to its stated value."""
    return np.round(piled(rng, n), 2) - 0.00499


def always(value: float) -> Draw:
    return lambda _, n: np.full(n, value)


def tempered(p: Floats, temperature: float) -> Floats:
    return special.expit(special.logit(p) / temperature)


def softmax_rows(rng: np.random.Generator, n: int, temperature: float = 1.0):
    """Return five classes' probabilities, and labels that follow them at another temperature."""
    logits = 2 * rng.normal(size=(n, 5))
    labels = (logits / temperature + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return special.softmax(logits, axis=1), labels


FAULTS: dict[str, Fault] = {
    "shift": lambda p, size: p - size,
    "overconfident": lambda p, size: special.expit(special.logit(p) / (1 + 10 * size)),
    "underconfident": lambda p, size: special.expit(special.logit(p) * (1 + 30 * size)),
    "top bin only": lambda p, size: p - 3 * size * (p > 0.9),
    "alternating": lambda p, size: p + size * np.where(np.ceil(p * 10) % 2, 1, -1),
}


def true_ece(stated: Floats, truth: Floats) -> float:
    bins = np.maximum(np.ceil(stated * 10 - 1e-6) - 1, 0).astype(int)
    return float(np.abs(np.bincount(bins, truth - stated)).sum() / stated.size)


@dataclass(frozen=True)
class Scenario:
    """A model that states `draw`, rounded if asked, while the truth is `fault` of that."""

    draw: Draw
    fault: Fault = FAULTS["shift"]
    size: float = 0.0
    decimals: int | None = None

    @classmethod
    def with_ece(cls, draw: Draw, fault: str, ece: float) -> "Scenario":
        """Size a fault so that the population's true ECE is `ece`."""
        p = draw(np.random.default_rng(0), 1_000_000)
        size = optimize.brentq(lambda s: true_ece(p, FAULTS[fault](p, s).clip(0, 1)) - ece, 0, 0.24)
        return cls(draw, FAULTS[fault], size)

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Bools]:
        """Return the stated probabilities and the outcomes of `n` rows."""
        p = self.draw(rng, n)
        outcome = rng.random(n) < self.fault(p, self.size)
        return (p if self.decimals is None else np.round(p, self.decimals)), outcome

    def population(self) -> "Population":
        """Return two million rows, each with its true chance in place of an outcome."""
        p = self.draw(np.random.default_rng(0), 2_000_000)
        stated = p if self.decimals is None else p.round(self.decimals)
        return Population(stated, self.fault(p, self.size))


class Population:
    """The true coverage and error of every threshold, given each row's chance of being right."""

    def __init__(self, confidence: Floats, right: Floats) -> None:
        order = np.argsort(-confidence)
        self._falling = -confidence[order]
        self._risk = np.cumsum(1 - right[order]) / np.arange(1, order.size + 1)

    def at(self, cut: float | None) -> tuple[float, float]:
        """Return the share of rows at or above a threshold, and their error."""
        rows = 0 if cut is None else int(np.searchsorted(self._falling, -cut, "right"))
        return rows / self._risk.size, float(self._risk[rows - 1]) if rows else 0.0

    def most(self, limit: float) -> float:
        """Return the largest share of rows whose error is within a limit."""
        return (np.flatnonzero(self._risk <= limit).max(initial=-1) + 1) / self._risk.size


def departure_fails(scenario: Scenario, n: int, trials: int) -> float:
    """Return the share of trials in which `departure` is FAILS, at the product's default seed."""
    rng, settings = np.random.default_rng([1, n]), MeasureSettings()
    p_values = [
        departure_p_value(_forecasts(scenario, rng, n), alpha=0.05, rng=settings.rng("departure"))
        for _ in range(trials)
    ]
    return float(np.mean(np.array(p_values) <= 0.05))


def holds_and_fails(scenario: Scenario, n: int, trials: int) -> tuple[float, float]:
    """Return the shares of trials in which `calibration` is HOLDS, and FAILS, at tolerance 0.05."""
    rng, edges, bounds = np.random.default_rng([2, n]), equal_width_edges(10), []
    for _ in range(trials):
        bounds.append(ece_interval(_forecasts(scenario, rng, n), edges, alpha=0.05))
    low, top = np.transpose(bounds)
    return float(np.mean(top <= 0.05)), float(np.mean(low > 0.05))


def _forecasts(scenario: Scenario, rng: np.random.Generator, n: int) -> Forecasts:
    stated, outcome = scenario.sample(rng, n)
    return Forecasts.rounded_to(find_grid(stated), stated, outcome)
