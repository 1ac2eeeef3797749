"""The demo: a simulated month of a ticket router, whose model gets worse in one region."""

from contextlib import closing

import numpy as np

from trueplumb.files.arrays import read_frame
from trueplumb.files.table import Table
from trueplumb.monitor.options import MonitorOptions
from trueplumb.monitor.watch.folder import Watch
from trueplumb.monitor.watch.snapshot import Snapshot

DAYS, ROWS_A_DAY, CHANGE_DAY = 30, 600, 20
_QUEUES, _REGIONS = np.array(["billing", "returns", "shipping"]), ["Americas", "Europe", "Asia"]
_CREDIT = (
    "The demo's rows are simulated. From 2026-06-21 (row 12,001), a new version of the model errs "
    "on 8% more of the rows in Europe, and is as sure as before."
)


def demo_snapshot(seed: int) -> Snapshot:
    """Watch a promise of 5% error above a confidence of 0.9, in each region."""
    log = _month(np.random.default_rng(seed))
    options = MonitorOptions(files=(log,), max_error=0.05, threshold=0.9, by=("region",), seed=seed)
    with closing(Watch(options, None)) as watch:
        snapshot = watch.look(options)
    told = {"source": "a ticket router", "began": "2026-06-01", "notes": [_CREDIT]}
    return snapshot.model_copy(update={"watch": snapshot.watch.model_copy(update=told)})


def _month(rng: np.random.Generator) -> Table:
    n = DAYS * ROWS_A_DAY
    row, region = np.arange(n), rng.choice(_REGIONS, n, p=[0.45, 0.35, 0.2])
    is_later = row >= CHANGE_DAY * ROWS_A_DAY
    confidence = 1 - 0.6 * rng.beta(0.6, 6, n)
    wrong = rng.random(n) < 1 - confidence + 0.08 * (is_later & (region == "Europe"))
    answer = rng.integers(3, size=n)
    start = np.datetime64("2026-06-01", "s").astype(np.int64)
    columns = {
        "id": row + 1,
        "timestamp": start + row * 86_400 // ROWS_A_DAY,
        "region": region,
        "model": np.where(is_later, "router-v2", "router-v1"),
        "predicted": _QUEUES[answer],
        "confidence": confidence,
        "label": _QUEUES[(answer + wrong * rng.integers(1, 3, n)) % 3],
    }
    return read_frame(columns, "the demo's log")
