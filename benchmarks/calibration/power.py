"""Measure the rows that `departure` needs for 80% power, beside "ECE above its 95th percentile".

Run `python -m benchmarks.calibration.power`.
Both tests see the same samples, and the peer's floor is drawn apart from the product.
"""

import numpy as np
from scipy import special

from benchmarks.calibration.scenarios import Draw, high, mid, tempered
from benchmarks.tables import conclude, header, row
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.forecasts import Forecasts

POWER = 0.8
MAIN = {
    "over": lambda p: tempered(p, 1.5),
    "under": lambda p: tempered(p, 1 / 1.5),
    "shift": lambda p: special.expit(special.logit(p) - 0.4),
    "tail": lambda p: p - 0.08 * (p > 0.9),
}
WAVE = {"wave": lambda p: p + 0.4 * p * (1 - p) * np.sin(4 * np.pi * p)}
# The test's weights were chosen on the shapes above, and on none of these.
UNTUNED = {
    "shift upwards": lambda p: special.expit(special.logit(p) + 0.4),
    "5% of labels wrong": lambda p: 0.95 * p,
    "a dip at 0.7": lambda p: p - 0.15 * np.exp(-(((p - 0.7) / 0.07) ** 2)),
    "too low below 0.7": lambda p: p + 0.12 * (p < 0.7),
    "a fast wave": lambda p: p + 0.5 * p * (1 - p) * np.sin(7 * np.pi * p + 1),
    "up and down, bin by bin": lambda p: p + 0.4 * p * (1 - p) * (np.ceil(p * 10) % 2 * 2 - 1),
}


def ece_is_above_its_floor(p, y, rng, draws: int = 1_000) -> bool:
    """Redraw the outcomes in cells of 0.01, which gives the floor of redrawing every row."""
    cell = np.minimum((p * 100).astype(int), 99)
    rows, stated, came = (np.bincount(cell, weights, 100) for weights in (None, p, y))
    drawn = rng.binomial(rows, stated / np.maximum(rows, 1), (draws, 100))
    ece, *floor = np.abs((np.vstack([came, drawn]) - stated).reshape(-1, 10, 10).sum(2)).sum(1)
    return bool(ece > np.quantile(floor, 0.95))


def powers(draw: Draw, truth, n: int, trials: int) -> np.ndarray:
    rng, found = np.random.default_rng([7, n]), []
    for _ in range(trials):
        p = draw(rng, n)
        y = rng.random(n) < truth(p)
        forecasts, seeded = Forecasts.rounded_to(None, p, y), MeasureSettings().rng("departure")
        ours = departure_p_value(forecasts, alpha=0.05, rng=seeded) <= 0.05
        found.append((ours, ece_is_above_its_floor(p, y, rng)))
    return np.mean(found, axis=0)


def rows_needed(draw: Draw, truth, trials: int) -> np.ndarray:
    """Find each test's rows roughly, then measure power on either side of them and interpolate."""
    sizes, rough = [70], [powers(draw, truth, 70, 60)]
    while rough[-1].min() < POWER:
        sizes.append(round(sizes[-1] * 1.5))
        rough.append(powers(draw, truth, sizes[-1], 60))
    guesses = [
        np.interp(POWER, np.maximum.accumulate(p), np.log(sizes)) for p in np.transpose(rough)
    ]
    close = abs(guesses[0] - guesses[1]) < 1.2
    needed = []
    for low, top in [sorted(guesses)] if close else zip(guesses, guesses, strict=True):
        tried = np.exp(np.linspace(low - 0.25, top + 0.25, 4)).round().astype(int)
        found = np.array([powers(draw, truth, n, trials // 4) for n in tried])
        # A test's z-score grows as the root of the rows.
        lines = [np.polyfit(np.sqrt(tried), special.ndtri(p.clip(0.01, 0.99)), 1) for p in found.T]
        needed.append([((special.ndtri(POWER) - start) / slope) ** 2 for slope, start in lines])
    return np.array([needed[0][0], needed[-1][1]])


def ratios(title: str, faults, trials: int) -> dict[tuple[str, str], float]:
    header(title, ["*high* model", "*mid* model"])
    found = {}
    for name, truth in faults.items():
        needed = {draw.__name__: rows_needed(draw, truth, trials) for draw in (high, mid)}
        row(name, [f"{a:,.0f} / {b:,.0f} = {a / b:.2f}" for a, b in needed.values()])
        found |= {(name, model): ours / theirs for model, (ours, theirs) in needed.items()}
    return found


if __name__ == "__main__":
    tuned = ratios("Rows for 80% power: `departure` / ECE", MAIN | WAVE, 3_000)
    main = {case: ratio for case, ratio in tuned.items() if case[0] in MAIN}
    # ECE is all but blind to the tail of the mid model, which would flatter the mean.
    fair = [ratio for case, ratio in main.items() if case != ("tail", "mid")]
    means = [float(np.exp(np.log(values).mean())) for values in (fair, list(main.values()))]
    print("\nGeometric mean: {:.3f} without the mid model's tail, {:.3f} with it.".format(*means))
    ratios("Shapes that were not tuned on", UNTUNED, 800)
    conclude(means[0] <= 0.6, max(tuned["wave", model] for model in ("high", "mid")) <= 1.15)
