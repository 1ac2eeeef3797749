"""Measure the promises on precision, recall and false positives, and their price, beside MAPIE.

Run `python -m benchmarks.calibration.promises`.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from mapie.risk_control import BinaryClassificationController
from scipy import special

from benchmarks.calibration.real_files import real_files
from benchmarks.tables import DATA, conclude, header, row, within_alpha
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.promises import sought_promises
from trueplumb.calibration.analysis.promises.questions import Question
from trueplumb.calibration.analysis.promises.search import Search
from trueplumb.calibration.findings.promises import RATES
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.questions import QUESTION_TYPES

ALPHA, ROWS = 0.05, 1_000
LIMITS = {"precision": 0.9, "recall": 0.9, "fpr": 0.05}
# What a promise is paid for in, and the least of that on the fraud model.
PRICE = {"precision": "recall", "recall": "precision", "fpr": "recall"}
TARGETS = {"precision": 0.47, "recall": 0.59, "fpr": 0.0}


def fraud(rng, n, base_rate=0.2, apart=2.5):
    """Return P(yes) and the labels, where a yes row's score is normal and higher by `apart`."""
    yes = rng.random(n) < base_rate
    return _stated(rng.normal(size=n) + apart * yes), yes


def _stated(score):
    return special.expit(2.5 * score - 3.125 + special.logit(0.2))


def fraud_rates(threshold, base_rate=0.2, apart=2.5) -> dict[str, float]:
    """Return a threshold's true rates on the fraud model."""
    score = (special.logit(threshold) + 3.125 - special.logit(0.2)) / 2.5
    return _rates(special.ndtr(apart - score), special.ndtr(-score), base_rate)


def _rates(recall, fpr, base_rate) -> dict[str, float]:
    right, wrong = base_rate * recall, (1 - base_rate) * fpr
    return {
        "precision": right / (right + wrong) if right + wrong else 1.0,
        "recall": recall,
        "fpr": fpr,
    }


def is_broken(rate: str, limit: float, true: dict[str, float]) -> bool:
    return true[rate] > limit if rate == "fpr" else true[rate] < limit


def scope_of(p, yes, context=None) -> Scope:
    """Return the rows as `calibration.measure` reads them, without its slower figures."""
    n, gold, said = p.size, yes.astype(np.int64), (p >= 0.5).astype(np.int64)
    same = (constant(at, n) for at in (QUESTION_TYPES.index("noul"), UNKNOWN, 0))
    frame = context and pl.DataFrame(context)
    rows = Predictions(
        (("no", "yes"),), np.arange(n), *same, gold, said, gold == said, p, context=frame
    )
    return Scope(rows, {"type": "noul"}, None, MeasureSettings())


def ours(p, yes, limits, context=None, per=None):
    goals = Goals(**{RATES[rate]: limit for rate, limit in limits.items()}, threshold_per=per)
    return {f.id: f for f in sought_promises(scope_of(p, yes, context), goals)}


def our_threshold(p, yes, rate):
    """Return the finding's value, without the slower advice where there is none."""
    return Search(Question(scope_of(p, yes)), {rate: LIMITS[rate]}, ALPHA).found[rate]


def mapie(**options):
    def threshold(p, yes, rate):
        controller = BinaryClassificationController(
            lambda p: np.c_[1 - p, p], rate, LIMITS[rate], 1 - ALPHA, **options
        )
        with warnings.catch_warnings(action="ignore"):
            return controller.calibrate(p, yes.astype(int)).best_predict_param

    return threshold


METHODS = {
    "trueplumb": our_threshold,
    "MAPIE, defaults": mapie(),
    "MAPIE, fixed sequence": mapie(fwer_method="fixed_sequence"),
}


def outcomes(method, rate, draw, truth, trials) -> tuple[float, float]:
    """Return the mean true price and the share of broken promises.

    Who gets no threshold must flag every row to keep a recall, and otherwise none.
    """
    rng, prices, broken = np.random.default_rng(7), [], 0
    for _ in range(trials):
        threshold = method(*draw(rng, ROWS), rate)
        true = truth(float(rate != "recall") if threshold is None else threshold)
        prices.append(0.0 if threshold is None and rate != "recall" else true[PRICE[rate]])
        broken += threshold is not None and is_broken(rate, LIMITS[rate], true)
    return float(np.mean(prices)), broken / trials


def _columns() -> list[str]:
    return [f"{PRICE[rate].capitalize()} at {rate} {limit:g}" for rate, limit in LIMITS.items()]


def _cells(found) -> list[str]:
    return [f"{price:.3f} / {broken:.1%}" for price, broken in found]


def on_the_fraud_model(trials=10_000) -> bool:
    header(f"Fraud model, {ROWS:,} rows: reached / broken", _columns())
    found = {}
    for name, method in METHODS.items():
        own = trials if name == "trueplumb" else trials // 50
        found[name] = [outcomes(method, rate, fraud, fraud_rates, own) for rate in LIMITS]
        row(name, _cells(found[name]))
    pairs = zip(found["trueplumb"], TARGETS.values(), strict=True)
    return all(price >= least and broken <= ALPHA for (price, broken), least in pairs)


@dataclass(frozen=True)
class OneClass:
    """A real file's class against the rest. The whole file is the population."""

    name: str
    p: np.ndarray
    yes: np.ndarray

    def draw(self, rng, n):
        """Draw rows with replacement."""
        rows = rng.integers(self.p.size, size=n)
        return self.p[rows], self.yes[rows]

    def rates(self, threshold):
        """Return a threshold's rates on the whole file."""
        flagged = self.p >= threshold
        return _rates(flagged[self.yes].mean(), flagged[~self.yes].mean(), self.yes.mean())


def real_classes() -> Iterator[OneClass]:
    chosen = {"hpc_cv": (0, 3), "cifar10_resnet20": (3,), "cifar10_wideresnet": (5,)}
    for file in real_files():
        for at in chosen.get(file.name, ()):
            yield OneClass(f"{file.name}, class {at}", file.probabilities[:, at], file.gold == at)
    games = pd.read_csv(DATA.parent / "logs" / "nfl_games.csv").query("prob1_outcome != 0.5")
    yield OneClass("nfl_games", games.prob1.to_numpy(), games.prob1_outcome.to_numpy() == 1)


def on_real_files(trials=300) -> bool:
    header(f"{ROWS:,} rows: reached / broken", _columns())
    worst = 0.0
    for file in real_classes():
        for name, method in [*METHODS.items()][:2]:
            own = trials if name == "trueplumb" else trials // 5
            found = [outcomes(method, rate, file.draw, file.rates, own) for rate in LIMITS]
            row(f"{file.name}: {name}", _cells(found))
            worst = max([worst, *(broken for _, broken in found if name == "trueplumb")])
    return within_alpha(worst, trials)


if __name__ == "__main__":
    conclude(on_the_fraud_model(), on_real_files())
