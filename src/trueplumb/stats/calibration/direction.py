"""Describe a departure from perfect calibration, once the test has found one."""

from typing import Literal, NamedTuple

import numpy as np

from trueplumb.stats.calibration.forecasts import ARC_CUTS, Forecasts
from trueplumb.stats.tails import TIE

Direction = Literal["overconfident", "underconfident", "too_high", "too_low", "mixed"]


class Stretch(NamedTuple):
    """A run of neighbouring probabilities: its rows, their mean probability, and what came."""

    rows: int
    stated: float
    observed: float


def direction(forecasts: Forecasts, *, yes_no: bool) -> Direction:
    """Name the pattern that accounts for most of the evidence against a perfect model."""
    cells = forecasts.pool(ARC_CUTS[3::4])
    excess = cells.rows * cells.probability - cells.events
    variance = cells.rows * cells.probability * (1 - cells.probability) + 0.25 * cells.inflation
    z = excess / np.sqrt(variance * cells.inflation)
    # A gap within one standard error is noise, and says nothing about the direction.
    clear = np.sign(z) * np.maximum(z * z - 1, 0)
    evidence = clear if clear.any() else z
    lean = float(evidence.sum())
    outward = float(evidence @ np.sign(cells.probability - 0.5)) if yes_no else lean
    if max(abs(lean), abs(outward)) <= 0.5 * np.abs(evidence).sum():
        return "mixed"
    if yes_no and abs(lean) >= abs(outward) - TIE:
        return "too_high" if lean > 0 else "too_low"
    return "overconfident" if outward > 0 else "underconfident"


def clearest_stretch(forecasts: Forecasts, way: Direction, *, yes_no: bool) -> Stretch:
    """Return the rows that show the fault best: all of them, if their mean shows it plainly."""
    cells = forecasts.cells
    expected = cells.rows * cells.probability
    noise = expected * (1 - cells.probability) * cells.inflation
    parts = [cells.count, cells.rows, expected, cells.events, noise]
    running = np.pad(np.cumsum(parts, axis=1), ((0, 0), (1, 0)))
    first, last = np.triu_indices(running.shape[1], 1)
    count, rows, stated, events, variance = running[:, last] - running[:, first]
    # A difference of running sums can lose rows that are very light.
    rows = np.maximum(rows, 1e-9)
    z = (stated - events) / np.sqrt(variance + 0.25 * forecasts.inflation**2)
    side = np.sign(stated / rows - 0.5) if yes_no else 1.0
    signs = {"overconfident": side, "underconfident": -side, "too_high": 1.0, "too_low": -1.0}
    evidence = z * signs.get(way, np.sign(z))
    whole = int(count.argmax())
    is_lean = way in ("too_high", "too_low") or (way != "mixed" and not yes_no)
    best = whole if is_lean and evidence[whole] >= 2 else int(evidence.argmax())
    return Stretch(int(count[best]), stated[best] / rows[best], events[best] / rows[best])
