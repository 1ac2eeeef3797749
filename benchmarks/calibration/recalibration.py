"""Measure recalibrations beside scikit-learn's, and how often an honest model is offered one.

Run `python -m benchmarks.calibration.recalibration`.
"""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from benchmarks.calibration.real_files import RealFile, real_files
from benchmarks.calibration.scenarios import (
    Scenario,
    always,
    high,
    mid,
    piled,
    softmax_rows,
    tempered,
)
from benchmarks.tables import conclude, header, row
from trueplumb import calibration

METHODS = ("sigmoid", "isotonic", "temperature")
SPLITS = 5
# scikit-learn's isotonic regression can say 0. Its loss is capped there, which is in its favour.
LEAST = 1e-4


class Stated(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its probabilities."""

    def fit(self, _, y):
        """Learn only the classes."""
        self.classes_ = np.unique(y)
        return self

    def predict(self, x):
        """Return the most probable class."""
        return x.argmax(axis=1)

    def predict_proba(self, x):
        """Return the input."""
        return x


class Scored(Stated):
    """A classifier whose input is already its logits."""

    def decision_function(self, x):
        """Return the input or, for two classes, its difference."""
        return x if x.shape[1] > 2 else x[:, 1] - x[:, 0]


def peer_losses(file: RealFile, fit: np.ndarray, test: np.ndarray) -> list[float]:
    """Return each method's held-out log loss, from whichever input suits it better."""
    logits = np.log(file.probabilities.clip(1e-30)) if file.logits is None else file.logits
    losses = []
    for method in METHODS:
        tried = []
        for model, x in ((Stated(), file.probabilities), (Scored(), logits)):
            frozen = FrozenEstimator(model.fit(x, file.gold))
            mapped = CalibratedClassifierCV(frozen, method=method).fit(x[fit], file.gold[fit])
            given = mapped.predict_proba(x[test])[np.arange(test.size), file.gold[test]]
            tried.append(-np.log(np.where(given < 1e-15, LEAST, given)).mean())
        losses.append(min(tried))
    return losses


def our_losses(file: RealFile, fit: np.ndarray, test: np.ndarray) -> list[float]:
    """Return the log loss on new rows before and after the saved policy, and the gain foretold."""
    report = calibration.measure(**file.arguments(fit), recalibrate=True)
    decisions = file.decisions(calibration.policy_of(report), test)
    mapped = np.array(
        [
            [1 - d.probability, d.probability]
            if d.probabilities is None
            else [*d.probabilities.values()]
            for d in decisions
        ]
    )
    true, found = (np.arange(test.size), file.gold[test]), report["recalibration"].details
    before, after = (-np.log(p[true]).mean() for p in (file.probabilities[test], mapped))
    return [before, after, found["nll_before"] - found["nll_after"]]


def beside_scikit_learn() -> bool:
    columns = ["As stated", *METHODS, "trueplumb", "Against the best", "Gain foretold / seen"]
    header("Log loss on the other half", columns)
    worst = 0.0
    for file in real_files():
        found = []
        for seed in range(SPLITS):
            halves = np.array_split(np.random.default_rng(seed).permutation(file.gold.size), 2)
            for fit, test in (halves, halves[::-1]):
                found.append([*our_losses(file, fit, test), *peer_losses(file, fit, test)])
        before, after, foretold, *peers = np.mean(found, axis=0)
        worst = max(worst, excess := after / min(peers) - 1)
        figures = [f"{loss:.4f}" for loss in (before, *peers, after)]
        row(file.name, [*figures, f"{excess:+.1%}", f"{foretold:.4f} / {before - after:.4f}"])
    return worst <= 0.01


def offered(sample, n: int, trials: int) -> float:
    """Return the share of trials in which a recalibration is advised."""
    rng = np.random.default_rng([4, n])
    reports = (calibration.measure(*sample(rng, n), recalibrate=True) for _ in range(trials))
    return float(np.mean([report["recalibration"].value is not None for report in reports]))


def false_offers() -> bool:
    sizes = {100: 400, 300: 400, 1_000: 200, 10_000: 100}
    honest = {
        "high": Scenario(high).sample,
        "mid": Scenario(mid).sample,
        "piled, rounded to 0.01": Scenario(piled, decimals=2).sample,
        "all 0.99": Scenario(always(0.99)).sample,
        "five classes": softmax_rows,
    }
    header("A recalibration is offered", [f"{n:,} rows" for n in sizes])
    worst = 0.0
    for name, sample in honest.items():
        rates = [offered(sample, n, trials) for n, trials in sizes.items()]
        row(f"calibrated, {name}", [f"{rate:.1%}" for rate in rates])
        worst = max(worst, *rates)
    overconfident = Scenario(high, tempered, 1.5).sample
    row("high, overconfident", [f"{offered(overconfident, n, 100):.0%}" for n in sizes])
    return worst <= 0.05


if __name__ == "__main__":
    conclude(beside_scikit_learn(), false_offers())
