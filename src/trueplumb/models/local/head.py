"""A logistic head on sentence vectors, with its penalty chosen by cross-validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Floats, Ints

# Unit vectors have small coordinates, so useful values of C are far above scikit-learn's 1.
_STRENGTHS = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_USUAL_STRENGTH = 100.0
_FOLDS = 3
_FEWEST_TO_TUNE = 30


class Head(NamedTuple):
    """Each label's row of `weights`, and the inverse `strength` of the penalty: sklearn's C."""

    labels: dict[str, int]
    weights: Floats
    offsets: Floats
    strength: float

    def logits(self, vector: Floats, options: Sequence[str]) -> Floats:
        """Return the logits of the options offered. One that it never learnt gets the lowest."""
        every = self.weights @ vector + self.offsets
        return np.append(every, every.min())[[self.labels.get(option, -1) for option in options]]


def fit_head(vectors: Floats, labels: Sequence[str], seed: int) -> Head:
    """Fit a head to each vector's label."""
    from sklearn.linear_model import LogisticRegression

    position: dict[str, int] = {}
    codes = np.array([position.setdefault(label, len(position)) for label in labels])
    strength = _best_strength(vectors, codes, seed)
    fitted = LogisticRegression(C=strength, max_iter=2_000).fit(vectors, codes)
    weights, offsets = fitted.coef_, fitted.intercept_
    if len(position) == 2:
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, offsets)
    return Head(position, weights, offsets, strength)


def _best_strength(vectors: Floats, codes: Ints, seed: int) -> float:
    """Weaken the penalty for as long as held-out log loss falls."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold

    common = np.bincount(codes)[codes] >= _FOLDS
    if np.unique(codes[common]).size < 2 or common.sum() < _FEWEST_TO_TUNE:
        return _USUAL_STRENGTH
    vectors, codes = vectors[common], np.unique(codes[common], return_inverse=True)[1]
    splitter = StratifiedKFold(_FOLDS, shuffle=True, random_state=seed % 2**32)
    folds = [
        (LogisticRegression(max_iter=2_000, warm_start=True), *split)
        for split in splitter.split(vectors, codes)
    ]
    best, least = _STRENGTHS[0], np.inf
    for strength in _STRENGTHS:
        loss = 0.0
        for model, train, test in folds:
            model.set_params(C=strength).fit(vectors[train], codes[train])
            loss -= model.predict_log_proba(vectors[test])[np.arange(len(test)), codes[test]].sum()
        if loss >= least:
            break
        best, least = strength, loss
    return best
