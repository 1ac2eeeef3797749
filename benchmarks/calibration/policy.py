"""A policy on a million rows of five classes, beside scikit-learn's calibrated `predict_proba`.

Run with `python -m benchmarks.calibration.policy`.
"""

import json
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.calibration.scenarios import softmax_rows
from trueplumb.calibration import measure, policy_of
from trueplumb.policy import Policy
from trueplumb.stats.recalibration.cross_fit import _fit_all, name_of
from trueplumb.stats.recalibration.steps import Rows, normalised

ROWS, FITTED, ROUNDS, TARGET = 1_000_000, 5_000, 3, 2.0
CLASSES = list("abcde")


def seconds(job: Callable) -> float:
    """Return the least processor time of a few runs."""
    times = []
    for _ in range(ROUNDS):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return min(times)


def peer_of(steps: list[dict]) -> str:
    """Name scikit-learn's nearest method."""
    methods = " ".join(step["method"] for step in steps)
    if "isotonic" in methods:
        return "isotonic"
    return "temperature" if all("temperature" in step for step in steps) else "sigmoid"


def main() -> None:
    p, gold = softmax_rows(np.random.default_rng(0), ROWS, 2)
    # The model under scikit-learn's calibration costs as little as one can: five inputs.
    logits, top = np.log(p), p[:FITTED].argmax(axis=1)
    model = FrozenEstimator(LogisticRegression().fit(logits[:FITTED], gold[:FITTED]))
    peers = {}
    for method in ("temperature", "sigmoid", "isotonic"):
        fitted = CalibratedClassifierCV(model, method=method).fit(logits[:FITTED], gold[:FITTED])
        peers[method] = seconds(lambda fitted=fitted: fitted.predict_proba(logits))
    labels, frame = np.array(CLASSES)[gold[:FITTED]], pd.DataFrame(p, columns=CLASSES)
    report = measure(p[:FITTED], labels, classes=CLASSES, max_error=0.2)
    content = json.loads(policy_of(report).to_json())
    rows = Rows(normalised(logits[:FITTED].T), gold[:FITTED], top, top, tuple(CLASSES), shared=True)
    print(f"{'recalibration':40}{'array':>7}{'frame':>7}  {'scikit-learn':20}{'ratio':>5}")
    worst = 0.0
    for steps in _fit_all(rows, FITTED):
        content["rules"][0] |= {"map": steps, "needs_distribution": True}
        shipped, peer = Policy(content), peer_of(steps)
        array, framed = (seconds(lambda x=x, s=shipped: s.apply(x)) for x in (p, frame))
        worst = max(worst, ratio := array / peers[peer])
        print(
            f"{name_of(steps):40}{array:7.3f}{framed:7.3f}  {peer:12}{peers[peer]:6.3f}{ratio:7.2f}"
        )
    print(f"The worst ratio on an array is {worst:.2f}; the target is at most {TARGET:g}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
