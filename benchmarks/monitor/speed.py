"""The cost of ten million rows, and of a day after them against a day after none.

    python -m benchmarks.monitor.speed [IDS ...]

IDS is any of counted, random, none and jsonl, which is counted ids in JSON Lines. It takes about
five minutes, and 2 GB of disk.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.tables import conclude, header, row
from benchmarks.timers import TRUEPLUMB, cost
from trueplumb import calibration

HISTORY, DAY, PART = 10_000_000, 20_000, 1_000_000
REGIONS = pl.Series(["north", "south", "east", "west"])


def log(start, rows, ids):
    rng = np.random.default_rng(start)
    p = rng.beta(0.3, 0.6, rows).round(6)
    frame = pl.DataFrame(
        {"region": REGIONS[rng.integers(4, size=rows)], "p": p, "label": (rng.random(rows) < p) * 1}
    )
    if ids in ("counted", "jsonl"):
        return frame.with_columns(id=pl.int_range(start, start + rows))
    words = rng.integers(2**62, size=rows)
    return (
        frame.with_columns(id=pl.format("req-{}x", pl.Series(words))) if ids == "random" else frame
    )


def measured(folder, ids):
    def call(state, *files):
        words = ["monitor", *files, "--policy", "policy.json", "--by", "region", "--results", state]
        return cost([*TRUEPLUMB, *words], cwd=folder)

    def days(state):
        """Each day's rows come with no labels, and with those of the day before."""
        costs = []
        for day in range(4):
            rows = log(HISTORY + day * DAY, DAY, ids)
            (rows if ids == "none" else rows.drop("label")).write_csv(folder / "day.csv")
            costs.append(
                call(state, "day.csv", *(["--labels", "late.csv"] * (day > 0 and ids != "none")))
            )
            if ids != "none":
                rows.select("id", "label").write_csv(folder / "late.csv")
        return min(own.processor_seconds for own in costs[1:])

    with (folder / "history").open("wb") as file:
        for start in range(0, HISTORY, PART):
            if ids == "jsonl":
                log(start, PART, ids).write_ndjson(file)
            else:
                log(start, PART, ids).write_csv(file, include_header=not start)
    whole = call("long", "history")
    return whole, days("short"), days("long")


def main(*kinds):
    fit = log(10**9, 5_000, "none")
    policy = calibration.policy_of(calibration.measure(fit["p"], fit["label"], max_error=0.05))
    columns = ["seconds", "processor seconds", "peak MiB", "a day, at first", "a day, after them"]
    header("Ten million rows in four slices; ids", columns)
    met = []
    for ids in kinds or ("counted", "random", "none", "jsonl"):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "policy.json").write_text(policy.to_json())
            whole, early, late = measured(Path(folder), ids)
        cells = [f"{whole.seconds:.0f}", f"{whole.processor_seconds:.0f}"]
        row(ids, [*cells, f"{whole.peak_bytes / 2**20:.0f}", f"{early:.2f} s", f"{late:.2f} s"])
        met += [whole.processor_seconds < 60, whole.peak_bytes < 2**30, late < 1.5 * early]
    conclude(*met)


if __name__ == "__main__":
    main(*sys.argv[1:])
