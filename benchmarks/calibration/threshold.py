"""Measure how often a threshold breaks its promise, and what it automates, beside MAPIE.

Run `python -m benchmarks.calibration.threshold`.
"""

import warnings

import numpy as np
from mapie.risk_control import BinaryClassificationController

from benchmarks.calibration.real_files import real_files
from benchmarks.calibration.scenarios import Population, Scenario, high, piled, tempered
from benchmarks.tables import conclude, header, row, within_alpha
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.rounding import find_grid
from trueplumb.stats.decisions.risk_coverage import Ranking
from trueplumb.stats.decisions.threshold import Certifier

ALPHA = 0.05
LIMIT = 0.1
TRIALS = 2_000
TARGETS = {300: 0.0, 1_000: 0.38, 3_000: 0.48}
# What each real file must automate, at 5% error and at 10%.
ON_REAL_FILES = {
    "hpc_cv": (0.008, 0.222),
    "cifar10_resnet20": (0.909, 0.99),
    "cifar10_wideresnet": (0.871, 0.984),
    "imagenet_gluon_senet154": (0.15, 0.771),
}
SETTING = Scenario(high, tempered, 1.2)


def ours(confidence, correct, limit=LIMIT):
    """Return `calibration.threshold(...).value`, without the slower advice where there is none."""
    ranking = Ranking(Forecasts.rounded_to(find_grid(confidence), confidence, correct))
    promise = Certifier(ranking, ALPHA).promise(limit)
    return promise and ranking.threshold(promise.rows)


def mapie(**options):
    """MAPIE controls the precision of "the answer is right", which is the same promise."""

    def cut(confidence, correct):
        controller = BinaryClassificationController(
            lambda c: np.c_[1 - c, c], "precision", 1 - LIMIT, 1 - ALPHA, **options
        )
        with warnings.catch_warnings(action="ignore"):
            return controller.calibrate(confidence, correct.astype(int)).best_predict_param

    return cut


def in_hindsight(confidence, correct):
    order = np.argsort(-confidence)
    within = np.cumsum(~correct[order]) <= LIMIT * np.arange(1, order.size + 1)
    return confidence[order][within].min() if within.any() else None


def outcomes(method, scenario: Scenario, n: int, trials: int) -> tuple[float, float]:
    """Return the mean true coverage, and the share of trials in which the promise is broken."""
    rng, population = np.random.default_rng([5, n]), scenario.population()
    found = [population.at(method(*scenario.sample(rng, n))) for _ in range(trials)]
    coverage, risk = np.transpose(found)
    return float(coverage.mean()), float(np.mean(risk > LIMIT))


def beside_mapie() -> bool:
    header("Automated / promise broken", [f"{n:,} rows" for n in TARGETS])
    methods = {
        "trueplumb": (ours, 5 * TRIALS),
        "MAPIE, defaults": (mapie(), 500),
        "MAPIE, fixed sequence": (mapie(fwer_method="fixed_sequence"), 500),
        "the best threshold in hindsight": (in_hindsight, TRIALS),
    }
    found = {}
    for name, (method, trials) in methods.items():
        found[name] = [outcomes(method, SETTING, n, trials) for n in TARGETS]
        row(name, [f"{coverage:.3f} / {broken:.1%}" for coverage, broken in found[name]])
    results = zip(found["trueplumb"], TARGETS.values(), strict=True)
    return all(coverage >= least and broken <= ALPHA for (coverage, broken), least in results)


def narrow(rng, n):
    return rng.uniform(0.9, 0.94, n)


def awkward_models() -> bool:
    models = {
        "10.1% wrong at every confidence": Scenario(high, lambda p, _: 0 * p + 0.899),
        "the surest rows err most": Scenario(high, lambda p, _: np.where(p > 0.95, 0.86, 0.91)),
        "error that rises and falls": Scenario(high, lambda p, _: 0.9 + 0.09 * np.sin(60 * p)),
        "10.1% wrong, stated as 6% to 10%": Scenario(narrow, lambda p, _: 0 * p + 0.899),
        "56% at 1.00, rounded": Scenario(piled, size=0.06, decimals=2),
        "very overconfident": Scenario(high, tempered, 1.6),
    }
    header("trueplumb: automated / promise broken", [f"{n:,} rows" for n in TARGETS])
    worst = 0.0
    for name, scenario in models.items():
        found = [outcomes(ours, scenario, n, TRIALS) for n in TARGETS]
        row(name, [f"{coverage:.3f} / {broken:.1%}" for coverage, broken in found])
        worst = max(worst, *(broken for _, broken in found))
    # Where every threshold is just past the limit the true rate is near alpha, so allow for noise.
    return within_alpha(worst, TRIALS)


def on_real_files() -> bool:
    """Draw rows from a file with replacement, so that the whole file is the population."""
    limits, worst, enough = (0.05, 0.1), 0.0, True
    header("2,000 rows: automated (best) / broken", [f"At most {e:.0%} error" for e in limits])
    for file in real_files():
        confidence = (
            file.probabilities.max(axis=1) if file.answers is None else file.probabilities[:, 1]
        )
        population, correct, cells = Population(confidence, file.correct), file.correct, []
        for limit, least in zip(limits, ON_REAL_FILES[file.name], strict=True):
            samples = np.random.default_rng(6).integers(correct.size, size=(500, 2_000))
            cuts = (ours(confidence[s], correct[s], limit) for s in samples)
            coverage, risk = np.transpose([population.at(cut) for cut in cuts])
            worst = max(worst, broken := float(np.mean(risk > limit)))
            enough &= coverage.mean() >= least
            cells.append(f"{coverage.mean():.3f} ({population.most(limit):.3f}) / {broken:.1%}")
        row(file.name, cells)
    return enough and within_alpha(worst, 500)


if __name__ == "__main__":
    conclude(beside_mapie(), awkward_models(), on_real_files())
