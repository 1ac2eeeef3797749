"""A logistic line through a few features."""

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats


def log_odds_line(features: Floats, labels: Floats, weights: Floats) -> Floats:
    """Fit a lightly penalised logistic line to classes of equal weight. Its intercept is last."""
    design = np.column_stack([features, np.ones(len(features))])
    share = float(weights @ labels / weights.sum())
    weights = weights * np.where(labels, 0.5 / share, 0.5 / (1 - share))
    line, penalty = np.zeros(design.shape[1]), np.eye(design.shape[1]) / 30
    for _ in range(30):
        fitted = special.expit(design @ line)
        curvature = (design.T * (weights * fitted * (1 - fitted))) @ design + penalty
        gradient = design.T @ (weights * (labels - fitted)) - penalty @ line
        line += (step := np.linalg.solve(curvature, gradient))
        if np.abs(step).max() < 1e-12:
            break
    return line
