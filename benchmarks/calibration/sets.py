"""Prediction sets beside MAPIE's: their mean size, and how often the promise is broken.

MAPIE promises coverage on average over samples. For the same promise as ours, it is asked for the
level whose quantile is the order statistic that holds in 95% of samples (Vovk 2012).
"""

import numpy as np
from mapie.classification import SplitConformalClassifier
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin

from benchmarks.calibration.real_files import real_files
from benchmarks.tables import conclude, header, row, within_alpha
from benchmarks.verdicts.figures import three_classes
from trueplumb import calibration

ROWS, TRIALS, COVERAGE = 1_000, 400, 0.9


class Stated(ClassifierMixin, BaseEstimator):
    """Its features are its probabilities."""

    def fit(self, stated, _):  # noqa: D102
        self.classes_ = np.arange(stated.shape[1])
        self.n_features_in_ = stated.shape[1]
        return self

    def predict_proba(self, stated):  # noqa: D102
        return stated

    def predict(self, stated):  # noqa: D102
        return stated.argmax(axis=1)


def mapie_sets(stated, gold, rows, level):
    peer = SplitConformalClassifier(Stated().fit(stated, gold), confidence_level=level)
    return peer.conformalize(stated[rows], gold[rows]).predict_set(stated)[1][:, :, 0]


def main():
    rng, met = np.random.default_rng(0), []
    allowed = stats.binom.ppf(0.05, ROWS, 1 - COVERAGE) - 1
    # MAPIE takes the sorted score at the place ceil(level (n + 1) (n - 1) / n), counted from 0.
    same_promise = (ROWS - 1.5 - allowed) * ROWS / (ROWS**2 - 1)
    files = {f.name: (f.probabilities, f.gold) for f in real_files() if f.answers is None}
    files["three classes, simulated"] = three_classes(rng, 20_000)
    header("Mean size (promise broken)", ["trueplumb", "MAPIE, same promise", "MAPIE, at 90%"])
    for name, (given, labels) in files.items():
        stated, gold, found = given / given.sum(axis=1, keepdims=True), labels.astype(int), []
        for _ in range(TRIALS):
            rows = rng.integers(len(gold), size=ROWS)
            ours = calibration.measure(stated[rows], gold[rows], coverage=COVERAGE)["sets"]
            sets = [stated >= ours.details["threshold"]]
            sets += [mapie_sets(stated, gold, rows, level) for level in (same_promise, COVERAGE)]
            truth = np.arange(len(gold)), gold
            found.append([(own.sum(axis=1).mean(), own[truth].mean() < COVERAGE) for own in sets])
        means = np.mean(found, axis=0)
        row(name, [f"{size:.3f} ({broken:.1%})" for size, broken in means])
        met += [means[0, 0] <= means[1, 0] + 1e-9, within_alpha(means[0, 1], TRIALS)]
    conclude(*met)


if __name__ == "__main__":
    main()
