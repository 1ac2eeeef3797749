"""Smooth ECE (Błasiok and Nakkiran, 2023), which needs no bins, and its floor.

The residuals are smoothed by a Gaussian kernel reflected at 0 and 1, which is a damping of their
cosine transform. The figure is the area under the result at the bandwidth that equals that area.
"""

from bisect import bisect_left

import numpy as np
from scipy import fft

from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.groups import design_effect

_POINTS = 4_096
_BANDWIDTHS = np.geomspace(0.0005, 1, 64)
_RUNGS = np.array([0.35, 0.7, 1.4, 2.8])
# On a finer mesh a draw's area averages over more bumps and varies less, so fewer draws do.
_MESH_DRAWS = 32_000
_FEWEST_DRAWS, _MOST_DRAWS = 100, 500


def smooth_ece(forecasts: Forecasts) -> float:
    """Return the smooth ECE."""
    cells = forecasts.pool(np.arange(1, _POINTS) / _POINTS)
    residuals = np.zeros((1, _POINTS))
    residuals[0, cells.number] = (cells.events - cells.rows * cells.probability) / forecasts.n
    spectrum = np.asarray(fft.dct(residuals))
    above = bisect_left(_BANDWIDTHS, True, key=lambda s: bool(_areas(spectrum, s)[0] <= s))
    above = min(max(above, 1), _BANDWIDTHS.size - 1)
    return float(_fixed_point(spectrum, _BANDWIDTHS[above - 1 : above + 1])[0])


def perfect_smooth_ece(forecasts: Forecasts, rng: np.random.Generator) -> Floats:
    """Return the smooth ECE of simulated perfect models, on a mesh just fine enough for them."""
    cells, n = forecasts.cells, forecasts.n
    effect = design_effect(forecasts, np.arange(1, 10) / 10)
    inward = np.where(cells.probability > 0.5, cells.low, cells.high)
    # Noise alone has an area near 0.35·√(variance / (n·bandwidth)); rounding adds its own.
    variance = float(cells.rows @ (inward * (1 - inward))) * forecasts.inflation
    noise = (0.12 * effect * variance / n**2) ** (1 / 3)
    guess = max(noise, float(cells.rows @ np.abs(inward - cells.probability)) / n, 0.001)
    points = 2 ** int(np.clip(np.ceil(np.log2(2 / guess)), 5, 11))
    draws = min(max(_MESH_DRAWS // points, _FEWEST_DRAWS), _MOST_DRAWS)
    cells = forecasts.pool(np.arange(1, points) / points)
    rate = np.where(cells.probability > 0.5, cells.low, cells.high)
    luck = effect**0.5 * (cells.draw(rate, draws, rng).T - cells.rows * rate)
    residuals = np.zeros((draws, points), np.float32)
    residuals[:, cells.number] = (luck + cells.rows * (rate - cells.probability)) / n
    return _fixed_point(np.asarray(fft.dct(residuals)), guess * _RUNGS)


def _areas(spectrum: np.ndarray, bandwidth: float) -> Floats:
    exponent = 0.5 * (np.pi * bandwidth * np.arange(spectrum.shape[1])) ** 2
    damping = np.where(exponent < 40, np.exp(-np.minimum(exponent, 40)), 0).astype(spectrum.dtype)
    areas: Floats = np.abs(fft.idct(spectrum * damping)).sum(axis=1).astype(np.float64)
    return areas


def _fixed_point(spectrum: np.ndarray, bandwidths: Floats) -> Floats:
    """Find where each row's area, which falls with the bandwidth, crosses the bandwidth."""
    log_area = np.log(np.maximum([_areas(spectrum, s) for s in bandwidths], 1e-300))
    excess = log_area - np.log(bandwidths)[:, None]
    rung = np.clip((excess > 0).sum(axis=0) - 1, 0, len(bandwidths) - 2)
    row = np.arange(len(spectrum))
    share = np.clip(excess[rung, row] / (excess[rung, row] - excess[rung + 1, row]), 0, 1)
    crossing = np.exp((1 - share) * log_area[rung, row] + share * log_area[rung + 1, row])
    return np.where(crossing < 1e-15, 0.0, crossing)
