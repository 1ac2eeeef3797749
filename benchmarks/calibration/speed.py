"""Measure speed and memory, each beside its peer in the same run.

Run `python -m benchmarks.calibration.speed [small|parquet|memory]` on an idle machine.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import relplot

from benchmarks.calibration.scenarios import Scenario, high, softmax_rows
from benchmarks.tables import DATA, conclude, header, row
from benchmarks.timers import TRUEPLUMB, Cost, cost, interleaved, median_seconds
from trueplumb import calibration

GIB = 2**30


def our_times(n: int) -> tuple[dict[str, float], np.ndarray, np.ndarray]:
    p, y = Scenario(high).sample(np.random.default_rng(0), n)
    rounded, labels = p.round(2), y.astype(int)
    jobs = {
        "P(yes)": lambda: calibration.measure(p, labels),
        "P(yes), rounded to 0.01": lambda: calibration.measure(rounded, labels),
        "confidence and correct": lambda: calibration.measure(confidence=p, correct=y),
    }
    return {name: median_seconds(job, 9) for name, job in jobs.items()}, p, y


def in_memory() -> bool:
    small, p, _ = our_times(100_000)
    rng, bins = np.random.default_rng(1), np.minimum((p * 10).astype(int), 9)
    redrawing = median_seconds(
        lambda: [np.bincount(bins, rng.random(p.size) < p) for _ in range(2_000)], 3
    )
    large, p, y = our_times(1_000_000)
    smooth = median_seconds(lambda: relplot.smECE(p, y.astype(float)), 3)
    header("Seconds (times faster than the peer)", ["100,000 rows", "1,000,000 rows"])
    row("one ECE floor by 2,000 redraws", [f"{redrawing:.2f}", ""])
    row("`relplot.smECE` alone", ["", f"{smooth:.2f}"])
    for name in small:
        pairs = ((small[name], redrawing), (large[name], smooth))
        row(f"`measure`, {name}", [f"{ours:.3f} ({peer / ours:.1f})" for ours, peer in pairs])
    times = []
    for n in (100_000, 1_000_000):
        matrix, labels = softmax_rows(rng, n)
        times.append(median_seconds(lambda: calibration.measure(matrix, labels), 3))  # noqa: B023
    row("`measure`, five classes (no peer does this job)", [f"{t:.3f}" for t in times])
    return 20 * max(small.values()) <= redrawing and max(large.values()) < smooth


def write_parquet(path: Path, n: int, *, named: bool) -> None:
    rng = np.random.default_rng(2)
    confidence, right = Scenario(high, size=0.02).sample(rng, n)
    predicted = rng.integers(10, size=n)
    gold = np.where(right, predicted, (predicted + rng.integers(1, 10, size=n)) % 10)
    names = pl.Series([f"department_{at}" for at in range(10)] if named else range(10))
    columns = {"true_label": names[gold], "predicted": names[predicted], "confidence": confidence}
    pl.DataFrame(columns).write_parquet(path)


def whole_command(folder: Path, n: int, *, named: bool) -> Cost:
    """Return the cost of one command, bundle and report included."""
    write_parquet(folder / "rows.parquet", n, named=named)
    return cost([*TRUEPLUMB, "calibration", "rows.parquet", "--max-error", "0.1"], cwd=folder)


def from_parquet() -> bool:
    header(
        "The whole command, from Parquet", ["1,000,000 rows", "10,000,000 rows", "Times as long"]
    )
    met = True
    for name, named in (("labels as numbers", False), ("labels as text", True)):
        with tempfile.TemporaryDirectory() as folder:
            small, large = (whole_command(Path(folder), n, named=named) for n in (10**6, 10**7))
        cells = [f"{run.seconds:.1f} s, {run.peak_bytes / GIB:.2f} GiB" for run in (small, large)]
        row(name, [*cells, f"{large.seconds / small.seconds:.1f}"])
        met &= large.peak_bytes <= 2 * GIB and large.seconds <= 12 * small.seconds
    return met


def small_file(rounds: int = 15) -> bool:
    """Time the whole command on a small file, beside the mere import of scikit-learn's module."""
    commands = {
        "trueplumb calibration snacks.csv": [*TRUEPLUMB, "calibration", DATA / "snacks.csv"],
        "import sklearn.calibration": [sys.executable, "-c", "import sklearn.calibration"],
    }
    with tempfile.TemporaryDirectory() as folder:
        ours, peer = interleaved(list(commands.values()), rounds, cwd=folder)
    header(f"Seconds, the median of {rounds}", [*(f"`{name}`" for name in commands), "Ratio"])
    cells = ours.seconds, peer.seconds, ours.seconds / peer.seconds
    row("a new process, with the bundle and reports", [f"{cell:.2f}" for cell in cells])
    return ours.seconds <= peer.seconds


if __name__ == "__main__":
    parts = {"small": small_file, "parquet": from_parquet, "memory": in_memory}
    conclude(*(parts[name]() for name in sys.argv[1:] or parts))
