"""Simulated production, and policies whose limits are known by construction."""

import json

import numpy as np
import polars as pl

from trueplumb import policy

QUEUES = np.array(["billing", "returns", "shipping"])
RULE = {
    **{"type": "choice", "classes": [], "threshold": 0.9, "after_map": False, "max_error": 0.05},
    **{"alpha": 0.05, "map": [], "needs_distribution": False, "least": 1e-9, "grid": None},
    **{"rows": 100, "fingerprint": "", "landmarks": []},
}


def policy_with(*rules, **changes):
    return policy.Policy({"format": 2, "rules": [RULE | rule for rule in rules or [changes]]})


def saved_policy(write, name="policy.json", **changes):
    return write(name, policy_with(**changes).to_json())


def tickets(rows, error=0.03, start=0, seed=0):
    """Four rows in five are acted on, and err at `error`. The others are honest."""
    rng = np.random.default_rng([seed, start])
    acted = rng.random(rows) < 0.8
    confidence = np.where(acted, rng.uniform(0.94, 1, rows), rng.uniform(0.5, 0.9, rows))
    wrong, answer = (
        rng.random(rows) < np.where(acted, error, 1 - confidence),
        rng.integers(3, size=rows),
    )
    columns = {
        "id": start + np.arange(rows),
        "predicted": QUEUES[answer],
        "confidence": confidence.round(6),
        "label": QUEUES[(answer + wrong) % 3],
    }
    return pl.DataFrame(columns)


def labelled_where(frame, condition):
    return frame.with_columns(label=pl.when(condition).then("label"))


def right(rng, *stretches):
    return np.concatenate([rng.random(rows) >= error for rows, error in stretches])


def figures(findings):
    """All that a watch concludes, without what it says of this one call."""
    plain = [json.loads(f.model_dump_json()) if hasattr(f, "id") else f for f in findings]
    return [finding for finding in plain if finding["id"] != "watch"]
